"""The `leakmatrix fetch` command."""

import json
import re
import sys
from collections import Counter
from dataclasses import asdict, replace
from typing import Annotated

import typer

from leakmatrix.app.fetching import Fetched, fetch_jobs
from leakmatrix.app.open_host import open_host
from leakmatrix.cli import options
from leakmatrix.cli.console import err, say
from leakmatrix.cli.selection import parse_selector
from leakmatrix.engines.gpus import choose_gpus
from leakmatrix.execute.options import RunOptions
from leakmatrix.model.errors import LeakmatrixError, UsageError
from leakmatrix.model.versions import describe
from leakmatrix.plan.jobs import make_plan
from leakmatrix.probe import kit
from leakmatrix.probe.cupti import files as cupti_files
from leakmatrix.spec.reader import read_matrix
from leakmatrix.stacks.recipes import platforms
from leakmatrix.stacks.target import Target, any_system, host_arch


def fetch(
    file: options.File = options.MATRIX,
    engine: options.Engine = options.EngineName.auto,
    case: options.Cases = None,
    only: options.Only = None,
    frozen: options.Frozen = False,
    upgrade: options.Upgrade = False,
    python: Annotated[str | None, typer.Option(metavar="X.Y", help="The other host's Python.")] = None,
    glibc: Annotated[
        str | None, typer.Option(metavar="X.Y", help="Its glibc, or an older one; 2.28 unless given.")
    ] = None,
    arch: Annotated[str | None, typer.Option(help="Its platform: x86_64, aarch64 or jetson.")] = None,
    cupti: Annotated[
        str | None, typer.Option(metavar="X.Y", help="Also fetch CUPTI, for a driver with this CUDA.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fill the cache and write the lock file, for `run --offline` here or on another host."""
    for option, version in {"--python": python, "--glibc": glibc, "--cupti": cupti}.items():
        if version and not re.fullmatch(r"\d+\.\d+", version):
            raise UsageError(f"{option} {version} is not a major and a minor version", "Write it like X.Y.")
    if arch and arch not in platforms():
        raise UsageError(f"There is no platform {arch!r}", f"Use one of {', '.join(platforms())}.")
    matrix = read_matrix(file)
    jobs = make_plan(matrix, case or (), parse_selector(only)).jobs
    target = _other_host(python, glibc, arch)
    settings = RunOptions(engine="local" if target else engine.value, frozen=frozen, upgrade=upgrade)
    with open_host(matrix.file, jobs, settings, arch) as host:
        if not target:
            say(f"Engine: {host.engine.name}. {host.engine_reason}", "dim", err)
        done = fetch_jobs(host, jobs, target)
        kit.probe_folder(host.cache)
        if cupti:
            cupti_files.fetch(host.cache, cupti, any_system(host.arch).machine, offline=False)
        elif not target and any(job.case.settings.gpu for job in jobs):
            for gpu in choose_gpus(None)[0]:
                host.cupti(gpu)
    counts = Counter(item.status for item in done)
    if as_json:
        print(json.dumps({"cache": str(host.cache.root), "jobs": list(map(asdict, done))}))
    else:
        _explain(done)
        say(f"{counts['fetched']} of {len(done)} jobs have what they need in {host.cache.root}")
    raise typer.Exit(LeakmatrixError.exit_code if counts["error"] or not counts["fetched"] else 0)


def _other_host(python: str | None, glibc: str | None, arch: str | None) -> Target | None:
    if not (python or glibc or arch):
        return None
    usual = any_system(arch or host_arch())
    return replace(usual, python=python or "{}.{}".format(*sys.version_info), glibc=glibc or usual.glibc)


def _explain(done: list[Fetched]) -> None:
    for item in done:
        if item.reason:
            line = f"{item.status}: {item.case} ({describe(item.cell) or 'once'}): {item.reason}"
            say(line, "red" if item.status == "error" else "dim")
