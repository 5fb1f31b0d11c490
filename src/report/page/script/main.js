// Makes the filter, the plot, the table and the pictures follow each other.

import { find, make } from "./dom.js";
import { Filter } from "./filter.js";
import { readHits } from "./hits.js";
import { Plot } from "./plot.js";
import { Table } from "./table.js";

/** @import { Hit } from "./hits.js" */

const MAX_NEIGHBOURS = 30;
const ZOOM_STEP = 5;

const allHits = readHits();
const byNumber = new Map(allHits.map((hit) => [hit.number, hit]));
const chosenBox = find("#chosen", HTMLElement);
const filter = new Filter(refresh);
const table = new Table();
const plot = new Plot(choose, (ranges) => filter.setRanges(ranges));
let shownHits = allHits;
/** @type {Hit | undefined} */
let chosenHit;

function refresh() {
  const passes = filter.test();
  shownHits = allHits.filter(passes);
  plot.show(shownHits, filter.ranges());
  table.show(shownHits);
  for (const section of document.querySelectorAll("main > section")) {
    const hit = byNumber.get(Number(section.id.replace("hit-", "")));
    section.toggleAttribute("hidden", !hit || !passes(hit));
  }
  if (chosenHit && passes(chosenHit)) table.choose(chosenHit);
  else choose([]);
}

/**
 * Shows the first of these hits under the plot, and offers the others.
 * @param {Hit[]} hits
 */
function choose([hit, ...others]) {
  chosenHit = hit;
  plot.choose(hit);
  chosenBox.replaceChildren();
  if (!hit) return;
  table.choose(hit);
  if (others.length > 0) {
    const links = others
      .slice(0, MAX_NEIGHBOURS)
      .flatMap(({ number }) => [make("a", { href: `#hit-${number}` }, String(number)), " "]);
    chosenBox.append(
      make("p", {}, `Other hits near the click: ${others.length}. Zoom in, or choose: `, ...links),
    );
  }
  const drawn = document.getElementById(`hit-${hit.number}`);
  const undrawn = [
    make("h3", {}, `Hit ${hit.number}. ${hit.kind} at ${hit.hz.toFixed(2)} Hz`),
    make(
      "p",
      {},
      "It has no picture. The command's filters and --pictures choose those. ",
      make("a", { href: `#row-${hit.number}` }, "Back to its row"),
    ),
  ];
  chosenBox.append(
    make(
      "section",
      { tabIndex: -1 },
      ...(drawn ? Array.from(drawn.children, (child) => child.cloneNode(true)) : undrawn),
    ),
  );
}

/**
 * Follows a link to a hit's pictures or to its row, and says whether it was one.
 * @param {string} fragment
 */
function follow(fragment) {
  const [, place, number] = fragment.match(/^#(hit|row)-(\d+)$/) ?? [];
  const hit = byNumber.get(Number(number));
  if (!hit) return false;
  if (!shownHits.includes(hit)) filter.clear();
  choose([hit]);
  find(place === "hit" ? "#chosen section" : `#row-${hit.number} a`, HTMLElement).focus();
  return true;
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (link && follow(link.hash)) event.preventDefault();
});
find("#zoom-in", HTMLElement).addEventListener("click", () => filter.setRanges(plot.scaled(1 / ZOOM_STEP)));
find("#zoom-out", HTMLElement).addEventListener("click", () => filter.setRanges(plot.scaled(ZOOM_STEP)));
addEventListener("resize", () => plot.show(shownHits, filter.ranges()));
refresh();
follow(location.hash);
