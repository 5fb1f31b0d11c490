//! A catalogue's scans: what they are known by, how they are corrected, and what other programs may do to them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::slot::Running;
use crate::support::{Folder, Ran, number};

const SEARCH: &str = "tones --rate 10k -o sky.db --false-alarms 1e-4 --json";

fn with_recording() -> Folder {
    let folder = Folder::with(&[]);
    record(&folder, "x.cs16", 1);
    folder
}

fn record(folder: &Folder, name: &str, seed: usize) {
    let tone = "tone:offset=1000,drift=0.5,cn0=50";
    folder.run(&format!("synth -o {name} --rate 10k --seconds 14 --seed {seed} --inject {tone}")).exits(0);
}

fn search(folder: &Folder, arguments: &str) -> Value {
    folder.run(&format!("{SEARCH} {arguments}")).exits(0).json()
}

fn rows(folder: &Folder, arguments: &str) -> Vec<Value> {
    folder.run(&format!("report {arguments} --json")).exits(0).json().as_array().unwrap().clone()
}

#[test]
fn a_rerun_with_other_facts_or_options_or_from_a_copy_adds_no_scan_and_the_later_facts_stand() {
    let folder = with_recording();
    fs::create_dir(folder.path("copy")).unwrap();
    fs::copy(folder.path("x.cs16"), folder.path("copy/y.cs16")).unwrap();
    search(&folder, "x.cs16 --center 1420M --target Vega");
    let dated = search(&folder, "x.cs16 --center 1420M --start 60000.5");
    assert!(dated["skipped"] == true && dated["hits"][0]["time_jd"] == 2_460_001.0, "{dated}");
    search(&folder, "copy/y.cs16 --center 1420M --max-drift 1 --pointing 5,10");

    let scans = folder.query("sky.db", "SELECT name, target, start_jd, ra_hours FROM scans");
    assert_eq!(scans, json!([["y", "Vega", 2_460_001.0, 5.0]]));
    let signals = folder
        .query("sky.db", "SELECT count(*), count(part_of), min(time_jd), min(decl_degrees) FROM signals");
    assert_eq!(signals, json!([[2, 1, 2_460_001.0, 10.0]]));
    assert_eq!(folder.query("sky.db", "SELECT count(*) FROM waterfalls"), json!([[2]]));
    assert_eq!(rows(&folder, "sky.db --candidates").len(), 1);
}

#[test]
fn a_run_with_the_right_tuning_replaces_those_with_the_wrong_one_in_a_survey_too() {
    let folder = with_recording();
    let survey = |name: &str, facts: &str| {
        folder.run(&format!("split x.cs16 --rate 10k -o {name} {facts}")).exits(0);
        folder.run(&format!("run {name} -o {name} --survey --chirp-limits 0.6,0")).exits(0);
        folder.run(&format!("collect {name} -o sky.db")).exits(0);
    };
    let spikes = |inputs: &str| {
        let describe = |row: &Value| {
            json!([(number(&row["freq_hz"]) / 1e6).round(), row["time_utc"].as_str().unwrap()[..10]])
        };
        Vec::from_iter(rows(&folder, &format!("{inputs} --kind spike --min-strength 3")).iter().map(describe))
    };
    search(&folder, "x.cs16 --center 1240M");
    survey("wrong", "--center 1240M --start 2024-01-01T00:00:00Z");
    survey("early", "--center 1420M --start 2024-01-01T00:00:00Z");
    survey("right", "--center 1420M --start 2024-05-01T00:00:00Z");
    for inputs in ["sky.db", "wrong early right"] {
        assert_eq!(spikes(inputs), [json!([1420.0, "2024-05-01"])], "{inputs}");
    }
    assert_eq!(folder.query("sky.db", "SELECT count(*) FROM scans"), json!([[1]]));
    assert_eq!(rows(&folder, "sky.db --kind tone").len(), 0);
}

#[test]
fn scans_of_one_name_are_told_apart_and_can_be_chosen() {
    let folder = Folder::with(&[]);
    for (seed, name) in ["east", "west"].into_iter().enumerate() {
        fs::create_dir(folder.path(name)).unwrap();
        record(&folder, &format!("{name}/x.cs16"), seed);
        search(&folder, &format!("{name}/x.cs16 --center 1420M --start 2024-05-01T12:0{seed}:00Z"));
    }
    let scans = |arguments: &str| {
        let mut names = Vec::from_iter(
            rows(&folder, arguments).iter().map(|row| row["scan"].as_str().unwrap().to_owned()),
        );
        names.sort();
        names
    };
    assert_eq!(scans("sky.db --scan x"), ["east/x", "west/x"]);
    assert_eq!(scans("sky.db --scan west/x"), ["west/x"]);
    record(&folder, "west/x.cs16", 2);
    search(&folder, "west/x.cs16 --center 1420M --start 2024-05-01T12:02:00Z");
    assert_eq!(scans("sky.db --scan x@2024-05-01T12:02:00Z"), ["x@2024-05-01T12:02:00Z"]);
}

