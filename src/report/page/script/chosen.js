// Shows the chosen hit under the plot.

import { filteredOut, hitLink } from "./candidates.js";
import { find, make } from "./dom.js";

/** @import { Hit } from "./hits.js" */

const MAX_NEIGHBOURS = 30;

/**
 * @param {Hit | undefined} hit
 * @param {Hit[]} others Those that were near the click that chose it.
 * @param {boolean} passesFilter
 */
export function showChosen(hit, others, passesFilter) {
  const box = find("#chosen", HTMLElement);
  box.replaceChildren();
  if (!hit) return;
  if (others.length > 0) {
    const links = others
      .slice(0, MAX_NEIGHBOURS)
      .flatMap(({ number }) => [make("a", { href: `#hit-${number}` }, String(number)), " "]);
    box.append(make("p", {}, `Other hits near the click: ${others.length}. Zoom in, or choose: `, ...links));
  }
  const drawn = document.getElementById(`hit-${hit.number}`);
  const parts = drawn ? Array.from(drawn.children, (child) => child.cloneNode(true)) : undrawn(hit);
  const notice = passesFilter ? [] : [filteredOut("hit")];
  box.append(make("section", { tabIndex: -1 }, ...notice, ...parts));
}

/** @param {Hit} hit */
function undrawn({ number, kind, hz, reason, decidedBy, candidate }) {
  const words = make("p", {}, reason);
  if (decidedBy !== null) words.append(" ", hitLink(decidedBy));
  words.append(". ");
  if (candidate !== null) {
    words.append(
      "It belongs to ",
      make("a", { href: `#candidate-${candidate}` }, `candidate ${candidate}`),
      ". ",
    );
  }
  words.append(
    "It has no picture. The command's filters and --pictures choose those. ",
    make("a", { href: `#row-${number}` }, "Back to its row"),
  );
  return [make("h3", {}, `Hit ${number}. ${kind} at ${hz.toFixed(2)} Hz`), words];
}
