"""Which lines of a case's output count as errors."""

import logging
import time

import pytest

from leakmatrix.probe.cell.output import HEAD, TAIL, Output

ERRORS = [
    "[12/25/2026-06:00:00] [TRT] [E] 1: [defaultAllocator.cpp::deallocate::42] Error Code 1: Cuda Runtime",
    "CUDA error: an illegal memory access was encountered",
    "CUDA error 700",
    "cudaFree returned cudaErrorCudartUnloading",
    "cuCtxDestroy: CUDA_ERROR_DEINITIALIZED",
    "status CUDNN_STATUS_BAD_PARAM",
    "VPI_ERROR_INVALID_ARGUMENT",
    "2026-12-25T06:00:00.123Z ERROR lost the stream",
    "ERROR:root:cannot open",
    "ERROR 404",
    "\x1b[31mERROR\x1b[0m: in colour",
    "app: error: cannot open",
    "========= ERROR SUMMARY: 3 errors",
    "max error: 0.1, then cudaErrorIllegalAddress",
    "Exception ignored in: <function Engine.__del__>",
    "terminate called after throwing an instance of 'std::runtime_error'",
    "error: 700 illegal memory access",
    "error: -11 (cannot map the buffer)",
    "error: [Errno 2] No such file",
    "error: 10.0.0.2 is unreachable",
    "Validation error: the field is required",
    "CUDA error checking is on, and the launch failed",
    "CUDA error: out of memory [info] next frame",
    "ERROR 0 frames were decoded",
    "ERROR    camera    cannot open",
    "[TensorRT] INTERNAL ERROR: Assertion failed: dims.nbDims == 1",
    "[TensorRT] INTERNAL_ERROR: Assertion failed",
    "[TensorRT] ERROR: 3: [executionContext.cpp::enqueueInternal::322] a binding is missing",
    "[TRT]    3: [runtime.cpp::~Runtime::346] Error Code 3: API Usage Error (Parameter check failed)",
    "IRuntime::deserializeCudaEngine: Error Code 1: Serialization (Version tag does not match)",
    "engine.cpp (212) - Cudnn Error in configure: 7 (mapping)",
    "&&&& FAILED TensorRT.trtexec [TensorRT v8601] # trtexec --onnx=model.onnx",
    "[2026-12-25 06:00:00     BUG] Assertion failed",
    "[WARN ] 2026-12-25 06:00:00 (cudaErrorContextIsDestroyed)",
    "gpu1:71:71 [0] enqueue.cc:102 NCCL WARN Cuda failure 'out of memory'",
    "Fatal Python error: Aborted",
    "Segmentation fault",
    "Aborted (core dumped)",
    "bash: line 1: 14328 Segmentation fault      ./decode",
    '{"event": "' + "long " * 600 + '", "level": "error"}',
]
HARMLESS = [
    "0 errors",
    "Errors: 0",
    "no errors found",
    "max error: 0.001",
    "Max error: nan",
    "relative error: 1e-07",
    "ERROR: 0.25%",
    "ERROR count: 0",
    "error: none",
    "========= ERROR SUMMARY: 0 errors",
    "CUDA error: no error",
    "last CUDA error: cudaSuccess",
    "no CUDA error",
    "cudaErrorNotReady",
    "CUDNN_STATUS_SUCCESS",
    "[TRT] [W] TensorRT was linked against cuDNN 8.9",
    "[X] Skipping tactic 3: CUDNN_STATUS_NOT_SUPPORTED",
    "[TRT] [V] Skipping tactic 0x3 due to exception Error Code 2: OutOfMemory",
    "&&&& PASSED TensorRT.trtexec # trtexec --errorOnTimingCacheMiss",
    "Error Code 0: Success",
    "using error_handler.py",
    "-" * 900 + " ERRORS",
    "Validation error: tensor(0.0123)",
    "RMS error: [0.1 0.2]",
    "val error: array([[1., 2.]])",
    "Reprojection error: 0.31 px after 4 rounds",
    "Training error: 12 of 100 samples",
    "error: 3 px",
    "CUDA error: 0 (no error)",
    "CUDA error checking: enabled",
    "error rate 0.0",
    "ERROR rate 0.0",
    "06:00:00 ERROR: 0.25%",
    "06:00:00 now looking for ERROR lines",
    "ERROR   COUNT   TIME",
    "| ERROR | COUNT | TIME (MS) |",
    "Kernel    CUDA Error    Time",
    "Namespace(log_level='ERROR')",
    '{"version": 1, "root": {"level": "ERROR"}}',
    "a[E] = 3",
    "Aborted 0 of 20 requests",
    "cuda/__init__.py:52: UserWarning: CUDA error 804: forward compatibility",
    "gpu1:71:71 [0] NCCL INFO cuMem is off: CUDA_ERROR_NOT_SUPPORTED",
    "gpu1:71:71 [0] misc/ibvwrap.cc:63 NCCL WARN Failed to open libibverbs.so[.1]",
    "E0000 00:00:1747550046.176443 67 cuda_dnn.cc:8310] Unable to register cuDNN factory: "
    "Attempting to register factory for plugin cuDNN when one has already been registered",
]
UPPER = ("ERROR CRITICAL", "WARNING INFO DEBUG")
LOWER = ("error critical", "warning info debug")
LETTERS = ("E F", "W I")
# Each format has a place for the level and for the message, then its levels that are errors, and others.
FORMATS = {
    "loguru": ("2026-12-25 06:00:00.622 | %-8s | __main__:<module>:7 - %s", *UPPER),
    "loguru as JSON": (
        '{"record": {"level": {"icon": "x", "name": "%s", "no": 40}, "message": "%s"}}',
        *UPPER,
    ),
    "structlog": ("2026-12-25 06:00:00 [\x1b[31m%-9s\x1b[0m] %s   k=1", *LOWER),
    "structlog as JSON": ('{"event": "CUDA error: x", "level": "%s", "detail": "%s"}', *LOWER),
    "logfmt": ('event="CUDA error: x" level=%s detail="%s"', *LOWER),
    "python-json-logger": ('{"levelname": "%s", "message": "%s"}', *UPPER),
    "after a progress bar": (" 50%%|#####     | 5/10 [00:01<00:01,  4.9it/s]%s:root:%s", *UPPER),
    "glog": ("%s20261225 06:00:00.000000 1234 dnn.cc:8310] %s", *LETTERS),
    "absl": ("%s0101 06:00:00.000000    1234 dnn.cc:8310] %s", *LETTERS),
    "TensorFlow": ("2026-12-25 06:00:00.787581: %s xla/cuda_dnn.cc:9261] %s", *LETTERS),
    "c10": ("[%s ProcessGroupNCCL.cpp:455] %s", *LETTERS),
    "c10 with a rank": ("[rank0]:[%s1225 06:00:00.674104 ProcessGroupNCCL.cpp:455] %s", *LETTERS),
    "spdlog": ("[2026-12-25 06:00:00.123] [decoder] [%s] %s", *LOWER),
    "onnxruntime": (
        "\x1b[1;31m2026-12-25 06:00:00.1 [%s:onnxruntime:, run.cc:514 Execute] %s\x1b[m",
        "E F",
        "W I V",
    ),
    "TensorRT 7": ("[TensorRT] %s: %s", "ERROR", "WARNING INFO VERBOSE"),
    "TensorRT 8": ("[12/25/2026-06:00:00] [TRT] [%s] %s", "E F", "W I V"),
    "trtexec": ("[12/25/2026-06:00:00] [%s] [TRT] %s", "E F", "W I V"),
    "TensorRT 7 in an unfinished line": ("Building...[TensorRT] %s: %s", "ERROR", "WARNING INFO VERBOSE"),
    "TensorRT 7 under Compose": ("worker-1  | [TensorRT] %s: %s", "ERROR", "WARNING INFO VERBOSE"),
    "TensorRT's samples in an unfinished line": ("Building...[%s] [TRT] %s", "E F", "W I V"),
    "DeepStream": ("%s: [TRT]: %s", "ERROR", "WARNING INFO"),
    "TensorRT-LLM": ("[TensorRT-LLM][%s] %s", "ERROR", "WARNING INFO DEBUG"),
    "uvicorn": ("%s:    %s", *UPPER),
    "gunicorn": ("[2026-12-25 06:00:00 +0000] [14321] [%s] %s", *UPPER),
    "OpenCV": ("[%5s:0@0.013] global cap.cpp:164 open %s", "ERROR FATAL", "WARN INFO DEBUG"),
    "OpenCV 3": ("[%5s:0] %s", "ERROR FATAL", "WARN INFO"),
    "GStreamer": (
        "0:00:00.012345678  4021 0x55d0c0a3b200 %-7s   v4l2 v4l2.c:12:open:<src> %s",
        "ERROR",
        "WARN INFO",
    ),
    "GLib": ("(app:4021): GStreamer-%s **: 06:00:00.123: %s", "ERROR CRITICAL", "WARNING"),
}
PYTHON_FORMATS = [
    logging.BASIC_FORMAT,
    "%(asctime)s - %(name)s - %(levelname)s - %(message)s",
    "%(asctime)s %(levelname)-8s %(message)s",
    "%(asctime)s %(name)-12s %(levelname)-8s %(message)s",
    "%(asctime)s:%(name)s:%(levelname)s:%(message)s",
    "%(asctime)s [%(threadName)s] %(filename)s:%(lineno)d %(levelname)s %(message)s",
    "%(asctime)s | %(name)s | %(funcName)s | %(levelname)s | %(message)s",
    "[%(asctime)s] %(levelname)s in %(module)s: %(message)s",
    "[%(asctime)s][%(name)s][%(levelname)s] - %(message)s",
    "%(name)s - %(levelname)s - %(message)s",
    "%(levelname)s %(asctime)s %(message)s",
]
PLAIN = "the frame was lost"
ALARMING = "retrying after [ERROR] CUDA error: CUDNN_STATUS_NOT_SUPPORTED"


