"""Opens this host's cache and engine with a matrix's lock file, for commands that measure nothing."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from leakmatrix.execute.host import Host, first_base_image_spec
from leakmatrix.execute.options import RunOptions
from leakmatrix.plan.jobs import Job
from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.lock import lock_path, read_lock, write_lock


@contextmanager
def open_host(
    file: Path, jobs: Sequence[Job], options: RunOptions, arch: str | None = None
) -> Iterator[Host]:
    """Yields the host. What it resolves is written to the lock file, even if the work is interrupted."""
    locked = read_lock(lock_path(file), frozen=options.frozen, upgrade=options.upgrade)
    base_spec = first_base_image_spec([job for job in jobs if not job.skip])
    with Cache().in_use(), closing(Host(options, locked, base_spec, arch)) as host:
        try:
            yield host
        finally:
            if options.write_lock and not options.frozen:
                write_lock(lock_path(file), host.pins.learned)
