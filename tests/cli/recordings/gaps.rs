//! The samples of SigMF's captures lie at their true times.

use serde_json::{Value, json};

use super::writers::*;
use super::{STRICT, assert_has_lasting_tone, assert_warns};
use crate::support::{Folder, number};

fn inspect(meta: &Value, seconds: f64) -> Value {
    let folder = Folder::with(&[]);
    folder.write("x.sigmf-meta", meta.to_string());
    folder.write("x.sigmf-data", vec![1; 2 * (seconds * RATE_HZ).round() as usize]);
    folder.run("inspect x.sigmf-meta --json").exits(0).json()
}

/// A description of captures of one length, which state these times.
fn timed(datatype: &str, length_s: f64, times: impl IntoIterator<Item = String>) -> Value {
    let capture = |(index, time): (usize, String)| {
        let start = (index as f64 * length_s * RATE_HZ).round();
        json!({ "core:sample_start": start, "core:frequency": CENTER_HZ, "core:datetime": time })
    };
    let mut meta = sigmf_meta(datatype);
    meta["captures"] = times.into_iter().enumerate().map(capture).collect();
    meta
}

/// Describes captures of 2.3 s, whose times are this much later than the samples before them would have it.
fn with_leads(leads_s: &[f64]) -> Value {
    let times = leads_s.iter().enumerate().map(|(index, lead_s)| datetime(2.3 * index as f64 + lead_s));
    inspect(&timed("ci8", 2.3, times), 2.3 * leads_s.len() as f64)
}

#[track_caller]
fn assert_lasts(facts: &Value, seconds: f64) {
    assert!((number(&facts["seconds"]) - seconds).abs() < 2e-3 && facts["breaks"] == 0, "{facts}");
}

#[test]
fn a_tone_is_added_up_across_short_gaps() {
    let folder = Folder::with(&[]);
    let samples = lasting_tone(|_| 60.0);
    // Of each 3.84 s, the last 0.84 s are lost.
    let recorded = samples.chunks(SAMPLES / 4).flat_map(|quarter| iq(&quarter[..96_000], "i16"));
    folder.write("x.sigmf-data", recorded.collect::<Vec<_>>());
    let by_time = timed("ci16_le", 3.0, (0..4).map(|index| datetime(3.84 * f64::from(index))));
    let mut by_index = sigmf_meta("ci16_le");
    for index in 1..4 {
        let capture =
            json!({ "core:sample_start": index * 96_000, "core:global_index": index * SAMPLES / 4 });
        by_index["captures"].as_array_mut().unwrap().push(capture);
    }
    let mut by_both = by_time.clone();
    for index in 0..4 {
        by_both["captures"][index]["core:global_index"] = json!(777 + index * SAMPLES / 4);
    }
    for meta in [by_time, by_index, by_both] {
        folder.write("x.sigmf-meta", meta.to_string());
        let found = folder.run(&format!("tones x.sigmf-meta {STRICT}")).exits(0).json();
        assert_has_lasting_tone(&found);
        assert_warns(&found, "3, of 2.520 s in all");
        assert!(number(&found["integration_s"]) > 12.0, "{found}");
    }
    folder
        .run("split x.sigmf-meta -o out --frequencies 1420M-1420.001M")
        .exits(0)
        .complains("filled with noise");
}

#[test]
fn jitter_rounding_and_an_inexact_rate_make_no_gap() {
    let slow_rate = Vec::from_iter((0..40).map(|index| 2.3e-4 * f64::from(index)));
    let cases = [&[0.0, 0.03][..], &[0.0, 0.11, -0.07, 0.02, 0.15, -0.1, 0.2], &slow_rate];
    for leads_s in cases {
        let facts = with_leads(leads_s);
        assert_lasts(&facts, 2.3 * leads_s.len() as f64);
        assert_eq!(facts["warnings"], json!([]));
    }
    for ending in ["Z", ".000Z"] {
        let times = (0..12).map(|index| format!("{}{ending}", &datetime(0.9 + 0.7 * f64::from(index))[..19]));
        let facts = inspect(&timed("ci8", 0.7, times), 8.4);
        assert_lasts(&facts, 8.4);
        assert_eq!(facts["warnings"], json!([]));
    }
}

#[test]
fn a_gap_is_found_if_it_stands_out_from_its_clocks_jitter() {
    assert_lasts(&with_leads(&[0.0, 0.0, 0.0, 0.01, 0.01, 0.01]), 13.81);
    assert_lasts(&with_leads(&[0.0, 0.02, -0.01, 0.0, 0.4, 0.41]), 14.2);
    let whole_seconds = timed("ci8", 2.0, [0.0, 3.0, 5.0].map(datetime));
    assert_lasts(&inspect(&whole_seconds, 6.0), 7.0);
    assert_eq!(with_leads(&[0.0, 0.0, 60.0, 60.0])["breaks"], 1);
}

#[test]
fn a_clock_that_stands_still_runs_back_or_strays_is_not_believed() {
    for leads_s in [[0.0, -2.3, -4.6, -6.9], [0.0, 0.0, -3600.0, -3600.0], [0.0, 900.0, 0.0, 0.0]] {
        let facts = with_leads(&leads_s);
        assert_lasts(&facts, 9.2);
        assert_warns(&facts, "stands still or runs back");
        assert_eq!(facts["start_utc"], "2020-01-02T03:04:05.000Z");
    }
}

#[test]
fn a_retune_is_at_its_sample_whether_or_not_the_captures_include_the_offset() {
    let folder = Folder::with(&[]);
    folder.write("x.sigmf-data", iq(&noise(1)[..3 * 15_360], "i8"));
    let cases = [
        (1_000_000, 0, 0),
        (1_000_000, 1_000_000, 1_000_000),
        (1_000_000, 0, 1_000_000),
        (500, 0, 0),
        (500, 500, 500),
    ];
    for (out, (offset, first, second)) in cases.into_iter().enumerate() {
        let mut meta = sigmf_meta("ci8");
        meta["global"]["core:offset"] = json!(offset);
        meta["captures"][0]["core:sample_start"] = json!(first);
        let retune = json!({ "core:sample_start": second + 15_360, "core:frequency": 2e9 });
        meta["captures"].as_array_mut().unwrap().push(retune);
        folder.write("x.sigmf-meta", meta.to_string());
        folder.run(&format!("split x.sigmf-meta -o {out} --subbands 1")).exits(0);
        for (stretch, center_hz, start_s) in [(0, CENTER_HZ, 0.0), (1, 2e9, 0.48)] {
            let plan = folder
                .run(&format!("inspect {out}/x.t00{stretch}.c000.p0.s000.vlar.wu --json"))
                .exits(0)
                .json();
            assert!((number(&plan["base_hz"]) - center_hz).abs() < RATE_HZ, "{meta}");
            assert!((number(&plan["recorded_jd"]) - START_JD - start_s / 86400.0).abs() < 1e-8, "{meta}");
        }
    }
}

#[test]
fn an_unknown_extension_is_refused_only_if_it_is_required() {
    let folder = Folder::with(&[]);
    folder.write("x.sigmf-data", [1; 400]);
    for (name, is_optional, status) in [("packed", true, 0), ("antenna", false, 0), ("packed", false, 2)] {
        let mut meta = sigmf_meta("ci8");
        meta["global"]["core:extensions"] =
            json!([{ "name": name, "version": "1.0.0", "optional": is_optional }]);
        folder.write("x.sigmf-meta", meta.to_string());
        let ran = folder.run("inspect x.sigmf-meta").exits(status);
        assert_eq!(ran.stderr.contains("core:extensions: \"packed\" is required"), status == 2);
    }
}
