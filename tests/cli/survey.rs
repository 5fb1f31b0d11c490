//! `multibeam run --survey`

use serde_json::Value;

use crate::support::{Folder, has_opencl, number};

/// A carrier 40 dB over the threshold, a radar, and 1 kHz from the carrier a tone at twice the threshold.
fn with_interference(samples: usize) -> Folder {
    let folder = Folder::with(&[]);
    let signals = "--inject tone:offset=2000,power=60000,fft=32768 --inject radar \
                   --inject tone:offset=3000,drift=0.7,power=48";
    folder
        .run(&format!(
            "synth -o x.wu --samples {samples} --beams 0 --chirp-limits 1,1 --max-signals 30 {signals}"
        ))
        .exits(0);
    folder
}

fn hits(folder: &Folder, options: &str) -> Vec<Value> {
    folder.run(&format!("run x.wu --survey --json {options}")).exits(0).json()["signals"]
        .as_array()
        .unwrap()
        .clone()
}

fn spikes_near(hits: &[Value], offset_hz: f64) -> usize {
    let is_near =
        |hit: &&Value| hit["kind"] == "spike" && (number(&hit["freq_hz"]) - 1420e6 - offset_hz).abs() < 3.0;
    hits.iter().filter(is_near).count()
}

#[test]
#[ignore = "slow"]
fn a_carrier_and_a_radar_are_one_hit_each_where_a_search_overflows() {
    let folder = with_interference(1 << 18);
    folder.run("run x.wu").exits(0).prints("overflow");
    let backends = ["cpu"].into_iter().chain(has_opencl().then_some("opencl"));
    for hits in backends.map(|backend| hits(&folder, &format!("--backend {backend}"))) {
        assert!(hits.len() <= 5 && spikes_near(&hits, 2000.0) == 1, "{hits:?}");
        assert!(number(&hits[0]["chirp_hz_per_s"]).abs() < 0.05);
        assert_eq!(hits.iter().filter(|hit| hit["kind"] == "pulse").count(), 1);
    }
}

#[test]
#[ignore = "slow"]
fn a_tone_is_found_beside_a_carrier_with_a_mask_or_without() {
    let folder = with_interference(1 << 20);
    let unmasked = hits(&folder, "");
    assert_eq!([2000.0, 3000.0].map(|offset_hz| spikes_near(&unmasked, offset_hz)), [1, 1], "{unmasked:?}");
    let masked = hits(&folder, "--mask 1420.00195M-1420.00205M");
    assert_eq!([2000.0, 3000.0].map(|offset_hz| spikes_near(&masked, offset_hz)), [0, 1], "{masked:?}");
    let drifting = hits(&folder, "--min-drift 0.5");
    assert_eq!([2000.0, 3000.0].map(|offset_hz| spikes_near(&drifting, offset_hz)), [0, 1], "{drifting:?}");
}

/// Each tone has an offset, a drift and a power.
fn assert_each_is_one_hit(tones: &[[f64; 3]]) {
    let folder = Folder::with(&[]);
    let inject = |[offset, drift, power]: &[f64; 3]| {
        format!(" --inject tone:offset={offset},drift={drift},power={power}")
    };
    let signals: String = tones.iter().map(inject).collect();
    folder.run(&format!("synth -o x.wu --beams 0 --chirp-limits 1,1{signals}")).exits(0);
    let hits = hits(&folder, "--backend cpu");
    let header = folder.run("inspect x.wu --json").json();
    let [start_jd, rate_hz] = ["recorded_jd", "sample_rate_hz"].map(|key| number(&header[key]));
    let hits_of = |[offset, drift, _]: &[f64; 3]| {
        let is_its = |hit: &&Value| {
            let [hz, own_drift, length] =
                ["detection_freq_hz", "chirp_hz_per_s", "fft_len"].map(|key| number(&hit[key]));
            let bin_hz = rate_hz / length;
            let time_s = (number(&hit["time_jd"]) - start_jd) * 86400.0;
            bin_hz < 0.2
                && (hz - 1420e6 - offset - drift * time_s).abs() < 2.0 * bin_hz
                && (own_drift - drift).abs() < 3.0 * bin_hz * bin_hz
        };
        hits.iter().filter(|hit| hit["kind"] == "spike").filter(is_its).count()
    };
    assert_eq!(Vec::from_iter(tones.iter().map(hits_of)), vec![1; tones.len()], "{hits:#?}");
}

/// At each one's drift the others are smeared, and raise the noise around it.
#[test]
#[ignore = "slow"]
fn every_tone_of_a_crowd_is_one_hit() {
    let tone = |index: i32| {
        [
            3000.0 + f64::from(index * index * 7 % 31) * 1.2 + f64::from(index) * 0.13,
            f64::from(index - 12) * 0.075,
            40.0,
        ]
    };
    assert_each_is_one_hit(&Vec::from_iter((0..24).map(tone)));
}

