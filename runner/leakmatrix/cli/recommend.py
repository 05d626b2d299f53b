"""The `leakmatrix recommend` command."""

import json
from typing import Annotated

import typer

from leakmatrix.cli import console, options
from leakmatrix.cli.selection import parse_selector
from leakmatrix.decide.recommend import recommend_move, recommend_newest
from leakmatrix.decide.stored import newest_results, pin, stored_runs

From = Annotated[
    list[str] | None,
    typer.Option("--from", metavar="AXIS=V[,...]", help="Find the smallest move away from these versions."),
]


def recommend(
    start: From = None,
    out: options.Out = options.REPORTS,
    cases: options.Cases = None,
    only: options.Only = None,
    as_json: options.Json = False,
) -> None:
    """Name the newest combinations with no finding, or with --from the smallest move that ends one."""
    chosen, origin = parse_selector(only), parse_selector(start)
    run = newest_results(stored_runs(out))
    if origin:
        answer = recommend_move(run, pin(run, origin), cases or (), chosen)
    else:
        answer = recommend_newest(run, cases or (), chosen)
    if as_json:
        document = {
            "recommended": answer.cells,
            "moves": [
                {"from": move.start, "to": move.end, "fixes": move.fixes, "remaining": move.remaining}
                for move in answer.moves
            ],
            "unmeasured": answer.unmeasured,
            "advice": [statement.text for statement in answer.statements],
        }
        print(json.dumps(document, indent=2))
    else:
        for statement in answer.statements:
            console.say(statement.text)
    raise typer.Exit(answer.exit_code)
