//! `multibeam tones`, `inspect` and `report` on filterbank files.

use std::fs;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::Value;

use crate::support::{Folder, Ran, corpus, has_opencl, number, skip};

const LOWEST_HZ: f64 = 1420e6;
const BIN_HZ: f64 = 2.0;
const AVERAGED: usize = 16;
const ROW_S: f64 = AVERAGED as f64 / BIN_HZ;
const STRICT: &str = "--false-alarms 1e-3 --json";

/// Powers by row and bin, rising in frequency. The noise has a mean of 1.
#[derive(Clone)]
struct Sky(Vec<Vec<f64>>);

impl Sky {
    fn noise(rows: usize, bins: usize, seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut mean = || {
            let product: f64 =
                (0..AVERAGED).map(|_| (f64::from(random.next_u32()) + 0.5) / 2f64.powi(32)).product();
            -product.ln() / AVERAGED as f64
        };
        Self((0..rows).map(|_| (0..bins).map(|_| mean()).collect()).collect())
    }

    /// Adds a tone, whose frequency is counted from the lowest bin.
    fn with(mut self, hz_at: impl Fn(f64) -> f64, cn0_hz: f64) -> Self {
        for (index, row) in self.0.iter_mut().enumerate() {
            let bin_at = |share: f64| hz_at((index as f64 + share) * ROW_S) / BIN_HZ;
            let steps = 8 + 3 * (bin_at(1.0) - bin_at(0.0)).abs() as usize;
            for own in (0..steps).map(|step| bin_at((step as f64 + 0.5) / steps as f64) + 1e-9) {
                let ripple = (std::f64::consts::PI * own).sin().powi(2) / std::f64::consts::PI.powi(2);
                for bin in (own - 150.0) as usize..((own + 150.0) as usize).min(row.len()) {
                    row[bin] += cn0_hz / BIN_HZ / steps as f64 * ripple / (bin as f64 - own).powi(2);
                }
            }
        }
        self
    }

    fn with_straight(self, offset_hz: f64, drift: f64, cn0_hz: f64) -> Self {
        self.with(|time_s| offset_hz + drift * time_s, cn0_hz)
    }

    fn changed(mut self, value_at: impl Fn(usize, usize, f64) -> f64) -> Self {
        for (row, values) in self.0.iter_mut().enumerate() {
            values.iter_mut().enumerate().for_each(|(bin, value)| *value = value_at(row, bin, *value));
        }
        self
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.0.iter().flatten().copied()
    }

    /// A SIGPROC file of floats.
    fn file(&self) -> Vec<u8> {
        self.file_with(&[], floats(self.values()))
    }

    /// A keyword that is given again replaces the usual one.
    fn file_with(&self, keywords: &[(&str, f64)], data: Vec<u8>) -> Vec<u8> {
        let text = |word: &str| [&(word.len() as u32).to_le_bytes(), word.as_bytes()].concat();
        let usual = [
            ("telescope_id", 6.0),
            ("nchans", self.0[0].len() as f64),
            ("nbits", 32.0),
            ("fch1", LOWEST_HZ / 1e6),
            ("foff", BIN_HZ / 1e6),
            ("tsamp", ROW_S),
            ("tstart", 60000.5),
        ];
        let mut bytes = text("HEADER_START");
        for &(name, value) in usual.iter().chain(keywords) {
            bytes.extend(text(name));
            match name {
                "signed" => bytes.push(value as i8 as u8),
                "telescope_id" | "nchans" | "nbits" | "nifs" | "data_type" => {
                    bytes.extend((value as i32).to_le_bytes())
                }
                _ => bytes.extend(value.to_le_bytes()),
            }
        }
        [bytes, text("HEADER_END"), data].concat()
    }
}

fn floats(values: impl Iterator<Item = f64>) -> Vec<u8> {
    values.flat_map(|value| (value as f32).to_le_bytes()).collect()
}

