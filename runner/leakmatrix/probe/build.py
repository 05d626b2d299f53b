"""Compiles the native probe. It imports only the standard library, because the wheel's build runs it too."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

NATIVE = Path(__file__).resolve().parent / "native"
LIBRARY = "libleakmatrix.so"
FLAGS = (
    *("-std=gnu11", "-O2", "-Wall", "-fPIC", "-fvisibility=hidden", "-ftls-model=initial-exec"),
    *("-fno-builtin", "-fno-stack-protector", "-U_FORTIFY_SOURCE"),
    "-fasynchronous-unwind-tables",  # std::bad_alloc is thrown through the probe's operator new.
)
_MACHINES = {62: "x86_64", 183: "aarch64"}
"""These are the values of e_machine in an ELF header."""
_TIMEOUT_S = 300
"""The build takes a few seconds, so a compiler that takes this long is stuck."""


def build(folder: Path) -> None:
    """Writes LIBRARY into the folder. Raises OSError or SubprocessError without a working C compiler.

    It links against no libc, so no symbol version is recorded and one build loads on any glibc.
    An empty stand-in makes it depend on libdl, which holds dlsym before glibc 2.34.
    """
    compiler = shlex.split(os.environ.get("CC") or shutil.which("cc") or "gcc")
    libdl = folder / "libdl.so.2"
    stand_in = ["-Wl,-soname,libdl.so.2", "-xc", os.devnull, "-o", str(libdl)]
    probe = [
        *FLAGS,
        *map(str, sorted(NATIVE.glob("*.c"))),
        *("-lgcc", "-Wl,-z,now", "-Wl,--no-as-needed", str(libdl), "-o", str(folder / LIBRARY)),
    ]
    for arguments in (stand_in, probe):
        command = [*compiler, "-shared", "-nostdlib", *arguments]
        subprocess.run(command, check=True, capture_output=True, timeout=_TIMEOUT_S)
    libdl.unlink()


def machine_of(library: Path) -> str:
    """Returns the processor that a build is for, which is not this one if CC is a cross compiler."""
    return _MACHINES.get(int.from_bytes(library.read_bytes()[18:20], "little"), platform.machine())


def source_digest(machine: str | None = None) -> str:
    """Returns a name for the build of these sources, with these flags, for a processor or else this one."""
    files = [*sorted(NATIVE.glob("*.[ch]")), Path(__file__)]
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files))
    return f"{machine or platform.machine()}-{digest.hexdigest()[:16]}"
