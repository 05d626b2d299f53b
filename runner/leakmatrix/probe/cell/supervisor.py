"""A cell's first process. It answers one JSON line for each that it reads, and ends with its input.

So when the runner dies, however it dies, the cell kills its processes and goes away.
"""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
import traceback

from .child import RunnerGone, adopt_orphans, kill_descendants
from .messages import decode, encode, protocol
from .server import CellServer


def serve() -> None:
    adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="leakmatrix-"))
    server = CellServer(scratch)
    try:
        with contextlib.suppress(RunnerGone, BrokenPipeError):
            for line in sys.stdin.buffer:
                try:
                    reply = server.handle(decode(line.decode()))
                except (RunnerGone, BrokenPipeError):
                    raise
                except Exception as error:
                    reply = protocol.Problem(problem=f"The probe failed: {error}", log=traceback.format_exc())
                sys.stdout.write(encode(reply) + "\n")
                sys.stdout.flush()
    finally:
        kill_descendants()
        shutil.rmtree(scratch, ignore_errors=True)
