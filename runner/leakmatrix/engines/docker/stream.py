"""Reads and writes a container's standard output and input."""

import socket
import struct
from collections.abc import Mapping
from contextlib import suppress

from leakmatrix.engines.api import MAX_ERROR_BYTES, timeout_s
from leakmatrix.engines.docker.daemon import Api
from leakmatrix.model.errors import TransientError

_STDOUT = 1


class Stream:
    """Docker sends output in frames: a byte for the stream, three of padding, and a length."""

    def __init__(self, api: Api, container: str, paths: Mapping[str, str] | None = None) -> None:
        """Attaches to the container. This must happen before it starts, so that no output is missed."""
        self.container, self.paths = container, paths or {}
        attached = api.attach_socket(container, params={"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        self._attached = attached  # This keeps the HTTP response, and so the connection, alive.
        self._socket = getattr(attached, "_sock", attached)
        self._socket.settimeout(timeout_s())
        self._errors = b""

    def send(self, data: bytes) -> None:
        with suppress(OSError):  # `receive` reports the failure.
            self._socket.sendall(data)

    def receive(self) -> bytes:
        while True:
            stream, length = struct.unpack(">B3xI", self._read(8))
            data = self._read(length)
            if stream == _STDOUT:
                return data
            self._errors = (self._errors + data)[-MAX_ERROR_BYTES:]

    def _read(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            try:
                chunk = self._socket.recv(length - len(data))
            except TimeoutError:
                raise TransientError("Docker stopped answering", "Check the Docker daemon.") from None
            except OSError:
                chunk = b""
            if not chunk:
                cause = self._errors.decode(errors="replace").strip() or "it was removed, or Docker stopped"
                raise TransientError(f"The container ended early: {cause}", "Check the Docker daemon.")
            data += chunk
        return data

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
