//! Adds a tone to a subband, as it would have come through the bank.

use num_complex::Complex64;

use crate::band::filter::Filter;
use crate::band::output::SubbandBlock;
use crate::compute::complex::{single, turned};
use crate::tones::injection::InjectedTone;

/// The subband's base and its sample rate, and the time of the block's first sample since the recording's.
#[derive(Clone, Copy)]
pub(super) struct BlockPosition {
    pub base_hz: f64,
    pub rate_hz: f64,
    pub time_s: f64,
}

/// The tone is lost where the recording's samples are, and where the filter passes nothing.
pub(super) fn add(tone: &InjectedTone, position: BlockPosition, filter: &Filter, block: &mut SubbandBlock) {
    let BlockPosition { base_hz, rate_hz, time_s } = position;
    let start_hz = tone.track.at(0.0) - base_hz;
    let drift = tone.track.drift;
    let turns_per_sample = (start_hz + drift * time_s) / rate_hz;
    let share = filter.recorded_share_at(turns_per_sample);
    if share == 0.0 {
        return;
    }
    let amplitude = (tone.cn0_hz / rate_hz * f64::from(share * block.level)).sqrt();
    let change = drift / (rate_hz * rate_hz);
    let step_change = turned(change);
    let mut step = turned(turns_per_sample + 0.5 * change);
    let mut value: Complex64 = turned((start_hz + 0.5 * drift * time_s) * time_s) * amplitude;
    for (at, sample) in block.samples.iter_mut().enumerate() {
        *sample += single(value) * block.power_left.map_or(1.0, |left| left[at].sqrt());
        value *= step;
        step *= step_change;
    }
}
