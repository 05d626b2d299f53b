"""Converts frames whose column holds structs of lists of strings, after apache/arrow#37989."""

import secrets
import sys

import pandas as pd
import pyarrow as pa

SCHEMA = pa.schema([("visit", pa.struct([("pages", pa.list_(pa.string()))]))])


def fetch_visits():
    return pd.DataFrame({"visit": [{"pages": [secrets.token_hex(24) for _ in range(10)]} for _ in range(4)]})


def main(batches):
    rows = 0
    for _batch in range(batches):
        rows += pa.Table.from_pandas(fetch_visits(), schema=SCHEMA).num_rows
    print(f"{rows} rows; Arrow's pool holds {pa.total_allocated_bytes()} bytes")


if __name__ == "__main__":
    main(int(sys.argv[1]))
