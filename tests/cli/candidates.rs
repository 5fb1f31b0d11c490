//! From scans on and off a target to ranked candidates.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Folder, number};

const CENTER_HZ: f64 = 1420e6;
const CADENCE: [(&str, f64); 6] =
    [("A1", 10.0), ("B", 15.0), ("A2", 10.0), ("C", 20.0), ("A3", 10.0), ("D", 25.0)];

/// Records NAME.wav, and gives the arguments with which `tones` or `split` takes it for a scan of this minute and place.
fn record(folder: &Folder, name: &str, minute: usize, decl_degrees: f64, signals: &[String]) -> String {
    let signals = String::from_iter(signals.iter().map(|signal| format!(" --inject {signal}")));
    folder.run(&format!("synth -o {name}.wav --rate 10k --seconds 26.3 --seed {minute}{signals}")).exits(0);
    format!(
        "{name}.wav --start 2024-05-01T12:{minute:02}:00Z --pointing 5,{decl_degrees} --beam-width 0.2 --target {}",
        &name[..1]
    )
}

/// A tone that has drifted since minute 0.
fn tone(offset_hz: f64, drift: f64, minute: usize, cn0_hz: f64) -> String {
    format!("tone:offset={},drift={drift},cn0={cn0_hz}", offset_hz + drift * 60.0 * minute as f64)
}

fn rows(folder: &Folder, arguments: &str) -> Vec<Value> {
    folder.run(&format!("report {arguments} --json")).exits(0).json().as_array().unwrap().clone()
}

fn is_near(row: &Value, offset_hz: f64, within_hz: f64) -> bool {
    (number(&row["freq_hz"]) - CENTER_HZ - offset_hz).abs() < within_hz
}

#[test]
fn a_faint_source_on_target_comes_first_and_interference_is_no_candidate() {
    let folder = Folder::with(&[]);
    for (minute, (name, decl_degrees)) in CADENCE.into_iter().enumerate() {
        let mut signals = vec![tone(3000.0, 0.0, minute, 300.0), tone(1000.0, 0.9, minute, 40.0)];
        signals.extend(name.starts_with('A').then(|| tone(-2000.0, -0.35, minute, 4.5)));
        signals.extend(
            (name == "A2").then(|| "spike:offset=-4000,drift=0.2,time=9.8,fft=65536,power=3000".to_owned()),
        );
        let scan = record(&folder, name, minute, decl_degrees, &signals);
        folder.run(&format!("tones {scan} -o tones.db")).exits(0);
        folder.run(&format!("split {scan} -o workunits")).exits(0);
    }
    folder.run("run workunits -o results --survey --chirp-limits 1,1").exits(0);
    folder.run("collect results -o survey.db").exits(0);
    assert_eq!(rows(&folder, "survey.db --candidates"), rows(&folder, "results --candidates"));
    for input in ["tones.db", "survey.db", "tones.db survey.db"] {
        let found = rows(&folder, &format!("{input} --candidates"));
        let source = &found[0];
        let burst = &found[1];
        assert!(
            is_near(source, -2000.0, 1.0) && (number(&source["chirp_hz_per_s"]) + 0.35).abs() < 0.02,
            "{input}: {source}"
        );
        assert_eq!(
            [&source["seen_in"], &source["not_seen_in"]],
            [&json!(["A1", "A2", "A3"]), &json!(["B", "C", "D"])],
            "{input}"
        );
        assert!(source["target"] == "A" && source["off_target"] == false);
        assert!(
            is_near(burst, -4000.0, 5.0) && number(&burst["strength"]) > 5.0 * number(&source["strength"]),
            "{input}: {burst}"
        );
        assert!(
            !found.iter().any(|row| is_near(row, 3000.0, 20.0) || is_near(row, 1150.0, 170.0)),
            "{input}: {found:?}"
        );
        let interference = rows(&folder, &format!("{input} --off-target yes"));
        assert!(
            interference.len() >= 12 && interference.iter().all(|row| row["off_match_scan"] != row["scan"])
        );
    }
    for samples in ["tones.db", "survey.db --workunits workunits"] {
        folder.run(&format!("report {samples} --pictures 1")).exits(0);
        assert_eq!(
            bright_panels(&folder.read("report.html")),
            [true, false, true, false, true, false],
            "{samples}"
        );
    }
}

