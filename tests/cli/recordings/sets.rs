//! Files that follow each other are one recording, and no others are.

use std::fs;

use multibeam::{Hints, Recording};
use num_complex::Complex64;
use serde_json::{Value, json};

use super::writers::*;
use super::{STRICT, assert_has_lasting_tone, assert_warns, payloads};
use crate::support::{Folder, number};

/// A quarter of the samples lasts 3.84 s.
const QUARTER: usize = SAMPLES / 4;

/// The name that SDR# gives a file which starts this long after [`START_JD`]. It has only whole seconds.
fn wav_name(start_s: f64) -> String {
    format!("SDRSharp_20200102_{}Z_1420000000Hz_IQ.wav", datetime(start_s)[11..19].replace(':', ""))
}

fn wav(samples: &[Complex64]) -> Vec<u8> {
    riff(&[fmt_chunk(1, 16), chunk("data", &iq(samples, "i16"))])
}

/// Writes the samples as four WAV files, and gives their names.
fn write_quarters(folder: &Folder, place: &str, samples: &[Complex64]) -> Vec<String> {
    fs::create_dir_all(folder.path(place)).unwrap();
    let write = |(index, quarter)| {
        let name = format!("{place}/{}", wav_name((index * QUARTER) as f64 / RATE_HZ));
        folder.write(&name, wav(quarter));
        name
    };
    samples.chunks(QUARTER).enumerate().map(write).collect()
}

fn write_sigmf(folder: &Folder, stem: &str, samples: &[Complex64], change: impl FnOnce(&mut Value)) {
    let mut meta = sigmf_meta("ci16_le");
    change(&mut meta);
    folder.write(&format!("{stem}.sigmf-meta"), meta.to_string());
    folder.write(&format!("{stem}.sigmf-data"), iq(samples, "i16"));
}

fn write_timed_sigmf(folder: &Folder, stem: &str, samples: &[Complex64], start_s: f64) {
    write_sigmf(folder, stem, samples, |meta| {
        meta["captures"][0]["core:datetime"] = json!(datetime(start_s))
    });
}

fn plans(folder: &Folder, arguments: &str) -> Vec<Value> {
    folder.run(&format!("split {arguments} --dry-run --json")).exits(0).json_lines()
}

/// The number of files in each recording.
fn sizes(folder: &Folder, arguments: &str) -> Vec<f64> {
    plans(folder, arguments).iter().map(|plan| number(&plan["files"])).collect()
}

#[test]
fn files_in_any_order_and_of_any_format_give_the_workunits_of_the_whole() {
    let folder = Folder::with(&[]);
    let samples = noise(1);
    write_sigmf(&folder, "whole", &samples, |_| {});
    let one_subband = "--frequencies 1420M-1420.001M";
    let whole = payloads(&folder, &format!("whole.sigmf-meta {one_subband}"));

    let wavs = write_quarters(&folder, "wav", &samples);
    for place in ["bare", "timed", "counted"] {
        fs::create_dir(folder.path(place)).unwrap();
    }
    for (index, quarter) in samples.chunks(QUARTER).enumerate() {
        let start_s = (index * QUARTER) as f64 / RATE_HZ;
        let name = format!("bare/2020-01-02_03-04-{:02}_32000SPS_1420000000Hz.cs16", 5 + start_s as u32);
        folder.write(&name, iq(quarter, "i16"));
        write_timed_sigmf(&folder, &format!("timed/{}", 9 - index), quarter, start_s);
        write_sigmf(&folder, &format!("counted/{}", 9 - index), quarter, |meta| {
            meta["global"]["core:offset"] = json!(index * QUARTER);
        });
    }
    let shuffled = [2, 0, 3, 1, 2].map(|index| wavs[index].as_str()).join(" ");
    for set in [&shuffled, "bare", "timed", "counted"] {
        assert!(payloads(&folder, &format!("{set} {one_subband}")) == whole, "{set}");
        assert_eq!(plans(&folder, set)[0]["warnings"], json!([]), "{set}");
    }
}

#[test]
fn a_folder_is_searched_as_one_recording_whose_pictures_survive_a_move() {
    let folder = Folder::with(&["quiet"]);
    let names = write_quarters(&folder, "night", &lasting_tone(|_| 12.0));
    fs::rename(folder.path("quiet.wu"), folder.path("night/quiet.wu")).unwrap();
    fs::create_dir(folder.path("night/plots")).unwrap();
    folder.write("night/notes.txt", b"Cloudy, 12 \xb0C\r\n");
    folder.write("night/screen.png", b"\x89PNG\r\n\x1a\n\0\0");
    folder.write("night/.DS_Store", [0; 40]);
    let found = folder.run(&format!("tones night -o night/sky.db {STRICT}")).exits(0).json();
    assert_has_lasting_tone(&found);
    assert_eq!([&found["recording"], &found["files"]], [&json!(names[0]), &json!(4)]);

    fs::rename(folder.path("night"), folder.path("moved")).unwrap();
    let report = |options: &str| {
        folder.query("moved/sky.db", "DELETE FROM waterfalls");
        folder.run(&format!("report moved/sky.db -o page.html {options}")).exits(0).stderr
    };
    assert!(report("").contains("are gone"));
    assert!(!report("--recordings moved").contains("are gone"));
    let again = folder.run(&format!("tones moved -o moved/sky.db {STRICT}")).exits(0).json();
    assert_eq!(again["skipped"], true);
    assert!(!report("").contains("are gone"));
    fs::remove_file(folder.path(&names[3].replace("night", "moved"))).unwrap();
    assert!(report("").contains("are gone"));
}

