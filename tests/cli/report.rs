//! `multibeam report`

use serde_json::Value;

use crate::support::{Folder, number, with_field};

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
        let page = folder.read("report.html");
        captions.map(|caption| page.split(r#"id="pictures""#).nth(1).unwrap().matches(caption).count())
    };
    assert_eq!(shown(""), [1, 1, 0, 0, 0, 0]);
    assert_eq!(shown("--workunits . --pictures 0"), [0; 6]);
    std::fs::rename(folder.path("demo.wu"), folder.path("renamed.wu")).unwrap();
    assert_eq!(shown("--workunits ."), [1, 1, 1, 1, 4, 2]);
    let page = folder.read("report.html");
    let markup = regex_lite::Regex::new("base64,[^\"]*|isNaN|Number.NaN").unwrap().replace_all(&page, "");
    assert!(["http:", "https:", "NaN"].iter().all(|text| !markup.contains(text)));
    assert_eq!(page.matches("<script").count(), 2);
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
    let start = "--start 2018-10-14T23:56:04Z";
    let pointing = "--pointing 17.60692,68.3332";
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

#[test]
fn each_filter_narrows_the_table_and_hits_keep_their_numbers() {
    let folder = with_survey();
    let rows = |filter: &str| {
        folder.run(&format!("report demo.result --json {filter}")).exits(0).json().as_array().unwrap().clone()
    };
    let all = rows("");
    let offset_hz = |row: &Value| number(&row["detection_freq_hz"]) - number(&all[0]["detection_freq_hz"]);
    let near_first = format!(
        "--frequencies {}-{}",
        -1.0 + number(&all[0]["detection_freq_hz"]),
        1.0 + number(&all[0]["detection_freq_hz"])
    );
    type Passes<'a> = &'a dyn Fn(&Value) -> bool;
    let cases: [(&str, Passes); 4] = [
        ("--kind spike,pulse", &|row| row["kind"] == "spike" || row["kind"] == "pulse"),
        (&near_first, &|row| offset_hz(row).abs() <= 1.0),
        ("--max-drift 1", &|row| number(&row["chirp_hz_per_s"]).abs() <= 1.0),
        (&format!("--min-strength {}", number(&all[1]["strength"]) - 1e-9), &|row| {
            number(&row["hit"]) <= 2.0
        }),
    ];
    for (filter, passes) in cases {
        let expected = Vec::from_iter(all.iter().filter(|row| passes(row)).cloned());
        assert!(rows(filter) == expected && (1..all.len()).contains(&expected.len()), "{filter}");
    }
    assert_eq!([rows("--off-target unknown").len(), rows("--off-target yes,no").len()], [all.len(), 0]);
    folder.run("report demo.result --target nowhere").exits(2).complains("no target is called nowhere");
}

#[test]
fn turbosetis_table_has_its_heading_and_twelve_columns() {
    let folder = Folder::with(&[]);
    folder.run("synth -o x.wav --seconds 10 --inject tone:offset=1000,drift=-2,cn0=50").exits(0);
    folder.run("tones x.wav -o sky.db --false-alarms 1e-4 --target a:b --pointing 5.5,-0.25").exits(0);
    folder.run("report sky.db -o hits.dat").exits(0);
    let text = folder.read("hits.dat");
    let lines = Vec::from_iter(text.lines());
    assert_eq!(
        lines[3..5],
        ["# Source:a_b", "# MJD: 60000.000000000000\tRA: 5h30m00.000s\tDEC: -0d15m00.000s"]
    );
    let cells = Vec::from_iter(lines[9].split('\t').map(|cell| cell.parse::<f64>().unwrap()));
    assert!(
        lines.len() == 10
            && cells.len() == 12
            && (cells[1] + 2.0).abs() < 0.05
            && (cells[3] - 1420.001).abs() < 5e-7,
        "{text}"
    );
}
