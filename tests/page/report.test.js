// The report's plot and table, and how the page fits a phone.

import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { chosen, corpus, folder, listed, NASTY, pageTest, run, texts } from "./browser.js";

const full = join(corpus, "full");
run("report -o full.html", full, "--workunits", full);
run("report -o edge.html --pictures 10", join(corpus, "edge"));
const fullRows = JSON.parse(run("report --json", full));
for (const [minute, name] of [NASTY, "B"].entries()) {
  const source = minute === 0 ? " --inject tone:offset=-5000,drift=0.5,cn0=20" : "";
  run(`synth -o x.wav --seconds 20 --seed ${minute} --inject tone:offset=3000,cn0=90${source}`);
  renameSync(join(folder, "x.wav"), join(folder, `${name}.wav`));
  const target = minute === 0 ? `</script>${NASTY}` : name;
  const more = minute === 0 ? "" : " --sefd 10 --mask 1420.01M-1420.012M --inject tone:offset=-9000,cn0=10";
  run(
    `tones -o sky.db --false-alarms 1e-4 --start 2024-05-01T12:0${minute}:00Z${more}`,
    `${name}.wav`,
    "--target",
    target,
  );
}
run("report sky.db -o sky.html");

const pictured = (page) =>
  page.$$eval("main > section:not([hidden])", (all) => all.map((own) => Number(own.id.slice(4))));
const fill = (page, values) =>
  page.$eval(
    "#filter",
    (form, own) => {
      for (const [name, value] of Object.entries(own)) form.elements[name].value = value;
      form.dispatchEvent(new Event("input"));
    },
    values,
  );

// The middle of the area between the plot's axes, once that is in view.
const middleOfPlot = (page) =>
  page.$eval("#plot", (canvas) => {
    canvas.scrollIntoView();
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [left + 62 + (width - 72) / 2, top + 6 + (height - 46) / 2];
  });

pageTest("a click on a hit's dot shows that hit, with its pictures and its row", "full", async (page) => {
  for (const row of fullRows) {
    const hz = row.detection_freq_hz;
    const drift = row.chirp_hz_per_s;
    await fill(page, { low: hz - 10, high: hz + 10, slow: drift - 0.02, fast: drift + 0.02 });
    await page.mouse.click(...(await middleOfPlot(page)));
    // Some hits differ only in their time or their period. The page then offers the others.
    const shown = fullRows[(await chosen(page)) - 1];
    if (shown !== row) {
      assert.ok(
        shown.hit < row.hit && Math.abs(shown.detection_freq_hz - row.detection_freq_hz) < 0.03,
        `hit ${row.hit}`,
      );
      await page.click(`#chosen > p a[href="#hit-${row.hit}"]`);
    }
    assert.equal(await chosen(page), row.hit);
    assert.ok(await page.$(`#row-${row.hit}[aria-current]`));
    assert.ok(await page.$("#chosen svg"));
  }
});

pageTest("filters narrow the table and the pictures, and a reset brings all back", "full", async (page) => {
  const expect = async (passes) => {
    const expected = fullRows.filter(passes).map((row) => row.hit);
    assert.ok(expected.length > 0);
    assert.deepEqual([await listed(page), await pictured(page)], [expected, expected]);
  };
  await page.click("[value=pulse]");
  await expect((row) => row.kind !== "pulse");
  await page.type("[name=high]", "2 GHz");
  await page.type("[name=strength]", "1.1");
  await expect((row) => row.kind !== "pulse" && row.detection_freq_hz < 2e9 && row.strength >= 1.1);
  await page.click("[type=reset]");
  await page.waitForFunction(
    (count) => document.querySelector("#rows tbody").rows.length === count,
    {},
    fullRows.length,
  );
  await expect(() => true);
});

pageTest("a drag zooms the plot, and the table follows", "full", async (page) => {
  const [x, y] = await middleOfPlot(page);
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + 650, y, { steps: 3 });
  await page.mouse.up();
  const high = fullRows.filter((row) => row.detection_freq_hz > 5e9).map((row) => row.hit);
  assert.deepEqual(await listed(page), high);
});

