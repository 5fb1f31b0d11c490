//! Tests for hits that other signals have made, and that are no source of their own.

use std::f32::consts::LN_2;

use super::detection::Detection;
use crate::v8::detect::power::{Powers, remove_tone, tone_phase};
use crate::v8::detect::{mean, peaks};
use crate::v8::footprint::Track;
use crate::v8::plan::Plan;
use crate::v8::task::Task;

/// A tone is taken out of a spectrum in this many pieces, so that it need not be steady, nor its drift exact.
const TONE_PIECES: usize = 32;
/// The noise around a spike is measured in this many bins, to within 6%.
const NEIGHBOURHOOD: usize = 512;
/// That noise counts as raised from this many times the spectrum's mean, which is six of those errors above it.
const RAISED: f32 = 1.4;

/// Whether a spike is also over its threshold in units of the noise around it. Version 8 measures it against the
/// whole spectrum, so that the ripples on a modulated carrier's skirt would pass at any drift.
pub(super) fn stands_out(spike: &Detection, plan: &Plan, powers: &mut Powers) -> bool {
    let (place, length) = (spike.place, plan.length_of(spike.place.pair).length);
    if length <= NEIGHBOURHOOD {
        return true;
    }
    let power = powers.spectrum(plan.chirp_phase(place.pair), length, place.index);
    let first = spike.bin() + length - NEIGHBOURHOOD / 2;
    let mut around: Vec<f32> = (first..first + NEIGHBOURHOOD).map(|bin| power[bin % length]).collect();
    // The median passes over other tones.
    let noise = *around.select_nth_unstable_by(NEIGHBOURHOOD / 2, f32::total_cmp).1 / LN_2 / mean(&power);
    noise < RAISED || spike.strength > f64::from(noise)
}

/// Whether an autocorrelation is still over its threshold once these tones are taken out of its spectrum. A tone
/// is like itself at every delay.
pub(super) fn stands_without(tones: &[Track], autocorr: &Detection, task: &Task) -> bool {
    let (plan, place) = (&task.plan, autocorr.place);
    let (length, band) = (plan.length_of(place.pair), &plan.header.band);
    let span = place.index * length.length..(place.index + 1) * length.length;
    let (mut samples, piece) = (task.samples[..span.end].to_vec(), length.length / TONE_PIECES);
    let lasts = |tone: &&Track| piece >= 64 && tone.spectrum_s * band.sample_rate_hz >= piece as f64;
    for tone in tones.iter().filter(lasts) {
        let phases = [plan.phase_of(tone.drift_hz_per_s), tone_phase(tone.offset_hz / band.sample_rate_hz)];
        remove_tone(&mut samples, phases, span.clone(), piece);
    }
    let mut powers = Powers::new(&samples);
    let power = powers.spectrum(plan.chirp_phase(place.pair), length.length, place.index);
    let lags = powers.autocorrelation(&power);
    length
        .autocorr
        .is_some_and(|rules| peaks::autocorrs(&lags, place.index, rules, band).iter().any(|lag| lag.reported))
}
