// An axis of the plot, which turns values into pixels and back.

/** @import { Span } from "./filter.js" */

export class Scale {
  /**
   * An open end of `wanted` is put a little beyond the values.
   * @param {Span} wanted
   * @param {number[]} values
   * @param {number} leastSpan The least that it covers with an open end.
   * @param {Span} pixels Where its low end and its high end are.
   */
  constructor(wanted, values, leastSpan, pixels) {
    const known = values.length > 0 ? values : [...wanted.filter(Number.isFinite), 0].slice(0, 1);
    const [least, most] = [known.reduce((a, b) => Math.min(a, b)), known.reduce((a, b) => Math.max(a, b))];
    const spare = Math.max(0.04 * (most - least), (leastSpan - (most - least)) / 2);
    this.low = Number.isFinite(wanted[0]) ? wanted[0] : least - spare;
    const high = Number.isFinite(wanted[1]) ? wanted[1] : most + spare;
    this.high = high > this.low ? high : this.low + leastSpan;
    this.pixels = pixels;
  }

  /** @param {number} value */
  pixel(value) {
    return this.pixels[0] + ((value - this.low) / (this.high - this.low)) * (this.pixels[1] - this.pixels[0]);
  }

  /** @param {number} pixel */
  value(pixel) {
    return this.low + ((pixel - this.pixels[0]) / (this.pixels[1] - this.pixels[0])) * (this.high - this.low);
  }

  /**
   * The values between two pixels.
   * @type {(a: number, b: number) => Span}
   */
  between(a, b) {
    return [Math.min(this.value(a), this.value(b)), Math.max(this.value(a), this.value(b))];
  }

  /**
   * A span that is this many times as wide, around a value or else the middle.
   * @type {(factor: number, around?: number) => Span}
   */
  scaled(factor, around = (this.low + this.high) / 2) {
    const reach = (factor * (this.high - this.low)) / 2;
    return [around - reach, around + reach];
  }

  /**
   * A span that is this many times as wide, or an open one if that would have room for all these values.
   * @type {(factor: number, values: number[]) => Span}
   */
  widened(factor, values) {
    const least = values.reduce((a, b) => Math.min(a, b), Infinity);
    const most = values.reduce((a, b) => Math.max(a, b), -Infinity);
    return factor * (this.high - this.low) >= most - least ? [-Infinity, Infinity] : this.scaled(factor);
  }

  /**
   * Round values that are at least `gap` pixels apart, labelled in multiples of `unit`.
   * @type {(gap: number, unit: number) => { pixel: number, label: string }[]}
   */
  ticks(gap, unit) {
    const most = Math.max(Math.abs(this.pixels[1] - this.pixels[0]) / gap, 1);
    const rough = (this.high - this.low) / most;
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = decade * ([1, 2, 5].find((times) => times * decade >= rough) ?? 10);
    const decimals = Math.min(Math.max(-Math.floor(Math.log10((1.001 * step) / unit)), 0), 12);
    const values = Array.from(
      { length: most + 1 },
      (_, count) => (Math.ceil(this.low / step) + count) * step,
    );
    /** @param {number} value */
    const label = (value) => (value / unit).toFixed(decimals).replace("-", "−");
    return values
      .filter((value) => value <= this.high)
      .map((value) => ({ pixel: this.pixel(value), label: label(value) }));
  }
}
