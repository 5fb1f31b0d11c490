// Moving about the report's page: its address, its links, its filter and its zoom.

import assert from "node:assert/strict";
import { join } from "node:path";
import {
  chosen,
  column,
  corpus,
  listed,
  pageTest,
  run,
  saved,
  shownCandidates,
  texts,
  withPage,
} from "./browser.js";

const full = join(corpus, "full");
const edge = join(corpus, "edge");
run("report -o full.html --pictures 20", full);
run("report -o edge.html --kind spike", edge, "--workunits", edge);
const fullRows = JSON.parse(run("report --json", full));

const view = async (page) => ({
  hit: await chosen(page),
  rows: await listed(page),
  fields: await page.$eval("#filter", (form) => [...new FormData(form)]),
});

// A step through the history has ended once the page has heard of it.
const step = (page, steps) =>
  page.evaluate(
    (count) =>
      new Promise((resolve) => {
        addEventListener("popstate", () => resolve(), { once: true });
        history.go(count);
      }),
    steps,
  );

pageTest("each spike's picture peaks at its row's power", "edge", async (page) => {
  const spikes = JSON.parse(run("report --json --kind spike", edge));
  assert.ok(spikes.length > 40 && Math.round(spikes[0].peak_power) === 371);
  for (const { hit, peak_power: power } of spikes) {
    await page.click(`#row-${hit} a`);
    const words = (await texts(page, "#chosen figcaption")).join(" ");
    const peak = Number(words.match(/The peak is (\d+\.\d+)/)[1]);
    assert.ok(Math.abs(peak / power - 1) < 0.002, `hit ${hit} peaks at ${peak}, not ${power}`);
  }
});

pageTest("Back, a reload and a copied address each give the same view", "full", async (page) => {
  const views = [await view(page)];
  const actions = [
    () => page.click("#row-7 a"),
    () => page.type("[name=strength]", "1.05"),
    () => page.click("[value=pulse]"),
    () => page.click("#rows th:nth-child(5) button"),
    () => page.click("#rows tbody tr:nth-child(3) a"),
  ];
  for (const act of actions) {
    await act();
    const now = await view(page);
    assert.notDeepEqual(now, views.at(-1));
    views.push(now);
    await page.reload();
    assert.deepEqual(await view(page), now);
    await withPage(page.url(), async (copy) => assert.deepEqual(await view(copy), now));
  }
  for (const earlier of views.slice(0, -1).reverse()) {
    await step(page, -1);
    assert.deepEqual(await view(page), earlier);
  }
  await step(page, 2);
  assert.deepEqual(await view(page), views[2]);
});

pageTest("a link to what the filter hides leaves the filter as it is, and says so", "full", async (page) => {
  const { hit, kind, candidate } = fullRows.find((row) => row.candidate === 1);
  await page.click(`[value=${kind}]`);
  const filtered = await listed(page);
  await page.$eval(`#candidate-${candidate} a[href="#hit-${hit}"]`, (link) => link.click());
  assert.deepEqual([await chosen(page), await listed(page)], [hit, filtered]);
  assert.match((await texts(page, "#chosen .filtered-out"))[0], /The filter hides this hit/);
  await page.click("#chosen [type=reset]");
  assert.deepEqual([await chosen(page), (await listed(page)).length], [hit, fullRows.length]);
  await step(page, -1);
  assert.deepEqual(await listed(page), filtered);
});

pageTest("each hit links to its candidate, from its row and from its own words", "full", async (page) => {
  const ofCandidates = fullRows.filter((row) => row.candidate !== null);
  const focused = () =>
    page.evaluate(() => document.activeElement.checkVisibility() && document.activeElement.id);
  for (const { hit, candidate } of [ofCandidates[0], ofCandidates.at(-1)]) {
    await page.click(`#row-${hit} a[href="#candidate-${candidate}"]`);
    assert.equal(await focused(), `candidate-${candidate}`);
    await page.click(`#row-${hit} a`);
    await page.click(`#chosen a[href="#candidate-${candidate}"]`);
    assert.equal(await focused(), `candidate-${candidate}`);
    await withPage(page.url(), async (copy) => assert.ok((await shownCandidates(copy)).includes(candidate)));
  }
});

pageTest("zooming in always shows a hit, and as many steps out show them all again", "full", async (page) => {
  for (const steps of [1, 2, 6]) {
    for (let count = 0; count < steps; count++) {
      await page.click("#zoom-in");
      const { length } = await listed(page);
      assert.ok(length > 0 && length < fullRows.length, `${length} hits`);
    }
    for (let count = 0; count < steps; count++) await page.click("#zoom-out");
    assert.equal((await listed(page)).length, fullRows.length);
  }
});

pageTest("a frequency from the table, or one with its unit, finds its hit", "full", async (page) => {
  const frequencies = await column(page, "frequency (Hz)");
  const find = async (text) => {
    await page.click("#filter [type=reset]");
    await page.type("[name=low]", text);
    await page.type("[name=high]", text);
    return listed(page);
  };
  for (const index of [0, 50, 165]) {
    assert.ok((await find(frequencies[index])).includes(index + 1));
    const found = await find(`${(frequencies[index] / 1e6).toFixed(8)} MHz`);
    assert.ok(found.includes(index + 1) && found.length < 10);
  }
});

pageTest("the candidates follow the filter", "full", async (page) => {
  await page.click("#noise summary");
  await page.click("[value=pulse]");
  await page.click("[value=spike]");
  const passing = fullRows.filter((row) => row.candidate !== null && !["pulse", "spike"].includes(row.kind));
  const expected = [...new Set(passing.map((row) => row.candidate))].sort((a, b) => a - b);
  assert.deepEqual(await shownCandidates(page), expected);
  assert.match((await texts(page, "#candidate-count"))[0], /The filter hides \d+ of \d+/);
});

pageTest("the plot's axes follow the system's colours", "full", async (page) => {
  // The mean brightness of what is drawn left of the plot, where its labels are.
  const isInk = (wanted) => {
    const { data } = document.querySelector("#plot").getContext("2d").getImageData(0, 0, 55, 250);
    const solid = data.filter((_, index) => index % 4 === 0 && data[index + 3] > 200);
    return solid.length > 20 && solid.every((red) => (red > 128 ? "light" : "dark") === wanted);
  };
  assert.ok(await page.evaluate(isInk, "dark"));
  await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await page.waitForFunction(isInk, {}, "light");
});

pageTest("the rows that the filter lets through are saved in their order", "full", async (page) => {
  await page.click("[value=pulse]");
  await page.click("#rows th:nth-child(5) button");
  const [headings, ...rows] = (await saved(page, "#save-rows", "hits.csv")).toString().trimEnd().split("\n");
  assert.match(headings, /hit,kind,strength/);
  assert.deepEqual(
    rows.map((row) => Number(row.split(",")[0])),
    await listed(page),
  );
  assert.ok(Number(rows[0].split(",")[4]) < 0, "a negative drift stays a number");
});
