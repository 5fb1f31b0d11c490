// Makes the filter, the plot, the table, the candidates, the pictures and the address follow each other.

import { remember, viewInAddress } from "./address.js";
import { Candidates } from "./candidates.js";
import { showChosen } from "./chosen.js";
import { columnsWith } from "./columns.js";
import { find } from "./dom.js";
import { Filter } from "./filter.js";
import { readData } from "./hits.js";
import { Marks } from "./marks.js";
import { Plot } from "./plot.js";
import { Table } from "./table.js";

/** @import { Hit } from "./hits.js" */

const ZOOM_STEP = 5;

const data = readData();
const byNumber = new Map(data.hits.map((hit) => [hit.number, hit]));
const marks = new Marks(data.hits);
const filter = new Filter((cause) => {
  applyFilter();
  choose(chosenHit && shownHits.includes(chosenHit) ? [chosenHit] : []);
  rememberView("hits", cause);
});
const table = new Table(columnsWith(marks), () => rememberView("table"));
const plot = new Plot(
  (hits) => {
    choose(hits);
    rememberView("hits");
  },
  (ranges) => filter.setRanges(ranges),
);
// The filter is not applied again, or a card would vanish while its note is being written.
const candidates = new Candidates(data, marks, () => table.turnTo(table.page));
let shownHits = data.hits;
/** @type {Hit | undefined} */
let chosenHit;

function applyFilter() {
  const passes = filter.test(marks);
  shownHits = data.hits.filter(passes);
  drawPlot();
  table.show(shownHits);
  candidates.show(shownHits);
  for (const section of document.querySelectorAll("main > section")) {
    const hit = byNumber.get(Number(section.id.replace("hit-", "")));
    section.toggleAttribute("hidden", !hit || !passes(hit));
  }
}

function drawPlot() {
  plot.show(shownHits, filter.ranges());
}

/**
 * Shows the first of these hits under the plot, and offers the others.
 * @param {Hit[]} hits
 */
function choose([hit, ...others]) {
  chosenHit = hit;
  plot.choose(hit);
  table.choose(hit);
  showChosen(hit, others, shownHits.includes(hit));
}

/**
 * Goes to a hit's pictures, to its row, to a candidate or to a heading.
 * @param {string} place
 */
function goTo(place) {
  const [, kind, number] = place.match(/^(hit|row|candidate)-(\d+)$/) ?? [];
  const hit = byNumber.get(Number(number));
  if (kind === "candidate") {
    candidates.open(Number(number));
  } else if (hit) {
    choose([hit]);
    const isToRow = kind === "row" && shownHits.includes(hit);
    find(isToRow ? `#row-${hit.number} a` : "#chosen section", HTMLElement).focus();
  } else {
    const element = document.getElementById(place);
    element?.scrollIntoView();
    element?.focus({ preventScroll: true });
  }
}

/** @type {(place: string, cause?: string) => void} */
function rememberView(place, cause) {
  const { settings } = filter;
  if (chosenHit && place !== `hit-${chosenHit.number}`) settings.set("hit", String(chosenHit.number));
  if (table.order !== 0) settings.set("sort", String(table.order));
  if (table.page > 0) settings.set("page", String(table.page + 1));
  remember({ place, settings }, cause);
}

function showAddress() {
  const { place, settings } = viewInAddress();
  filter.settings = settings;
  table.order = Number(settings.get("sort"));
  applyFilter();
  const hit = byNumber.get(Number(settings.get("hit")));
  choose(hit ? [hit] : []);
  table.turnTo(Number(settings.get("page") ?? 1) - 1);
  goTo(place);
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href^='#']") : null;
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goTo(link.hash.slice(1));
  rememberView(link.hash.slice(1));
});
find("#zoom-in", HTMLElement).addEventListener("click", () => filter.setRanges(plot.narrowed(ZOOM_STEP)));
find("#zoom-out", HTMLElement).addEventListener("click", () =>
  filter.setRanges(plot.widened(ZOOM_STEP, data.hits)),
);
addEventListener("popstate", showAddress);
addEventListener("resize", drawPlot);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPlot);
showAddress();
