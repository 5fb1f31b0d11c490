//! The ranking of scans that are made up, hit by hit.

use std::f64::consts::TAU;
use std::ops::ControlFlow;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::track_end::Side;
use super::{CandidateRow, Filter, HitInContext, HitRow, Observations, RankOptions, Ranking, Tolerances};
use crate::catalogue::box_tree::{Bounds, overlap};
use crate::catalogue::{Band, Hit, HitKind, Limits, Method, Scan, Search};
use crate::formats::origin::Site;
use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::Curve;
use crate::sky::astrometry::Velocities;
use crate::tones::{Sideband, Tone, Zone, ZoneKind};

const CENTER_HZ: f64 = 1420e6;
const BAND_HZ: f64 = 1e5;
const START_JD: f64 = 2_460_432.0;
const SCAN_S: f64 = 100.0;
const STEP_S: f64 = 120.0;
const CADENCE: [char; 6] = ['A', 'B', 'A', 'C', 'A', 'D'];
const GREEN_BANK: Site = Site { latitude_degrees: 38.433, longitude_degrees: -79.84, height_m: Some(824.0) };

struct Random(ChaCha8Rng);

impl Random {
    fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.0.next_u32()) / (f64::from(u32::MAX) + 1.0)
    }

    fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.between(0.0, (last + 1) as f64) as usize);
        }
    }
}

/// A tone whose frequency above the centre is a function of the time since the first cadence began.
fn tone(start_s: f64, knots: usize, cn0_hz: f64, hz_at: impl Fn(f64) -> f64) -> Tone {
    let track = Curve::sampled(0.0..SCAN_S, knots, |time_s| CENTER_HZ + hz_at(start_s + time_s));
    Tone {
        cn0_hz,
        strength: cn0_hz,
        log10_false_alarms: -10.0 * cn0_hz,
        width_hz: 0.4,
        bin_hz: 0.4,
        ..Tone::along(track)
    }
}

fn pointing(target: char) -> [f64; 2] {
    [5.0, 3.0 * f64::from(u32::from(target) - u32::from('A'))]
}

/// A scan whose limit is a C/N0 of 1 Hz.
fn scan(target: char, start_s: f64, tones: &[Tone]) -> Search {
    let name = format!("{target}{start_s}");
    let start_jd = Some(START_JD + start_s / SECONDS_PER_DAY);
    let [low_hz, high_hz] = [-0.5, 0.5].map(|share| CENTER_HZ + share * BAND_HZ);
    Search {
        key: name.clone(),
        scan: Scan {
            name,
            target: Some(target.into()),
            start_jd,
            pointing: Some(pointing(target)),
            site: Some(GREEN_BANK),
            ..Scan::default()
        },
        method: Method::Tones,
        duration_s: SCAN_S,
        path: Some([pointing(target); 2]),
        map: vec![Band { low_hz, high_hz, start_s: 0.0, end_s: SCAN_S, faintest_cn0_hz: Some(1.0) }],
        limits: Limits {
            bin_hz: 0.4,
            max_drift_hz_per_s: 4.0,
            faintest_cn0_hz: 1.0,
            thresholds: [(HitKind::Tone, 0.1)].into(),
            ..Limits::default()
        },
        hits: tones.iter().map(|tone| Hit::of_tone(tone, 0.0)).collect(),
        ..Search::default()
    }
}

/// `tones_in` is given each scan's target and start.
fn cadence(first_s: f64, mut tones_in: impl FnMut(char, f64) -> Vec<Tone>) -> Vec<Search> {
    let starts_s = (0..).map(|index| first_s + STEP_S * f64::from(index));
    CADENCE
        .into_iter()
        .zip(starts_s)
        .map(|(target, start_s)| scan(target, start_s, &tones_in(target, start_s)))
        .collect()
}

fn rank_with(searches: Vec<Search>, options: &RankOptions) -> (Vec<CandidateRow>, Vec<HitRow>) {
    let ranking =
        Ranking::new(Observations::new(searches, Vec::new()), options, |_| ControlFlow::Continue(()))
            .unwrap();
    (ranking.candidates(&Filter::default()).unwrap(), ranking.hits(&Filter::default()).unwrap())
}

fn candidates(searches: Vec<Search>) -> Vec<CandidateRow> {
    rank_with(searches, &RankOptions::default()).0
}

