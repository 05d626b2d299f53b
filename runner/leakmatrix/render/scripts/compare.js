// Compares two stacks on all four measurements, with the judgements that page_data.py made in advance.

const MEASURES = { leak: "Leaks", timing: "Time", memory: "Memory", output: "Output" };
const DIRECTIONS = ["worse", "unknown", "better", "same"];
// A longer table is no longer read, and its worst rows come first.
const MAX_COMPARED_ROWS = 200;

const comparison = document.querySelector(".comparison");
const choices = [...comparison.querySelectorAll(".stack-choice")].map((side) => [...side.elements]);
const stackOf = (side) => choices[side].map((select) => Number(select.value));
let nextPick = 0;

function choose(side, place) {
  place.forEach((version, axis) => version === ANY || (choices[side][axis].value = version));
}

/** A case with very many results has no judgements, so only a leak that comes or goes is called. */
function directionOfVerdicts(...numbers) {
  const [before, after] = numbers.map((number) => data.results[number]);
  if (!before?.figures.leak || !after?.figures.leak) return "unknown";
  if (after.leaks) return before.leaks ? "unknown" : "worse";
  if (Object.keys({ ...before.figures, ...after.figures }).length > 1) return "unknown";
  return before.leaks ? "better" : "same";
}

function compareCase(kase, stacks) {
  const [a, b] = stacks.map((stack) => findResult(kase, stack));
  const judged = data.pairs[`${a} ${b}`]?.map((at) => data.judgements[at]);
  const direction = judged ? DIRECTIONS.find((word) => judged.some((each) => each[1] === word)) : directionOfVerdicts(a, b);
  const isAffected = kase.needs.some((axis) => stacks[0][axis] !== stacks[1][axis]);
  return { kase, a, b, judged, direction, isAffected };
}

function judgement([, direction, kind, text]) {
  return element("p", { className: `is-${direction}` }, [element("b", {}, [kind]), " ", text]);
}

function measureCell({ a, b, judged }, measure) {
  const own = judged?.filter((each) => each[0] === measure) ?? [];
  const [before, after] = [a, b].map((number) => data.results[number].figures[measure]);
  const figures = !judged && (before || after) ? `${before ?? "not measured"} → ${after ?? "not measured"}` : "not checked";
  const cell = element("td", {}, own.length ? own.map(judgement) : [element("p", { className: "aside" }, [figures])]);
  cell.dataset.title = MEASURES[measure];
  return cell;
}

function comparedRow(row) {
  const name = row.b === null ? row.kase.name : element("a", { href: tiles.get(row.b).hash }, [row.kase.name]);
  const whole = row.judged?.filter(([measure]) => !measure).map(judgement) ?? [];
  if (row.a === null || row.b === null) {
    whole.push(`There is no result ${row.a === row.b ? "for either stack" : row.a === null ? "before" : "after"}.`);
  }
  const cells = whole.length ? [element("td", { colSpan: 4 }, whole)] : Object.keys(MEASURES).map((m) => measureCell(row, m));
  return element("tr", {}, [element("th", { scope: "row" }, [name]), ...cells]);
}

function comparedSentence(rows) {
  const cases = (count) => `${count} case${count === 1 ? "" : "s"}`;
  const count = (direction) => rows.filter((row) => row.direction === direction).length;
  const clauses = [
    [count("worse"), "worse"],
    [count("better"), "better"],
    [count("same"), "unchanged in what was checked"],
    [count("unknown"), "not judged"],
  ];
  const parts = clauses.filter(([number]) => number).map(([number, words]) => `${cases(number)} ${words}`);
  return rows.length ? `${parts.join(", ")}.` : "No case needs an axis on which these stacks differ. Pick two tiles, or choose versions.";
}

function compareCommand(stacks) {
  const quote = (word) => (/^[\w.,=+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const axes = [...data.axes.keys()].filter((axis) => !data.axes[axis].isGpu);
  const [from, to] = stacks.map((stack) => quote(axes.map((axis) => `${dimensionName(axis)}=${valueName(axis, stack[axis])}`).join()));
  return `leakmatrix compare --from ${from} --to ${to}`;
}

function markStacks(rows) {
  for (const tile of matrix.querySelectorAll("[data-pick]")) delete tile.dataset.pick;
  const sides = new Map(rows.flatMap(({ a, b }) => [[a, "From"], [b, "To"]]));
  for (const tile of sides.size ? shownTiles() : []) {
    if (sides.has(Number(tile.dataset.result))) tile.dataset.pick = sides.get(Number(tile.dataset.result));
  }
}

function showComparison() {
  const stacks = [stackOf(0), stackOf(1)];
  const rows = comparison.hidden ? [] : data.cases.map((kase) => compareCase(kase, stacks)).filter((row) => row.isAffected);
  rows.sort((x, y) => DIRECTIONS.indexOf(x.direction) - DIRECTIONS.indexOf(y.direction));
  markStacks(rows);
  const heading = element("tr", {}, ["Case", ...Object.values(MEASURES)].map((title) => element("th", { scope: "col" }, [title])));
  const isPartial = rows.some((row) => !row.judged && row.a !== null && row.b !== null);
  const table = element("table", {}, [heading, ...rows.slice(0, MAX_COMPARED_ROWS).map(comparedRow)]);
  const hint = isPartial ? "A case with very many results shows only its figures here. This judges them: " : "In a terminal: ";
  const command = element("p", { className: "aside" }, [hint, element("code", { className: "command" }, [compareCommand(stacks)])]);
  comparison.querySelector(".answer").replaceChildren(element("h2", {}, [comparedSentence(rows)]), ...(rows.length ? [table, command] : []));
}

/** The first tile chooses both stacks, so that the second changes only the axes of its own case. */
function pick(number) {
  const { place } = data.results[number];
  const cell = data.cells.findLast((other) => place.every((version, axis) => version === ANY || version === other[axis]));
  if (nextPick === 0) choose(0, cell ?? place);
  choose(1, nextPick === 0 ? stackOf(0) : place);
  nextPick = 1 - nextPick;
  showComparison();
  if (nextPick) for (const tile of matrix.querySelectorAll(`[data-result="${number}"]`)) tile.dataset.pick = "From";
}

function setComparing(on) {
  comparison.hidden = !on;
  nextPick = 0;
  showComparison();
}

comparison.addEventListener("input", showComparison);
const ordered = [...data.cells].sort(inOrder);
if (ordered.length) [ordered[0], ordered.at(-1)].forEach((cell, side) => choose(side, cell));
