// The table of hits, which sorts by any column and shows one page at a time.

import { find, make } from "./dom.js";

/** @import { Hit } from "./hits.js" */
/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(hit: Hit) => number | string | null} value What it sorts by.
 * @property {(value: number) => string} [format] A column with none holds text.
 * @property {boolean} [isHighestFirst]
 */

const PAGE_ROWS = 200;
const UNIX_EPOCH_JD = 2440587.5;

/** @type {(decimals: number) => (value: number) => string} */
const fixed = (decimals) => (value) => value.toFixed(decimals);
/** @param {number} jd */
const utc = (jd) => new Date(Math.round((jd - UNIX_EPOCH_JD) * 864e5)).toJSON() ?? `JD ${jd}`;
/** @param {Hit} hit */
const offTarget = (hit) => (hit.isOff === null ? null : hit.isOff ? `yes, in ${hit.offScan}` : "no");

/** @type {Column[]} */
const COLUMNS = [
  { heading: "hit", value: (hit) => hit.number, format: String },
  { heading: "kind", value: (hit) => (hit.isBest ? `best ${hit.kind}` : hit.kind) },
  {
    heading: "strength (×\u00a0threshold)",
    value: (hit) => hit.strength,
    format: fixed(2),
    isHighestFirst: true,
  },
  { heading: "frequency (Hz)", value: (hit) => hit.hz, format: fixed(2) },
  { heading: "drift (Hz/s)", value: (hit) => hit.drift, format: fixed(4) },
  { heading: "time (UTC)", value: (hit) => hit.timeJd, format: utc },
  { heading: "power (×\u00a0noise)", value: (hit) => hit.power, format: fixed(2), isHighestFirst: true },
  { heading: "width (Hz)", value: (hit) => hit.widthHz, format: fixed(3) },
  { heading: "period or delay (s)", value: (hit) => hit.seconds, format: fixed(4) },
  { heading: "detections", value: (hit) => hit.detections, format: String, isHighestFirst: true },
  { heading: "candidate", value: (hit) => hit.candidate, format: String },
  { heading: "off target", value: offTarget },
  { heading: "target", value: (hit) => hit.target },
  { heading: "scan", value: (hit) => hit.scan },
  { heading: "notes", value: (hit) => hit.notes },
];

export class Table {
  #body = find("#rows tbody", HTMLTableSectionElement);
  #previous = find("#previous", HTMLButtonElement);
  #next = find("#next", HTMLButtonElement);
  /** @type {Hit[]} */
  #hits = [];
  /** @type {Hit | undefined} */
  #chosen;
  #page = 0;
  /** @type {{ column: Column, sign: number } | undefined} */
  #order;

  constructor() {
    const row = find("#rows thead tr", HTMLTableRowElement);
    for (const column of COLUMNS) {
      const heading = make(
        "th",
        { className: column.format ? "" : "text" },
        make("button", {}, column.heading),
      );
      heading.addEventListener("click", () => {
        const sign = this.#order?.column === column ? -this.#order.sign : column.isHighestFirst ? -1 : 1;
        for (const other of row.cells) other.ariaSort = null;
        heading.ariaSort = sign > 0 ? "ascending" : "descending";
        this.#order = { column, sign };
        this.show(this.#hits);
      });
      row.append(heading);
    }
    this.#previous.addEventListener("click", () => this.#turnTo(this.#page - 1));
    this.#next.addEventListener("click", () => this.#turnTo(this.#page + 1));
  }

  /** @param {Hit[]} hits */
  show(hits) {
    this.#hits = this.#order ? sorted(hits, this.#order.column, this.#order.sign) : hits;
    this.#turnTo(0);
  }

  /**
   * Marks a hit's row, and brings it into the table's view without moving the page.
   * @param {Hit} hit
   */
  choose(hit) {
    const page = Math.floor(this.#hits.indexOf(hit) / PAGE_ROWS);
    this.#chosen = hit;
    if (page !== this.#page) this.#turnTo(page);
    const [row, box] = [find(`#row-${hit.number}`, HTMLElement), find(".scroll:has(#rows)", HTMLElement)];
    for (const other of this.#body.rows) other.ariaCurrent = other === row ? "true" : null;
    box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }

  /** @param {number} page */
  #turnTo(page) {
    const [first, count] = [page * PAGE_ROWS, this.#hits.length];
    if (page < 0 || (page > 0 && first >= count)) return;
    const shown = this.#hits.slice(first, first + PAGE_ROWS);
    this.#page = page;
    this.#body.replaceChildren(...shown.map((hit) => rowOf(hit, hit === this.#chosen)));
    find(".scroll:has(#rows)", HTMLElement).scrollTop = 0;
    this.#previous.disabled = page === 0;
    this.#next.disabled = first + shown.length === count;
    find("#count", HTMLOutputElement).value =
      count > 0 ? `${first + 1} to ${first + shown.length} of ${count}` : "No hits";
  }
}

/**
 * Empty cells go last, and equal ones go by strength.
 * @type {(hits: Hit[], column: Column, sign: number) => Hit[]}
 */
function sorted(hits, column, sign) {
  // Comparing texts is slow, so each is first given its place among the different ones.
  const texts = column.format ? [] : [...new Set(hits.map(column.value))].map(String);
  const places = new Map(
    texts.sort(new Intl.Collator("en", { numeric: true }).compare).map((text, place) => [text, place]),
  );
  const keyed = hits.map((hit) => {
    const value = column.value(hit);
    return {
      hit,
      key: value === null ? Number.MAX_VALUE : sign * (places.get(String(value)) ?? Number(value)),
    };
  });
  return keyed.sort((a, b) => a.key - b.key || a.hit.number - b.hit.number).map(({ hit }) => hit);
}

/** @type {(hit: Hit, isChosen: boolean) => HTMLTableRowElement} */
function rowOf(hit, isChosen) {
  const cells = COLUMNS.slice(1).map(({ value, format }) => {
    const own = value(hit);
    return make(
      "td",
      { className: format ? "" : "text" },
      typeof own === "number" && format ? format(own) : String(own ?? ""),
    );
  });
  const link = make("a", { href: `#hit-${hit.number}` }, String(hit.number));
  const row = {
    id: `row-${hit.number}`,
    className: hit.isOff ? "off" : "",
    ariaCurrent: isChosen ? "true" : null,
  };
  return make("tr", row, make("td", {}, link), ...cells);
}
