// Opens and closes a result without losing the reader's place. A large run keeps its results compressed.

const packed = JSON.parse(document.getElementById("page:packed")?.textContent ?? "null");
let opener = null;

async function unpack(number) {
  const bytes = Uint8Array.from(atob(packed.chunks[Math.floor(number / packed.length)]), (character) => character.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const markup = (await new Response(text).json())[number % packed.length];
  return Object.assign(document.createElement("template"), { innerHTML: markup }).content.firstElementChild;
}

async function showOpenResult() {
  const { hash } = location;
  const number = hash ? [...tiles.keys()].find((each) => tiles.get(each).hash === hash) : undefined;
  for (const tile of matrix.querySelectorAll(".current")) tile.classList.remove("current");
  for (const tile of matrix.querySelectorAll(`[data-result="${number}"]`)) tile.classList.add("current");
  if (!packed) return;
  const article = number === undefined ? null : await unpack(number);
  if (hash !== location.hash) return;
  document.querySelector(".result")?.remove();
  if (!article) return;
  article.classList.add("open");
  document.body.append(article);
  article.focus();
}

function closeResult() {
  const back = opener?.isConnected ? opener : shownTiles().find((tile) => tile.matches(".current"));
  // A fragment that names nothing ends :target and leaves the page scrolled where it is.
  location.hash = "page:closed";
  back?.focus();
}

addEventListener("hashchange", showOpenResult);
