// Draws a layout from pivot.js with the markup of templates/matrix.html, reusing the page's own tiles.

const ON_PHONE = matchMedia("(max-width: 40rem)").matches;
// With more columns than this, the screen has room only for compact tiles.
const DENSE_ABOVE = ON_PHONE ? 3 : 12;
// A browser takes seconds to lay out more squares than this.
const MAX_SQUARES = 60000;

const grid = document.querySelector(".grid");
const tiles = new Map([...grid.querySelectorAll(".tile")].map((tile) => [Number(tile.dataset.result), tile.cloneNode(true)]));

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

function draw(choice) {
  const { columns, rows } = pivot(choice);
  const shown = rows.slice(0, Math.ceil(MAX_SQUARES / Math.max(columns.length, 1)));
  grid.replaceChildren(
    element("thead", {}, choice.across.map((dimension, level) => headingRow(dimension, level, columns))),
    element("tbody", {}, shown.map((row, at) => bodyRow(row, shown[at - 1], columns, choice.wanted))),
  );
  grid.classList.toggle("dense", columns.length > DENSE_ABOVE);
  grid.hidden = !rows.length;
  const cut = shown.length < rows.length ? `Showing ${shown.length} of ${rows.length} rows. Filter to see the others.` : "";
  document.querySelector(".empty").textContent = rows.length ? cut : "No result matches these filters.";
}
