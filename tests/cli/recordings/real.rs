//! Recordings that other programs wrote, from the corpus.

use serde_json::{Value, json};

use super::assert_describes;
use crate::support::{Folder, Ran, corpus, number, skip};

const KIWI: &str = "20171127T104156Z_77500_HB9RYZ_iq.wav";

fn run_on(folder: &Folder, command: &str, name: &str) -> Ran {
    Ran::of(folder.command(command).arg(corpus().unwrap().join("recordings").join(name)))
}

#[test]
fn each_is_described_or_refused_with_its_cause() {
    if corpus().is_none() {
        return skip("MULTIBEAM_CORPUS is not set");
    }
    let folder = Folder::with(&[]);
    let described: [(&str, Value); 4] = [
        (KIWI, json!({ "samples": 353_792, "sample_rate_hz": 12001.0, "center_hz": 77500.0 })),
        ("sample_blc.raw", json!({ "samples": 0, "channels": 64, "start_utc": "2024-11-17T02:05:19.784Z" })),
        (
            "sample_vegas.raw",
            json!({ "inverted": true, "sample_rate_hz": 3.125e6, "center_hz": 1551.5625e6 }),
        ),
        (
            "sigmf_logo.sigmf-data",
            json!({ "sample_type": "real 16-bit signed", "channels": 2, "seconds": 6.0 }),
        ),
    ];
    for (name, facts) in described {
        assert_describes(run_on(&folder, "inspect --json", name), &facts);
    }
    run_on(&folder, "inspect --format cu8 --rate 2M", "modes1.bin").exits(0).prints("356868");
    run_on(&folder, "inspect", "modes1.bin").exits(2).complains("--format");
    run_on(&folder, "inspect", "sample_puppi.raw").exits(2).complains("CHAN_BW");
    run_on(&folder, "inspect --rate 250", "sample_puppi.raw").exits(0).prints("250 Hz apart");
    run_on(&folder, "inspect", "772850KHz_3840KSPS_low_gain.sigmf-meta").exits(2).complains("data file");
}

#[test]
fn a_kiwisdr_recording_shows_dcf77() {
    if corpus().is_none() {
        return skip("MULTIBEAM_CORPUS is not set");
    }
    let folder = Folder::with(&[]);
    run_on(&folder, "split -o workunits", KIWI).exits(0).complains("mean is removed");
    folder.run("run workunits -o results --survey --chirp-limits 3,3").exits(0).complains("raises the noise");
    let hits = folder.run("report results --json").exits(0).json();
    assert!((number(&hits[0]["detection_freq_hz"]) - 77500.0).abs() < 2.0, "{}", hits[0]);
    // Every peak counts, so the lines of its phase modulation, which reach 3 kHz out, are weak hits of their own.
    let hits = hits.as_array().unwrap();
    let spikes = hits.iter().filter(|hit| hit["kind"] == "spike");
    let near = spikes.filter(|hit| (number(&hit["detection_freq_hz"]) - 77500.0).abs() < 20.0);
    assert_eq!(near.count(), 1, "its near sidebands are merged");
    let drifts = |hit: &&Value| number(&hit["chirp_hz_per_s"]).abs() > 0.5 && hit["fft_len"] == 131_072;
    let drifting = hits.iter().filter(|hit| hit["kind"] == "spike").filter(drifts).count();
    assert!(drifting <= 2, "the ripples on its skirt are no tones, but {drifting} hits drift");
    assert!(hits.iter().filter(|hit| number(&hit["strength"]) > 3.0).count() < 16);
}

#[test]
fn an_aircrafts_transponder_is_one_zone() {
    if corpus().is_none() {
        return skip("MULTIBEAM_CORPUS is not set");
    }
    let folder = Folder::with(&[]);
    let command = "tones --json --backend cpu --format cu8 --rate 2M --center 1090M";
    let found = run_on(&folder, command, "modes1.bin").exits(0).json();
    let zones = found["zones"].as_array().unwrap();
    let broad = Vec::from_iter(zones.iter().filter(|zone| zone["kind"] == "broad"));
    assert_eq!(broad.len(), 1, "{broad:?}");
    assert!(number(&broad[0]["frequencies_hz"][0]) < 1089.3e6, "{broad:?}");
}
