// Shows two picked results side by side, with what changes from the first to the second.

const comparison = document.querySelector(".comparison");
let picks = [];

function leakSentence(a, b) {
  if (!a.checked && !b.checked) return "Neither has a leak verdict.";
  if (!a.checked || !b.checked) return `Leaks are not compared: ${a.checked ? "B" : "A"} has no leak verdict.`;
  const [before, after] = [a, b].map((result) => result.verdict === "leak");
  if (before && after) return "Both leak.";
  if (before || after) return before ? "A leaks and B does not." : "B leaks and A does not.";
  return "Neither leaks.";
}

function timingSentence(a, b) {
  if (!a.timing || !b.timing) return "";
  if (a.gpu !== b.gpu) return "Timings are not compared across GPU models.";
  const ratio = b.timing.median / a.timing.median;
  const low = b.timing.interval[0] / a.timing.interval[1];
  const high = b.timing.interval[1] / a.timing.interval[0];
  const figure = (value) => (value < 10 ? value.toPrecision(3) : value.toFixed(0));
  const noise = low <= 1 && 1 <= high ? ", which is within the noise" : "";
  return `B takes ${figure(ratio)} times as long as A (${figure(low)} to ${figure(high)})${noise}.`;
}

function differences(a, b) {
  return ["driver", "host"].filter((key) => a[key] && b[key] && a[key] !== b[key]).map((key) => `The ${key} differs.`);
}

const FACTS = [
  ["case", (result) => result.case],
  ["cell", (result) => describe(result.place) || "any version"],
  ["verdict", (result) => result.verdict],
  ["leaks", (result) => result.leaks.join("; ")],
  ["timing", ({ timing }) => (timing ? `${timing.steady}; first call ${timing.first}` : "")],
  ["GPU", (result) => [result.gpu, result.driver].filter(Boolean).join(", driver ")],
];

function sideBySide(a, b) {
  const links = picks.map((number, at) => element("td", {}, [element("a", { href: tiles.get(number).hash }, [`${"AB"[at]} in full`])]));
  const rows = FACTS.filter(([, of]) => of(a) || of(b)).map(([name, of]) =>
    element("tr", { className: of(a) === of(b) ? "same" : "" }, [
      element("th", { scope: "row" }, [name]),
      ...[a, b].map((result) => element("td", {}, [of(result)])),
    ]),
  );
  const sentences = [leakSentence(a, b), timingSentence(a, b), ...differences(a, b)].filter(Boolean);
  return [element("p", {}, [sentences.join(" ")]), element("table", {}, [element("tr", {}, [element("th"), ...links]), ...rows])];
}

function showPicks() {
  for (const tile of grid.querySelectorAll("[data-pick]")) delete tile.dataset.pick;
  picks.forEach((number, at) => {
    for (const tile of grid.querySelectorAll(`[data-result="${number}"]`)) tile.dataset.pick = "AB"[at];
  });
  const [a, b] = picks.map((number) => data.results[number]);
  const prompt = a ? "Now pick the result to compare it with." : "Pick two results in the matrix.";
  comparison.replaceChildren(...(b ? sideBySide(a, b) : [element("p", {}, [prompt])]));
}

/** Picking a picked result drops it, and a third pick takes the place of the second. */
function pick(number) {
  picks = picks.includes(number) ? picks.filter((other) => other !== number) : [...picks.slice(0, 1), number];
  showPicks();
}

function setComparing(on) {
  comparison.hidden = !on;
  if (!on) picks = [];
  showPicks();
}
