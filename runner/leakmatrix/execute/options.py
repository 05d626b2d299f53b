"""How a matrix is to be run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leakmatrix.model.versions import Selector


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The fields mean what the flags of `leakmatrix run` do."""

    out: Path = Path("reports")
    engine: str = "auto"
    cases: Sequence[str] = ()
    only: Selector = field(default_factory=dict)
    gpus: str | None = None
    scheduler: str | None = None
    resume: bool = False
    offline: bool = False
    frozen: bool = False
    upgrade: bool = False
    write_lock: bool = True
    controls: bool = True
    """Whether to run the self-checks."""
