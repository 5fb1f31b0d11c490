//! What earlier releases wrote still opens. Never change a file in `tests/stored`: add a folder.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use multibeam::{Backend, Checkpoints, Hints, Options, Recording, Searcher, ToneOptions};
use serde_json::{Value, json};

use crate::support::{Folder, Ran, in_repository, pairs_saved};

const RUNS: [(&str, &str); 2] = [("search", ""), ("survey", "--survey --mask 1420.004M-1420.0041M")];

const FIRST_TABLES: [&str; 2] = ["workunits", "hits"];
const SIGNAL_COLUMNS: &str =
    "kind, peak_power, mean_power, time_jd, ra_hours, decl_degrees, freq_hz, detection_freq_hz,
    chirp_hz_per_s, fft_len, period_s, delay_s, snr, thresh, chisqr, null_chisqr";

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

/// The rows of a query, in an order that does not depend on the query.
fn sorted_rows(folder: &Folder, file: &str, query: &str) -> Vec<String> {
    let rows = folder.query(file, query);
    let mut rows = Vec::from_iter(rows.as_array().unwrap().iter().map(Value::to_string));
    rows.sort();
    rows
}

fn first_releases_tables(folder: &Folder, file: &str) -> [Vec<String>; 2] {
    FIRST_TABLES.map(|table| sorted_rows(folder, file, &format!("SELECT * FROM {table}")))
}

/// Makes the changelog's queries into views, as it suggests. That fails if the tables are still there.
fn make_the_changelogs_views(folder: &Folder, file: &str) {
    let changelog = fs::read_to_string(in_repository("CHANGELOG.md")).unwrap();
    let queries = changelog.split("```").filter_map(|block| block.strip_prefix("sql\n"));
    for (table, query) in FIRST_TABLES.iter().zip(queries) {
        folder.query(file, &format!("CREATE VIEW {table} AS {query}"));
    }
}

#[test]
fn reading_a_stored_catalogue_leaves_it_as_it_is_and_upgrading_it_changes_no_row() {
    let releases = in_repository("tests/stored").read_dir().unwrap().map(|release| release.unwrap().path());
    let mut count = 0;
    for release in releases {
        for file in ["hits.sqlite", "sky.db"].into_iter().filter(|file| release.join(file).exists()) {
            let folder = copy_of(&release);
            let path = folder.path(file);
            let tables = || {
                ["--bests", "--candidates"].map(|flag| {
                    Ran::of(folder.command(&format!("report --json {flag}")).arg(&path)).exits(0).stdout
                })
            };
            let files = folder.files();
            let before = tables();
            assert!(folder.files() == files, "a report changed {file}");
            // A catalogue is never its own input, so this adds nothing.
            Ran::of(folder.command("collect").arg(&path).arg("-o").arg(&path)).exits(0);
            assert_eq!(folder.query(file, "PRAGMA user_version"), json!([[3]]));
            assert_eq!(tables(), before);
            count += 1;
        }
    }
    assert!(count >= 2);
}

#[test]
fn the_first_releases_database_is_migrated_whole_and_the_changelogs_queries_give_its_rows() {
    let folder = copy_of(&in_repository("tests/stored/1"));
    let before = first_releases_tables(&folder, "hits.sqlite");
    assert_eq!(listed(&folder, "hits.sqlite"), listed(&folder, "search.result"));
    folder.run("collect survey.result -o hits.sqlite").exits(0);
    folder.run("collect hits.sqlite -o copy.db").exits(0);
    make_the_changelogs_views(&folder, "hits.sqlite");
    assert_eq!(first_releases_tables(&folder, "hits.sqlite"), before);
    let all = listed(&folder, "search.result survey.result");
    for file in ["hits.sqlite", "copy.db"] {
        assert_eq!(listed(&folder, file), all);
        folder.run(&format!("report {file}")).exits(0);
        assert!(
            folder.read("report.html").contains("lost</b>: could not be used: BOINC gave it up with error 4")
        );
    }
}

#[test]
fn a_workunit_that_version_2_stored_in_both_forms_is_migrated_once() {
    let folder = copy_of(&in_repository("tests/stored/3"));
    let alone = listed(&folder, "sky.db").len();
    // The first release left two workunits, and then version 2's assimilator took in the stored search as number 7.
    let first_release = copy_of(&in_repository("tests/stored/1"));
    let script = format!(
        "ATTACH '{}' AS first;
        CREATE TABLE workunits AS SELECT * FROM first.workunits;
        CREATE TABLE hits AS SELECT * FROM first.hits;
        INSERT INTO workunits SELECT 7, name, outcome FROM searches WHERE id = 1;
        INSERT INTO assimilated SELECT 7, key FROM searches WHERE id = 1;
        INSERT INTO hits SELECT 7, best, {SIGNAL_COLUMNS} FROM signals WHERE search_id = 1;
        INSERT INTO hits SELECT 7, 1, {SIGNAL_COLUMNS} FROM signals WHERE search_id = 1 AND NOT best LIMIT 1;",
        first_release.path("hits.sqlite").display()
    );
    rusqlite::Connection::open(folder.path("sky.db")).unwrap().execute_batch(&script).unwrap();
    let before = first_releases_tables(&folder, "sky.db");
    folder.run("collect search.result -o sky.db").exits(0);
    make_the_changelogs_views(&folder, "sky.db");
    assert_eq!(first_releases_tables(&folder, "sky.db"), before);
    assert_eq!(listed(&folder, "sky.db").len(), alone + listed(&first_release, "hits.sqlite").len());
}

