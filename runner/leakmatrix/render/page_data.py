"""Gathers the data with which the page's scripts filter and rearrange the matrix, and compare two stacks."""

from itertools import permutations

from leakmatrix.decide.differences import differences, has_value
from leakmatrix.decide.origin import rate_and_origin
from leakmatrix.model import units
from leakmatrix.model.differences import BETTER, WORSE
from leakmatrix.model.results import Result
from leakmatrix.render.marks import finding_kinds, kind_of
from leakmatrix.render.matrix import GPU_AXIS, Entry, Matrix
from leakmatrix.render.text import visible
from leakmatrix.stacks.cache import digest

_MAX_PAIRED_RESULTS, _MAX_PAIRS = 32, 8000
"""Every pair of a case's results is judged in advance, so their number needs limits. These take seconds."""


def page_data(matrix: Matrix, across: list[int]) -> dict[str, object]:
    """`across` has the axes that start on the columns of the single table."""
    judgements: dict[tuple[str, ...], int] = {}
    pairs = {
        f"{before.number} {after.number}": [
            judgements.setdefault(each, len(judgements)) for each in _judge(before.result, after.result)
        ]
        for before, after in _pairs(matrix)
    }
    return {
        "axes": [
            {
                "name": visible(axis.name),
                "versions": list(map(visible, axis.versions)),
                "isGpu": axis.name == GPU_AXIS,
            }
            for axis in matrix.axes
        ],
        "across": across,
        "cells": matrix.cells,
        "cases": [
            {
                "name": visible(case.name),
                "needs": sorted(case.needs),
                "shapes": list(map(sorted, case.shapes)),
                "results": [entry.number for entry in case.entries.values()],
                "unplaced": [entry.number for entry in case.unplaced],
            }
            for case in matrix.cases.values()
        ],
        "results": list(map(_result, matrix.entries)),
        "judgements": list(judgements),
        "pairs": pairs,
    }


def _pairs(matrix: Matrix) -> list[tuple[Entry, Entry]]:
    pairs: list[tuple[Entry, Entry]] = []
    for case in sorted(matrix.cases.values(), key=lambda case: len(case.entries)):
        if len(case.entries) > _MAX_PAIRED_RESULTS or len(pairs) > _MAX_PAIRS:
            break
        pairs += permutations(case.entries.values(), 2)
    return pairs


def _judge(before: Result, after: Result) -> list[tuple[str, ...]]:
    """Returns what `compare` says: each difference's measurement, its direction, its kind and its text."""
    directions = dict.fromkeys(WORSE, "worse") | dict.fromkeys(BETTER, "better")
    directions |= {"unmeasured": "unknown", "ambiguous": "unknown"}
    return [
        (found.measure or "", directions.get(found.kind, "same"), found.kind, visible(found.text))
        for found in differences(before, after)
    ]


def _result(entry: Entry) -> dict[str, object]:
    """`figures` has a few words for each measurement that the result holds."""
    result, figures = entry.result, {}
    if has_value(result, "leak"):
        figures["leak"] = "; ".join(map(rate_and_origin, result.leaks)) or result.status
    if result.timing:
        figures["timing"] = units.duration(result.timing.median_s)
    if memory := result.memory:
        peaks = {"GPU": memory.peak_device, "resident": memory.peak_resident}
        figures["memory"] = ", ".join(f"{units.size(peak)} {name}" for name, peak in peaks.items() if peak)
    if result.output:
        figures["output"] = f"{result.output.summary}, digest {digest(result.output.steps)[:6]}"
    return {
        "place": entry.place,
        "verdict": " ".join(kind.word for kind in finding_kinds(result) or [kind_of(result)]),
        "finding": result.is_finding,
        "leaks": result.status == "leak",
        "figures": {name: visible(text) for name, text in figures.items()},
    }
