"""Each nightly example, checked by its own validator."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "schema"), [("github-nightly.yml", "github-workflows"), ("gitlab-ci.yml", "gitlab-ci")]
)
def test_a_pipeline_fits_its_vendors_schema(name, schema):
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}"]
    code, text = output(*check, EXAMPLES / name)
    assert code == 0, text


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_systemd_units_verify(tmp_path):
    for unit in (EXAMPLES / "systemd").iterdir():
        # systemd checks that the program exists.
        text = unit.read_text().replace("/opt/leakmatrix/bin/leakmatrix", sys.executable)
        (tmp_path / unit.name).write_text(text)
    code, text = output("systemd-analyze", "verify", *tmp_path.iterdir())
    assert code == 0, text
    assert "leakmatrix." not in text  # a misspelt key is only a warning


@pytest.mark.slow
def test_the_command_that_the_examples_share_runs_two_nights(cli, write, tmp_path):
    texts = [file.read_text() for file in EXAMPLES.rglob("*") if file.suffix in (".yml", ".service")]
    (command,) = {re.search(r"leakmatrix (run .*)", text)[1] for text in texts}
    write("lib/bin/tool", "")
    write("hoard.py", "kept = []\ndef step(state):\n    kept.append(bytearray(65536))\n")
    write(
        "matrix.yaml",
        {
            "axes": {"lib": {"versions": {"1": {"path": "lib"}}}},
            "cases": [{"path": "hoard.py", "gpu": False}],
        },
    )
    first, second = (cli(*command.split(), "--engine", "local") for _ in range(2))
    assert (first.returncode, second.returncode) == (1, 0), first.stderr + second.stderr
    assert {"index.html", "junit.xml", "summary.md"} <= {
        f.name for f in (tmp_path / "nightly/latest").iterdir()
    }
    assert "Has leaked in all 2 runs" in cli("history", "--out", "nightly").stdout
