//! What earlier releases wrote still opens. Never change a file in `tests/stored`: add a folder.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Folder, in_repository, pairs_saved};

const RUNS: [(&str, &str); 2] = [("search", ""), ("survey", "--survey --mask 1420.004M-1420.0041M")];

/// A folder with copies of what a release wrote.
fn copy_of(release: &Path) -> Folder {
    let folder = Folder::with(&[]);
    for file in release.read_dir().unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path("").join(file.file_name())).unwrap();
    }
    folder
}

#[test]
fn a_stored_checkpoint_leads_to_the_stored_result() {
    let releases = in_repository("tests/stored").read_dir().unwrap().map(|release| release.unwrap().path());
    let releases: Vec<_> = releases.filter(|release| release.join("search.checkpoint").exists()).collect();
    assert!(!releases.is_empty(), "tests/stored holds no release");
    for release in releases {
        let folder = copy_of(&release);
        for (name, options) in RUNS {
            let saved = pairs_saved(&folder.path(&format!("{name}.checkpoint")));
            let found = folder
                .run(&format!("run sample.wu --backend cpu --json --checkpoint {name}.checkpoint {options}"))
                .exits(0)
                .complains(&format!("resuming from pair {saved} of"));
            let stored = folder.run(&format!("inspect {name}.result --json")).exits(0).json();
            assert!(saved > 0 && stored["signals"].as_array().unwrap().len() >= 5);
            assert_eq!(stored["survey"], found.json()["survey"]);
            folder.run(&format!("compare {name}.result sample.result")).exits(0).prints("Q = 100.00%");
        }
    }
}

#[test]
fn a_stored_workunit_still_asks_for_its_survey() {
    let folder = copy_of(&in_repository("tests/stored/4"));
    let saved = pairs_saved(&folder.path("survey.checkpoint"));
    let ran = folder.run("run sample.wu --backend cpu --json --checkpoint survey.checkpoint").exits(0);
    let found = ran.complains(&format!("resuming from pair {saved} of")).json();
    assert!(
        saved > 0 && found["signals"][0].is_object() && found["survey"]["masks_hz"][0].is_array(),
        "{found}"
    );
    folder.run("compare survey.result sample.result").exits(0).prints("Q = 100.00%");
}

/// Some cells of each row of a report.
fn listed(folder: &Folder, input: &str) -> Vec<String> {
    let cells = |row: &Value| {
        ["kind", "peak_power", "freq_hz", "chirp_hz_per_s", "time_jd", "period_s"]
            .map(|key| row[key].to_string())
            .join(" ")
    };
    let mut rows = Vec::from_iter(
        folder.run(&format!("report {input} --json")).exits(0).json().as_array().unwrap().iter().map(cells),
    );
    rows.sort();
    rows
}

#[test]
fn the_first_releases_database_opens_and_keeps_its_tables_when_it_is_added_to() {
    let folder = copy_of(&in_repository("tests/stored/1"));
    let tables =
        || ["workunits", "hits"].map(|table| folder.query("hits.sqlite", &format!("SELECT * FROM {table}")));
    let (files, before) = (folder.files(), tables());
    assert_eq!(listed(&folder, "hits.sqlite"), listed(&folder, "search.result"));
    assert!(folder.files() == files, "a report changed the database");
    folder.run("collect survey.result -o hits.sqlite").exits(0);
    folder.run("collect hits.sqlite -o copy.db").exits(0);
    assert_eq!(tables(), before);
    let all = listed(&folder, "search.result survey.result");
    assert_eq!([listed(&folder, "hits.sqlite"), listed(&folder, "copy.db")], [all.clone(), all]);
}

#[test]
fn a_stored_catalogue_gives_its_rows_and_knows_its_searches_again() {
    let folder = copy_of(&in_repository("tests/stored/3"));
    let (mut stored, own) = (listed(&folder, "sky.db"), listed(&folder, "search.result survey.result"));
    stored.retain(|row| !own.contains(row));
    assert!(stored.len() == 1 && stored[0].starts_with("\"tone\""), "{stored:?}");
    assert_eq!(
        folder.run("collect search.result survey.result -o sky.db --json").exits(0).json()["skipped"],
        2
    );
    assert_eq!(
        folder.run("tones scan.wav -o sky.db --false-alarms 1e-4 --json").exits(0).json()["skipped"],
        true
    );
    assert_eq!(listed(&folder, "sky.db").len(), own.len() + 1);
    assert_eq!(listed(&folder, "sky.db --target Vega").len(), own.len() + 1);
}
