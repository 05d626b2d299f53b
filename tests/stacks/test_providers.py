"""The registry of providers."""

from leakmatrix import make_plan, read_matrix
from leakmatrix.catalogue.sources import ORIGIN_KEYS
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import Pins
from leakmatrix.stacks.recipes import component_sources
from leakmatrix.stacks.sources import PROVIDERS
from leakmatrix.stacks.stack import StackBuilder
from leakmatrix.stacks.target import any_system


def test_each_kind_of_source_has_one_provider():
    assert sorted(PROVIDERS) == sorted(ORIGIN_KEYS)


def test_a_stack_joins_what_the_providers_supply(write, tmp_path):
    write("vendor/lib/libown.so", "")
    axes = {
        "own": {"path": "vendor", "versions": ["1"]},
        "deb": {"apt": {"packages": ["libdeb"], "prefixes": ["/opt/deb"]}, "versions": ["2"]},
        "box": {"image": "box:{version}", "versions": ["3"]},
    }
    (job,) = make_plan(read_matrix(write("matrix.yaml", {"axes": axes, "cases": [{"command": "true"}]}))).jobs
    cache = Cache(tmp_path / "cache")
    builder = StackBuilder(cache, Pins(cache, {}, offline=True), "x86_64")
    stack = builder.assemble(job, component_sources(job, job.stack, "x86_64"), any_system("x86_64"))
    assert [(folder.axis, folder.path) for folder in stack.folders] == [("own", tmp_path / "vendor")]
    assert stack.versions == {"own": "1", "deb": "2", "box": "3"}
    assert (stack.in_image, stack.prefixes) == (["box", "deb"], ["/opt/deb"])
