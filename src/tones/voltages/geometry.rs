//! How a channel is cut into subbands and spectra, and how that follows from the options.

use std::ops::RangeInclusive;

use crate::band::{FLAT_MARGIN, HOP, Subbands};
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::fft::padded;
use crate::error::{InputError, Setting};
use crate::sky::astrometry::CURVATURE;
use crate::tones::geometry::Geometry;
use crate::tones::grid::{Grid, RATE_STEP_BINS};
use crate::tones::options::{STRETCH, ToneOptions};

/// 128 spectra in the 293 s of a Breakthrough Listen scan.
const USUAL_SPECTRUM_S: f64 = 2.29;
const FEWEST_USUAL_SPECTRA: f64 = 8.0;
const SPECTRA: RangeInclusive<usize> = 2..=1024;
const LENGTHS: RangeInclusive<usize> = 64..=*padded::LENGTHS.end();
/// A last piece of fewer of a subband's samples is lost in the fade at the recording's end anyway.
pub(super) const FADED_SAMPLES: usize = 32;
const MAX_SUBBANDS: usize = 1 << 14;
const USUAL_WIDTHS: usize = 4;
const MAX_WIDTHS: usize = 6;
const MAX_FASTEST_RATE: f64 = 1e4;

/// The facts about an unbroken stretch of a recording that its geometry depends on.
#[derive(Clone, Copy)]
pub(super) struct RecordingShape {
    pub channel_rate_hz: f64,
    pub is_complex: bool,
    pub polarisations: usize,
    pub duration_s: f64,
    pub highest_hz: f64,
}

/// The times that the options ask for, or their defaults.
#[derive(Clone, Copy)]
struct WantedTimes {
    integration_s: f64,
    spectrum_s: f64,
    /// The integration is the whole recording, so its last spectrum may reach past the end.
    is_whole: bool,
}

/// One way to divide a channel.
#[derive(Clone, Copy)]
struct Division {
    subbands: Subbands,
    length: usize,
}

/// How far the Earth's turning can take a tone from the best straight line, either way.
pub(super) fn curvature_hz(frequency_hz: f64, integration_s: f64) -> f64 {
    CURVATURE * frequency_hz * integration_s * integration_s / 16.0
}

impl Geometry {
    /// Fails if the options cannot be met in a recording of this shape.
    pub(super) fn choose(shape: RecordingShape, options: &ToneOptions) -> Result<Self, InputError> {
        let wanted = WantedTimes::of(shape, options)?;
        // A tone that drifts faster crosses the whole channel.
        let max_drift = options.max_drift_hz_per_s.min(shape.channel_rate_hz / wanted.integration_s);
        // A tone belongs to the subband that it is in half-way through, and must stay in its flat part.
        let least_width_hz = (max_drift * wanted.integration_s / 2.0 + 4.0 / wanted.spectrum_s) / FLAT_MARGIN;
        let most_subbands = ((shape.channel_rate_hz / least_width_hz) as usize).clamp(1, MAX_SUBBANDS);
        let division = Division::best(shape, most_subbands, wanted);
        let spectrum_s = division.spectrum_s();
        let spectra = division.spectra_for(wanted);
        wanted.check(division, shape, options)?;

        let drift_bins = max_drift * spectrum_s * spectrum_s;
        let drift_left_cells = (2.0 * drift_bins).min(RATE_STEP_BINS.into());
        let grid = Grid {
            spectrum_s,
            length: division.length,
            spectra,
            polarisations: shape.polarisations,
            fastest_rate: fastest_rate(drift_bins)?,
            reach_cells: (drift_left_cells * (spectra - 1) as f64).ceil() as usize,
            widths: widths(options.max_width_hz, spectrum_s, division.length)?,
            bulge_bins: 2.0 * curvature_hz(shape.highest_hz, spectra as f64 * spectrum_s) * spectrum_s,
            ladder: None,
        };
        Ok(Self { subbands: division.subbands, grid })
    }

