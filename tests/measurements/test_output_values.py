"""What `measure: output` says of two values. The agent's writer and the host's reader run in this process."""

import array
import collections
import dataclasses
import datetime
import decimal
import enum
import io
import json

import numpy as np
import pytest

from leakmatrix.measurements.output.compare import output_differences
from leakmatrix.measurements.output.records import read_steps
from leakmatrix.measurements.output.rounds import agree, join_rounds
from leakmatrix.measurements.output.sketch import FIRST_STEP, LATER_STEP, sketch
from leakmatrix.model.outputs import Output
from leakmatrix.probe.agent.outputs import Writer
from tests.builders import make_result


def output_of(step, steps=1, **tolerance):
    """Calls `step` as often as the measurement would, and stores what it returns."""
    rounds = []
    while len(rounds) < (5 if agree(rounds) else 8):
        file = io.BytesIO()
        for _ in range(steps):
            Writer(file).write("output", step())
            file.write(b"\n")
        read = read_steps(file.getvalue())
        rounds.append([sketch(parts, LATER_STEP if at else FIRST_STEP) for at, parts in enumerate(read)])
    output = Output(summary="it", rounds=len(rounds), steps=join_rounds(rounds), **tolerance)
    return Output.model_validate_json(output.model_dump_json())


def difference(before, after, **tolerance):
    sides = (value if callable(value) else lambda value=value: value for value in (before, after))
    (found,) = output_differences(*(make_result(output=output_of(step, **tolerance)) for step in sides))
    return found


