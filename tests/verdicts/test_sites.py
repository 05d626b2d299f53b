"""Which frame of a stack is blamed, which object it belongs to, and how that is told."""

import pytest

from leakmatrix.measurements.leak.explain import explain
from leakmatrix.measurements.leak.sites import site_name, with_causes, with_origin
from leakmatrix.model.frames import plain_name
from leakmatrix.model.results import Frame, Leak
from leakmatrix.model.samples import Recording, Samples, Site


@pytest.mark.parametrize(
    "helper",
    [
        "cudaMalloc",
        "cudaError cudaMalloc<int>(int**, unsigned long)",
        "cudaError cudaMallocManaged<float>(float**, unsigned long, unsigned int)",
        "cudaMallocHost(void**, unsigned long, unsigned int)",
        "void std::vector<int>::_M_realloc_insert<int>(int&&)",
    ],
)
def test_what_headers_put_into_a_program_is_not_blamed(helper):
    stack = [
        {"library": "app", "function": function, "offset": 0} for function in (helper, "decode(int)", "main")
    ]
    assert site_name(Site(resource="device", call="cuMemAlloc", stack=stack)) == "app: decode"


def site(*frames, python_line=None, resource="heap"):
    """Each frame is "library", "library function" or "library function @source"."""
    stack = []
    for text in frames:
        text, _, source = text.partition(" @")
        library, _, function = text.partition(" ")
        stack.append(Frame(library=library, function=function or None, source=source or None, offset=16))
    return Site(resource=resource, call="malloc", stack=stack, python_line=python_line)


def described(found, **fields):
    leak = Leak(
        resource=found.resource,
        site=site_name(found),
        stack=found.stack,
        python_line=found.python_line,
        **{"per_iteration": 2048, **fields},
    )
    return with_origin(leak, found, Samples(mode="steps", gpu=False, recordings=[Recording()]))


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("std::vector<int, std::allocator<int> > app::load<int>(char const*)", "app::load"),
        ("(anonymous namespace)::Cache::add(int) const [clone .isra.0]", "Cache::add"),
        ("Tracker::name[abi:cxx11]()", "Tracker::name"),
        ("run(int)::{lambda(int)#1}::operator()(int) const", "run::{lambda#1}::operator()"),
        ("Log& operator<< <int>(Log&, int)", "operator<<"),
        ("operator new(unsigned long)", "operator new"),
        ("tokenizers::encode::h0123456789abcdef", "tokenizers::encode"),
        ("__pyx_pf_7pyarrow_3lib_5Table_12to_batches", "pyarrow.lib.Table.to_batches"),
    ],
)
def test_a_function_is_told_by_its_plain_name(function, name):
    assert plain_name(function) == name


PYTHON = ("python3.12 _PyObject_MakeTpCall", "python3.12 _PyEval_EvalFrameDefault")


@pytest.mark.parametrize(
    "trampolines",
    [
        ("libffi.so.8", "libffi.so.8 ffi_call", "_ctypes.cpython-312-x86_64-linux-gnu.so"),
        ("_cffi_backend.cpython-312-x86_64-linux-gnu.so cdata_call",),
        ("python3.12 ffi_call_unix64", "python3.12 _ctypes_callproc"),
        ("ext.so _cffi_f_decode",),
        ("ext.so pybind11::cpp_function::dispatcher(_object*, _object*, _object*)",),
        ("ext.so void pybind11::cpp_function::initialize<int (*)(int)>()::{lambda(call&)#3}::_FUN()",),
        ("ext.so nanobind::detail::nb_func_vectorcall_simple(_object*)",),
        ("ext.so __pyx_pw_3ext_1decode", "ext.so __Pyx_CyFunction_Vectorcall_O"),
    ],
)
def test_a_site_is_never_a_trampoline(trampolines):
    assert site_name(site("ext.so decode(int)", *trampolines, *PYTHON)) == "ext.so: decode"
    assert site_name(site(*trampolines, *PYTHON, python_line="app.py:3: f()")) == "app.py:3: f()"
    assert site_name(site(*trampolines, *PYTHON)) == "libc: malloc"
    assert site_name(site("libc.so.6 strdup", *trampolines, *PYTHON)) == "libc.so.6: strdup"


