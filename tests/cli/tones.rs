//! `multibeam tones`

use std::io::{BufRead, BufReader, Write};
use std::ops::ControlFlow::{Break, Continue};
use std::process::{Command, Stdio};

use multibeam::{Backend, Catalogue, Hints, Options, Recording, Searcher, ToneOptions};
use serde_json::Value;

use crate::support::{Folder, Ran, corpus, has_opencl, number, skip};

const SIGNALS: &str =
    "--inject tone:offset=1234.5,drift=1.7,cn0=8 --inject tone:offset=-21000,drift=-3,cn0=1e4";
const STRICT: &str = "--false-alarms 1e-4 --json";
const IQ: &str = "--format cu8 --rate 64k --center 1420M";

/// A folder with this recording in it, which lasts 24 s.
fn with_sky(name: &str) -> Folder {
    let folder = Folder::with(&[]);
    folder.run(&format!("synth -o {name} --rate 64k --seconds 24 {SIGNALS}")).exits(0);
    folder
}

/// Each hit's offset from the centre, to the nearest 10 Hz.
fn offsets(report: &Value) -> Vec<f64> {
    let offset = |hit: &Value| ((number(&hit["freq_hz"]) - 1420e6) / 10.0).round() * 10.0;
    report["hits"].as_array().unwrap().iter().map(offset).collect()
}

