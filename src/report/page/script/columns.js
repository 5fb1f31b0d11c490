// The columns of the table of hits.

/** @import { Hit } from "./hits.js" */
/** @import { Marks } from "./marks.js" */
/**
 * @typedef {object} Column
 * @property {string} heading
 * @property {(hit: Hit) => number | string | null} value What it sorts by.
 * @property {(value: number) => string} [format] A column with none holds text.
 * @property {boolean} [isHighestFirst]
 * @property {string} [linksTo] A cell is a link to the place that has this name and its number.
 */

const UNIX_EPOCH_JD = 2440587.5;

/** @type {(decimals: number) => (value: number) => string} */
const fixed = (decimals) => (value) => value.toFixed(decimals);
/** @param {number} jd */
const utc = (jd) => new Date(Math.round((jd - UNIX_EPOCH_JD) * 864e5)).toJSON() ?? `JD ${jd}`;
/** @param {Hit} hit */
function offTarget(hit) {
  if (hit.isOff === null) return null;
  if (!hit.isOff) return "no";
  return hit.offScan === null ? "yes" : `yes, in ${hit.offScan}`;
}

/** @type {(marks: Marks) => Column[]} */
export const columnsWith = (marks) => [
  { heading: "hit", value: (hit) => hit.number, format: String, linksTo: "hit" },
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
  { heading: "candidate", value: (hit) => hit.candidate, format: String, linksTo: "candidate" },
  { heading: "mark", value: (hit) => marks.of(hit)?.decision ?? null },
  { heading: "observer's note", value: (hit) => marks.of(hit)?.note || null },
  { heading: "off target", value: offTarget },
  { heading: "decided by", value: (hit) => hit.decidedBy, format: String, linksTo: "hit" },
  { heading: "target", value: (hit) => hit.target },
  { heading: "scan", value: (hit) => hit.scan },
  { heading: "notes", value: (hit) => hit.notes },
];

/** @type {(column: Column, hit: Hit) => string} */
export function cellText({ value, format }, hit) {
  const own = value(hit);
  return typeof own === "number" && format ? format(own) : String(own ?? "");
}
