// The candidates' cards: they follow the filter, and each can be marked and saved.

import { find, make } from "./dom.js";
import { download, pictureOf } from "./download.js";

/** @import { Hit } from "./hits.js" */
/** @import { Marks } from "./marks.js" */

const DECISIONS = ["kept", "unsure", "rejected"];
/** "Show more" adds this many cards. */
const MORE_CARDS = 200;

/** @param {Element} card */
const numberOf = (card) => Number(card.id.replace("candidate-", ""));

export class Candidates {
  /** @type {Map<number, Hit>} The strongest hit of each. */
  #strongest = new Map();
  /** @type {Set<number>} Those that the filter lets through. */
  #passing = new Set();
  #marks;
  #data;
  #marked;

  /**
   * @param {{ hits: Hit[], longestNote: number, firstNoise: number }} data
   * @param {Marks} marks
   * @param {() => void} marked Is called when a mark has changed.
   */
  constructor(data, marks, marked) {
    this.#data = data;
    this.#marks = marks;
    this.#marked = marked;
    for (const hit of data.hits) {
      if (hit.candidate !== null && !this.#strongest.has(hit.candidate))
        this.#strongest.set(hit.candidate, hit);
    }
    for (const card of document.querySelectorAll("article")) this.#addControls(card);
    for (const button of document.querySelectorAll("button.more")) {
      button.addEventListener("click", () => {
        for (const number of this.#withoutCards(button).slice(0, MORE_CARDS)) this.card(number);
        this.#update();
      });
    }
  }

  /** @param {Hit[]} hits Those that the filter lets through. */
  show(hits) {
    this.#passing = new Set(hits.flatMap((hit) => hit.candidate ?? []));
    this.#update();
  }

  /**
   * Brings a candidate into view, even if the filter hides it.
   * @param {number} number
   */
  open(number) {
    const card = this.card(number);
    if (!card) return;
    card.closest("details")?.setAttribute("open", "");
    if (card.hidden) card.prepend(filteredOut("candidate"));
    card.hidden = false;
    card.scrollIntoView();
    card.focus({ preventScroll: true });
  }

  /**
   * A candidate's card. One that the page does not list gets a short one, from its strongest hit.
   * @param {number} number
   */
  card(number) {
    const hit = this.#strongest.get(number);
    const listed = document.getElementById(`candidate-${number}`);
    if (listed || !hit) return listed;
    const title = `. ${hit.kind} at ${hit.hz.toFixed(2)} Hz, drifting ${hit.drift.toFixed(4)} Hz/s`;
    const card = make(
      "article",
      { id: `candidate-${number}`, tabIndex: -1, hidden: !this.#passing.has(number) },
      make("h3", {}, make("a", { href: `#candidate-${number}` }, String(number)), title),
      make("p", {}, "Those are the figures of its strongest, ", hitLink(hit.number), "."),
    );
    this.#addControls(card);
    const group = find(number < this.#data.firstNoise ? "#likely .group" : "#noise .group", HTMLElement);
    const before = Array.from(group.children).findLast((other) => numberOf(other) < number);
    group.insertBefore(card, before ? before.nextSibling : group.firstChild);
    return card;
  }

  #update() {
    for (const card of document.querySelectorAll("article")) {
      card.hidden = !this.#passing.has(numberOf(card));
      card.querySelector(".filtered-out")?.remove();
    }
    for (const button of document.querySelectorAll("button.more")) {
      button.toggleAttribute("hidden", this.#withoutCards(button).length === 0);
    }
    const hidden = this.#strongest.size - this.#passing.size;
    const count = document.querySelector("#candidate-count");
    if (count) count.textContent = hidden > 0 ? `The filter hides ${hidden} of ${this.#strongest.size}.` : "";
  }

  /**
   * The candidates of a button's group that pass the filter and have no card yet, in order.
   * @param {Element} button
   */
  #withoutCards(button) {
    const isOfNoise = button.closest("#noise") !== null;
    const carded = new Set(Array.from(document.querySelectorAll("article"), numberOf));
    /** @param {number} number */
    const isWanted = (number) => number >= this.#data.firstNoise === isOfNoise && !carded.has(number);
    return [...this.#passing].filter(isWanted).sort((a, b) => a - b);
  }

  /** @param {HTMLElement} card */
  #addControls(card) {
    const number = numberOf(card);
    const hit = this.#strongest.get(number);
    if (!hit) return;
    const mark = this.#marks.of(hit);
    const decision = document.createElement("select");
    decision.ariaLabel = `mark of candidate ${number}`;
    decision.append(new Option("not marked", ""), ...DECISIONS.map((name) => new Option(name, name)));
    decision.value = card.dataset.mark = mark?.decision ?? "";
    const note = make("textarea", {
      rows: 1,
      placeholder: "note",
      ariaLabel: `note on candidate ${number}`,
      maxLength: this.#data.longestNote,
      value: mark?.note ?? "",
    });
    const controls = make("div", { className: "marking" }, decision, note);
    controls.addEventListener("input", () => {
      card.dataset.mark = decision.value;
      this.#marks.set(hit, decision.value || null, note.value);
    });
    controls.addEventListener("change", this.#marked);
    if (card.querySelector("svg")) controls.append(pictureButton(card));
    card.querySelector("p")?.after(controls);
  }
}

/** @param {HTMLElement} card */
function pictureButton(card) {
  const button = make("button", { type: "button", className: "save-picture" }, "Save the picture");
  button.addEventListener("click", async () => {
    const picture = await pictureOf(card);
    if (picture) download(`${card.id}.png`, picture);
  });
  return button;
}

/** @param {number} number */
export const hitLink = (number) => make("a", { href: `#hit-${number}` }, `hit ${number}`);

/**
 * Says that the filter, which stays as it is, would hide what a link has led to.
 * @param {string} what
 */
export function filteredOut(what) {
  const button = make("button", { type: "reset" }, "Reset the filter");
  button.setAttribute("form", "filter");
  return make("div", { className: "filtered-out" }, `The filter hides this ${what}. `, button);
}
