"""Reads the logs that the agent writes in each Python process of a program (agent/script/)."""

import json
import linecache
import os
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from . import procfs
from .block_log import BlockLogger
from .counters import COUNTED, RESOURCES, Process, Site
from .messages import resources, samples
from .pools import PoolTable
from .sampler import Sampler

_MIN_TURNS = 4
"""Fewer turns than this show no trend at all."""
_LOOPS_KEPT = 32
"""The longest. Any other is too short a part of the program to matter."""
_SITES_KEPT = 12
"""For each resource. Sites beyond these are too small to name."""
_STRETCHES_KEPT = 16
"""The longest. Only one of them, or one after the main loop, is ever judged."""
_MIN_POLLS = 16
"""A gauge that was read less often than this in a loop's later half tells nothing about that loop."""
_AGENT_LINE = 1 << 30
"""agent/script/recorder.py marks its own allocations with this line."""

Snapshot = Tuple[int, Dict[int, Tuple[int, int]]]
"""The turns done, and each site's amount and footprint by its index."""


class _Polled(NamedTuple):
    at: float = 0
    device: Optional[int] = None
    resident: Optional[int] = None
    held: Optional[int] = None
    capacity: Optional[int] = None


class _Marker:
    def __init__(self, pid: int, fields: Dict[str, Any]) -> None:
        self.pid, self.fields = pid, fields
        self.rows: List[Dict[str, Any]] = []
        self.window: Optional[Tuple[Dict[str, Any], List[Snapshot]]] = None


class _Log:
    def __init__(self, path: str) -> None:
        self.path, self.pid, self.offset = path, int(os.path.basename(path).split("-")[0]), 0
        self.markers: Dict[int, _Marker] = {}
        self.snapshots: List[Snapshot] = []
        self.exited_at: Optional[float] = None
        self.own_cpu_s = 0.0
        self.polled = _Polled()
        """The last readings that cannot have been taken during a search of the agent's."""