#[test]
fn rows_that_are_deleted_with_plain_sql_take_what_belongs_to_them() {
    let folder = with_recording();
    let counts = || {
        let count =
            |table| folder.query("sky.db", &format!("SELECT count(*) FROM {table}"))[0][0].as_u64().unwrap();
        ["sources", "signals", "waterfalls", "limits"].map(count).map(|count| count.min(2))
    };
    for drift in [1, 4] {
        search(&folder, &format!("x.cs16 --center 1420M --max-drift {drift}"));
    }
    assert_eq!(counts(), [1, 2, 2, 2]);
    folder.query("sky.db", "DELETE FROM signals WHERE part_of IS NULL");
    assert_eq!(counts(), [1, 1, 1, 2], "the other part stands for the source now");
    folder.query("sky.db", "DELETE FROM scans");
    assert_eq!(counts(), [0; 4]);
}

#[test]
fn a_reader_holds_up_no_search_and_a_wait_for_a_writer_can_be_ended() {
    let folder = with_recording();
    search(&folder, "x.cs16 --center 1420M");
    let other = Connection::open(folder.path("sky.db")).unwrap();
    other.execute_batch("BEGIN; SELECT * FROM signals").unwrap();
    record(&folder, "y.cs16", 2);
    search(&folder, "y.cs16 --center 1420M");
    assert_eq!(rows(&folder, "sky.db").len(), 2);

    other.execute_batch("COMMIT; BEGIN IMMEDIATE").unwrap();
    record(&folder, "z.cs16", 3);
    let start_waiting = || {
        let mut command = folder.command(&format!("{SEARCH} z.cs16 --center 1420M"));
        let mut running = Running(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        let mut lines = BufReader::new(running.0.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("waiting for another program")));
        running
    };
    let mut interrupted = start_waiting();
    folder.shell(&format!("kill -INT {}", interrupted.0.id())).exits(0);
    assert_eq!(interrupted.0.wait().unwrap().code(), Some(130));
    let mut patient = start_waiting();
    other.execute_batch("COMMIT").unwrap();
    assert!(patient.0.wait().unwrap().success());
    assert_eq!(rows(&folder, "sky.db").len(), 3);
}

#[test]
fn a_pipes_hits_and_those_of_a_recording_that_is_gone_have_pictures() {
    let folder = with_recording();
    search(&folder, "x.cs16 --center 1420M");
    folder
        .shell(
            r#""$0" tones - --format cs16 --rate 10k --center 900M --false-alarms 1e-4 -o sky.db < x.cs16"#,
        )
        .exits(0);
    fs::remove_file(folder.path("x.cs16")).unwrap();
    folder.run("collect sky.db -o copy.db").exits(0);
    assert_eq!(folder.run("report copy.db").exits(0).stderr, "");
    assert_eq!(folder.read("report.html").matches("The mean of that waterfall").count(), 4);
    let largest = folder.query("copy.db", "SELECT count(*), max(length(levels)) <= 1300 FROM waterfalls");
    assert_eq!(largest, json!([[2, 1]]));
}

#[test]
fn a_file_of_marks_is_read_as_editors_save_it_and_a_damaged_one_changes_no_mark() {
    let folder = with_recording();
    search(&folder, "x.cs16 --center 1420M");
    let samples = folder.query("sky.db", "SELECT samples FROM scans")[0][0].take();
    let file = |decision: &str, day: u32| {
        let hit = json!({ "scan": samples, "kind": "tone", "freq_hz": 1_420_001_000.0, "time_s": 0.0 });
        let mark = json!({ "hit": hit, "decision": decision, "note": "né", "marked_utc": format!("2024-05-0{day}T00:00:00Z") });
        json!({ "format": "multibeam marks", "version": 1, "marks": [mark] }).to_string()
    };
    let collect = |bytes: &[u8]| -> Ran {
        folder.write("marks (1).JSON", bytes);
        Ran::of(folder.command("collect -o sky.db --json").arg("marks (1).JSON"))
    };
    let mark = || rows(&folder, "sky.db --candidates")[0]["mark"].clone();
    let in_utf16 = |text: String| {
        Vec::from_iter("\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes))
    };

    assert_eq!(collect(format!("\u{feff}{}\r\n", file("unsure", 2)).as_bytes()).exits(0).json()["marks"], 1);
    assert_eq!(collect(&in_utf16(file("kept", 3))).exits(0).json()["marks"], 1);
    assert_eq!(collect(file("rejected", 1).as_bytes()).exits(0).json()["marks"], 0, "it is older");
    let later = file("rejected", 4);
    for damaged in [
        later.replace("rejected", "gone"),
        later.replace("2024", "May"),
        later.replace(":1}", ":2}"),
        "[]".to_owned(),
    ] {
        collect(damaged.as_bytes()).exits(2).complains("marks (1).JSON");
    }
    collect(&Vec::from_iter(later.chars().map(|letter| letter as u8))).exits(2).complains("UTF-8");
    assert_eq!(mark(), "kept");
    folder.run("collect sky.db -o copy.db").exits(0);
    assert_eq!(rows(&folder, "copy.db --mark kept")[0]["note"], "né");
    assert_eq!(rows(&folder, "copy.db --mark none,rejected").len(), 0);
}
