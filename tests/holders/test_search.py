"""The search, inside a process of its own, on loops whose holder is known."""

import gc
import json
import re
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from leakmatrix.probe.agent.holders import Search, census

HERE = Path(__file__).parent
ANSWERS = dict(re.findall(r'^def (\w+)\(\):\n    """(.*)"""', (HERE / "loops.py").read_text(), re.M))
TIDY = ("full_queue", "full_cache", "replaced_value", "ordinary_cycles", "c_malloc", "moved_items")


@pytest.fixture(scope="module")
def found():
    command = [sys.executable, "-S", HERE / "search_case.py", HERE / "loops.py", *ANSWERS, *TIDY]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=500).stdout
    return dict(map(json.loads, output.splitlines()))


def test_each_holder_is_named_and_no_other(found):
    largest = {name: findings[0] for name, findings in found.items() if findings}
    assert {n: f"{f['object']} in {f.get('holder') or f['call']}" for n, f in largest.items()} == ANSWERS
    for name in ("global_list", "beside_a_full_queue", "spread_over_keys", "chain", "collector_off"):
        (finding,) = found[name]
        assert finding["count"] == pytest.approx(1)
        assert finding["host_bytes"] == pytest.approx(5000, rel=0.1)


def is_own(path):
    return path == __file__


class Frame:
    pass


def test_a_search_from_a_trace_callback_finds_a_running_frames_variable_and_disturbs_none():
    searches, findings = [], []

    def on_event(frame, event, _):
        if event == "line" and frame.f_lineno == frame.f_code.co_firstlineno + 3:
            if frame.f_locals["turn"] == 10:
                searches.append(Search(is_own))
            elif frame.f_locals["turn"] == 60:
                findings.extend(searches[0].finish(50))
        return on_event if frame.f_code is main.__code__ else None

    def main():
        seen = []
        for turn in range(100):
            seen.append(bytearray(50_000 + turn))
        return len(seen)

    previous = sys.gettrace()
    sys.settrace(on_event)
    try:
        assert main() == 100
    finally:
        sys.settrace(previous)
    assert findings[0]["holder"].endswith("main.<locals>.seen (list)")


def test_a_search_keeps_nothing_alive():
    frame = Frame()
    reference = weakref.ref(frame)
    while gc.collect():  # Finalisers of other tests' garbage can leave more of it.
        pass
    blocks = sys.getallocatedblocks()
    search = Search(is_own)
    del frame
    assert reference() is None
    search.finish(1)
    assert gc.collect() == 0
    assert sys.getallocatedblocks() - blocks < 2000  # A census of this heap takes some 300,000.


def test_a_heap_beyond_the_bound_is_not_searched(monkeypatch):
    monkeypatch.setattr(census, "MAX_OBJECTS", 1000)
    assert Search(is_own).finish(1) == [{"kind": "unsearched", "why": "the heap is too large"}]
