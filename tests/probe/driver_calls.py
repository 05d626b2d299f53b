"""Sequences of driver calls, each with the levels that it must leave. The layouts are those of cuda.h 13.0.

The watched process runs this file, and prints what each sequence changed.
"""

import ctypes
import json
import sys
import threading

import fake_driver as cuda
from fake_driver import OUT, allocation, call, new, node, words

RESOURCES = sys.argv[1:]
JUNK = 0xDEAD << 32
"""The padding after a 32-bit argument may hold anything."""
SEQUENCES = {}


def leaves(**levels):
    return lambda function: SEQUENCES.update({function.__name__: (function, levels)})


def pair(resource, ends_with_context, make, arguments, destroy, shape=lambda handle: [handle]):
    def tidy():
        call(destroy, *shape(call(make, *arguments)))

    def refused():
        call(make, *arguments, fails=1)
        call(destroy, *shape(call(make, *arguments)), fails=1)

    def reset():
        context = cuda.use(cuda.begin_context())
        call(make, *arguments)
        cuda.end_context(context)

    SEQUENCES[make] = lambda: call(make, *arguments), {resource: 1}
    SEQUENCES[f"{make} and {destroy}"] = tidy, {}
    SEQUENCES[f"{make} and a refused {destroy}"] = refused, {resource: 1}
    SEQUENCES[f"{make} and the end of its context"] = reset, {} if ends_with_context else {resource: 1}


pair("mempool", False, "cuMemPoolCreate", [OUT, 7], "cuMemPoolDestroy")
pair("mempool", False, "cuMemPoolImportFromShareableHandle", [OUT, 7, 1, 0], "cuMemPoolDestroy")
pair("import", False, "cuMemPoolImportPointer", [OUT, 7, 7], "cuMemFreeAsync_ptsz", lambda p: [p, 0])
pair("import", True, "cuIpcOpenMemHandle_v2", [OUT, *range(9)], "cuIpcCloseMemHandle")
pair("import", True, "cuImportExternalMemory", [OUT, 7], "cuDestroyExternalMemory")
pair("import", True, "cuImportExternalSemaphore", [OUT, 7], "cuDestroyExternalSemaphore")
pair("import", True, "cuExternalMemoryGetMappedBuffer", [OUT, 7, 7], "cuMemFree_v2")
pair("import", True, "cuExternalMemoryGetMappedMipmappedArray", [OUT, 7, 7], "cuMipmappedArrayDestroy")
pair("import", True, "cuGraphicsGLRegisterBuffer", [OUT, 7], "cuGraphicsUnregisterResource")
pair("import", True, "cuGraphicsGLRegisterImage", [OUT, 7, 0], "cuGraphicsUnregisterResource")
pair("import", True, "cuGraphicsEGLRegisterImage", [OUT, 7, 0], "cuGraphicsUnregisterResource")
pair("import", True, "cuGraphicsVDPAURegisterVideoSurface", [OUT, 7], "cuGraphicsUnregisterResource")
pair("import", True, "cuGraphicsVDPAURegisterOutputSurface", [OUT, 7], "cuGraphicsUnregisterResource")
pair(
    "import", True, "cuEGLStreamConsumerConnect", [OUT], "cuEGLStreamConsumerDisconnect", lambda c: [words(c)]
)
pair(
    "import", True, "cuEGLStreamProducerConnect", [OUT], "cuEGLStreamProducerDisconnect", lambda c: [words(c)]
)
pair("event", True, "cuEventCreateFromEGLSync", [OUT, 7, 0], "cuEventDestroy_v2")
pair("texture", True, "cuTexRefCreate", [OUT], "cuTexRefDestroy")
pair("context", True, "cuGreenCtxCreate", [OUT, 7, 0], "cuGreenCtxDestroy")
pair("stream", True, "cuGreenCtxStreamCreate", [OUT, 7, 1], "cuStreamDestroy_v2")
pair("driver_object", True, "cuLinkCreate_v2", [JUNK, 0, 0, OUT], "cuLinkDestroy")
pair("driver_object", False, "cuMemAddressReserve", [OUT, 4096, 0, 0, 0], "cuMemAddressFree")
pair("driver_object", False, "cuLogsRegisterCallback", [7, 0, OUT], "cuLogsUnregisterCallback")
pair(
    "driver_object",
    False,
    "cuUserObjectCreate",
    [OUT, 7, 7, 2 | 1 << 32],
    "cuUserObjectRelease",
    lambda handle: [handle, JUNK | 2],
)
pair(
    "driver_object",
    False,
    "cuDeviceRegisterAsyncNotification",
    [JUNK, 7, 0, OUT],
    "cuDeviceUnregisterAsyncNotification",
    lambda handle: [JUNK, handle],
)


