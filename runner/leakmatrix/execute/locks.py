"""Host-wide locks, which every run on the host honours. The kernel frees them when a runner dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from leakmatrix.engines.gpus import Gpu


@contextmanager
def _flock(name: str, mode: int) -> Iterator[None]:
    """The locks are folders, because any user can open another's folder in a shared directory."""
    root = Path(os.environ.get("LEAKMATRIX_LOCKS") or "/tmp/leakmatrix-locks")
    for folder in (root, root / name):
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            folder.chmod(0o1777)
    descriptor = os.open(root / name, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def turn(gpu: Gpu | None = None, *, alone: bool = False) -> Iterator[None]:
    """Waits for a turn to work. A GPU has one job at a time, and the host only one while that is `alone`."""
    with ExitStack() as held:
        if gpu:
            held.enter_context(_flock(gpu.uuid, fcntl.LOCK_EX))
        with _flock("queue", fcntl.LOCK_EX):  # whoever waits to be alone holds up newcomers here
            held.enter_context(_flock("host", fcntl.LOCK_EX if alone else fcntl.LOCK_SH))
        yield
