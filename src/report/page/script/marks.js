// What the observer decides about each candidate. The browser keeps that, and a file takes it to the catalogue.

import { find } from "./dom.js";
import { download } from "./download.js";

/** @import { Hit, Mark } from "./hits.js" */

const KEY_START = "multibeam mark ";

/**
 * A mark names a hit by its scan, frequency and time. So it still finds its candidate on a page that is made later.
 * @type {(hit: Hit) => Mark["hit"]}
 */
const anchorOf = (hit) => ({ scan: hit.scanIdentity, kind: hit.kind, freq_hz: hit.hz, time_s: hit.timeS });
/** @param {Hit} hit */
const keyOf = (hit) => KEY_START + JSON.stringify(anchorOf(hit));
/** @type {(a: Mark | undefined, b: Mark | undefined) => Mark | undefined} */
const laterOf = (a, b) => (a && (!b || a.marked_utc > b.marked_utc) ? a : b);
/** The hits of one candidate share their mark. Any other hit has its own. @param {Hit} hit */
const ownerOf = (hit) => hit.candidate ?? -hit.number;

export class Marks {
  /** @type {Map<number, Mark>} */
  #byOwner = new Map();

  /** @param {Hit[]} hits */
  constructor(hits) {
    const kept = keptInBrowser();
    const scans = new Set(Array.from(kept.values(), (mark) => mark.hit.scan));
    for (const hit of hits) {
      const own = laterOf(scans.has(hit.scanIdentity) ? kept.get(keyOf(hit)) : undefined, hit.storedMark);
      const latest = laterOf(own, this.of(hit));
      if (latest) this.#byOwner.set(ownerOf(hit), latest);
    }
    document.querySelector("#save-marks")?.addEventListener("click", () => this.#save());
  }

  /** @param {Hit} hit */
  of(hit) {
    return this.#byOwner.get(ownerOf(hit));
  }

  /** @type {(hit: Hit, decision: string | null, note: string) => void} */
  set(hit, decision, note) {
    // It must count as later than the mark that it replaces, even if another computer's clock made that.
    const time = Math.max(Date.now(), Date.parse(this.of(hit)?.marked_utc ?? "") + 1 || 0);
    const mark = {
      hit: anchorOf(hit),
      decision,
      note: note.toWellFormed(),
      marked_utc: new Date(time).toJSON(),
    };
    this.#byOwner.set(ownerOf(hit), mark);
    try {
      localStorage.setItem(keyOf(hit), JSON.stringify(mark));
    } catch {
      find("#marks-hint", HTMLElement).textContent =
        "This browser cannot keep the marks: save them before you leave.";
    }
  }

  #save() {
    const content = { format: "multibeam marks", version: 1, marks: [...this.#byOwner.values()] };
    download("marks.json", new Blob([JSON.stringify(content, null, 1)], { type: "application/json" }));
  }
}

/** @returns {Map<string, Mark>} */
function keptInBrowser() {
  try {
    const own = Object.entries(localStorage).filter(([key]) => key.startsWith(KEY_START));
    return new Map(own.map(([key, text]) => [key, JSON.parse(text)]));
  } catch {
    // A browser may forbid a file to store anything.
    return new Map();
  }
}
