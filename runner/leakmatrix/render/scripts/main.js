// Connects the controls to the matrix, and opens and closes a result without losing the reader's place.

const form = document.querySelector(".controls");
const field = (name) => form.elements.namedItem(name);
const scroller = grid.parentElement;
// A phone shows this many columns without scrolling sideways.
const PHONE_COLUMNS = 4;
let opener = null;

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
  const timedOnly = Boolean(field("timing")?.checked);
  return (number) => {
    const result = data.results[number];
    if (!result) return !findingsOnly && !timedOnly && !words.length;
    if ((findingsOnly && !result.finding) || (timedOnly && !result.timing)) return false;
    result.text ??= [result.case, describe(result.place), result.verdict, ...result.leaks].join(" ").toLowerCase();
    return words.every((word) => result.text.includes(word));
  };
}

function update(changed) {
  if (changed !== "compare") {
    draw(readChoice());
    resetTabStop();
    markOpenResult();
  }
  form.parentElement.classList.toggle("timing", Boolean(field("timing")?.checked));
  setComparing(field("compare").checked);
}

function frameIfTooWide() {
  const tooWide = grid.offsetWidth > scroller.offsetWidth;
  scroller.classList.toggle("too-wide", tooWide);
  scroller.classList.toggle("fits", !tooWide);
}

/** On a phone, starts with the inner column axes on the rows, so that there is less to scroll sideways. */
function narrowForPhone() {
  const across = [...data.across];
  while (across.length > 1 && distinct(data.cells, across).length > PHONE_COLUMNS) {
    const [rows, columns] = form.querySelector(`[data-dimension="${across.pop()}"]`).elements.side.options;
    columns.defaultSelected = false;
    rows.defaultSelected = true;
  }
  update();
}

function markOpenResult() {
  for (const tile of grid.querySelectorAll(".tile")) tile.classList.toggle("current", tile.hash === location.hash);
}

function closeResult() {
  const back = opener?.isConnected ? opener : grid.querySelector(".current");
  // A fragment that names nothing ends :target and leaves the page scrolled where it is.
  location.hash = "page:closed";
  back?.focus();
}

form.addEventListener("input", (event) => update(event.target.name));
form.addEventListener("reset", () => setTimeout(update));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", markOpenResult);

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
  if (document.querySelector(".result:target")) closeResult();
  else if (field("compare").checked) field("compare").click();
});

const sizes = new ResizeObserver(() => requestAnimationFrame(frameIfTooWide));
sizes.observe(grid);
sizes.observe(scroller);

form.hidden = false;
if (ON_PHONE) narrowForPhone();
resetTabStop();
markOpenResult();
