//! `multibeam report`

use std::process::Command;

use crate::support::{Folder, Ran, corpus, number, skip, with_field};

const NASTY: &str = "=1+1 &lt;script&gt;document.title='owned'&lt;/script&gt;, \"é\"";

fn with_survey() -> Folder {
    let folder = Folder::with(&["demo"]);
    folder.write("demo.wu", with_field(&folder.read("demo.wu"), "name", NASTY));
    folder.run("run demo.wu --survey").exits(0);
    folder
}

#[test]
fn each_kind_gets_its_pictures_and_the_page_needs_nothing_else() {
    let folder = with_survey();
    let captions = [
        "beam's shape",
        "folded profile",
        "three bursts",
        "The autocorrelation",
        "As recorded",
        "drift taken out",
    ];
    let shown = |options: &str| {
        folder.run(&format!("report demo.result {options}")).exits(0).prints("5 hits from 1 result");
        captions.map(|caption| folder.read("report.html").matches(caption).count())
    };
    assert_eq!(shown(""), [1, 1, 0, 0, 0, 0]);
    assert_eq!(shown("--workunits . --pictures 0"), [0; 6]);
    std::fs::rename(folder.path("demo.wu"), folder.path("renamed.wu")).unwrap();
    assert_eq!(shown("--workunits ."), [1, 1, 1, 1, 4, 2]);
    let page = folder.read("report.html");
    let markup = regex_lite::Regex::new("base64,[^\"]*|isNaN").unwrap().replace_all(&page, "");
    assert!(["http:", "https:", "NaN"].iter().all(|text| !markup.contains(text)));
    assert_eq!(page.matches("<script>").count(), 1);
}

#[test]
fn chromium_shows_the_page_and_sorts_its_table() {
    if Command::new("chromium").arg("--version").output().is_err() && corpus().is_none() {
        return skip("there is no chromium");
    }
    let folder = with_survey();
    folder.run("report demo.result --workunits demo.wu").exits(0);
    let probe = "<script>
        const column = (index) => Array.from(document.querySelectorAll('tbody tr'), (row) => row.cells[index].textContent);
        const click = (index) => document.querySelectorAll('th button')[index].click();
        click(4); const drifts = column(4).map(Number);
        click(1); click(1); const kinds = column(1);
        const images = Array.from(document.querySelectorAll('image'), (image) => Object.assign(new Image(), { src: image.href.baseVal }));
        onload = () => document.body.textContent = JSON.stringify(
            { drifts, kinds, name: column(11)[0], title: document.title, widths: images.map((image) => image.naturalWidth) });
        </script></body>";
    folder.write("probed.html", folder.read("report.html").replace("</body>", probe));
    let mut browser = Command::new("unshare");
    // It has no network in this namespace. It is root there, and so cannot have its sandbox.
    browser
        .args("--map-root-user --net chromium --headless --no-sandbox --disable-gpu --dump-dom".split(' '));
    browser
        .arg(format!("--user-data-dir={}", folder.path("profile").display()))
        .arg(folder.path("probed.html"));
    let dom = Ran::of(&mut browser).exits(0).stdout;
    let seen: serde_json::Value =
        serde_json::from_str(dom.split("<body>").nth(1).unwrap().split("</body>").next().unwrap()).unwrap();
    let numbers = |key: &str| seen[key].as_array().unwrap().iter().map(number).collect::<Vec<_>>();
    assert!(numbers("drifts").is_sorted() && numbers("drifts")[0] < 0.0, "{seen}");
    assert_eq!(seen["kinds"], serde_json::json!(["triplet", "spike", "pulse", "gaussian", "autocorr"]));
    assert!(numbers("widths").len() == 6 && numbers("widths").iter().all(|&width| width >= 8.0), "{seen}");
    assert_eq!([&seen["name"], &seen["title"]], [NASTY, "multibeam report"]);
}

