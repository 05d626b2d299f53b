"""Keeps the first rows of each Parquet read, and with them its whole buffer, after apache/arrow#3580."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

READS = 1200

pq.write_table(pa.table({"price": np.random.default_rng(3).random(16384)}), "day.parquet")

heads = []
for _read in range(READS):
    day = pq.read_table("day.parquet", use_threads=False)
    heads.append(day.slice(0, 5))

summary = pa.concat_tables(heads).combine_chunks()
del heads, day
pq.write_table(summary, "heads.parquet")
print(summary.num_rows, "rows were written")