@leaves(driver_object=1)
def multicast_objects():
    call("cuMulticastCreate", OUT, 7)
    call("cuMemRelease", call("cuMulticastCreate", OUT, 7))


@leaves(**{"import": 1})
def an_import_lives_while_it_is_mapped():
    for is_unmapped in (False, True):
        handle, address = call("cuMemImportFromShareableHandle", OUT, 7, 1), new() << 16
        call("cuMemMap", address, 1 << 16, 0, handle, 0)
        call("cuMemRelease", handle)
        if is_unmapped:
            call("cuMemUnmap", address, 1 << 16)


@leaves()
def an_import_of_the_processs_own_handle():
    handle = call("cuMemCreate", OUT, 4096, words(1, 1), 0)
    call("cuMemImportFromShareableHandle", OUT, 7, 1, gives=handle)
    call("cuMemRelease", handle)
    call("cuMemRelease", handle)


@leaves(**{"import": 3})
def each_opening_of_one_ipc_handle_must_be_closed():
    address = new()
    for _ in range(5):
        call("cuIpcOpenMemHandle_v2", OUT, *range(9), gives=address)
    call("cuIpcCloseMemHandle", address)
    call("cuIpcCloseMemHandle", address)


@leaves(driver_object=1)
def a_user_object_with_a_reference_left():
    made = call("cuUserObjectCreate", OUT, 7, 7, 1)
    call("cuUserObjectRetain", made, JUNK | 2)
    call("cuUserObjectRelease", made, 2)


@leaves(driver_object=1)
def only_a_move_gives_the_programs_reference_to_a_graph():
    parent = graph()
    for flags in (0, 1, 1):
        call("cuGraphRetainUserObject", parent, call("cuUserObjectCreate", OUT, 7, 7, 1), 1 | flags << 32)
    call("cuGraphDestroy", parent)


@leaves(context=1)
def a_green_context_that_cupti_reports_too_counts_once():
    for is_destroyed in (False, True):
        handle = new()
        call("cuGreenCtxCreate", OUT, 7, 0, gives=handle, during=lambda h=handle: cuda.begin_context(h))
        call("cuCtxFromGreenCtx", OUT, handle, gives=handle)
        if is_destroyed:
            call("cuGreenCtxDestroy", handle, during=lambda h=handle: cuda.end_context(h))


def use_a_green_context():
    green = call("cuGreenCtxCreate", OUT, 7, 0)
    converted = cuda.use(call("cuCtxFromGreenCtx", OUT, green))
    call("cuMemAlloc_v2", OUT, 100)
    call("cuStreamCreate", OUT, 0)
    call("cuGreenCtxDestroy", green, during=lambda: cuda.end_context(converted))


@leaves(device=100, stream=1)
def what_is_made_in_a_green_context_outlives_it():
    use_a_green_context()


@leaves()
def what_is_made_in_a_green_context_ends_with_the_primary_one():
    primary = cuda.begin_context()
    use_a_green_context()
    cuda.end_context(primary)


def graph():
    return call("cuGraphCreate", OUT, 0)


def with_allocation(size, address=None):
    made = graph()
    call("cuGraphAddMemAllocNode", OUT, made, 0, 0, allocation(size, address or new()))
    return made


def launch(made, times=1, between=lambda: None):
    executable = call("cuGraphInstantiateWithFlags", OUT, made, 0)
    call("cuGraphDestroy", made)
    for _ in range(times):
        between()
        call("cuGraphLaunch", executable, 0)
    call("cuGraphExecDestroy", executable)


def capture(stream, work):
    call("cuStreamBeginCapture_v2", stream, 0)
    work()
    return call("cuStreamEndCapture", stream, OUT)


@leaves(graph=1)
def a_child_graph_is_the_parents_only_if_it_is_moved():
    parent = graph()
    call("cuGraphAddNode_v2", OUT, parent, 0, 0, 0, node(4, words(graph(), 0)))
    call("cuGraphAddNode_v2", OUT, parent, 0, 0, 0, node(4, words(graph(), JUNK | 1)))
    call("cuGraphAddNode", OUT, parent, 0, 0, node(4, words(graph(), 1)))
    call("cuGraphDestroy", parent)


@leaves()
def a_capture_into_the_body_of_a_conditional_node():
    stream, body = new(), new()
    call("cuStreamBeginCaptureToGraph_ptsz", stream, body, 0, 0, 0, 0)
    call("cuStreamEndCapture_ptsz", stream, OUT, gives=body)


