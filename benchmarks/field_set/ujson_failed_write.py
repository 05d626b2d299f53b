"""Dumps a document to a stream whose reader has gone, after datahub-project/datahub#17453."""

import contextlib

import ujson


class ClosedStream:
    def write(self, text):
        raise BrokenPipeError


def setup():
    return {"events": [{"id": n, "kind": "click"} for n in range(40)]}


def step(document):
    with contextlib.suppress(BrokenPipeError):
        ujson.dump(document, ClosedStream())
