// What the tests of the report's page share. MULTIBEAM names the program, and MULTIBEAM_CORPUS the folder of workunits.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

export const NASTY = `=1+1 "é" <img src=x onerror=document.title='owned'><!--<script>`;
export const corpus = resolve(process.env.MULTIBEAM_CORPUS);
export const folder = mkdtempSync(join(tmpdir(), "multibeam-page-"));
const program = resolve(process.env.MULTIBEAM);
export const run = (line, ...more) =>
  execFileSync(program, [...line.split(" "), ...more], { cwd: folder, stdio: "pipe", maxBuffer: 1e8 });
export const urlOf = (name) => pathToFileURL(join(folder, `${name}.html`)).href;

// As root, Chromium cannot have its sandbox. It is told to resolve no name, and so has no network.
const sandbox = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
const args = [...sandbox, "--host-resolver-rules=MAP * ~NOTFOUND"];
const browser = await puppeteer.launch({ executablePath: "/usr/bin/chromium", args, pipe: true });

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

// Opens a page in a browser that remembers nothing. The page must raise no error, and ask for nothing outside itself.
export async function withPage(url, check, width = 1400) {
  const context = await browser.createBrowserContext({
    downloadBehavior: { policy: "allow", downloadPath: folder },
  });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on(
    "request",
    (request) => /^(data:|blob:|file:.*\.html)/.test(request.url()) || faults.push(request.url()),
  );
  await page.setViewport({ width, height: 900 });
  await page.goto(url);
  await check(page);
  assert.deepEqual(faults, []);
  await context.close();
}

export const pageTest = (title, name, check, width) => test(title, () => withPage(urlOf(name), check, width));

// The bytes of the file that a click on this button saves.
export async function saved(page, button, name) {
  const path = join(folder, name);
  rmSync(path, { force: true });
  await page.click(button);
  while (!existsSync(path)) await setTimeout(20);
  return readFileSync(path);
}

export const texts = (page, selector) =>
  page.$$eval(selector, (all) => all.map((element) => element.textContent));
export const listed = async (page) => (await texts(page, "#rows tbody td:first-child")).map(Number);
export const chosen = async (page) => Number((await texts(page, "#chosen h3"))[0]?.match(/\d+/)[0]);
export const shownCandidates = (page) =>
  page.$$eval("article", (all) =>
    all.filter((card) => card.checkVisibility()).map((card) => Number(card.id.slice(10))),
  );

// The cells under one heading of the table of hits.
export async function column(page, heading) {
  const index = (await texts(page, "#rows th")).indexOf(heading);
  return texts(page, `#rows tbody td:nth-child(${index + 1})`);
}
