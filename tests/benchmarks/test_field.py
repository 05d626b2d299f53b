"""The field set's tool for truths, and its score."""

import ast
import json

import numpy as np
import pytest

from benchmarks.field import programs, score, truth

PROGRAM = """#include <fcntl.h>
#include <stdlib.h>
#define TURNS 320
int main(void) {
  for (int turn = 0; turn < TURNS; turn++) {
    %s;
  }
}
"""


@pytest.mark.parametrize(
    ("body", "resource", "rate"),
    [
        ("void *volatile kept = malloc(1000)", "heap", 1008),  # glibc adds a header to each block
        ('if (turn % 2) open("/dev/null", O_RDONLY)', "fd", 0.5),
        ("if (turn < 200) { void *volatile cached = malloc(1000); }", None, 0),
    ],
)
def test_the_truth_of_a_program_with_a_known_answer(write, tmp_path, monkeypatch, body, resource, rate):
    write("known.c", PROGRAM % body)
    monkeypatch.setattr(truth, "FOLDER", tmp_path)
    found = truth.measure(programs.Program("known.c", "test", "script", 320, "for (int turn", "TURNS"))
    assert (found["resource"], found["per_turn"]) == (resource, rate)


def test_a_small_leak_shows_under_large_buffers_and_a_sawtooth_is_no_leak():
    turns = np.arange(1, 97) * 100.0
    buffers = np.random.default_rng(0).choice([0, 0, 0, 0, 500_000], len(turns))
    assert truth.judge(turns, {"heap": 50 * turns + buffers}, 3200)["per_turn"] == 50
    assert truth.judge(turns, {"heap": turns % 730 * 9000}, 3200)["resource"] is None


def test_every_program_has_a_truth_and_a_loop_that_can_be_measured():
    listed = programs.load()
    assert {each.name for each in listed} == json.loads(programs.TRUTHS.read_text()).keys()
    for each in listed:
        measured = truth.instrument(each, (programs.FOLDER / each.file).read_text())
        assert not each.is_python or ast.parse(measured)


def test_the_score():
    leaks, tidy = {"resource": "pool", "per_turn": 1000}, {"resource": None, "per_turn": 0}

    def found(*rates):
        return {"status": "leak", "leaks": [{"resource": "heap", "per_iteration": rate} for rate in rates]}

    pairs = [(leaks, found(600, 450)), (leaks, found(800)), (leaks, found(None)), (tidy, found(8))]
    pairs += [(leaks, {"status": status}) for status in ("bounded", "inconclusive", "failed")]
    pairs += [(tidy, {"status": "bounded"})]
    got = score.summary([score.grade(*pair) for pair in pairs])
    assert list(got.values()) == [8, 4, 1, 1, "1 (12%)", 1, "1 of 2", 1]
