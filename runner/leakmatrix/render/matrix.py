"""Places a run's results on its axes, and finds the result that holds for a case in a cell."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from leakmatrix.model.results import Result, Run

GPU_AXIS = "GPU model"

Place = tuple[int, ...]
"""A place holds the index of a version, or ANY, for each axis of the matrix."""

ANY = -1


@dataclass(frozen=True)
class Axis:
    name: str
    versions: list[str]


@dataclass(frozen=True)
class Entry:
    """A result with its position in the matrix."""

    number: int
    """Its index in `Run.results`."""
    result: Result
    place: Place
    cells: int
    """The number of cells that it holds for. It is 0 if its versions conflict or fit no other axis."""
    shared_over: tuple[str, ...]
    """The axes along which those cells differ. Empty if there is no measurement to share."""


@dataclass
class Case:
    name: str
    summary: str = ""
    control: str | None = None
    needs: frozenset[int] = frozenset()
    """The indices of the axes that the case needs."""
    entries: dict[Place, Entry] = field(default_factory=dict)
    shapes: list[frozenset[int]] = field(default_factory=list)
    """The sets of axes that its results have, largest first. For example, a skipped result has no GPU."""

    @property
    def is_skipped(self) -> bool:
        """Whether it has results, and all of them are `skipped`."""
        return {entry.result.status for entry in self.entries.values()} == {"skipped"}

    @property
    def unplaced(self) -> list[Entry]:
        """Its results that belong to no cell of the matrix."""
        return [entry for entry in self.entries.values() if not entry.cells]

    def find(self, place: Place) -> Entry | None:
        found = (self.entries.get(project(place, shape)) for shape in self.shapes)
        return next(filter(None, found), None)


def project(place: Place, axes: Collection[int]) -> Place:
    """Returns the place with ANY on every axis that is not in `axes`."""
    return tuple(version if axis in axes else ANY for axis, version in enumerate(place))


class Matrix:
    """A run as axes, cells and cases. With several GPU models, the model is one more axis.

    Cases that were skipped everywhere come last.
    """

    def __init__(self, run: Run) -> None:
        gpus = sorted({result.gpu for result in run.results if result.gpu})
        result_cells = [_cell_with_gpu(result, several_gpus=len(gpus) > 1) for result in run.results]
        cells = [cell | {GPU_AXIS: gpu} for cell in run.cells for gpu in gpus] if len(gpus) > 1 else run.cells
        self.axes = _axes(run.axes | {GPU_AXIS: gpus}, [*cells, *result_cells])
        self._indices = [{version: at for at, version in enumerate(axis.versions)} for axis in self.axes]
        self.cells = list(dict.fromkeys(map(self._place, cells)))
        self.cases = {
            info.name: Case(info.name, info.summary, info.control, self._axes_named(info.needs))
            for info in run.cases
        }
        self.entries = self._add_entries(run.results, [self._place(cell) for cell in result_cells])
        self.cases = dict(sorted(self.cases.items(), key=lambda item: item[1].is_skipped))

    def control_of(self, entry: Entry) -> Entry | None:
        """Returns the result of the case's control in the same cell."""
        name = self.cases[entry.result.case].control
        return self.cases[name].find(entry.place) if name in self.cases else None

    def _place(self, cell: dict[str, str]) -> Place:
        pairs = zip(self.axes, self._indices, strict=True)
        return tuple(indices[cell[axis.name]] if axis.name in cell else ANY for axis, indices in pairs)

    def _axes_named(self, names: Collection[str]) -> frozenset[int]:
        return frozenset(at for at, axis in enumerate(self.axes) if axis.name in names)

    def _add_entries(self, results: list[Result], places: list[Place]) -> list[Entry]:
        shapes = [frozenset(axis for axis, version in enumerate(place) if version != ANY) for place in places]
        covered = {shape: Counter(project(cell, shape) for cell in self.cells) for shape in set(shapes)}
        entries = []
        for number, (result, place, shape) in enumerate(zip(results, places, shapes, strict=True)):
            cells = covered[shape][place]
            ran = result.status not in ("skipped", "error")
            free = (axis for at, axis in enumerate(self.axes) if at not in shape and len(axis.versions) > 1)
            shared_over = tuple(axis.name for axis in free) if cells > 1 and ran else ()
            entries.append(Entry(number, result, place, cells, shared_over))
            case = self.cases.setdefault(result.case, Case(result.case))
            case.entries[place] = entries[-1]
            if shape not in case.shapes:
                case.shapes = sorted([*case.shapes, shape], key=len, reverse=True)
                case.needs |= shape
        return entries


def _cell_with_gpu(result: Result, *, several_gpus: bool) -> dict[str, str]:
    return result.cell | {GPU_AXIS: result.gpu} if several_gpus and result.gpu else result.cell


def _axes(listed: dict[str, list[str]], cells: list[dict[str, str]]) -> list[Axis]:
    """Returns the axes and versions that the cells use, in the listed order, with unlisted ones last."""
    used: dict[str, dict[str, None]] = {name: {} for name in listed}
    for cell in cells:
        for name, version in cell.items():
            used.setdefault(name, {})[version] = None
    return [
        Axis(name, list(dict.fromkeys(v for v in listed.get(name, ()) if v in versions) | versions))
        for name, versions in used.items()
        if versions
    ]
