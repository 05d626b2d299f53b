"""Prepares the probe's folder, which is mounted into every cell."""

import compileall
import shutil
import subprocess
from pathlib import Path

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.probe import build
from leakmatrix.stacks.cache import Cache, digest

HERE = Path(__file__).resolve().parent


def probe_folder(cache: Cache) -> Path:
    sources = sorted([*HERE.glob("cell/*.py"), *HERE.glob("agent/**/*.py"), *HERE.glob("include/*")])

    def fill(folder: Path) -> None:
        for source in sources:
            (folder / source.relative_to(HERE)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / source.relative_to(HERE))
        compileall.compile_dir(folder, quiet=2)
        if (prebuilt := HERE / "prebuilt" / build.source_digest() / build.LIBRARY).exists():
            shutil.copy(prebuilt, folder)
            return
        try:
            build.build(folder)
        except (OSError, subprocess.SubprocessError) as error:
            detail = (getattr(error, "stderr", None) or b"").decode(errors="replace")[-300:] or error
            remedy = "Install gcc, or install leakmatrix from a wheel that was built with it."
            raise LeakmatrixError(f"The native probe cannot be compiled: {detail}", remedy) from None

    return cache.folder("probe", digest(build.source_digest(), [file.read_text() for file in sources]), fill)
