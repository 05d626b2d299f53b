"""Scores leakmatrix on scenarios whose answer is known.

    python -m benchmarks.accuracy [--repeats 20] [--no-ledger] [--record FILE]

Without a GPU it runs the scenarios that need none.
"""

import argparse
import gzip
import json
import os
import time

from benchmarks import ours
from benchmarks.ours import SCENARIOS
from benchmarks.tables import print_scores, print_table
from leakmatrix.engines.gpus import discover


def print_rates(runs):
    errors = [
        (*error, name)
        for jobs in runs
        for name, job in jobs.items()
        if (error := ours.rate_error(name, job["result"].get("leaks", [])))
    ]
    rows = []
    for method in ("ledger", "gauge"):
        if own := [(error, name) for error, by, name in errors if by == method]:
            rows.append([method, len(own), "{:.2%} ({})".format(*max(own))])
    print_table(["Measured by", "Rates", "Largest error"], rows)


def record(jobs, path):
    """The samples, with only the largest sites, as a fixture."""
    for job in jobs.values():
        for recording in [*job["samples"]["recordings"], job["samples"].get("traced") or {}]:
            recording.pop("libraries", None)
            recording.get("ending", {}).pop("log", None)
            for site in [*recording.get("trace", {}).get("sites", []), *recording.get("sites", [])]:
                site["stack"] = [frame for frame in site["stack"] if frame.get("function")][:8]
    with gzip.open(path, "wt") as file:
        json.dump({name: job["samples"] for name, job in jobs.items()}, file, separators=(",", ":"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--no-ledger", action="store_true", help="as on a host without CUPTI")
    parser.add_argument("--runners", type=int, default=max(1, os.cpu_count() // 3), help="runs side by side")
    parser.add_argument("--record", metavar="FILE", help="keep the first repeat's samples")
    options = parser.parse_args()
    names = [name for name, scenario in SCENARIOS.items() if discover()[0] or not scenario.gpu]
    runs, started = [], time.monotonic()
    for jobs in ours.repeat(names, options.repeats, ledger=not options.no_ledger, runners=options.runners):
        runs.append(jobs)
        statuses = {name: job["result"]["status"] for name, job in jobs.items()}
        print_scores({f"leakmatrix, run {len(runs)}, after {time.monotonic() - started:.0f} s": statuses})
        for name, job in jobs.items():
            if ours.grade(name, statuses[name]) != "right":
                print(name, job["result"]["reason"], flush=True)
        if options.record and len(runs) == 1:
            record(jobs, options.record)
        print_rates(runs)
        seen = {name: {each[name]["result"]["status"] for each in runs} for name in names}
        print("Statuses that differ so far:", {name: sorted(s) for name, s in seen.items() if len(s) > 1})


if __name__ == "__main__":
    main()
