"""Resolves and unpacks wheels with uv, for the cell's Python and platform."""

import logging
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from leakmatrix.model.backports import tomllib
from leakmatrix.model.errors import LeakmatrixError, TransientError
from leakmatrix.model.redact import without_credentials
from leakmatrix.model.versions import numbers
from leakmatrix.spec.requirements import parse_requirement
from leakmatrix.stacks.addresses import conceal
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.lock import Pins, not_fetched
from leakmatrix.stacks.target import Target
from leakmatrix.stacks.uv import Uv

WHEELS_ONLY = "--only-binary=:all:"

_REVISION = re.compile(r"(@[^/@]*)?(#.*)?$")

_OLDEST_GLIBC_MINOR = 17  # This is manylinux2014, the oldest platform that uv can target.
_MAX_SCRIPT_BYTES = 1 << 20  # A larger file in bin/ is a compiled program.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wheel:
    name: str
    version: str
    hashes: list[str]
    """The sha256 of each file that suits the target."""
    url: str | None = None
    """The address, if the requirement names its file or repository directly."""
    source_hash: str | None = None
    """The sha256 of the source archive, if the project publishes no wheel."""

    @property
    def checksums(self) -> list[str]:
        return [self.source_hash] if self.source_hash else self.hashes

    @property
    def requirement(self) -> str:
        return f"{self.name} @ {self.url}" if self.url else f"{self.name}=={self.version}"


