// The matrix is one stop for the Tab key, and the arrow keys move inside it, also from panel to panel.

let tabStop = null;

function moveTabStop(tile) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = tile;
  if (tile) tile.tabIndex = 0;
}

const tilesOf = (row) => [...row.querySelectorAll(".tile")];

/** Returns the tile of the next row, up or down, that is nearest in its place within the row. */
function tileInNextRow(tile, direction) {
  const rows = [...new Set(shownTiles().map((each) => each.closest("tr")))];
  const row = rows[rows.indexOf(tile.closest("tr")) + direction];
  const distance = (other) => Math.abs(other.parentElement.offsetLeft - tile.parentElement.offsetLeft);
  return row ? tilesOf(row).sort((a, b) => distance(a) - distance(b))[0] : tile;
}

function tileAfterKey(tile, key) {
  const row = tilesOf(tile.closest("tr"));
  switch (key) {
    case "ArrowLeft": return row[row.indexOf(tile) - 1] ?? tile;
    case "ArrowRight": return row[row.indexOf(tile) + 1] ?? tile;
    case "ArrowUp": return tileInNextRow(tile, -1);
    case "ArrowDown": return tileInNextRow(tile, 1);
    case "Home": return row[0];
    case "End": return row.at(-1);
    default: return null;
  }
}

for (const tile of tiles.values()) tile.tabIndex = -1;
matrix.addEventListener("focusin", ({ target }) => target.matches(".tile") && moveTabStop(target));
matrix.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || !event.target.matches(".tile")) return;
  const next = tileAfterKey(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});
