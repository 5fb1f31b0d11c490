// Reads the hits that `explorer.rs` has put into the page.

import { find } from "./dom.js";

/**
 * @typedef {object} Hit
 * @property {number} number Its rank by strength, from 1.
 * @property {string} kind
 * @property {number} strength
 * @property {number} hz
 * @property {number} drift
 * @property {number | null} timeJd
 * @property {number} power
 * @property {number} widthHz
 * @property {number | null} seconds Its period or its delay.
 * @property {number | null} detections
 * @property {boolean | null} isOff Whether it was seen off target, or null if nothing was compared.
 * @property {string | null} offScan The scan in which it was.
 * @property {number | null} candidate
 * @property {string} scan
 * @property {string | null} target
 * @property {boolean} isBest
 * @property {string | null} notes What sets a tone apart from one straight line.
 */

/** @returns {Hit[]} The strongest first. */
export function readHits() {
  const { kinds, scans, hits } = JSON.parse(find("#data", HTMLScriptElement).text);
  /** @type {Hit[]} */
  const read = [];
  for (const cells of hits) {
    const [number, kind, strength, hz, drift, timeJd, power, widthHz, seconds, detections] = cells;
    const [isOff, offScan, candidate, scan, isBest, notes] = cells.slice(10);
    read.push({
      number,
      kind: kinds[kind],
      strength,
      hz,
      drift,
      timeJd,
      power,
      widthHz,
      seconds,
      detections,
      isOff,
      offScan: offScan === null ? null : scans[offScan][0],
      candidate,
      scan: scans[scan][0],
      target: scans[scan][1],
      isBest,
      notes,
    });
  }
  return read;
}
