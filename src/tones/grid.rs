//! The sizes of everything in the search of one subband, and how they follow from the options.
//!
//! Within a subband, frequency is counted in *bins* from its base, and time in *spectra*. A padded spectrum has a
//! *cell* at every half bin. *Width* number w adds up 2ʷ neighbouring bins, and its cells are 2ʷ times as far apart.

use std::ops::RangeInclusive;

use super::options::ToneOptions;
use crate::band::{FLAT_MARGIN, Subbands};
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::fft::padded;
use crate::error::{InputError, Setting};
use crate::sky::astrometry::CURVATURE;

/// Chirp rate number k takes out a drift of k times this many bins in a spectrum. A tone half-way between two rates
/// loses 12% of its power.
pub(super) const RATE_STEP_BINS: i32 = 3;
/// Tracks are reported on in *blocks*, by the cell at which they start.
pub(super) const BLOCK_CELLS: usize = 512;

/// 128 spectra in the 293 s of a Breakthrough Listen scan.
const USUAL_SPECTRUM_S: f64 = 2.29;
pub(super) const LONGEST_USUAL_INTEGRATION_S: f64 = 400.0;
const FEWEST_USUAL_SPECTRA: f64 = 8.0;
const SPECTRA: RangeInclusive<usize> = 2..=1024;
const LENGTHS: RangeInclusive<usize> = 64..=*padded::LENGTHS.end();
const MAX_SUBBANDS: usize = 1 << 14;
const USUAL_WIDTHS: usize = 4;
const MAX_WIDTHS: usize = 6;
const MAX_FASTEST_RATE: f64 = 1e4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grid {
    pub subbands: Subbands,
    /// The samples in one spectrum, and so its bins.
    pub length: usize,
    /// The spectra in one integration.
    pub spectra: usize,
    pub polarisations: usize,
    /// The chirp rates are numbered from minus this to this.
    pub fastest_rate: i32,
    /// How many cells a track may move from the first spectrum to the last, once its chirp rate is taken out.
    reach: usize,
    pub widths: usize,
}

/// What the recording offers a grid.
#[derive(Clone, Copy)]
pub(super) struct Material {
    pub channel_rate_hz: f64,
    pub is_complex: bool,
    pub polarisations: usize,
    pub duration_s: f64,
    pub highest_hz: f64,
}

/// The tracks of one chirp rate and width that start in one block of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Block {
    pub rate: i32,
    pub width: usize,
    pub index: usize,
}

/// How far the Earth's turning can take a tone from the best straight line, either way.
pub(super) fn curvature_hz(frequency_hz: f64, integration_s: f64) -> f64 {
    CURVATURE * frequency_hz * integration_s * integration_s / 16.0
}

