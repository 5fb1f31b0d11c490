// The table of hits, which sorts by any column and shows one page at a time.

import { cellText } from "./columns.js";
import { find, make } from "./dom.js";
import { csvOf, download } from "./download.js";

/** @import { Column } from "./columns.js" */
/** @import { Hit } from "./hits.js" */

const PAGE_ROWS = 200;

export class Table {
  #body = find("#rows tbody", HTMLTableSectionElement);
  #headings = find("#rows thead tr", HTMLTableRowElement);
  #previous = find("#previous", HTMLButtonElement);
  #next = find("#next", HTMLButtonElement);
  #columns;
  /** @type {Hit[]} */
  #hits = [];
  /** @type {Hit | undefined} */
  #chosen;
  #page = 0;
  /** The column that it is sorted by, counted from 1. It is negative if the highest come first, and 0 for none. */
  #order = 0;

  /**
   * @param {Column[]} columns
   * @param {() => void} changed Is called when the reader has sorted it, or has turned its page.
   */
  constructor(columns, changed) {
    this.#columns = columns;
    for (const [index, column] of columns.entries()) {
      const button = make("button", {}, column.heading);
      const heading = make("th", { className: column.format ? "" : "text" }, button);
      heading.addEventListener("click", () => {
        const firstOrder = column.isHighestFirst ? -(index + 1) : index + 1;
        this.order = Math.abs(this.#order) === index + 1 ? -this.#order : firstOrder;
        this.show(this.#hits);
        changed();
      });
      this.#headings.append(heading);
    }
    /** @param {number} pages */
    const turn = (pages) => {
      this.turnTo(this.#page + pages);
      changed();
    };
    this.#previous.addEventListener("click", () => turn(-1));
    this.#next.addEventListener("click", () => turn(1));
    find("#save-rows", HTMLElement).addEventListener("click", () => this.#save());
  }

  get page() {
    return this.#page;
  }

  get order() {
    return this.#order;
  }

  /** It holds from the next `show` on. */
  set order(order) {
    this.#order = this.#columns[Math.abs(order) - 1] ? order : 0;
    for (const [index, heading] of Array.from(this.#headings.cells).entries()) {
      const direction = order > 0 ? "ascending" : "descending";
      heading.ariaSort = Math.abs(order) === index + 1 ? direction : null;
    }
  }

  /** @param {Hit[]} hits */
  show(hits) {
    const column = this.#columns[Math.abs(this.#order) - 1];
    this.#hits = column ? sorted(hits, column, Math.sign(this.#order)) : hits;
    this.turnTo(0);
  }

  /**
   * Marks a hit's row, and brings it into the table's view without moving the page.
   * @param {Hit | undefined} hit
   */
  choose(hit) {
    this.#chosen = hit;
    for (const row of this.#body.rows) row.ariaCurrent = null;
    if (!hit || !this.#hits.includes(hit)) return;
    const page = Math.floor(this.#hits.indexOf(hit) / PAGE_ROWS);
    if (page !== this.#page) this.turnTo(page);
    const [row, box] = [find(`#row-${hit.number}`, HTMLElement), find(".scroll:has(#rows)", HTMLElement)];
    row.ariaCurrent = "true";
    box.scrollTop = row.offsetTop - box.clientHeight / 2;
  }

  /** @param {number} page */
  turnTo(page) {
    const [first, count] = [page * PAGE_ROWS, this.#hits.length];
    if (!Number.isInteger(page) || page < 0 || (page > 0 && first >= count)) return;
    const shown = this.#hits.slice(first, first + PAGE_ROWS);
    this.#page = page;
    this.#body.replaceChildren(...shown.map((hit) => rowOf(this.#columns, hit, hit === this.#chosen)));
    find(".scroll:has(#rows)", HTMLElement).scrollTop = 0;
    this.#previous.disabled = page === 0;
    this.#next.disabled = first + shown.length === count;
    find("#count", HTMLOutputElement).value =
      count > 0 ? `${first + 1} to ${first + shown.length} of ${count}` : "No hits";
  }

  /** Saves all the rows that the filter lets through, in their order. */
  #save() {
    const headings = this.#columns.map(({ heading }) => heading.replaceAll("\u00a0", " "));
    const rows = this.#hits.map((hit) => this.#columns.map((column) => cellText(column, hit)));
    download("hits.csv", csvOf([headings, ...rows]));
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

/** @type {(columns: Column[], hit: Hit, isChosen: boolean) => HTMLTableRowElement} */
function rowOf(columns, hit, isChosen) {
  const cells = columns.map((column) => {
    const text = cellText(column, hit);
    const content = column.linksTo && text ? make("a", { href: `#${column.linksTo}-${text}` }, text) : text;
    return make("td", { className: column.format ? "" : "text" }, content);
  });
  const row = {
    id: `row-${hit.number}`,
    className: hit.isOff ? "off" : "",
    ariaCurrent: isChosen ? "true" : null,
  };
  return make("tr", row, ...cells);
}
