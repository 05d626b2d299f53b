"""Reads the lifetimes of the allocation sites of a program."""

import re

from leakmatrix.model.resources import Resource
from leakmatrix.model.samples import Lifetime, Recording, Site

_START_UP = re.compile(r"PyImport_|Py_Initialize|dlopen|_dl_|cuInit|cuDevicePrimaryCtxRetain|cuCtxCreate")


def lifetimes(recording: Recording, resource: Resource) -> list[tuple[Site, Lifetime]]:
    """The sites of a resource, without those of a start-up."""
    return [
        (site, site.life)
        for site in recording.sites
        if site.resource == resource and site.life
        if resource not in ("heap", "mapped")
        or not any(_START_UP.match(f.function or "") for f in site.stack)
    ]


def is_still_rising(life: Lifetime) -> bool:
    """On both clocks, its next high was not overdue when it was freed or the process ended."""
    is_python = life.process.startswith("python")
    wind_down = (50e6, 20_000) if is_python else (15e6, 32)  # an interpreter takes a while to exit
    clocks = zip(life.plateau, life.rising, life.last_gap, wind_down, strict=True)
    return all(plateau <= max(rising / 4, 2.5 * gap) + slack for plateau, rising, gap, slack in clocks)
