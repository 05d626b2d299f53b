import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from leakmatrix.render.matrix import Matrix
from leakmatrix.render.tables import across_for_all, table_of, tables_by_needs
from tests.builders import make_result, make_run
from tests.render import samples

AXES = {"a": ["1", "2", "10"], "b": ["1", "2"], "c": ["1", "2"]}
CELLS = [dict(zip(AXES, versions, strict=True)) for versions in itertools.product(*AXES.values())]


@settings(deadline=None, max_examples=60)
@given(
    cells=st.lists(st.sampled_from(CELLS), min_size=1, unique_by=str),
    needs=st.lists(st.sets(st.sampled_from(list(AXES))), min_size=1, max_size=3),
    max_columns=st.integers(1, 12),
)
def test_each_square_holds_the_result_of_its_row_and_column(cells, needs, max_columns):
    results = [
        make_result(f"case{at}", dict(versions))
        for at, axes in enumerate(needs)
        for versions in {tuple((axis, cell[axis]) for axis in sorted(axes)) for cell in cells}
    ]
    matrix = Matrix(make_run(results, axes=AXES, cells=cells))
    for tables in ([whole_table(matrix, max_columns)], [t for t, _ in tables_by_needs(matrix, max_columns)]):
        shown = set()
        for table, row in ((each, row) for each in tables for row in each.rows):
            assert len(table.columns) <= max_columns
            squares = [square for square in row.squares for _ in range(square.span)]
            for column, square in zip(table.columns, squares, strict=True):
                here = dict(row.versions) | dict(zip(table.axis_names, column, strict=True))
                assert square.exists == any(here.items() <= cell.items() for cell in cells)
                if square.exists:
                    assert square.entry.result.case == row.case.name
                    assert square.entry.result.cell.items() <= here.items()
                    shown.add(square.entry.number)
        assert len(shown) == len(results)


def whole_table(matrix, max_columns):
    return table_of(matrix, list(matrix.cases.values()), across_for_all(matrix, max_columns))


def test_a_shared_result_counts_its_cells():
    entries = Matrix(samples.small_run()).entries
    twins = [(entry.cells, entry.shared_over) for entry in entries if entry.result.case == "twin"]
    assert twins == [(2, ("dnn",)), (3, ("dnn",)), (3, ("dnn",))]
    assert entries[0].shared_over == ()


def test_the_gpu_model_is_an_axis_only_among_several():
    assert [axis.name for axis in Matrix(samples.small_run()).axes] == ["kit", "dnn"]
    wrap, compile_ = whole_table(Matrix(samples.two_gpu_run()), 20).rows
    assert [square.entry.result.gpu for square in wrap.squares] == ["Model A", "Model B", "Model A", None]
    assert [square.span for square in compile_.squares] == [2, 2]


def test_no_result_is_lost_for_being_unlisted():
    rows = whole_table(Matrix(samples.ragged_run()), 20).rows
    assert {square.entry.number for row in rows for square in row.squares if square.entry} == {0, 1, 2, 3}
    (pending,) = (row for row in rows if row.case.name == "pending")
    assert [(s.exists, s.entry) for s in pending.squares].count((True, None)) == 2


def test_a_conflicting_combination_adds_nothing_to_other_cases():
    table = whole_table(Matrix(samples.conflicting_run()), 20)
    assert (table.axis_names, len(table.columns)) == (["kit", "vision"], 4)
    assert [row.case.name for row in table.rows] == ["handle", "handle", "wrap", "twin", "unfit", "unfit"]
    assert [(s.entry.result.status, s.span) for s in table.rows[1].squares] == [("skipped", 2), ("clean", 2)]
    assert all(square.entry for row in table.rows for square in row.squares if square.exists)
