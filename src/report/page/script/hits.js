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
 * @property {string} reason Why it is a candidate or is none. The number of `decidedBy` ends the sentence.
 * @property {number | null} decidedBy
 * @property {string} scanIdentity
 * @property {number} timeS When in its scan it had its frequency.
 * @property {Mark | undefined} storedMark The mark that the catalogue had when the page was made.
 */

/**
 * @typedef {object} Mark
 * @property {{ scan: string, kind: string, freq_hz: number, time_s: number }} hit
 * @property {string | null} decision
 * @property {string} note
 * @property {string} marked_utc
 */

/** @returns {{ hits: Hit[], longestNote: number, firstNoise: number }} The strongest hit comes first. */
export function readData() {
  const data = JSON.parse(find("#data", HTMLScriptElement).text);
  const { kinds, scans, reasons, marks } = data;
  /** @type {Hit[]} */
  const read = [];
  for (const [figures, context] of data.hits) {
    const [number, kind, strength, hz, drift, timeJd, power, widthHz, seconds, detections] = figures;
    const [isOff, offScan, candidate, scan, isBest, notes, reason, decidedBy, timeS] = context;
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
      reason: reasons[reason],
      decidedBy,
      scanIdentity: scans[scan][2],
      timeS,
      storedMark: marks[number],
    });
  }
  return { hits: read, longestNote: data.longest_note, firstNoise: data.first_noise };
}
