"""Runs leakmatrix on the field set, and prints the table and the score.

    python -m benchmarks.field [NAME ...] [--group unseen] [--form script] [--engine docker] [--out FOLDER]
    python -m benchmarks.field [NAME ...] --measure

A NAME may be a pattern, such as 'pandas*'.
The C and C++ programs need the Debian packages that programs.yaml names.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.field import programs, score, truth
from benchmarks.field.programs import FOLDER, TRUTHS
from benchmarks.tables import print_table
from leakmatrix.model.units import number, size


def matrix(chosen, engine):
    """In Docker, the C and C++ programs get their libraries from an axis; locally they use the host's."""
    apt = sorted({package for program in chosen for package in program.apt}) if engine == "docker" else []
    cases = [each.as_case() | {"needs": ["system"] if apt and each.apt else []} for each in chosen]
    return {"cases": cases} | ({"axes": {"system": {"apt": apt, "versions": ["packages"]}}} if apt else {})


def run(chosen, engine, folder):
    """Returns each program's result by its name."""
    folder.mkdir(parents=True, exist_ok=True)
    for program in chosen:
        shutil.copy(FOLDER / program.file, folder)
    (folder / "matrix.yaml").write_text(json.dumps(matrix(chosen, engine), indent=1))
    command = [sys.executable, "-m", "leakmatrix", "run", "--json", "--engine", engine]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
    return {result["case"]: result for result in json.loads(done.stdout or sys.exit(2))["results"]}


def amount(resource, value):
    return size(value) if resource in score.HOST_MEMORY else number(value)


def truth_text(known):
    return (
        f"{known['resource']}: {amount(known['resource'], known['per_turn'])}"
        if known["resource"]
        else "tidy"
    )


def rate_text(known, grade):
    if grade.per_second is not None:
        return f"{amount(known['resource'], grade.per_second)} a second"
    return "" if grade.error is None else f"{amount(known['resource'], grade.per_turn)} ({grade.error:+.1%})"


def print_results(chosen, truths, results):
    grades = {each.name: score.grade(truths[each.name], results[each.name]) for each in chosen}
    rows = []
    for each in chosen:
        known, grade, status = truths[each.name], grades[each.name], results[each.name]["status"]
        rows.append(
            [
                each.name,
                each.group,
                each.form,
                truth_text(known),
                status,
                rate_text(known, grade),
                grade.outcome,
            ]
        )
    print_table(["Program", "Group", "Form", "Truth, a turn", "Verdict", "Rate", "Grade"], rows)
    print()
    groups = {
        group: score.summary([grades[each.name] for each in chosen if each.group == group])
        for group in dict.fromkeys(each.group for each in chosen)
    }
    print_table(["Group", *next(iter(groups.values()))], [[name, *s.values()] for name, s in groups.items()])
    print()
    for name, grade in grades.items():
        if grade.outcome != "right":
            print(f"{name}: {results[name]['reason']}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME")
    parser.add_argument("--group", help="only this group, such as tuning or unseen")
    parser.add_argument("--form", choices=["script", "step", "iterations"])
    parser.add_argument("--engine", choices=["local", "docker"], default="local")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="keep the matrix and its run here")
    parser.add_argument(
        "--measure", action="store_true", help="measure the truths anew, and run nothing else"
    )
    options = parser.parse_args()
    chosen = [
        each
        for each in programs.load()
        if any(fnmatch(each.name, pattern) for pattern in options.names)
        and options.group in (None, each.group)
        and options.form in (None, each.form)
    ]
    if not chosen:
        parser.error("No program matches.")
    truths = json.loads(TRUTHS.read_text())
    if options.measure:
        for program in chosen:
            truths[program.name] = truth.measure(program)
            print(program.name, truth_text(truths[program.name]), truths[program.name]["fits"], flush=True)
            lines = [f" {json.dumps(name)}: {json.dumps(known)}" for name, known in sorted(truths.items())]
            TRUTHS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    elif missing := [each.name for each in chosen if each.name not in truths]:
        parser.error(f"There is no truth for {', '.join(missing)}. Run with --measure first.")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print_results(chosen, truths, run(chosen, options.engine, options.out or Path(scratch)))


if __name__ == "__main__":
    main()