/// A cadence or a lone scan at a random time, with steady, drifting and passing transmitters, and some noise.
fn unrelated_scans(random: &mut Random, first_s: f64, sources: &[[f64; 3]]) -> Vec<Search> {
    let mut transmitter = |index: usize| {
        let drift = if index.is_multiple_of(2) { 0.0 } else { random.between(-1.0, 1.0) };
        [random.between(-4e4, 4e4), drift, random.between(2.0, 300.0)]
    };
    let mut transmitters = Vec::from_iter((0..60).map(&mut transmitter));
    // One that is on a source's very track, to within its errors, cannot be called unrelated.
    transmitters.retain(|[hz, drift, _]| {
        let is_on_track = |[own_hz, own_drift, _]: &[f64; 3]| {
            (own_drift - drift).abs() < 0.01 && (own_hz + own_drift * first_s - hz).abs() < 10.0
        };
        !sources.iter().any(is_on_track)
    });
    let mut scans = cadence(first_s, |_, start_s| {
        let mut tones = Vec::new();
        for &[hz, drift, cn0_hz] in &transmitters {
            if random.between(0.0, 1.0) < 0.8 {
                tones.push(tone(start_s, 2, cn0_hz, |time_s| hz + drift * (time_s - first_s)));
            }
        }
        for _ in 0..20 {
            let [hz, drift] = [random.between(-4e4, 4e4), random.between(-4.0, 4.0)];
            tones.push(Tone {
                log10_false_alarms: 1.0,
                ..tone(start_s, 2, 0.8, |time_s| hz + drift * (time_s - start_s))
            });
        }
        tones
    });
    random.shuffle(&mut scans);
    scans.truncate(random.between(1.0, 7.0) as usize);
    scans
}

#[test]
fn unrelated_scans_and_nights_lose_no_source_and_their_order_changes_nothing() {
    for seed in 0..10 {
        let mut random = Random::new(seed);
        let mut source = |index: u8| {
            let drift = random.between(0.05, 1.0) * if index.is_multiple_of(2) { 1.0 } else { -1.0 };
            [random.between(-4e4, 4e4), drift, random.between(1.5, 20.0)]
        };
        let sources = Vec::from_iter((0..20).map(&mut source));
        let mut searches = cadence(0.0, |target, start_s| {
            let tone_of =
                |&[hz, drift, cn0_hz]: &[f64; 3]| tone(start_s, 2, cn0_hz, |time_s| hz + drift * time_s);
            sources.iter().filter(|_| target == 'A').map(tone_of).collect()
        });
        // Two of these are within the same hour, and the others are on other nights.
        for step in 0..8 {
            let night_s = f64::from(step - 4) * SECONDS_PER_DAY + random.between(1e4, 5e4);
            searches.extend(unrelated_scans(
                &mut random,
                [720.0, -900.0].get(step as usize).copied().unwrap_or(night_s),
                &sources,
            ));
            let (rows, hits) = rank_with(searches.clone(), &RankOptions::default());
            for [hz, drift, _] in &sources {
                let is_it = |row: &&CandidateRow| {
                    let time_s = (row.time_jd.unwrap() - START_JD) * SECONDS_PER_DAY;
                    (row.freq_hz - CENTER_HZ - hz - drift * time_s).abs() < 0.5
                        && (row.chirp_hz_per_s - drift).abs() < 0.01
                };
                let Some(row) = rows.iter().find(is_it) else {
                    let near = hits.iter().filter(|hit| (hit.freq_hz - CENTER_HZ - hz).abs() < 1000.0);
                    let near = near.map(|hit| {
                        format!(
                            "{} {} {:.1} {:.3}: {}\n",
                            hit.hit, hit.scan, hit.freq_hz, hit.chirp_hz_per_s, hit.why
                        )
                    });
                    panic!(
                        "seed {seed} lost {hz} Hz and {drift} Hz/s at step {step}:\n{}",
                        String::from_iter(near)
                    );
                };
                let is_judged = row.off_target == Some(false) || row.why.contains("off target, as hit");
                assert!(row.seen_in.len() >= 3 && is_judged, "seed {seed}: {row:?}");
            }
        }
        let in_order = rank_with(searches.clone(), &RankOptions::default());
        random.shuffle(&mut searches);
        assert!(rank_with(searches, &RankOptions::default()) == in_order, "seed {seed}");
    }
}

#[test]
fn a_carrier_that_its_own_chain_explains_does_not_veto_a_source_beside_it() {
    let rows = candidates(cadence(0.0, |target, start_s| {
        let source = (target == 'A').then(|| tone(start_s, 2, 5.0, |_| 1002.0));
        [tone(start_s, 2, 100.0, |_| 1000.0)].into_iter().chain(source).collect()
    }));
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert!((row.freq_hz - CENTER_HZ - 1002.0).abs() < 0.01 && row.seen_in.len() == 3, "{row:?}");
}

