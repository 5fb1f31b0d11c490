//! Adds a tone to spectra, as it would look in them.

use std::f64::consts::PI;

use super::window::{Raw, is_flagged};
use crate::compute::noise::QuickNoise;
use crate::tones::confirm::Axes;
use crate::tones::injection::InjectedTone;

/// A tone is put in this many places for each bin that it covers, and in at least this many.
const PLACES_PER_BIN: f64 = 4.0;
const FEWEST_PLACES: f64 = 32.0;
/// Its leakage is followed until it is under this share of the noise's power, but for at least and at most this many bins.
const FAINTEST_LEAKAGE: f64 = 1e-3;
const LEAKAGE_BINS: [f64; 2] = [24.0, 2000.0];

/// A tone in one spectrum that was made with no window.
pub(crate) struct SmearedTone {
    /// Its bin at the spectrum's start, and at its end.
    pub swept: [f64; 2],
    pub width_bins: f64,
    /// Over that of the noise in a bin.
    pub power: f64,
}

impl SmearedTone {
    /// Adds its power in each bin to `signal`.
    pub fn add_to(&self, signal: &mut [f32]) {
        /// Its multiples fill the range from 0 to 1 evenly, however many are taken.
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let [first, last] = self.swept;
        let covered = ((last - first).abs() + self.width_bins).min(16.0 * signal.len() as f64);
        let places = (PLACES_PER_BIN * covered).max(FEWEST_PLACES) as usize;
        let reach = ((self.power / FAINTEST_LEAKAGE).sqrt() / PI).clamp(LEAKAGE_BINS[0], LEAKAGE_BINS[1]);
        for place in (0..places).map(|place| place as f64 + 0.5) {
            let within_line = self.width_bins * ((GOLDEN * place).fract() - 0.5);
            let own = first + (last - first) * place / places as f64 + within_line;
            let ripple = libm::sin(PI * own).powi(2);
            let start = ((own - reach) as usize).min(signal.len());
            let end = ((own + reach) as usize).min(signal.len());
            for (bin, signal) in (start..).zip(&mut signal[start..end]) {
                let away = PI * (bin as f64 - own);
                let share = if away.abs() < 1e-6 { 1.0 } else { ripple / (away * away) };
                *signal += (self.power * share / places as f64) as f32;
            }
        }
    }
}

/// `floors[polarisation][recorded bin]` is the usual level of the noise, against which the tones' strengths are set.
pub(super) fn add_all(tones: &[InjectedTone], axes: &Axes, floors: &[Vec<f32>], raw: &mut Raw) {
    let grid = raw.grid;
    let bin_at = |tone: &InjectedTone, time: usize| {
        (tone.hz_at(axes.seconds(time as f64)) - axes.hz(0.0)) / grid.bin_hz()
    };
    let mut noise = QuickNoise::new(axes.seed(), 0);
    for spectrum in 0..grid.spectra {
        let mut signal = vec![0.0; grid.length];
        for tone in tones {
            let swept = [spectrum, spectrum + 1].map(|time| bin_at(tone, time));
            SmearedTone {
                swept,
                width_bins: tone.width_hz / grid.bin_hz(),
                power: tone.cn0_hz / grid.bin_hz(),
            }
            .add_to(&mut signal);
        }
        for (polarisation, floor) in floors.iter().enumerate() {
            let row = &mut raw.values[(polarisation * grid.spectra + spectrum) * grid.length..]
                [raw.recorded.clone()];
            for ((value, &signal), floor) in row.iter_mut().zip(&signal[raw.recorded.clone()]).zip(floor) {
                if signal > 0.0 && !is_flagged(*value, raw.has_true_zeros) {
                    // A tone beats with the noise. The real part of a sample has a variance of a half.
                    let beat = 2.0 * (signal / grid.averaged() as f32).sqrt() * noise.sample().re;
                    *value += floor * (signal + beat);
                }
            }
        }
    }
}
