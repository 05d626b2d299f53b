"""Runs batches on many hosts. Dask does the scheduling and the retries."""

from importlib.util import find_spec

from leakmatrix.model.errors import UsageError


def require_dask() -> None:
    """Checks that Dask is installed. It is optional, so call this before importing this package's modules."""
    if not find_spec("distributed"):
        raise UsageError("A fleet needs Dask", "Install leakmatrix[fleet].")