@leaves(graph=2)
def captures_into_a_graph_of_the_programs_and_into_a_new_one():
    stream, own = new(), graph()
    call("cuStreamBeginCaptureToGraph", stream, own, 0, 0, 0, 0)
    call("cuStreamEndCapture", stream, OUT, gives=own)
    capture(stream, lambda: None)


@leaves(device=100)
def a_node_allocates_once_however_often_it_is_launched():
    launch(with_allocation(100), times=3)
    launch(with_allocation(5000), times=0)


@leaves(device=7)
def nodes_that_free_some_of_what_others_allocate():
    made, addresses = graph(), [new() for _ in range(50)]
    for address in addresses:
        call("cuGraphAddNode_v2", OUT, made, 0, 0, 0, node(10, allocation(1, address)))
    for address in addresses[3:20]:
        call("cuGraphAddNode_v2", OUT, made, 0, 0, 0, node(11, words(address)))
    for address in addresses[24:]:
        call("cuGraphAddMemFreeNode", OUT, made, 0, 0, address)
    launch(made)


@leaves(device=30)
def a_graphs_allocation_that_is_freed_by_a_call():
    for size, free in ((10, "cuMemFree_v2"), (20, "cuMemFreeAsync")):
        launch(with_allocation(size, address := new()))
        call(free, address, 0)
    launch(with_allocation(30, address), times=2, between=lambda: call("cuMemFree_v2", address))


@leaves(device=10)
def a_second_graph_frees_only_if_it_is_launched():
    stream = new()
    for size, times in ((10, 0), (20, 1)):
        launch(with_allocation(size, address := new()))
        launch(capture(stream, lambda a=address: call("cuMemFreeAsync", a, stream)), times)


@leaves(device=100)
def a_moved_child_allocates_in_its_parents_launch():
    parent = graph()
    call("cuGraphAddNode_v2", OUT, parent, 0, 0, 0, node(4, words(with_allocation(100), 1)))
    launch(parent)


@leaves(device=20, graph=3)
def an_updated_graph_allocates_what_the_new_one_does():
    executable = call("cuGraphInstantiateWithFlags", OUT, with_allocation(10), 0)
    call("cuGraphExecUpdate_v2", executable, with_allocation(20), 0)
    call("cuGraphLaunch_ptsz", executable, 0)


@leaves(device=11)
def a_captured_allocation_counts_only_if_it_is_launched():
    stream, joined = new(), new()
    for size, where, times in ((1, stream, 2), (10, joined, 2), (100, stream, 0), (1000, joined, 0)):
        launch(capture(stream, lambda s=size, w=where: call("cuMemAllocAsync", OUT, s, w)), times)


@leaves()
def a_capture_that_frees_what_it_allocates():
    stream, joined = new(), new()
    for made_in, freed_in in ((stream, stream), (stream, joined), (joined, stream), (joined, joined)):
        call("cuStreamBeginCapture_v2", stream, 0)
        call("cuMemFreeAsync", call("cuMemAllocFromPoolAsync", OUT, 100, 7, made_in), freed_in)
        launch(call("cuStreamEndCapture", stream, OUT))


@leaves()
def an_ordinary_allocation_beside_a_capture():
    stream, address = new(), new()
    made = capture(stream, lambda: call("cuMemAllocAsync", OUT, 100, new(), gives=address))
    call("cuMemFreeAsync", address, 0)
    launch(made, times=2)


@leaves(device=100)
def another_threads_default_stream_is_not_captured():
    thread = threading.Thread(target=call, args=("cuMemAllocAsync_ptsz", OUT, 100, 0))
    launch(capture(0, lambda: (thread.start(), thread.join())), times=0)


@leaves(device=11)
def a_capture_that_fails_or_loses_its_stream_is_over():
    for size, ending in ((1, "cuStreamEndCapture"), (10, "cuStreamDestroy_v2")):
        call("cuStreamBeginCapture_v2", stream := new(), 0)
        call("cuMemAllocAsync", OUT, 5000, stream)
        call(ending, stream, OUT, fails=901 * (size == 1))
        call("cuMemAllocAsync", OUT, size, stream)


def levels():
    found = (ctypes.c_int64 * len(RESOURCES))()
    ctypes.CDLL(None).leakmatrix_levels(found)
    return {
        name: level for name, level in zip(RESOURCES, found, strict=True) if name not in ("heap", "mapped")
    }


outcomes = {}
for name, (sequence, expected) in SEQUENCES.items():
    primary = cuda.use(cuda.begin_context())
    before = levels()
    sequence()
    changed = {resource: level - before[resource] for resource, level in levels().items()}
    outcomes[name] = {"found": {key: value for key, value in changed.items() if value}, "expected": expected}
    cuda.end_context(primary)
print(json.dumps(outcomes))
