"""Names who is behind a stack, and tells causes from their symptoms."""

import re
from collections.abc import Sequence
from itertools import takewhile

from leakmatrix.catalogue.library_objects import library_of
from leakmatrix.measurements.leak.objects import creating_frame, creation_of, fate_of, header_wrapper
from leakmatrix.model.frames import (
    function_name,
    is_cuda,
    is_header_code,
    is_interpreter,
    is_system,
    is_trampoline,
    is_users,
)
from leakmatrix.model.resources import ON_GPU, RESOURCES, Resource
from leakmatrix.model.results import Frame, Leak
from leakmatrix.model.samples import Samples, Site

_MAX_WRAPPER_BYTES = 4096
"""The host object that stands for a handle or a GPU block is smaller than a page."""
_CAUSES_FIRST = ("context", "module", "stream", "graph", "texture", "event", "thread", *RESOURCES)
"""Each of these may take some of those after it, but never the other way round."""
_MAPPED_INTO_RANGES = ("cuMemCreate", "cuMemImportFromShareableHandle")
"""A range of addresses cannot be freed while memory from one of these calls is mapped there."""


def _below_python(stack: Sequence[Frame]) -> list[Frame]:
    return list(takewhile(lambda frame: "_PyEval_EvalFrame" not in (frame.function or ""), stack))


def _owning_frames(stack: Sequence[Frame]) -> list[Frame]:
    """Returns the innermost run of frames in one library that allocates on its own behalf."""
    plumbing = (is_system, is_cuda, is_interpreter, is_trampoline)
    own = [frame for frame in _below_python(stack) if not any(test(frame) for test in plumbing)]
    family = re.findall(r"^_*[^._]*", own[0].library)[0] if own else ""  # libcudnn_graph is part of libcudnn.
    return list(takewhile(lambda frame: frame.library.startswith(family), own))


def _blamed_frames(site: Site) -> list[Frame]:
    """Returns no frames if Python code made the call and its line is known."""
    frames = _owning_frames(site.stack)
    if frames or site.python_line:
        return frames
    outermost_cuda = [frame for frame in site.stack if is_cuda(frame) and frame.function][-1:]
    called = list(takewhile(lambda frame: not is_trampoline(frame), site.stack))
    return outermost_cuda or [frame for frame in called if not is_system(frame)][:1] or called[-1:]


def site_name(site: Site) -> str | None:
    """Returns "library: function", "library: entry point > function", or the line of Python."""
    frames = _blamed_frames(site)
    if not frames:
        return site.python_line or (f"libc: {site.call}" if site.stack else None)
    library = frames[0].library
    is_vendors = bool(library_of(library))
    names = [
        name
        for frame in frames
        if (name := function_name(frame))
        and (not is_header_code(frame) or (is_vendors and name.startswith("nvinfer1::")))
    ]
    if is_vendors and (wrapper := header_wrapper(site.stack)):
        names.append(wrapper)
    names = names or [function_name(frames[0]) or f"+{frames[0].offset:#x}"]
    ends = [names[-1], names[0]] if ".so" in library else names[:1]
    return f"{library}: {' > '.join(dict.fromkeys(ends))}"


def with_origin(leak: Leak, site: Site | None, samples: Samples) -> Leak:
    """Adds the user's line, the package, and the library object whose creation allocated the leak."""
    if not site:
        return leak
    frames = _below_python(site.stack)
    if (creator := creating_frame(site.stack)) in frames:
        frames = frames[frames.index(creator) + 1 :]
    fields: dict[str, object] = {
        "source_line": next((frame.source for frame in frames if is_users(frame)), None),
        "package": next((frame.package for frame in _blamed_frames(site)), None),
    }
    if creation := creation_of(site):
        fate = fate_of(site, creation.type, (samples.traced or samples.recordings[-1]).block_logs)
        fields |= {"object": creation.type.name, "created_by": creation.function, "destroyed": fate.destroyed}
        fields |= {"objects_per_iteration": fate.per_iteration}
        fields |= {"site": re.sub(r"\+0x\w+$", creation.function, leak.site)} if leak.site else {}
    return leak.model_copy(update=fields)


def _is_part_of_object(leak: Leak, cause: Leak) -> bool:
    """Says whether the leak is one more thing that the cause's library object takes."""
    if not cause.created_by:
        return False
    if leak.created_by:
        return all(
            getattr(leak, name) == getattr(cause, name) for name in ("object", "source_line", "python_line")
        )
    if not leak.stack:
        return leak.measured_by == "gauge" and not leak.pool
    # An object that is never destroyed also keeps what it took later, while it was being used.
    libraries = [library for frame in cause.stack if (library := library_of(frame.library))]
    return cause.destroyed is False and any(library_of(frame.library) in libraries for frame in leak.stack)


def _cause_of(leak: Leak, others: Sequence[Leak]) -> Resource | None:
    in_driver = any(map(is_cuda, leak.stack))
    in_threads = any("pthread_create" in (frame.function or "") for frame in leak.stack)
    unexplained = not leak.stack
    for other in others:
        counted_on_gpu = other.resource in ON_GPU and other.measured_by == "ledger"
        if other.resource == "context" and leak.resource != "context":
            return "context"
        if _is_part_of_object(leak, other):
            return other.resource
        if leak.call == "cuMemAddressReserve" and other.call in _MAPPED_INTO_RANGES:
            return other.resource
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
            if is_wrapper and leak.site == other.site and (leak.per_iteration or 0) < _MAX_WRAPPER_BYTES:
                return other.resource
    return None


def with_causes(leaks: Sequence[Leak]) -> list[Leak]:
    """Returns the same leaks with the causes first, and with each symptom pointing at its cause."""
    ranked = sorted(
        leaks,
        key=lambda leak: (
            leak.resource != "context" and not leak.created_by,
            leak.measured_by == "gauge" and leak.resource != "thread",
            _CAUSES_FIRST.index(leak.resource),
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