#[test]
fn a_column_that_a_project_added_to_the_first_releases_tables_is_kept() {
    let folder = copy_of(&in_repository("tests/stored/1"));
    folder.query("hits.sqlite", "ALTER TABLE hits ADD COLUMN note DEFAULT 'a radar'");
    let before = first_releases_tables(&folder, "hits.sqlite");
    folder.run("collect survey.result -o hits.sqlite").exits(0);
    assert_eq!(first_releases_tables(&folder, "hits.sqlite"), before);
    assert_eq!(listed(&folder, "hits.sqlite"), listed(&folder, "search.result survey.result"));
}

#[test]
fn version_2_gets_the_tables_of_a_new_catalogue_with_straight_tracks_and_a_map() {
    let folder = copy_of(&in_repository("tests/stored/3"));
    let bands = sorted_rows(&folder, "sky.db", "SELECT * FROM bands");
    folder.run("collect search.result -o sky.db").exits(0);
    folder.run("collect search.result -o new.db").exits(0);
    let columns = "SELECT made.type, made.name, own.* FROM sqlite_master made LEFT JOIN pragma_table_info(made.name) own";
    assert_eq!(sorted_rows(&folder, "sky.db", columns), sorted_rows(&folder, "new.db", columns));

    assert_eq!(sorted_rows(&folder, "sky.db", "SELECT * FROM bands"), bands);
    let limits = "SELECT DISTINCT limits.faintest_cn0_hz = searches.faintest_cn0_hz FROM limits JOIN searches ON id = search_id";
    assert_eq!(folder.query("sky.db", limits), json!([[1]]));
    let tone = "
        SELECT track_from_s = from_s AND track_to_s = to_s, json_array_length(knots_hz),
            abs(json_extract(knots_hz, '$[1]') - freq_hz - chirp_hz_per_s * to_s) < 1e-5, log10_false_alarms < -4, freq_error_hz
        FROM sources WHERE kind = 'tone'";
    assert_eq!(folder.query("sky.db", tone), json!([[1, 2, 1, 1, null]]));
}

#[test]
fn a_stored_catalogue_gives_its_rows_and_knows_its_searches_again() {
    // The first of them has a tone search on another grid, which is therefore run again.
    for (release, is_skipped) in [("tests/stored/3", false), ("tests/stored/5", true)] {
        assert_holds_the_stored_searches(&in_repository(release).join("sky.db"), is_skipped);
    }
}

/// The catalogue was made from the recording and the results in `tests/stored/3`.
fn assert_holds_the_stored_searches(catalogue: &Path, is_tone_search_skipped: bool) {
    let folder = copy_of(&in_repository("tests/stored/3"));
    fs::copy(catalogue, folder.path("sky.db")).unwrap();
    let mut stored = listed(&folder, "sky.db");
    let own = listed(&folder, "search.result survey.result");
    stored.retain(|row| !own.contains(row));
    assert!(stored.len() == 1 && stored[0].starts_with("\"tone\""), "{stored:?}");
    // A copy that has been upgraded holds the same searches as the file itself.
    folder.run("collect sky.db -o copy.db").exits(0);
    assert_eq!(listed(&folder, "sky.db copy.db"), listed(&folder, "sky.db"));
    assert_eq!(
        folder.run("collect search.result survey.result -o sky.db --json").exits(0).json()["skipped"],
        2
    );
    assert_eq!(
        folder.run("tones scan.wav -o sky.db --false-alarms 1e-4 --json").exits(0).json()["skipped"],
        is_tone_search_skipped
    );
    assert_eq!(listed(&folder, "sky.db").len(), own.len() + 1);
    assert_eq!(listed(&folder, "sky.db --target Vega").len(), own.len() + 1);
}

#[test]
fn a_stored_file_of_marks_finds_its_hit_in_a_catalogue_of_either_version() {
    let marks = in_repository("tests/stored/5/marks.json");
    for release in ["tests/stored/3", "tests/stored/5"] {
        let folder = copy_of(&in_repository(release));
        Ran::of(folder.command("collect -o sky.db").arg(&marks)).exits(0);
        let rows = folder.run("report sky.db --mark kept --kind tone --json").exits(0).json();
        assert_eq!(rows[0]["note"], "Observe it again.", "{release}");
    }
}

#[test]
fn a_stored_checkpoint_of_a_tone_search_gives_its_hit() {
    let folder = copy_of(&in_repository("tests/stored/5"));
    let recording = Recording::open(in_repository("tests/stored/3/scan.wav"), &Hints::default()).unwrap();
    let mut tone_options = ToneOptions::default();
    tone_options.false_alarms = 1e-4;
    let search = recording.tones(&tone_options).unwrap();

    let mut options = Options::default();
    options.backend = Backend::Cpu;
    options.checkpoints = Some(Checkpoints { path: folder.path("tones.checkpoint"), period: Duration::MAX });
    let found = Searcher::new(&options).unwrap().find_tones(&search, |_| ControlFlow::Continue(())).unwrap();
    assert!(found.was_skipped);
    assert_eq!(found.hits.len(), 1);
    assert!((found.hits[0].freq_hz - 1_420_001_000.0).abs() < 1.0, "{:?}", found.hits);
}
