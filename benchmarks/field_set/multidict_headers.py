"""Copies headers with the release that fixed aio-libs/multidict#1131."""

from multidict import CIMultiDict


def setup():
    return {f"X-Trace-{n}": f"span-{n}" for n in range(12)}


def step(received):
    forwarded = CIMultiDict()
    for name, value in CIMultiDict(received).items():
        forwarded.add(name, value)
