"""The host's side of the conversation with a cell's supervisor (cell/server.py)."""

import base64
import json
import logging
import time
from collections.abc import Iterator
from typing import Any, Protocol

from leakmatrix.model.errors import LeakmatrixError, TransientError
from leakmatrix.model.record import Record
from leakmatrix.probe.cell.messages import TYPE_KEY
from leakmatrix.probe.protocol import Problem, ReadFile, Reply, Request

_MAX_REPLY_BYTES = 64 << 20
"""The longest real reply is a few megabytes, so more than this is a stream that has lost its line ends."""
_PART_BYTES = 8 << 20
"""A part of this size stays far below the longest reply, even in Base64."""

log = logging.getLogger(__name__)


class Channel(Protocol):
    """Carries bytes to and from the supervisor. Every engine provides one."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes: ...


class CellError(LeakmatrixError):
    """The cell could not do what it was asked, such as to build the case."""

    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


def encode(message: Record) -> str:
    """Returns one line of JSON, in which each record names its class."""
    return json.dumps(message, default=lambda record: {TYPE_KEY: type(record).__name__, **dict(record)})


class Session:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def ask(self, request: Request[Reply]) -> Reply:
        started = time.monotonic()
        self._channel.send(encode(request).encode() + b"\n")
        try:
            # A file name that is not UTF-8 arrives as lone surrogates, which nothing could store.
            data = json.loads(
                json.dumps(json.loads(self._line()), ensure_ascii=False).encode(errors="replace")
            )
            log.debug("The cell took %.4f s for %s.", time.monotonic() - started, type(request).__name__)
            if isinstance(data, dict) and "problem" in data:
                problem = Problem.model_validate(data)
                raise CellError(problem.problem, problem.log)
            reply: Reply = _reply_class(request).model_validate(data)
        except (ValueError, RecursionError) as error:
            remedy = "Run the job again with --resume."
            raise TransientError("The samples from the cell are garbled", remedy) from error
        return reply

    def read_file(self, path: str, size: int) -> Iterator[bytes]:
        for start in range(0, size, _PART_BYTES):
            yield base64.b64decode(self.ask(ReadFile(path=path, start=start, length=_PART_BYTES)).base64)

    def _line(self) -> bytearray:
        line = bytearray()
        while not line.endswith(b"\n"):
            chunk = self._channel.receive()
            line += chunk if line else chunk.lstrip(b"\n")  # Empty lines are heartbeats.
            if len(line) > _MAX_REPLY_BYTES:
                raise ValueError("The reply is too long.")
        return line


def _reply_class(request: Request[Reply]) -> Any:
    parent: Any = type(request).__base__
    return parent.__pydantic_generic_metadata__["args"][0]