fn search(file: &[u8], options: &str) -> Value {
    let folder = Folder::with(&[]);
    folder.write("x.fil", file);
    folder.run(&format!("tones x.fil {STRICT} {options}")).exits(0).json()
}

/// Each of these offsets and drifts must be one hit, within its stated errors, and there must be no other.
#[track_caller]
fn assert_hits(report: &Value, expected: &[(f64, f64)]) {
    let hits = report["hits"].as_array().unwrap();
    let listed = Vec::from_iter(
        hits.iter().map(|hit| (number(&hit["freq_hz"]) - LOWEST_HZ, number(&hit["chirp_hz_per_s"]))),
    );
    assert_eq!(hits.len(), expected.len(), "{listed:?}");
    for (offset_hz, drift) in expected {
        let is_it = |hit: &Value| {
            (number(&hit["freq_hz"]) - LOWEST_HZ - offset_hz).abs() < 4.0 * number(&hit["freq_error_hz"])
                && (number(&hit["chirp_hz_per_s"]) - drift).abs() < 4.0 * number(&hit["chirp_error_hz_per_s"])
        };
        assert!(hits.iter().any(is_it), "{offset_hz} Hz at {drift} Hz/s is none of {listed:?}");
    }
}

#[test]
fn a_tone_of_any_drift_is_one_hit_with_its_true_figures() {
    let tones = [(3001.3, 0.0), (7777.0, -0.4), (12_345.6, 2.5), (26_000.0, -19.0), (31_700.0, 7.0)];
    let sky =
        tones.iter().fold(Sky::noise(16, 20_000, 1), |sky, &(hz, drift)| sky.with_straight(hz, drift, 40.0));
    let report = search(&sky.file(), "--max-drift 20");
    assert_hits(&report, &tones);
    for hit in report["hits"].as_array().unwrap() {
        assert!((number(&hit["cn0_hz"]) / 40.0 - 1.0).abs() < 0.1 && hit["duty"] == 1.0, "{hit}");
        assert!(number(&hit["freq_error_hz"]) < 0.5 + 0.3 * number(&hit["chirp_hz_per_s"]).abs(), "{hit}");
    }
}

#[test]
fn most_tones_at_the_stated_limit_come_back_at_any_drift_and_few_at_half_of_it() {
    let file = Sky::noise(16, 120_000, 2).file();
    let plain = search(&file, "");
    assert_hits(&plain, &[]);
    let slow_hz = number(&plain["faintest_cn0_hz"]);
    for (drift, limit_hz) in [(0.3, slow_hz), (3.9, slow_hz * number(&plain["smearing_loss"]))] {
        let count_at = |cn0_hz: f64| {
            let tone = |index: i32| {
                let offset_hz = -110_000 + 5300 * index + 17 * index * index % 2000;
                let drift = drift * (1.0 - 0.002 * f64::from(index)) * f64::from(1 - index % 2 * 2);
                format!(" --inject tone:offset={offset_hz},drift={drift},cn0={cn0_hz}")
            };
            let report = search(&file, &String::from_iter((0..40).map(tone)));
            report["hits"].as_array().unwrap().iter().filter(|hit| hit["injected"] == true).count()
        };
        let counts = [limit_hz, limit_hz / 2.0].map(count_at);
        assert!(counts[0] >= 34 && counts[1] <= 10, "{counts:?} of 40 at {drift} Hz/s");
    }
}

