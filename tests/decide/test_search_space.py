import pytest

from leakmatrix.decide.search_space import choose_search_space
from leakmatrix.model.errors import UsageError
from leakmatrix.plan.jobs import make_plan
from leakmatrix.spec.reader import read_matrix

MATRIX = """
axes:
  cuda: [11.8, 12.4, 12.9]
  lib: {pip: lib, versions: [1, 2, 3]}
  own: {versions: {1: {path: .}, 2: {path: .}}}
exclude: [{cuda: 12.9, lib: 1}]
cases:
  - {name: both, command: "true", needs: [cuda, lib]}
  - {name: mine, command: "true", needs: [own]}
"""


@pytest.fixture
def matrix(tmp_path):
    (tmp_path / "matrix.yaml").write_text(MATRIX)
    return read_matrix(tmp_path / "matrix.yaml")


def test_other_axes_are_held_at_the_newest_that_goes_with_the_most(matrix):
    space = choose_search_space(matrix, "lib", ["both"], {}, None)
    assert (space.held, space.versions) == ({"cuda": "12.4"}, ["1", "2", "3"])
    jobs = make_plan(space.matrix, ["both"], space.only(["2"])).jobs
    assert [job.cell for job in jobs] == [{"cuda": "12.4", "lib": "2"}]


def test_only_picks_the_line(matrix):
    space = choose_search_space(matrix, "lib", ["both"], {"cuda": ["12.9"]}, None)
    assert (space.held, space.versions, space.impossible) == ({"cuda": "12.9"}, ["2", "3"], ["1"])


def test_a_built_in_axis_takes_its_releases_from_the_catalogue(matrix):
    assert choose_search_space(matrix, "cuda", ["both"], {}, ">=12.1,<=12.3").versions == [
        "12.1",
        "12.2",
        "12.3",
    ]


def test_a_pip_axis_takes_its_releases_from_the_index_spelled_exactly(matrix, tmp_path, monkeypatch):
    for version in ("0.9", "4.0", "4.0.1", "4.1"):
        (tmp_path / f"lib-{version}-py3-none-any.whl").touch()
    monkeypatch.setenv("UV_DEFAULT_INDEX", tmp_path.as_uri())
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    assert choose_search_space(matrix, "lib", ["both"], {}, ">=4").versions == ["4.0.0", "4.0.1", "4.1"]


@pytest.mark.parametrize(
    ("axis", "cases", "only", "published", "message"),
    [
        ("lob", ["both"], {}, None, "no axis"),
        ("lib", [], {}, None, "one case"),
        ("lib", ["mine"], {}, None, "does not need lib"),
        ("lib", ["both"], {"lib": ["2"]}, None, "two versions"),
        ("own", ["mine"], {}, "all", "neither a pip project"),
        ("cuda", ["both"], {}, "newest", "not a range"),
        ("cuda", ["both"], {}, ">99", "No release"),
    ],
)
def test_what_cannot_be_bisected_is_a_usage_error(matrix, axis, cases, only, published, message):
    with pytest.raises(UsageError, match=message):
        choose_search_space(matrix, axis, cases, only, published)
