"""The runner's side of the conversation with a cell's supervisor (cell/workplace.py)."""

import json
import logging
import time
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from leakmatrix.model.errors import LeakmatrixError, TransientError

_MAX_ANSWER = 64 << 20

log = logging.getLogger(__name__)

Model = TypeVar("Model", bound=BaseModel)


class Channel(Protocol):
    """Carries bytes to and from the supervisor. Every engine provides one."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes: ...


class CellError(LeakmatrixError):
    """The cell could not do what it was asked, such as to build the case."""

    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


def _garbled() -> TransientError:
    return TransientError("The samples from the cell are garbled", "Run the job again with --resume.")


class Session:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def ask(self, op: str, **arguments: Any) -> dict[str, Any]:
        started = time.monotonic()
        self._channel.send(json.dumps({"op": op, **arguments}).encode() + b"\n")
        line = bytearray()
        while not line.endswith(b"\n"):
            chunk = self._channel.receive()
            line += chunk if line else chunk.lstrip(b"\n")  # empty lines are heartbeats
            if len(line) > _MAX_ANSWER:
                raise _garbled()
        log.debug("The cell took %.4f s to %s.", time.monotonic() - started, op)
        try:
            # A file name that is not UTF-8 arrives as lone surrogates, which nothing could store.
            answer = json.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            raise _garbled() from None
        if not isinstance(answer, dict):
            raise _garbled()
        if "problem" in answer:
            raise CellError(str(answer["problem"]), str(answer.get("log", "")))
        return answer


def parse(model: type[Model], answer: dict[str, Any]) -> Model:
    try:
        return model.model_validate(answer)
    except ValidationError as error:
        raise _garbled() from error
