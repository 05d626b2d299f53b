"""The `leakmatrix worker` command."""

from typing import Annotated

import typer

from leakmatrix.fleet import require_dask


def worker(
    address: Annotated[str, typer.Argument(help="The Dask scheduler, such as tls://head:8786.")],
    gpus: Annotated[str | None, typer.Option(help="Indexes or UUIDs, such as 0,2; all; or none.")] = None,
    cpu_workers: Annotated[
        int | None, typer.Option(min=0, help="Workers without a GPU; one if the host has no GPU.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(envvar="LEAKMATRIX_HOST", help="What results call this host.")
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="IP", help="Listen here, not on the interface facing the scheduler.")
    ] = None,
) -> None:
    """Join a fleet, with one worker for each GPU of this host."""
    require_dask()
    from leakmatrix.fleet.launch import serve  # Dask is an optional dependency.

    serve(address, gpus, cpu_workers, name, listen)
