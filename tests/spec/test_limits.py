"""Each limit gives a quick, clear refusal, and whatever is read is either a matrix or refused."""

import time
from contextlib import suppress

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leakmatrix import UsageError, make_plan
from leakmatrix.spec.sections import AxisSection, CaseSection, MatrixSection
from tests.spec.test_forms import CLEAN


def series(pattern, count):
    return ", ".join(pattern.replace("#", str(number)) for number in range(count))


BOMB = "x-0: &a0 [a]\n" + "".join(f"x-{n + 1}: &a{n + 1} [{series(f'*a{n}', 9)}]\n" for n in range(12))
WIDE = f"axes: {{lib: {{pip: lib, versions: [{series('1.#', 2000)}]}}}}\ncases: a.py\n"
HOSTILE = {
    "size": ("#" * (1 << 21), "limit of 1 MiB"),
    "nesting": ("cases: " + "[" * 500_000, "limit of 32 levels"),
    "nested aliases": (
        "x-0: &a0 a\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)),
        "32 levels",
    ),
    "aliases": (BOMB, "limit of 200,000 values"),
    "aliased text": (f"x-a: &a {'a' * 500_000}\npackages: [{series('*a', 50_000)}]", "200,000 values"),
    "an alias of itself": ("cases: &a [*a]", "no anchor"),
    "axes": (f"axes: {{{series('a#: 1', 100)}}}\ncases: a.py", "limit of 64 entries"),
    "versions": (f"axes: {{cuda: [{series('1.#', 10_001)}]}}\ncases: a.py", "limit of 10,000 entries"),
    "cases": (f"cases: [{series('c#', 2001)}]", "limit of 2,000 entries"),
    "ranges": (WIDE + "exclude: [" + series("{lib: '>=0.#'}", 200) + "]", "limit of 250,000 comparisons"),
    "a long key": ("? " + "cases" * 100_000 + "\n: 1", "unknown key"),
    "a long version": (f"axes: {{cuda: '{'1' * 900_000}'}}\ncases: a.py", "cannot name a version"),
    "a long condition": (f"{WIDE}exclude: {{lib: '>={' ' * 900_000}x'}}", "limit of 4,096 characters"),
    "a long number": (f"cases: a.py\nkeep: {'9' * 900_000}", "not a whole number"),
    "a deep marker": (f"cases: a.py\npackages: 'a; {'(' * 4000}'", "not a pip requirement"),
    "a deep pattern": (f"cases: [{{path: a.py, allow_errors: '{'(' * 4000}'}}]", "not a regular expression"),
    "long flags": (f"cases: [{{path: b.cpp, flags: '{'a' * 900_000}'}}]", "limit of"),
    "returns": ("\r" * 300_000 + "x", "not a matrix file"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_limit(refusal, name):
    text, words = HOSTILE[name]
    started = time.process_time()
    assert words in refusal(text)
    assert time.process_time() - started < 5


seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)


def is_read_or_refused(read, content):
    try:
        matrix = read(content)
    except UsageError as error:
        return "matrix.yaml" in error.message
    with suppress(UsageError):
        make_plan(matrix)
    return bool(matrix.cases)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_off_anywhere(read, encoding):
    data = CLEAN.encode(encoding)
    assert all(is_read_or_refused(read, data[:length]) for length in range(len(data)))


FRAGMENTS = st.sampled_from(
    [*"[]{}:,-#&*!|>'\"%@`?\\\t\n \0", "<<", "---", "\u201c", "\u2028", "~", ": ", "&a "]
)
EDITS = st.tuples(
    st.integers(0, len(CLEAN)), st.integers(0, 6), FRAGMENTS.map(str.encode) | st.binary(max_size=3)
)


@seeded
@given(st.lists(EDITS, min_size=1, max_size=3))
def test_a_garbled_file(read, edits):
    data = bytearray(CLEAN.encode())
    for at, length, fragment in edits:
        data[at : at + length] = fragment
    assert is_read_or_refused(read, bytes(data))


KEYS = st.sampled_from(
    [*CaseSection.declared(), *AxisSection.declared(), "cuda", "case", "when", "1.0", "heap"]
)
WORDS = st.sampled_from(
    ["a.py", "b.cpp", "cuda_stream", "cuda", "12.4", ">=9", "latest", "all", "", ".", "~x"]
)
VALUES = st.recursive(
    st.none() | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)
PLACES = st.sampled_from(
    [(key,) for key in MatrixSection.declared()]
    + [("cases", index, key) for index in (0, 1) for key in CaseSection.declared()]
    + [("axes", "cuda"), ("axes", "lib"), ("exclude", 0, "cuda"), ("known", 0, "when"), ("cases", 0)] * 4
)


@seeded
@given(PLACES, VALUES)
def test_any_value_in_any_place(read, place, value):
    data = parent = yaml.load(CLEAN, yaml.BaseLoader)
    for step in place[:-1]:
        parent = parent[step]
    parent[place[-1]] = value
    assert is_read_or_refused(read, yaml.safe_dump(data))


@settings(seeded, max_examples=40)
@given(st.lists(st.from_regex(r"[0-9]{1,3}(\.[0-9]{1,3}){0,3}", fullmatch=True), min_size=1, unique=True))
def test_versions_come_back_as_typed(read, versions):
    matrix = read(f"axes: {{lib: {{pip: lib, versions: [{', '.join(versions)}]}}}}\ncases: a.py")
    assert list(matrix.axes["lib"].versions) == versions