#[test]
fn every_layout_and_size_of_value_gives_the_same_tone() {
    let sky = Sky::noise(16, 4096, 3).with_straight(5000.0, 0.7, 30.0);
    let other = Sky::noise(16, 4096, 4).with_straight(5000.0, 0.7, 30.0);
    let cross = Sky::noise(16, 4096, 5).changed(|_, _, value| value - 1.0);
    let products =
        |skies: &[&Sky]| floats((0..16).flat_map(|row| skies.iter().flat_map(move |sky| sky.0[row].clone())));
    let packed = |bits: usize| {
        let levels = f64::from(1 << bits);
        let fields =
            Vec::from_iter(sky.values().map(|value| (levels * (value - 0.5)).clamp(0.0, levels - 1.0) as u8));
        let byte = |fields: &[u8]| fields.iter().rev().fold(0, |byte, field| byte << bits | field);
        sky.file_with(&[("nbits", bits as f64)], fields.chunks(8 / bits).map(byte).collect())
    };
    let falling = floats(sky.0.iter().flat_map(|row| row.iter().rev().copied()));
    let files = [
        sky.file_with(&[("fch1", (LOWEST_HZ + 4095.0 * BIN_HZ) / 1e6), ("foff", -BIN_HZ / 1e6)], falling),
        sky.file_with(&[("nifs", 2.0)], products(&[&sky, &other])),
        sky.file_with(&[("nifs", 4.0)], products(&[&sky, &other, &cross, &cross])),
        sky.file_with(&[("nifs", 4.0)], products(&[&sky, &cross, &cross, &cross])),
        sky.file_with(
            &[("nbits", 16.0)],
            sky.values().flat_map(|value| ((1e3 * value) as u16).to_le_bytes()).collect(),
        ),
        sky.file_with(&[("nbits", 8.0)], sky.values().map(|value| (40.0 * value) as u8).collect()),
        sky.file_with(
            &[("nbits", 8.0), ("signed", -1.0)],
            sky.values().map(|value| (40.0 * (value - 1.0)) as i8 as u8).collect(),
        ),
        packed(4),
        packed(2),
    ];
    for (file, polarisations) in files.iter().zip([1, 2, 2, 1, 1, 1, 1, 1, 1]) {
        let report = search(file, "");
        assert_hits(&report, &[(5000.0, 0.7)]);
        assert_eq!(report["polarisations"], polarisations);
        assert_eq!(report["zones"], serde_json::json!([]));
    }
}

#[test]
fn two_rows_are_enough_and_thousands_are_added_up_in_several_integrations() {
    assert_hits(
        &search(&Sky::noise(2, 2048, 6).with_straight(2000.0, 1.0, 40.0).file(), ""),
        &[(2000.0, 1.0)],
    );
    let long = Sky::noise(3001, 256, 7).with_straight(100.0, 0.01, 1.5);
    let report = search(&long.file(), "--integration 9000 --max-drift 0.02");
    assert_hits(&report, &[(100.0, 0.01)]);
    assert_eq!(report["hits"][0]["times_s"], serde_json::json!([0.0, 3001.0 * ROW_S]));
}

#[test]
fn coarse_channels_steps_and_flags_make_no_hit_and_hide_none() {
    const COARSE: usize = 4096;
    // One tone passes through a spike, one across a step, and one out of a flagged block.
    let tones = [(4040.0, 0.9), (16_300.0, 1.5), (21_900.0, 2.0)];
    let sky = tones
        .iter()
        .fold(Sky::noise(16, 4 * COARSE, 8), |sky, &(hz, drift)| sky.with_straight(hz, drift, 15.0));
    let sky = sky.changed(|row, bin, value| {
        let from_center = (bin % COARSE) as f64 / COARSE as f64 - 0.5;
        let shape = 1.0 - 0.5 * (2.0 * from_center).powi(12);
        let node = if bin < 2 * COARSE { 3e9 } else { 1e9 };
        match (row, bin) {
            (5, _) | (_, 10_700..11_000) => 0.0,
            (9, 13_000..14_000) => f64::NAN,
            _ if from_center == 0.0 => 500.0 * node,
            _ => value * shape * node,
        }
    });
    let report = search(&sky.file(), "");
    assert_hits(&report, &tones);
    assert!(report["warnings"][0].as_str().unwrap().contains("flagged"), "{}", report["warnings"]);
    let is_unsearched = |limit: &&Value| limit["faintest_cn0_hz"].is_null();
    let gaps = Vec::from_iter(report["limits"].as_array().unwrap().iter().filter(is_unsearched));
    assert_eq!(
        Vec::from_iter(gaps.iter().map(|gap| number(&gap["frequencies_hz"][0]) - LOWEST_HZ)),
        [21_399.0]
    );
}

