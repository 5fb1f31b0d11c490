//! Faint tones among random mixtures of transmitters. `MULTIBEAM_SKIES` sets how many skies the slow test tries.

use std::ops::Range;

use multibeam::{FoundTones, Tone, Zone};

use crate::interference::{KINDS, Transmitter, add_bursts};
use crate::sky::{CENTER_HZ, Sky, Straight, follows, limit_at, listed};

const RATE_HZ: f64 = 18e3;
const SECONDS: f64 = 100.0;
/// Each kind is in this share of the skies, and has a band of this width to itself.
const LIKELIHOOD: f64 = 0.7;
const SLOT_HZ: f64 = 1450.0;
const FAINT_TONES: usize = 8;
/// This is about three times the limit in clean noise.
const FAINT_CN0_HZ: f64 = 3.5;
/// A tone of this many times the stated limit is not missed, nor taken for a wide or a brief one.
const SURELY_FOUND: f64 = 1.5;

#[test]
fn each_transmitter_is_one_hit_or_zone_and_each_faint_tone_is_one_hit() {
    assert_skies_are_right(0..3);
}

#[test]
#[ignore = "slow"]
fn the_same_holds_in_many_more_skies() {
    assert_skies_are_right(3..std::env::var("MULTIBEAM_SKIES").map_or(24, |count| count.parse().unwrap()));
}

#[test]
fn a_hump_under_bursts_leaves_no_hit_on_its_slopes() {
    assert_skies_are_right(52..53);
}

#[test]
fn a_faint_tone_does_not_end_where_it_meets_a_keyed_carrier() {
    assert_skies_are_right(20..21);
}

fn assert_skies_are_right(seeds: Range<u64>) {
    let failures: Vec<String> =
        seeds.filter_map(|seed| faults_of(seed).map(|faults| format!("sky {seed}: {faults}"))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn faults_of(seed: u64) -> Option<String> {
    let mut sky = Sky::new(seed, RATE_HZ, SECONDS);
    let bursts = (sky.random.uniform(0.0, 1.0) < LIKELIHOOD).then(|| add_bursts(&mut sky));
    let mut slots: Vec<f64> = (0..KINDS.len()).map(|slot| (slot as f64 - 5.0) * SLOT_HZ).collect();
    let mut transmitters = Vec::new();
    for add in KINDS {
        let slot = sky.random.uniform(0.0, slots.len() as f64) as usize;
        let hz = slots.swap_remove(slot) + sky.random.uniform(-200.0, 200.0);
        if sky.random.uniform(0.0, 1.0) < LIKELIHOOD {
            transmitters.push(add(&mut sky, hz));
        }
    }
    let faint = sky.scatter(FAINT_TONES, 3.5, FAINT_CN0_HZ);
    let found = sky.search();

    let mean_noise = bursts.as_ref().map_or(1.0, |bursts| bursts.mean_power);
    let mut faults = Vec::new();
    let mut hits: Vec<&Tone> = found.hits.iter().collect();
    let mut zones: Vec<&Zone> = found.zones.iter().collect();
    for tone in &faint {
        let own: Vec<&Tone> = hits.extract_if(.., |hit| tone.is(hit)).collect();
        faults.extend(fault_of_faint(tone, &own, &found));
    }
    for transmitter in &transmitters {
        let own: Vec<&Tone> =
            hits.extract_if(.., |hit| follows(hit, &*transmitter.hz_at, transmitter.reach_hz)).collect();
        let own_zones = zones.extract_if(.., |zone| is_zone_of(zone, transmitter)).count();
        faults.extend(fault_of_transmitter(transmitter, &own, own_zones, mean_noise));
    }
    faults.extend(hits.iter().map(|hit| format!("the hit of C/N0 {:.1} is nothing's", hit.cn0_hz)));
    faults.extend(zones.iter().map(|zone| format!("the zone of C/N0 {:.0} is nothing's", zone.cn0_hz)));
    let names = transmitters
        .iter()
        .map(|transmitter| format!("{} from {:.0} Hz", transmitter.name, (transmitter.hz_at)(0.0)));
    let all: Vec<String> = names.chain(bursts.map(|bursts| bursts.name)).collect();
    (!faults.is_empty()).then(|| format!("{}\nin: {}{}", faults.join("; "), all.join("; "), listed(&found)))
}

fn fault_of_faint(tone: &Straight, own: &[&Tone], found: &FoundTones) -> Option<String> {
    // The map may say that a tone on this track could not have been found.
    let depth: f64 =
        (0..100).map(|step| limit_at(found, tone.hz_at(SECONDS * f64::from(step) / 100.0)).recip()).sum();
    let over_limit = tone.cn0_hz * depth / 100.0;
    let [hit] = own else {
        return (!own.is_empty() || over_limit > SURELY_FOUND)
            .then(|| format!("{tone:.2?} is {} hits", own.len()));
    };
    let freq_is_true = (hit.freq_hz - CENTER_HZ - tone.start_hz).abs() < 4.5 * hit.freq_error_hz;
    let drift_is_true = (hit.chirp_hz_per_s - tone.drift).abs() < 4.5 * hit.chirp_error_hz_per_s;
    let strength_is_true = (hit.cn0_hz / tone.cn0_hz).ln().abs() < 0.15 + 0.75 / over_limit;
    let is_plain =
        hit.track.is_straight() && hit.sidebands.is_empty() && hit.duty > 0.6 && hit.width_hz < 1.0;
    let is_true =
        freq_is_true && drift_is_true && strength_is_true && (is_plain || over_limit < SURELY_FOUND);
    (!is_true).then(|| {
        format!(
            "{tone:.3?} is misdescribed: {:.3?}",
            [hit.freq_hz - CENTER_HZ, hit.freq_error_hz, hit.cn0_hz]
        )
    })
}

fn is_zone_of(zone: &Zone, transmitter: &Transmitter) -> bool {
    let middle_hz = zone.frequencies_hz.start().midpoint(*zone.frequencies_hz.end()) - CENTER_HZ;
    (middle_hz - (transmitter.hz_at)(SECONDS / 2.0)).abs() <= transmitter.reach_hz
}

fn fault_of_transmitter(
    transmitter: &Transmitter,
    own: &[&Tone],
    zones: usize,
    mean_noise: f64,
) -> Option<String> {
    let name = &transmitter.name;
    if own.len() + zones != 1 {
        return Some(format!("{name} is {} hits and {zones} zones", own.len()));
    }
    let cn0_hz = transmitter.cn0_hz?;
    let is_true = own.first().is_some_and(|hit| {
        // This is the standard deviation that noise gives the strength of one line.
        let line_cn0_hz = if hit.comb_spacing_hz.is_some() { cn0_hz / 7.0 } else { cn0_hz };
        let deviation = (2.0 * mean_noise / (line_cn0_hz * SECONDS)).sqrt();
        (hit.cn0_hz / cn0_hz).ln().abs() < 0.1 + 3.5 * deviation && hit.duty > 0.7
    });
    (!is_true).then(|| format!("{name} is misdescribed"))
}
