//! Pipes as inputs and outputs.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::recordings::writers::{CENTER_HZ, OFFSET_HZ, RATE_HZ, SAMPLES, START_JD, iq, lasting_tone};
use crate::support::{Folder, eventually, number};

const LIVE: &str = "tones - --format cs16 --rate 32k --center 1420M --start 2020-01-02T03:04:05Z --backend cpu \
                    --false-alarms 1e-4";

/// Starts a live search, and writes these bytes to it. Its input stays open.
fn start_live(folder: &Folder, options: &str, bytes: &[u8]) -> Child {
    let mut command = folder.command(&format!("{LIVE} {options}"));
    let mut search =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    search.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    search
}

fn interrupt(folder: &Folder, search: &Child) {
    folder.shell(&format!("kill -INT {}", search.id())).exits(0);
}

/// The time from the stream's start to that of an integration.
fn start_s(report: &Value) -> f64 {
    (number(&report["time_jd"]) - START_JD) * 86400.0
}

fn count(report: &Value, list: &str) -> usize {
    report[list].as_array().unwrap().len()
}

#[test]
fn a_workunit_may_come_from_a_pipe_and_a_recording_is_told_that_it_may_not() {
    let folder = Folder::with(&["quiet"]);
    folder.run("synth -o x.wav --seconds 1").exits(0);
    folder.shell(r#"gzip < quiet.wu | "$0" inspect /dev/stdin"#).exits(0).prints("65536 of 2 bits");
    for command in ["inspect", "split --dry-run", "split --dry-run --format cu8 --rate 1M --center 1G"] {
        let ran = folder.shell(&format!(r#"cat x.wav | "$0" {command} /dev/stdin"#));
        ran.exits(2).complains("a recording must be a regular file");
    }
    folder
        .shell(r#""$0" synth -o x.sigmf-meta --seconds 1 && rm x.sigmf-data && mkfifo x.sigmf-data"#)
        .exits(0);
    folder.run("inspect x.sigmf-meta").exits(2).complains("data file: is a pipe");
}

#[test]
fn ctrl_c_ends_a_wait_on_a_fifo() {
    let folder = Folder::with(&["quiet"]);
    folder.shell("mkfifo fifo fifo.cs8").exits(0);
    for command in [
        "run fifo --backend cpu",
        "run fifo --backend cpu --threads 1",
        "run quiet.wu fifo --backend cpu",
        "run quiet.wu --backend cpu -o fifo",
        "run quiet.wu --backend cpu --profile=fifo",
        "report fifo",
        "report quiet.expected -o fifo",
        "synth -o fifo.cs8",
    ] {
        let mut waiter = folder.command(command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let id = waiter.id();
        let is_in_open = |task: fs::DirEntry| {
            let place = fs::read_to_string(task.path().join("wchan")).unwrap_or_default();
            ["wait_for_partner", "fifo_open"].contains(&place.as_str())
        };
        eventually(|| {
            fs::read_dir(format!("/proc/{id}/task")).unwrap().flatten().any(is_in_open).then_some(())
        });
        folder.shell(&format!("kill -INT {id}")).exits(0);
        // A signal that comes before the handlers are in place ends the process by itself, with no status.
        let status = eventually(|| waiter.try_wait().unwrap());
        assert!([Some(130), None].contains(&status.code()), "{command}: {status}");
    }
}

#[test]
fn ctrl_c_searches_all_that_has_come_through_a_pipe() {
    let folder = Folder::with(&[]);
    let bytes = iq(&lasting_tone(|time_s| if time_s > 13.0 { 200.0 } else { 0.0 }), "i16");
    // With the short integration, earlier ones are still being searched when the signal comes.
    for integration in ["", "--integration 4"] {
        let mut search = start_live(&folder, &format!("{integration} --json"), &bytes);
        interrupt(&folder, &search);
        let lines = BufReader::new(search.stdout.take().unwrap()).lines();
        let reports: Vec<Value> = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
        assert_eq!(search.wait().unwrap().code(), Some(130));
        assert!(reports.iter().all(|report| report["complete"] == true), "{reports:?}");
        let last = reports.last().unwrap();
        assert!(count(last, "hits") + count(last, "going_on") > 0, "{last}");
        if !integration.is_empty() {
            assert!((start_s(last) + 4.0 - SAMPLES as f64 / RATE_HZ).abs() < 1e-3, "{last}");
        }
    }
}

#[test]
fn a_second_ctrl_c_stops_a_pipes_search_at_once() {
    let folder = Folder::with(&[]);
    let bytes = iq(&lasting_tone(|_| 0.0), "i16");
    // These options make the search last for many seconds.
    let mut search = start_live(&folder, "--max-drift 1000 --resolution 0.3 --threads 1", &bytes);
    interrupt(&folder, &search);
    let mut log = BufReader::new(search.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("a second Ctrl-C")));
    interrupt(&folder, &search);
    let output = search.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_eq!(String::from_utf8_lossy(&output.stdout), "");
}

#[test]
fn the_last_few_percent_of_a_pipe_are_searched() {
    let folder = Folder::with(&[]);
    folder.write("x", iq(&lasting_tone(|time_s| if time_s > 14.9 { 3000.0 } else { 0.0 }), "i16"));
    let reports =
        folder.shell(&format!(r#""$0" {LIVE} --integration 14.8 --json < x"#)).exits(0).json_lines();
    assert_eq!(reports.len(), 2);
    assert_eq!(count(&reports[0], "hits"), 0);
    assert!((start_s(&reports[1]) - 0.56).abs() < 1e-3, "{}", reports[1]);
}

#[test]
fn a_pipes_source_is_shown_while_it_lasts_and_is_a_hit_again_when_it_has_grown() {
    let folder = Folder::with(&[]);
    // It doubles in each step of 3 s, so it outgrows its last hit only in every second integration.
    folder.write("x", iq(&lasting_tone(|time_s| 100.0 * (time_s / 3.0).exp2())[..SAMPLES / 32 * 28], "i16"));
    let search = format!(r#""$0" {LIVE} --integration 4 < x"#);
    let reports = folder.shell(&format!("{search} --json")).exits(0).json_lines();
    let counts =
        Vec::from_iter(reports.iter().map(|report| [count(report, "hits"), count(report, "going_on")]));
    assert_eq!(counts, [[1, 0], [0, 1], [1, 0], [0, 1], [0, 1]]);
    let going_on_hz = number(&reports[1]["going_on"][0]["freq_hz"]);
    assert!((going_on_hz - CENTER_HZ - OFFSET_HZ - 3.0 * 3.5).abs() < 2.0, "{}", reports[1]);
    let text = folder.shell(&search).exits(0).prints("still there").stdout;
    assert!(!text.contains("No hits"), "{text}");
}
