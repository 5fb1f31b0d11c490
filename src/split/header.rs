//! The header of a workunit that is cut from a recording: its name, track and thresholds.

use super::SplitOptions;
use super::schedule::{Cut, Schedule};
use crate::error::InputError;
use crate::formats::recording::Recording;
use crate::formats::time::{self, SECONDS_PER_DAY};
use crate::formats::workunit::header::{Band, Pointing};
use crate::formats::workunit::outline::{HeaderTemplate, Thresholds};
use crate::v8::plan::gamma::ln_q;

const SIDEREAL_DEGREES_PER_S: f64 = 0.004178;
/// How version 8 writes an angle range of 0.
const STARE_DEGREES: f64 = 1e-10;
/// In a stare the beam's width changes nothing.
const ASSUMED_BEAM_DEGREES: f64 = 1.0;
const ASSUMED_START_JD: f64 = 2_451_544.5;
/// Gaussians are sought where the beam moves this many of its widths in one workunit.
const DRIFT_BEAMS: [f64; 2] = [4.5, 22.5];
const LONGEST_FFT: usize = 1 << 17;

/// When the recording starts, and where the antenna points.
pub(super) struct Sky {
    start: Pointing,
    beam_width_degrees: f64,
    is_drifting: bool,
}

impl Sky {
    /// Also says what it had to assume.
    pub fn new(recording: &Recording, options: &SplitOptions) -> Result<(Self, Vec<String>), InputError> {
        let pointing = options.pointing.or(recording.pointing);
        let beam = options.beam_width_degrees.or(recording.beam_width_degrees);
        if options.fixed_antenna && (pointing.is_none() || beam.is_none()) {
            return Err(InputError::new(
                "--fixed-antenna",
                "needs --pointing and --beam-width, which the recording lacks",
            ));
        }
        let [ra_hours, decl_degrees] = pointing.unwrap_or_default();
        if !(0.0..=24.0).contains(&ra_hours) || !(-90.0..=90.0).contains(&decl_degrees) {
            let cause =
                format!("is {ra_hours} h and {decl_degrees}°: give --pointing within 0 to 24 and −90 to 90");
            return Err(InputError::new("pointing", cause));
        }
        let beam_width_degrees = beam.unwrap_or(ASSUMED_BEAM_DEGREES);
        if !(1e-6..=360.0).contains(&beam_width_degrees) {
            return Err(InputError::new("--beam-width", "must be from 0.000001 to 360"));
        }
        let assumptions = [
            (
                !options.fixed_antenna,
                "a stare, as if the antenna tracked one place (--fixed-antenna)".to_owned(),
            ),
            (pointing.is_none(), "right ascension 0 and declination 0 (--pointing)".to_owned()),
            (beam.is_none(), format!("a beam {ASSUMED_BEAM_DEGREES}° wide (--beam-width)")),
            (recording.start_jd.is_none(), format!("a start at {} (--start)", time::utc(ASSUMED_START_JD))),
        ];
        let start =
            Pointing { time_jd: recording.start_jd.unwrap_or(ASSUMED_START_JD), ra_hours, decl_degrees };
        let sky = Self { start, beam_width_degrees, is_drifting: options.fixed_antenna };
        Ok((sky, assumptions.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text).collect()))
    }

    fn at(&self, time_s: f64) -> Pointing {
        let hours = if self.is_drifting { SIDEREAL_DEGREES_PER_S * time_s / 15.0 } else { 0.0 };
        Pointing {
            time_jd: self.start.time_jd + time_s / SECONDS_PER_DAY,
            ra_hours: (self.start.ra_hours + hours).rem_euclid(24.0),
            ..self.start
        }
    }

    fn angle_range_degrees(&self, duration_s: f64) -> f64 {
        let drift = SIDEREAL_DEGREES_PER_S * duration_s * libm::cos(self.start.decl_degrees.to_radians());
        if self.is_drifting { drift.max(STARE_DEGREES) } else { STARE_DEGREES }
    }
}

