//! Turns a caller's choice of times, frequencies, channels and polarisations into parts of a recording.

use std::ops::{Range, RangeInclusive};

use super::subbands::{ALIGNMENT, Subbands};
use crate::error::{InputError, Setting};
use crate::formats::recording::{Recording, Segment};

/// The samples of a subband that lie in a segment and in the wanted times.
pub(crate) fn samples(
    segment: &Segment,
    subbands: &Subbands,
    times_s: Option<&RangeInclusive<f64>>,
) -> Range<u64> {
    let all = subbands.samples_in(segment.samples());
    let at = |time_s: &f64| (((time_s - segment.offset_s) * subbands.rate_hz()).round() as u64).min(all);
    times_s.map_or(0..all, |times| at(times.start()).next_multiple_of(ALIGNMENT)..at(times.end()))
}

/// The subbands whose own ranges hold some of the wanted frequencies, in a channel with this centre.
pub(crate) fn subbands(
    subbands: &Subbands,
    center_hz: f64,
    wanted_hz: Option<&RangeInclusive<f64>>,
) -> Range<usize> {
    let Subbands { count, channel_rate_hz, is_complex } = *subbands;
    let wanted = wanted_hz.cloned().unwrap_or(0.0..=f64::MAX);
    let low_hz = wanted.start().max(if is_complex { 0.0 } else { center_hz.max(0.0) });
    let widths = |hz: f64| (hz - center_hz + channel_rate_hz / 2.0) / subbands.width_hz();
    let low = widths(low_hz);
    let high = widths(*wanted.end());
    if high < low.max(0.0) {
        return 0..0;
    }
    low as usize..(high.ceil() as usize).max((low as usize).saturating_add(1)).min(count)
}

pub(crate) fn channels(recording: &Recording, wanted: Option<Vec<usize>>) -> Result<Vec<usize>, InputError> {
    chosen(wanted, recording.channel_offsets_hz.len(), Setting::Channels)
}

pub(crate) fn polarisations(recording: &Recording, only: Option<usize>) -> Result<Vec<usize>, InputError> {
    chosen(only.map(|only| vec![only]), recording.polarisations, Setting::Polarisation)
}

/// The wanted numbers in order, or by default all from 0 to `count - 1`.
fn chosen(wanted: Option<Vec<usize>>, count: usize, setting: Setting) -> Result<Vec<usize>, InputError> {
    let mut wanted = wanted.unwrap_or_else(|| (0..count).collect());
    wanted.sort_unstable();
    wanted.dedup();
    match wanted.last() {
        Some(&last) if last < count => Ok(wanted),
        _ => Err(setting.error(format!("the recording's are numbered 0 to {}", count - 1))),
    }
}

/// The error for wanted frequencies that lie in none of the channels with these centres.
pub(crate) fn band_is_missed(centers_hz: impl Iterator<Item = f64>, channel_rate_hz: f64) -> InputError {
    let centers_hz: Vec<f64> = centers_hz.collect();
    let low = centers_hz.iter().copied().fold(f64::MAX, f64::min) - channel_rate_hz / 2.0;
    let high = centers_hz.iter().copied().fold(f64::MIN, f64::max) + channel_rate_hz / 2.0;
    Setting::FrequencyRange.error(format!("misses the chosen channels, which span {low} to {high} Hz"))
}

/// The error for a fact that neither the recording nor the caller gives.
pub(crate) fn unstated(setting: Setting) -> InputError {
    setting.error("the recording does not state it, so it must be given")
}
