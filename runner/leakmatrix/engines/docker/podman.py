"""Guards against Podman's Docker API, which accepts a request for a GPU and may ignore it.

It ignores `--gpus` and `--runtime` in every version, and a CDI request before 5.4.
"""

import json

from leakmatrix.engines.docker.daemon import Api

# Every GPU comes with one of these: the last three are those of WSL and of a Jetson.
_GPU_NODES = ("/dev/nvidiactl", "/dev/dxg", "/dev/nvmap", "/dev/nvgpu")
_FIND_NODE = "import os, sys; print(any(map(os.path.exists, sys.argv[1:])))"


def is_podman(api: Api) -> bool:
    return "Podman" in json.dumps(api.version().get("Components"))


def has_gpu(api: Api, container: str) -> bool:
    """Returns whether a running container has a GPU's device nodes."""
    command = api.exec_create(container, ["python3", "-I", "-S", "-c", _FIND_NODE, *_GPU_NODES])
    return b"True" in api.exec_start(command)
