"""The `leakmatrix init` command."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from leakmatrix.app.proposal import SAMPLE_CASE, propose
from leakmatrix.app.survey import survey
from leakmatrix.cli import options
from leakmatrix.cli.console import say
from leakmatrix.model.errors import UsageError

_MATRIX = f"""\
# `leakmatrix plan` lists what this file makes, and `leakmatrix run` measures it.
axes:
  cuda: [12.4, 13.0]          # 12.4 means the newest 12.4.*
  # cudnn: [9.3, 9.19]        # tensorrt and vpi are built in too
  # cupy: {{pip: cupy-cuda12x, versions: [13.3, 13.6]}}
  # mylib: {{path: "vendor/mylib-{{version}}", versions: [1.0, 1.1]}}

cases:
  - cuda_stream               # a bundled case; it is skipped without a GPU
  - path: {SAMPLE_CASE}
    gpu: false                # remove this line once the case uses the GPU
    needs: []                 # the axes that it loads, such as [cuda]
  # - {{name: app, command: "./app --frames {{iterations}}"}}

# known:                      # findings that are reported, but do not fail the run
#   - {{case: cuda_stream, when: {{cuda: ">=13"}}, reason: reported upstream}}
"""

_CASE = '''\
"""leakmatrix calls step() again and again, and watches what grows. setup() and teardown() are optional."""

import ctypes


def setup():
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    libc.free.argtypes = [ctypes.c_void_p]
    return libc


def step(libc):
    block = libc.malloc(1024)
    libc.free(block)  # remove this line to see a leak


def teardown(libc):
    pass
'''


def init(
    file: Annotated[Path, typer.Option("--file", "-f", help="The matrix file to write.")] = options.MATRIX,
) -> None:
    """Propose a matrix file from what its folder holds. Nothing is overwritten."""
    case = file.parent / SAMPLE_CASE
    if file == case:
        raise UsageError(f"{file} is the name of the sample case", "Choose another name with -f.")
    found = survey(file.parent)
    texts = {file: propose(file.parent, found) if found else _MATRIX}
    texts |= {} if found and found.tests else {case: _CASE}
    for path in texts:
        if os.path.lexists(path):
            raise UsageError(f"{path} already exists", "Remove it, or name a file in another folder with -f.")
    file.parent.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        path.write_text(text)
    flag = "" if file == options.MATRIX else f" -f {shlex.quote(str(file))}"
    say(f"Wrote {' and '.join(map(str, texts))}. Next: leakmatrix run{flag}")
