"""Runs uv for the cell's Python and platform, with the indexes that pip would use."""

import configparser
import errno
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from leakmatrix.model.errors import LeakmatrixError, TransientError
from leakmatrix.model.versions import numbers
from leakmatrix.stacks.addresses import conceal, expand
from leakmatrix.stacks.target import Target

_TIMEOUT_S = 4 * 3600  # Wheels of several gigabytes take hours on a slow link.
_HTTP_TIMEOUT_S = 180  # A mirror may stay silent while it fetches a large wheel; uv's default is 30 s.
_MAX_MESSAGE_LENGTH = 700  # uv states a conflict first, and long lists of versions after it.
_REFUSED = re.compile(r"\b40[13] (Unauthorized|Forbidden)")
_TRANSIENT = re.compile(r"Failed to (fetch|download)|timed out|onnection|Hash mismatch")
_MISSING = re.compile(r"no versions? of|not found|wheel|is available|are available|Python|yanked")
_GLIBCS = (17, 28, *range(31, 41))  # uv can target manylinux_2_N for these N.
_FROM_PIP = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_INDEX",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
}


def _pip_files() -> list[Path]:
    """Returns the files that pip reads its configuration from. A later one wins."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    shared = [Path(folder, "pip") for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    own = [Path.home() / ".pip", Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "pip")]
    folders = [*shared, Path("/etc"), *([] if os.path.isfile(named) else own), Path(sys.prefix)]
    return [*(folder / "pip.conf" for folder in folders), Path(named)]


@cache
def pip_settings() -> dict[str, str]:
    """Returns pip's settings as uv's variables. uv ignores them, but users expect their mirror to be used."""
    files = configparser.RawConfigParser(strict=False)
    files.optionxform = lambda optionstr: optionstr.lower().replace("_", "-")  # type: ignore[method-assign]
    for place in _pip_files():
        with suppress(configparser.Error, UnicodeError):
            files.read(place)
    settings = {}
    for option, variable in _FROM_PIP.items():
        text = os.environ.get("PIP_" + option.upper().replace("-", "_")) or files.get(
            "install", option, fallback=files.get("global", option, fallback="")
        )
        if option == "find-links":
            text = ",".join(word for word in text.split() if "://" in word or os.path.exists(word))
        if text and not (option == "index-url" and "UV_INDEX_URL" in os.environ):
            settings[variable] = " ".join(text.split())
    return settings


@dataclass(frozen=True)
class Uv:
    target: Target
    indexes: Sequence[str]
    cache: Path
    cwd: Path
    options: Sequence[str] = ()
    """Pip's options from the user's requirements, each with its value, such as "--find-links /wheels"."""

    def pip(self, arguments: Sequence[str], requirements: Sequence[str]) -> str:
        """Runs `uv pip` and returns its output. Requirements may hold credentials, so they are piped in."""
        glibc = max((n for n in _GLIBCS if n <= numbers(self.target.glibc)[1]), default=_GLIBCS[0])
        command = [
            *("pip", *arguments, "-", "--python", sys.executable, "--python-version", self.target.python),
            *("--python-platform", f"{self.target.machine}-manylinux_2_{glibc}"),
        ]
        done = self._run(command, "\n".join(map(expand, requirements)))
        if done.returncode:
            raise self._failure(self._errors(done, requirements))
        return done.stdout.decode()

    def build(self, source: Path, folder: Path, python: str, what: str, *, offline: bool) -> None:
        """Builds a project's wheel into the folder."""
        command = ["build", "--wheel", str(source), "--out-dir", str(folder), "--python", python]
        done = self._run([*command, "--no-sources", *["--offline"] * offline], "", quiet=False)
        if done.returncode:
            output = " ".join(self._errors(done, ()).split())[-_MAX_MESSAGE_LENGTH:]
            remedy = "Check that `pip wheel` builds it" + (", and run once online." if offline else ".")
            raise LeakmatrixError(f"{what} does not build: {output}", remedy)

    def _errors(self, done: "subprocess.CompletedProcess[bytes]", requirements: Sequence[str]) -> str:
        return conceal(done.stderr.decode(errors="replace"), [*self.indexes, *self.options, *requirements])

    def _environment(self) -> dict[str, str]:
        """As in pip, the options in a requirements file win over the configuration."""
        env = pip_settings() | {"UV_HTTP_TIMEOUT": str(_HTTP_TIMEOUT_S), "UV_NO_WRAP": "1"} | dict(os.environ)
        env["PYTHONDONTWRITEBYTECODE"] = "1"  # A build may run the Python of one of the user's environments.
        for option, _, value in (expand(line).removeprefix("--").partition(" ") for line in self.options):
            if option == "index-url":
                env |= {"UV_DEFAULT_INDEX": value, "UV_INDEX_URL": ""}
            elif variable := _FROM_PIP.get(option):
                separator = "," if option == "find-links" else " "
                env[variable] = separator.join(filter(None, [value, env.get(variable)]))
            if option == "extra-index-url":  # Pip takes the best version from any index.
                env["UV_INDEX_STRATEGY"] = "unsafe-best-match"
            elif option == "pre":
                env["UV_PRERELEASE"] = "allow"
        if "UV_INDEX" in pip_settings():
            # Left alone, uv would look only in the first index that has a project, at whatever version.
            # A source's own index must still come first, or a public project could replace a private one.
            env.setdefault("UV_INDEX_STRATEGY", "unsafe-first-match" if self.indexes else "unsafe-best-match")
        env["UV_INDEX"] = " ".join([*map(expand, self.indexes), env.get("UV_INDEX", "")]).strip()
        return {name: value for name, value in env.items() if value}

    def _run(
        self, arguments: Sequence[str], text: str, quiet: bool = True
    ) -> "subprocess.CompletedProcess[bytes]":
        try:
            from uv import find_uv_bin  # uv is optional on an offline host.

            program = find_uv_bin()
        except (ImportError, FileNotFoundError):
            remedy = "Install it, or run --offline from a full cache."
            raise LeakmatrixError("uv is not installed", remedy) from None
        command = [
            program,
            *arguments,
            "--color=never",
            "--no-python-downloads",
            "--cache-dir",
            str(self.cache),
        ]
        command += ["--quiet"] * quiet + ["--no-index"] * ("--no-index" in self.options)
        env = self._environment()
        try:
            return subprocess.run(
                command, input=text.encode(), cwd=self.cwd, env=env, capture_output=True, timeout=_TIMEOUT_S
            )
        except subprocess.TimeoutExpired:
            raise LeakmatrixError("uv did not finish", "Check the network and the package index.") from None

    def _failure(self, output: str) -> Exception:
        if f"(os error {errno.ENOSPC})" in output:
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        message = " ".join(re.sub("[×╰├│─▶]", " ", output).split())[:_MAX_MESSAGE_LENGTH]  # noqa: RUF001
        if _REFUSED.search(output):
            return LeakmatrixError(message, "Check your credentials for the package index.")
        if _TRANSIENT.search(output):
            return TransientError(message, "Check the network and the package index.")
        if not _MISSING.search(message) and "unsatisfiable" in message:
            return LeakmatrixError(message, "These requirements conflict. Loosen or remove one of them.")
        system = f"Python {self.target.python} on {self.target.machine}"
        return LeakmatrixError(message, f"Check that the version exists, with a wheel for {system}.")
