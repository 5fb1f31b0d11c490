// The form that chooses hits. Its ranges of frequency and drift are also the plot's zoom.

import { find } from "./dom.js";

/** @import { Hit } from "./hits.js" */
/** @typedef {[number, number]} Span The lowest and the highest value. An open end is infinite. */
/** @typedef {{ hz: Span, drift: Span }} Ranges */

/** @type {Record<string, (hit: Hit) => boolean>} */
const PLACES = {
  candidates: (hit) => hit.candidate !== null,
  on: (hit) => hit.isOff !== true,
  off: (hit) => hit.isOff === true,
};

export class Filter {
  #form = find("#filter", HTMLFormElement);
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.#form.addEventListener("input", changed);
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    // The fields get their first values back only after this event.
    this.#form.addEventListener("reset", () => setTimeout(changed));
  }

  /** @returns {(hit: Hit) => boolean} */
  test() {
    const fields = new FormData(this.#form);
    const [kinds, target] = [new Set(fields.getAll("kind")), fields.get("target")];
    const isInPlace = PLACES[String(fields.get("place"))] ?? (() => true);
    const [{ hz, drift }, least] = [this.ranges(), this.#number("strength", -Infinity)];
    /** @type {(value: number, span: Span) => boolean} */
    const isWithin = (value, span) => span[0] <= value && value <= span[1];
    return (hit) =>
      isWithin(hit.hz, hz) &&
      isWithin(hit.drift, drift) &&
      hit.strength >= least &&
      kinds.has(hit.kind) &&
      isInPlace(hit) &&
      (!target || hit.target === target);
  }

  /** @returns {Ranges} */
  ranges() {
    return {
      hz: [this.#number("low", -Infinity) * 1e6, this.#number("high", Infinity) * 1e6],
      drift: [this.#number("slow", -Infinity), this.#number("fast", Infinity)],
    };
  }

  /** @param {Ranges} ranges */
  setRanges({ hz, drift }) {
    this.#setSpan("low", "high", [hz[0] / 1e6, hz[1] / 1e6]);
    this.#setSpan("slow", "fast", drift);
    this.#changed();
  }

  clear() {
    this.#form.reset();
    this.#changed();
  }

  /** @type {(lowName: string, highName: string, span: Span) => void} */
  #setSpan(lowName, highName, [low, high]) {
    const decimals = Math.min(Math.max(Math.ceil(3 - Math.log10(high - low)), 0), 12);
    this.#field(lowName).value = Number.isFinite(low) ? low.toFixed(decimals) : "";
    this.#field(highName).value = Number.isFinite(high) ? high.toFixed(decimals) : "";
  }

  /** @type {(name: string, ifEmpty: number) => number} */
  #number(name, ifEmpty) {
    const field = this.#field(name);
    return field.value === "" ? ifEmpty : field.valueAsNumber;
  }

  /** @param {string} name */
  #field(name) {
    return find(`#filter [name=${name}]`, HTMLInputElement);
  }
}
