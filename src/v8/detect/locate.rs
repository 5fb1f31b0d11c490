//! From bins and spectra to frequency, date and place in the sky.

use super::RawSignal;
use crate::formats::signal::Signal;
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::{Band, Header, Pointing};

pub(crate) fn locate(header: &Header, fft_len: usize, chirp_hz_per_s: f64, found: RawSignal) -> Signal {
    let band = &header.band;
    let freq_hz = found.bin.map_or(band.center_hz, |bin| bin_hz(band, fft_len, bin));
    let time_jd = header.recorded_jd + found.time_s / SECONDS_PER_DAY;
    let pointing = pointing_at(&header.track, time_jd);
    Signal {
        detail: found.detail,
        peak_power: found.peak_power.into(),
        mean_power: found.mean_power.into(),
        time_jd,
        ra_hours: pointing.ra_hours,
        decl_degrees: pointing.decl_degrees,
        freq_hz,
        detection_freq_hz: wrap(
            freq_hz + chirp_hz_per_s * found.time_s,
            lowest_hz(band),
            band.sample_rate_hz,
        ),
        fft_len,
        chirp_hz_per_s,
        detections: None,
    }
}

/// The band starts half a splitter channel below its base.
pub(crate) fn lowest_hz(band: &Band) -> f64 {
    band.base_hz - band.sample_rate_hz / (2 * band.channels) as f64
}

pub(crate) fn bin_hz(band: &Band, length: usize, bin: usize) -> f64 {
    let below_base = bin >= length - length / (2 * band.channels);
    let signed_bin = bin as f64 - if below_base { length as f64 } else { 0.0 };
    band.base_hz + band.sample_rate_hz * signed_bin / length as f64
}

/// Moves `value` by whole spans into `low..=low + span`.
fn wrap(value: f64, low: f64, span: f64) -> f64 {
    if (low..=low + span).contains(&value) { value } else { low + (value - low).rem_euclid(span) }
}

fn pointing_at(track: &[Pointing], time_jd: f64) -> Pointing {
    let later = (1..track.len()).find(|&entry| track[entry].time_jd >= time_jd).unwrap_or(track.len() - 1);
    let (from, to) = (track[later - 1], track[later]);
    let interval = to.time_jd - from.time_jd;
    let share = if interval.abs() < f64::EPSILON { 0.0 } else { (time_jd - from.time_jd) / interval };
    let short_way_hours = wrap(to.ra_hours - from.ra_hours, -12.0, 24.0);
    Pointing {
        time_jd,
        ra_hours: wrap(from.ra_hours + short_way_hours * share, 0.0, 24.0),
        decl_degrees: from.decl_degrees + (to.decl_degrees - from.decl_degrees) * share,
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
