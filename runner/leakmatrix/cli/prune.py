"""The `leakmatrix prune` command."""

import json
from typing import Annotated

import typer

from leakmatrix.cli import options
from leakmatrix.cli.console import err, say
from leakmatrix.decide.phrases import count
from leakmatrix.engines.docker import daemon
from leakmatrix.engines.docker.leftovers import leftovers
from leakmatrix.model.errors import TransientError
from leakmatrix.model.units import size
from leakmatrix.stacks import cache_entries
from leakmatrix.stacks.cache import Cache


def prune(
    engine: options.Engine = options.EngineName.auto,
    every_cache: Annotated[
        bool, typer.Option("--all", help="Also the volumes and images that were made with other caches.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be removed.")] = False,
    as_json: options.Json = False,
) -> None:
    """Free the cache, and the containers, volumes and images that leakmatrix made and nothing uses."""
    cache = Cache()
    with cache.in_use(alone=not dry_run):
        entries = cache_entries.entries(cache)
        freed = sum(map(cache_entries.disk_use, entries))
        if not dry_run:
            for entry in entries:
                cache_entries.remove(entry)
            cache_entries.remove_empty_folders(cache)
        removed = _from_docker(engine, None if every_cache else cache, dry_run)
    if as_json:
        listing = {"dry_run": dry_run, "cache": str(cache.root), "bytes": freed}
        print(json.dumps(listing | {f"{kind}s": names for kind, names in removed.items()}))
        return
    for kind, names in removed.items():
        for name in names:
            say(f"{kind} {name}")
    counts = ", ".join(count(len(names), kind) for kind, names in removed.items())
    say(f"{'Would remove' if dry_run else 'Removed'} {counts}, and {size(freed)} in {cache.root}")


def _from_docker(engine: options.EngineName, cache: Cache | None, dry_run: bool) -> dict[str, list[str]]:
    removed: dict[str, list[str]] = {"container": [], "volume": [], "image": []}
    if engine == options.EngineName.local:
        return removed
    try:
        with daemon.reaching("remove what is left over"):
            for leftover in leftovers(daemon.connect(), cache):
                if dry_run or leftover.remove():
                    removed[leftover.kind].append(leftover.name)
    except TransientError as error:
        if engine == options.EngineName.docker:
            raise
        say(f"{error.message}, so only the cache is pruned.", "dim", err)
    return removed
