"""Unpacks tar, zip, wheel and deb files. Nothing is ever written outside the folder."""

import bz2
import gzip
import lzma
import os
import re
import shutil
import stat
import tarfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import zstandard

from leakmatrix.model.errors import LeakmatrixError
from leakmatrix.model.units import size
from leakmatrix.stacks.cache import DISK_FULL

# Both limits are many times a whole CUDA toolkit, and stop a decompression bomb.
MAX_BYTES = 64 << 30
MAX_FILES = 500_000

_LAYOUT_NAMES = {"lib", "lib64", "include", "bin", "usr", "opt", "python"}
_BROKEN = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)
_WHEEL_DATA = {"purelib": "", "platlib": "", "data": "", "scripts": "bin", "headers": "include"}


@dataclass(frozen=True)
class Member:
    """One entry of an archive. An entry with neither content nor a link is a folder."""

    name: str
    size: int = 0
    executable: bool = False
    content: IO[bytes] | None = None
    symlink: str | None = None
    hardlink: str | None = None


def unpack(archive: Path, folder: Path, label: str) -> None:
    """`label` names the archive in messages. A single folder around everything is left out."""
    try:
        with archive.open("rb") as file:
            magic = file.read(8)
            file.seek(0)
            if magic == b"!<arch>\n":
                _write(_deb_members(file), folder, label, rooted=True)
            elif magic.startswith(b"PK"):
                _write(_zip_members(file, label), folder, label)
            else:
                _write(_tar_members(file), folder, label)
        _unwrap(folder)
    except (*_BROKEN, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise
        remedy = "Give a whole tar, zip, wheel or deb file, or a folder."
        detail = getattr(error, "strerror", None) or error
        raise LeakmatrixError(f"{label} cannot be unpacked: {detail}", remedy) from None
    for link in (path for path in folder.rglob("*") if path.is_symlink()):
        if not Path(os.path.realpath(link)).is_relative_to(folder.resolve()):
            raise _escape(label, str(link.relative_to(folder)))


def _unwrap(folder: Path) -> None:
    tops = [top for top in folder.iterdir() if top.name != "__MACOSX" and not top.name.startswith(".")]
    if len(tops) == 1 and _is_wrapper(tops[0]):
        wrapper = tops[0].rename(folder / uuid.uuid4().hex)
        for entry in wrapper.iterdir():
            entry.replace(folder / entry.name)
        wrapper.rmdir()


def _is_wrapper(top: Path) -> bool:
    is_plain_folder = top.is_dir() and not top.is_symlink()
    is_python = top.suffix == ".dist-info" or (top / "__init__.py").exists()
    return is_plain_folder and top.name not in _LAYOUT_NAMES and not is_python


def _escape(label: str, name: str) -> LeakmatrixError:
    return LeakmatrixError(
        f"{label} holds {name!r}, which leads outside its folder", "Pack it again without it."
    )


def _check_limits(label: str, total: int, count: int) -> None:
    if total > MAX_BYTES or count > MAX_FILES:
        message = f"{label} unpacks to more than the limit of {size(MAX_BYTES)} or {MAX_FILES:,} files"
        raise LeakmatrixError(message, "Unpack what you need yourself, and give that folder as the path.")


def _write(members: Iterator[Member], folder: Path, label: str, *, rooted: bool = False) -> None:
    """Symbolic links are made last, so that no file can be written through one."""
    root = folder.resolve()

    def inside(name: str) -> Path:
        path = root / name
        if ".." in PurePosixPath(name).parts or not Path(os.path.realpath(path.parent)).is_relative_to(root):
            raise _escape(label, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    links: list[tuple[str, str]] = []
    total = 0
    for count, member in enumerate(members, 1):
        total += member.size
        _check_limits(label, total, count)
        if member == Member(member.name):
            continue
        path = inside(member.name)
        path.unlink(missing_ok=True)
        if member.symlink is not None:
            links.append((member.name, member.symlink))
        elif member.hardlink is not None:
            os.link(inside(member.hardlink), path)
        elif member.content:
            with path.open("wb") as file:
                shutil.copyfileobj(member.content, file, 1 << 20)
            path.chmod(0o755 if member.executable else 0o644)
    for name, target in links:
        path = inside(name)
        if rooted and target.startswith("/"):  # A deb's absolute links start at its own root.
            target = os.path.relpath(root / os.path.normpath(target).lstrip("/"), path.parent)
        if not os.path.lexists(path):
            path.symlink_to(target)


def _tar_members(file: IO[bytes], *, fills_file: bool = True) -> Iterator[Member]:
    """Decompresses separately, because tarfile skips the checksum and stops after the first stream."""
    readers: dict[bytes, Any] = {
        b"\x1f\x8b": gzip.open,
        b"BZh": bz2.open,
        b"\xfd7zXZ": lzma.open,
        b"\x28\xb5\x2f\xfd": partial(zstandard.ZstdDecompressor().stream_reader, read_across_frames=True),
    }
    magic = file.read(5)
    file.seek(-len(magic), os.SEEK_CUR)
    plain = next((reader(file) for start, reader in readers.items() if magic.startswith(start)), file)
    try:
        with tarfile.open(fileobj=plain, mode="r|") as tar:
            for info in tar:
                if info.issym():
                    yield Member(info.name, symlink=info.linkname)
                elif info.islnk():
                    yield Member(info.name, hardlink=info.linkname)
                elif info.isfile():
                    yield Member(info.name, info.size, bool(info.mode & 0o111), tar.extractfile(info))
                else:
                    yield Member(info.name)
            if tar.fileobj.tell() < tar.offset + tarfile.BLOCKSIZE:
                raise ValueError("it is cut off")
        if fills_file:
            plain.read(1 << 20)  # Reading to the end verifies the checksum.
    except zstandard.ZstdError as error:
        raise ValueError(error) from None


def _zip_members(file: IO[bytes], label: str) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        _check_limits(label, sum(info.file_size for info in archive.infolist()), len(archive.infolist()))
        is_wheel = any(re.fullmatch(r"[^/]+\.dist-info/WHEEL", name) for name in archive.namelist())
        for info in archive.infolist():
            name, mode = info.filename.replace("\\", "/"), info.external_attr >> 16
            if info.flag_bits & 1:
                raise ValueError("it is encrypted")
            if name.endswith("/"):
                continue
            name = _installed(name) if is_wheel else name
            with archive.open(info) as content:
                if stat.S_ISLNK(mode):
                    yield Member(name, symlink=os.fsdecode(content.read(4096)))
                else:
                    yield Member(name, info.file_size, bool(mode & 0o111) or "bin/" in name, content)


def _installed(name: str) -> str:
    """Returns where an installer puts a file of a wheel."""
    found = re.fullmatch(rf"[^/]+\.data/({'|'.join(_WHEEL_DATA)})/(.+)", name)
    return os.path.join(_WHEEL_DATA[found[1]], found[2]) if found else name


def _deb_members(file: IO[bytes]) -> Iterator[Member]:
    """A deb is an ar archive, with the files in its member data.tar."""
    file.seek(8)
    while not (header := file.read(60)).startswith(b"data.tar"):
        if len(header) < 60:
            raise ValueError("it has no data.tar")
        length = abs(int(header[48:58]))
        file.seek(length + length % 2, os.SEEK_CUR)
    return _tar_members(file, fills_file=False)
