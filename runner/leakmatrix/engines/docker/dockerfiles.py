"""Fills the Dockerfile templates in images/. A user's text only ever enters them quoted."""

import re
import shlex
from functools import cache
from typing import Any

import jinja2

from leakmatrix.catalogue.sources import Apt
from leakmatrix.model import bundled
from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.redact import without_credentials
from leakmatrix.stacks.addresses import is_public
from leakmatrix.stacks.target import Target

DEFAULT_PARENT = "ubuntu:24.04"

_VPI_PACKAGE = re.compile(r"vpi|pva|^nvidia-jetpack")  # These packages may bring pva-allow-2.


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled.folder("images")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["shell"] = lambda text: shlex.quote(_one_line(text))
    environment.filters["escaped"] = lambda text: re.sub(r'[\\"$]', r"\\\g<0>", _one_line(text))
    environment.filters["image"] = _image
    return environment


def _one_line(text: str) -> str:
    """Refuses a line break, which would start an instruction however it is quoted."""
    if not text.isprintable():
        raise LeakmatrixError(f"{text!r} cannot go into a Dockerfile", "Make it one line of text.")
    return text


def _image(name: str) -> str:
    if not re.fullmatch(r"\w[\w.:/@-]*", name, re.ASCII):
        raise LeakmatrixError(f"{name!r} is not an image name", "Write it like ubuntu:24.04.")
    return name


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.Dockerfile").render(**values)


def start(image: str) -> str:
    return f"FROM {_image(image)}\n"


def base(parent: str) -> str:
    return render("base", parent=parent)


def apt_key(apt: Apt, target: Target) -> str:
    """Returns the key under which the lock file pins these packages."""
    return f"{' '.join(apt.packages)} from {' '.join(apt.repository) or target.os}, {target.machine}"


def apt_layer(apt: Apt, pinned: list[str] | None = None) -> str:
    """Returns the instructions that install these packages. An image keeps them, so they hold no secret."""
    for address in [*apt.repository, apt.key or ""]:
        if not is_public(address):
            raise LeakmatrixError(
                f"The apt address {without_credentials(address)} has credentials; an image would keep them",
                "Give the .deb as a url or a path, or name an image that has the package.",
            )
    options = "[signed-by=/etc/apt/leakmatrix.asc] " if apt.key else "[trusted=yes] " if apt.trusted else ""
    lines = [line.removeprefix("deb ").strip() for line in apt.repository]
    sources = [f"deb {'' if line.startswith('[') else options}{line}" for line in lines]
    has_vpi = any(_VPI_PACKAGE.search(package) for package in apt.packages)
    packages = pinned or apt.packages
    return render("apt", packages=packages, sources=sources, key=sources and apt.key, has_vpi=has_vpi)
