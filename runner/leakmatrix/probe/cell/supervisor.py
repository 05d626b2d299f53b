"""A cell's first process. It answers one JSON line for each that it reads, and ends with its input.

So when the runner dies, however it dies, the cell kills its processes and goes away.
"""

import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
import traceback

from .child import RunnerGone, adopt_orphans, kill_descendants
from .server import CellServer


def serve() -> None:
    adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="leakmatrix-"))
    workplace = CellServer(scratch)
    try:
        with contextlib.suppress(RunnerGone, BrokenPipeError):
            for line in sys.stdin.buffer:
                request = json.loads(line.decode())
                try:
                    answer = getattr(workplace, request.pop("op"))(**request)
                except (RunnerGone, BrokenPipeError):
                    raise
                except Exception as error:
                    answer = {"problem": f"The probe failed: {error}", "log": traceback.format_exc()}
                sys.stdout.write(json.dumps(answer, separators=(",", ":")) + "\n")
                sys.stdout.flush()
    finally:
        kill_descendants()
        shutil.rmtree(scratch, ignore_errors=True)
