"""The programs of the field set, as field_set/programs.yaml describes them."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

FOLDER = Path(__file__).resolve().parent.parent / "field_set"
TRUTHS = FOLDER / "truths.json"


@dataclass(frozen=True)
class Program:
    """One entry of programs.yaml, whose header explains the fields."""

    file: str
    group: str
    form: str
    turns: int
    loop: str = ""
    length: str = ""
    packages: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    apt: list[str] = field(default_factory=list)
    case: dict = field(default_factory=dict)

    @property
    def name(self):
        return Path(self.file).stem

    @property
    def is_python(self):
        return self.file.endswith(".py")

    def as_case(self):
        """Returns the case that a user would write for this program."""
        args = "{iterations}" if self.form == "iterations" else ""
        if not self.is_python:
            how = {"path": self.file, "flags": self.flags} | ({"args": args} if args else {})
        elif self.form == "step":
            how = {"path": self.file}
        else:
            how = {"command": f"python3 {self.file} {args}".strip()}
        return {"name": self.name, "gpu": False, "packages": self.packages} | how | self.case


def load():
    entries = yaml.safe_load((FOLDER / "programs.yaml").read_text())
    return [Program(file, **entry) for file, entry in entries.items() if not file.startswith("x-")]
