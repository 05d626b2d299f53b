"""Arrow's real pool, with each of its backends, under the real probe."""

from pathlib import Path

import pytest

from benchmarks.frameworks import catalogue

pytestmark = pytest.mark.index

LOOP = Path(catalogue.__file__).parent / "loops" / "arrow_buffers.py"
BACKENDS = ("mimalloc", "jemalloc", "system")


def test_arrow(run, write):
    write(LOOP.name, LOOP.read_text())
    case = {"path": LOOP.name, "gpu": False, "packages": ["pyarrow==21.0.0"], "iterations": 2048}
    leaky = [
        case | {"name": name, "env": {"KEEP": "1", "ARROW_DEFAULT_MEMORY_POOL": name}} for name in BACKENDS
    ]
    ran = run({"cases": [case | {"name": "tidy"}, *leaky]})
    assert ran.one("tidy")["status"] == "clean"
    for name in BACKENDS:
        leak, *others = ran.one(name)["leaks"]
        assert (leak["resource"], leak["pool"], leak["per_iteration"]) == ("heap", "arrow", 16384), name
        assert "pyarrow.allocate_buffer" in leak["python_line"], name
        assert all(other["symptom_of"] and other["per_iteration"] < 1024 for other in others), name