impl Grid {
    /// Fails if the options cannot be met in this material.
    pub fn choose(material: Material, options: &ToneOptions) -> Result<Self, InputError> {
        let (integration_s, wanted_s) = durations(material, options)?;
        // A tone that drifts faster crosses the whole channel.
        let max_drift = options.max_drift_hz_per_s.min(material.channel_rate_hz / integration_s);
        // A tone belongs to the subband that it is in half-way through, and must stay in its flat part.
        let least_width_hz = (max_drift * integration_s / 2.0 + 4.0 / wanted_s) / FLAT_MARGIN;
        let most_subbands = ((material.channel_rate_hz / least_width_hz) as usize).clamp(1, MAX_SUBBANDS);
        let (subbands, length) = division(material, most_subbands, wanted_s, integration_s);
        let spectrum_s = length as f64 / subbands.rate_hz();
        let spectra = ((integration_s / spectrum_s) as usize).min(*SPECTRA.end());
        if spectra < *SPECTRA.start() {
            let field =
                if integration_s < material.duration_s { Setting::Integration.name() } else { "samples" };
            let least_s = *SPECTRA.start() as f64 * spectrum_s;
            return Err(InputError::new(
                field,
                format!("{integration_s:.3e} s are too short: two spectra take {least_s:.3e} s"),
            ));
        }
        if options.resolution_hz.is_some() && !(0.66..1.5).contains(&(spectrum_s / wanted_s)) {
            return Err(Setting::Resolution.error(format!(
                "the nearest that can be had is {:.3} Hz, at this sample rate, drift and integration",
                spectrum_s.recip()
            )));
        }
        if options.integration_s.is_some() && integration_s / spectrum_s > 1.5 * spectra as f64 {
            return Err(Setting::Integration.error(format!(
                "the longest that can be had is {:.3} s, at this sample rate and drift",
                spectra as f64 * spectrum_s
            )));
        }
        let drift_bins = max_drift * spectrum_s * spectrum_s;
        let fastest_rate = (drift_bins / f64::from(RATE_STEP_BINS) - 0.5).ceil().max(0.0);
        if fastest_rate > MAX_FASTEST_RATE {
            return Err(Setting::MaxDrift.error(format!(
                "needs {} chirp rates at this resolution, and the limit is {}",
                2.0 * fastest_rate + 1.0,
                2.0 * MAX_FASTEST_RATE + 1.0
            )));
        }
        let reach = ((2.0 * drift_bins).min(RATE_STEP_BINS.into()) * (spectra - 1) as f64).ceil() as usize;
        let (polarisations, fastest_rate) = (material.polarisations, fastest_rate as i32);
        let widths = widths(options.max_width_hz, spectrum_s, length)?;
        Ok(Self { subbands, length, spectra, polarisations, fastest_rate, reach, widths })
    }

    pub fn spectrum_s(&self) -> f64 {
        self.length as f64 / self.subbands.rate_hz()
    }

    pub fn bin_hz(&self) -> f64 {
        self.spectrum_s().recip()
    }

    pub fn integration_s(&self) -> f64 {
        self.spectra as f64 * self.spectrum_s()
    }

    /// A subband's samples in one integration and polarisation.
    pub fn samples(&self) -> usize {
        self.spectra * self.length
    }

    pub fn rates(&self) -> RangeInclusive<i32> {
        -self.fastest_rate..=self.fastest_rate
    }

    /// The fastest drift that any track has.
    pub fn max_drift_hz_per_s(&self) -> f64 {
        self.max_slope() * self.bin_hz().powi(2)
    }

    /// The same, as bins in one spectrum.
    pub fn max_slope(&self) -> f64 {
        f64::from(RATE_STEP_BINS * self.fastest_rate) + self.reach as f64 / (2 * self.spectra - 2) as f64
    }

    /// The dechirping phase at a spectrum's sample n is this times n², in units of 2⁻⁶⁴ turn.
    pub fn chirp_phase(&self, rate: i32) -> u64 {
        (i64::from(RATE_STEP_BINS * rate) as u64) << (63 - 2 * self.length.ilog2())
    }

    /// The cell at which a tone of this chirp rate starts a spectrum, if it starts the first one at cell 0.
    pub fn shear(&self, rate: i32, spectrum: usize) -> i64 {
        i64::from(2 * RATE_STEP_BINS * rate) * spectrum as i64
    }

    pub fn cells(&self, width: usize) -> usize {
        (2 * self.length) >> width
    }

    /// How many of a width's cells a track may move, either way.
    pub fn reach(&self, width: usize) -> usize {
        self.reach.div_ceil(1 << width)
    }

    pub fn block_cells(&self, width: usize) -> usize {
        self.cells(width).min(BLOCK_CELLS)
    }

    pub fn block_count(&self, width: usize) -> usize {
        self.cells(width).div_ceil(BLOCK_CELLS)
    }

    /// The blocks of one chirp rate, in the order in which a back end gives their scores.
    pub fn blocks(&self, rate: i32) -> impl Iterator<Item = Block> {
        (0..self.widths).flat_map(move |width| {
            (0..self.block_count(width)).map(move |index| Block { rate, width, index })
        })
    }

    /// How many independent powers a track adds up.
    pub fn terms(&self, width: usize) -> f64 {
        ((self.spectra * self.polarisations) << width) as f64
    }