    /// The samples of one subband in a *chunk*, which is the stretch of time that one thread cuts. A chunk of a wide
    /// channel is shorter, to keep it near 10 MiB.
    pub(super) fn chunk_samples(&self) -> usize {
        HOP * (2048 / self.subbands.count).clamp(1, 16)
    }

    /// The room that a subband takes in one polarisation, when it is stored in whole chunks.
    pub(super) fn stored_samples(&self) -> usize {
        self.grid.samples().next_multiple_of(self.chunk_samples())
    }
}

/// What a grid means for samples.
impl Grid {
    /// A subband's samples in one integration and polarisation.
    pub(super) fn samples(&self) -> usize {
        self.spectra * self.length
    }

    /// The same samples in spectra that are this many times shorter.
    pub(super) fn shortened(&self, shortening: usize) -> Self {
        Self {
            spectrum_s: self.spectrum_s / shortening as f64,
            length: self.length / shortening,
            spectra: self.spectra * shortening,
            ..*self
        }
    }

    /// The dechirping phase at a spectrum's sample n is this times n², in units of 2⁻⁶⁴ turn.
    pub(super) fn chirp_phase(&self, rate: i32) -> u64 {
        (i64::from(RATE_STEP_BINS * rate) as u64) << (63 - 2 * self.length.ilog2())
    }

    /// The noise is measured in runs of this many bins. A chirp must move power by only a small part of one.
    pub(super) fn level_bins(&self) -> usize {
        let swept = (RATE_STEP_BINS * self.fastest_rate) as usize;
        (4 * swept).next_power_of_two().max(512).max(self.length / ROW_LENGTH).min(self.length)
    }

    /// How many such runs a spectrum has.
    pub(super) fn level_count(&self) -> usize {
        self.length / self.level_bins()
    }

    /// Whether the SIMD and OpenCL back ends have transforms of its length.
    pub fn has_fast_transforms(&self) -> bool {
        padded::LENGTHS.contains(&self.length)
    }
}

impl WantedTimes {
    fn of(shape: RecordingShape, options: &ToneOptions) -> Result<Self, InputError> {
        let is_whole = shape.duration_s <= STRETCH * options.longest_integration_s();
        let integration_s = if is_whole { shape.duration_s } else { options.longest_integration_s() };
        let most_spectra = *SPECTRA.end() as f64;
        let Some(resolution_hz) = options.resolution_hz else {
            let straight_s = 0.5 / curvature_hz(shape.highest_hz, integration_s);
            let usual_s = USUAL_SPECTRUM_S.min(straight_s).min(integration_s / FEWEST_USUAL_SPECTRA);
            return Ok(Self {
                integration_s,
                spectrum_s: usual_s.max(integration_s / most_spectra),
                is_whole,
            });
        };
        let spectra = integration_s * resolution_hz;
        let longest_s = most_spectra / resolution_hz;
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
        let is_whole = is_whole && integration_s <= longest_s;
        Ok(Self { integration_s: integration_s.min(longest_s), spectrum_s: resolution_hz.recip(), is_whole })
    }

    /// Fails if a division is of no use, or far from what the caller has asked for.
    fn check(
        self,
        division: Division,
        shape: RecordingShape,
        options: &ToneOptions,
    ) -> Result<(), InputError> {
        let integration_s = self.integration_s;
        let spectrum_s = division.spectrum_s();
        let spectra = division.spectra_in(integration_s);
        if spectra < *SPECTRA.start() {
            let field =
                if integration_s < shape.duration_s { Setting::Integration.name() } else { "samples" };
            let least_s = *SPECTRA.start() as f64 * spectrum_s;
            let cause = format!("{integration_s:.3e} s are too short: two spectra take {least_s:.3e} s");
            return Err(InputError::new(field, cause));
        }
        if options.resolution_hz.is_some() && !(0.66..1.5).contains(&(spectrum_s / self.spectrum_s)) {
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
        Ok(())
    }
}

impl Division {
    /// The one whose spectra last about as long as is wanted, and are quick to transform.
    fn best(shape: RecordingShape, most_subbands: usize, wanted: WantedTimes) -> Self {
        let RecordingShape { channel_rate_hz, is_complex, .. } = shape;
        let mut choices = Vec::new();
        for count in (1..=most_subbands).filter(|&count| has_only_small_factors(count)) {
            let subbands = Subbands { count, channel_rate_hz, is_complex };
            for bits in LENGTHS.start().ilog2()..=LENGTHS.end().ilog2() {
                choices.push(Self { subbands, length: 1 << bits });
            }
        }
        let best = choices.into_iter().min_by(|a, b| a.cost(wanted).total_cmp(&b.cost(wanted)));
        best.expect("one subband is always a choice")
    }