@dataclass(frozen=True)
class Wheelhouse:
    cache: Cache
    pins: Pins
    target: Target
    indexes: Sequence[str] = ()
    options: Sequence[str] = ()
    """Pip's options from the user's requirements."""
    _addresses: dict[str, str] = field(default_factory=dict, init=False)
    """Each direct address with its credentials, by its public part, which is all that a pin holds."""

    def uv(self, cwd: Path) -> Uv:
        return Uv(self.target, self.indexes, self.cache.kind_folder("uv"), cwd, self.options)

    def resolve(
        self,
        requirements: Sequence[str],
        overrides: Sequence[str] = (),
        constraints: Sequence[str] = (),
        flags: Sequence[str] = (),
    ) -> list[Wheel]:
        """Returns exact wheels. `overrides` win over what any package asks for, and `flags` are uv's."""
        target = self.target
        for address in re.findall(r"(?:@\s*|(?<!\S))(\w[\w+]*://\S+)", " ".join(requirements)):
            self._addresses[_public_part(address)] = address
        asked = " ".join(sorted(set(requirements)))
        asked += f" (pins {digest(list(map(without_credentials, overrides)))[:6]})" if overrides else ""
        asked += "".join(f" from {index}" for index in self.indexes)
        asked += f" (constraints {digest(sorted(constraints))[:6]})" if constraints else ""
        asked += "".join(" " + re.sub(" /.*/", " ", option) for option in (*self.options, *flags))
        keys = [
            f"{asked} for Python {target.python}, {target.machine}, glibc 2.{minor}"
            for minor in range(numbers(target.glibc)[1], _OLDEST_GLIBC_MINOR - 1, -1)
        ]
        found = self.pins.get(
            "wheels", keys, lambda: self._compile(requirements, overrides, constraints, flags)
        )
        return [Wheel(**wheel) for wheel in found]

    def _compile(
        self,
        requirements: Sequence[str],
        overrides: Sequence[str],
        constraints: Sequence[str],
        flags: Sequence[str],
    ) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory() as scratch:
            uv = self.uv(Path(scratch))
            (uv.cwd / "pins.txt").write_text("\n".join(_with_extras(pin, requirements) for pin in overrides))
            (uv.cwd / "limits.txt").write_text("\n".join(constraints))
            arguments = ["compile", "--overrides", "pins.txt", "--format", "pylock.toml"]
            arguments += ["--constraints", "limits.txt", *flags, *["--refresh"] * self.pins.upgrade]
            try:
                text = uv.pip([*arguments, WHEELS_ONLY], requirements)
            except TransientError:
                raise
            except LeakmatrixError as error:
                if WHEELS_ONLY in flags or not re.search("wheel|--no-build", error.message):
                    raise
                text = uv.pip(arguments, requirements)  # Some pure-Python projects publish only sources.
        return [asdict(self._wheel(package, uv.cwd)) for package in tomllib.loads(text).get("packages", [])]

    def _wheel(self, package: dict[str, Any], cwd: Path) -> Wheel:
        """Reads an entry of pylock.toml."""
        files = package.get("wheels") or ([package["archive"]] if "archive" in package else [])
        hashes = sorted(file["hashes"]["sha256"] for file in files if "sha256" in file.get("hashes", {}))
        url = package.get("archive", {}).get("url")
        if "vcs" in package:
            url = f"{package['vcs']['type']}+{package['vcs']['url']}@{package['vcs']['commit-id']}"
        elif path := (package.get("archive") or package.get("directory") or {}).get("path"):
            url = (cwd / path).resolve().as_uri()
        source_hash = None if files else package.get("sdist", {}).get("hashes", {}).get("sha256")
        url = url and conceal(url, self._addresses.values())
        return Wheel(package["name"], package.get("version", "0"), hashes, url, source_hash)

    def unpack(self, wheel: Wheel) -> Path:
        """Returns the folder that holds this wheel, and nothing else."""
        # Hashes tell builds apart. A wheel that has none, or is built from source, is known by its target.
        build = digest(wheel.hashes or [wheel.url, self.target.python, self.target.machine])
        name = f"{wheel.name}-{wheel.version}-{build}"
        return self.cache.folder("wheels", name, lambda folder: self._install(wheel, folder))

    def _install(self, wheel: Wheel, folder: Path) -> None:
        if not (wheel.url or "").startswith("file:"):
            if self.pins.offline:
                raise not_fetched(wheel.requirement)
            log.info("Fetching %s %s", wheel.name, wheel.version)
        scratch = folder.with_name("download")
        scratch.mkdir(exist_ok=True)
        try:
            hashes = "".join(f" --hash=sha256:{value}" for value in wheel.checksums)
            arguments = ["install", "--no-deps", "--target", str(folder), "--link-mode=hardlink"]
            arguments += ["--require-hashes"] * bool(hashes)
            arguments += ["--compile-bytecode"] * (numbers(self.target.python) == sys.version_info[:2])
            uv = Uv(self.target, self.indexes, scratch / "uv", scratch, self.options)
            uv.pip([*arguments, "-r"], [self._with_credentials(wheel) + hashes])
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        _use_any_python(folder / "bin")

    def _with_credentials(self, wheel: Wheel) -> str:
        if not wheel.url or not (asked := self._addresses.get(_public_part(wheel.url))):
            return wheel.requirement
        commit = wheel.url.removeprefix(_public_part(wheel.url))
        return f"{wheel.name} @ {_REVISION.sub('', asked)}{commit}"


def _with_extras(override: str, requirements: Sequence[str]) -> str:
    """An override replaces a whole requirement, so it must repeat the extras that the user asks for."""
    own = parse_requirement(override)
    asked = [each for each in map(parse_requirement, requirements) if own and each and each.name == own.name]
    if not own or not any(each.extras - own.extras for each in asked):
        return override
    own.extras = own.extras.union(*(each.extras for each in asked))
    return str(own)


def _public_part(address: str) -> str:
    return _REVISION.sub("", without_credentials(address))


def _use_any_python(scripts: Path) -> None:
    """Makes scripts use the cell's Python. uv points them at the runner's, which a cell does not have."""
    for script in scripts.glob("*") if scripts.is_dir() else ():
        if script.is_file() and script.stat().st_size < _MAX_SCRIPT_BYTES:
            first, _, rest = script.read_bytes().partition(b"\n")
            if first.startswith(b"#!") and (b"python" in first or rest.startswith(b"'''exec'")):
                script.write_bytes(b"#!/usr/bin/env python3\n" + rest)
