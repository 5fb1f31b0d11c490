//! Compares two results by the rules of SETI@home's validator, and gives the quality score Q that volunteers
//! use.

use std::fmt;

use serde::Serialize;

use super::{Outcome, SearchResult, setting};
use crate::formats::signal::{Detail, Signal};
use crate::formats::time::SECONDS_PER_DAY;

/// A signal within this fraction of a threshold may be reported by one program and not by another.
const BORDERLINE: f64 = 1e-3;
/// How far apart the fields of two matching signals may be. Times may differ by a second, and most other fields by 1%.
const CHIRP_TOLERANCE_HZ_PER_S: f64 = 0.01;
const FREQUENCY_TOLERANCE_HZ: f64 = 0.01;
const RA_TOLERANCE_HOURS: f64 = 0.00066;
const DECL_TOLERANCE_DEGREES: f64 = 0.01;
const PULSE_PERIOD_TOLERANCE_S: f64 = 0.01;

/// How far two results agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every signal of each result has a match in the other. Only this verdict counts as agreement.
    StronglySimilar,
    /// At least half of each result's signals have a match.
    WeaklySimilar,
    /// In one of the results, fewer than half of the signals have a match.
    Different,
    /// One of the searches was stopped early.
    Partial,
    /// The searches covered different chirp rates.
    DifferentChirpLimits,
    /// Only one of the results is a survey, or the two surveys had different options, or a result is not the survey that
    /// its workunit asks for.
    DifferentSurveys,
}

/// The outcome of [`compare`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// How far the results agree.
    pub verdict: Verdict,
    /// The quality score Q: 100 minus the largest difference in any matched field, as a percentage of that
    /// field's tolerance. `None` if nothing matched.
    pub quality_percent: Option<f64>,
    /// How many signals and bests each result holds.
    pub signals: [usize; 2],
    /// For each result, its signals that have no match in the other.
    pub unmatched: [Vec<Unmatched>; 2],
}

/// A signal that only one of two results holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unmatched {
    /// The signal.
    pub signal: Signal,
    /// Whether the signal is one of the result's bests, and not a reported signal.
    pub best: bool,
    /// The threshold that the signal only just passed, if any. Rounding may explain why it has no match.
    pub at_threshold: Option<&'static str>,
}

/// Compares two results. Unlike a BOINC server, this checks `peak_power` for every kind.
pub fn compare(first: &SearchResult, second: &SearchResult) -> Comparison {
    let sides = [Matches::of(first, second), Matches::of(second, first)];
    let is_partial = |result: &SearchResult| matches!(result.outcome, Outcome::Partial { .. });
    let verdict = if is_partial(first) || is_partial(second) {
        Verdict::Partial
    } else if first.chirp_limits_hz_per_s() != second.chirp_limits_hz_per_s() {
        Verdict::DifferentChirpLimits
    } else if first.survey != second.survey || ignores_its_header(first) || ignores_its_header(second) {
        Verdict::DifferentSurveys
    } else if first.survey.is_some() && first.signals.is_empty() && first.name() != second.name() {
        // A survey has no bests, so without hits only its name shows what it searched.
        Verdict::Different
    } else if sides.iter().all(|side| side.unmatched.is_empty()) {
        Verdict::StronglySimilar
    } else if sides.iter().all(|side| side.distances.len() >= side.unmatched.len().max(1)) {
        Verdict::WeaklySimilar
    } else {
        Verdict::Different
    };
    let worst = sides.iter().flat_map(|side| side.distances.iter().copied()).reduce(f64::max);
    Comparison {
        verdict,
        quality_percent: worst.map(|worst| 100.0 * (1.0 - worst)),
        signals: sides.each_ref().map(|side| side.distances.len() + side.unmatched.len()),
        unmatched: sides.map(|side| side.unmatched),
    }
}

/// A program that knows nothing of surveys repeats the header's request for one, but makes version 8's search.
fn ignores_its_header(result: &SearchResult) -> bool {
    result.survey.is_none() && result.header.all("survey").next().is_some()
}

/// Which of one result's signals have a match in the other result.
#[derive(Default)]
struct Matches {
    /// For each matched signal, the distance to its closest match.
    distances: Vec<f64>,
    unmatched: Vec<Unmatched>,
}

