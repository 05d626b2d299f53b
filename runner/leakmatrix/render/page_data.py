"""Gathers the data with which the page's scripts rearrange the matrix and compare two results."""

from leakmatrix.decide.origin import rate_and_origin
from leakmatrix.model import units
from leakmatrix.model.results import outcome_of
from leakmatrix.render.marks import kind_of
from leakmatrix.render.matrix import Entry, Matrix
from leakmatrix.render.tables import Table
from leakmatrix.render.text import visible


def page_data(matrix: Matrix, table: Table) -> dict[str, object]:
    return {
        "axes": [
            {"name": visible(axis.name), "versions": list(map(visible, axis.versions))}
            for axis in matrix.axes
        ],
        "across": table.across,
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
    }


def _result(entry: Entry) -> dict[str, object]:
    result, timing = entry.result, entry.result.timing
    data: dict[str, object] = {
        "place": entry.place,
        "verdict": kind_of(result).word,
        "finding": result.is_finding,
        "leaks": [visible(rate_and_origin(leak)) for leak in result.leaks],
        "checked": outcome_of(result) in ("leak", "pass"),
        "gpu": visible(result.gpu or ""),
        "driver": visible(result.driver or ""),
        "host": visible(result.host or ""),
    }
    if timing and min(timing.median_s, *timing.interval_s) > 0:
        data["timing"] = {
            "median": timing.median_s,
            "interval": timing.interval_s,
            "steady": units.duration(timing.median_s),
            "first": units.duration(timing.first_call_s),
        }
    return data
