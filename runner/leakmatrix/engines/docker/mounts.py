"""Gets the runner's folders into containers: bound where the daemon sees them, else copied into volumes."""

import logging
import os
import re
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.types import Mount

from leakmatrix.engines.docker.daemon import CACHE, LABEL, Api, cache_mark
from leakmatrix.engines.docker.leases import Leases
from leakmatrix.engines.docker.tarball import tarball
from leakmatrix.stacks.cache import Cache, digest
from leakmatrix.stacks.folders import signature

_FILLED = ".leakmatrix-filled"

log = logging.getLogger(__name__)


def shares_files_with(api: Api) -> bool:
    """Returns False where one path may mean different things to the runner and to the daemon."""
    if api.base_url != "http+docker://localhost":
        return False
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(api.get_adapter(api.base_url).socket_path)
        peer = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        return os.path.samefile(f"/proc/{peer}/root", "/")  # It fails across PID namespaces.
    root_is_layered = re.search(r"^\S+ / \S*overlay", Path("/proc/self/mounts").read_text(), re.MULTILINE)
    return not root_is_layered and not any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv")))


class Mounts:
    def __init__(self, api: Api, info: dict[str, Any], cache: Cache, leases: Leases) -> None:
        # SELinux lets a container read a bound folder only if the user's files are relabelled.
        self.binds = shares_files_with(api) and "name=selinux" not in (info.get("SecurityOptions") or ())
        self._api, self._cache, self._leases = api, cache, leases
        self._volumes: dict[Path, str] = {}
        self._locks: dict[Path, threading.Lock] = {}

    def mount(self, folder: Path, target: str, image: str) -> Mount:
        if self.binds:
            return Mount(target, str(folder), type="bind", read_only=True)
        with self._locks.setdefault(folder, threading.Lock()):
            if folder not in self._volumes:
                self._volumes[folder] = self._volume(folder, image)
        return Mount(target, self._volumes[folder], read_only=True, no_copy=True)

    def _volume(self, folder: Path, image: str) -> str:
        """A volume is filled by one runner alone, and counts only once its last file has arrived."""
        place = {f"{LABEL}.folder": digest(folder), CACHE: cache_mark(self._cache)}
        marks = place | {LABEL: "folder", f"{LABEL}.content": signature(folder)}
        wanted = [f"{label}={value}" for label, value in place.items()]
        for volume in self._api.volumes(filters={"label": wanted})["Volumes"] or ():
            if volume["Labels"] == marks:
                lease = self._lease(volume["Name"], marks, image)
                with suppress(NotFound):
                    list(self._api.get_archive(lease, f"/volume/{_FILLED}")[0])
                    return str(volume["Name"])
                self._leases.release(lease)
            with suppress(APIError):  # The volume is outdated or half filled. A run may still hold it.
                self._api.remove_volume(volume["Name"])
        log.info("Copying %s into a Docker volume", folder)
        name = f"leakmatrix-{os.urandom(8).hex()}"
        with tarball(self._cache, {"": folder}, {_FILLED: ""}) as content:
            self._api.put_archive(self._lease(name, marks, image), "/volume", content)
        return name

    def _lease(self, volume: str, marks: dict[str, str], image: str) -> str:
        """Docker creates an absent volume with its container, so the volume is never without a lease."""
        return self._leases.hold(image, [Mount("/volume", volume, no_copy=True, labels=marks)])
