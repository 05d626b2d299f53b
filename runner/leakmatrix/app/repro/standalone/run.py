"""Installs the components that stack.json lists, builds the case, loops it, and prints what grows.

Usage: python3 run.py [ITERATIONS | --install]
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from types import SimpleNamespace
from typing import Any

from tools import gauges, install, program, rates  # type: ignore[import-not-found]
from tools.cell.compiler import BuildError, Compiler  # type: ignore[import-not-found]
from tools.cell.environment import CellEnvironment  # type: ignore[import-not-found]

HERE = os.path.dirname(os.path.abspath(__file__))
TOOLS = os.path.join(HERE, "tools")


def build_step(command: "list[str]") -> None:
    print("$", *map(shlex.quote, command), file=sys.stderr)
    if subprocess.call(command):
        raise BuildError("The case does not build", "")


def start_in_each_python(site: str, loop: str, turns: int) -> None:
    """Adds script.py to the sitecustomize of the components, without changing a file that it links to."""
    path = os.path.join(site, "sitecustomize.py")
    source = b""
    if os.path.exists(path):
        with open(path, "rb") as old:
            source = old.read()
        os.unlink(path)
    start = f"import sys\nsys.path.append({TOOLS!a})\nimport leakmatrix_script\nsys.path.pop()\n"
    start += f"leakmatrix_script.start({os.getcwd()!a}, {loop!a}, {turns})\n"
    with open(path, "wb") as new:
        new.write(source + b"\n" + start.encode())


def build(case: Any, view: Any, scratch: str) -> "tuple[str, bool]":
    """Returns the case's command, and whether that loops a step()."""
    source = os.path.abspath(case["source"] or ".")
    if case["kind"] == "command":
        return case["command"], False
    if case["kind"] == "python":
        words = map(shlex.quote, [sys.executable, os.path.join(TOOLS, "loop.py"), source])
        return "exec " + " ".join(words), True
    compiler = Compiler(view, os.path.join(scratch, "build"), build_step, SimpleNamespace(**case))
    name = os.path.splitext(os.path.basename(source))[0]
    built = compiler.project(source) if case["kind"] == "cmake" else compiler.file(source, name)
    if built.has_steps:
        return f"exec {shlex.quote(built.programs[0])}", True
    for path in built.programs:
        shutil.copy(path, ".")
        os.environ["PATH"] += os.pathsep + os.path.dirname(path)
    return case["command"] or f"exec {shlex.quote(built.programs[0])} {case['args']}", False


def reproduce(stack: Any, iterations: int, scratch: str) -> int:
    case, layout = stack["case"], stack["layout"]
    is_sanitized = any("-fsanitize" in flag for flag in case["flags"])  # A sanitizer must be loaded first.
    counter = "" if is_sanitized else gauges.build_counter(os.path.join(TOOLS, "include"), scratch)
    folders = [SimpleNamespace(**dict(f, path=os.path.join(HERE, f["path"]))) for f in layout["folders"]]
    view = CellEnvironment(SimpleNamespace(**dict(layout, folders=folders)), scratch)
    os.environ.update(view.environment(dict(os.environ)))
    os.environ["PYTHONMALLOC"] = "malloc"  # else Python takes small objects a megabyte at a time
    shutil.copytree(os.path.join(HERE, "case"), os.path.join(scratch, "case"))
    os.chdir(os.path.join(scratch, case["folder"]))
    command, has_steps = build(case, view, scratch)
    launch = program.Launcher(counter, stack["gpu"]).run
    if has_steps:
        runs = [launch(f"{command} {iterations}")]
        measured = rates.of_steps(runs[0])
    elif "{iterations}" in command:
        start_in_each_python(view.site, "", 0)
        counts = (iterations, 2 * iterations)
        runs = [launch(command.replace("{iterations}", str(count)), poll=True) for count in counts]
        measured = rates.of_two_runs(runs[0], runs[1], iterations)
    elif stack["loop"]:
        start_in_each_python(view.site, stack["loop"], iterations)
        runs = [launch(command, stack["seconds"], max_turns=iterations)]
        measured = rates.of_script(runs[0], stack["loop"])
    else:
        runs = [launch(command, stack["seconds"], poll=True)]
        measured = rates.over_time(runs[0])
    rates.compare(stack["findings"], measured)
    return int(runs[0].code or runs[-1].code)


def main() -> int:
    word = " ".join(sys.argv[1:])
    if word and word != "--install" and not (word.isdigit() and int(word)):
        sys.exit(__doc__)
    with open(os.path.join(HERE, "stack.json"), encoding="utf-8") as file:
        stack = json.load(file)
    install.install(stack, HERE)
    if word == "--install":
        return 0
    for name in set(stack["withheld"]) - set(os.environ):
        print(f"The case had the variable {name}, which is not set.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            code = reproduce(stack, int(word or stack["iterations"]), scratch)
        except BuildError as error:
            sys.exit(error.args[0])
    if code:
        print("The case ended with", f"signal {-code}" if code < 0 else f"exit code {code}", file=sys.stderr)
    return 1 if code else 0


if __name__ == "__main__":
    sys.exit(main())
