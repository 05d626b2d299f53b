"""The base of every stored value."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable stored value."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)
