"""The sample reader, on streams that are cut off or garbled."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from leakmatrix.measurements.leak.verdict import judge
from leakmatrix.model.errors import LeakmatrixError, TransientError
from leakmatrix.model.samples import Samples
from leakmatrix.probe.protocol import Goal, RunSteps
from leakmatrix.probe.session import Session

X = list(range(40))
ANSWER = {
    "why": "iterations",
    "series": {
        "x": X,
        "seconds": [x / 10 for x in X],
        "ledger": {"heap": [x * 4096 for x in X]},
        "gauge": {"fd": [4] * 40},
    },
    "room": {"heap": 1 << 30},
    "trace": {
        "iterations": [41, 42, 43, 44],
        "sites": [
            {"resource": "heap", "call": "malloc", "stack": [{"library": "liba.so", "function": "f"}]}
            | dict.fromkeys(("amounts", "footprints"), (4096, 8192, 12288, 16384))
        ],
    },
}
STREAM = b"\n\n" + json.dumps(ANSWER).encode() + b"\n"
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


class Channel:
    def __init__(self, data, chunk):
        self.chunks = [data[at : at + chunk] for at in range(0, len(data), chunk)]

    def send(self, data):
        pass

    def receive(self):
        if not self.chunks:
            raise TransientError("ended")
        return self.chunks.pop(0)


def verdict(data, chunk=4096):
    recording = Session(Channel(data, chunk)).ask(RunSteps(goal=Goal()))
    return judge(Samples(mode="steps", gpu=False, recordings=[recording]))


@pytest.mark.parametrize("chunk", [1, 7, 4096])
def test_chunks_and_heartbeats_change_nothing(chunk):
    (leak,) = verdict(STREAM, chunk).leaks
    assert (leak.per_iteration, leak.site) == (4096, "liba.so: f")


@seeded
@given(st.integers(0, len(STREAM) - 1))
def test_a_cut_stream_is_never_a_verdict(length):
    with pytest.raises(TransientError):
        verdict(STREAM[:length])


@seeded
@given(
    st.integers(0, len(STREAM) - 2),
    st.integers(0, 30),
    st.binary(max_size=3) | st.sampled_from([b"0", b"-", b"9e9", b"[]", b"null"]),
)
@example(STREAM.index(b"ledger"), 1, b"")
def test_a_garbled_stream_is_refused_or_judged_without_a_crash(at, length, junk):
    garbled = STREAM[:at] + junk + STREAM[at + length :]
    try:
        status = verdict(garbled).status
    except LeakmatrixError as error:
        assert str(error) == "ended" or "garbled" in str(error)
    else:
        has_other_levels = json.dumps(ANSWER["series"]["ledger"]["heap"]).encode() not in garbled
        assert status != "clean" or has_other_levels