    /// The noise is measured in runs of this many bins. A chirp must move power by only a small part of one.
    pub fn level_bins(&self) -> usize {
        let swept = (RATE_STEP_BINS * self.fastest_rate) as usize;
        (4 * swept).next_power_of_two().max(512).max(self.length / ROW_LENGTH).min(self.length)
    }

    /// How many such runs a spectrum has.
    pub fn level_count(&self) -> usize {
        self.length / self.level_bins()
    }
}

/// The integration, and the time that one spectrum should last.
fn durations(material: Material, options: &ToneOptions) -> Result<(f64, f64), InputError> {
    let usual_s = options.time_in_beam_s.unwrap_or(f64::MAX).min(LONGEST_USUAL_INTEGRATION_S);
    let integration_s = options.integration_s.unwrap_or(usual_s).min(material.duration_s);
    let most_spectra = *SPECTRA.end() as f64;
    let Some(resolution_hz) = options.resolution_hz else {
        let straight_s = 0.5 / curvature_hz(material.highest_hz, integration_s);
        let spectrum_s = USUAL_SPECTRUM_S.min(straight_s).min(integration_s / FEWEST_USUAL_SPECTRA);
        return Ok((integration_s, spectrum_s.max(integration_s / most_spectra)));
    };
    let (spectra, longest_s) = (integration_s * resolution_hz, most_spectra / resolution_hz);
    if spectra < *SPECTRA.start() as f64 {
        return Err(Setting::Resolution.error(format!(
            "two spectra would take {:.4} s, but an integration has {integration_s:.4} s",
            2.0 / resolution_hz
        )));
    }
    if spectra > most_spectra && options.integration_s.is_some() {
        return Err(Setting::Integration.error(format!(
            "would add up {spectra:.0} spectra. The limit is {most_spectra}, or {longest_s:.4} s at this resolution"
        )));
    }
    Ok((integration_s.min(longest_s), resolution_hz.recip()))
}

/// The subbands and the FFT length whose spectra last about `wanted_s`, and that are quick to transform.
fn division(
    material: Material,
    most_subbands: usize,
    wanted_s: f64,
    integration_s: f64,
) -> (Subbands, usize) {
    let Material { channel_rate_hz, is_complex, .. } = material;
    let has_small_factors = |count: &usize| 30u64.pow(13).is_multiple_of(*count as u64);
    let choices = (1..=most_subbands).filter(has_small_factors).flat_map(|count| {
        let lengths = LENGTHS.start().ilog2()..=LENGTHS.end().ilog2();
        lengths.map(move |bits| (Subbands { count, channel_rate_hz, is_complex }, 1 << bits))
    });
    let cost = |&(subbands, length): &(Subbands, usize)| {
        let (spectrum_s, bits) = (length as f64 / subbands.rate_hz(), f64::from(length.ilog2()));
        let spectra = (integration_s / spectrum_s).floor().min(*SPECTRA.end() as f64);
        let unused = if spectra < *SPECTRA.start() as f64 {
            100.0
        } else {
            1.0 - spectra * spectrum_s / integration_s
        };
        // Long spectra take much memory, and short ones make many small jobs.
        libm::log(spectrum_s / wanted_s).abs()
            + unused
            + 0.15 * (bits - 16.0).max(0.0)
            + 0.03 * (bits - 15.0).abs()
    };
    choices.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("one subband is always a choice")
}

fn widths(max_width_hz: Option<f64>, spectrum_s: f64, length: usize) -> Result<usize, InputError> {
    // A line must be much narrower than the run of bins in which the noise is measured.
    let most = MAX_WIDTHS.min(length.ilog2() as usize - 3);
    let Some(hz) = max_width_hz else { return Ok(USUAL_WIDTHS.min(most)) };
    match libm::log2(hz * spectrum_s).round().max(0.0) as usize + 1 {
        widths if widths <= most => Ok(widths),
        _ => Err(Setting::MaxWidth.error(format!(
            "the most is {:.3} Hz at this resolution: for wider lines, choose a coarser one",
            f64::from(1 << (most - 1)) / spectrum_s
        ))),
    }
}
