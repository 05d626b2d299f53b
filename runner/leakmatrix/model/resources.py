"""The one table of the resources that are watched."""

from dataclasses import dataclass
from typing import Literal

Resource = Literal[
    "device", "pinned", "heap", "mapped", "stream", "event", "context", "module",
    "graph", "texture", "mempool", "import", "driver_object", "fd", "thread", "resident",
]  # fmt: skip


@dataclass(frozen=True)
class ResourceInfo:
    noun: str
    in_bytes: bool = False
    """A resource that is not measured in bytes is a number of handles."""
    on_gpu: bool = False
    """It is taken through CUDA calls, so only a case with a GPU can have it."""
    takes: str = "creates"
    releases: str = "destroys"


TABLE: dict[Resource, ResourceInfo] = {
    "device": ResourceInfo("GPU memory", in_bytes=True, on_gpu=True, takes="allocates", releases="frees"),
    "pinned": ResourceInfo("pinned memory", in_bytes=True, on_gpu=True, takes="allocates", releases="frees"),
    "heap": ResourceInfo("heap", in_bytes=True, takes="allocates", releases="frees"),
    "mapped": ResourceInfo("mapped memory", in_bytes=True, takes="maps", releases="unmaps"),
    "stream": ResourceInfo("stream", on_gpu=True),
    "event": ResourceInfo("event", on_gpu=True),
    "context": ResourceInfo("context", on_gpu=True),
    "module": ResourceInfo("module", on_gpu=True, takes="loads", releases="unloads"),
    "graph": ResourceInfo("graph", on_gpu=True),
    "texture": ResourceInfo("texture", on_gpu=True),
    "mempool": ResourceInfo("memory pool", on_gpu=True),
    "import": ResourceInfo("imported object", on_gpu=True, takes="opens", releases="closes"),
    "driver_object": ResourceInfo("driver object", on_gpu=True),
    "fd": ResourceInfo("file descriptor", takes="opens", releases="closes"),
    "thread": ResourceInfo("thread", takes="starts", releases="ends"),
    "resident": ResourceInfo("resident memory", in_bytes=True, takes="fills", releases="frees"),
}

RESOURCES: tuple[Resource, ...] = tuple(TABLE)
ON_GPU: tuple[Resource, ...] = tuple(name for name, info in TABLE.items() if info.on_gpu)
MEMORY: dict[Resource, str] = {name: info.noun for name, info in TABLE.items() if info.in_bytes}
"""The resources that are measured in bytes, each with its noun."""
