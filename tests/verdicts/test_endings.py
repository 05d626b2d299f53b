import pytest

from leakmatrix.measurements.endings import explain_out_of_memory
from leakmatrix.model.results import Leak
from leakmatrix.model.samples import FailedAllocation

MIB = 1 << 20


@pytest.mark.parametrize(
    ("asked", "free", "leaked", "cause"),
    [
        (2400, 1900, 0, "too large"),
        (2400, 1900, 10, "too large"),
        (100, 20, 900, "a leak"),
        (1000, 1900, 0, "fragmentation"),
    ],
)
def test_running_out_of_memory_names_its_cause(asked, free, leaked, cause):
    refusal = FailedAllocation(asked=asked * MIB, free=free * MIB, held=0, requests=[80 * MIB, asked * MIB])
    leaks = [Leak(resource="device", per_iteration=MIB, growth=leaked * MIB)] if leaked else []
    stored, text = explain_out_of_memory(refusal, leaks)
    assert stored.cause == cause.removeprefix("a ") and cause in text
    assert "requests were 80 MiB" in text
