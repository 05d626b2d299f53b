"""Gives each pipeline run a JSON log file that is never closed, after lucafaggianelli/plombery#546."""

import logging
import os
import tempfile
import threading
import time

from pythonjsonlogger.jsonlogger import JsonFormatter

RUNS = 256


def run_pipeline(folder, run):
    handler = logging.FileHandler(os.path.join(folder, f"run_{run}.jsonl"))
    handler.setFormatter(JsonFormatter("%(asctime)s %(levelname)s %(message)s"))
    log = logging.getLogger(f"pipeline.{run}")
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    for task in ("extract", "transform", "load"):
        time.sleep(0.002)
        log.info("The task is done.", extra={"task": task})


with tempfile.TemporaryDirectory() as logs:
    for run in range(RUNS):
        worker = threading.Thread(target=run_pipeline, args=(logs, run))
        worker.start()
        worker.join()
    print("Open descriptors:", len(os.listdir("/proc/self/fd")))