#[test]
fn an_alias_is_dropped_and_a_satellite_is_one_hit_that_hides_nothing() {
    let pass_hz = |time_s: f64| 9000.0 - 3000.0 * ((time_s - 64.0) / 90.0).tanh();
    let sky = Sky::noise(16, 8192, 9).with(pass_hz, 3000.0).with_straight(9500.0, 0.2, 8.0);
    let sky = sky.with_straight(7900.0, 0.3, 60.0).with_straight(7900.0 + 8192.0, 0.3, 20.0);
    let report =
        search(&sky.changed(|_, bin, value| if bin % 4096 == 2048 { 300.0 } else { value }).file(), "");
    let mut rest = report.clone();
    let satellite = rest["hits"].as_array_mut().unwrap().remove(0);
    assert!((number(&satellite["end_freq_hz"]) - LOWEST_HZ - pass_hz(128.0)).abs() < 40.0, "{satellite}");
    assert_hits(&rest, &[(9500.0, 0.2), (7900.0, 0.3)]);
}

#[test]
fn the_lines_of_a_comb_start_no_wide_ridge_that_could_swallow_a_tone() {
    let comb = (-3..4).fold(Sky::noise(16, 4096, 12), |sky, tooth| {
        sky.with_straight(3000.3 + 35.0 * f64::from(tooth), 0.0, 12.0)
    });
    let report = search(&comb.with_straight(3900.0, -0.2, 60.0).file(), "");
    assert_hits(&report, &[(3000.3, 0.0), (3900.0, -0.2)]);
    let in_noise = search(&Sky::noise(16, 4096, 12).file(), "");
    assert_eq!(report["faintest_cn0_hz"], in_noise["faintest_cn0_hz"], "nor do they pass for noise");
}

#[test]
fn a_line_that_closes_in_on_a_stronger_one_is_no_skirt_of_that() {
    let mut sky = Sky::noise(16, 32_000, 11);
    let mut expected = Vec::new();
    for (index, cn0_hz) in [8.0, 11.0, 15.0, 20.0].into_iter().enumerate() {
        // The stronger line drifts in one pair, and the fainter in the other.
        for (first_hz, [strong_drift, faint_drift]) in [(3000.0, [-0.5, 0.0]), (10_500.0, [0.0, 0.5])] {
            let faint_hz = first_hz + 14_111.0 * index as f64 + 413.0 * (index * index) as f64;
            sky = sky.with_straight(faint_hz, faint_drift, cn0_hz).with_straight(
                faint_hz + 74.0,
                strong_drift,
                70.0,
            );
            expected.extend([(faint_hz, faint_drift), (faint_hz + 74.0, strong_drift)]);
        }
    }
    assert_hits(&search(&sky.file(), ""), &expected);
}

#[test]
fn a_line_that_meets_a_stronger_one_takes_none_of_its_power() {
    let mut sky = Sky::noise(32, 64_000, 12);
    let mut expected = Vec::new();
    for index in 0..40 {
        let step = f64::from(index);
        let faint_hz = 2000.0 + 2700.0 * step + 7.3 * step * step;
        let closing = 0.25 + 0.007 * step;
        let strong_hz = faint_hz + closing * 32.0 * ROW_S + f64::from(index % 5 * 4 - 6);
        let [faint_drift, strong_drift] = if index % 2 == 0 { [closing, 0.0] } else { [0.0, -closing] };
        sky = sky.with_straight(faint_hz, faint_drift, 6.0).with_straight(strong_hz, strong_drift, 200.0);
        expected.extend([(faint_hz, faint_drift), (strong_hz, strong_drift)]);
    }
    let report = search(&sky.file(), "");
    assert_hits(&report, &expected);
    for hit in report["hits"].as_array().unwrap() {
        let is_near = |cn0_hz: f64| (number(&hit["cn0_hz"]) / cn0_hz - 1.0).abs() < 0.25;
        assert!(is_near(6.0) || is_near(200.0), "{hit}");
    }
}

