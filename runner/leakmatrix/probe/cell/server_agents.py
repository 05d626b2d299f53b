"""Asks the agents in a server's Python processes (agent/server.py), and adds up their answers."""

import json
import os
import time
from typing import Any, Callable, Dict, List, Optional, Sequence, Set, Tuple

from . import procfs
from .pools import traced_lines

_POLL_S = 0.001
_LISTEN_S = 5
"""An agent is back at its pipe well within this time, unless its process has become another program."""
_ANSWER_S = 120
"""A search for holders bounds its own time well below this."""
_POOL_AMOUNTS = ("live", "reserved")
_HOLDER_AMOUNTS = ("count", "host_bytes", "device_bytes", "autograd_nodes", "descriptors")


def _summed(records: List[Dict[str, Any]], keys: Sequence[str], amounts: Sequence[str]) -> List[Any]:
    """Merges the records that agree in `keys`, such as one pool's in each worker."""
    merged: Dict[Tuple[Any, ...], Dict[str, Any]] = {}
    for record in records:
        first = merged.setdefault(tuple(map(record.get, keys)), record)
        for name in amounts if first is not record else ():
            if record.get(name) is not None:
                first[name] = (first.get(name) or 0) + record[name]
    return list(merged.values())


class ServerAgents:
    def __init__(self, folder: str, sleep: Callable[[float], bool]) -> None:
        """`sleep` returns whether the server is still running."""
        self._folder, self._sleep = folder, sleep
        self._silent: Set[str] = set()

    def _pipes(self) -> List[str]:
        pids = (str(pid) for pid in procfs.descendants() if procfs.threads(pid))
        paths = (os.path.join(self._folder, pid) for pid in pids)
        return [path for path in paths if os.path.exists(path) and path not in self._silent]

    @property
    def are_present(self) -> bool:
        return bool(self._pipes())

    def _until(self, pipe: str, seconds: float, attempt: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + seconds
        while not attempt():
            is_alive = procfs.threads(int(os.path.basename(pipe))) and self._sleep(_POLL_S)
            if not is_alive or time.monotonic() > deadline:
                self._silent.add(pipe)
                return False
        return True

    def _send(self, pipe: str, command: Sequence[object]) -> bool:
        def attempt() -> bool:
            try:
                with open(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "w") as file:
                    file.write(json.dumps(command))
            except OSError:  # Nobody is reading yet.
                return False
            return True

        return self._until(pipe, _LISTEN_S, attempt)

    def _answer(self, pipe: str) -> List[Any]:
        path = pipe + ".answer"
        if not self._until(pipe, _ANSWER_S, lambda: os.path.exists(path)):
            return []
        answer = json.loads(procfs.read(path))
        os.unlink(path)
        return answer or []

    def ask(self, *command: object) -> List[Any]:
        """Returns the records in the answers of all processes."""
        asked = [pipe for pipe in self._pipes() if self._send(pipe, command)]
        return [record for pipe in asked for record in self._answer(pipe)]

    def sample(self) -> bytes:
        """Has the garbage collected, and returns the levels of the pools for `Sampler.add_pools`."""
        return json.dumps(_summed(self.ask("sample"), ("name", "resource"), _POOL_AMOUNTS)).encode()

    def holders(self, requests: int) -> List[Any]:
        return _summed(self.ask("end_search", requests), ("kind", "object", "holder"), _HOLDER_AMOUNTS)

    def line(self, pid: int, number: int) -> Optional[str]:
        lines = procfs.read(os.path.join(self._folder, f"{pid}.lines")).splitlines()
        return str(json.loads(lines[number - 1])) if 0 < number <= len(lines) else None

    def pool_lines(self) -> List[Any]:
        lines = [line for pipe in self._pipes() for line in traced_lines(pipe + ".lines")]
        return _summed(lines, ("name", "resource", "python_line"), ("alive", "gained", "more_blocks"))
