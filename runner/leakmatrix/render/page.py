"""Writes the page: one HTML file that needs no network, and whose policy lets only its own code run."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from leakmatrix.decide import origin
from leakmatrix.decide.history import History
from leakmatrix.decide.phrases import count
from leakmatrix.decide.summary import summarize
from leakmatrix.model import units
from leakmatrix.model.rates import rate
from leakmatrix.model.results import Result, Run
from leakmatrix.render import charts, marks, text_tables
from leakmatrix.render.matrix import Matrix
from leakmatrix.render.page_data import page_data
from leakmatrix.render.tables import whole_table
from leakmatrix.render.text import visible

MAX_COLUMNS = 20
"""A laptop's screen shows this many compact tiles side by side."""

# The page's own ids start with "page:", which this leaves out.
_LINKABLE = re.compile(r"[\w.~+=,@-]+")
_STYLES = ("styles/page.css", "styles/matrix.css", "styles/result.css")
_SCRIPTS = ("scripts/pivot.js", "scripts/draw.js", "scripts/compare.js", "scripts/keys.js", "scripts/main.js")


def render_page(run: Run, earlier: Sequence[Run] = ()) -> str:
    """Returns the page of a run. The `earlier` runs, oldest first, give the history and what is new."""
    matrix = Matrix(run)
    table = whole_table(matrix, MAX_COLUMNS)
    style, script = _inline(_STYLES), _inline(_SCRIPTS)
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = _environment().get_template("page.html")
    return page.render(
        run=run,
        summary=summarize(run, earlier),
        history=History([*earlier, run]),
        matrix=matrix,
        table=table,
        fragments=_fragments(run.results),
        entries_by_id={entry.result.id: entry for entry in matrix.entries},
        fastest=_fastest(run.results),
        data=page_data(matrix, table),
        policy=Markup(policy),
        style=style,
        script=script,
    )


def _fragments(results: list[Result]) -> list[str]:
    """Returns each result's URL fragment: its id, or its position if the id is taken or unfit for a link."""
    fragments: dict[str, None] = {}
    for number, result in enumerate(results):
        usable = _LINKABLE.fullmatch(result.id) and result.id not in fragments
        fragments[result.id if usable else f"page:result-{number}"] = None
    return list(fragments)


def _fastest(results: list[Result]) -> dict[tuple[str, str | None], float]:
    """Returns the best steady time of each case on each GPU model that timed it more than once."""
    times: dict[tuple[str, str | None], list[float]] = {}
    for result in results:
        if result.timing and result.timing.median_s > 0:
            times.setdefault((result.case, result.gpu), []).append(result.timing.median_s)
    return {key: min(medians) for key, medians in times.items() if len(medians) > 1}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.globals.update(
        charts=charts,
        text_tables=text_tables,
        marks=marks,
        origin=origin,
        rate=rate,
        units=units,
        count=count,
        zip=zip,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


@cache
def _inline(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in names))


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
