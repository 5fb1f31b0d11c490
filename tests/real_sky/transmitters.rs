//! One kind of signal at a time, with its true figures.

use std::f64::consts::TAU;

use multibeam::{FoundTones, Tone, ZoneKind};

use crate::sky::{CENTER_HZ, Sky, Straight, follows, limit_at, listed};

#[track_caller]
fn only_hit(found: &FoundTones) -> &Tone {
    assert!(found.hits.len() == 1 && found.zones.is_empty(), "{}", listed(found));
    &found.hits[0]
}

#[test]
fn a_bent_tone_has_its_bend_and_all_its_strength() {
    for (seed, [cn0_hz, bend]) in (0..).zip([[1.2, 1e-3], [2.5, -3e-3], [25.0, 0.02], [3000.0, -0.02]]) {
        let mut sky = Sky::new(seed, 8e3, 200.0);
        let hz_at = |time_s: f64| 700.0 + bend * (time_s - 80.0).powi(2) / 2.0;
        sky.add(hz_at, |_| cn0_hz);
        let found = sky.search();
        let hit = only_hit(&found);
        assert!(follows(hit, hz_at, 0.5) && (hit.track.bend() / bend - 1.0).abs() < 0.15, "{hit:?}");
        assert!((hit.cn0_hz / cn0_hz - 1.0).abs() < 0.35 && hit.duty > 0.7, "{hit:?}");
        assert!((hit.chirp_hz_per_s - 20.0 * bend).abs() < 0.01, "its drift is the mean one: {hit:?}");
    }
}

#[test]
fn a_sweep_through_many_subbands_is_one_hit_and_leaves_the_tones_that_it_crosses_alone() {
    for (seed, [drift, cn0_hz]) in (10..).zip([[-25.0, 300.0], [600.0, 1e4]]) {
        let mut sky = Sky::new(seed, 60e3, 40.0);
        let sweep = Straight { start_hz: -20.0 * drift, drift, cn0_hz };
        sky.add_straight(sweep);
        let crossed = Straight { start_hz: 200.0, drift: 0.7, cn0_hz: 6.0 };
        sky.add_straight(crossed);
        let found = sky.search();
        assert!(found.hits.len() == 2 && found.zones.is_empty(), "{}", listed(&found));
        assert!(follows(&found.hits[0], |time_s| sweep.hz_at(time_s), 2.0), "{}", listed(&found));
        assert!(
            found.hits[0].track.span().start < 3.0 && found.hits[0].track.span().end > 37.0,
            "{}",
            listed(&found)
        );
        for (hit, tone) in found.hits.iter().zip([sweep, crossed]) {
            assert!((hit.cn0_hz / tone.cn0_hz - 1.0).abs() < 0.35 && hit.duty > 0.7, "{}", listed(&found));
        }
        assert!(crossed.is(&found.hits[1]));
    }
}

#[test]
fn faint_tones_that_are_on_for_a_part_of_the_scan_are_found_and_timed() {
    let mut sky = Sky::new(20, 8e3, 300.0);
    // At their mean strength, the sum over the whole scan finds one in ten.
    let cn0_hz = 1.52;
    let mut tones = Vec::new();
    for index in 0..12 {
        let tone =
            Straight { start_hz: 500.0 * f64::from(index - 6), drift: sky.random.uniform(-2.0, 2.0), cn0_hz };
        sky.add(|time_s| tone.hz_at(time_s), |time_s| if time_s < 60.0 { cn0_hz } else { 0.0 });
        tones.push(tone);
    }
    let found = sky.search();
    let is_timed = |hit: &&Tone| hit.duty < 0.6 && (35.0..100.0).contains(&hit.track.span().end);
    let right =
        found.hits.iter().filter(is_timed).filter(|hit| tones.iter().any(|tone| tone.is(hit))).count();
    assert!(right >= 9 && found.hits.len() <= tones.len(), "{}", listed(&found));
}

#[test]
fn the_last_second_of_a_recording_is_searched() {
    for seconds in [31.3, 421.0, 440.0] {
        let mut sky = Sky::new(21, 2e3, seconds);
        sky.add(|_| 300.0, |time_s| if time_s > seconds - 1.0 { 3000.0 } else { 0.0 });
        let found = sky.search();
        assert!(
            (only_hit(&found).track.at(seconds - 0.5) - CENTER_HZ - 300.0).abs() < 1.0,
            "{}",
            listed(&found)
        );
        assert!(found.searched[found.searched.len() - 1].times_s.end > seconds - 0.02);
    }
}