class ScriptLogs:
    def __init__(self, folder: str, own_folder: str, sampler: Sampler, blocks: BlockLogger) -> None:
        """File names are given relative to `own_folder`."""
        self._folder, self._own_folder, self._sampler = folder, own_folder, sampler
        self._blocks = blocks
        self._logs: Dict[str, _Log] = {}
        self._imports: List[float] = []
        self._polled: Dict[int, _Polled] = {}
        """Each process's readings at the poll before. A later one may show a loop's wind-down."""

    @property
    def pids(self) -> List[int]:
        return [log.pid for log in self._logs.values()]

    def poll(self) -> None:
        """Takes in the new entries, and answers those that a process is waiting on."""
        latest = {
            process.pid: self._read(slot, process)
            for slot, process in self._sampler.counters.living().items()
            if process.serial in self._sampler.histories
        }
        self._polled = {**latest, **self._polled}
        for name in procfs.entries(self._folder):
            if name.endswith(".log") and name not in self._logs:
                self._logs[name] = _Log(os.path.join(self._folder, name))
        for log in self._logs.values():
            if log.exited_at is None and os.path.getsize(log.path) > log.offset:
                with open(log.path, "rb") as file:
                    file.seek(log.offset)
                    lines = file.read().split(b"\n")[:-1]
                for line in lines:
                    log.offset += len(line) + 1
                    self._take(log, *json.loads(line.decode()))
        self._polled = latest

    def _take(self, log: _Log, kind: str, fields: Dict[str, Any]) -> None:
        marker = log.markers.get(fields.get("marker", 0))
        log.own_cpu_s = fields.get("own_cpu_s", log.own_cpu_s)
        if kind == "import":
            self._imports.append(fields["at"])
        elif kind == "exit":
            log.exited_at = fields["at"]
        elif kind == "marker":
            log.markers[fields["marker"]] = _Marker(log.pid, fields)
        elif kind == "nested":
            log.markers.pop(fields["marker"], None)
        elif kind == "snapshot":
            log.snapshots = [*log.snapshots[-1:], (fields["turns"], self._amounts(log.pid))]
            self._sampler.save_maps()
            if fields["is_first"]:
                every = self._sampler.counters.sites()
                self._blocks.start([every[i] for i, held in log.snapshots[-1][1].items() if held[0]])
            else:
                self._blocks.stop()
            os.makedirs(log.path + ".seen", exist_ok=True)
        elif kind == "sample" and marker:
            polled = self._polled.get(log.pid, log.polled)
            log.polled = polled if polled.at >= fields["own_work_ended_at"] else log.polled
            marker.rows.append(dict(fields, polled=log.polled))
        elif kind == "window" and marker:
            marker.window = fields, log.snapshots
            with open(self._blocks.lines_path, "w") as file:
                file.writelines(json.dumps(self._line(*place)) + "\n" for place in fields["lines"])

    def _read(self, slot: int, process: Process) -> _Polled:
        """Returns the supervisor's last readings of a process."""
        sampler = self._sampler
        at = sampler.seen_ns.get(slot, 0) / 1e9
        weight = sampler.histories[process.serial].latest
        device = sampler.gauge.get("device", [None])[-1]
        if not weight:
            return _Polled(at, device)
        resident = weight.held - process.host_memory() - process.own_heap
        return _Polled(at, device, resident, weight.held, weight.capacity)

    def _amounts(self, pid: int) -> Dict[int, Tuple[int, int]]:
        counters = self._sampler.counters
        slots = {slot for slot, process in enumerate(counters.processes()) if process.pid == pid}
        return {i: (s.amount, s.footprint) for i, s in enumerate(counters.sites()) if s.process in slots}

    def between_imports(self, started: float, ended: float) -> Optional[List[Tuple[float, float]]]:
        if not self._logs:  # A Python that is isolated, as with -I, loads no agent.
            names = (process.name for process in self._sampler.counters.processes())
            return [(0, ended - started)] if any(name.startswith(b"python") for name in names) else None
        last = max(log.exited_at or ended for log in self._logs.values())
        times = [time - started for time in sorted([*self._imports, last])]
        return sorted(sorted(zip(times, times[1:]), key=lambda pair: pair[0] - pair[1])[:_STRETCHES_KEPT])

    def loops(self, started: float) -> List[samples.Loop]:
        markers = [m for log in self._logs.values() for m in log.markers.values() if m.rows]
        markers = [marker for marker in markers if marker.rows[-1]["turns"] >= _MIN_TURNS]
        own_cpu_s = {marker: log.own_cpu_s for log in self._logs.values() for marker in log.markers.values()}
        markers.sort(key=lambda marker: marker.rows[0]["at"] - marker.rows[-1]["at"])
        return [
            samples.Loop(
                place=f"{self._relative(marker.fields['file'])}:{marker.fields['line']}",
                function=marker.fields["function"],
                pid=marker.pid,
                start_s=marker.rows[0]["at"] - started,
                end_s=marker.rows[-1]["at"] - started,
                cpu_s=max(0, marker.rows[-1]["cpu_seconds"] - marker.rows[0]["cpu_seconds"]),
                probe_cpu_after_s=own_cpu_s[marker] - marker.rows[-1]["own_cpu_s"],
                series=self._series(marker.rows),
                trace=self._trace(marker),
                holders=marker.window[0]["holders"] if marker.window else [],
            )
            for marker in markers[:_LOOPS_KEPT]
        ]

    def _relative(self, file: str) -> str:
        return file if file.startswith("<") else os.path.relpath(file, self._own_folder)

    def _line(self, file: str, number: int) -> str:
        return f"{self._relative(file)}:{number}: {linecache.getline(file, number).strip()}".rstrip(": ")

    def _series(self, rows: List[Dict[str, Any]]) -> samples.Series:
        """As in a step case, a ledger's value is the lowest since the sample before."""
        pools = PoolTable()
        for row in rows:
            pools.add(row["pools"], dict(zip(COUNTED, row["ledger"])))
        gauge: Dict[resources.Resource, List[Optional[int]]] = {
            "fd": [row["handles"][0] for row in rows],
            "thread": [row["handles"][1] for row in rows],
        }
        polls: List[_Polled] = [row["polled"] for row in rows]
        polls = polls if len({poll.at for poll in polls[len(polls) // 2 :]}) >= _MIN_POLLS else []
        if polls:
            gauge.update({"device": [p.device for p in polls], "resident": [p.resident for p in polls]})
        return samples.Series(
            x=[row["turns"] for row in rows],
            seconds=[max(0, row["seconds"] - rows[0]["seconds"]) for row in rows],
            ledger={name: [row["floors"][column] for row in rows] for column, name in enumerate(COUNTED)},
            gauge=gauge,
            held=[poll.held for poll in polls],
            capacity=[poll.capacity for poll in polls],
            pools=pools.series(),
        )

    def _trace(self, marker: _Marker) -> samples.Trace:
        if not marker.window:
            return samples.Trace()
        fields, snapshots = marker.window
        (_, early), (_, late) = snapshots
        histories = {index: [early.get(index, (0, 0)), held] for index, held in late.items()}
        growth = {index: history[1][0] - history[0][0] for index, history in histories.items()}
        every = self._sampler.counters.sites()
        grown = [index for index in growth if growth[index] > 0 and every[index].line != _AGENT_LINE]
        grown.sort(key=lambda index: -growth[index])
        by_resource = ([i for i in grown if every[i].resource == r] for r in range(len(RESOURCES)))
        kept = [index for indexes in by_resource for index in indexes[:_SITES_KEPT]]
        sites: List[Site] = [every[index] for index in kept]
        lines = {number: self._line(*place) for number, place in enumerate(fields["lines"], 1)}
        for entry in fields["pool_lines"]:
            entry["python_line"] = self._line(entry.pop("file"), entry.pop("line"))
        return samples.Trace(
            iterations=[turns for turns, _ in snapshots],
            sites=[
                samples.Site(
                    resource=RESOURCES[site.resource],
                    call=site.call.decode(),
                    pool=self._sampler.counters.pool_of(site),
                    stack=stack,
                    python_line=lines.get(site.line),
                    amounts=[amount for amount, _ in histories[index]],
                    footprints=[footprint for _, footprint in histories[index]],
                )
                for index, site, stack in zip(kept, sites, self._sampler.stacks(sites))
            ],
            pool_lines=fields["pool_lines"],
        )
