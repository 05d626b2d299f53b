// The matrix is one stop for the Tab key, and the arrow keys move inside it.

function resetTabStop() {
  grid.querySelectorAll(".tile").forEach((tile, at) => (tile.tabIndex = at ? -1 : 0));
}

function moveTabStop(tile) {
  grid.querySelector('[tabindex="0"]').tabIndex = -1;
  tile.tabIndex = 0;
}

/** Returns the nearest tile in the next row, up or down, that has any tiles. */
function tileInNextRow(tile, direction) {
  const { left } = tile.getBoundingClientRect();
  const distance = (other) => {
    const box = other.getBoundingClientRect();
    return Math.max(box.left - left, left - box.right + 8, 0);
  };
  for (let row = tile.closest("tr")[direction]; row; row = row[direction]) {
    const [nearest] = [...row.querySelectorAll(".tile")].sort((a, b) => distance(a) - distance(b));
    if (nearest) return nearest;
  }
  return tile;
}

function tileAfterKey(tile, key) {
  const row = [...tile.closest("tr").querySelectorAll(".tile")];
  switch (key) {
    case "ArrowLeft": return row[row.indexOf(tile) - 1] ?? tile;
    case "ArrowRight": return row[row.indexOf(tile) + 1] ?? tile;
    case "ArrowUp": return tileInNextRow(tile, "previousElementSibling");
    case "ArrowDown": return tileInNextRow(tile, "nextElementSibling");
    case "Home": return row[0];
    case "End": return row.at(-1);
    default: return null;
  }
}

grid.addEventListener("focusin", (event) => moveTabStop(event.target));
grid.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const next = tileAfterKey(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});
