"""Builds the user's own project into a wheel. It uses a copy, as builds write beside the source."""

import logging
import re
import shutil
import sys
import tempfile
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.stacks.cache import digest
from leakmatrix.stacks.folders import content_digest, source_files
from leakmatrix.stacks.wheels import Wheel, Wheelhouse

_BUILD_OUTPUT = re.compile(r"build/(lib|temp|bdist)[^/]*/|(.*/)?[^/]+\.egg-info/")
"""Setuptools would put an earlier build's modules into the wheel, also those that were deleted since."""

log = logging.getLogger(__name__)


def _files(path: Path) -> dict[str, Path]:
    if not path.is_dir():
        return {path.name: path}
    return {name: file for name, file in source_files(path).items() if not _BUILD_OUTPUT.match(name)}


def project_state(path: Path) -> str:
    return content_digest(_files(path))


def project_wheel(path: Path, wheelhouse: Wheelhouse, python: str | None) -> Wheel:
    """Returns the project's wheel, which is built once for each state of its files.

    `python` is the cell's interpreter, if that is one of this host's other than the runner's.
    """
    target = wheelhouse.target

    def fill(folder: Path) -> None:
        if path.suffix == ".whl":
            shutil.copy(path, folder)
            return
        log.info("Building %s", path)
        with tempfile.TemporaryDirectory(dir=wheelhouse.cache.kind_folder("copies")) as scratch:
            copy = Path(scratch, path.name)
            _copy(path, copy)
            uv = wheelhouse.uv(Path(scratch))
            uv.build(copy, folder, python or sys.executable, str(path), offline=wheelhouse.pins.offline)

    state = digest(project_state(path), target.python, target.machine)
    file = next(wheelhouse.cache.folder("copies", f"project-{state}", fill).glob("*.whl"))
    try:
        name, version, *_ = parse_wheel_filename(file.name)
    except InvalidWheelFilename:
        raise LeakmatrixError(f"{file.name} is not a wheel's name", "Give it its original name.") from None
    return Wheel(name, str(version), [], file.as_uri())


def _copy(path: Path, copy: Path) -> None:
    if not path.is_dir():
        shutil.copy(path, copy)
        return
    for name, file in _files(path).items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        if file.is_dir():
            shutil.copytree(file, copy / name, ignore_dangling_symlinks=True)
        elif file.exists():
            shutil.copy2(file, copy / name)
    if (history := path / ".git").is_dir():  # A version may come from tags. Git rewrites only its index.
        (copy / ".git").mkdir()
        for entry in history.iterdir():
            if entry.is_dir():
                (copy / ".git" / entry.name).symlink_to(entry)
            elif entry.is_file():
                shutil.copy2(entry, copy / ".git")
