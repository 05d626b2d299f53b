"""Declares the `base` key of matrix.yaml."""

from typing import Any, Self

from pydantic import Field, model_validator

from leakmatrix.catalogue.sources import Image, Section


class BaseSection(Section):
    """A ready image, or `from` one to which Python, g++ and CMake are added."""

    image: Image | None = None
    parent: Image | None = Field(None, alias="from")

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"image": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_one_image(self) -> Self:
        if bool(self.image) == bool(self.parent):
            raise ValueError("a base is an image's name, or {from: an image's name}. Give one of them")
        return self