#[test]
fn errors_are_true() {
    for (seed, cn0_hz) in (30..).zip([1.6, 10.0, 300.0]) {
        let mut sky = Sky::new(seed, 20e3, 100.0);
        let tones = sky.scatter(40, 3.0, cn0_hz);
        let hits = sky.search().hits;
        let pairs = Vec::from_iter(
            tones.iter().filter_map(|tone| Some((tone, hits.iter().find(|hit| tone.is(hit))?))),
        );
        assert!(pairs.len() >= 36 && pairs.iter().filter(|(_, hit)| !hit.track.is_straight()).count() <= 1);
        let scatter = |miss: fn(&Straight, &Tone) -> f64| {
            (pairs.iter().map(|(tone, hit)| miss(tone, hit).powi(2)).sum::<f64>() / pairs.len() as f64).sqrt()
        };
        let of_frequency = scatter(|tone, hit| (hit.freq_hz - CENTER_HZ - tone.start_hz) / hit.freq_error_hz);
        let of_drift = scatter(|tone, hit| (hit.chirp_hz_per_s - tone.drift) / hit.chirp_error_hz_per_s);
        assert!(
            [of_frequency, of_drift].iter().all(|scatter| (0.5..1.5).contains(scatter)),
            "{cn0_hz}: {of_frequency}, {of_drift}"
        );
    }
}

#[test]
fn a_modulated_carrier_is_one_comb_that_does_not_drift() {
    let mut sky = Sky::new(40, 14e3, 60.0);
    sky.add(|time_s| 3000.0 + 80.0 * (TAU * 3.7 * time_s).cos(), |_| 2500.0);
    let found = sky.search();
    let hit = only_hit(&found);
    assert!(follows(hit, |_| 3000.0, 8.0) && hit.chirp_hz_per_s.abs() < 0.01, "{hit:?}");
    assert!(
        (hit.comb_spacing_hz.unwrap() - 3.7).abs() < 0.01 && (hit.cn0_hz / 2500.0 - 1.0).abs() < 0.35,
        "{hit:?}"
    );
}

#[test]
fn a_carrier_beside_a_far_stronger_one_is_a_hit_of_its_own() {
    for (seed, apart_hz) in (45..).zip([-40.0, 130.0, 283.0]) {
        let mut sky = Sky::new(seed, 12e3, 100.0);
        sky.add(|_| 2000.0, |_| 8e4);
        sky.add(|_| 2000.0 + apart_hz, |_| 20.0);
        let found = sky.search();
        assert_eq!((found.hits.len(), found.zones.len()), (2, 0), "{}", listed(&found));
        let weaker = &found.hits[1];
        assert!(follows(weaker, |_| 2000.0 + apart_hz, 0.3), "{weaker:?}");
        assert!((weaker.cn0_hz / 20.0 - 1.0).abs() < 0.2, "{weaker:?}");
    }
}

#[test]
fn a_comb_is_named_by_one_of_its_strong_lines() {
    let mut sky = Sky::new(48, 12e3, 60.0);
    for (tooth, cn0_hz) in (-2..=2).zip([100.0, 100.0, 6.0, 100.0, 100.0]) {
        sky.add(|_| 1500.0 + 41.0 * f64::from(tooth), |_| cn0_hz);
    }
    let found = sky.search();
    assert!(follows(only_hit(&found), |_| 1459.0, 0.3), "{}", listed(&found));
}

#[test]
fn a_wide_line_has_its_width_and_its_whole_strength() {
    for (seed, width_hz) in (50..).zip([3.0, 15.0]) {
        let mut sky = Sky::new(seed, 12e3, 100.0);
        sky.add_hump(|time_s| -2000.0 + 1.5 * time_s, width_hz, 4.0);
        let found = sky.search();
        let hit = only_hit(&found);
        assert!(follows(hit, |time_s| -2000.0 + 1.5 * time_s, width_hz / 2.0), "{hit:?}");
        assert!(
            (0.6..1.7).contains(&(hit.width_hz / width_hz))
                && (0.65..1.3).contains(&(hit.cn0_hz / (4.0 * width_hz))),
            "{hit:?}"
        );
    }
}

