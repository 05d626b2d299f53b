"""Tells a webhook about findings. Its address is a secret, so no part of it is ever logged."""

import html
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import requests

from leakmatrix.decide.changes import result_changes
from leakmatrix.decide.differences import REGRESSIONS
from leakmatrix.decide.phrases import count, where
from leakmatrix.measurements.timing.compare import describe_slowdown
from leakmatrix.model.results import Result, Run

TIMEOUT_S = 10.0
"""A chat server answers in well under this time, and the run should not wait longer for a dead one."""
_MAX_LINES = 10
_MAX_LINE_CHARS = 400
"""This many lines of this length stay near the 4,000 characters that Slack advises for a message."""
_MAX_RECORDS = 100
"""This keeps the request small when a whole matrix fails. `count` still gives the total."""
_FIELDS = {"id", "case", "cell", "status", "reason", "gpu", "command", "regressions"}

log = logging.getLogger(__name__)


def notify(url: str, run: Run, findings: Sequence[Result], earlier: Sequence[Run] = ()) -> bool:
    """Posts the findings, if there are any, and says whether they arrived. A fault is only a warning."""
    if not findings:
        return False
    try:
        # A redirect would turn the POST into a GET, and the message would be lost silently.
        with (
            _unlogged_requests(),
            requests.post(
                url,
                json=_payload(run, findings, earlier),
                timeout=TIMEOUT_S,
                allow_redirects=False,
                stream=True,
            ) as response,
        ):
            fault = None if 200 <= response.status_code < 300 else f"HTTP {response.status_code}"
    except Exception as error:  # The run's exit code must not depend on a chat server.
        fault = type(error).__name__  # The error's message holds the address.
    if fault:
        log.warning("The webhook was not notified (%s). Check its address.", fault)
    return fault is None


def _payload(run: Run, findings: Sequence[Result], earlier: Sequence[Run]) -> dict[str, Any]:
    changes: dict[str, list[str]] = defaultdict(list)
    for item in result_changes(run, earlier):
        if item.is_worse and item.difference.measure in REGRESSIONS:
            changes[item.result.id].append(item.difference.text)
    texts = [_description(result, changes[result.id]) for result in findings[:_MAX_RECORDS]]
    described = list(zip(findings, texts, strict=False))
    lines = [
        f"leakmatrix: {count(len(findings), 'new finding')} in {run.matrix or 'the matrix'}, run {run.id}"
    ]
    if not run.trusted:
        lines.append("A self-check gave the wrong answer, so this run cannot be trusted.")
    lines += [f"• {result.case}{where([result])}: {text}" for result, text in described[:_MAX_LINES]]
    if len(findings) > _MAX_LINES:
        lines.append(f"and {len(findings) - _MAX_LINES:,} more")
    return {
        # Slack reads <...> as a link or a mention, and takes these three entities for plain text.
        "text": html.escape(
            "\n".join(" ".join(line.split())[:_MAX_LINE_CHARS] for line in lines), quote=False
        ),
        "run": run.id,
        "matrix": run.matrix,
        "trusted": run.trusted,
        "count": len(findings),
        "findings": [
            result.model_dump(mode="json", include=_FIELDS) | {"finding": text} for result, text in described
        ],
    }


def _description(result: Result, changes: Sequence[str]) -> str:
    """`changes` has the phrases about memory and output, which may be new since the last run."""
    sentences = [result.reason] * (result.status in ("leak", "failed"))
    sentences += [f"It {change}." for change in changes]
    if result.timing and (slower := result.timing.slower):
        sentences.append(f"A step {describe_slowdown(slower, f' as with {slower.axis} {slower.than}')}.")
    return " ".join(sentences) or result.reason


@contextmanager
def _unlogged_requests() -> Iterator[None]:
    """Silences urllib3, which logs the address of each request."""
    logger = logging.getLogger("urllib3")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
