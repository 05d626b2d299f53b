"""The `leakmatrix bisect` command."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.cli import console, options
from leakmatrix.cli.selection import parse_selector
from leakmatrix.decide.bisect import Aspect, Bisection, Search
from leakmatrix.decide.outcome import PASSED, UNMEASURED
from leakmatrix.decide.phrases import MAX_LISTED_IN_FULL, count, listing
from leakmatrix.decide.search_space import SearchSpace, choose_search_space
from leakmatrix.model.errors import UsageError
from leakmatrix.model.results import Measure, Result
from leakmatrix.model.versions import describe
from leakmatrix.spec.reader import read_matrix

FOLDER = "bisect"

AxisName = Annotated[str, typer.Argument(metavar="AXIS", help="The axis to search.")]
Published = Annotated[
    str | None,
    typer.Option(
        metavar="RANGE", help='Search published releases, such as ">=0.3,<1" or all, not the listed ones.'
    ),
]
Find = Annotated[
    Aspect | None, typer.Option(help="The change to look for; by default each that the case measures.")
]

_ASPECTS: dict[Measure, list[Aspect]] = {
    "leak": [Aspect.leak, Aspect.rate],
    "output": [Aspect.output],
    "memory": [Aspect.memory],
    "timing": [Aspect.timing],
}
_SAME = {
    Aspect.timing: "is as fast",
    Aspect.memory: "needs as much memory",
    Aspect.output: "returns the same",
}


def bisect(
    axis: AxisName,
    cases: options.Cases = None,
    published: Published = None,
    find: Find = None,
    file: options.File = options.MATRIX,
    only: options.Only = None,
    engine: options.Engine = options.EngineName.auto,
    out: options.Out = options.REPORTS,
    offline: options.Offline = False,
    as_json: options.Json = False,
) -> None:
    """Find the version of one axis at which the leak, speed, memory or output of a case changes."""
    if offline and published:
        raise UsageError(
            "--published needs the network", "With --offline, list the versions in the matrix file."
        )
    space = choose_search_space(read_matrix(file), axis, cases or (), parse_selector(only), published)
    for name in [name for name, aspects in _ASPECTS.items() if find in aspects]:
        space = space.measuring(name)
    folders: dict[str, Path] = {}

    def measure(versions: Sequence[str]) -> dict[str, Result]:
        settings = RunOptions(
            out=out / FOLDER,
            engine=engine.value,
            cases=[space.case.name],
            only=space.only(versions),
            offline=offline,
            write_lock=False,
            controls=False,
        )
        run = run_matrix(space.matrix, settings)
        results = {result.cell[space.axis]: result for result in run.results}
        for version in versions:
            folders[version] = out / FOLDER / run.id
            result = results[version]
            console.say(f"{space.axis} {version}: {result.status}. {result.reason}", console=console.err)
        return results

    bisection = Bisection(space.versions, measure)
    wanted = [aspect for name in _ASPECTS if name in space.case.settings.measure for aspect in _ASPECTS[name]]
    searches = bisection.first_change([find] if find else wanted)
    sentences = list(_sentences(space, bisection, searches))
    if as_json:
        print(
            json.dumps(_document(space, bisection, searches[-1], folders) | {"answer": sentences}, indent=2)
        )
    else:
        for sentence in sentences:
            console.say(sentence)
    settled = searches[-1].boundaries or all(search.is_settled for search in searches)
    raise typer.Exit(PASSED if settled else UNMEASURED)


def _sentences(space: SearchSpace, bisection: Bisection, searches: list[Search]) -> Iterator[str]:
    held = f", with {describe(space.held)}" if space.held else ""
    tried = f"{len(bisection.tried)} of {count(len(space.versions), 'version')} of {space.axis}"
    yield f"Tried {tried} in {count(bisection.runs, 'run')}{held}."
    if space.impossible:
        yield f"Left out, as excluded or incompatible: {_all(space.impossible)}."
    if unanswered := searches[-1].unanswered:
        yield f"Stepped past {_all([f'{v} ({bisection.tried[v].status})' for v in unanswered])}."
    for found in searches[-1].boundaries:
        text = f"From {space.axis} {found.last} to {found.first}, {space.case.name} {found.text}."
        yield text + (f" The change may lie in {listing(found.between, 'or')}." if found.between else "")
    if searches[-1].boundaries:
        return
    for search in [search for search in searches if search.aspect is not Aspect.rate or len(searches) == 1]:
        if len(search.compared) < 2:
            yield f"Cannot search for a {search.aspect} change: fewer than two versions gave an answer."
        elif search.ambiguous and search.aspect is not Aspect.timing:
            yield f"The {search.aspect} cannot be compared: there is none, or it varies too much."
        elif search.ambiguous:
            yield "The timings are too noisy to call. Give the case more `rounds`, or use a quieter machine."
        else:
            status = bisection.tried[search.compared[0]].status
            same = _SAME.get(search.aspect, f"has one verdict ({status})")
            yield f"No change: {space.case.name} {same} with {space.axis} {_all(search.compared)}."


def _all(versions: Sequence[str]) -> str:
    return listing(versions, limit=MAX_LISTED_IN_FULL)


def _document(
    space: SearchSpace, bisection: Bisection, search: Search, folders: dict[str, Path]
) -> dict[str, Any]:
    return {
        "axis": space.axis,
        "case": space.case.name,
        "held": space.held,
        "versions": space.versions,
        "find": search.aspect,
        "runs": bisection.runs,
        "boundaries": [
            {
                "last": found.last,
                "first": found.first,
                "from": found.was,
                "to": found.becomes,
                "between": found.between,
                "ratio": found.timing.ratio if found.timing else None,
                "interval": found.timing.interval if found.timing else None,
            }
            for found in search.boundaries
        ],
        "tried": [
            {
                "version": version,
                "status": result.status,
                "reason": result.reason,
                "run": str(folders[version]),
            }
            for version, result in bisection.tried.items()
        ],
    }
