"""Sums up each process of a program that has ended, so that the host can find it again in another run."""

import hashlib
import re
from typing import Dict, List, Tuple

from . import notes
from .counters import COUNTED, FORKED, RESOURCES, Process, text
from .descriptors import newest_descriptor
from .messages import resources, samples
from .procfs import OpenFile
from .sampler import History, Sampler

_KEPT_OF_A_KIND = 64
"""Of more processes that are all alike, the largest are kept. Few servers have more workers."""
_KEPT_OF_A_NAME = 256
"""The same holds for one program with ever different arguments."""
_MIN_SAMPLES = 8
"""A process that was sampled less often may have opened all its descriptors in its loop."""
_TEMPORARY = re.compile(
    r"(?<=/tmp/)[^/\s]+|(?<=/dev/shm/)[^/\s]+|(?<=/tmp)[\w#.]+"  # These are temporary files and folders.
    r"|\b[a-f#-]*#[a-f#-]*"  # These are numbers, hashes and UUIDs. The probe has written digits as #.
)


def _identity(process: Process) -> str:
    """Returns a digest, because a command line may hold a secret."""
    command = _TEMPORARY.sub("#", text(process.command))
    described = "\n".join([command, text(process.ancestors), str(process.traits & FORKED)])
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def _size(process: Process) -> int:
    memory = [max(peaks.bucket) for peaks in process.peaks[: RESOURCES.index("stream")] if peaks.count]
    return int(sum(memory) + sum(process.at_exit) + process.anonymous_at_exit // 2)


def _largest(processes: List[Process]) -> List[Tuple[int, Process, str]]:
    """Returns the processes that are kept, each with its slot and identity, in order of birth."""
    counts: Dict[object, int] = {}
    kept = []
    for slot, process in sorted(enumerate(processes), key=lambda pair: -_size(pair[1])):
        identity = _identity(process)
        if counts.get(identity, 0) < _KEPT_OF_A_KIND and counts.get(process.name, 0) < _KEPT_OF_A_NAME:
            counts.update({key: counts.get(key, 0) + 1 for key in (identity, process.name)})
            kept.append((slot, process, identity))
    return sorted(kept, key=lambda each: each[1].serial)


def _peaks(process: Process) -> Dict[resources.Resource, samples.Peaks]:
    return {
        name: samples.Peaks(
            count=p.count, width=1 << p.shift, highest=p.bucket[: ((p.count - 1) >> p.shift) + 1]
        )
        for name, p in zip(COUNTED, process.peaks)
        if p.count
    }


def add_processes(recording: samples.Recording, sampler: Sampler) -> None:
    """Adds the processes to a program's recording, and what its newest descriptors point to."""
    recording.processes = []
    opened: List[Tuple[int, List[OpenFile]]] = [(0, [])]
    for slot, process, identity in _largest(sampler.counters.processes()):
        history = sampler.histories.get(process.serial) or History()
        at_exit = dict(zip(RESOURCES, process.at_exit)) if process.exited[0] else process.levels()
        files = notes.files_at_exit(sampler.counters, slot)
        history.add(files, sampler.resident.at_exit(process, slot, files))
        counts = history.descriptor_counts
        earlier = counts[len(counts) // 2] if len(counts) >= _MIN_SAMPLES else 0
        opened.append((len(history.most_files) - earlier, history.most_files))
        pools = [
            samples.PoolUse(
                name=text(pool.name),
                resource=RESOURCES[pool.resource],
                backing=RESOURCES[pool.backing],
                at_exit=pool.bytes,
                peak=pool.peak,
            )
            for pool in process.pool[: process.pools]
        ]
        recording.processes.append(
            samples.Process(
                name=text(process.name),
                identity=identity,
                at_exit=at_exit,
                peaks=_peaks(process),
                held=history.heaviest and history.heaviest.held,
                capacity=history.heaviest and history.heaviest.capacity,
                pools=pools,
            )
        )
    recording.descriptor = newest_descriptor(max(opened, key=lambda pair: pair[0])[1])