#[test]
fn evenly_spaced_tones_that_are_far_apart_are_no_comb() {
    let folder = Folder::with(&[]);
    let tones = String::from_iter(
        (-2..3).map(|index| format!(" --inject tone:offset={},drift=0.5", 110_000 * index + 9)),
    );
    folder.run(&format!("synth -o x.fil --rate 460k --seconds 73 {tones}")).exits(0);
    let expected = Vec::from_iter((-2..3).map(|index| (f64::from(110_000 * index + 9), 0.5)));
    assert_hits(&folder.run(&format!("tones x.fil {STRICT}")).exits(0).json(), &expected);
}

#[test]
fn shards_threads_and_a_device_give_the_same_hits() {
    let folder = Folder::with(&[]);
    folder.write("x.fil", Sky::noise(16, 50_000, 10).with_straight(32_300.0, 2.0, 12.0).file());
    let hits = |options: &str| {
        let mut report =
            folder.run(&format!("tones x.fil --json --false-alarms 8 {options}")).exits(0).json();
        report["hits"].take().as_array().unwrap().clone()
    };
    let expected = hits("--backend cpu --threads 1");
    assert!(expected.len() > 2);
    assert_eq!(hits("--backend cpu --threads 3"), expected);
    let in_shards = [hits("--shard 1/2"), hits("--shard 2/2")].concat();
    assert!(in_shards.len() == expected.len() && in_shards.iter().all(|hit| expected.contains(hit)));
    if has_opencl() {
        assert_eq!(hits("--backend opencl"), expected);
        let mut faulty = folder.command_on_gpu("tones x.fil --backend opencl", "FAULT=fade");
        Ran::of(&mut faulty).exits(3).complains("has a score of");
    }
}

#[test]
fn a_cadence_gives_a_candidate_with_its_pictures_and_a_rerun_is_skipped() {
    let folder = Folder::with(&[]);
    for scan in 0..4u32 {
        let start_s = 140.0 * f64::from(scan);
        let mut sky = Sky::noise(16, 4096, scan.into()).with_straight(1500.0, 0.0, 50.0);
        if scan % 2 == 0 {
            sky = sky.with_straight(5000.0 - 0.6 * start_s, -0.6, 20.0);
        }
        let keywords = [
            ("tstart", 60000.5 + start_s / 86400.0),
            ("src_raj", 53000.0),
            ("src_dej", 1e4 * f64::from(10 + scan % 2 * 10 * scan)),
        ];
        folder.write(&format!("{scan}.fil"), sky.file_with(&keywords, floats(sky.values())));
    }
    let search = format!("tones . -o sky.db {STRICT}");
    folder.run(&search).exits(0);
    assert!(folder.run(&search).exits(0).json_lines().iter().all(|report| report["skipped"] == true));
    let best = folder.run("report sky.db --candidates --json").exits(0).json()[0].take();
    assert!((number(&best["chirp_hz_per_s"]) + 0.6).abs() < 0.01 && best["off_target"] == false, "{best}");
    assert_eq!(best["seen_in"], serde_json::json!(["0", "2"]));
    assert_eq!(folder.run("report sky.db -o page.html").exits(0).stderr, "");
    assert!(folder.read("page.html").matches("data:image/png").count() >= 4);
}

