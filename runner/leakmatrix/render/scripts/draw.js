// Filters the panels, and draws the single table from pivot.js with copies of the panels' tiles.

// With more columns than this, the screen has room only for compact tiles.
const DENSE_ABOVE = matchMedia("(max-width: 40rem)").matches ? 3 : 10;
// A browser takes seconds to lay out one table with more squares than this.
const MAX_SQUARES = 3000;
const NO_MATCH = "No result matches these filters.";

const matrix = document.querySelector(".matrix");
const panels = matrix.querySelector(".panels");
const single = matrix.querySelector(".single .grid");
const tiles = new Map([...panels.querySelectorAll(".tile")].map((tile) => [Number(tile.dataset.result), tile]));
const shownTiles = () => [...(panels.hidden ? single : panels).querySelectorAll("tr:not([hidden]) .tile")];

/** Hides the rows and panels without a wanted result, and returns a sentence if none is left. */
function filterPanels(wanted) {
  for (const panel of panels.children) {
    const rows = [...panel.querySelectorAll("tbody tr")];
    for (const row of rows) {
      const own = [...row.querySelectorAll(".tile")];
      const kept = own.filter((tile) => !tile.classList.toggle("faint", !wanted(Number(tile.dataset.result))));
      row.hidden = own.length ? !kept.length : !wanted(null);
    }
    panel.hidden = rows.every((row) => row.hidden);
  }
  return [...panels.children].every((panel) => panel.hidden) ? NO_MATCH : "";
}

/** Children that are strings become text, never markup. */
function element(tag, properties, children = []) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

/** Joins neighbours with the same key into [item, count] pairs. Items without a key stay apart. */
function joinRuns(items, keyOf) {
  const runs = [];
  for (const item of items) {
    const last = runs.at(-1);
    if (last && keyOf(item) != null && keyOf(last[0]) === keyOf(item)) last[1] += 1;
    else runs.push([item, 1]);
  }
  return runs;
}

function headingRow(dimension, level, columns) {
  const runs = joinRuns(columns, (column) => String(column.slice(0, level + 1)));
  return element("tr", {}, [
    element("th", { scope: "row" }, [dimensionName(dimension)]),
    ...runs.map(([column, colSpan]) => element("th", { scope: "col", colSpan }, [valueName(dimension, column[level])])),
  ]);
}

function square(number, wanted) {
  if (number === null) return element("span", { className: "missing" }, ["not run"]);
  if (number === undefined) {
    return element("span", { className: "absent" }, [element("span", { className: "unseen" }, ["no such combination"])]);
  }
  const tile = tiles.get(number).cloneNode(true);
  tile.tabIndex = -1;
  tile.classList.toggle("faint", !wanted(number));
  return tile;
}

function bodyRow({ line: [kase, ...place], squares }, previous, columns, wanted) {
  const label = [element("b", {}, [kase === ANY ? "" : valueName(CASE, kase)]), " ", element("span", {}, [describe(place)])];
  const runs = joinRuns(columns.map((column) => squares.get(String(column))), (number) => number);
  return element("tr", { className: previous?.line[0] === kase ? "" : "first" }, [
    element("th", { scope: "row" }, [element("div", {}, label)]),
    ...runs.map(([number, colSpan]) => element("td", { colSpan }, [square(number, wanted)])),
  ]);
}

/** Returns a sentence about what is not shown. */
function draw(choice) {
  const { columns, rows } = pivot(choice);
  const shown = rows.slice(0, Math.ceil(MAX_SQUARES / Math.max(columns.length, 1)));
  single.replaceChildren(
    element("thead", {}, choice.across.map((dimension, level) => headingRow(dimension, level, columns))),
    element("tbody", {}, shown.map((row, at) => bodyRow(row, shown[at - 1], columns, choice.wanted))),
  );
  single.classList.toggle("dense", columns.length > DENSE_ABOVE);
  const cut = shown.length < rows.length ? `Showing ${shown.length} of ${rows.length} rows. Filter to see the others.` : "";
  return rows.length ? cut : NO_MATCH;
}
