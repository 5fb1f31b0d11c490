// The form that chooses hits. Its ranges of frequency and drift are also the plot's zoom.

import { find } from "./dom.js";

/** @import { Hit } from "./hits.js" */
/** @import { Marks } from "./marks.js" */
/** @typedef {[number, number]} Span The lowest and the highest value. An open end is infinite. */
/** @typedef {{ hz: Span, drift: Span }} Ranges */

/** @type {Record<string, (hit: Hit) => boolean>} */
const PLACES = {
  candidates: (hit) => hit.candidate !== null,
  on: (hit) => hit.isOff !== true,
  off: (hit) => hit.isOff === true,
};
/** @type {Record<string, number>} */
const UNITS_HZ = { "": 1, k: 1e3, m: 1e6, g: 1e9 };
/** The table rounds its values by up to these, and one that is copied from it must find its hit. */
const ROUNDING = { hz: 0.0056, drift: 0.000051, strength: 0.0051 };

export class Filter {
  #form = find("#filter", HTMLFormElement);
  #kinds = Array.from(this.#form.querySelectorAll("input")).filter((field) => field.name === "kind");
  #others = [...this.#form.querySelectorAll("input"), ...this.#form.querySelectorAll("select")].filter(
    (field) => field.name !== "kind",
  );
  #changed;

  /** @param {(cause?: string) => void} changed Is given the name of a field that is being typed into. */
  constructor(changed) {
    this.#changed = changed;
    this.#form.addEventListener("input", ({ target }) => {
      changed(target instanceof HTMLInputElement && target.type !== "checkbox" ? target.name : undefined);
    });
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#form.addEventListener("reset", (event) => {
      event.preventDefault();
      this.settings = new URLSearchParams();
      changed();
    });
  }

  /** The fields that are not as at first. */
  get settings() {
    const changed = this.#others.filter((field) => field.value !== firstValueOf(field));
    const unchecked = this.#kinds.filter((box) => !box.checked);
    return new URLSearchParams([
      ...changed.map((field) => [field.name, field.value]),
      ...unchecked.map((box) => ["without", box.value]),
    ]);
  }

  set settings(settings) {
    for (const box of this.#kinds) box.checked = !settings.getAll("without").includes(box.value);
    for (const field of this.#others) {
      field.value = settings.get(field.name) ?? firstValueOf(field);
      if (field instanceof HTMLSelectElement && field.selectedIndex < 0) field.selectedIndex = 0;
    }
  }

  /** @type {(marks: Marks) => (hit: Hit) => boolean} */
  test(marks) {
    const fields = new FormData(this.#form);
    const kinds = new Set(fields.getAll("kind"));
    const target = fields.get("target");
    const mark = fields.get("mark");
    const isInPlace = PLACES[String(fields.get("place"))] ?? (() => true);
    const { hz, drift } = this.ranges();
    const least = this.#number("strength", -Infinity) - ROUNDING.strength;
    /** @type {(value: number, span: Span, rounding: number) => boolean} */
    const isWithin = (value, span, rounding) => span[0] - rounding <= value && value <= span[1] + rounding;
    return (hit) =>
      isWithin(hit.hz, hz, ROUNDING.hz) &&
      isWithin(hit.drift, drift, ROUNDING.drift) &&
      hit.strength >= least &&
      kinds.has(hit.kind) &&
      isInPlace(hit) &&
      (!target || hit.target === target) &&
      (!mark || (marks.of(hit)?.decision ?? "none") === mark);
  }

  /** @returns {Ranges} */
  ranges() {
    return {
      hz: [this.#frequency("low", -Infinity), this.#frequency("high", Infinity)],
      drift: [this.#number("slow", -Infinity), this.#number("fast", Infinity)],
    };
  }

  /** @param {Ranges} ranges */
  setRanges({ hz, drift }) {
    this.#setSpan("low", "high", hz);
    this.#setSpan("slow", "fast", drift);
    this.#changed();
  }

  /** @type {(lowName: string, highName: string, span: Span) => void} */
  #setSpan(lowName, highName, [low, high]) {
    const decimals = Math.min(Math.max(Math.ceil(3 - Math.log10(high - low)), 0), 12);
    this.#field(lowName).value = Number.isFinite(low) ? low.toFixed(decimals) : "";
    this.#field(highName).value = Number.isFinite(high) ? high.toFixed(decimals) : "";
  }

  /**
   * It is in hertz, as in the table, unless it has a unit, as in a heading.
   * @type {(name: string, ifEmpty: number) => number}
   */
  #frequency(name, ifEmpty) {
    const field = this.#field(name);
    const text = field.value.replace(/\s/g, "").toLowerCase();
    const [, digits, prefix] = text.match(/^(.*?)([kmg]?)(?:hz?)?$/) ?? [];
    const hz = digits ? Number(digits) * UNITS_HZ[prefix] : Number.NaN;
    field.setCustomValidity(text !== "" && Number.isNaN(hz) ? "This is no frequency, and is not used." : "");
    return Number.isNaN(hz) ? ifEmpty : hz;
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

/** @param {HTMLInputElement | HTMLSelectElement} field */
const firstValueOf = (field) => (field instanceof HTMLSelectElement ? field.options[0].value : "");
