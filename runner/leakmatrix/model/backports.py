"""Provides the parts of Python 3.11's standard library that 3.10, the Python of Ubuntu 22.04, lacks."""

import sys
from enum import Enum

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

__all__ = ["StrEnum", "tomllib"]


class StrEnum(str, Enum):
    """An enum whose members print as their values."""

    def __str__(self) -> str:
        return str(self.value)
