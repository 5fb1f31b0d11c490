//! Noise whose level changes makes no hit, and the limit that is stated for it is true.

use std::f64::consts::TAU;

use crate::sky::{Sky, Straight, listed};

/// The power of the noise at each time.
type Level = fn(f64) -> f64;

const KINDS: [(&str, Level); 7] = [
    ("steady", |_| 1.0),
    ("bursts of 1 ms", |time_s| if time_s % 0.037 < 0.001 { 100.0 } else { 1.0 }),
    ("bursts of 50 ms", |time_s| if time_s % 0.41 < 0.05 { 30.0 } else { 1.0 }),
    ("bursts of 1 s", |time_s| if time_s % 3.3 < 1.0 { 10.0 } else { 1.0 }),
    ("bursts of 10 s", |time_s| if time_s % 37.0 < 10.0 { 10.0 } else { 1.0 }),
    ("swelling", |time_s| 4f64.powf((TAU * time_s / 1.7).sin())),
    ("steps", |time_s| [1.0, 3.0, 1.0, 0.6, 1.0][(time_s / 13.1) as usize % 5]),
];

#[test]
fn false_alarms_are_as_many_as_stated() {
    const STATED: f64 = 30.0;
    for (seed, (name, power_at)) in (0..).zip(KINDS) {
        let mut sky = Sky::new(seed, 12e3, 70.0);
        sky.amplify(power_at);
        let found = sky.search_with(STATED);
        let count = found.hits.len() as f64;
        assert!((STATED / 3.0..STATED * 2.0).contains(&count), "{name}: {count}");
        assert!(
            found.hits.iter().all(|hit| hit.false_alarms > 1e-4) && found.zones.is_empty(),
            "{name}: {}",
            listed(&found)
        );
    }
}

#[test]
#[ignore = "slow"]
fn most_tones_at_the_stated_limit_come_back_and_few_at_half_of_it() {
    const TONES: usize = 60;
    for (seed, (name, power_at)) in (10..).zip(KINDS) {
        let mut sky = Sky::new(seed, 24e3, 70.0);
        sky.amplify(power_at);
        let limit_hz = sky.search().faintest_cn0_hz().unwrap();
        let at_limit = sky.scatter(TONES, 3.0, limit_hz);
        let at_half = sky.scatter(TONES, 3.0, limit_hz / 2.0);
        let hits = sky.search().hits;
        let back =
            |tones: &[Straight]| tones.iter().filter(|tone| hits.iter().any(|hit| tone.is(hit))).count();
        let counts = [back(&at_limit), back(&at_half)];
        assert!(counts[0] >= TONES * 85 / 100 && counts[1] <= TONES / 2, "{name}: {counts:?}");
    }
}

#[test]
fn bursts_give_a_carrier_of_any_strength_no_sidebands() {
    for (seed, (name, power_at)) in (20..).zip(&KINDS[1..4]) {
        let mut sky = Sky::new(seed, 12e3, 70.0);
        sky.amplify(power_at);
        let tones = [[-4000.0, 0.0, 12.0], [-1500.0, 1.3, 80.0], [1000.0, 0.0, 3e3], [3500.0, -0.4, 1e6]];
        let tones = tones.map(|[start_hz, drift, cn0_hz]| Straight { start_hz, drift, cn0_hz });
        tones.iter().for_each(|&tone| sky.add_straight(tone));
        let found = sky.search();
        assert!(found.hits.len() == tones.len() && found.zones.is_empty(), "{name}: {}", listed(&found));
        for (hit, tone) in found.hits.iter().zip(tones.iter().rev()) {
            let is_true = tone.is(hit) && (hit.cn0_hz / tone.cn0_hz - 1.0).abs() < 0.25 && hit.duty > 0.8;
            assert!(is_true && hit.sidebands.is_empty(), "{name}: {}", listed(&found));
        }
    }
}

#[test]
fn bursts_in_a_part_of_the_band_make_no_hit_and_hide_no_tone() {
    let kinds: [(&str, Level); 3] = [
        ("bursts of 1 s", |time_s| if time_s % 3.0 < 1.0 { 9.0 } else { 0.0 }),
        ("bursts of 30 ms", |time_s| if time_s % 0.41 < 0.03 { 30.0 } else { 0.0 }),
        ("a radar's sweep", |time_s| 100.0 * (-((time_s % 4.8 - 2.0) / 0.15).powi(2)).exp()),
    ];
    let mut seeds = 30..;
    for band_hz in [1000.0..1200.0, 1000.0..2000.0, 0.0..5500.0] {
        for ((name, power_at), seed) in kinds.into_iter().zip(&mut seeds) {
            let mut sky = Sky::new(seed, 12e3, 70.0);
            sky.add_bursts(&band_hz, power_at);
            let tones = sky.scatter(20, 1.0, 4.0);
            let found = sky.search();
            let is_true = |tone: &Straight| {
                found.hits.iter().any(|hit| tone.is(hit) && (0.6..1.6).contains(&(hit.cn0_hz / tone.cn0_hz)))
            };
            let is_right = found.hits.len() == tones.len() && tones.iter().all(is_true);
            assert!(is_right, "{name} in {band_hz:?} Hz: {}", listed(&found));
        }
    }
}
