//! `multibeam split`, and how every command reads recordings.

mod baseband;
mod channel;
mod dada;
mod flags;
mod foreign;
mod formats;
mod gaps;
mod guppi_scans;
mod real;
mod sets;
mod skies;
mod stated;
mod vdif;
pub mod writers;

use serde_json::{Value, json};

use crate::support::{Folder, Ran, number};
use writers::*;

/// Options for `tones` with which noise gives no hit.
const STRICT: &str = "--backend cpu --false-alarms 1e-4 --json";
/// The same, for only the surroundings of [`lasting_tone`].
const NEAR_TONE: &str =
    "--backend cpu --false-alarms 1e-4 --json --max-drift 5 --frequencies 1419.993M-1419.994M";

fn with_noise(options: &str) -> Folder {
    let folder = Folder::with(&[]);
    folder.run(&format!("synth -o x.sigmf-meta {options}")).exits(0);
    folder
}

#[track_caller]
fn assert_warns(facts: &Value, text: &str) {
    assert!(facts["warnings"].to_string().contains(text), "no {text:?} in {facts}");
}

/// Asserts that `inspect --json` has given these facts, and returns all that it gave.
#[track_caller]
fn assert_describes(inspect: Ran, facts: &Value) -> Value {
    let found = inspect.exits(0).json();
    for (key, value) in facts.as_object().unwrap() {
        assert_eq!(&found[key], value, "{key} in {found}");
    }
    found
}

/// The samples of the workunits that a recording gives, in order of name.
fn payloads(folder: &Folder, recording: &str) -> Vec<String> {
    let out = tempfile::tempdir_in(folder.path("")).unwrap();
    folder.run(&format!("split {recording} -o {}", out.path().file_name().unwrap().display())).exits(0);
    let mut paths: Vec<_> = out.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let payload = |path| std::fs::read_to_string(path).unwrap().split_once("<data ").unwrap().1.to_owned();
    paths.iter().map(payload).collect()
}

/// Asserts that a search's only hit is the tone of [`lasting_tone`], at the recording's true start.
#[track_caller]
fn assert_has_lasting_tone(found: &Value) {
    let hits = found["hits"].as_array().unwrap();
    assert_eq!(hits.len(), 1, "{found}");
    assert!((number(&hits[0]["freq_hz"]) - CENTER_HZ - OFFSET_HZ).abs() < 0.4, "{found}");
    assert!((number(&hits[0]["chirp_hz_per_s"]) - FAST_DRIFT_HZ_PER_S).abs() < 0.05, "{found}");
    assert!((number(&hits[0]["time_jd"]) - START_JD).abs() < 1e-8, "{found}");
}

#[test]
fn a_dry_run_counts_what_would_be_written() {
    let folder = with_noise("--rate 80k --seconds 5");
    let planned = folder.run("split x.sigmf-meta -o out --dry-run --json").exits(0).json();
    assert!(!folder.path("out").exists());
    folder.run("split x.sigmf-meta -o out").exits(0).prints("Assumed a stare").prints("--beam-width");
    let sizes: Vec<u64> = folder
        .path("out")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .collect();
    assert_eq!((sizes.len(), &planned["workunits"], &planned["samples"]), (16, &json!(16), &json!(32768)));
    assert!((sizes.iter().sum::<u64>() as f64 / number(&planned["bytes"]) - 1.0).abs() < 0.05);
}

#[test]
fn a_time_range_gives_a_shorter_workunit_that_starts_then() {
    let folder = with_noise("--rate 10k --seconds 20");
    folder.run("split x.sigmf-meta -o out --times 3-4.6 --bits 2").exits(0).prints("1 workunit,");
    let plan = folder.run("inspect out/x.t000.c000.p0.s000.vlar.wu --json").exits(0).json();
    assert_eq!([&plan["samples"], &plan["bits_per_sample"]].map(number), [16384.0, 2.0]);
    assert_eq!(plan["lengths"].as_array().unwrap().last().unwrap()["fft_len"], 8192);
    assert!((number(&plan["recorded_jd"]) - 2_460_000.5 - 3.0 / 86400.0).abs() < 1e-8);
}

