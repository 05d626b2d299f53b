"""Runs the command line in a process that has imported it already, which saves each call over a second."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.preloaded", __name__])


def run(args, cwd, env, timeout):
    """Returns what subprocess.run would."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "out"), Path(folder, "err")]
        process = CONTEXT.Process(target=_main, args=(args, cwd, env, outputs))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(args, timeout)
        return subprocess.CompletedProcess(args, process.exitcode, *(path.read_text() for path in outputs))


def _main(args, cwd, env, outputs):
    for descriptor, path in enumerate(outputs, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["leakmatrix", *args]
    from leakmatrix.cli import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()  # multiprocessing would skip them.