#[test]
fn what_may_be_a_recording_in_a_folder_is_not_passed_over() {
    let folder = Folder::with(&[]);
    folder.write("notes.txt", "Cloudy");
    folder.run("tones .").exits(2).complains("holds no recording");
    folder.write("capture.bin", iq(&noise(1)[..QUARTER], "i8"));
    folder.run("tones .").exits(2).complains("capture.bin").complains("--format");
    assert_eq!(sizes(&folder, ". --format cs8 --rate 32k --center 1G"), [1.0]);
}

#[test]
fn files_that_differ_in_more_than_their_time_stay_apart() {
    let samples = noise(1);
    let first = wav(&samples[..QUARTER]);
    let second = wav(&samples[QUARTER..2 * QUARTER]);
    let mut faster = second.clone();
    faster[24..28].copy_from_slice(&32_001u32.to_le_bytes());
    let next = wav_name(3.84);
    let cases = [
        (next.clone(), &second, vec![2.0]),
        (next.replace("1420000000", "1420100000"), &second, vec![1.0, 1.0]),
        (next.replace("SDRSharp", "Deneb"), &second, vec![1.0, 1.0]),
        (next.clone(), &faster, vec![1.0, 1.0]),
        (wav_name(10.0), &second, vec![1.0, 1.0]),
        ("untimed.wav".to_owned(), &second, vec![1.0, 1.0]),
    ];
    for (name, content, expected) in cases {
        let folder = Folder::with(&[]);
        folder.write(&wav_name(0.0), &first);
        folder.write(&name, content);
        // What is given for both does not hide what they state.
        assert_eq!(sizes(&folder, ". --center 1G --start 2021-01-01"), expected, "{name}");
    }
}

#[test]
fn guppi_files_of_any_name_are_joined_unless_the_target_or_the_pointing_changes() {
    let folder = Folder::with(&[]);
    let write = |name: &str, cards: &str, packets: &[u64]| {
        let cards = format!("{CARDS} PIPERBLK=1 SRC_NAME='A' RA=10 DEC=20 {cards}");
        folder.write(name, guppi(&cards, packets, &iq(&noise(1)[..4000], "i8"), [1, 1]));
    };
    write("a.raw", "", &[0, 1, 2]);
    for (cards, expected) in [("", vec![2.0]), ("SRC_NAME='B'", vec![1.0, 1.0]), ("DEC=20.5", vec![1.0, 1.0])]
    {
        write("b.raw", cards, &[3, 4, 5]);
        assert_eq!(sizes(&folder, "b.raw a.raw"), expected, "{cards}");
    }
}

#[test]
fn two_receivers_side_by_side_each_give_a_recording() {
    let folder = Folder::with(&[]);
    let east = write_quarters(&folder, "east", &noise(1));
    let west = write_quarters(&folder, "west", &noise(2));
    fs::remove_file(folder.path(&east[0])).unwrap();
    let paths = east[1..].iter().chain(&west).map(|name| folder.path(name));
    let firsts = Vec::from_iter(Recording::open_each(paths, &Hints::default()).map(|(path, _)| path));
    assert_eq!(firsts, [folder.path(&east[1]), folder.path(&west[0])]);
    assert_eq!(sizes(&folder, "east west"), [3.0, 4.0]);
}

#[test]
fn a_missing_file_is_named_by_its_neighbours() {
    let folder = Folder::with(&[]);
    let names = write_quarters(&folder, ".", &noise(1));
    fs::remove_file(folder.path(&names[2])).unwrap();
    let plans = plans(&folder, ".");
    assert_eq!(plans.len(), 2);
    for plan in &plans {
        assert_warns(
            plan,
            &format!("a file may be missing between {} and {}", wav_name(3.84), wav_name(11.52)),
        );
    }
}

#[test]
fn a_short_pause_between_files_keeps_their_true_times() {
    let folder = Folder::with(&[]);
    for (index, quarter) in lasting_tone(|_| 60.0).chunks(QUARTER).enumerate() {
        let recorded = if index < 3 { &quarter[..QUARTER - 28_800] } else { quarter };
        write_timed_sigmf(&folder, &index.to_string(), recorded, 3.84 * index as f64);
    }
    let found = folder.run(&format!("tones . {STRICT}")).exits(0).json();
    assert_has_lasting_tone(&found);
    assert_warns(&found, "3, of 2.700 s in all");
}

#[test]
fn samples_that_two_files_share_count_once() {
    let folder = Folder::with(&[]);
    let samples = &noise(1)[..3 * QUARTER];
    write_sigmf(&folder, "whole", samples, |_| {});
    let one_subband = "--frequencies 1420M-1420.001M";
    let whole = payloads(&folder, &format!("whole.sigmf-meta {one_subband}"));
    let second = wav_name(3.84);
    folder.write(&wav_name(0.0), wav(&samples[..2 * QUARTER]));
    folder.write(&second, wav(&samples[QUARTER..]));
    let both = format!("{} {second}", wav_name(0.0));
    assert!(payloads(&folder, &format!("{both} {one_subband}")) == whole);

    folder.write(&second, wav(&noise(2)[..2 * QUARTER]));
    let plans = plans(&folder, &both);
    assert_eq!(plans.len(), 2);
    assert_warns(&plans[1], "overlap by 4.7 s");
}