#[test]
fn a_carrier_that_wanders_is_one_chain_and_each_hit_names_another_off_target() {
    let wandering = |time_s: f64| 25.0 * (TAU * time_s / 190.0).sin();
    let searches = cadence(0.0, |_, start_s| vec![tone(start_s, 9, 100.0, wandering)]);
    let (rows, hits) = rank_with(searches, &RankOptions::default());
    assert_eq!(rows, []);
    for hit in &hits {
        let other = &hits[hit.off_match_hit.unwrap() as usize - 1];
        assert_ne!(other.target, hit.target);
        assert!(
            hit.why.ends_with(&format!("in {}, off target, as hit {}.", other.scan, other.hit)),
            "{}",
            hit.why
        );
    }
}

#[test]
fn a_lone_hit_that_wanders_is_in_doubt_if_one_like_it_is_unexplained_off_target() {
    let wandering = |start_s: f64, hz: f64| {
        tone(start_s, 3, 100.0, move |time_s| hz + 0.002 * (time_s - start_s - 50.0).powi(2))
    };
    let rows = |other_hz| {
        candidates(vec![
            scan('A', 0.0, &[wandering(0.0, 0.0)]),
            scan('B', STEP_S, &[wandering(STEP_S, other_hz)]),
        ])
    };
    assert!(
        rows(60.0).iter().all(|row| row.off_target.is_none() && row.why.contains("unexplained")),
        "{:?}",
        rows(60.0)
    );
    assert!(rows(9000.0).iter().all(|row| row.off_target == Some(false)), "{:?}", rows(9000.0));
}

#[test]
fn a_comb_is_one_chain_whichever_line_names_it_and_a_zone_may_stand_for_it() {
    let comb = |start_s: f64, tooth: i32| {
        let line = |other: i32| Sideband { offset_hz: 40.0 * f64::from(other - tooth), cn0_hz: 20.0 };
        let sidebands = (-3..=3).filter(|&other| other != tooth).map(line).collect();
        Tone {
            sidebands,
            comb_spacing_hz: Some(40.0),
            ..tone(start_s, 2, 140.0, |_| 40.0 * f64::from(tooth))
        }
    };
    assert_eq!(candidates(vec![scan('A', 0.0, &[comb(0.0, 0)]), scan('B', STEP_S, &[comb(STEP_S, 2)])]), []);

    let frequencies_hz = CENTER_HZ - 130.0..=CENTER_HZ + 130.0;
    let zones = vec![Zone { kind: ZoneKind::Broad, frequencies_hz, times_s: 0.0..SCAN_S, cn0_hz: 200.0 }];
    let on = scan('A', 0.0, &[comb(0.0, 0), tone(0.0, 2, 20.0, |time_s| 20.0 + 0.2 * time_s)]);
    let (rows, hits) =
        rank_with(vec![on, Search { zones, ..scan('B', STEP_S, &[]) }], &RankOptions::default());
    assert!(
        hits[0].why.contains("B120, off target, has a zone like it from 1419999870 to 1420000130 Hz"),
        "{hits:?}"
    );
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.hit)), [2], "the zone is nothing like a narrow tone");
}

#[test]
fn a_source_is_not_absent_from_a_scan_whose_band_it_may_have_left() {
    let answer = |start_hz: f64, cn0_hz: f64| {
        let on = scan('A', 0.0, &[tone(0.0, 2, cn0_hz, |time_s| start_hz + time_s)]);
        candidates(vec![on, scan('B', STEP_S, &[])])[0].off_target
    };
    assert_eq!([answer(49_700.0, 5.0), answer(49_850.0, 5.0), answer(0.0, 0.7)], [Some(false), None, None]);
}

#[test]
fn a_faint_line_is_absent_off_target_only_if_it_is_stable_enough_for_their_limits() {
    let verdict = |width_hz: f64| {
        let line = |start_s| Tone { width_hz, ..tone(start_s, 2, 0.85, |time_s| 0.3 * time_s) };
        let mut scans =
            cadence(0.0, |target, start_s| Vec::from_iter((target == 'A').then(|| line(start_s))));
        scans.iter_mut().for_each(|scan| scan.limits.follow_up_gain = Some(1.5));
        candidates(scans)[0].off_target
    };
    assert_eq!([0.025, 0.4].map(verdict), [Some(false), None]);
}

