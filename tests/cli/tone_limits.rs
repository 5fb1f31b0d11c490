//! What `multibeam tones` says of its hits and its limits, and how injected tones test those.

use std::f64::consts::PI;

use serde_json::{Value, json};

use crate::support::{Folder, number};

const CENTER_HZ: f64 = 1420e6;
const PARSEC_M: f64 = 3.085_677_58e16;
const SEARCH: &str = "tones sky.wav --false-alarms 1e-4";

/// A folder with `sky.wav` in it, which holds these signals in 40 kHz for 20 s.
fn with_sky(signals: &str) -> Folder {
    let folder = Folder::with(&[]);
    folder.run(&format!("synth -o sky.wav --rate 40k --seconds 20 {signals}")).exits(0);
    folder
}

fn search(folder: &Folder, options: &str) -> Value {
    folder.run(&format!("{SEARCH} --json {options}")).exits(0).json()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn assert_close(value: &Value, expected: f64) {
    assert!((number(value) / expected - 1.0).abs() < 1e-6, "{value} is not {expected}");
}

#[test]
fn a_hit_has_its_track_its_errors_and_false_alarms_that_never_reach_zero() {
    let folder = with_sky("--inject tone:offset=5000,drift=-2,cn0=3000");
    let found = search(&folder, "");
    let hit = &found["hits"][0];
    for (end, index) in [("start", 0), ("end", 1)] {
        let true_hz = CENTER_HZ + 5000.0 - 2.0 * number(&hit["track"]["times_s"][index]);
        assert!((number(&hit[format!("{end}_freq_hz")]) - true_hz).abs() < 0.2, "{hit}");
        assert!((number(&hit[format!("{end}_chirp_hz_per_s")]) + 2.0).abs() < 0.05, "{hit}");
    }
    assert_eq!(hit["track"]["knots_hz"][0], hit["start_freq_hz"]);
    assert!(number(&hit["bend_hz_per_s2"]).abs() < 0.005, "{hit}");
    assert!(
        ["freq_error_hz", "chirp_error_hz_per_s"].iter().all(|key| (1e-9..0.1).contains(&number(&hit[key])))
    );
    assert_close(&hit["cn0_by_polarisation_hz"][0], number(&hit["cn0_hz"]));
    assert_eq!(json!([hit["sidebands"], hit["comb_spacing_hz"], hit["antenna"]]), json!([[], null, null]));

    let logarithm = number(&hit["log10_false_alarms"]);
    assert!(logarithm < -20.0, "{hit}");
    let text = folder.run(SEARCH).exits(0).stdout;
    let row = Vec::from_iter(text.lines().find(|line| line.starts_with("  1  ")).unwrap().split_whitespace());
    let (_, exponent) = row[5].split_once('e').unwrap();
    assert!((exponent.parse::<f64>().unwrap() - logarithm).abs() <= 1.0, "{text}");
}

#[test]
fn the_map_covers_what_was_searched_and_has_no_limit_under_a_mask() {
    let folder = with_sky("");
    let mask = "--mask 1420.002M-1420.012M";
    let found = search(&folder, &format!("{mask} -o sky.db"));
    let width_hz = |piece: &Value| number(&piece["frequencies_hz"][1]) - number(&piece["frequencies_hz"][0]);
    let pieces = list(&found["limits"]);
    let first = pieces.iter().filter(|piece| piece["times_s"] == found["searched"][0]["times_s"]);
    let unsearched = first.clone().filter(|piece| piece["faintest_cn0_hz"].is_null());
    assert!((first.map(width_hz).sum::<f64>() - width_hz(&found["searched"][0])).abs() < 1.0);
    assert!((unsearched.map(width_hz).sum::<f64>() - 10_000.0).abs() < 200.0, "{found}");
    assert!(pieces.iter().any(|piece| piece["faintest_cn0_hz"] == found["faintest_cn0_hz"]));
    folder.run(&format!("{SEARCH} {mask}")).exits(0).prints("25% ").prints("was not searched");

    let row = |piece: &Value| json!([piece["frequencies_hz"][0], piece["faintest_cn0_hz"]]);
    let stored = folder.query("sky.db", "SELECT low_hz, faintest_cn0_hz FROM limits ORDER BY rowid");
    assert_eq!(list(&stored), Vec::from_iter(pieces.iter().map(row)));
    let under_mask = "SELECT count(*) FROM bands WHERE 1420.007e6 BETWEEN low_hz AND high_hz";
    assert_eq!(folder.query("sky.db", under_mask), json!([[0]]));

    let nothing = "--frequencies 1420.004M-1420.008M";
    assert_eq!(search(&folder, &format!("{mask} {nothing}"))["faintest_cn0_hz"], Value::Null);
    folder.run(&format!("{SEARCH} {mask} {nothing}")).exits(0).prints("No tone could have been found");
}

#[test]
fn an_sefd_and_a_distance_give_fluxes_and_powers_and_make_no_other_search() {
    let folder = with_sky("--inject tone:offset=5000,cn0=30");
    let sphere_m2 = 4.0 * PI * (10.0 * PARSEC_M).powi(2);
    let assert_scaled = |object: &Value, prefix: &str| {
        let flux = number(&object[format!("{prefix}cn0_hz")]) * 20.0 * 1e-26;
        assert_close(&object[format!("{prefix}flux_w_per_m2")], flux);
        assert_close(&object[format!("{prefix}eirp_w")], flux * sphere_m2);
    };
    let scale = "--sefd 20 --distance 10pc";
    assert_scaled(&search(&folder, &format!("{scale} --dry-run")), "faintest_");
    assert_eq!(search(&folder, "-o sky.db")["hits"][0].get("flux_w_per_m2"), None);

    let found = search(&folder, &format!("{scale} -o sky.db"));
    assert_eq!(found["skipped"], true);
    assert_scaled(&found, "faintest_");
    assert_scaled(&found["hits"][0], "");
    assert_scaled(
        list(&found["limits"]).iter().find(|piece| piece["faintest_cn0_hz"].is_f64()).unwrap(),
        "faintest_",
    );
    let limit = format!("an EIRP of {:.2e} W at 10.0 pc", number(&found["faintest_eirp_w"]));
    folder.run(&format!("{SEARCH} {scale}")).exits(0).prints(&limit).prints("flux, W/m²").prints("EIRP, W");

    // A rerun that states neither leaves both as they were.
    search(&folder, "-o sky.db");
    folder.run("collect sky.db -o copy.db").exits(0);
    assert_scaled(&folder.run("report copy.db --json").exits(0).json()[0], "");
    folder.run("report copy.db").exits(0);
    assert!(folder.read("report.html").contains(&limit));
}

#[test]
fn a_distance_has_a_unit_and_needs_an_sefd() {
    let folder = with_sky("");
    for (distance, metres) in
        [("0.01kpc", 10.0 * PARSEC_M), ("3.26156378ly", PARSEC_M), ("206264.806AU", PARSEC_M), ("2e4km", 2e7)]
    {
        assert_close(
            &search(&folder, &format!("--dry-run --sefd 1 --distance {distance}"))["distance_m"],
            metres,
        );
    }
    for (options, complaint) in [
        ("--distance 10pc", "--sefd"),
        ("--sefd 10 --distance 10", "pc, kpc, ly, au or km"),
        ("--sefd 10 --distance 0pc", "--distance"),
        ("--sefd 10 --distance 1e300kpc", "--distance"),
        ("--sefd 0", "--sefd"),
        ("--sefd nan", "--sefd"),
    ] {
        folder.run(&format!("{SEARCH} {options}")).exits(2).complains(complaint);
    }
}

#[test]
fn a_population_comes_back_above_the_limit_and_not_far_below_it() {
    let folder = with_sky("");
    let found = search(&folder, "--inject tones");
    let shares = list(&found["recovery"]);
    let column = |key: &str| Vec::from_iter(shares.iter().map(|share| number(&share[key])));
    assert_eq!(column("injected"), [20.0; 7]);
    assert!((column("cn0_hz")[3] / number(&found["faintest_cn0_hz"]) - 1.0).abs() < 0.1, "{shares:?}");
    let share = column("share");
    assert!(share[0] < 0.6 && share[3] >= 0.75 && share[5..].iter().all(|&share| share >= 0.95), "{share:?}");

    assert!(!found["warnings"].to_string().contains("hide each other"));
    folder.run(&format!("{SEARCH} --inject tones:count=600 --dry-run")).exits(0).complains("hide each other");

    // Each tone that came back is a hit of its own.
    let mut hits = Vec::from_iter(list(&found["injected"]).iter().filter_map(|tone| tone["hit"].as_u64()));
    hits.sort_unstable();
    assert_eq!(hits, Vec::from_iter(0..column("found").iter().sum::<f64>() as u64));
}

#[test]
fn all_shards_inject_one_population_and_their_counts_add_up() {
    let folder = with_sky("");
    let inject =
        "--inject tones:count=30,cn0=20..80,steps=3,drift=-1..1,seed=5 --inject tone:offset=100,cn0=50";
    let shards = [0, 1].map(|shard| search(&folder, &format!("{inject} --shard {shard}/2")));
    let frequencies =
        |found: &Value| Vec::from_iter(list(&found["injected"]).iter().map(|tone| number(&tone["freq_hz"])));
    assert_eq!(frequencies(&shards[0]), frequencies(&shards[1]));
    assert_eq!(frequencies(&shards[0]).len(), 31);
    for (step, cn0_hz) in [20.0, 40.0, 80.0].into_iter().enumerate() {
        assert_close(&shards[0]["recovery"][step]["cn0_hz"], cn0_hz);
        for key in ["injected", "found"] {
            assert_eq!(shards.iter().map(|found| number(&found["recovery"][step][key])).sum::<f64>(), 10.0);
        }
    }
    folder
        .run(&format!("{SEARCH} {inject} --shard 0/2"))
        .exits(0)
        .prints("Of 1 tone injected")
        .prints("Of a population of 30 tones")
        .prints("lay in what was searched")
        .prints("× limit");
}

#[test]
fn tones_that_are_left_to_their_defaults_make_no_comb() {
    let found = search(&with_sky(""), &"--inject tone ".repeat(6));
    let all_hz = Vec::from_iter(list(&found["injected"]).iter().map(|tone| number(&tone["freq_hz"])));
    assert!(
        all_hz.windows(3).all(|three| (three[0] + three[2] - 2.0 * three[1]).abs() > 100.0),
        "{all_hz:?}"
    );
    assert_eq!(list(&found["hits"]).len(), 6);
}

#[test]
fn a_bent_tone_and_a_wide_one_come_back_as_they_were_injected() {
    let inject =
        "--inject tone:offset=-7000,drift=-1,bend=0.1,cn0=300 --inject tone:offset=9000,width=3,cn0=60";
    let found = search(&with_sky(""), inject);
    let [bent, wide] = [0, 1].map(|index| &found["hits"][number(&found["injected"][index]["hit"]) as usize]);
    assert!((number(&bent["bend_hz_per_s2"]) - 0.1).abs() < 0.02, "{bent}");
    assert!((1.5..6.0).contains(&number(&wide["width_hz"])), "{wide}");
}

#[test]
fn an_injection_that_makes_no_sense_is_refused_with_the_reason() {
    let folder = with_sky("");
    for (injection, complaint) in [
        ("tones:count=1001", "from 1 to 1000"),
        ("tones:count=0", "from 1 to 1000"),
        ("tones:cn0=0..2", "cn0 must be from"),
        ("tones:cn0=2..1", "lower end first"),
        ("tones:drift=fast", "LOW..HIGH"),
        ("tones:offset=5", "none of count"),
        ("tones:seed=-1", "seed must be"),
        ("tones --inject tones:seed=2", "only one population"),
        ("tones:count=500,drift=0 --frequencies 1420M-1420.001M", "of 500 tones fit"),
        ("tone:width=-1", "width must be from 0"),
        ("tone:bend=nan", "not a number"),
        ("tone:drift=1..2", "not a number"),
        ("tone:offset=19000,bend=100", "outside the band"),
    ] {
        folder.run(&format!("{SEARCH} --inject {injection}")).exits(2).complains(complaint);
    }
}
