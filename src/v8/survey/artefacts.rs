//! Tests for hits that other signals have made, and that are no source of their own.

use std::f32::consts::LN_2;

use num_complex::Complex64;

use super::detection::Detection;
use crate::compute::complex::turned;
use crate::compute::statistics::median;
use crate::v8::detect::power::{Powers, remove_tone, tone_phase};
use crate::v8::detect::{mean, peaks};
use crate::v8::footprint::Trace;
use crate::v8::plan::Plan;
use crate::v8::task::Task;

/// A tone is taken out of a spectrum in this many pieces, so that it need not be steady, nor its drift exact.
const TONE_PIECES: usize = 32;
/// Tones are not taken out if a piece would have fewer samples than this.
const MIN_PIECE: usize = 64;
/// The noise around a spike is measured in this many bins, and beside a strong tone, where a skirt is steep, in fewer too.
const NEIGHBOURHOOD: usize = 512;
const CLOSE_NEIGHBOURHOOD: usize = 64;
/// The noise in n bins counts as raised once it is this much over the spectrum's mean, divided by the root of n. That is
/// six standard errors of their median.
const RAISED_BY: f32 = 9.0;
/// A tone is looked for in this many of the nearest spectra, each summed in this many pieces.
const FOLLOWED_SPECTRA: usize = 8;
const FOLLOWED_PIECES: usize = 64;
/// The number of those spectra that hold it, times its least power in them in units of the noise, must reach this.
/// Noise does so on some track about once in 10,000 times.
const LASTING_POWER: f64 = 18.0;

/// Whether a spike is only a peak of the raised noise around it. It `is_on_skirt` if it lies beside a strong tone.
pub(super) fn is_ripple(spike: &Detection, is_on_skirt: bool, plan: &Plan, powers: &mut Powers) -> bool {
    if is_on_skirt && !stands_out(spike, CLOSE_NEIGHBOURHOOD, plan, powers) {
        return true;
    }
    !stands_out(spike, NEIGHBOURHOOD, plan, powers)
}

/// Whether a spike is also over its threshold in units of the noise in this many `bins` around it, or else [lasts]. Version 8 measures it
/// against the whole spectrum, so that the ripples on a modulated carrier's skirt would pass at any drift.
fn stands_out(spike: &Detection, bins: usize, plan: &Plan, powers: &mut Powers) -> bool {
    let place = spike.place;
    let length = plan.length_of(place.pair).length;
    if length <= bins {
        return true;
    }
    let power = powers.spectrum(plan.chirp_phase(place.pair), length, place.index);
    let first = spike.bin() + length - bins / 2;
    let mut around: Vec<f32> = (first..first + bins).map(|bin| power[bin % length]).collect();
    // The median passes over other tones, unless they drift so differently that they are smeared.
    let noise = median(&mut around) / LN_2;
    let rise = noise / mean(&power);
    let is_raised = rise >= 1.0 + RAISED_BY / (bins as f32).sqrt();
    !is_raised || spike.strength > f64::from(rise) || lasts(spike, plan, powers, noise.into())
}

/// Whether a spike's track is well over this `noise` in most of the spectra before and after its own. A tone's is,
/// even in a crowd of others, and a ripple's is not.
fn lasts(spike: &Detection, plan: &Plan, powers: &Powers, noise: f64) -> bool {
    let own = spike.place.index;
    let track = &spike.track;
    let length = plan.length_of(spike.place.pair).length;
    let phases =
        [plan.phase_of(track.drift_hz_per_s), tone_phase(track.offset_hz / plan.header.band.sample_rate_hz)];
    let mut nearest: Vec<usize> =
        (0..plan.length_of(spike.place.pair).spectra).filter(|&other| other != own).collect();
    nearest.sort_by_key(|other| other.abs_diff(own));
    // Each spectrum comes with its distance from the spike's own.
    let pieces_of = |&other: &usize| {
        let away = other as f64 - own as f64;
        let pieces = powers.sums(phases, length / FOLLOWED_PIECES, other * length..(other + 1) * length);
        (away, pieces)
    };
    let spectra: Vec<(f64, Vec<Complex64>)> = nearest.iter().take(FOLLOWED_SPECTRA).map(pieces_of).collect();
    let power_at = |pieces: &[Complex64], bins: f64| {
        let step = turned(bins / FOLLOWED_PIECES as f64);
        pieces.iter().fold(Complex64::ZERO, |sum, piece| sum * step + piece).norm_sqr()
    };
    // The spike gives the frequency to half a bin, and the drift to two bins in each spectrum.
    let mut errors = (-1..=1)
        .flat_map(|shift| (-16..=16).map(move |slope| (f64::from(shift) / 3.0, f64::from(slope) / 8.0)));
    let most = spectra.len() / 2 + 1;
    errors.any(|(shift, slope)| {
        let powers = spectra.iter().map(|(away, pieces)| power_at(pieces, shift + slope * away));
        powers.filter(|&power| power * most as f64 >= LASTING_POWER * noise).count() >= most
    })
}

/// Whether an autocorrelation is still over its threshold once these tones are taken out of its spectrum. A tone
/// is like itself at every delay.
pub(super) fn stands_without(tones: &[Trace], autocorr: &Detection, task: &Task) -> bool {
    let plan = &task.plan;
    let place = autocorr.place;
    let length = plan.length_of(place.pair);
    let band = &plan.header.band;
    let span = place.index * length.length..(place.index + 1) * length.length;
    let mut samples = task.samples[..span.end].to_vec();
    let piece = length.length / TONE_PIECES;
    let is_narrow =
        |tone: &&Trace| piece >= MIN_PIECE && tone.spectrum_s * band.sample_rate_hz >= piece as f64;
    for tone in tones.iter().filter(is_narrow) {
        let phases = [plan.phase_of(tone.drift_hz_per_s), tone_phase(tone.offset_hz / band.sample_rate_hz)];
        remove_tone(&mut samples, phases, span.clone(), piece);
    }
    let mut powers = Powers::new(&samples);
    let power = powers.spectrum(plan.chirp_phase(place.pair), length.length, place.index);
    let lags = powers.autocorrelation(&power);
    let Some(rules) = length.autocorr else { return false };
    peaks::autocorrs(&lags, place.index, rules, band).iter().any(|lag| lag.reported)
}