#[test]
fn a_hump_is_a_zone_with_a_higher_limit_and_a_tone_in_it_has_its_true_strength() {
    let mut sky = Sky::new(60, 12e3, 100.0);
    sky.add_hump(|_| 2500.0, 200.0, 9.0);
    let tone = Straight { start_hz: 2490.0, drift: 0.2, cn0_hz: 40.0 };
    sky.add_straight(tone);
    let found = sky.search();
    let ([hit], [zone]) = (&found.hits[..], &found.zones[..]) else { panic!("{}", listed(&found)) };
    assert!(tone.is(hit) && (hit.cn0_hz / 40.0 - 1.0).abs() < 0.3, "{hit:?}");
    assert!(zone.kind == ZoneKind::Broad && zone.frequencies_hz.contains(&(CENTER_HZ + 2500.0)), "{zone:?}");
    assert!((0.7..1.4).contains(&(zone.cn0_hz / (9.0 * 200.0))), "{zone:?}");
    assert!((7.5..13.0).contains(&(limit_at(&found, 2500.0) / limit_at(&found, -2500.0))));
}

#[test]
fn a_receivers_offset_is_a_zone_and_its_image_of_a_carrier_is_nothing() {
    let mut sky = Sky::new(70, 12e3, 60.0);
    let tone = Straight { start_hz: 1700.0, drift: 0.3, cn0_hz: 1e5 };
    sky.add_straight(tone);
    sky.samples.iter_mut().for_each(|sample| *sample += sample.conj() * 0.02 + 0.7);
    let found = sky.search();
    let ([hit], [zone]) = (&found.hits[..], &found.zones[..]) else { panic!("{}", listed(&found)) };
    assert!(
        tone.is(hit) && zone.kind == ZoneKind::Centre && (zone.cn0_hz / (0.49 * 12e3) - 1.0).abs() < 0.15,
        "{}",
        listed(&found)
    );
}

#[test]
fn lost_time_raises_the_limit_and_leaves_a_tone_its_strength() {
    let mut sky = Sky::new(80, 12e3, 100.0);
    let tone = Straight { start_hz: -3000.0, drift: -1.0, cn0_hz: 30.0 };
    sky.add_straight(tone);
    let whole_hz = sky.search().faintest_cn0_hz().unwrap();
    sky.amplify(|time_s| if (20.0..45.0).contains(&time_s) || time_s % 1.3 < 0.1 { 0.0 } else { 1.0 });
    let found = sky.search();
    let hit = only_hit(&found);
    assert!((hit.cn0_hz / 30.0 - 1.0).abs() < 0.2 && hit.duty > 0.8 && hit.sidebands.is_empty(), "{hit:?}");
    assert!((1.5..1.75).contains(&(found.faintest_cn0_hz().unwrap() / whole_hz)));
}

#[test]
fn hits_too_strong_for_a_float_are_still_ranked() {
    let mut sky = Sky::new(90, 12e3, 40.0);
    sky.add(|_| 1000.0, |_| 1e4);
    sky.add(|time_s| -2000.0 + time_s, |_| 1e3);
    let hits = sky.search().hits;
    assert_eq!([hits[0].false_alarms, hits[1].false_alarms], [0.0; 2]);
    assert!(
        hits[0].log10_false_alarms < 5.0 * hits[1].log10_false_alarms && hits[1].log10_false_alarms < -1000.0
    );
}

#[test]
fn stable_tones_under_the_first_threshold_are_found_by_following_up() {
    let mut sky = Sky::new(40, 8e3, 300.0);
    // The first stage alone needs 0.5 Hz, and would find about half of these.
    let tones = sky.scatter(20, 3.0, 0.39);
    let found = sky.search();
    let is_fine = |hit: &&Tone| hit.width_hz < 0.15 && hit.chirp_error_hz_per_s < 2e-4 && hit.duty > 0.7;
    let right = found.hits.iter().filter(is_fine).filter(|hit| tones.iter().any(|tone| tone.is(hit))).count();
    assert!(right >= 17 && found.hits.len() <= tones.len() + 1, "{}", listed(&found));
}