pageTest("the table sorts by value, and strength comes strongest first", "full", async (page) => {
  const sortedBy = (value) =>
    fullRows.toSorted((a, b) => value(a) - value(b) || a.hit - b.hit).map((row) => row.hit);
  await page.click("#rows th:nth-child(5) button");
  assert.deepEqual(
    await listed(page),
    sortedBy((row) => row.chirp_hz_per_s),
  );
  await page.click("#rows th:nth-child(3) button");
  assert.deepEqual(
    await listed(page),
    sortedBy((row) => -row.strength),
  );
  await page.click("#rows th:nth-child(3) button");
  assert.deepEqual(
    await listed(page),
    sortedBy((row) => Math.fround(row.strength)),
  );
});

pageTest("a few pictures leave out no kind, and a link finds a row on another page", "edge", async (page) => {
  const kinds = await page.$$eval("main > section h3 span", (all) => all.map((own) => own.className));
  assert.deepEqual([kinds.length, new Set(kinds).size], [10, 5]);
  await page.click("#next");
  const [first] = await listed(page);
  await page.click(`#row-${first} a`);
  await page.click("#previous");
  await page.click("#chosen a[href^='#row']");
  assert.equal(await page.evaluate(() => document.activeElement.closest("tr").id), `row-${first}`);
});

pageTest("the keyboard reaches the table at once, and its focus is never hidden", "full", async (page) => {
  const press = async (key, times = 1) => {
    for (let count = 0; count < times; count++) await page.keyboard.press(key);
  };
  const isFocusSeen = () => {
    const { left, top, width } = document.activeElement.getBoundingClientRect();
    return document.elementFromPoint(left + width / 2, top + 2) === document.activeElement;
  };
  await press("Tab", 3);
  await press("Enter");
  await press("Tab", 2);
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "hit");
  await press("Tab", 60);
  await page.keyboard.down("Shift");
  for (let count = 0; count < 40; count++) {
    await press("Tab");
    assert.ok(await page.evaluate(isFocusSeen), `after ${count}`);
  }
  await page.keyboard.up("Shift");
  const number = await page.evaluate(() => document.activeElement.closest("tr").querySelector("a").text);
  await page.focus(`#row-${number} a`);
  await press("Enter");
  assert.equal(await chosen(page), Number(number));
});

for (const name of ["full", "sky"]) {
  const check = async (page) => {
    const sizes = () => ({
      width: document.documentElement.scrollWidth,
      least: Math.min(
        ...Array.from(
          document.querySelectorAll("svg text"),
          (text) => 12 * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b),
        ),
      ),
    });
    const { width, least } = await page.evaluate(sizes);
    assert.ok(width <= 390 && least >= 11, `${width} px wide, with labels of ${least} px`);
  };
  pageTest(`${name} can be read on a phone`, name, check, 390);
}

pageTest("the table notes an injected tone, and a mask shows in the limits", "sky", async (page) => {
  assert.deepEqual((await texts(page, "#rows tbody td:last-child")).filter(Boolean), ["injected"]);
  assert.match((await texts(page, "#limits ~ ul li"))[1], /^B: a C\/N0 of .* W\/m².* was not searched\.$/);
  assert.ok(await page.$("#limits ~ .figures rect.unsearched"));
});

pageTest("it opens on the candidate, whose names stay text", "sky", async (page) => {
  assert.ok(
    await page.$eval("#candidate-1 .panel", (panel) => panel.getBoundingClientRect().bottom < innerHeight),
  );
  assert.deepEqual(await texts(page, "#candidate-1 .panel .name:first-child"), [NASTY, "B"]);
  const decode = async (image) => {
    const own = Object.assign(new Image(), { src: image.href.baseVal });
    return own.decode().then(() => own.naturalWidth);
  };
  const images = await page.$$("#candidate-1 image");
  assert.ok(
    images.length === 2 &&
      (await Promise.all(images.map((image) => image.evaluate(decode)))).every((width) => width > 30),
  );
  await page.select("[name=target]", `</script>${NASTY}`);
  assert.deepEqual(await texts(page, "#rows tbody td:nth-last-child(2)"), [NASTY, NASTY]);
  await page.select("[name=place]", "on");
  assert.deepEqual(await listed(page), [3]);
  assert.equal(await page.title(), "multibeam report");
});
