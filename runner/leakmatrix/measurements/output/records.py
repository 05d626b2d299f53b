"""Reads the file that agent/outputs.py and leakmatrix_output() write.

Each record is one line of JSON, followed by its content as raw bytes. An empty line ends a step.
"""

import io
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.record import Record

Element = Literal[
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "bfloat16", "float32", "float64",
]  # fmt: skip


class Header(Record):
    where: str
    type: str
    content: Element | Literal["text", "unread"] | None = None
    """A container has none."""
    precision: str | None = None
    """It is given where it is not that of `content`."""
    shape: list[Annotated[int, Field(ge=0)]] = []
    size: Annotated[int, Field(ge=0)] = 0


@dataclass(frozen=True)
class Part:
    header: Header
    data: bytes


def read_steps(data: bytes) -> list[list[Part]]:
    """A place that occurs again in one step, as in a program with its own loop, gets a number."""
    file = io.BytesIO(data)
    steps: list[list[Part]] = [[]]
    seen: Counter[str] = Counter()
    try:
        while line := file.readline():
            if line == b"\n":
                steps.append([])
                seen.clear()
                continue
            header = Header.model_validate_json(line.decode(errors="replace"))
            seen[header.where] += 1
            if (call := seen[header.where]) > 1:
                header = header.model_copy(update={"where": f"{header.where} (call {call})"})
            steps[-1].append(Part(header, file.read(header.size)))
            if len(steps[-1][-1].data) < header.size:
                raise ValueError("The file ends early.")
    except ValueError:
        remedy = "Check that the disk has room, and that each buffer is in host memory and as long as stated."
        raise LeakmatrixError("The output that the case handed over is incomplete", remedy) from None
    return steps if steps[-1] else steps[:-1]