impl Matches {
    fn of(own: &SearchResult, other: &SearchResult) -> Self {
        let mut side = Self::default();
        for (best, signals, others) in
            [(false, &own.signals, &other.signals), (true, &own.bests, &other.bests)]
        {
            let mut others: Vec<&Signal> = others.iter().collect();
            others.sort_by(|a, b| a.chirp_hz_per_s.total_cmp(&b.chirp_hz_per_s));
            for signal in signals {
                let rate_above = |other: &&Signal| other.chirp_hz_per_s - signal.chirp_hz_per_s;
                let start = others.partition_point(|other| rate_above(other) < -CHIRP_TOLERANCE_HZ_PER_S);
                let near =
                    others[start..].iter().take_while(|other| rate_above(other) <= CHIRP_TOLERANCE_HZ_PER_S);
                match near.map(|other| distance(signal, other)).reduce(f64::min) {
                    Some(distance) if distance <= 1.0 => side.distances.push(distance),
                    _ => {
                        let at_threshold = at_threshold(own, signal).filter(|_| !best);
                        side.unmatched.push(Unmatched { signal: signal.clone(), best, at_threshold });
                    }
                }
            }
        }
        side
    }
}

/// The largest difference between two signals' fields, as a fraction of that field's tolerance.
fn distance(a: &Signal, b: &Signal) -> f64 {
    if a.kind() != b.kind() || a.fft_len != b.fft_len {
        return f64::INFINITY;
    }
    let percent = |a: f64, b: f64| if a == b { 0.0 } else { 100.0 * (a - b).abs() / a.abs().max(b.abs()) };
    let of_this_kind = match (&a.detail, &b.detail) {
        (Detail::Autocorr { delay_s: a }, Detail::Autocorr { delay_s: b })
        | (Detail::Triplet { period_s: a }, Detail::Triplet { period_s: b }) => percent(*a, *b),
        (
            &Detail::Gaussian { sigma, chisqr, .. },
            &Detail::Gaussian { sigma: other_sigma, chisqr: other_chisqr, .. },
        ) => percent(a.mean_power, b.mean_power)
            .max(percent(sigma, other_sigma))
            .max(percent(chisqr, other_chisqr)),
        (
            &Detail::Pulse { period_s, snr, thresh, .. },
            &Detail::Pulse { period_s: other_period_s, snr: other_snr, thresh: other_thresh, .. },
        ) => percent(a.mean_power, b.mean_power)
            .max(percent(snr, other_snr))
            .max(percent(thresh, other_thresh))
            .max((period_s - other_period_s).abs() / PULSE_PERIOD_TOLERANCE_S),
        _ => 0.0,
    };
    let ra_apart = (a.ra_hours - b.ra_hours).abs();
    let shared = [
        percent(a.peak_power, b.peak_power),
        ra_apart.min((24.0 - ra_apart).abs()) / RA_TOLERANCE_HOURS,
        (a.decl_degrees - b.decl_degrees).abs() / DECL_TOLERANCE_DEGREES,
        (a.time_jd - b.time_jd).abs() * SECONDS_PER_DAY,
        (a.freq_hz - b.freq_hz).abs() / FREQUENCY_TOLERANCE_HZ,
        (a.chirp_hz_per_s - b.chirp_hz_per_s).abs() / CHIRP_TOLERANCE_HZ_PER_S,
    ];
    shared.into_iter().fold(of_this_kind, f64::max)
}

/// The name of a threshold that the signal is within [`BORDERLINE`] of, if there is one.
fn at_threshold(result: &SearchResult, signal: &Signal) -> Option<&'static str> {
    let near = |value: f64, thresh: f64| (value / thresh - 1.0).abs() <= BORDERLINE;
    let at = |name, value| near(value, setting(&result.header, name)?).then_some(name);
    match signal.detail {
        Detail::Spike => at("spike_thresh", signal.peak_power),
        Detail::Autocorr { .. } => at("autocorr_thresh", signal.peak_power),
        // A result holds only the strongest burst of the three.
        Detail::Triplet { .. } => at("triplet_thresh", signal.peak_power),
        Detail::Pulse { snr, thresh, .. } => near(snr, thresh).then_some("pulse_thresh"),
        Detail::Gaussian { chisqr, null_chisqr, .. } => at("gauss_chi_sq_thresh", chisqr)
            .or(at("gauss_null_chi_sq_thresh", null_chisqr))
            .or(at("gauss_peak_power_thresh", signal.peak_power / signal.mean_power)),
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::StronglySimilar => "strongly similar",
            Self::WeaklySimilar => "weakly similar",
            Self::Different => "different",
            Self::Partial => "not comparable: a result is partial",
            Self::DifferentChirpLimits => "not comparable: the chirp limits differ",
            Self::DifferentSurveys => "not comparable: the survey options differ",
        })
    }
}