#[test]
fn csv_and_json_hold_the_same_table_and_no_formula() {
    let folder = with_survey();
    folder.run("report demo.result -o hits.csv").exits(0);
    assert_eq!(folder.run("report demo.result --format csv").exits(0).stdout, folder.read("hits.csv"));
    let rows = folder.run("report . --format json").exits(0).json();
    let mut table = csv::Reader::from_path(folder.path("hits.csv")).unwrap();
    let cells: Vec<std::collections::HashMap<String, String>> =
        table.deserialize().map(Result::unwrap).collect();
    assert_eq!((cells.len(), rows.as_array().unwrap().len()), (5, 5));
    for (cells, row) in cells.iter().zip(rows.as_array().unwrap()) {
        assert_eq!(cells["name"], format!("'{}", row["name"].as_str().unwrap()));
        assert_eq!(cells["chirp_hz_per_s"].parse::<f64>().unwrap(), number(&row["chirp_hz_per_s"]));
        assert_eq!(cells["period_s"].is_empty(), row["period_s"].is_null());
    }
}

#[test]
fn a_result_with_no_signals_gives_headings_or_its_bests() {
    let folder = Folder::with(&["quiet"]);
    assert_eq!(
        folder.run("report quiet.expected --format csv").exits(0).prints("hit,kind,").stdout.lines().count(),
        1
    );
    folder.run("report quiet.expected").exits(0).prints("0 hits");
    folder.run("report quiet.expected --bests --workunits quiet.wu").exits(0).prints("4 hits");
}

#[test]
fn a_source_that_is_off_target_too_is_marked_even_if_it_has_drifted_on() {
    let folder = Folder::with(&[]);
    let survey = |name: &str, start: &str, tones: [&str; 3]| {
        let tones = tones.map(|tone| format!("--inject tone:power=200,offset={tone}")).join(" ");
        folder.run(&format!("synth -o {name}.wav --rate 10k --seconds 13.2 {tones}")).exits(0);
        folder.run(&format!("split {name}.wav -o {name} --start 2024-05-01T{start}Z")).exits(0);
        folder.run(&format!("run {name} -o {name} --survey --chirp-limits 0.6,0")).exits(0);
    };
    survey("on", "12:00", ["1000", "2000,drift=0.5", "3000,drift=-0.3"]);
    survey("off", "12:05", ["1000", "2150,drift=0.5", "3100,drift=-0.3"]);
    let hits = folder.run("report on --off off --json").exits(0).json();
    let is_off = |offset_hz: f64| {
        let is_there = |hit: &&serde_json::Value| (number(&hit["freq_hz"]) - 1420e6 - offset_hz).abs() < 1.0;
        hits.as_array().unwrap().iter().find(is_there).unwrap()["off_target"].as_bool().unwrap()
    };
    assert_eq!([1000.0, 2000.0, 3000.0].map(is_off), [true, true, false]);
}

#[test]
fn a_barycentric_frequency_needs_a_site_a_time_and_a_pointing() {
    let folder = Folder::with(&[]);
    folder.run("synth -o x.cs16 --rate 10k --seconds 7 --inject tone:power=200,offset=1000").exits(0);
    let (start, pointing) = ("--start 2018-10-14T23:56:04Z", "--pointing 17.60692,68.3332");
    let shift = |name: &str, facts: &str, site: &str| {
        folder.run(&format!("split x.cs16 -o {name} --rate 10k --center 1420M {facts}")).exits(0);
        folder.run(&format!("run {name} -o {name} --survey --chirp-limits 0,0")).exits(0);
        let hit = folder.run(&format!("report {name} --json {site}")).exits(0).json()[0].take();
        hit["barycentric_freq_hz"]
            .as_f64()
            .map(|hz| ((hz - number(&hit["detection_freq_hz"])) / 2.0).round() * 2.0)
    };
    let both = format!("{start} {pointing}");
    // The telescope is then moving towards that direction at 1250.8 m/s.
    let found = ["--site gbt", "--site 38.4331,-79.8398", ""].map(|site| shift("both", &both, site));
    assert_eq!(found, [Some(-5924.0), Some(-5924.0), None]);
    assert_eq!([shift("start", start, "--site GBT"), shift("pointing", pointing, "--site GBT")], [None; 2]);
    folder.run("report both --site 100,0").exits(2).complains("Arecibo");
}

#[test]
fn a_damaged_result_is_named_and_no_input_is_replaced() {
    let folder = Folder::with(&["demo"]);
    folder.write("cut.result", &folder.read("demo.expected")[..3000]);
    folder.run("report cut.result demo.expected").exits(2).complains("cut.result").prints("from 1 result");
    folder.run("report demo.expected -o demo.expected").exits(2).complains("one of the inputs");
}