#[test]
fn what_cannot_be_done_is_refused_with_its_cause() {
    let folder = Folder::with(&[]);
    let sky = Sky::noise(4, 256, 11);
    folder.write("x.fil", sky.file());
    for (arguments, cause) in [
        ("split x.fil -o out", "not the phases"),
        ("tones x.fil --resolution 1", "no meaning for spectra"),
        ("tones x.fil --channels 0", "no meaning for spectra"),
        ("tones x.fil --rate 1M", "no meaning for spectra"),
        ("tones x.fil --mirrored", "no meaning for spectra"),
        ("tones x.fil --polarisation 0", "do not have the two apart"),
        ("tones x.fil --times 0-5", "must hold two spectra"),
        ("tones x.fil --frequencies 1G-1.1G", "misses"),
        ("synth -o y.fil --inject pulse", "only a tone"),
    ] {
        folder.run(arguments).exits(2).complains(cause);
    }
    let damages = [
        ("nchans", -3.0),
        ("nchans", 2e9),
        ("nbits", 12.0),
        ("nifs", 3.0),
        ("foff", 0.0),
        ("tsamp", f64::NAN),
        ("data_type", 2.0),
        ("colour", 1.0),
    ];
    for (keyword, value) in damages {
        folder.write("bad.fil", sky.file_with(&[(keyword, value)], floats(sky.values())));
        folder.run("tones bad.fil").exits(2).complains(if value == 2e9 {
            "0 whole spectra"
        } else {
            keyword
        });
    }
    let whole = sky.file();
    folder.write("cut.fil", &whole[..70]);
    folder.run("tones cut.fil").exits(2).complains("no HEADER_END");
    folder.write("cut.fil", &whole[..whole.len() - 100]);
    folder.run("tones cut.fil").exits(0).complains("cut short, after 3 whole spectra");
    folder.run("synth -o x.fil.raw --seconds 5").exits(0);
    folder.run("tones x.fil.raw -o x.fil").exits(2);
    assert_eq!(fs::read(folder.path("x.fil")).unwrap(), whole, "a filterbank is not written over");
}

#[test]
fn real_files_have_the_values_that_other_programs_read_and_voyager_is_one_hit() {
    let Some(corpus) = corpus() else { return skip("MULTIBEAM_CORPUS is not set") };
    let folder = Folder::with(&[]);
    let run = |command: &str, name: &str| {
        Ran::of(folder.command(command).arg(corpus.join("spectra").join(name))).exits(0).json()
    };
    // These are the rows, the bins, the first value and the last, as h5py or blimpy gives them.
    for (name, expected) in [
        ("fbutils_h5.00.ref.fbh5", [12.0, 128.0, 1.0, 2128.0]),
        ("setigen_sample.fil", [32.0, 1024.0, 6.889355e05, 3.4315097e05]),
        ("setigen_test.fil", [64.0, 1024.0, 6.9061994e05, 1.6137536e05]),
        ("voyager2020_0011_cutout.bitshuffle.h5", [16.0, 512.0, 4.612267e06, 5.946759e06]),
        ("voyager2020_0011_cutout.fil", [16.0, 512.0, 4.612267e06, 5.946759e06]),
        ("voyager_one_coarse.0002.h5", [279.0, 1024.0, 1.6469539e05, 1.6942916e05]),
        ("your_small.fil", [10.0, 336.0, 165.0, 117.0]),
    ] {
        let summary = run("inspect --json", name);
        let found =
            [&summary["spectra"], &summary["bins"], &summary["first_values"][0], &summary["last_values"][3]];
        assert_eq!(found.map(|value| number(value) as f32), expected, "{name}");
    }
    for ending in ["h5", "bitshuffle.h5", "fil"] {
        let report = run("tones --json", &format!("voyager2020_0011_cutout.{ending}"));
        let [carrier] = &report["hits"].as_array().unwrap()[..] else { panic!("{}", report["hits"]) };
        assert!((number(&carrier["freq_hz"]) - 8_419_542_732.0).abs() < 2.0, "{carrier}");
        assert!((number(&carrier["chirp_hz_per_s"]) + 0.366).abs() < 0.005, "{carrier}");
    }
}
