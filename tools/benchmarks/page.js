// Times a report's page in Chromium, each step up to its next painted frame: node page.js PAGE

import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const browser = await puppeteer.launch({
  executablePath: "/usr/bin/chromium",
  args: ["--no-sandbox"],
  pipe: true,
});
const page = await browser.newPage();
await page.setViewport({ width: 1400, height: 900 });

/** @type {[string, () => Promise<unknown>][]} */
const steps = [
  ["open", () => page.goto(pathToFileURL(process.argv[2]).href).then(() => page.waitForSelector("#row-1"))],
  ["sort by frequency", () => page.click("#rows th:nth-child(4) button")],
  ["sort by scan", () => page.click("#rows th:last-child button")],
  ["filter", () => page.select("[name=place]", "on")],
  ["click in the plot", () => page.click("#plot")],
];
for (const [name, step] of steps) {
  const start = performance.now();
  await step();
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  console.log(`${name}: ${((performance.now() - start) / 1000).toFixed(2)} s`);
}
await browser.close();
