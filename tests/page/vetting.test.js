// Vetting candidates on the report's page: telling them from noise, marking them, and saving them.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  column,
  folder,
  listed,
  NASTY,
  pageTest,
  run,
  saved,
  shownCandidates,
  texts,
  urlOf,
  withPage,
} from "./browser.js";

const SOURCES = "--inject tone:offset=-5000,drift=0.5,cn0=20 --inject pulse:offset=11250,period=0.41,fft=256";
const NOTE = `${NASTY}\nIt's "odd"; -1, </textarea>`;

for (const [minute, name] of ["A", "B"].entries()) {
  run(`synth -o ${name}.wav --seconds 50 --seed ${minute}${name === "A" ? ` ${SOURCES}` : ""}`);
  run(`tones ${name}.wav -o sky.db --false-alarms 3 --target ${name} --start 2024-05-01T12:0${minute}:00Z`);
}
run("report sky.db -o sky.html");
run("split A.wav -o workunits --frequencies 1420.0112M-1420.0113M");
run("run workunits -o results --survey --chirp-limits 0,0 --backend cpu");
run("report results --workunits workunits --kind pulse -o pulses.html");
const candidates = () => JSON.parse(run("report sky.db --candidates --json"));

const markOf = (page, number) =>
  page.$eval(`#candidate-${number}`, (card) => [
    card.querySelector("select").value,
    card.querySelector("textarea").value,
  ]);

pageTest(
  "pulses have their own period, and the page says why their fold has several",
  "pulses",
  async (page) => {
    const [row] = JSON.parse(run("report results --kind pulse --json"));
    const pulses = Math.round(row.period_s / 0.41);
    assert.ok(pulses > 1, "the search folded at a multiple");
    assert.match((await texts(page, "#candidate-1 p"))[0], /Its period is 0\.4(09|10)\d s/);
    assert.ok(Math.abs((await column(page, "period or delay (s)"))[0] - 0.41) < 0.001);
    assert.match(
      (await texts(page, `#hit-${row.hit} figcaption`))[0],
      new RegExp(`so it has ${pulses} pulses, 0\\.4`),
    );
  },
);

pageTest("candidates that may be noise are set apart", "sky", async (page) => {
  const rows = candidates();
  const noise = rows.filter((row) => row.false_alarms >= 0.01).map((row) => row.candidate);
  assert.ok(noise.length >= 2 && noise.length === rows.length - 1);
  assert.deepEqual(await shownCandidates(page), [1]);
  assert.match(
    (await texts(page, "body > p"))[0],
    new RegExp(`Candidates: 1, and ${noise.length} that may be noise`),
  );
  await page.click("#noise summary");
  assert.deepEqual(await shownCandidates(page), [1, ...noise]);
  assert.equal(
    await page.$eval("#noise .figures", (figures) => getComputedStyle(figures).filter),
    "grayscale(1)",
  );
});

pageTest("a candidate's picture is saved with its waterfalls", "sky", async (page) => {
  const picture = await saved(page, "#candidate-1 .save-picture", "candidate-1.png");
  const brightPixels = async (base64) => {
    const image = Object.assign(new Image(), { src: `data:image/png;base64,${base64}` });
    await image.decode();
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(image, 0, 0);
    const { data } = context.getImageData(0, 0, image.width, image.height);
    // The waterfalls' brightest colour is a yellow that nothing else has.
    return data.filter((red, at) => at % 4 === 0 && red > 240 && data[at + 1] > 230 && data[at + 2] < 160)
      .length;
  };
  assert.ok((await page.evaluate(brightPixels, picture.toString("base64"))) > 200);
});

pageTest(
  "a mark goes from the page to the catalogue and back, and its note stays text",
  "sky",
  async (page) => {
    await page.select("#candidate-1 select", "kept");
    await page.type("#candidate-1 textarea", NOTE);
    await page.click("#noise summary");
    await page.select("#candidate-2 select", "rejected");
    await page.reload();
    assert.deepEqual(
      [await markOf(page, 1), await markOf(page, 2)],
      [
        ["kept", NOTE],
        ["rejected", ""],
      ],
    );
    await page.select("[name=mark]", "kept");
    assert.deepEqual([await listed(page), await column(page, "observer's note")], [[1], [NOTE]]);
    assert.ok(
      (await saved(page, "#save-rows", "hits.csv")).includes(`,kept,"'${NOTE.replaceAll('"', '""')}",`),
    );

    const file = await saved(page, "#save-marks", "marks.json");
    const before = readFileSync(join(folder, "sky.db"));
    assert.equal(JSON.parse(run("collect marks.json -o sky.db --json")).marks, 2);
    assert.notDeepEqual(readFileSync(join(folder, "sky.db")), before);
    writeFileSync(join(folder, "cut.json"), file.toString().replace("kept", "unsure").slice(0, -20));
    assert.throws(() => run("collect cut.json -o sky.db"), /cut\.json: marks: the file is damaged/);

    // A search with other options changes the hit's figures and the candidates' numbers, but not whose the mark is.
    run("tones A.wav -o sky.db --false-alarms 1e-4 --max-drift 1");
    assert.deepEqual([candidates()[0].mark, candidates()[0].note], ["kept", NOTE]);
    assert.ok(run("report sky.db --candidates --mark kept --format csv").includes(`,kept,"'=1+1 ""é"" <img`));
    run("report sky.db -o later.html");
    await withPage(urlOf("later"), async (later) => {
      assert.deepEqual([await markOf(later, 1), await later.title()], [["kept", NOTE], "multibeam report"]);
      await later.select("#candidate-1 select", "");
      await saved(later, "#save-marks", "marks.json");
    });
    run("collect marks.json -o sky.db");
    assert.deepEqual([candidates()[0].mark, candidates()[0].note], [null, NOTE]);
  },
);
