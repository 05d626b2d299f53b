"""Finds the package's version, and its images/ and cases/, which sit beside runner/ in a checkout."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).resolve().parents[1]


def folder(name: Literal["images", "cases"]) -> Path:
    installed = PACKAGE / "data" / name
    return installed if installed.is_dir() else PACKAGE.parents[1] / name


def own_version() -> str:
    try:
        return version("leakmatrix")
    except PackageNotFoundError:
        return "unknown"
