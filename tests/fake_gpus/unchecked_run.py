"""Runs matrix.yaml into the folder given, without the self-checks: one of them needs a real driver."""

import sys
from pathlib import Path

from leakmatrix.app.run import RunOptions, run_matrix
from leakmatrix.spec.reader import read_matrix

if __name__ == "__main__":
    options = RunOptions(out=Path(sys.argv[1]), engine="local", controls=False, gpus=(*sys.argv, None)[2])
    run_matrix(read_matrix(Path("matrix.yaml")), options, lambda result, *_: print(result.case, flush=True))
