// The plot of drift against frequency, in which one clicks a hit or drags to zoom.

import { find } from "./dom.js";
import { Scale } from "./scale.js";

/** @import { Ranges } from "./filter.js" */
/** @import { Hit } from "./hits.js" */
/** @typedef {{ x: number, y: number }} Point */

const MARGINS = { left: 62, top: 6, right: 10, bottom: 40 };
/** A click picks dots within this many pixels, and a shorter drag is a click. */
const REACH = 8;
/** More dots than this are drawn as small squares, which is far quicker. */
const MAX_ROUND_DOTS = 5000;

export class Plot {
  #canvas = find("#plot", HTMLCanvasElement);
  #context = /** @type {CanvasRenderingContext2D} */ (
    this.#canvas.getContext("2d", { willReadFrequently: true })
  );
  #x = new Scale([0, 1], [], 1, [0, 1]);
  #y = this.#x;
  /** @type {Hit[]} */
  #hits = [];
  /** @type {Hit | undefined} */
  #chosen;
  /** @type {ImageData | undefined} The axes and the dots, to draw over. */
  #picture;
  /** @type {Point | undefined} */
  #dragStart;

  /**
   * @param {(hits: Hit[]) => void} picked Is given the hits under a click, the nearest first.
   * @param {(ranges: Ranges) => void} zoomed
   */
  constructor(picked, zoomed) {
    /** @type {(event: PointerEvent) => Point} */
    const point = (event) => ({ x: event.offsetX, y: event.offsetY });
    this.#canvas.addEventListener("pointerdown", (event) => {
      this.#canvas.setPointerCapture(event.pointerId);
      this.#dragStart = point(event);
    });
    this.#canvas.addEventListener("pointermove", (event) => this.#dragStart && this.#drawMarks(point(event)));
    this.#canvas.addEventListener("pointercancel", () => this.#endDrag());
    this.#canvas.addEventListener("pointerup", (event) => {
      const [start, end] = [this.#endDrag(), point(event)];
      if (start && Math.hypot(end.x - start.x, end.y - start.y) < REACH) picked(this.#near(end));
      else if (start) zoomed(this.#dragged(start, end));
    });
  }

  /** @type {(hits: Hit[], ranges: Ranges) => void} */
  show(hits, ranges) {
    const [context, { clientWidth: width, clientHeight: height }] = [this.#context, this.#canvas];
    this.#canvas.width = Math.max(width * devicePixelRatio, 1);
    this.#canvas.height = Math.max(height * devicePixelRatio, 1);
    context.scale(devicePixelRatio, devicePixelRatio);
    const [frequencies, drifts] = [hits.map((hit) => hit.hz), hits.map((hit) => hit.drift)];
    this.#x = new Scale(ranges.hz, frequencies, 10, [MARGINS.left, width - MARGINS.right]);
    this.#y = new Scale(ranges.drift, drifts, 1, [height - MARGINS.bottom, MARGINS.top]);
    this.#hits = hits;
    this.#drawAxes();
    this.#drawDots();
    this.#picture = context.getImageData(0, 0, this.#canvas.width, this.#canvas.height);
    this.#drawMarks();
  }

  /** @param {Hit | undefined} hit */
  choose(hit) {
    this.#chosen = hit;
    this.#drawMarks();
  }

  /**
   * Ranges that are this many times narrower than those shown. They are around the chosen hit if that is shown, or
   * else around the hit that is nearest to the middle.
   * @type {(factor: number) => Ranges}
   */
  narrowed(factor) {
    /** @type {(scale: Scale, value: number) => number} */
    const offset = (scale, value) => scale.pixel(value) - (scale.pixels[0] + scale.pixels[1]) / 2;
    /** @param {Hit} hit */
    const pixels = (hit) =>
      hit === this.#chosen ? -1 : Math.hypot(offset(this.#x, hit.hz), offset(this.#y, hit.drift));
    const hit = this.#hits.reduce((best, own) => (pixels(own) < pixels(best) ? own : best), this.#hits[0]);
    return { hz: this.#x.scaled(1 / factor, hit?.hz), drift: this.#y.scaled(1 / factor, hit?.drift) };
  }

  /**
   * Ranges that are this many times wider. One that gets as wide as all these hits need is left open, and holds them all.
   * @type {(factor: number, all: Hit[]) => Ranges}
   */
  widened(factor, all) {
    const frequencies = all.map((hit) => hit.hz);
    const drifts = all.map((hit) => hit.drift);
    return { hz: this.#x.widened(factor, frequencies), drift: this.#y.widened(factor, drifts) };
  }

  #endDrag() {
    const start = this.#dragStart;
    this.#dragStart = undefined;
    this.#drawMarks();
    return start;
  }

  /**
   * A drag along one axis leaves the other as it is.
   * @type {(start: Point, end: Point) => Ranges}
   */
  #dragged(start, end) {
    return {
      hz: Math.abs(end.x - start.x) < REACH ? this.#x.scaled(1) : this.#x.between(start.x, end.x),
      drift: Math.abs(end.y - start.y) < REACH ? this.#y.scaled(1) : this.#y.between(start.y, end.y),
    };
  }

  /**
   * Of dots in one place the strongest comes first, as that is the one on top.
   * @param {Point} point
   */
  #near({ x, y }) {
    /** @param {Hit} hit */
    const pixels = (hit) => Math.floor(Math.hypot(this.#x.pixel(hit.hz) - x, this.#y.pixel(hit.drift) - y));
    return this.#hits.filter((hit) => pixels(hit) <= REACH).sort((a, b) => pixels(a) - pixels(b));
  }

  #drawAxes() {
    const [context, [left, right], [bottom, top]] = [this.#context, this.#x.pixels, this.#y.pixels];
    const [unitName, unit] = this.#x.high >= 1e6 ? ["MHz", 1e6] : ["kHz", 1e3];
    const ink = getComputedStyle(this.#canvas).color;
    Object.assign(context, { font: "12px system-ui, sans-serif", fillStyle: ink, strokeStyle: "#8884" });
    context.textAlign = "right";
    for (const { pixel, label } of this.#y.ticks(36, 1)) {
      context.strokeRect(left - 4, pixel, right - left + 4, 0);
      context.fillText(label, left - 7, pixel + 4);
    }
    context.textAlign = "center";
    for (const { pixel, label } of this.#x.ticks(105, unit)) {
      context.strokeRect(pixel, top, 0, bottom - top + 4);
      context.fillText(
        label,
        Math.min(pixel, right + MARGINS.right - context.measureText(label).width / 2),
        bottom + 17,
      );
    }
    context.fillText(`frequency (${unitName})`, (left + right) / 2, bottom + 35);
    context.rotate(-Math.PI / 2);
    context.fillText("drift (Hz/s)", -(top + bottom) / 2, 12);
    context.rotate(Math.PI / 2);
    context.strokeStyle = "#888";
    context.strokeRect(left, top, right - left, bottom - top);
  }

  #drawDots() {
    const context = this.#context;
    const keys = document.querySelectorAll("#filter [name=kind] + span");
    const colours = new Map(Array.from(keys, (key) => [key.className, getComputedStyle(key).color]));
    let colour = "";
    for (const [rank, hit] of [...this.#hits.entries()].reverse()) {
      const [x, y] = [this.#x.pixel(hit.hz), this.#y.pixel(hit.drift)];
      if (colour !== colours.get(hit.kind)) {
        colour = colours.get(hit.kind) ?? "#888";
        context.fillStyle = context.strokeStyle = colour;
      }
      context.globalAlpha = hit.isOff && rank >= MAX_ROUND_DOTS ? 0.25 : 0.8;
      if (rank >= MAX_ROUND_DOTS) {
        context.fillRect(x - 1, y - 1, 2, 2);
        continue;
      }
      context.beginPath();
      context.arc(x, y, Math.min(3 + Math.log2(Math.max(hit.strength, 1)), REACH), 0, 2 * Math.PI);
      if (hit.isOff) context.stroke();
      else context.fill();
    }
    context.globalAlpha = 1;
  }

  /**
   * Rings the chosen hit, and frames what a drag to this point would zoom to.
   * @param {Point} [dragEnd]
   */
  #drawMarks(dragEnd) {
    const [context, start, chosen] = [this.#context, this.#dragStart, this.#chosen];
    if (this.#picture) context.putImageData(this.#picture, 0, 0);
    context.strokeStyle = getComputedStyle(this.#canvas).color;
    context.beginPath();
    if (chosen && this.#hits.includes(chosen)) {
      context.arc(this.#x.pixel(chosen.hz), this.#y.pixel(chosen.drift), REACH + 3, 0, 2 * Math.PI);
    }
    if (start && dragEnd) context.rect(start.x, start.y, dragEnd.x - start.x, dragEnd.y - start.y);
    context.stroke();
  }
}
