"""Builds tables in a worker process, whose allocator holds on to freed pages, after apache/arrow#36100."""

import multiprocessing
import time

import pyarrow as pa

TABLES = 200


def convert():
    for table in range(TABLES):
        rows = [{"id": n, "text": f"row {n} of table {table:05}" * 8} for n in range(5000)]
        size = pa.Table.from_pylist(rows).nbytes
    print("the last table had", size, "bytes")


if __name__ == "__main__":
    worker = multiprocessing.get_context("spawn").Process(target=convert)
    worker.start()
    worker.join()
    time.sleep(0.5)
