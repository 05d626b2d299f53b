"""Runs the repro bundle of each leak in the atlas's stored runs, and keeps what the bundle prints.

    python -m atlas.confirm [--out reports] [--case NAME] [--offline]

A bundle shares no measuring code with leakmatrix, so it is a second opinion.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from leakmatrix.decide.stored import narrow, newest_results, stored_runs
from leakmatrix.model.results import Result
from leakmatrix.model.versions import describe

MATRIX = Path(__file__).with_name("matrix.yaml")
FOLDER = "confirmations"
"""It lies beside the runs, and has a file for each result."""
_AGREEMENTS = ("They agree within", "and with it")
"""A bundle says one of these of a rate that it has measured too."""
_DISAGREEMENT = "They differ"


def confirmation(out: Path, result: Result) -> list[str]:
    """Returns the bundle's lines about each rate that it agrees with.

    There are none if it has not run, or if it disagrees with any rate.
    """
    file = out / FOLDER / f"{result.id}.txt"
    findings = file.read_text().partition("\nThe findings:\n")[2] if file.exists() else ""
    if _DISAGREEMENT in findings:
        return []
    return [line[2:] for line in findings.splitlines() if any(words in line for words in _AGREEMENTS)]


def _run_bundle(result: Result, options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "bundle")
        repro = ["repro", result.case, "-f", options.file, "--out", options.out, "--to", bundle, "--whole"]
        repro += [word for axis, version in result.cell.items() for word in ("--only", f"{axis}={version}")]
        repro += ["--offline"] * options.offline
        subprocess.run([sys.executable, "-m", "leakmatrix", *repro], check=True, stdout=subprocess.DEVNULL)
        printed = subprocess.run([sys.executable, bundle / "run.py"], stdout=subprocess.PIPE).stdout
    (options.out / FOLDER).mkdir(exist_ok=True)
    (options.out / FOLDER / f"{result.id}.txt").write_bytes(printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-f", "--file", type=Path, default=MATRIX)
    parser.add_argument("--out", type=Path, default=Path("reports"))
    parser.add_argument("--case", action="append", default=[])
    parser.add_argument("--offline", action="store_true")
    options = parser.parse_args()
    for result in narrow(newest_results(stored_runs(options.out)), options.case).results:
        if result.status == "leak" and not confirmation(options.out, result):
            _run_bundle(result, options)
            said = " ".join(confirmation(options.out, result)) or "It is not confirmed."
            print(f"{result.case} ({describe(result.cell)}): {said}", flush=True)


if __name__ == "__main__":
    main()