/// For each panel of a page's candidates, whether its profile has a peak in the middle that reaches the upper half.
fn bright_panels(page: &str) -> Vec<bool> {
    let is_bright = |panel: &str| {
        let points = panel.split(r#"class="data" points=""#).nth(1).unwrap().split('"').next().unwrap();
        let pixels = points
            .split_whitespace()
            .map(|point| Vec::from_iter(point.split(',').map(|own| own.parse::<f64>().unwrap())));
        pixels.into_iter().any(|point| (point[0] - 58.0).abs() < 5.0 && point[1] < 22.0)
    };
    page.split(r#"<figure class="panel"#).skip(1).map(is_bright).collect()
}

#[test]
fn off_target_is_false_only_if_a_scan_elsewhere_could_have_seen_the_hit() {
    let folder = Folder::with(&[]);
    let on = record(&folder, "on", 0, 10.0, &[tone(1000.0, 2.0, 0, 6.0)]);
    let off = record(&folder, "off", 1, 15.0, &[]);
    folder.run(&format!("tones {on} -o on.db --false-alarms 1e-4")).exits(0);
    let cases = [
        (off.clone(), json!(false)),
        (format!("{off} --max-drift 1"), Value::Null),
        (format!("{off} --min-drift 3"), Value::Null),
        (format!("{off} --mask 1420.0011M-1420.0012M"), Value::Null),
        (format!("{off} --times 0-3"), Value::Null),
        (off.replace("5,15", "5,10.05"), Value::Null),
        (off.replace("5,15", "5,10.3"), Value::Null),
        (off.replace("T12", "T15"), Value::Null),
    ];
    for (index, (scan, expected)) in cases.into_iter().enumerate() {
        folder.run(&format!("tones {scan} -o {index}.db --false-alarms 1e-4")).exits(0);
        assert_eq!(rows(&folder, &format!("on.db {index}.db"))[0]["off_target"], expected, "{scan}");
    }
    assert_eq!(rows(&folder, "on.db 6.db --beam-width 0.1")[0]["off_target"], false);
    assert_eq!(rows(&folder, "on.db --off 5.db")[0]["off_target"], false);
    assert_eq!(rows(&folder, "on.db --off 7.db")[0]["off_target"], false);
}

#[test]
fn a_drifting_hit_matches_one_that_starts_anew_but_not_one_that_only_shares_its_frequencies() {
    let folder = Folder::with(&[]);
    for (minute, name, second_hz) in [(0, "on", 2000.0), (5, "off", 2060.0)] {
        let signals = [tone(-1000.0, 3.0, 0, 30.0), tone(second_hz, 3.0, 0, 15.0)];
        let scan = record(&folder, name, minute, minute as f64, &signals);
        folder.run(&format!("tones {scan} -o sky.db --false-alarms 1e-4")).exits(0);
    }
    assert_eq!(
        Vec::from_iter(rows(&folder, "sky.db --scan on").iter().map(|row| row["off_target"].clone())),
        [true, false]
    );
}

#[test]
fn version_8s_many_signals_of_one_source_are_one_candidate_and_are_off_target_together() {
    let folder = Folder::with(&[]);
    for (name, seed, more) in [("on", 1, "--inject tone:offset=7000,drift=0.8,power=300"), ("off", 2, "")] {
        let signals = format!("--inject tone:offset=2000,power=300 {more}");
        folder.run(&format!("synth -o {name}.wu --seed {seed} --samples 131072 --beams 0 --chirp-limits 1,1 --max-signals 20000 {signals}")).exits(0);
    }
    folder.run("run on.wu").exits(0);
    folder.run("run off.wu --survey").exits(0);
    let hits = rows(&folder, "on.result --off off.result --kind spike");
    let found = rows(&folder, "on.result --off off.result --candidates --kind spike");
    let is_carrier = |row: &Value| number(&row["freq_hz"]) < number(&found[0]["freq_hz"]) - 4000.0;
    assert!(found.len() == 1 && (number(&found[0]["chirp_hz_per_s"]) - 0.8).abs() < 0.1, "{found:?}");
    assert!(hits.len() > 200 && hits.iter().all(|row| row["off_target"] == is_carrier(row)));
}

#[test]
fn a_steady_tone_and_one_in_a_crowd_rank_below_a_fainter_one_that_drifts_alone() {
    let folder = Folder::with(&[]);
    // Evenly spaced lines would be one comb.
    let crowd = (0..30).map(|index| {
        tone(3600.0 + 20.0 * f64::from(index) + 7.0 * f64::from(index * index * index).sin(), 0.0, 0, 30.0)
    });
    let own = [tone(-3000.0, 0.0, 0, 60.0), tone(3500.0, -0.5, 0, 30.0), tone(0.0, 0.5, 0, 8.0)];
    let on = record(&folder, "on", 0, 10.0, &Vec::from_iter(crowd.clone().chain(own)));
    let off = record(&folder, "off", 1, 15.0, &Vec::from_iter(crowd));
    for scan in [on, off] {
        folder.run(&format!("tones {scan} -o sky.db --false-alarms 1e-4")).exits(0);
    }
    let found = rows(&folder, "sky.db --candidates");
    let says =
        |row: &Value| ["agrees with zero", "crowded"].map(|text| row["why"].as_str().unwrap().contains(text));
    assert_eq!(
        Vec::from_iter(found.iter().map(says)),
        [[false, false], [true, false], [false, true]],
        "{found:?}"
    );
    assert!(is_near(&found[0], 0.0, 1.0));
    assert_eq!(rows(&folder, "sky.db --candidates --min-drift 0.1").len(), 2);
}

#[test]
fn on_another_day_a_source_is_known_by_its_barycentric_frequency() {
    let folder = Folder::with(&[]);
    let search = |name: &str, day: u32, offset_hz: f64, catalogue: &str| {
        folder
            .run(&format!(
                "synth -o {name}.wav --seconds 10 --inject tone:offset={offset_hz},drift=-0.1,cn0=50"
            ))
            .exits(0);
        let facts =
            format!("--start 2024-05-0{day}T12:00:00Z --pointing 9,10 --site GBT --false-alarms 1e-4");
        folder.run(&format!("tones {name}.wav -o {catalogue} {facts}")).exits(0);
        number(&rows(&folder, &format!("{catalogue} --scan {name}"))[0]["barycentric_freq_hz"])
    };
    let shift_hz = search("first", 1, 0.0, "sky.db") - search("trial", 9, 0.0, "trial.db");
    assert!(shift_hz.abs() > 250.0, "{shift_hz}");
    search("again", 9, shift_hz + 40.0, "sky.db");
    let seen = |arguments: &str| {
        Vec::from_iter(rows(&folder, arguments).iter().map(|row| row["seen_in"].as_array().unwrap().len()))
    };
    assert_eq!(seen("sky.db --candidates"), [2]);
    assert_eq!(seen("sky.db --candidates --barycentric-window 20"), [1, 1]);
}

#[test]
fn what_outlasts_a_fixed_antennas_beam_is_off_target() {
    let folder = Folder::with(&[]);
    let signals =
        "--inject tone:offset=1000,cn0=50 --inject spike:offset=-2000,time=100,fft=65536,power=2000";
    folder.run(&format!("synth -o x.wav --rate 10k --seconds 200 {signals}")).exits(0);
    folder.run("tones x.wav -o sky.db --site GBT --azimuth 180 --elevation 50 --beam-width 0.05 --false-alarms 1e-4").exits(0);
    let found = rows(&folder, "sky.db");
    let answer = |offset_hz: f64| {
        found.iter().find(|row| is_near(row, offset_hz, 20.0)).unwrap()["off_target"].clone()
    };
    assert_eq!([1000.0, -2000.0].map(answer), [true, false], "{found:?}");
    assert!(found.iter().all(|row| (number(&row["decl_degrees"]) + 1.57).abs() < 0.2));
}

#[test]
fn a_source_that_crosses_a_fixed_beam_has_its_time_and_place_and_outranks_a_burst() {
    let folder = Folder::with(&[]);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut bytes = Vec::new();
    // The beam takes 60 s to pass, and the source is in its middle after 330 s.
    for time_s in (0..2000 * 600).map(|index| f64::from(index) / 2000.0) {
        let from_middle = 3.233 * (time_s - 330.001) / 60.0;
        let source = 20.0 * 2.0 * libm::j1(from_middle) / from_middle;
        let burst = if (time_s - 100.0).abs() < 3.0 { 60.0 } else { 0.0 };
        for wave in [f64::cos, f64::sin] {
            let signals =
                source * wave(TAU * (300.0 - 0.05 * time_s) * time_s) + burst * wave(TAU * -700.0 * time_s);
            bytes.push((signals + f64::from(random.next_u32() % 101) - 50.0).round() as i8 as u8);
        }
    }
    folder.write("x.cs8", bytes);
    let facts = "--fixed-antenna --pointing 5,0 --beam-width 0.25 --start 2024-05-01T12:00:00Z";
    folder
        .run(&format!("tones x.cs8 --rate 2k --center 1420M -o sky.db --false-alarms 1e-4 {facts}"))
        .exits(0);

    let found = rows(&folder, "sky.db --candidates");
    let [source, burst] = &found[..] else { panic!("{found:?}") };
    let transit_utc = source["transit_utc"].as_str().unwrap();
    assert!(("2024-05-01T12:05:28".."2024-05-01T12:05:32").contains(&transit_utc), "{source}");
    assert!(
        (number(&source["transit_ra_hours"]) - 5.0919).abs() < 0.001 && source["off_target"] == false,
        "{source}"
    );
    assert!(
        (number(&source["transit_width_beams"]) - 1.0).abs() < 0.15 && number(&source["beam_fit"]) > 0.95,
        "{source}"
    );
    assert!(
        number(&burst["beam_fit"]) < 0.3 && burst["why"].as_str().unwrap().contains("does not rise and fall"),
        "{burst}"
    );
}

#[test]
fn a_prediction_is_in_the_table_and_on_the_page_and_says_what_it_lacks() {
    let folder = Folder::with(&[]);
    let scan = record(&folder, "on", 0, 10.0, &[tone(1000.0, -0.1, 0, 30.0)]);
    folder.run(&format!("tones {scan} -o sky.db --false-alarms 1e-4")).exits(0);
    let soon = &rows(&folder, "sky.db --predict 2024-05-01T12:10:00Z")[0];
    assert!((number(&soon["predicted_freq_hz"]) - CENTER_HZ - 940.0).abs() < 3.0, "{soon}");
    let next_month = "sky.db --predict 2024-06-01T12:00:00Z";
    let unknown = folder.run(&format!("report {next_month} --json")).exits(0).complains("--site").json();
    assert_eq!(unknown[0]["predicted_freq_hz"], Value::Null);
    folder.run(&format!("report {next_month} --site GBT")).exits(0);
    assert!(folder.read("report.html").contains("At 2024-06-01T12:00:00.000Z it should be within"));
}

#[test]
fn a_scan_off_target_could_have_seen_a_hit_only_if_its_limit_at_that_frequency_allows() {
    let folder = Folder::with(&[]);
    let on = record(&folder, "on", 0, 10.0, &[tone(1000.0, 0.5, 0, 8.0), tone(-3000.0, 0.7, 0, 8.0)]);
    let off = record(&folder, "off", 1, 15.0, &[]);
    folder.run(&format!("tones {on} -o on.db --false-alarms 1e-4")).exits(0);
    folder.run(&format!("tones {off} -o off.db --false-alarms 1e-4")).exits(0);
    folder.query("off.db", "DELETE FROM limits");
    folder.query(
        "off.db",
        "INSERT INTO limits VALUES (1, 1419.995e6, 1420e6, 0, 26, 2), (1, 1420e6, 1420.005e6, 0, 26, 30)",
    );
    let found = rows(&folder, "on.db off.db");
    let answer =
        |offset_hz: f64| found.iter().find(|row| is_near(row, offset_hz, 2.0)).unwrap()["off_target"].clone();
    assert_eq!([-3000.0, 1000.0].map(answer), [json!(false), Value::Null]);
}

#[test]
fn candidates_whose_false_alarms_are_too_few_for_a_float_are_still_ranked_by_them() {
    let folder = Folder::with(&[]);
    let on = record(&folder, "on", 0, 10.0, &[tone(1000.0, 0.5, 0, 90.0), tone(-3000.0, 0.7, 0, 30.0)]);
    folder.run(&format!("tones {on} -o sky.db --false-alarms 1e-4")).exits(0);
    folder.query(
        "sky.db",
        "UPDATE signals SET false_alarms = 0, log10_false_alarms = iif(freq_hz < 1420e6, -5000, -4000)",
    );
    let found = rows(&folder, "sky.db --candidates");
    assert_eq!(
        Vec::from_iter(found.iter().map(|row| number(&row["log10_false_alarms"]))),
        [-5000.0, -4000.0]
    );
    assert!(found[0]["hit"] == 2 && found[0]["false_alarms"] == 0.0, "{found:?}");
}
