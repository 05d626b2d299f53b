"""Finds the user's code that a case imports, by reading it without running it."""

import ast
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from leakmatrix.spec.matrix import Case
from leakmatrix.spec.scripts import parse_python
from leakmatrix.stacks.folders import walk
from leakmatrix.stacks.recipes import SOURCE_SUFFIXES, case_files

_MAX_NAME_LENGTH = 255  # A file's name cannot be longer, so a longer text is not looked up.
_CODE_SUFFIXES = (".py", ".so", ".sh")
_INSTALLED = {"site-packages", "dist-packages"}  # These hold libraries, which would take minutes to read.
_IMPORT_FUNCTIONS = {"import_module", "__import__", "run_module", "run_path", "spec_from_file_location"}


def imported_files(case: Case, *, guess: bool = True) -> list[Path]:
    """Returns the case's own files, and all local code that they or its command lead to.

    Where a module's name is only known at run time, `guess` adds every module that it could be.
    """
    return _Search(case, guess).run()


class _Search:
    def __init__(self, case: Case, guess: bool) -> None:
        self._case, self._guess = case, guess
        self._folder = case.root / case.folder
        self._files: dict[Path, None] = {}
        self._names: set[str] = set()
        self._search_path = {self._folder}

    def run(self) -> list[Path]:
        """Repeats until nothing is new, because a file may extend the search path for any other."""
        settings = self._case.settings
        for file in case_files(self._case):
            self._add(file)
            self._search_path.add(file.parent)
        self._read_shell(" ".join([settings.command or "", settings.env.get("PYTHONPATH", "")]))
        self._read_flags(settings.flags)
        read: set[Path] = set()
        tried: set[tuple[Path, str]] = set()
        while True:
            lookups = {(folder, name) for folder in self._search_path for name in self._names} - tried
            tried |= lookups
            for folder, name in lookups:
                self._import(folder, name)
            if not (unread := sorted(self._files.keys() - read)):
                return sorted(self._files)
            read.update(unread)
            for file in unread:
                with suppress(OSError):
                    self._read(file)

    @cached_property
    def _all_modules(self) -> list[Path]:
        return [path for path in walk(self._case.root) if path.suffix in (".py", ".so")]

    def _add(self, path: Path) -> None:
        if os.path.isfile(path):
            self._files[Path(os.path.normpath(path))] = None

    def _import(self, folder: Path, name: str) -> None:
        """Adds a dotted module and the packages above it. A last part of * stands for a package's modules."""
        if _INSTALLED.intersection(folder.parts) - set(self._case.root.parts):
            return
        for part in filter(None, name.split(".")):
            if len(part) > _MAX_NAME_LENGTH or not os.path.isdir(folder):
                return
            for suffix in (".py", ".so", ".*.so", "/__init__.py"):
                for path in folder.glob(part + suffix):
                    self._add(path)
            folder /= part

    def _read(self, file: Path) -> None:
        if file.suffix == ".py":
            self._read_python(parse_python(file.read_bytes()), file.parent)
        elif file.suffix == ".sh":
            self._read_shell(file.read_text(errors="replace"))

    def _read_flags(self, flags: list[str]) -> None:
        """Adds the further sources and the header folders that a compiler is given."""
        for flag in flags:
            path = self._folder / flag.removeprefix("-I")
            is_own_folder = os.path.isdir(path) and path.resolve().is_relative_to(self._case.root)
            for file in walk(path) if is_own_folder and self._guess and flag != "-I" else [path]:
                if file.suffix in SOURCE_SUFFIXES:
                    self._add(file)

    def _read_shell(self, text: str) -> None:
        """Any word may name a file, a folder to import from, or a module as in `-m app` and `app:server`."""
        words = re.findall(r"[\w./+-]+", text)
        with suppress(ValueError):
            arguments = shlex.split(text)
            words += arguments
            for option, code in pairwise(arguments):
                if option == "-c" and (module := parse_python(code)):
                    self._read_python(module, self._folder)
        for word in dict.fromkeys(word.removeprefix("-m") for word in words):
            self._follow_path(word)
            self._follow_module(word)

    def _follow_path(self, text: str, *folders: Path) -> None:
        for path in {folder / text for folder in (*self._search_path, *folders)}:
            if path.suffix in _CODE_SUFFIXES and os.path.isfile(path):
                self._add(path)
                self._search_path.add(path.parent.resolve())
        if text.strip("/") and os.path.isdir(folder := self._folder / text) and not folders:
            self._search_path.add(folder.resolve())
            self._add(folder / "__main__.py")

    def _follow_module(self, text: str) -> None:
        if len(text) <= _MAX_NAME_LENGTH and all(part.isidentifier() for part in text.split(".")):
            self._names.add(f"{text}.__main__")

    def _read_python(self, module: ast.Module | None, folder: Path) -> None:
        if not module:  # The cell's Python may be newer than the runner's, and understand it.
            self._add_guesses("")
            return
        for node in ast.walk(module):
            if isinstance(node, ast.Import):
                self._names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for name in (f"{node.module or ''}.{alias.name}" for alias in node.names):
                    if node.level:
                        self._import(folder.joinpath(*[".."] * (node.level - 1)), name)
                    else:
                        self._names.add(name)
            elif isinstance(node, ast.Call):
                self._read_call(node, folder)
            elif _is_search_path(node):
                self._search_everywhere(module, folder)
        for text in _texts(module):
            if text.endswith(_CODE_SUFFIXES):
                self._follow_path(text, folder)
            elif re.fullmatch(r"[\w.]+:[\w.]+", text):  # A server is given its application like this.
                self._follow_module(text.partition(":")[0])

    def _read_call(self, call: ast.Call, folder: Path) -> None:
        if getattr(call.func, "attr", getattr(call.func, "id", "")) not in _IMPORT_FUNCTIONS:
            return
        name = next(iter([*call.args, *(keyword.value for keyword in call.keywords)]), call)
        start = next(_texts(name), "")
        if isinstance(name, ast.Constant) and not start.startswith(".") and len(call.args) <= 1:
            self._follow_module(start)
        else:
            is_prefixed = isinstance(name, ast.JoinedStr) and isinstance(name.values[0], ast.Constant)
            self._add_guesses(start.rpartition(".")[0].replace(".", "/") if is_prefixed else "")
            self._import(folder, start if re.fullmatch(r"[\w.]+", start) else "")

    def _add_guesses(self, package: str) -> None:
        for path in self._all_modules if self._guess else ():
            if f"/{package.strip('/')}/" in str(path) or not package:
                self._add(path)

    def _search_everywhere(self, module: ast.Module, folder: Path) -> None:
        """The code changes sys.path, so any folder of the project, or one that it names, may be searched."""
        root = self._case.root
        above = {parent for path in self._all_modules for parent in path.parents}
        self._search_path |= {parent for parent in above if parent.is_relative_to(root)}
        self._search_path |= {
            (folder / text).resolve() for text in _texts(module) if _is_folder(folder, text)
        }


def _is_search_path(node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute):
        return False
    return (getattr(node.value, "id", ""), node.attr) in (("sys", "path"), ("site", "addsitedir"))


def _is_folder(folder: Path, text: str) -> bool:
    return "/" in text.rstrip("/") and os.path.isdir(folder / text)


def _texts(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from [node.value] * (len(node.value) <= _MAX_NAME_LENGTH)
