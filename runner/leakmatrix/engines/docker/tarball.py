"""Packs folders into the tar file that Docker takes for a build's context or a volume's content."""

import io
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from leakmatrix.stacks.cache import Cache
from leakmatrix.stacks.folders import walk


@contextmanager
def tarball(
    cache: Cache,
    folders: Mapping[str, Path],
    texts: Mapping[str, str],
    files: Mapping[str, Path] | None = None,
) -> Iterator[IO[bytes]]:
    """Packs folders, files and then texts, each under its key. It uses the cache, as /tmp is often small."""
    with tempfile.TemporaryFile(dir=cache.kind_folder("copies")) as file:
        with tarfile.open(fileobj=file, mode="w") as tar:
            for place, folder in folders.items():
                for path in walk(folder):
                    tar.add(
                        path, Path(place, path.relative_to(folder)), recursive=False, filter=_without_owner
                    )
            for place, path in (files or {}).items():
                tar.add(path, place, recursive=False, filter=_without_owner)
            for place, text in texts.items():
                info = tarfile.TarInfo(place)
                info.size = len(text.encode())
                tar.addfile(info, io.BytesIO(text.encode()))
        file.seek(0)
        yield file


def _without_owner(info: tarfile.TarInfo) -> tarfile.TarInfo:
    """Drops the owner and makes the file readable, because a container may run as any user."""
    mode = 0o755 if info.mode & 0o111 else 0o644
    return info.replace(mode=mode, uid=0, gid=0, uname="", gname="", deep=False)