    fn spectrum_s(&self) -> f64 {
        self.length as f64 / self.subbands.rate_hz()
    }

    fn spectra_in(&self, integration_s: f64) -> usize {
        ((integration_s / self.spectrum_s()) as usize).min(*SPECTRA.end())
    }

    fn spectra_for(&self, wanted: WantedTimes) -> usize {
        if !wanted.is_whole {
            return self.spectra_in(wanted.integration_s);
        }
        let samples = (wanted.integration_s * self.subbands.rate_hz()) as usize;
        samples.saturating_sub(FADED_SAMPLES).div_ceil(self.length).min(*SPECTRA.end())
    }

    fn cost(&self, wanted: WantedTimes) -> f64 {
        const TOO_FEW_SPECTRA: f64 = 100.0;
        let spectrum_s = self.spectrum_s();
        let wrong_resolution = libm::log(spectrum_s / wanted.spectrum_s).abs();
        let ill_fitting = if self.spectra_in(wanted.integration_s) < *SPECTRA.start() {
            TOO_FEW_SPECTRA
        } else {
            (1.0 - self.spectra_for(wanted) as f64 * spectrum_s / wanted.integration_s).abs()
        };
        // Long spectra take much memory, and short ones make many small jobs.
        let bits = f64::from(self.length.ilog2());
        let too_long = 0.15 * (bits - 16.0).max(0.0);
        let off_quickest = 0.03 * (bits - 15.0).abs();
        wrong_resolution + ill_fitting + too_long + off_quickest
    }
}

/// Whether a number has no prime factor but 2, 3 and 5, so that an FFT of that length is quick.
fn has_only_small_factors(mut number: usize) -> bool {
    for factor in [2, 3, 5] {
        while number.is_multiple_of(factor) {
            number /= factor;
        }
    }
    number == 1
}

/// The number of the fastest chirp rate that is needed for a drift of this many bins in a spectrum.
fn fastest_rate(drift_bins: f64) -> Result<i32, InputError> {
    let fastest = (drift_bins / f64::from(RATE_STEP_BINS) - 0.5).ceil().max(0.0);
    if fastest > MAX_FASTEST_RATE {
        return Err(Setting::MaxDrift.error(format!(
            "needs {} chirp rates at this resolution, and the limit is {}",
            2.0 * fastest + 1.0,
            2.0 * MAX_FASTEST_RATE + 1.0
        )));
    }
    Ok(fastest as i32)
}

fn widths(max_width_hz: Option<f64>, spectrum_s: f64, length: usize) -> Result<usize, InputError> {
    // A line must be much narrower than the run of bins in which the noise is measured.
    let most = MAX_WIDTHS.min(length.ilog2() as usize - 3);
    let Some(hz) = max_width_hz else { return Ok(USUAL_WIDTHS.min(most)) };
    let widths = libm::log2(hz * spectrum_s).round().max(0.0) as usize + 1;
    if widths > most {
        return Err(Setting::MaxWidth.error(format!(
            "the most is {:.3} Hz at this resolution: for wider lines, choose a coarser one",
            f64::from(1 << (most - 1)) / spectrum_s
        )));
    }
    Ok(widths)
}
