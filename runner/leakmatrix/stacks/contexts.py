"""Works out what a user's Dockerfile is built from."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from leakmatrix.spec.base import BaseSection
from leakmatrix.spec.text import read_text
from leakmatrix.stacks.cache import digest
from leakmatrix.stacks.folders import content_digest, source_files

_COPY = re.compile(r"^\s*(?:COPY|ADD)\s+(.*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Dockerfile:
    context: Path
    name: str
    """Its path, relative to the context."""

    @classmethod
    def of(cls, base: BaseSection) -> "Dockerfile":
        assert base.context and base.dockerfile
        return cls(Path(base.context), base.dockerfile)

    def text(self) -> str:
        return read_text(self.context / self.name) + "\n"

    def files(self) -> dict[str, Path]:
        """Returns the files that it copies and that .dockerignore allows, by their path in the context."""
        from docker.utils.build import PatternMatcher  # The Docker SDK is slow to import.

        if not (patterns := self._copied()):
            return {}
        lists = (self.context / f"{self.name}.dockerignore", self.context / ".dockerignore")
        lines = next((read_text(path).split("\n") for path in lists if path.is_file()), [])
        ignored = PatternMatcher([line.strip() for line in lines if line.strip() and line[0] != "#"])
        copied = PatternMatcher(patterns)
        found = source_files(self.context).items()
        # The SDK takes text here, though its stubs ask for a path.
        return {n: p for n, p in found if copied.matches(n) and not ignored.matches(n)}  # type: ignore[arg-type]

    def _copied(self) -> list[str]:
        """Returns the sources of COPY and ADD as patterns. One that cannot be read stands for everything."""
        patterns = []
        for arguments in _COPY.findall(re.sub(r"\\[ \t]*\n(\s*#.*\n)*", " ", self.text())):
            if "--from=" not in arguments:
                sources = [word for word in arguments.split()[:-1] if not word.startswith("--")]
                is_plain = sources and not re.search(r"""["'$]""", arguments)
                paths = [os.path.normpath(word.lstrip("/")) for word in sources] if is_plain else ["."]
                patterns += ["*" if path == "." else path for path in paths]
        return patterns

    def state(self) -> str:
        """Returns a digest of it and of the files that it copies."""
        return digest(self.text(), content_digest(self.files()))