def normal(*shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


@dataclasses.dataclass
class Box:
    label: str
    score: float


Point = collections.namedtuple("Point", "x y")
Colour = enum.Enum("Colour", "RED GREEN")

CHANGES = [
    (300, 44, "44 instead of 300 as output"),
    (1, 1.0, "float 1 instead of int 1 as output"),
    (True, 1, "int 1 instead of bool 1"),
    (2**62, 2**62 + 1, "other numbers in output"),
    (2**70, 2**70 + 1, "1180591620717411303425"),
    (499_500.0, 499_500.07, "as output"),
    (1.0, float("nan"), "NaN instead of 1 as output"),
    (float("inf"), float("-inf"), "-inf instead of inf"),
    (1 + 2j, 1 + 3j, "3 instead of 2 as output[1]"),
    (("float32", 300), ("float64", 44), "'float64' instead of 'float32' as output[0], and 44 instead of 300"),
    ("a" * 900 + "b", "a" * 900 + "c", "from character 901"),
    ("a" * 9000 + "b", "a" * 9000 + "c", "a change after its first 4,000 characters"),
    ("\udc80", "\udc81", "udc81"),
    (b"abc", b"abd", "100 instead of 99 as output[2]"),
    (array.array("f", [1, 2]), array.array("f", [1, 2.05]), "2.05 instead of 2 as output[1]"),
    ([1, 2], (1, 2), "tuple of 2 instead of list of 2"),
    ([1, 2], [1, 2, 3], "list of 3 instead of list of 2"),
    ([], ["cat"], "list of 1 instead of list of 0"),
    ([1], None, "None instead of list of 1"),
    ({"a": 1}, {"b": 1}, "no output['a'], and a new output['b'] (int 1)"),
    ({"a": {"b": [0.5, 0.25]}}, {"a": {"b": [0.5, 0.3]}}, "0.3 instead of 0.25 as output['a']['b'][1]"),
    ({1, 2}, {1, 3}, "3 instead of 2"),
    (Box("cat", 0.9), Box("cat", 0.85), "as output.score"),
    (Point(1, 2), Point(1, 3), "as output.y"),
    (Colour.RED, Colour.GREEN, "'GREEN' instead of 'RED'"),
    (decimal.Decimal("1.5"), decimal.Decimal("1.6"), "'1.6' instead of '1.5'"),
    (datetime.date(2020, 1, 1), datetime.date(2020, 1, 2), "2020-01-02"),
    ([[0.5] * 30] * 30, [[0.5] * 30] * 29 + [[0.5] * 29 + [0.55]], "as output[29, 29]"),
    (np.float32(1), np.float64(1), "numpy float64 1 instead of numpy float32 1"),
    (np.zeros((2, 3)), np.zeros((3, 2)), "numpy float64[3, 2] instead of numpy float64[2, 3]"),
    (np.zeros(3), np.array([0, np.nan, 0]), "NaN at [1] instead of finite numbers"),
    (np.array(["a", "b"]), np.array(["a", "c"]), "'c' instead of 'b' as output[1]"),
    (normal(500, 500), normal(500, 500).T, "sampled elements differ"),
    (normal(10**5), np.roll(normal(10**5), 1), "sampled elements differ"),
    ([Box("cat", 0.5)] * 200, [Box("cat", 0.5)] * 199 + [Box("cat", 0.55)], "the rest of the output"),
    ([Box("cat", 0.5)] * 200, [Box("cat", 0.5)] * 199 + [Box("dog", 0.5)], "the rest of the output"),
]


@pytest.mark.parametrize(("before", "after", "words"), CHANGES, ids=[words for *_, words in CHANGES])
def test_a_change_says_where_and_by_how_much(before, after, words):
    found = difference(before, after)
    assert found.kind == "changed output" and words in found.text, found.text
    assert difference(before, before).kind == "unchanged"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (0.0, -0.0),
        (0.0, 1e-9),
        (float(np.float32(0.1)), float(np.nextafter(np.float32(0.1), np.float32(1)))),
        (np.arange(6).reshape(2, 3), np.asfortranarray(np.arange(6).reshape(2, 3))),
        (np.arange(6), np.arange(6).astype(">i8")),
        (np.array([np.nan, 1]), np.array([np.nan, 1 + 1e-9])),
        (np.zeros((0, 4)), np.zeros((0, 4))),
        (np.array([1e308, -1e308] * 2000), np.array([1e308, -1e308] * 2000)),
    ],
)
def test_the_same_answer_in_another_form_passes(before, after):
    assert difference(before, after).kind == "unchanged"


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(5,), (1000,), (3, 224, 224)])
def test_rounding_passes_and_one_error_of_a_twentieth_fails(dtype, shape):
    before = normal(*shape, dtype=dtype)
    rounded = np.where(normal(*shape, seed=1) > 0, np.nextafter(before, np.array(9, dtype)), before)
    assert difference(before, rounded).text.endswith("within tolerance")
    assert difference(before, (before + normal(*shape, seed=2) * 1e-9).astype(dtype)).kind == "unchanged"
    wrong, place = before.copy(), tuple(length * 2 // 3 for length in shape)
    wrong[place] += 0.05
    found = difference(before, wrong)
    assert found.kind == "changed output" and f"output{list(place)}" in found.text


def test_a_few_wrong_elements_among_rounding_errors_are_placed():
    before = normal(1000, 1000)
    after = before * np.float32(1 + 1e-6)
    after[700, 10:13] += 0.05
    assert "between [699, " in difference(before, after).text


def test_the_users_tolerance_replaces_the_default_also_for_integers():
    image = np.full((200, 200), 100, np.uint8)
    assert difference(image, image + 1).kind == "changed output"
    assert difference(image, image + 1, atol=1).kind == "unchanged"
    assert difference(image, image + 2, atol=1).kind == "changed output"
    assert difference(1.0, 1.05, rtol=0.1).kind == "unchanged"
    assert difference(1.0, 1 + 1e-9, rtol=0, atol=0).kind == "changed output"


@pytest.mark.parametrize("shape", [(), (1000,), (3000,)])
def test_noise_on_one_stack_is_not_blamed_on_another(shape):
    rng = np.random.default_rng(0)

    def noisy(level, noise):
        return lambda: level + noise * rng.normal(size=shape)

    assert {difference(noisy(1, 1e-3), noisy(1, 1e-3)).kind for _ in range(40)} == {"unchanged"}
    assert {difference(noisy(0, 1), noisy(0, 1)).kind for _ in range(40)} == {"ambiguous"}
    assert difference(noisy(1, 1e-3), noisy(1.05, 1e-3)).kind == "changed output"
    assert difference(noisy(1, 0), noisy(1, 1e-2)).kind == "changed output"


def test_text_and_shapes_that_vary_hide_nothing_beside_them():
    rng = np.random.default_rng(0)

    def answer(label):
        return lambda: {"id": str(rng.random()), "boxes": ["box"] * rng.integers(9), "label": label}

    found = difference(answer("cat"), answer("cat"))
    assert found.kind == "ambiguous" and "output['boxes'] and 1 more" in found.text
    assert (
        difference(answer("cat"), answer("dog")).text == "returns 'dog' instead of 'cat' as output['label']"
    )


def test_an_error_in_a_later_step_is_found():
    counts = iter(range(1000))
    before, after = output_of(lambda: 1, 8), output_of(lambda: 1 + (next(counts) % 8 == 5), 8)
    (found,) = output_differences(make_result(output=before), make_result(output=after))
    assert found.text == "returns 2 instead of 1 as output in step 6"


def test_what_is_stored_is_small_plain_json():
    rng = np.random.default_rng(0)
    loop = []
    loop.append(loop)
    huge = {"k" * 10**5: "text" * 10**5, "loop": loop, **{n: rng.normal(size=2000) for n in range(100)}}
    for step in (lambda: huge, lambda: rng.normal(size=10**5)):
        stored = output_of(step, 8).model_dump_json()
        assert len(stored) < 100_000 and json.loads(stored)["steps"]
