// Connects the controls to the matrix.

const form = document.querySelector(".controls");
const field = (name) => form.elements.namedItem(name);
const view = () => field("view")?.value ?? "verdict";

function readChoice() {
  const only = new Map();
  const across = [];
  for (const box of form.querySelectorAll(".dimension")) {
    const dimension = Number(box.dataset.dimension);
    if (box.elements.only.value) only.set(dimension, Number(box.elements.only.value));
    if (box.elements.side.value === "columns") across.push(dimension);
  }
  const rank = (dimension) => (data.across.includes(dimension) ? data.across.indexOf(dimension) : CASE);
  across.sort((a, b) => rank(a) - rank(b));
  return { across, only, wanted: readFilter() };
}

function readFilter() {
  const words = field("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const findingsOnly = field("findings").checked;
  const measure = view() === "verdict" ? null : view();
  return (number) => {
    const result = data.results[number];
    if (!result) return !findingsOnly && !measure && !words.length;
    if ((findingsOnly && !result.finding) || (measure && !result.figures[measure])) return false;
    result.text ??= [result.case, describe(result.place), result.verdict, result.figures.leak].join(" ").toLowerCase();
    return words.every((word) => result.text.includes(word));
  };
}

function update(changed) {
  const isSingle = field("single").checked;
  if (changed !== "compare") {
    matrix.dataset.view = view();
    panels.hidden = isSingle;
    single.parentElement.hidden = form.querySelector(".dimensions").hidden = !isSingle;
    single.replaceChildren();
    document.querySelector(".empty").textContent = isSingle ? draw(readChoice()) : filterPanels(readFilter());
    moveTabStop(shownTiles()[0]);
  }
  setComparing(field("compare").checked);
}

form.addEventListener("input", (event) => update(event.target.name));
form.addEventListener("submit", (event) => event.preventDefault());

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link?.matches(".close")) {
    event.preventDefault();
    closeResult();
  } else if (link?.matches(".tile") && field("compare").checked) {
    event.preventDefault();
    pick(Number(link.dataset.result));
  } else if (link && !link.closest(".result")) {
    opener = link;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  if (document.querySelector(".result:target, .result.open")) closeResult();
  else if (field("compare").checked) field("compare").click();
});

form.hidden = false;
moveTabStop(shownTiles()[0]);
showOpenResult();