#[test]
fn a_slow_recording_gets_chirp_limits_that_can_be_searched() {
    let folder = with_noise("--rate 102.4 --seconds 620");
    folder.run("split x.sigmf-meta -o out").exits(0);
    let plan = folder.run("inspect out/x.t000.c000.p0.s000.vlar.wu --json").exits(0).json();
    // Its longest spectrum lasts 300 s.
    assert_eq!(
        plan["chirp_limits_hz_per_s"],
        json!([30.0, 100.0].map(|limit| limit * (20.0f64 / 300.0).powi(2)))
    );
}

#[test]
fn a_fixed_antenna_makes_a_drift_scan_in_which_a_source_is_a_gaussian() {
    let folder = with_noise("--rate 20k --seconds 12.3 --beams 9 --inject gaussian:power=14");
    folder.run("split x.sigmf-meta -o out --fixed-antenna").exits(2).complains("--pointing and --beam-width");
    // At 60° the sky moves 0.0257° in that time.
    folder.run("split x.sigmf-meta -o out --fixed-antenna --pointing 3,60 --beam-width 0.00285").exits(0);
    let result = folder.run("run out/x.t000.c000.p0.s001.wu --chirp-limits 0,0 --json").exits(0).json();
    let gaussian =
        result["signals"].as_array().unwrap().iter().find(|signal| signal["kind"] == "gaussian").unwrap();
    assert!((number(&gaussian["freq_hz"]) - 1420e6 - 2500.0).abs() < 3.0, "{gaussian}");
    assert!((number(&gaussian["ra_hours"]) - 3.0 - 6.15 / 3590.0).abs() < 1e-4, "{gaussian}");
}

#[test]
fn no_workunit_is_cut_across_a_retune_or_a_long_gap() {
    let folder = Folder::with(&[]);
    let mut meta = sigmf_meta("ci8");
    folder.write("x.sigmf-data", iq(&noise(1), "i8"));
    let later = [
        json!({ "core:sample_start": SAMPLES / 2, "core:frequency": 1421e6 }),
        json!({ "core:sample_start": SAMPLES / 4 * 3, "core:global_index": SAMPLES / 4 * 7 }),
    ];
    meta["captures"].as_array_mut().unwrap().extend(later);
    folder.write("x.sigmf-meta", meta.to_string());
    folder.run("split x.sigmf-meta -o out").exits(0).prints("12 workunits");
    for (stretch, samples, center_hz, start_s) in
        [(0, 65536.0, 1420e6, 0.0), (1, 32768.0, 1421e6, 7.68), (2, 32768.0, 1421e6, 26.88)]
    {
        let plan = folder.run(&format!("inspect out/x.t00{stretch}.c000.p0.s000.vlar.wu --json")).json();
        // The lowest subband's margin is a thirtieth of its own range.
        let base_hz = center_hz - 16_000.0 - 8000.0 / 30.0;
        assert!(
            number(&plan["samples"]) == samples && (number(&plan["base_hz"]) - base_hz).abs() < 1e-3,
            "{plan}"
        );
        assert!((number(&plan["recorded_jd"]) - START_JD - start_s / 86400.0).abs() < 1e-8);
    }
}

#[test]
fn lost_blocks_and_a_receivers_offset_leave_no_hits() {
    let folder = Folder::with(&[]);
    let mut blocks = Guppi { bits: 8, ..Guppi::default() }.blocks();
    blocks.drain(20..30);
    folder.write("x.raw", blocks.concat());
    folder.run("split x.raw -o out --channels 0 --polarisation 0 --frequencies 1419.936M-1419.945M").exits(0);
    let offset: Vec<_> = noise(5).iter().map(|sample| sample + 2.0).collect();
    folder.write("y.cs8", iq(&offset, "i8"));
    folder
        .run("split y.cs8 -o out --rate 32k --center 1M --frequencies 1M-1.001M")
        .exits(0)
        .complains("mean is removed");
    folder.run("run out -o found --survey --chirp-limits 0,0").exits(0);
    folder.run("report found").exits(0).prints("0 hits from 3 results");
}

#[test]
fn any_number_of_threads_gives_the_same_workunits() {
    let folder = Folder::with(&[]);
    let mut blocks = Guppi { bits: 8, ..Guppi::default() }.blocks();
    blocks.drain(20..30);
    folder.write("x.raw", blocks.concat());
    let with_threads = |threads: usize| {
        payloads(&folder, &format!("x.raw --channels 0 --polarisation 0 --subbands 8 --threads {threads}"))
    };
    let alone = with_threads(1);
    assert!(alone.len() >= 8);
    for threads in [2, 3, 7] {
        assert!(with_threads(threads) == alone, "{threads} threads");
    }
}