/// `place` is how many widths the subband is above the channel's middle.
pub(super) fn outline(schedule: &Schedule, cut: &Cut, place: i64) -> HeaderTemplate {
    let (stretch, sky, rate_hz) = (&schedule.stretches[cut.stretch], &schedule.sky, schedule.rate_hz);
    let (start_s, duration_s) =
        (stretch.run.offset_s + stretch.first as f64 / rate_hz, stretch.samples as f64 / rate_hz);
    let base_hz = schedule.channel_hz(stretch, cut.channel) + place as f64 * rate_hz;
    // The search divides by these, so they must be well above 0 even in a band that reaches down to it.
    let lowest_hz = rate_hz / 4.0;
    let center_hz = base_hz.max(lowest_hz);
    let receiver_hz = if stretch.center_hz >= lowest_hz { stretch.center_hz } else { center_hz };
    let (angle_range_degrees, beam_degrees) =
        (sky.angle_range_degrees(duration_s), sky.beam_width_degrees * receiver_hz / center_hz);
    let [slowest, fastest] = DRIFT_BEAMS.map(|beams| beams * beam_degrees / duration_s);
    let subband = place.rem_euclid(schedule.subbands as i64) as usize;
    let ending = if angle_range_degrees < 2.4 * beam_degrees { ".vlar" } else { "" };
    let Cut { stretch: number, channel, polarisation, .. } = cut;
    HeaderTemplate {
        name: format!(
            "{}.t{number:03}.c{channel:03}.p{polarisation}.s{subband:03}{ending}",
            schedule.recording.stem
        ),
        samples: stretch.samples,
        bits_per_sample: schedule.options.bits_per_sample,
        band: Band { center_hz, base_hz, sample_rate_hz: rate_hz, channels: 1 },
        subband,
        splitter_length: schedule.subbands,
        track: [sky.at(start_s), sky.at(start_s + duration_s)],
        angle_range_degrees,
        beam_width_degrees: sky.beam_width_degrees,
        receiver_hz,
        drift_degrees_per_s: slowest..=fastest,
        thresholds: thresholds(angle_range_degrees),
        longest_fft: longest_fft(stretch.samples),
        chirp_limits_hz_per_s: chirp_limits_hz_per_s(longest_fft(stretch.samples) as f64 / rate_hz),
        max_signals: 30,
    }
}

pub(crate) fn longest_fft(samples: usize) -> usize {
    LONGEST_FFT.min(samples / 2)
}

/// Version 8's, unless spectra last longer than in any band of the usual width. The chirp step shrinks
/// with the square of that time, and then the limits do too.
fn chirp_limits_hz_per_s(spectrum_s: f64) -> [f64; 2] {
    const LONGEST_USUAL_S: f64 = 20.0;
    [30.0, 100.0].map(|limit| limit * (LONGEST_USUAL_S / spectrum_s).min(1.0).powi(2))
}

/// Version 8's, which keep the false alarms of each kind the same as the number of trials changes.
fn thresholds(angle_range_degrees: f64) -> Thresholds {
    let angle = angle_range_degrees.min(10.0);
    let tail = |chisqr: f64| f64::from(ln_q(32.0, 32.0 * chisqr as f32));
    let wanted = tail(2.225) - libm::log(2.36368e8 / angle) + 19.5358;
    let bisect = |[low, high]: [f64; 2], _| {
        let middle = 0.5 * (low + high);
        if tail(middle) > wanted { [middle, high] } else { [low, middle] }
    };
    let rounded = |value: f64| (value * 1e5).round() / 1e5;
    Thresholds {
        pulse: rounded(19.5 + libm::log((4.52067e10 / angle).min(2.00382e11)) - 24.7894),
        triplet: rounded(8.5 + libm::log((3.25215e12 / angle).min(1.44774e13)) - 29.0652),
        gaussian_null_chisqr: rounded((0..24).fold([1.5, 5.0], bisect)[0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_are_those_of_real_headers() {
        let (tracked, drifting) = (thresholds(STARE_DEGREES), thresholds(0.775));
        assert!((tracked.pulse - 20.73409).abs() < 2e-5 && (tracked.triplet - 9.73841).abs() < 2e-5);
        // The constants are the trials at this angle range.
        let found = [drifting.pulse, drifting.triplet, drifting.gaussian_null_chisqr];
        assert!(found.iter().zip([19.5, 8.5, 2.225]).all(|(found, wanted)| (found - wanted).abs() < 1e-3));
    }
}
