//! `multibeam collect`, and `multibeam tones -o`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::slot::Running;
use crate::support::{Folder, Ran, in_repository, is_quick_run, with_field};

/// Every hit with its search, and the hit that it is a part of, without any number that depends on the order of arrival.
const ROWS: &str = "SELECT searches.key, outcome, own.kind, own.freq_hz, own.peak_power, whole.freq_hz
    FROM searches LEFT JOIN signals own ON own.search_id = searches.id LEFT JOIN signals whole ON whole.id = own.part_of
    ORDER BY 1, 3, 4, 5";

/// The status that [`Ran`] gives a process that a signal has ended.
const KILLED: i32 = -1;

/// A folder whose `results` are this many renamed copies of a sample's.
fn with_results(count: usize) -> Folder {
    let folder = Folder::with(&["demo"]);
    fs::create_dir(folder.path("results")).unwrap();
    let text = folder.read("demo.expected");
    for index in 0..count {
        folder.write(&format!("results/{index}.result"), with_field(&text, "name", &format!("w{index}")));
    }
    folder
}

fn rows(folder: &Folder, catalogue: &str) -> Vec<Value> {
    assert_eq!(folder.query(catalogue, "PRAGMA integrity_check"), json!([["ok"]]));
    folder.query(catalogue, ROWS).as_array().unwrap().clone()
}

#[test]
fn a_catalogue_reports_as_its_results_do_and_holds_each_once() {
    let folder = Folder::with(&["demo", "quiet", "overflow", "stare"]);
    let results = ["demo", "quiet", "overflow", "stare"]
        .map(|name| folder.path(&format!("{name}.expected")).display().to_string())
        .join(" ");
    assert_eq!(folder.run(&format!("collect {results} -o a.db --json")).exits(0).json()["added"], 4);
    assert_eq!(
        folder.run(&format!("collect a.db {results} a.db -o b.db --json")).exits(0).json()["skipped"],
        8
    );
    let table = |inputs: &str| {
        folder.run(&format!("report {inputs} --bests --format csv")).exits(0).complains("overflowed").stdout
    };
    assert!(
        ["a.db", "b.db", "a.db b.db demo.expected"].iter().all(|inputs| table(inputs) == table(&results))
    );
    let page = |inputs: &str| {
        folder.run(&format!("report {inputs} --workunits .")).exits(0);
        folder.read("report.html")
    };
    assert!(page("b.db") == page(&results) && page("b.db").contains("<b>overflow</b>: overflowed"));
    assert_eq!(folder.query("b.db", "SELECT name FROM scans WHERE name = 'quiet'"), json!([["quiet"]]));
}

#[test]
fn both_polarisations_and_overlapping_stretches_are_one_source() {
    let folder = Folder::with(&[]);
    folder
        .run("synth -o x.raw --rate 10k --seconds 16 --inject tone:offset=1000,drift=0.2,power=900")
        .exits(0);
    folder.run("split x.raw -o workunits --target Vega").exits(0);
    for name in ["x.t000.c000.p0.s000.vlar", "x.t001.c000.p0.s000.vlar"] {
        let text = folder.read(&format!("workunits/{name}.wu"));
        let other = name.replace(".p0", ".p1");
        folder.write(&format!("workunits/{other}.wu"), with_field(&text, "name", &other));
    }
    folder.run("run workunits -o results --survey --chirp-limits 0.3,0").exits(0);
    // One at a time, as an assimilator adds them.
    let results = Vec::from_iter(folder.path("results").read_dir().unwrap().map(|file| file.unwrap().path()));
    let results = Vec::from_iter(results.iter().filter(|path| path.extension().unwrap() == "result"));
    for path in &results {
        folder.run(&format!("collect {} -o sky.db", path.display())).exits(0);
    }
    assert_eq!(
        folder.query("sky.db", "SELECT scan, target FROM sources WHERE strength > 2"),
        json!([["x", "Vega"]])
    );
    let hits = folder.run("report sky.db --json --min-strength 2").exits(0).json();
    assert!(
        hits.as_array().unwrap().len() == 1 && hits[0]["parts"] == results.len() && results.len() >= 4,
        "{hits}"
    );
}