#[test]
fn what_cannot_be_assumed_is_asked_for_by_name() {
    let folder = Folder::with(&[]);
    folder.write("x.bin", iq(&noise(1), "u8"));
    let cases = [
        ("", "--format"),
        ("--format cu8", "must be given (--rate)"),
        ("--format cu8 --rate 1M", "must be given (--center)"),
        ("--format cu8 --rate 1,5M", "such as"),
        ("--format cu8 --rate 0 --center 1G", "sample rate"),
        ("--format cu8 --rate 100M --center 1G", "try fewer (--subbands)"),
        ("--format cu8 --rate 1M --center 1G --subbands 3", "power of two up to 131072 (--subbands)"),
        ("--format cu8 --rate 1M --center 1G --channels 1", "numbered 0 to 0 (--channels)"),
        ("--format cu8 --rate 1M --center 1G --polarisation 1", "0 to 0 (--polarisation)"),
        ("--format cu8 --rate 1M --center 1G --bits 3", "2, 4 or 8 (--bits)"),
        ("--format cu8 --rate 1M --center 1G --beam-width 400", "360° (--beam-width)"),
        ("--format cu8 --rate 1M --center 1G --frequencies 1-2", "misses the chosen channels"),
        ("--format cu8 --rate 1M --center 1G --times 9-10", "--times"),
        ("--format cu8 --rate 1M --center 1G --pointing 25,0", "--pointing"),
    ];
    for (options, cause) in cases {
        folder.run(&format!("split x.bin -o out {options}")).exits(2).complains(cause);
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn a_damaged_recording_is_refused_with_its_card_key_or_chunk() {
    let folder = Folder::with(&[]);
    let assert_refused = |name: &str, content: Vec<u8>, cause: &str| {
        folder.write(name, content);
        folder.run(&format!("split {name} -o out --center 1G")).exits(2).complains(cause);
    };
    let blocks = Guppi { bits: 8, ..Guppi::default() }.blocks();
    let with_card = |block: usize, card: &str| {
        let mut blocks = blocks[..4].to_vec();
        let at = blocks[block].chunks(80).position(|old| old[..8] == card.as_bytes()[..8]).unwrap();
        blocks[block][80 * at..][..80].copy_from_slice(format!("{card:80}").as_bytes());
        blocks[..if block == 0 { 1 } else { 4 }].concat()
    };
    for (block, card) in [(0, "NBITS   = 3"), (0, "TBIN    = 1"), (0, "OBSNCHAN= many"), (2, "OBSFREQ = 1")] {
        assert_refused("x.raw", with_card(block, card), card[..8].trim());
    }
    assert_refused("x.raw", with_card(0, "BLOCSIZE= 1200"), "BLOCSIZE");
    assert_refused("x.raw", blocks[0][..400].to_vec(), "END");
    assert_refused("x.raw", blocks[0][..4000].to_vec(), "cut short");

    assert_refused("x.wav", riff(&[fmt_chunk(85, 16), chunk("data", &[0; 8])]), "fmt chunk");
    assert_refused("x.wav", riff(&[fmt_chunk(1, 16)]), "data chunk");
    assert_refused("x.wav", riff(&[fmt_chunk(1, 16)])[..30].to_vec(), "fmt chunk: is cut short");

    assert_refused("x.sigmf-meta", sigmf_meta("cf32_le").to_string().into(), "x.sigmf-data");
    folder.write("x.sigmf-data", 1e30f32.to_le_bytes().repeat(1 << 14));
    assert_refused("x.sigmf-meta", sigmf_meta("cf32_le").to_string().into(), "sample 0: is over 1e25");
    assert_refused("x.sigmf-meta", sigmf_meta("cf32").to_string().into(), "core:datatype");
    assert_refused("x.sigmf-meta", "{\"global\": {".into(), "is not JSON");
    let mut meta = sigmf_meta("ci8");
    meta["captures"][0]["core:sample_start"] = json!(1 << 20);
    assert_refused("x.sigmf-meta", meta.to_string().into(), "core:sample_start");
}
