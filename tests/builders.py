"""Synthetic results and runs, with plausible values for whatever a test does not care about."""

import hashlib
import itertools
import random
import statistics
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from leakmatrix.model.results import CaseInfo, Leak, Result, Run, Timing
from leakmatrix.model.units import amount
from leakmatrix.model.versions import sort_key

_days = itertools.count(1000)


def make_timing(median_s: float = 0.001, *, noise: float = 0.005, seed: int = 0, **fields: Any) -> Timing:
    """Ten rounds around `median_s`."""
    rng = random.Random(f"{seed} {median_s}")
    rounds = [median_s * rng.lognormvariate(0, noise) for _ in range(10)]
    defaults = {
        "first_call_s": 20 * median_s,
        "median_s": statistics.median(rounds),
        "p95_s": 1.2 * median_s,
        "interval_s": (sorted(rounds)[1], sorted(rounds)[-2]),
        "rounds_s": rounds,
    }
    return Timing(**defaults | fields)


def make_result(
    case: str = "decode",
    cell: Mapping[str, str] | None = None,
    status: str = "clean",
    *,
    rate: float | None = 4096.0,
    resource: str = "heap",
    site: str | None = "libmylib.so: decode_frame",
    **fields: Any,
) -> Result:
    """A result; `rate`, `resource` and `site` describe its leak if the status is "leak"."""
    cell = dict({"mylib": "1.0"} if cell is None else cell)
    name = repr((case, sorted(cell.items()), fields.get("gpu")))
    defaults: dict[str, Any] = {
        "id": hashlib.sha256(name.encode()).hexdigest()[:12],
        "reason": {"clean": "Nothing grows after warm-up.", "failed": "Crashed with SIGSEGV."}.get(
            status, f"The result is {status}."
        ),
        "versions": cell,
    }
    if status not in ("skipped", "error"):
        defaults |= {"measured": ["leak", "timing"] if fields.get("timing") else ["leak"], "iterations": 1000}
    if status == "leak":
        growth = 1000 * (rate or 4096.0)
        defaults["leaks"] = [Leak(resource=resource, per_iteration=rate, site=site, growth=growth)]
        defaults["reason"] = f"Leaks {amount(resource, rate or growth)} an iteration."
    return Result(case=case, cell=cell, status=status, **defaults | fields)


def make_run(results: Iterable[Result] = (), *, day: int | None = None, **fields: Any) -> Run:
    """A run whose axes, cells and cases follow from its results.

    `day` 1 is 2026-01-01. Without it, each run is a day later than the one made before.
    """
    results = list(results)
    started = datetime(2025, 12, 31, 2, tzinfo=timezone.utc) + timedelta(
        days=next(_days) if day is None else day
    )
    seen: dict[str, dict[str, None]] = {}
    for result in results:
        for axis, version in result.cell.items():
            seen.setdefault(axis, {})[version] = None
    axes = fields.pop("axes", None) or {axis: sorted(found, key=sort_key) for axis, found in seen.items()}
    if "cells" not in fields:
        full = {tuple(r.cell[axis] for axis in axes): None for r in results if r.cell.keys() == axes.keys()}
        fields["cells"] = [dict(zip(axes, c, strict=True)) for c in full or itertools.product(*axes.values())]
    defaults = {
        "id": f"{started:%Y%m%dT%H%M%SZ}",
        "started": f"{started:%Y-%m-%dT%H:%M:%SZ}",
        "matrix": "matrix.yaml",
        "engine": "local",
        "cases": [CaseInfo(name=n, needs=list(c)) for n, c in {r.case: r.cell for r in results}.items()],
    }
    return Run(results=results, axes=axes, **defaults | fields)


def store_run(out: Path, run: Run) -> Path:
    """Writes a run's folder under `out` and points `latest` at it."""
    folder = out / run.id
    folder.mkdir(parents=True)
    (folder / "results.json").write_text(run.model_dump_json())
    (out / "latest").unlink(missing_ok=True)
    (out / "latest").symlink_to(run.id)
    return folder
