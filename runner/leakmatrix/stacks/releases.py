"""Lists a pip project's published releases. uv says which indexes are configured, but cannot list one."""

import os
import subprocess
import sys
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.uv import pip_settings

_TIMEOUT_S = 60  # An index answers within seconds, so one that is silent for this long has stalled.
_JSON = "application/vnd.pypi.simple.v1+json"


def published_releases(project: str, index: str | None = None) -> list[str]:
    """Returns the final releases that are not yanked, oldest first. `index` is searched as well."""
    name = canonicalize_name(project)
    indexes, links = _configured()
    indexes += [os.path.expandvars(index)] if index else []
    pages = [f"{url.rstrip('/')}/{name}/" for url in indexes]
    found = {_version(file, name) for page in (*pages, *links) for file in _files(page)}
    if releases := sorted(version for version in found if version and not version.is_prerelease):
        return list(dict.fromkeys(version.public for version in releases))
    raise LeakmatrixError(f"The package index has no release of {project}", "Check the project's name.")


def _configured() -> tuple[list[str], list[str]]:
    """Returns the indexes and the find-links that wheels would be fetched from."""
    from uv import find_uv_bin  # uv is optional on an offline host.

    environment = {name: value for name, value in (pip_settings() | dict(os.environ)).items() if value}
    command = [find_uv_bin(), "pip", "compile", "-", "--offline", "--no-cache", "--python", sys.executable]
    command += ["--no-header", "--color=never", "--emit-index-url", "--emit-find-links"]
    try:
        output = subprocess.run(
            command, input="", env=environment, capture_output=True, text=True, check=True, timeout=_TIMEOUT_S
        ).stdout
    except (OSError, subprocess.SubprocessError):
        remedy = "Check the UV_* and PIP_* variables, and uv.toml."
        raise LeakmatrixError("uv could not tell which package index is configured", remedy) from None
    options = [line.partition(" ") for line in output.splitlines()]
    indexes = [value for option, _, value in options if option.endswith("index-url")]
    links = [value for option, _, value in options if option == "--find-links"]
    return indexes, links


def _files(location: str) -> Iterator[str]:
    """Yields the names of the files that a page or a folder offers."""
    address = urlsplit(location)
    try:
        if address.scheme in ("http", "https"):
            yield from _remote_files(location)
            return
        path = Path(unquote(address.path) if address.scheme == "file" else location)
        page = path / "index.html" if path.is_dir() else path
        if page.is_file():
            yield from _Links(page.read_text(errors="replace")).files
        yield from (file.name for file in path.glob("*"))
    except (OSError, ValueError, KeyError, TypeError) as error:  # The errors of requests are OSErrors.
        response = getattr(error, "response", None)
        fault = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise LeakmatrixError(  # The full address may hold a password.
            f"Could not list the releases at {address.hostname or location} ({fault})",
            "Check the network and the index, or list the versions in the matrix file.",
        ) from None


def _remote_files(url: str) -> list[str]:
    response = requests.get(url, headers={"Accept": f"{_JSON}, text/html;q=0.5"}, timeout=_TIMEOUT_S)
    if response.status_code == 404:
        return []
    response.raise_for_status()
    if response.headers.get("Content-Type", "").startswith(_JSON):
        return [file["filename"] for file in response.json()["files"] if not file.get("yanked")]
    return _Links(response.text).files


class _Links(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.files: list[str] = []
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and "data-yanked" not in attributes:
            self.files.append(unquote(urlsplit(attributes.get("href") or "").path.rpartition("/")[2]))


def _version(file: str, project: str) -> Version | None:
    try:
        name, version = (
            parse_wheel_filename(file)[:2] if file.endswith(".whl") else parse_sdist_filename(file)
        )
    except ValueError:
        return None
    return version if name == project else None
