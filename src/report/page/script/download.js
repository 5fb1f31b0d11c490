// Hands the reader a file: a table, or a picture of a part of the page.

import { find, make } from "./dom.js";

/** A picture has this many pixels for each of the page's, and this margin. */
const PICTURE_SCALE = 2;
const PICTURE_MARGIN = 10;

/** @type {(name: string, content: Blob) => void} */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * A cell that is no number, and that a spreadsheet would take for a formula, starts with an apostrophe.
 * @param {string[][]} rows
 */
export function csvOf(rows) {
  /** @param {string} text */
  const cell = (text) => {
    const isFormula = /^([\t\r]|\s*[-=+@])/.test(text) && !/^-\d+(\.\d+)?$/.test(text);
    const guarded = isFormula ? `'${text}` : text;
    return /[",;\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
  };
  // The mark at the start tells a spreadsheet that the text is UTF-8.
  return new Blob(["\ufeff", ...rows.map((row) => `${row.map(cell).join(",")}\n`)], { type: "text/csv" });
}

/**
 * A PNG of an element's figures and words, as they are laid out.
 * @param {HTMLElement} element
 * @returns {Promise<Blob | null>}
 */
export async function pictureOf(element) {
  const box = element.getBoundingClientRect();
  const [width, height] = [box.width, box.height].map((size) => PICTURE_SCALE * (size + 2 * PICTURE_MARGIN));
  const canvas = make("canvas", { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.fillStyle = matchMedia("(prefers-color-scheme: dark)").matches ? "#121212" : "#fff";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(PICTURE_SCALE, PICTURE_SCALE);
  context.translate(PICTURE_MARGIN - box.left, PICTURE_MARGIN - box.top);

  drawWords(element, context);
  for (const bar of element.querySelectorAll(".scale")) drawColourBar(bar, context);
  // All places are taken before the first wait, during which the page may scroll.
  const figures = Array.from(element.querySelectorAll("figure > svg"), (svg) => ({
    place: svg.getBoundingClientRect(),
    image: imageOf(svg),
  }));
  for (const { place, image } of figures) {
    await image.decode();
    context.drawImage(image, place.left, place.top, place.width, place.height);
  }
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** @param {Element} svg */
function imageOf(svg) {
  const copy = /** @type {SVGElement} */ (svg.cloneNode(true));
  const style = document.createElementNS(svg.namespaceURI, "style");
  style.textContent = find("head style", HTMLStyleElement).textContent;
  copy.prepend(style);
  const { color, fontFamily } = getComputedStyle(svg);
  Object.assign(copy.style, { color, fontFamily });
  const text = new XMLSerializer().serializeToString(copy);
  return make("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
}

/** @type {(element: HTMLElement, context: CanvasRenderingContext2D) => void} */
function drawWords(element, context) {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  context.textBaseline = "bottom";
  while (texts.nextNode()) {
    const { parentElement: parent, textContent } = texts.currentNode;
    if (!parent || parent.closest("svg, .marking")) continue;
    const { font, color } = getComputedStyle(parent);
    Object.assign(context, { font, fillStyle: color });
    // A name that is cut short on the page is squeezed into its place.
    const edge = (parent.closest(".name") ?? element).getBoundingClientRect().right;
    for (const word of (textContent ?? "").matchAll(/[^ ]+/g)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const [place] = range.getClientRects();
      if (place && place.left < edge) context.fillText(word[0], place.left, place.bottom, edge - place.left);
    }
  }
}

/** @type {(bar: Element, context: CanvasRenderingContext2D) => void} */
function drawColourBar(bar, context) {
  const { left, top, right, width, height } = bar.getBoundingClientRect();
  const colours = getComputedStyle(bar).backgroundImage.match(/rgb\(.*?\)/g) ?? [];
  const gradient = context.createLinearGradient(left, 0, right, 0);
  for (const [index, colour] of colours.entries())
    gradient.addColorStop(index / (colours.length - 1), colour);
  context.fillStyle = gradient;
  context.fillRect(left, top, width, height);
}
