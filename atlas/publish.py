"""Adds stored runs of the atlas to reports/atlas, and writes the page and the advisories from the whole.

    python -m atlas.publish [OUT ...]

Each OUT is an output folder in which `python -m atlas.confirm` has run. It prints the table of docs/atlas.md.
"""

import argparse
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import yaml

from atlas.confirm import FOLDER, MATRIX, confirmation
from atlas.findings import Subject, advisories_of
from leakmatrix.catalogue import advisories
from leakmatrix.catalogue.advisories import Advisory
from leakmatrix.decide.stored import newest_results, stored_runs
from leakmatrix.execute.assemble import empty_run
from leakmatrix.model.results import Leak, Result, Run
from leakmatrix.model.versions import describe
from leakmatrix.plan.jobs import make_plan
from leakmatrix.render.outputs import PAGE
from leakmatrix.render.page import render_page
from leakmatrix.spec.reader import read_matrix
from leakmatrix.store.folder import to_json
from leakmatrix.store.runs import RESULTS

ROOT = MATRIX.parent.parent
PUBLISHED = ROOT / "reports" / "atlas"


def subjects() -> Iterator[Subject]:
    """Yields each case that has `x-library`. The first axis that it needs is its library's."""
    entries = yaml.safe_load(MATRIX.read_bytes())["cases"]
    for entry, case in zip(entries, read_matrix(MATRIX).cases, strict=True):
        if "x-library" in entry:
            yield Subject(
                case.name, entry["x-library"], entry["x-project"], entry["needs"][0], entry.get("x-condition")
            )


def all_advisories(run: Run) -> list[Advisory]:
    confirmed = partial(confirmation, PUBLISHED)
    return [each for subject in subjects() for each in advisories_of(subject, run.results, confirmed)]


def merge(runs: Sequence[Run]) -> Run:
    """Returns the newest result of each job that the matrix has today."""
    newest, plan = newest_results(sorted(runs, key=lambda run: run.id)), make_plan(read_matrix(MATRIX))
    found = [
        [r for r in newest.results if (r.case, r.cell) == (job.case.name, job.cell)] for job in plan.jobs
    ]
    whole = {
        "complete": all(found),
        "engine": newest.engine,
        "engine_reason": "The results are gathered from several runs.",
        "controls": [_portable(result) for result in newest.controls],
        "results": [_portable(result) for results in found for result in results],
    }
    return empty_run(plan, newest.id, newest.started).model_copy(update=whole)


def _portable(result: Result) -> Result:
    """Leaves out the name and the paths of the host, and a reason's mention of earlier advisories."""
    only = "".join(f" --only {axis}={version}" for axis, version in result.cell.items())
    command = f"leakmatrix run -f {MATRIX.relative_to(ROOT)} --case {result.case}{only}"
    reason = result.reason
    for leak in result.leaks:
        reason = reason.replace(f" {leak.advisory}", "") if leak.advisory else reason
    leaks = list(map(_portable_leak, result.leaks))
    loaded = [
        each.model_copy(update={"path": each.library}) if each.path[0] == "/" else each
        for each in result.loaded
    ]
    update = {
        "host": None,
        "command": result.command and command,
        "reason": reason,
        "leaks": leaks,
        "loaded": loaded,
    }
    return result.model_copy(update=update)


def _portable_leak(leak: Leak) -> Leak:
    stack = [
        f.model_copy(update={"source": None}) if (f.source or "").startswith("/") else f for f in leak.stack
    ]
    return leak.model_copy(update={"stack": stack, "advisory": None})


def table(run: Run, found: Sequence[Advisory]) -> str:
    lines = ["| Library | Case | Releases measured | Leaks in | Fixed in |", "|---|---|---|---|---|"]
    for subject in subjects():
        versions = list(dict.fromkeys(map(subject.version, subject.results(run.results))))
        ids = {result.id for result in subject.results(run.results)}
        own = [each for each in found if each.releases[0].result in ids]
        leaks = [f"`{each.call}`: {_span([release.version for release in each.releases])}" for each in own]
        fixes = [each.fixed_in.version if each.fixed_in else "none measured" for each in own]
        cells = (
            subject.library,
            f"`{subject.case}`",
            f"{len(versions)}: {_span(versions)}" if versions else "not measured",
            "; ".join(leaks),
            "; ".join(fixes),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _span(versions: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([*versions[:1], *versions[-1:]]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outs", nargs="*", type=Path, metavar="OUT")
    outs = parser.parse_args().outs
    run = merge(
        [run for out in [PUBLISHED] * (PUBLISHED / RESULTS).exists() + outs for run in stored_runs(out)]
    )
    (PUBLISHED / FOLDER).mkdir(parents=True, exist_ok=True)
    for result in (result for result in run.results if result.status == "leak"):
        for file in (file for out in outs for file in (out / FOLDER).glob(f"{result.id}.txt")):
            shutil.copy(file, PUBLISHED / FOLDER)
        if not confirmation(PUBLISHED, result):
            print(f"{result.case} ({describe(result.cell)}) is not confirmed, so no advisory lists it.")
    found = all_advisories(run)
    advisories.FILE.write_bytes(
        advisories.ADVISORIES.dump_json(found, indent=1, exclude_defaults=True) + b"\n"
    )
    (PUBLISHED / RESULTS).write_text(to_json(run))
    (PUBLISHED / PAGE).write_text(render_page(run))
    print(table(run, found))


if __name__ == "__main__":
    main()
