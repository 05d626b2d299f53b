"""Puts images/, cases/ and a compiled probe into the wheel, so that an installed runner needs no compiler."""

import runpy
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        root = Path(self.root)
        included = build_data["force_include"]
        for file in (*root.glob("images/**/*"), *root.glob("cases/**/*")):
            if file.is_file() and "__pycache__" not in file.parts:
                included[str(file)] = f"leakmatrix/data/{file.relative_to(root)}"
        probe = runpy.run_path(str(root / "runner/leakmatrix/probe/build.py"))
        self.scratch = tempfile.TemporaryDirectory()
        try:
            probe["build"](Path(self.scratch.name))
        except (OSError, subprocess.SubprocessError):
            self.app.display_warning("No C compiler: the probe will be compiled on first use.")
            return
        library = Path(self.scratch.name, probe["LIBRARY"])
        machine = probe["machine_of"](library)
        included[str(library)] = f"leakmatrix/probe/prebuilt/{probe['source_digest'](machine)}/{library.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux2014_{machine}"
