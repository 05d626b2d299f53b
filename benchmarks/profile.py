"""Shows where a run's time went, from its stored samples and its debugging messages."""

import json
import re
from collections import Counter
from pathlib import Path

from benchmarks.tables import print_table


def recording(run, result, scratch):
    stored = Path(scratch, "reports", run["id"], "jobs", result["id"] + ".json")
    return json.loads(stored.read_text())["samples"]["recordings"][0]


def print_profile(run, seconds, scratch):
    """The run must have had LEAKMATRIX_DEBUG set, and only step cases."""
    asked = Counter()
    for took, request in re.findall(r"took (\S+) s for (\w+)", Path(scratch, "messages.txt").read_text()):
        asked[request] += float(took)
    results = [*run["results"], *run["controls"]]
    measuring = sum(result["seconds"] for result in results)
    loops = sum(recording(run, result, scratch)["series"]["seconds"][-1] for result in results)
    in_cells = asked["RunSteps"] + asked["TraceSteps"] + asked["FinishSteps"]
    rows = {
        "Starting processes, and taking samples": asked["RunSteps"] - loops,
        "The loops that are judged": loops,
        "Finding sites": asked["TraceSteps"],
        "Following blocks, finding holders and ending processes": asked["FinishSteps"],
        "Judging whether to go on": measuring - in_cells,
        "The rest: the runner's start, the first cell and the reports": seconds - measuring,
    }
    print_table(["Part", "Seconds"], [[part, f"{took:.1f}"] for part, took in rows.items()])
