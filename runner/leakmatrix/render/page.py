"""Writes the page: one HTML file that needs no network, and whose policy lets only its own code run."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from leakmatrix.decide import origin
from leakmatrix.decide.differences import version_findings
from leakmatrix.decide.history import History
from leakmatrix.decide.phrases import count
from leakmatrix.decide.summary import summarize
from leakmatrix.model import units
from leakmatrix.model.rates import rate
from leakmatrix.model.results import Result, Run
from leakmatrix.render import charts, marks
from leakmatrix.render.cards import cards
from leakmatrix.render.matrix import Entry, Matrix
from leakmatrix.render.page_data import page_data
from leakmatrix.render.panels import panels
from leakmatrix.render.tables import across_for_all
from leakmatrix.render.text import visible

_MAX_COLUMNS = 20
"""The single table starts with at most this many, beside its long row labels."""
_MAX_UNPACKED, _PACKED_TOGETHER = 500, 100
"""A browser parses the details of this many results at once. More are compressed, in groups."""

# The page's own ids start with "page:", which this leaves out.
_LINKABLE = re.compile(r"[\w.~+=,@-]+")
_STYLES = ("styles/page.css", "styles/matrix.css", "styles/cards.css", "styles/result.css")
_SCRIPTS = tuple(f"scripts/{name}.js" for name in ("pivot", "draw", "compare", "detail", "keys", "main"))


def render_page(run: Run, earlier: Sequence[Run] = ()) -> str:
    """Returns the page of a run. The `earlier` runs, oldest first, give the history and what is new."""
    matrix = Matrix(run)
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
        panels=panels(matrix, is_complete=run.complete),
        cards=cards(run, matrix),
        is_packed=len(run.results) > _MAX_UNPACKED,
        pack=_pack,
        fragments=_fragments(run.results),
        entries_by_id={entry.result.id: entry for entry in matrix.entries},
        smallest={
            "timing": _smallest(run.results, lambda result: result.timing.median_s if result.timing else 0),
            "memory": _smallest(run.results, marks.main_peak),
        },
        data=page_data(matrix, across_for_all(matrix, _MAX_COLUMNS)),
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


def _smallest(results: list[Result], value: Callable[[Result], float]) -> dict[tuple[str, str | None], float]:
    """Returns the best value of each case on each GPU model that measured it more than once."""
    values: dict[tuple[str, str | None], list[float]] = {}
    for result in results:
        if value(result) > 0:
            values.setdefault((result.case, result.gpu), []).append(value(result))
    return {key: min(found) for key, found in values.items() if len(found) > 1}


def _pack(entries: Sequence[Entry], article: Callable[[Entry], str]) -> dict[str, object]:
    """Compresses the results' markup for scripts/detail.js."""
    parts = (entries[start : start + _PACKED_TOGETHER] for start in range(0, len(entries), _PACKED_TOGETHER))
    chunks = (gzip.compress(json.dumps(list(map(article, part))).encode(), 6, mtime=0) for part in parts)
    return {"length": _PACKED_TOGETHER, "chunks": [base64.b64encode(chunk).decode() for chunk in chunks]}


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
        marks=marks,
        origin=origin,
        rate=rate,
        units=units,
        count=count,
        zip=zip,
        version_findings=version_findings,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


@cache
def _inline(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in names))


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