#[test]
fn a_tone_that_runs_through_a_pipes_integrations_is_one_source() {
    let folder = Folder::with(&[]);
    folder.run("synth -o x.cu8 --rate 10k --seconds 120 --inject tone:offset=1000,drift=1,cn0=20").exits(0);
    folder.shell(r#""$0" tones - --format cu8 --rate 10k --center 1420M --integration 10 --false-alarms 1e-4 -o sky.db < x.cu8"#).exits(0);
    let searches = folder.query("sky.db", "SELECT count(*) FROM searches")[0][0].take();
    let hits = folder.run("report sky.db --json").exits(0).json();
    assert!(
        hits.as_array().unwrap().len() == 1 && hits[0]["parts"] == searches && searches.as_u64() > Some(10),
        "{hits}"
    );
    assert_eq!(folder.query("sky.db", "SELECT count(*) FROM sources"), json!([[1]]));
}

#[test]
fn what_is_not_a_catalogue_of_this_release_is_refused_untouched() {
    let folder = with_results(1);
    folder.run("synth -o x.wav --seconds 5").exits(0);
    folder.run("collect results -o later.db").exits(0);
    folder.query("later.db", "PRAGMA user_version = 4");
    folder.query("other.db", "CREATE TABLE hits (song TEXT)");
    folder.write("notes.txt", "my notes");
    folder.write("cut.db", &fs::read(folder.path("later.db")).unwrap()[..200]);
    let before = folder.files();
    let cases = [
        ("later.db", "later release"),
        ("other.db", "not a multibeam catalogue"),
        ("notes.txt", "not a"),
        ("demo.wu", "not a"),
        ("cut.db", "damaged"),
    ];
    for (file, cause) in cases {
        for command in ["collect results -o", "tones x.wav -o"] {
            folder.run(&format!("{command} {file}")).exits(2).complains(file).complains(cause);
        }
        folder.run(&format!("report {file} --json")).exits(2).complains(file);
    }
    folder.run("report results -o other.db").exits(2);
    assert!(folder.files() == before);
}

#[test]
fn a_damaged_file_is_remembered_until_it_is_mended() {
    let folder = with_results(2);
    let whole = folder.read("results/1.result");
    folder.write("results/1.result", &whole[..3000]);
    folder.run("collect results -o sky.db").exits(2).complains("1.result").prints("Added 1 search ");
    folder.run("report sky.db").exits(0).complains("could not be used: 1");
    assert!(folder.read("report.html").contains("1.result</b>: could not be used"));
    folder.write("results/1.result", whole);
    folder.run("collect results -o sky.db").exits(0);
    assert_eq!(folder.query("sky.db", "SELECT * FROM failures"), json!([]));
    // This one opens, and fails only when its search is planned.
    folder.run("synth -o x.cs16 --seconds 5").exits(0);
    for (center, status, count) in [("", 2, 1), ("--center 1G", 0, 0)].repeat(2) {
        folder.run(&format!("tones x.cs16 --rate 40k -o sky.db {center}")).exits(status);
        assert_eq!(folder.query("sky.db", "SELECT count(*) FROM failures"), json!([[count]]));
    }
}

#[test]
fn a_full_disk_leaves_the_catalogue_as_it_was() {
    let folder = with_results(300);
    folder.run("collect results/0.result -o sky.db").exits(0);
    let before = rows(&folder, "sky.db");
    // A limit on a file's size gives the same failed writes. It is in blocks of 512 bytes.
    let limited = |blocks: u32, file: &str| {
        folder.shell(&format!(r#"trap '' XFSZ; ulimit -f {blocks}; "$0" collect results -o {file}"#))
    };
    for blocks in [1, 20, 150, 300] {
        limited(blocks, "sky.db").exits(3).complains("sky.db");
        let after = rows(&folder, "sky.db");
        assert!(before.iter().all(|row| after.contains(row)) && after.len().is_multiple_of(before.len()));
    }
    limited(20, "new.db").exits(3);
    assert!(!folder.path("new.db").exists());
    folder.run("collect results -o sky.db").exits(0);
    assert_eq!(rows(&folder, "sky.db").len(), 300 * before.len());
}

/// Whether `all` has each of `some`.
fn holds(all: &[Value], some: &[Value]) -> bool {
    HashSet::<&Value>::from_iter(all).is_superset(&some.iter().collect())
}

/// Kills a command 50 times, at moments all through its work, and checks the catalogue `killed.db` after each. Whenever the
/// command gets to its end, that must equal the catalogue of a run that was left alone, and is made anew.
fn survives_kills(folder: &Folder, command: &str) {
    let start = Instant::now();
    folder.run(&format!("{command} -o whole.db")).exits(0);
    let duration = start.elapsed();
    let whole = rows(folder, "whole.db");
    let finished = |rows: Vec<Value>| Vec::from_iter(rows.into_iter().filter(|row| row[1] == "complete"));
    let expected = finished(whole.clone());
    let mut committed = Vec::new();
    let wanted_kills = if is_quick_run() { 20 } else { 50 };
    let mut kills = 0;
    let mut saw_progress = false;
    for attempt in 0.. {
        let mut child = folder
            .command(&format!("{command} -o killed.db"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // The last run is left alone.
        if kills < wanted_kills {
            std::thread::sleep(
                duration.mul_f64(0.8 * (f64::from(attempt) * 0.618).fract()).max(Duration::from_millis(2)),
            );
            child.kill().unwrap();
        }
        let status = child.wait().unwrap().code();
        if status.is_some() {
            assert!(status == Some(0) && rows(folder, "killed.db") == whole);
            fs::remove_file(folder.path("killed.db")).unwrap();
            committed.clear();
            if kills == wanted_kills {
                break;
            }
            continue;
        }
        kills += 1;
        if folder.path("killed.db").exists() {
            // The program itself must be able to undo what was half written.
            folder.run("report killed.db --kind tone --json").exits(0);
            let now = finished(rows(folder, "killed.db"));

            assert!(holds(&now, &committed) && holds(&expected, &now));
            saw_progress |= (1..expected.len()).contains(&now.len());
            committed = now;
        }
    }
    assert!(saw_progress, "no kill came between two commits");
}

#[test]
fn kills_during_collect_lose_nothing_that_was_committed() {
    let folder = with_results(200);
    folder.run("collect results -o whole.db").exits(0);
    let whole = rows(&folder, "whole.db");
    let searches = |file: &str| folder.query(file, "SELECT count(*) FROM searches")[0][0].as_u64().unwrap();

    // Opening a pipe returns once the command has opened it too, so the command is then waiting among its inputs.
    folder.shell("mkfifo results/50.pipe.result").exits(0);
    let mut running = Running(folder.command("collect results -o killed.db").spawn().unwrap());
    let _pipe = fs::File::options().write(true).open(folder.path("results/50.pipe.result")).unwrap();
    running.0.kill().unwrap();
    running.0.wait().unwrap();
    fs::remove_file(folder.path("results/50.pipe.result")).unwrap();
    let committed = rows(&folder, "killed.db");
    assert!((1..200).contains(&searches("killed.db")));

    // A process is killed at the write that passes its limit on a file's size. That is in the middle of a commit, or of
    // moving that from the log into the file.
    let start = fs::read(folder.path("killed.db")).unwrap();
    let most_blocks = folder.path("whole.db").metadata().unwrap().len() / 512;
    for limit in (1..10).map(|tenths| most_blocks * tenths / 10) {
        folder.write("killed.db", &start);
        let script = format!(r#"ulimit -c 0; ulimit -f {limit}; exec "$0" collect results -o killed.db"#);
        folder.shell(&script).exits(KILLED);
        assert!(folder.path("killed.db-wal").exists());
        // The program itself must be able to undo what was half written.
        folder.run("report killed.db --kind tone --json").exits(0);
        let now = rows(&folder, "killed.db");
        assert!(holds(&now, &committed) && holds(&whole, &now));
        assert_eq!(now.len() as u64, searches("killed.db") * whole.len() as u64 / 200);
        folder.run("collect results -o killed.db").exits(0);
        assert!(rows(&folder, "killed.db") == whole);
    }
}

#[test]
#[ignore = "slow"]
fn kills_during_a_tone_search_lose_nothing_that_was_committed() {
    let folder = Folder::with(&[]);
    let tones = "--inject tone:offset=-75000,drift=1,cn0=20 --inject tone:offset=45000,cn0=200";
    for seed in 0..3 {
        folder.run(&format!("synth -o {seed}.wav --rate 200k --seconds 15 --seed {seed} {tones}")).exits(0);
    }
    survives_kills(&folder, "tones 0.wav 1.wav 2.wav --integration 5 --backend cpu --threads 1");
}

#[test]
fn a_rerun_skips_only_the_same_search_of_the_same_samples() {
    let folder = Folder::with(&[]);
    let record = |seed: u32| {
        folder.run(&format!("synth -o x.wav --seconds 5 --seed {seed} --inject tone:cn0=50")).exits(0)
    };
    let search =
        |options: &str| folder.run(&format!("tones x.wav -o sky.db --json {options}")).exits(0).json();
    record(1);
    let first = search("");
    let again = search("");
    assert!(
        first["skipped"] != true && again["skipped"] == true && first["hits"] == again["hits"],
        "{again}"
    );
    assert_ne!(search("--max-drift 1")["skipped"], true);
    record(2);
    assert_ne!(search("")["skipped"], true);
    assert_eq!(folder.query("sky.db", "SELECT count(*) FROM searches"), json!([[3]]));
    // Pictures are never drawn from other samples than those that were searched.
    record(3);
    folder.query("sky.db", "DELETE FROM waterfalls");
    folder.run("report sky.db").exits(0).complains("have changed");
}

#[test]
fn names_stay_text_in_the_database_and_the_tables() {
    const NAME: &str = "=cmd|'x'; DROP TABLE scans; <b>\"é\"";
    let folder = Folder::with(&[]);
    folder.run("synth -o x.wav --seconds 5 --inject tone:cn0=50").exits(0);
    let file = format!("{NAME}.wav");
    fs::rename(folder.path("x.wav"), folder.path(&file)).unwrap();
    Ran::of(folder.command("tones -o sky.db --false-alarms 1e-4").args([&file, "--target", NAME])).exits(0);
    assert_eq!(folder.query("sky.db", "SELECT scan, target FROM sources"), json!([[NAME, NAME]]));
    assert_eq!(folder.run("report sky.db --candidates --json").exits(0).json()[0]["seen_in"], json!([NAME]));
    for (flag, columns) in [("", ["scan", "target"]), ("--candidates", ["seen_in", "target"])] {
        let text = folder.run(&format!("report sky.db --format csv {flag}")).exits(0).stdout;
        let row: HashMap<String, String> =
            csv::Reader::from_reader(text.as_bytes()).deserialize().next().unwrap().unwrap();
        assert!(columns.iter().all(|column| row[*column] == format!("'{NAME}")), "{text}");
    }
}

#[test]
fn the_documented_queries_run_and_the_document_names_every_column() {
    let folder = with_results(2);
    let text = fs::read_to_string(in_repository("docs/catalogue.md")).unwrap();
    folder.run("collect results -o sky.db").exits(0);
    let queries = Vec::from_iter(text.split("```").filter_map(|block| block.strip_prefix("sql\n")));
    assert!(queries.iter().filter(|query| folder.query("sky.db", query) != json!([])).count() >= 2);
    let columns =
        folder.query("sky.db", "SELECT own.name FROM sqlite_master made, pragma_table_info(made.name) own");
    let names = columns.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap());
    assert_eq!(Vec::from_iter(names.filter(|name| !text.contains(&format!("`{name}`")))), [""; 0]);
}

#[test]
fn a_tones_track_and_lines_and_a_searchs_zones_survive_collecting_and_reach_the_report() {
    const ANTENNA: &str = "=1+1 <b>";
    let folder = Folder::with(&[]);
    folder.run("synth -o x.wav --seconds 10 --inject tone:offset=1000,cn0=50").exits(0);
    folder.run("tones x.wav -o sky.db --false-alarms 1e-4").exits(0);
    let knots_hz = json!([1_420_001_000.0, 1_420_001_010.0, 1_420_001_070.0]);
    let sidebands = json!([{ "offset_hz": -40.0, "cn0_hz": 2.5 }, { "offset_hz": 40.0, "cn0_hz": 3.5 }]);
    let facts = format!(
        "track_from_s = 0, track_to_s = 10, knots_hz = '{knots_hz}', sidebands = '{sidebands}', antenna = '{ANTENNA}',
        cn0_by_polarisation_hz = '[90, 10]', false_alarms = 0, log10_false_alarms = -4000"
    );
    folder.query("sky.db", &format!("UPDATE signals SET {facts}"));
    folder.query("sky.db", "INSERT INTO zones VALUES (1, 'crowded', 1420.005e6, 1420.006e6, 0, 10, 7000)");
    folder.query("sky.db", "INSERT INTO limits VALUES (1, 1420.02e6, 1420.03e6, 0, 10, NULL)");
    folder.run("collect sky.db -o copy.db").exits(0);
    for table in ["zones", "limits"] {
        let query = format!("SELECT * FROM {table}");
        assert_eq!(folder.query("copy.db", &query), folder.query("sky.db", &query));
    }

    let row = folder.run("report copy.db --json").exits(0).json()[0].take();
    let expected = json!({
        "knots_hz": knots_hz, "sidebands": sidebands, "antenna": ANTENNA, "cn0_by_polarisation_hz": [90.0, 10.0],
        "log10_false_alarms": -4000.0, "detection_freq_hz": knots_hz[0], "end_freq_hz": knots_hz[2],
        "bend_hz_per_s2": 2.0, "start_chirp_hz_per_s": -3.0, "end_chirp_hz_per_s": 17.0,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&row[key], value, "{key}");
    }
    let text = folder.run("report copy.db --format csv").exits(0).stdout;
    let cells: HashMap<String, String> =
        csv::Reader::from_reader(text.as_bytes()).deserialize().next().unwrap().unwrap();
    assert_eq!(HashSet::<&String>::from_iter(cells.keys()), row.as_object().unwrap().keys().collect());
    assert_eq!(serde_json::from_str::<Value>(&cells["sidebands"]).unwrap(), sidebands);
    assert_eq!(cells["antenna"], format!("'{ANTENNA}"));

    folder.run("report copy.db").exits(0);
    let page = folder.read("report.html");
    let said = [
        "bends by 2.0 Hz/s²",
        "at −40.0, 40.0 Hz",
        "1e-4000",
        "a crowd of signals",
        "was not searched",
        "=1+1 &lt;b&gt;",
    ];
    assert_eq!(Vec::from_iter(said.into_iter().filter(|text| !page.contains(text))), [""; 0]);
    assert!(!page.contains(ANTENNA));
}

#[test]
fn a_damaged_track_or_map_makes_no_panic() {
    let folder = Folder::with(&[]);
    folder.run("synth -o x.wav --seconds 10 --inject tone:offset=1000,cn0=50").exits(0);
    folder.run("tones x.wav -o sky.db --false-alarms 1e-4 --mask 1420.01M-1420.011M").exits(0);
    for (change, status) in [
        ("signals SET knots_hz = '[1]'", 0),
        ("signals SET track_to_s = track_from_s", 0),
        ("signals SET knots_hz = NULL, from_s = NULL, to_s = NULL", 0),
        ("signals SET knots_hz = '[1e308, -1e308, 1e308]'", 0),
        ("signals SET knots_hz = 'none'", 2),
        ("limits SET high_hz = low_hz", 0),
        ("limits SET high_hz = 0, end_s = 9e999", 0),
    ] {
        fs::copy(folder.path("sky.db"), folder.path("damaged.db")).unwrap();
        folder.query("damaged.db", &format!("UPDATE {change}"));
        assert_eq!(folder.run("report damaged.db").status, status, "{change}");
    }
}

/// A GUPPI file of two channels of 8 kHz, each of which holds these signals. They meet at 1420 MHz.
fn write_two_channels(folder: &Folder, name: &str, signals: [&str; 2]) {
    let mut samples = Vec::new();
    for (seed, own) in signals.iter().enumerate() {
        folder.run(&format!("synth -o channel.cs8 --rate 8k --seconds 15.5 --seed {seed} {own}")).exits(0);
        samples.extend(fs::read(folder.path("channel.cs8")).unwrap());
    }
    let size = format!("BLOCSIZE= {}", samples.len());
    let cards = [
        "OBSFREQ = 1420",
        "OBSBW   = 0.016",
        "OBSNCHAN= 2",
        "NPOL    = 1",
        "NBITS   = 8",
        "TBIN    = 0.000125",
        &size,
        "END",
    ];
    let header = String::from_iter(cards.map(|card| format!("{card:80}")));
    folder.write(name, [header.as_bytes(), &samples].concat());
}

#[test]
fn a_surveys_hit_and_its_alias_in_the_next_channel_are_one_source() {
    let folder = Folder::with(&[]);
    let lower = "--inject tone:offset=-3200,drift=0.2,cn0=20 --inject tone:offset=1000,cn0=20";
    let upper = "--inject tone:offset=-3200,drift=0.2,cn0=200 --inject tone:offset=1050,cn0=100";
    write_two_channels(&folder, "x.raw", [lower, upper]);
    folder.run("split x.raw -o workunits --subbands 4").exits(0);
    folder.run("run workunits -o results --survey --chirp-limits 0.3,0.3").exits(0);
    // One at a time, as an assimilator adds them.
    for file in folder.path("results").read_dir().unwrap().map(|file| file.unwrap().path()) {
        if file.extension().unwrap() == "result" {
            folder.run(&format!("collect {} -o sky.db", file.display())).exits(0);
        }
    }
    let stored =
        folder.query("sky.db", "SELECT round(freq_hz - 1420e6) FROM sources WHERE strength > 2 ORDER BY 1");
    assert_eq!(stored, json!([[-3000.0], [800.0], [5050.0]]));
    let hits = folder.run("report results --json --min-strength 2").exits(0).json();
    assert_eq!(hits.as_array().unwrap().len(), 3, "{hits}");
}
