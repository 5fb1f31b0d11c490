//! The chance that a search would have found a transmitter, by its map of limits.

use super::course::Expectation;
use super::observations::HitInContext;
use crate::band::ranges::joined;
use crate::catalogue::{Band, Ending, HitKind, Method, Search};
use crate::tones::Tone;

/// Half of the tones are found at this share of the limit, and the odds go as this power of their strength. That fits the
/// injected tones that come back: 95% at the limit, and 58% at 0.7 of it.
const HALF_FOUND: f64 = 0.67;
const STEEPNESS: f64 = 7.3;
/// A version 8 signal that is just at its threshold is as likely to be found as a tone at this share of the limit.
const AT_THRESHOLD: f64 = 0.75;
/// A track may be hidden for this share of the frequencies that it sweeps.
const HIDDEN_SHARE: f64 = 0.25;
/// Rounding in the headers leaves slivers of up to this width between neighbouring workunits.
const SLIVER_HZ: f64 = 0.1;
/// The bins of two tables are the same if their widths differ by no more than this share.
const SAME_BINS: f64 = 0.05;

/// The chance in one piece of a search's map.
pub(super) fn chance_in(expected: &Expectation, other: &Search, band: &Band) -> f64 {
    if expected.nearest.context.search.is_table() || other.is_table() {
        return chance_among_tables(expected, other);
    }
    let Some(faintest_cn0_hz) = band.faintest_cn0_hz else { return 0.0 };
    let HitInContext { hit, context } = expected.nearest;
    let own = context.search;
    let limits = &other.limits;
    // A tone search's map holds only the bands that it finished.
    let is_whole = other.ending == Ending::Complete || other.method == Method::Tones;
    let has_polarisations = other.polarisations.is_empty()
        || own.polarisations.iter().all(|own| other.polarisations.contains(own));
    if !is_whole || !has_polarisations || !has_drift(expected, other) {
        return 0.0;
    }

    let widths = (hit.width_hz() / limits.bin_hz).max(1.0);
    let kind = hit.kind();
    let thresholds = limits.thresholds.get(&kind).zip(own.limits.thresholds.get(&kind));
    let over_limit = match (hit.tone(), hit.signal(), thresholds) {
        // Adding up the bins of a wide line costs only the root of their number.
        (Some(tone), _, Some(_)) => {
            tone.cn0_hz / (faintest_cn0_hz * widths.sqrt() * straying_loss(tone, other))
        }
        (Some(tone), _, None) => AT_THRESHOLD * tone.cn0_hz / (faintest_cn0_hz * widths),
        (_, _, Some((others, own))) => {
            let depth = (context.search.limits.bin_hz / limits.bin_hz).min(1.0);
            AT_THRESHOLD * hit.strength * depth * own / others
        }
        (_, Some(spike), None) if kind == HitKind::Spike => {
            spike.peak_power * hit.bin_hz / (faintest_cn0_hz * widths)
        }
        _ => return 0.0,
    };
    chance_at(over_limit)
}

/// How many times a search's limit a tone needs for the straying of its phase, to judge by its width.
fn straying_loss(tone: &Tone, Search { limits, .. }: &Search) -> f64 {
    /// The finest bins of a follow-up are this many times as fine as the search's.
    const FINEST: f64 = 16.0;
    let share_lost = libm::log(FINEST * tone.width_hz / limits.bin_hz) / libm::log(FINEST);
    limits.follow_up_gain.map_or(1.0, |gain| libm::pow(gain, share_lost.clamp(0.0, 1.0)))
}

/// A table's SNR cannot be compared with our limits. But two tables with the same bins are taken to be searched alike.
fn chance_among_tables(expected: &Expectation, other: &Search) -> f64 {
    let HitInContext { hit, context } = expected.nearest;
    let has_same_bins = (other.limits.bin_hz / hit.bin_hz - 1.0).abs() <= SAME_BINS;
    if !(context.search.is_table() && other.is_table() && has_same_bins && has_drift(expected, other)) {
        return 0.0;
    }
    let depth = (other.duration_s / hit.duration_s).sqrt().min(1.0);
    chance_at(AT_THRESHOLD * hit.strength * depth)
}

/// The chance of finding a transmitter that is this many times as strong as the limit.
fn chance_at(over_limit: f64) -> f64 {
    // A damaged value gives no chance.
    (1.0 + (HALF_FOUND / over_limit).powf(STEEPNESS)).recip().max(0.0)
}

/// Whether a search covered every drift that the transmitter may have had.
fn has_drift(expected: &Expectation, other: &Search) -> bool {
    let hit = expected.nearest.hit;
    let limits = &other.limits;
    let is_coarse = hit.bin_hz > 3.0 * limits.bin_hz;
    let fastest = if is_coarse { limits.max_coarse_drift_hz_per_s } else { limits.max_drift_hz_per_s };
    let drift = expected.line.drift.abs();
    // A search's last chirp rate still shows what drifts a little faster.
    let sharpness = hit.width_hz() / hit.duration_s;
    let is_slow_enough = drift + expected.drift_room <= fastest + sharpness.max(hit.drift_error_hz_per_s());
    let slowest =
        if hit.has_resolved_drift() { (drift - expected.drift_room).max(0.0) } else { f64::INFINITY };
    is_slow_enough && slowest >= limits.min_drift_hz_per_s
}

/// The highest chance that holds wherever the transmitter may have been, given the chance in each piece of the map there.
pub(super) fn chance_over(expected: &Expectation, times_s: [f64; 2], mut pieces: Vec<(Band, f64)>) -> f64 {
    let [low_hz, high_hz] = expected.range_hz(times_s);
    let swept_hz = expected.line.drift.abs() * (times_s[1] - times_s[0]);
    let needed_hz = high_hz - low_hz - HIDDEN_SHARE * swept_hz - SLIVER_HZ;
    pieces.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut covered = Vec::new();
    for (band, chance) in pieces {
        covered.push(band.low_hz.max(low_hz)..=band.high_hz.min(high_hz));
        covered = joined(covered);
        if covered.iter().map(|range| range.end() - range.start()).sum::<f64>() >= needed_hz {
            return chance;
        }
    }
    0.0
}
