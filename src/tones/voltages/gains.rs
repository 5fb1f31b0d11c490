//! What the cutting and the flattening have done to a tone, in one polarisation of a subband.
//!
//! Both leave noise of power 1 everywhere. Where there was more, or none, a tone comes out weaker. That sets a hit's true
//! strength, and the true limit.

use std::sync::Arc;

use num_complex::Complex32;
use rustfft::FftPlanner;

use crate::band::filter::Filter;
use crate::band::steadiness::GROUP;
use crate::tones::grid::Grid;
use crate::tones::subband_map::{BandGains, Response};

/// The recording fades in and out within this many groups of its ends.
const FADE_GROUPS: usize = 4;
/// False sidebands under this share of a tone's power do not matter.
const FAINTEST_SIDEBAND: f32 = 1e-7;

#[derive(Clone)]
pub(super) struct Gains {
    pub band: BandGains,
    pub over_time: Arc<TimeGain>,
    /// The power that the noise usually had, before it was flattened in time. A C/N0 is measured against it.
    pub noise: f64,
    /// The power that it has now.
    pub level: f64,
}

pub(super) struct TimeGain {
    /// What each group of samples has been multiplied by.
    pub amplitudes: Vec<f32>,
    /// The share of a tone's power that stays in its own bin, in each spectrum.
    pub of_spectra: Vec<f32>,
    /// See [`Powers::false_sidebands`](crate::tones::confirm::Powers::false_sidebands).
    pub false_sidebands: Vec<f32>,
}

impl Gains {
    pub fn new(filter: &Filter, over_time: Arc<TimeGain>, noise: f64) -> Self {
        Self {
            band: BandGains { recorded_shares: filter.recorded_shares.clone(), humps: filter.humps.clone() },
            over_time,
            noise,
            level: noise,
        }
    }

    /// Notes that each bin has been divided by a further hump.
    pub fn add_humps(&mut self, humps: &[f32]) {
        let count = humps.len().max(self.band.humps.len());
        let at = |values: &[f32], index: usize| values[index * values.len() / count];
        self.band.humps = (0..count).map(|index| at(&self.band.humps, index) * at(humps, index)).collect();
    }

    pub fn into_response(self) -> Response {
        let of_spectra = &self.over_time.of_spectra;
        let over_time =
            self.noise * of_spectra.iter().copied().map(f64::from).sum::<f64>() / of_spectra.len() as f64;
        Response { band: self.band, over_time, noise: self.noise }
    }
}

impl TimeGain {
    /// `recorded` of the samples lie within the recording.
    pub fn new(grid: &Grid, amplitudes: Vec<f32>, recorded: usize) -> Self {
        let groups = grid.length / GROUP;
        let of_spectrum = |amplitudes: &[f32]| (amplitudes.iter().sum::<f32>() / groups as f32).powi(2);
        let of_spectra = amplitudes.chunks(groups).map(of_spectrum).collect();
        let mut inner =
            amplitudes.iter().take((recorded / GROUP).saturating_sub(FADE_GROUPS)).skip(FADE_GROUPS);
        let is_steady = inner.all(|&amplitude| amplitude == 1.0);
        let whole_spectra = (recorded / grid.length).max(1);
        let false_sidebands =
            if is_steady { Vec::new() } else { sidebands(&amplitudes[..whole_spectra * groups], groups) };
        Self { amplitudes, of_spectra, false_sidebands }
    }

    pub fn is_steady(&self) -> bool {
        self.false_sidebands.is_empty()
    }
}

/// The mean spectrum of the amplitudes, made to fall from its first bin on.
fn sidebands(amplitudes: &[f32], groups_in_spectrum: usize) -> Vec<f32> {
    let mut bins: Vec<Complex32> = amplitudes.iter().map(Complex32::from).collect();
    FftPlanner::new().plan_fft_forward(groups_in_spectrum).process(&mut bins);
    let mut powers = vec![0.0; groups_in_spectrum / 2];
    for spectrum in bins.chunks(groups_in_spectrum) {
        powers.iter_mut().zip(spectrum).for_each(|(power, bin)| *power += bin.norm_sqr());
    }
    let own = std::mem::take(&mut powers[0]).max(f32::MIN_POSITIVE);
    let mut highest = FAINTEST_SIDEBAND;
    for power in powers.iter_mut().rev() {
        highest = highest.max(*power / own);
        *power = highest;
    }
    powers
}
