"""The objects that libraries hand to a program, and the functions that create and destroy them."""

import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import yaml

from leakmatrix.catalogue.components import Entry


class ObjectType(Entry):
    name: str
    """The type's name in the library's headers."""
    create: list[str]
    destroy: list[str] = []
    python: list[str] = []
    """The creating calls in the library's Python bindings, where they have other names."""

    def destroys(self, function: str) -> bool:
        return any(fnmatchcase(function, pattern) for pattern in self.destroy)


class Library(Entry):
    files: list[str]
    """File name patterns."""
    objects: list[ObjectType]
    """The first type that matches a function is used."""

    def made_by_call(self, name: str) -> ObjectType | None:
        """Returns the type that is made by a call with this unqualified name, in C, C++ or Python source."""
        for each in self.objects:
            patterns = [pattern.rpartition("::")[2] for pattern in each.create] + each.python
            if found := _matching(each, patterns, name):
                return found
        return None


@cache
def libraries() -> list[Library]:
    return [Library(**entry) for entry in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())]


def file_patterns() -> list[str]:
    return [pattern for library in libraries() for pattern in library.files]


@cache
def library_of(file_name: str) -> Library | None:
    return next((each for each in libraries() if any(fnmatchcase(file_name, p) for p in each.files)), None)


@cache
def made_by(function: str) -> ObjectType | None:
    """Returns the type that the function with this qualified name creates, if it creates one."""
    types = (each for library in libraries() for each in library.objects)
    return next(filter(None, (_matching(each, each.create, function) for each in types)), None)


def _matching(kind: ObjectType, patterns: list[str], function: str) -> ObjectType | None:
    """Returns the type with its * filled in, if one of the patterns matches."""
    for pattern in patterns:
        if found := re.fullmatch(pattern.replace("*", r"(\w*)"), function):
            if "*" not in kind.name:
                return kind
            destroy = [name.replace("*", found[1]) for name in kind.destroy]
            return kind.model_copy(update={"name": kind.name.replace("*", found[1]), "destroy": destroy})
    return None
