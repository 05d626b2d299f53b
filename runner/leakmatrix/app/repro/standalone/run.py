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

from tools import install, program  # type: ignore[import-not-found]
from tools.cell.compiler import BuildError, Compiler  # type: ignore[import-not-found]
from tools.cell.environment import CellEnvironment  # type: ignore[import-not-found]

HERE = os.path.dirname(os.path.abspath(__file__))


def build_step(command: "list[str]") -> None:
    print("$", *map(shlex.quote, command), file=sys.stderr)
    if subprocess.call(command):
        raise BuildError("The case does not build", "")


def reproduce(stack: Any, iterations: int, scratch: str) -> int:
    case, layout = stack["case"], stack["layout"]
    folders = [SimpleNamespace(**dict(f, path=os.path.join(HERE, f["path"]))) for f in layout["folders"]]
    view = CellEnvironment(SimpleNamespace(**dict(layout, folders=folders)), scratch)
    os.environ.update(view.environment(dict(os.environ)))
    os.environ["PYTHONMALLOC"] = "malloc"  # else Python takes small objects a megabyte at a time
    shutil.copytree(os.path.join(HERE, "case"), os.path.join(scratch, "case"))
    os.chdir(os.path.join(scratch, case["folder"]))
    source, command = os.path.abspath(case["source"] or "."), case["command"]
    if case["kind"] == "python":
        return subprocess.call(
            [sys.executable, os.path.join(HERE, "tools", "loop.py"), source, str(iterations)]
        )
    if case["kind"] != "command":
        compiler = Compiler(view, os.path.join(scratch, "build"), build_step, SimpleNamespace(**case))
        name = os.path.splitext(os.path.basename(source))[0]
        built = compiler.project(source) if case["kind"] == "cmake" else compiler.file(source, name)
        if built.has_steps:
            return subprocess.call([built.programs[0], str(iterations)])
        for path in built.programs:
            shutil.copy(path, ".")
            os.environ["PATH"] += os.pathsep + os.path.dirname(path)
        command = command or f"exec {shlex.quote(built.programs[0])} {case['args']}"
    return int(program.watch(command, iterations, stack["seconds"]))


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
