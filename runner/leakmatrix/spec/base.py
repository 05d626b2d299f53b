"""Declares the `base` key of matrix.yaml, and resolves its paths."""

import os
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator
from typing_extensions import Self

from leakmatrix.catalogue.sources import Image, KeyProblem, Line, Section
from leakmatrix.spec.document import Document
from leakmatrix.spec.paths import existing_path


class BaseSection(Section):
    """A ready image, `from` one to which Python, g++ and CMake are added, or your own `dockerfile`."""

    image: Image | None = None
    parent: Image | None = Field(None, alias="from")
    # Resume fingerprints digest this class's repr, so a field that is added must stay out of it.
    dockerfile: Line | None = Field(None, repr=False)
    """A Dockerfile to build, relative to the matrix file."""
    context: Line | None = Field(None, repr=False)
    """The folder that it copies from; the Dockerfile's own unless given."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"image": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_one_image(self) -> Self:
        if sum(map(bool, (self.image, self.parent, self.dockerfile))) != 1:
            raise ValueError(
                "a base is an image's name, {from: an image's name} or {dockerfile: a path}. Give one of them"
            )
        if self.context and not self.dockerfile:
            raise KeyProblem("context", "a context belongs to a dockerfile. Remove it")
        return self


class ActiveEnvironment(BaseSection):
    """The base of `leakmatrix check`: the user's own Python and variables. A matrix file cannot name it."""

    python: str


def read_base(document: Document, base: BaseSection) -> BaseSection:
    """Returns the base with an absolute context, and its Dockerfile relative to that."""
    if not base.dockerfile:
        return base
    place = ("base", "dockerfile")
    file = existing_path(document, place, base.dockerfile)
    file = file / "Dockerfile" if file.is_dir() else file
    if not file.is_file():
        document.fail(place, f"{base.dockerfile} holds no Dockerfile", "Name the file itself.")
    context: Path = (
        existing_path(document, ("base", "context"), base.context) if base.context else file.parent
    )
    if not context.is_dir():
        document.fail(("base", "context"), f"{base.context} is not a folder", "Name the folder to copy from.")
    return base.model_copy(update={"dockerfile": os.path.relpath(file, context), "context": str(context)})
