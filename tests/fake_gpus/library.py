"""Gives a process GPUs that exist only in nvml.c. Cases run on them as long as they call no CUDA."""

import json
import os
import subprocess
import sys
from pathlib import Path

from leakmatrix.store.runs import load_run


class FakeGpus:
    def __init__(self, folder, *models):
        self.folder = folder
        source = Path(__file__).with_name("nvml.c")
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True)
        for index, model in enumerate(models):
            (folder / f"{index}.model").write_text(model)
        self.env = {
            "FAKE_GPUS": str(folder),
            "LD_LIBRARY_PATH": str(folder),
            "LEAKMATRIX_CUPTI": "off",
            "CUDA_VISIBLE_DEVICES": "all",
        }

    def describe(self, **readings):
        """Sets readings of the first GPU."""
        for kind, value in readings.items():
            (self.folder / f"0.{kind}").write_text(str(value))

    def python(self, script, *arguments, **env):
        """Returns what a script prints as JSON on this host."""
        command = [sys.executable, "-c", script, *map(str, arguments)]
        return json.loads(subprocess.check_output(command, env=os.environ | self.env | env))

    def set(self, uuid, state):
        (self.folder / f"{uuid.removeprefix('GPU-fake-')}.{state}").touch()

    def run(self, matrix, **env):
        """Runs a matrix without the self-checks, and returns its results as JSON, by case."""
        (self.folder / "matrix.yaml").write_text(json.dumps(matrix))
        command = [sys.executable, Path(__file__).with_name("unchecked_run.py"), self.folder / "reports"]
        subprocess.run(command, cwd=self.folder, env=os.environ | self.env | env, check=True)
        results = load_run(self.folder / "reports").results
        return {result.case: result.model_dump(mode="json") for result in results}
