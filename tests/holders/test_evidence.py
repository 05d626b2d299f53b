"""Which of the places that grew is blamed for a leak."""

from leakmatrix.measurements.leak.holders import holder_note, with_holders
from leakmatrix.model.holders import Holder
from leakmatrix.model.results import Frame, Leak

MIB = 1 << 20


def held(name, **more):
    return Holder(**{"kind": "held", "holder": name, "object": "bytes", "count": 1} | more)


def blamed(*holders, resource="heap", rate=1000, **more):
    return with_holders([Leak(resource=resource, per_iteration=rate, **more)], holders)[0].holder


def test_a_small_list_beside_a_native_leak_is_not_blamed():
    assert blamed(held("times", host_bytes=40)) is None
    assert blamed(held("times", host_bytes=40), held("frames", host_bytes=900)) == "frames"


def test_a_filling_cache_is_blamed_only_if_it_is_all_that_grows():
    assert blamed(held("cache", host_bytes=600, capacity=10**6)) is None
    assert blamed(held("cache", host_bytes=800, capacity=10**6), held("log", host_bytes=180)) == "log"
    assert blamed(held("cache", host_bytes=990, capacity=10**6), held("log", host_bytes=8)) == "cache"


def test_each_resource_gets_its_own_holder():
    holders = held("log", host_bytes=5000), held("tensors", host_bytes=400, device_bytes=MIB)
    assert blamed(*holders, resource="device", rate=MIB, pool="torch") == "tensors"
    assert blamed(*holders, resource="device", rate=MIB, pool="torch", idle=True) is None
    assert blamed(*holders, held("files", descriptors=1), resource="fd", rate=1) == "files"


def test_a_wrapper_is_blamed_only_for_what_its_own_library_allocated():
    images = held("images", host_bytes=50, packages=["PIL"], libraries=["_imaging.so"])
    assert blamed(images, stack=[Frame(library="_imaging.so")]) == "images"
    assert blamed(images, stack=[Frame(library="libother.so")]) is None


def test_what_an_autograd_graph_saves_is_blamed_on_the_list_that_keeps_the_graph():
    saved = Holder(kind="native", object="torch.Tensor", device_bytes=MIB, packages=["torch"])
    losses = held("losses", device_bytes=4, autograd_nodes=25, packages=["torch"])
    assert blamed(saved, losses, resource="device", rate=MIB, pool="torch") == "losses"
    assert blamed(saved, resource="device", rate=MIB, pool="torch") == "native code"


def test_a_passing_result_tells_of_cycles_that_hold_gpu_memory():
    cycle = held("app.Scaler.chosen (reference cycle)", kind="waiting", count=3, device_bytes=3 * MIB)
    assert "through `app.Scaler.chosen` hold GPU memory (1 MiB in each" in holder_note([], [cycle])
