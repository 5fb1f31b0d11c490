//! Converts a signal's bin and time to its frequency, its date and its direction in the sky.

use super::RawSignal;
use crate::formats::signal::Signal;
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::{Band, Header, Pointing};

/// Turns what a detector found at one FFT length and chirp rate into a signal as a result holds it.
pub(crate) fn locate(header: &Header, fft_len: usize, chirp_hz_per_s: f64, raw: RawSignal) -> Signal {
    let band = &header.band;
    let freq_hz = raw.bin.map_or(band.center_hz, |bin| bin_hz(band, fft_len, bin));
    let time_jd = header.recorded_jd + raw.time_s / SECONDS_PER_DAY;
    let pointing = pointing_at(&header.track, time_jd);
    Signal {
        detail: raw.detail,
        peak_power: raw.peak_power.into(),
        mean_power: raw.mean_power.into(),
        time_jd,
        ra_hours: pointing.ra_hours,
        decl_degrees: pointing.decl_degrees,
        freq_hz,
        detection_freq_hz: in_band_hz(band, freq_hz + chirp_hz_per_s * raw.time_s),
        fft_len,
        chirp_hz_per_s,
        detections: None,
    }
}

/// The frequency within the band that sampling cannot tell from this one.
pub(crate) fn in_band_hz(band: &Band, hz: f64) -> f64 {
    wrap(hz, lowest_hz(band), band.sample_rate_hz)
}

/// The lower edge of the band, which is half a splitter channel below its base frequency.
pub(crate) fn lowest_hz(band: &Band) -> f64 {
    band.base_hz - band.sample_rate_hz / (2 * band.channels) as f64
}

/// The frequency of a bin. Bin 0 is at the base frequency, and the last bins wrap round to just below it.
pub(crate) fn bin_hz(band: &Band, length: usize, bin: usize) -> f64 {
    let below_base = bin >= length - length / (2 * band.channels);
    let signed_bin = bin as f64 - if below_base { length as f64 } else { 0.0 };
    band.base_hz + band.sample_rate_hz * signed_bin / length as f64
}

/// Moves `value` by whole spans into `low..=low + span`.
fn wrap(value: f64, low: f64, span: f64) -> f64 {
    if (low..=low + span).contains(&value) { value } else { low + (value - low).rem_euclid(span) }
}

/// Interpolates the telescope's pointing along its track, or extrapolates it beyond either end.
fn pointing_at(track: &[Pointing], time_jd: f64) -> Pointing {
    let later = (1..track.len()).find(|&entry| track[entry].time_jd >= time_jd).unwrap_or(track.len() - 1);
    let from = track[later - 1];
    let to = track[later];
    let interval = to.time_jd - from.time_jd;
    let fraction = if interval.abs() < f64::EPSILON { 0.0 } else { (time_jd - from.time_jd) / interval };
    let short_way_hours = wrap(to.ra_hours - from.ra_hours, -12.0, 24.0);
    Pointing {
        time_jd,
        ra_hours: wrap(from.ra_hours + short_way_hours * fraction, 0.0, 24.0),
        decl_degrees: from.decl_degrees + (to.decl_degrees - from.decl_degrees) * fraction,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_track_goes_the_short_way_round_midnight() {
        let track = [(0.0, 23.5), (1.0, 0.5)].map(|(time_jd, ra_hours)| Pointing {
            time_jd,
            ra_hours,
            decl_degrees: 0.0,
        });
        assert_eq!([0.25, 0.75, 2.0].map(|time| pointing_at(&track, time).ra_hours), [23.75, 0.25, 1.5]);
    }
}