#[test]
fn a_rows_frequency_drift_and_bend_are_of_one_time() {
    let bent = |time_s: f64| 300.0 - 0.2 * time_s + 2e-4 * time_s * time_s;
    let rows = candidates(cadence(0.0, |target, start_s| {
        Vec::from_iter((target == 'A').then(|| tone(start_s, 3, 5.0, bent)))
    }));
    let [row] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!(row.time_jd, Some(START_JD));
    assert!(
        (row.freq_hz - CENTER_HZ - 300.0).abs() < 0.01 && (row.chirp_hz_per_s + 0.2).abs() < 1e-4,
        "{row:?}"
    );
    assert!((row.bend_hz_per_s2 - 4e-4).abs() < 1e-6 && row.not_seen_in.len() == 3, "{row:?}");
}

#[test]
fn a_source_that_is_steady_at_the_barycentre_is_where_it_was_predicted_and_is_then_one_candidate() {
    let seen_hz = |time_s: f64| {
        let factor = Velocities::default().doppler_factor(
            GREEN_BANK,
            START_JD + time_s / SECONDS_PER_DAY,
            pointing('A'),
        );
        (CENTER_HZ + 8e4) / factor.unwrap() - CENTER_HZ
    };
    let night = |first_s| {
        cadence(first_s, |target, start_s| {
            Vec::from_iter((target == 'A').then(|| tone(start_s, 2, 5.0, seen_hz)))
        })
    };
    let later_s = 9.3 * SECONDS_PER_DAY;
    for (time_s, within_hz) in [(1000.0, 3.0), (later_s, 0.5)] {
        let options =
            RankOptions { predict_jd: Some(START_JD + time_s / SECONDS_PER_DAY), ..RankOptions::default() };
        let row = &rank_with(night(0.0), &options).0[0];
        let miss_hz = (row.predicted_freq_hz.unwrap() - CENTER_HZ - seen_hz(time_s)).abs();
        let drift = (seen_hz(time_s + 30.0) - seen_hz(time_s - 30.0)) / 60.0;
        assert!(miss_hz < within_hz && miss_hz < row.predicted_room_hz.unwrap(), "{miss_hz} Hz: {row:?}");
        assert!((row.predicted_chirp_hz_per_s.unwrap() - drift).abs() < 0.01, "{drift} Hz/s: {row:?}");
        assert!(row.barycentric_chirp_hz_per_s.unwrap().abs() < 0.003, "{row:?}");
    }
    assert!((seen_hz(later_s) - seen_hz(0.0)).abs() > 5000.0);
    let rows = candidates([night(0.0), night(later_s)].concat());
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.seen_in.len())), [6]);
}

#[test]
fn the_boxes_of_hits_that_match_overlap() {
    const GAP_S: f64 = 225.0;
    let mut random = Random::new(1);
    let mut search = |index: u32| {
        let start_s = f64::from(index) * 0.9;
        let [hz, drift] = [random.between(0.0, 100.0), random.between(-0.1, 0.1)];
        let knots = if index.is_multiple_of(4) { 3 } else { 2 };
        let own = tone(start_s, knots, 5.0, |time_s| hz + drift * time_s + 2e-4 * (time_s - start_s).powi(2));
        scan('A', start_s, &[Tone { chirp_error_hz_per_s: random.between(1e-4, 0.01), ..own }])
    };
    let observations = Observations::new((0..240).map(&mut search).collect(), Vec::new());
    let all = Vec::from_iter(
        observations.contexts().map(|context| HitInContext { hit: &context.search.hits[0], context }),
    );
    let tolerances = Tolerances::default();
    let overlaps = |a: Bounds, b: Bounds| a.into_iter().zip(b).all(|(a, b)| overlap(a, b));
    let mut counts = [0; 2];
    for (index, &earlier) in all.iter().enumerate() {
        for &later in &all[index + 1..] {
            if tolerances.recurring(earlier, later).is_some() {
                assert!(overlaps(tolerances.recurring_box(earlier), tolerances.recurring_box(later)));
                counts[0] += 1;
            }
            if tolerances.carried(earlier, later).is_some() {
                let box_of = |own, side| {
                    tolerances.carried_box(own, side, START_JD * SECONDS_PER_DAY + 280.0, GAP_S, 280.0)
                };
                assert!(overlaps(box_of(earlier, Side::End), box_of(later, Side::Start)));
                counts[1] += 1;
            }
        }
    }
    assert!(counts.iter().all(|count| (500..15_000).contains(count)), "{counts:?}");
}