def test_the_source_line_is_the_innermost_one_of_the_users_own():
    found = site(
        "libdecode.so.1 grow @/build/decode.c:7",
        "app std::vector<int>::push_back(int) @third_party/vector:90",
        "app load(int) @src/load.cpp:12",
        "app main @main.cpp:3",
    )
    assert explain([described(found)]) == (
        "src/load.cpp:12 allocates 2 KiB of heap an iteration that nothing frees. "
        "It is allocated in grow of libdecode."
    )


def test_a_holder_leads_the_reason():
    leak = Leak(
        resource="device",
        per_iteration=2 << 20,
        object="torch.Tensor",
        objects_per_iteration=1,
        holder="Tracker.history (list)",
        python_line="app.py:12: y = model(x)",
    )
    assert explain([leak]) == (
        "`Tracker.history`, a list, gains one torch.Tensor with 2 MiB of GPU memory an iteration, "
        "allocated at app.py:12."
    )


def test_a_script_without_iterations_is_told_per_second():
    leak = described(site("app load @app.c:4"), per_iteration=None, per_second=4096, growth=1 << 20)
    assert explain([leak]) == "app.c:4 allocates 4 KiB of heap a second that nothing frees."


CONTEXT = ("libnvinfer.so.8", "app nvinfer1::ICudaEngine::createExecutionContext() @NvInferRuntime.h:9")


@pytest.mark.parametrize(
    ("found", "name"),
    [
        (site(*CONTEXT, "app step @infer.cpp:41"), "IExecutionContext"),
        (
            site("libnvinfer.so.10", "tensorrt.so", python_line="a.py:1: c = e.create_execution_context()"),
            "IExecutionContext",
        ),
        (
            site("libnvinfer.so.6", "app step").model_copy(update={"named_calls": ["deserializeCudaEngine"]}),
            "ICudaEngine",
        ),
        (
            site("libcublas.so.13 cublasCreate_v2", "libcusolver.so.12 cusolverDnCreate", "app step"),
            "cusolverDnHandle_t",
        ),
        (site("libcudnn_ops.so.9 cudnnCreateTensorDescriptor", "app step"), "cudnnTensorDescriptor_t"),
        (site("libnvvpi.so.3 vpiStreamCreateWrapperCUDA", "app step"), "VPIStream"),
        # A library made the handle for itself.
        (site("libcublas.so.11 cublasCreate_v2", "libnvinfer.so.8", "app step"), None),
        # The stack names another function than the line does.
        (site("libcudnn.so.9 cudnnSetStream", python_line="a.py:1: cudnnSetStream(cudnnCreate())"), None),
        (site("libnvinfer.so.10", python_line="a.py:1: run()  # after create_execution_context()"), None),
        (site("libother.so", python_line="a.py:1: Runtime()"), None),
    ],
)
def test_which_library_object_a_site_belongs_to(found, name):
    assert described(found).object == name


def test_all_that_an_object_costs_is_one_finding():
    made = ("libcuda.so.1", *CONTEXT, "app step @infer.cpp:41")
    rates = {"heap": 27 << 10, "event": 2, "stream": 1}
    leaks = [described(site(*made, resource=r), per_iteration=rate) for r, rate in rates.items()]
    leaks = [leak.model_copy(update={"destroyed": False, "objects_per_iteration": 1}) for leak in leaks]
    in_use = site("libnvinfer.so.8", "app step @infer.cpp:42", resource="texture")
    own = site("libcuda.so.1", "app step @infer.cpp:50", resource="pinned")
    assert explain(with_causes([*leaks, described(in_use, per_iteration=1), described(own)])) == (
        "An IExecutionContext made at infer.cpp:41 is never destroyed; "
        "each costs 1 stream, 2 events, 27 KiB of heap and 1 texture. "
        "It comes from ICudaEngine::createExecutionContext. "
        "infer.cpp:50 allocates 2 KiB of pinned memory an iteration that nothing frees."
    )
