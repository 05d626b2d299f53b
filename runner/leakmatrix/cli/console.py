"""Prints results to standard output, and progress and messages to standard error."""

import logging

from rich.console import Console

from leakmatrix.model.redact import redact
from leakmatrix.render.terminal import plain

out = Console(highlight=False, soft_wrap=False)
err = Console(stderr=True, highlight=False)


def say(text: str, style: str = "", console: Console = out) -> None:
    console.print(plain(text, style), soft_wrap=True)


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(redact(self.format(record)), "yellow" if record.levelno >= logging.WARNING else "dim", err)