def errors_in(*chunks, allowed=()):
    output = Output(allowed)
    for chunk in chunks:
        output.add(chunk.encode())
    output.finish()
    return output.errors


@pytest.mark.parametrize("line", ERRORS, ids=lambda line: line[:40])
def test_an_error_counts_wherever_the_output_is_cut(line):
    assert len(errors_in("before\n" + line[:4], line[4:] + "\nafter")) == 1
    assert len(errors_in("10%\r" * 500, line)) == 1


@pytest.mark.parametrize("line", HARMLESS, ids=lambda line: line[-40:])
def test_a_harmless_line_does_not(line):
    assert errors_in(line) == []


@pytest.mark.parametrize("name", FORMATS)
def test_a_line_is_decided_by_its_own_level(name):
    pattern, errors, others = FORMATS[name]
    assert all(errors_in(pattern % (level, PLAIN)) for level in errors.split())
    assert not any(errors_in(pattern % (level, ALARMING)) for level in others.split())


@pytest.mark.parametrize("pattern", PYTHON_FORMATS)
def test_pythons_logging_in_its_usual_formats(pattern):
    def logged(level, message):
        record = logging.LogRecord("app.camera", level, "app.py", 3, message, (), None, "read")
        return logging.Formatter(pattern).format(record)

    assert all(errors_in(logged(level, PLAIN)) for level in (logging.ERROR, logging.CRITICAL))
    assert not any(errors_in(logged(level, ALARMING)) for level in (logging.INFO, logging.WARNING))


@pytest.mark.parametrize(
    "piece", ["-", " ", "[", "[]", "1 ", "A  ", "A|", "a: ", "1:00:00 ", '"msg":', "a= "]
)
def test_a_long_odd_line_is_read_quickly(piece):
    started = time.process_time()
    for start in ("", "{", "06:00:00 "):
        errors_in(start + piece * 20_000 + "!")
        errors_in(start + piece * 300 + "? terror " + piece * 20_000)
    assert time.process_time() - started < 0.5


def test_allowed_errors():
    assert errors_in("ERROR: expected\nERROR: other\n", allowed=["expected"]) == ["ERROR: other"]


def test_the_log_keeps_the_start_and_the_end():
    output = Output([])
    for chunk in (b"a" * HEAD, b"b" * 1000, b"c" * TAIL):
        output.add(chunk)
    assert output.finish() == "a" * HEAD + "\n[1,000 bytes left out]\n" + "c" * TAIL