fn lines(ran: &Ran) -> Vec<Value> {
    ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_recording_gets_a_line_with_the_same_hits_whatever_its_format() {
    let folder = with_sky("sky.wav");
    for name in ["sky.sigmf-meta", "sky.raw"] {
        folder.run(&format!("synth -o {name} --rate 64k --seconds 24 {SIGNALS}")).exits(0);
    }
    let ran = folder.run(&format!("tones sky.wav missing.wav sky.sigmf-meta sky.raw {STRICT}"));
    let reports = lines(&ran.exits(2).complains("missing.wav"));
    assert_eq!(Vec::from_iter(reports.iter().map(offsets)), [[-21000.0, 1230.0]; 3]);
    let hit = &reports[0]["hits"][1];
    let searched = &reports[0]["searched"][0];
    let near = |key: &str, value: f64, within: f64| (number(&hit[key]) - value).abs() < within;
    assert!(
        near("freq_hz", 1_420_001_234.5, 0.3)
            && near("chirp_hz_per_s", 1.7, 0.02)
            && near("cn0_hz", 8.0, 2.5),
        "{hit}"
    );
    assert!(
        hit["kind"] == "tone" && near("time_jd", 2_460_000.5, 1e-9) && near("false_alarms", 0.0, 1e-4),
        "{hit}"
    );
    assert_eq!(searched["frequencies_hz"], serde_json::json!([1_419_968_000.0, 1_420_032_000.0]));
    folder.run("tones sky.wav --profile").exits(0).prints("1420001234.").prints("C/N0").prints("longest ms");
    let chosen = folder.run(&format!("tones sky.wav --frequencies 1420M-1420.01M --times 6-24 {STRICT}"));
    assert_eq!(offsets(&chosen.exits(0).json()), [1230.0]);
    assert_eq!(
        offsets(&folder.run(&format!("tones sky.wav --mirrored {STRICT}")).exits(0).json()),
        [21000.0, -1230.0]
    );
}

#[test]
fn injected_tones_are_marked_and_those_that_do_not_come_back_are_named() {
    let folder = with_sky("sky.wav");
    let inject = "--inject tone:offset=-9000,drift=-2,cn0=10 --inject tone:offset=5000,cn0=0.1 --inject tone";
    let report = folder.run(&format!("tones sky.wav {inject} {STRICT}")).exits(0).json();
    let all = |list: &str, key: &str| {
        Vec::from_iter(report[list].as_array().unwrap().iter().map(|one| one[key] == true))
    };
    assert_eq!(all("injected", "found"), [true, false, true]);
    assert_eq!(all("hits", "injected").iter().filter(|&&is_injected| is_injected).count(), 2);
    let hit = &report["hits"][number(&report["injected"][0]["hit"]) as usize];
    assert!(
        (number(&hit["cn0_hz"]) - 10.0).abs() < 3.0
            && (number(&hit["freq_hz"]) - 1_419_991_000.0).abs() < 0.3,
        "{hit}"
    );
    folder.run(&format!("tones sky.wav {inject}")).exits(0).prints("2 came back").prints("did not come back");
}

#[test]
fn a_dry_run_forecasts_and_bad_options_are_refused_with_their_flags() {
    let folder = with_sky("sky.cu8");
    let forecast = folder.run(&format!("tones sky.cu8 {IQ} --dry-run --json")).exits(0).json();
    assert!(
        (1.6..2.2).contains(&number(&forecast["faintest_cn0_hz"])) && forecast.get("hits").is_none(),
        "{forecast}"
    );
    assert!(number(&forecast["memory_bytes"]) > 1e7 && number(&forecast["seconds"]) > 0.0, "{forecast}");
    folder.run("tones sky.cu8 --center 1G").exits(2).complains("--rate");
    for (options, complaint) in [
        ("--resolution 0.01", "two spectra would take 200"),
        ("--resolution 100 --integration 20", "2000 spectra"),
        ("--integration 0", "--integration"),
        ("--max-width 1k", "--max-width"),
        ("--false-alarms 0", "--false-alarms"),
        ("--min-drift 5", "--min-drift"),
        ("--frequencies 1-2", "--frequencies"),
        ("--times 30-40", "--times"),
        ("--channels 1", "--channels"),
        ("--inject pulse", "must be a tone"),
        ("--inject tone:offset=1e6", "outside the band"),
        ("--profile=sky.cu8", "one of the inputs"),
    ] {
        folder.run(&format!("tones sky.cu8 {IQ} {options}")).exits(2).complains(complaint);
    }
    // The file is sparse, and is never read.
    std::fs::File::create(folder.path("huge.cu8")).unwrap().set_len(1 << 40).unwrap();
    let huge = "tones huge.cu8 --rate 100M --center 1G";
    folder
        .run(&format!("{huge} --max-drift 100 --resolution 0.1 --integration 20"))
        .exits(2)
        .complains("limit")
        .complains("chirp rates");
    folder.run(&format!("{huge} --max-drift 2000 --integration 900")).exits(2).complains("the longest");
    folder.run(&format!("tones sky.cu8 {IQ} --mask 1M-2M --dry-run")).exits(0).complains("masks nothing");
    let curved = "tones huge.cu8 --rate 20k --center 20G --times 0-300 --resolution 0.5 --dry-run";
    folder.run(curved).exits(0).complains("Earth's turning");
}

/// Leaves a search of `sky.wav` in `sky.db` that was interrupted past half-way.
fn begin_search(folder: &Folder) {
    let mut options = Options::default();
    options.backend = Backend::Cpu;
    let mut strict = ToneOptions::default();
    strict.false_alarms = 1e-4;
    let search = Recording::open(folder.path("sky.wav"), &Hints::default()).unwrap().tones(&strict).unwrap();
    let stop_past_halfway = |done: f64| if done < 0.6 { Continue(()) } else { Break(()) };
    let mut catalogue = Catalogue::open(folder.path("sky.db")).unwrap();
    let begun = catalogue.find_tones(&Searcher::new(&options).unwrap(), &search, stop_past_halfway).unwrap();
    assert!(!begun.is_complete && begun.hits.len() == 1, "{begun:?}");
}

#[test]
fn an_interrupted_search_goes_on_from_where_it_was_unless_its_grid_was_another() {
    /// The tone that is stored is given this strength. So it tells whether its band is searched again.
    const MARK: f64 = 12345.0;
    let folder = Folder::with(&[]);
    let signals = "--inject tone:offset=-80000,cn0=50 --inject tone:offset=90000,cn0=20";
    folder.run(&format!("synth -o sky.wav --rate 200k --seconds 18.5 {signals}")).exits(0);
    let search = format!("tones sky.wav --backend cpu {STRICT}");
    let whole = folder.run(&search).exits(0).json();
    assert_eq!(offsets(&whole), [-80000.0, 90000.0]);
    begin_search(&folder);
    let marked = format!("json_set(progress, '$.integrations.0.sightings[0].tone.cn0_hz', {MARK})");
    folder.query("sky.db", &format!("UPDATE searches SET progress = {marked}"));

    let goes_on_after = |change: &str| {
        std::fs::copy(folder.path("sky.db"), folder.path("changed.db")).unwrap();
        folder.query("changed.db", &format!("UPDATE searches SET {change}"));
        let ran = folder.run(&format!("{search} -o changed.db")).exits(0);
        let mut found = ran.json();
        let has_gone_on = found["hits"][0]["cn0_hz"] == MARK;
        assert_eq!(ran.stderr.contains("going on from"), has_gone_on, "{change}");
        if has_gone_on {
            found["hits"][0]["cn0_hz"] = whole["hits"][0]["cn0_hz"].clone();
        }
        assert_eq!(found, whole, "{change}");
        assert_eq!(
            folder.query("changed.db", "SELECT outcome FROM searches"),
            serde_json::json!([["complete"]])
        );
        has_gone_on
    };
    assert!(goes_on_after("progress = progress"));
    assert!(!goes_on_after(
        "progress = json_set(progress, '$.integrations.0.planned.geometry.subbands.count', 64)"
    ));
    assert!(!goes_on_after(
        "progress = json_set(progress, '$.integrations.0.planned.geometry.grid.spectra', 4)"
    ));
    assert!(!goes_on_after("progress = 'damaged'"));
}

#[test]
fn a_pipe_reports_each_source_once_as_its_integration_ends() {
    let folder = with_sky("sky.cu8");
    let mut command =
        folder.command(&format!("tones - {IQ} --integration 8 {STRICT} --start 2024-01-01T00:00:00Z"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let bytes = std::fs::read(folder.path("sky.cu8")).unwrap();
    let mut next = || output.next().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    input.write_all(&bytes[..bytes.len() / 3]).unwrap();
    let first = next().unwrap();
    assert_eq!(offsets(&first)[0], -21000.0, "it comes while the pipe is still open");
    input.write_all(&bytes[bytes.len() / 3..]).unwrap();
    drop(input);
    let later: Vec<Value> = std::iter::from_fn(next).collect();
    assert!(child.wait().unwrap().success());
    assert!(later.iter().flat_map(offsets).all(|hz| hz > 0.0), "{later:?}");
    let last = &later[later.len() - 1];
    let end_s = (number(&last["time_jd"]) - number(&first["time_jd"])) * 86400.0
        + number(&last["searched"][0]["times_s"][1]);
    assert!(later.len() == 3 && end_s > 23.4, "{later:?}");

    folder.run("tones - --rate 1M --center 1G").exits(2).complains("--format");
    folder.run(&format!("tones - {IQ}")).exits(2).complains("there are none");
    folder
        .run("tones - --format cu8 --rate 2.4M --center 1G --dry-run")
        .exits(0)
        .complains("held to the 112 s");
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_ends_a_wait_on_a_pipe() {
    let mut command = Folder::with(&[]).command(&format!("tones - {IQ}"));
    let mut child = command.current_dir("/").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _input = child.stdin.take();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.next().unwrap().unwrap().contains("clock"));
    Ran::of(Command::new("kill").args(["-INT", &child.id().to_string()])).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

/// Every sure hit of either search is in the other. So are most hits of noise, but rounding decides which of two tracks that are
/// as high is followed up.
#[cfg(target_os = "linux")]
pub fn assert_same_within_errors(first: &Value, second: &Value) {
    for (hits, others) in [(first, second), (second, first)] {
        let is_missing = |hit: &&Value| {
            let is_same = |other: &Value| {
                let gap = |key: &str| (number(&hit[key]) - number(&other[key])).abs();
                gap("freq_hz") < number(&hit["freq_error_hz"])
                    && gap("chirp_hz_per_s") < number(&hit["chirp_error_hz_per_s"])
                    && gap("cn0_hz") < 0.02 * number(&hit["cn0_hz"])
            };
            !others.as_array().unwrap().iter().any(is_same)
        };
        let hits = hits.as_array().unwrap();
        let missing = Vec::from_iter(hits.iter().filter(is_missing));
        assert!(missing.iter().all(|hit| number(&hit["false_alarms"]) > 0.1), "{missing:?}");
        assert!(5 * missing.len() < hits.len(), "{missing:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_device_gives_the_cpus_hits_or_is_found_out() {
    if !has_opencl() {
        return;
    }
    let folder = with_sky("sky.raw");
    let search = "tones sky.raw --json --false-alarms 20 --mask 1420.02M-1420.021M";
    let expected = folder.run(&format!("{search} --backend cpu")).exits(0).json()["hits"].take();
    assert!(expected.as_array().unwrap().len() > 3);
    let on_gpu = |options: &str, fault: &str| {
        Ran::of(&mut folder.command_on_gpu(&format!("{search} {options}"), fault))
    };
    for options in ["", "--portable --device-memory 16"] {
        let ran = on_gpu(options, "").exits(0).prints("OpenCL");
        assert_eq!(ran.stderr, "", "{options}");
        assert_same_within_errors(&ran.json()["hits"], &expected);
    }
    on_gpu("--backend opencl --device-memory 1", "").exits(3).complains("MiB");
    // Each stage's results are spoilt in turn, as the host reads them.
    let mut unseen = vec!["that it has cut", "its best track", "samples have changed", "in longer spectra"];
    for read in [1].into_iter().chain((3..).step_by(3)) {
        let fault = format!("FAULT=fade FAULT_FROM={read}");
        let ran = on_gpu("--backend opencl --frequencies 1420.001M-1420.002M", &fault);
        unseen.retain(|cause| !(ran.status == 3 && ran.stderr.contains(cause)));
        if unseen.is_empty() || ran.status == 0 {
            break;
        }
    }
    assert_eq!(unseen, [""; 0]);
    for fault in ["FAULT=fade", "FAULT=launch FAULT_FROM=20", "FAULT=allocation FAULT_FROM=3"] {
        assert_eq!(
            on_gpu("", fault).exits(0).complains("starting again on the CPU").json()["hits"],
            expected
        );
    }
}

#[test]
fn a_subband_with_hundreds_of_false_alarms_is_searched_to_the_end() {
    let search = "tones sky.raw --json --backend cpu --false-alarms 20 --frequencies 1420.001M-1420.002M";
    let report = with_sky("sky.raw").run(search).exits(0).json();
    assert!(report["zones"].as_array().unwrap().is_empty(), "{report}");
    assert!((7..60).contains(&offsets(&report).len()), "{report}");
}

#[test]
fn a_kiwisdr_that_is_tuned_to_dcf77_has_one_hit_for_its_carrier_and_its_modulation() {
    let Some(corpus) = corpus() else { return skip("MULTIBEAM_CORPUS is not set") };
    let folder = Folder::with(&[]);
    let path = corpus.join("recordings/20171127T104156Z_77500_HB9RYZ_iq.wav");
    let report = Ran::of(folder.command("tones --json").arg(path)).exits(0).json();
    let [carrier, hits @ ..] = &report["hits"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!((number(&carrier["freq_hz"]) - 77500.0).abs() < 0.1, "{carrier}");
    // A periodogram puts the carrier 2.1 million times above the noise in 1 Hz that lies 1 to 2 kHz higher.
    assert!((number(&carrier["cn0_hz"]) / 2.1e6 - 1.0).abs() < 0.2, "{carrier}");
    // Its phase is keyed once in every 120 cycles.
    let chip_rate_hz = 77500.0 / 120.0;
    assert!((number(&carrier["comb_spacing_hz"]) - chip_rate_hz).abs() < 0.3, "{carrier}");
    assert_eq!(report["zones"].as_array().unwrap().len(), 0, "{report}");
    let is_remnant = |hit: &&Value| {
        let chips = (number(&hit["freq_hz"]) - 77500.0) / chip_rate_hz;
        chips.abs() < 0.8 || (chips - chips.round()).abs() < 0.01
    };
    assert_eq!(hits.iter().find(is_remnant), None, "nothing of it or its skirt is left");
    let drifts =
        |hit: &&Value| number(&hit["chirp_hz_per_s"]).abs() > 0.3 && number(&hit["false_alarms"]) < 0.01;
    assert_eq!(hits.iter().find(drifts), None, "nothing there drifts");
}