/// The weak one is strongest where they cross, and its drift is searched first.
#[test]
#[ignore = "slow"]
fn a_tone_that_a_stronger_one_crosses_is_a_hit_of_its_own() {
    let crossing = |index: f64| {
        let hz = 300.0 + 500.0 * index;
        let time_s = 8.0 + 6.0 * index;
        [(0.3 + 0.04 * index, 400.0), (0.2 + 0.035 * index, 47.0)]
            .map(|(drift, power)| [hz - drift * time_s, drift, power])
    };
    assert_each_is_one_hit(&Vec::from_iter((0..16).map(f64::from).flat_map(crossing)));
}

fn assert_each_of_five_sources_is_one_hit(backend: &str) {
    let folder = Folder::with(&["demo"]);
    let signals = folder.run("inspect demo.expected --json").json()["signals"].clone();
    let result = folder.run(&format!("run demo.wu --survey --json --backend {backend}")).exits(0).json();
    let hits = result["signals"].as_array().unwrap();
    let mut kinds: Vec<&str> = hits.iter().map(|hit| hit["kind"].as_str().unwrap()).collect();
    kinds.sort_unstable();
    assert_eq!(kinds, ["autocorr", "gaussian", "pulse", "spike", "triplet"], "{backend}");
    let mut written = folder.run("inspect demo.result --json").json()["signals"].take();
    assert_eq!(written.as_array().unwrap().len(), 5, "{backend}");
    for hit in written.as_array_mut().unwrap() {
        hit.as_object_mut().unwrap().remove("detections");
        assert!(signals.as_array().unwrap().contains(hit), "{backend}: {hit}");
    }
}

#[test]
fn each_of_five_sources_is_one_hit_that_the_search_reports_too() {
    assert_each_of_five_sources_is_one_hit("cpu");
}

#[test]
#[ignore = "slow"]
fn each_of_five_sources_is_one_hit_on_a_device_too() {
    if has_opencl() {
        assert_each_of_five_sources_is_one_hit("opencl");
    }
}

#[test]
fn a_survey_is_marked_and_never_passes_for_a_search() {
    let folder = Folder::with(&["quiet"]);
    folder
        .run("run quiet.wu --survey --mask 5-6")
        .exits(0)
        .prints("survey, 0 hits")
        .complains("from 5 to 6 Hz lies outside every workunit");
    assert!(
        !folder.run("run quiet.wu --survey --mask 1420M-1421M -o inside").exits(0).stderr.contains("mask")
    );
    let text = folder.read("quiet.result");
    assert!(
        text.contains("<survey>") && text.contains("<low>5</low>") && !text.contains("setiathome_version")
    );
    folder.run("compare quiet.result quiet.expected").exits(1).prints("survey options differ");
    folder.run("run quiet.wu --mask 5-6").exits(2).complains("--survey");
    folder.run("run quiet.wu --survey --mask 6-5").exits(2).complains("lower end first");
}

#[test]
fn threads_do_not_change_a_survey() {
    let folder = with_interference(1 << 18);
    let on_one_thread = hits(&folder, "--backend cpu --threads 1");
    assert!(!on_one_thread.is_empty());
    assert_eq!(on_one_thread, hits(&folder, "--backend cpu --threads 3"));
}

#[test]
fn split_puts_a_survey_in_the_header_and_run_obeys_it() {
    let folder = Folder::with(&[]);
    let tones = "--inject tone:offset=700,drift=0.5,cn0=100 --inject tone:offset=-2000,cn0=1000";
    folder.run(&format!("synth -o scan.sigmf-meta --rate 9k --seconds 6.9 {tones}")).exits(0);
    let options = "--survey --mask 1419.9979M-1419.9981M --chirp-limits 1,2";
    folder.run("split scan.sigmf-meta -o plain").exits(0);
    folder.run(&format!("split scan.sigmf-meta -o asking {options}")).exits(0);
    let search = |arguments: &str| folder.run(&format!("run {arguments} --json")).exits(0).json();
    let by_flags = search(&format!("plain -o by-flags {options}"));
    let by_header = search("asking -o by-header");
    assert_eq!((&by_header["survey"], &by_header["signals"]), (&by_flags["survey"], &by_flags["signals"]));
    let hits = by_header["signals"].as_array().unwrap();
    assert!(!hits.is_empty() && hits.iter().all(|hit| hit["freq_hz"].as_f64() > Some(1420e6)), "{hits:?}");
    assert_eq!(search("asking -o by-header")["skipped"], true);
    // Flags add to the header's survey.
    let both = search("asking -o by-header --survey --mask 1420.0006M-1420.0008M");
    assert!(both["survey"]["masks_hz"][1].is_array() && both["signals"][0].is_null(), "{both}");

    folder.run("split scan.sigmf-meta --dry-run --survey --mask 1M-2M").exits(0).complains("masks nothing");
    folder.run("split scan.sigmf-meta --dry-run --chirp-limits=-1,1").exits(2).complains("chirp_limit");
}
