// Lays the matrix out for the reader's choice of rows, columns and filters, by the rules of tables.py.
// A dimension is the index of an axis, or CASE. A place holds a version's index, or ANY, for each axis.

const data = JSON.parse(document.getElementById("page:data").textContent);
const ANY = -1;
const CASE = data.axes.length;

const project = (place, axes) => place.map((version, axis) => (axes.includes(axis) ? version : ANY));
const inOrder = (a, b) => a.map((value, at) => value - b[at]).find(Boolean) ?? 0;
const dimensionName = (dimension) => (dimension === CASE ? "case" : data.axes[dimension].name);
const valueName = (dimension, value) =>
  dimension === CASE ? data.cases[value].name : (data.axes[dimension].versions[value] ?? "any");
const describe = (place) =>
  place.flatMap((version, axis) => (version === ANY ? [] : `${dimensionName(axis)} ${valueName(axis, version)}`)).join(", ");

for (const kase of data.cases) {
  kase.byPlace = new Map(kase.results.map((number) => [String(data.results[number].place), number]));
  for (const number of kase.results) data.results[number].case = kase.name;
}

/** Returns the number of the result that holds for a case in a cell, or null. */
function findResult(kase, cell) {
  const found = kase.shapes.map((shape) => kase.byPlace.get(String(project(cell, shape))));
  return found.find((number) => number !== undefined) ?? null;
}

/** Returns one cell for each different combination of the given axes. */
function distinct(cells, axes) {
  return [...new Map(cells.map((cell) => [String(project(cell, axes)), cell])).values()];
}

/** A result that is in no cell goes in each row or column that agrees with it, or else in its own. */
function agreeing(listed, own) {
  const found = listed.filter((other) => own.every((value, at) => value === ANY || value === other[at]));
  return found.length ? found : [own];
}

/**
 * `across` lists the dimensions on the columns, `only` maps a dimension to the one value to show, and
 * `wanted` tells whether a result keeps its row. Each row maps a column's key to a result or null.
 */
function pivot({ across, only, wanted }) {
  const passes = (dimension, value) => (only.get(dimension) ?? value) === value;
  const cells = data.cells.filter((cell) => cell.every((version, axis) => passes(axis, version)));
  const cases = [...data.cases.keys()].filter((number) => passes(CASE, number));
  const casesAcross = across.includes(CASE);
  const neededByAny = [...new Set(cases.flatMap((number) => data.cases[number].needs))];
  const cellsByAxes = new Map();
  const rows = new Map();
  const columns = new Map();
  const down = (number) => (casesAcross ? neededByAny : data.cases[number].needs).filter((axis) => !across.includes(axis));
  const lineOf = (number, place) => [casesAcross ? ANY : number, ...project(place, down(number))];
  const columnOf = (number, place) => across.map((dimension) => (dimension === CASE ? number : place[dimension]));
  const put = (line, column, result) => {
    if (!rows.has(String(line))) rows.set(String(line), { line, squares: new Map() });
    rows.get(String(line)).squares.set(String(column), result);
    columns.set(String(column), column);
  };
  for (const number of cases) {
    const axes = [...down(number), ...across];
    if (!cellsByAxes.has(String(axes))) cellsByAxes.set(String(axes), distinct(cells, axes));
    for (const cell of cellsByAxes.get(String(axes))) {
      put(lineOf(number, cell), columnOf(number, cell), findResult(data.cases[number], cell));
    }
  }
  const listedLines = casesAcross ? [...rows.values()].map((row) => row.line) : [];
  const listedColumns = [...columns.values()];
  for (const number of cases) {
    for (const unplaced of data.cases[number].unplaced) {
      const { place } = data.results[unplaced];
      if (!place.every((version, axis) => version === ANY || passes(axis, version))) continue;
      for (const line of agreeing(listedLines, lineOf(number, place))) {
        for (const column of agreeing(listedColumns, columnOf(number, place))) put(line, column, unplaced);
      }
    }
  }
  return {
    columns: [...columns.values()].sort(inOrder),
    rows: [...rows.values()]
      .filter((row) => [...row.squares.values()].some(wanted))
      .sort((a, b) => inOrder(a.line, b.line)),
  };
}
