"""Names who is behind a stack, and tells causes from their symptoms."""

import re
from collections.abc import Sequence
from itertools import takewhile

from leakmatrix.model.resources import ON_GPU, RESOURCES, Resource
from leakmatrix.model.results import Frame, Leak
from leakmatrix.model.samples import Site

_SYSTEM = re.compile(r"(libc|libstdc\+\+|libgcc_s|libpthread|libdl|libm|ld)[.-]|\?$")
_CUDA = re.compile(r"lib(cuda|cudart|cupti|nvidia-\w+)\.so")
_INTERPRETER = re.compile(r"(lib)?python[\d.]*[mtd]?(\.so|$)|libffi|_c(types|ffi_backend)\.|mmap\.cpython")
_HELPER = re.compile(
    r"(\S+ )?(std::|__gnu_cxx::|operator new|cuda[A-Z]\w+([<(]|$))|__cudart|libcudart_static"
)


def _owning_frames(stack: Sequence[Frame]) -> list[Frame]:
    """The innermost run of frames in one library that is not plumbing."""
    below_python = takewhile(lambda frame: "_PyEval_EvalFrame" not in (frame.function or ""), stack)
    own = [f for f in below_python if not any(p.match(f.library) for p in (_SYSTEM, _CUDA, _INTERPRETER))]
    family = re.findall(r"^_*[^._]*", own[0].library)[0] if own else ""  # libcudnn_graph is part of libcudnn
    return list(takewhile(lambda frame: frame.library.startswith(family), own))


def _function(frame: Frame) -> str:
    return re.sub(r"(?<=[\w>])\(.*\)( const)?$", "", frame.function or f"+{frame.offset:#x}")


def site_name(site: Site) -> str | None:
    """As "library: function", or "library: entry point > function". If Python made the call, its line."""
    frames = _owning_frames(site.stack)
    if not frames and site.python_line:
        return site.python_line
    outermost_cuda = [f for f in site.stack if _CUDA.match(f.library) and f.function][-1:]
    frames = frames or outermost_cuda or [f for f in site.stack if not _SYSTEM.match(f.library)][:1]
    if not frames:
        return None
    named = [frame for frame in frames if frame.function and not _HELPER.match(frame.function)] or frames[:1]
    ends = [named[-1], named[0]] if ".so" in frames[0].library else named[:1]
    return f"{frames[0].library}: {' > '.join(dict.fromkeys(map(_function, ends)))}"


def _cause_of(leak: Leak, others: Sequence[Leak]) -> Resource | None:
    in_driver = any(_CUDA.match(frame.library) for frame in leak.stack)
    in_threads = any("pthread_create" in (frame.function or "") for frame in leak.stack)
    unexplained = not leak.stack
    for other in others:
        counted_on_gpu = other.resource in ON_GPU and other.measured_by == "ledger"
        if other.resource == "context" and leak.resource != "context":
            return "context"
        if leak.resource in ON_GPU and leak.measured_by == "ledger":
            continue
        if counted_on_gpu and (in_driver or (unexplained and leak.resource not in ("fd", "thread"))):
            return other.resource
        if leak.resource in ("heap", "mapped"):
            if other.resource == "thread" and (in_threads or unexplained):
                return "thread"
            if other.resource == "device" and in_driver:
                return "device"
            is_wrapper = leak.resource == "heap" and other.resource != "heap" and other.site
            if is_wrapper and leak.site == other.site and (leak.per_iteration or 0) < 4096:
                return other.resource
    return None


def with_causes(leaks: Sequence[Leak]) -> list[Leak]:
    """The same leaks, causes first, with each symptom pointing at its cause."""
    order = ("context", "module", "stream", "graph", "texture", "event", "thread", *RESOURCES)
    ranked = sorted(
        leaks,
        key=lambda leak: (
            leak.measured_by == "gauge" and leak.resource != "thread",
            order.index(leak.resource),
        ),
    )
    causes: list[Leak] = []
    symptoms = []
    for leak in ranked:
        if cause := _cause_of(leak, causes):
            symptoms.append(leak.model_copy(update={"symptom_of": cause}))
        else:
            causes.append(leak)
    return causes + symptoms
