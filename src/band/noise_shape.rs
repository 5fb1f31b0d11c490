//! Measures how a channel's noise varies with frequency, apart from the carriers in it.

use std::f64::consts::PI;
use std::ops::Range;

use num_complex::{Complex32, Complex64};
use rustfft::Fft;

use super::input::Input;
use super::subbands::{BLOCK, CELL_BINS, HOP};
use crate::compute::complex::{double, single};
use crate::compute::statistics::median;
use crate::error::Error;

/// One block in this many is measured. The errors that this leaves are too small to give an autocorrelation.
const BLOCKS_PER_PROBE: u64 = 4;
/// A short span gets this many probes, or as many as it holds.
const MIN_PROBES: u64 = 64;
/// With fewer probes than this, none is left out.
const FEWEST_TO_TRIM: usize = 16;
/// A cell is compared with the two that are this far from it, which no one tone reaches as well.
const NEIGHBOUR: usize = 4;
/// A cell of this many times the higher of those two is left out of the noise. Noise alone does that in a few
/// cells of a hundred, evenly over the band.
const MAY_BE_TONE: f32 = 3.0;
/// A cell of this many times the higher of the two is counted as a carrier.
const IS_TONE: f32 = 10.0;
/// The noise is the median of the cells up to this far away. A median keeps a filter's edge sharp.
const MEDIAN_REACH: usize = 5;
/// A cell whose logarithm is further than this from that median lies on the other side of an edge.
const OTHER_SIDE: f32 = 1.0;
/// Where the noise is smooth, it is averaged over the first of these reaches that fits it.
const SMOOTHING_REACHES: [usize; 2] = [48, 12];
/// An average fits while it is within this many standard deviations of the median.
const FITS: f32 = 4.5;

/// A channel's spectrum, in cells from 0 Hz round to just below it. Powers are those of one bin of a block.
pub(super) struct NoiseShape {
    pub noise: Vec<f32>,
    pub carriers: Vec<f32>,
    /// The samples' mean, if it is steady and clear of the noise. Otherwise it is 0.
    pub offset: Complex32,
    /// Samples times this have a mean power of about 1, which keeps all powers within single precision.
    pub scale: f32,
}

/// Sums over the probes. Each probe is scaled to a power of 1, so that a burst does not outweigh the others.
struct Sums {
    noise: Vec<f32>,
    /// The most that any one probe has added to that.
    loudest: Vec<f32>,
    carriers: Vec<f32>,
    /// All power that is not a carrier's, of which `noise` lacks a few percent.
    quiet_power: f64,
    weight: f64,
    probes: Vec<Probe>,
}

/// The mean of one probe's samples, and their power about that.
struct Probe {
    mean: Complex64,
    power: f64,
}

impl NoiseShape {
    /// `probes` are the first samples of the blocks to measure. `block` is scratch space of the FFT's length.
    pub fn measure(
        input: &mut Input,
        probes: impl Iterator<Item = i64>,
        leaves_out_loudest: bool,
        fft: &dyn Fft<f32>,
        [block, scratch]: [&mut [Complex32]; 2],
        check_cancel: &dyn Fn() -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let length = block.len();
        let cells = length / CELL_BINS;
        let hann: Vec<f32> =
            (0..length).map(|at| libm::sin(PI * at as f64 / length as f64).powi(2) as f32).collect();
        let mut sums = Sums {
            noise: vec![0.0; cells],
            loudest: vec![0.0; cells],
            carriers: vec![0.0; cells],
            quiet_power: 0.0,
            weight: 0.0,
            probes: Vec::new(),
        };
        for first in probes {
            check_cancel()?;
            let losses = input.read(first, block)?;
            let weights = losses.as_ref().map(|losses| losses.weights.as_slice());
            if let Some(share) = sums.window(block, &hann, weights) {
                fft.process_with_scratch(block, scratch);
                sums.add(block, share);
            }
        }
        if leaves_out_loudest && sums.probes.len() >= FEWEST_TO_TRIM {
            sums.noise.iter_mut().zip(&sums.loudest).for_each(|(noise, loudest)| *noise -= loudest);
        }
        Ok(sums.finish(length))
    }

    pub fn count_offset_as_carrier(&mut self) {
        let length = (self.noise.len() * CELL_BINS) as f32;
        self.carriers[0] += (self.offset * self.scale).norm_sqr() * length * length / CELL_BINS as f32;
        self.offset = Complex32::ZERO;
    }
}

/// Where the probes start. They are not evenly spaced, so that no tone has the same phase in them all.
pub(super) fn probe_starts(span: &Range<u64>, most: u64) -> impl Iterator<Item = i64> {
    const GOLDEN: f64 = 0.618_033_988_749_895;
    let length = span.end - span.start;
    let count = (length / HOP as u64 / BLOCKS_PER_PROBE)
        .max(MIN_PROBES.min(length.div_ceil(BLOCK as u64 / 2)))
        .min(most);
    (0..count).map(move |probe| {
        let middle = (probe as f64 + (0.5 + (probe * probe) as f64 * GOLDEN).fract()) / count as f64;
        (span.start as f64 + middle * length as f64) as i64 - BLOCK as i64 / 2
    })
}

impl Sums {
    /// Takes the mean out of a block, applies the window, and scales it to an energy of 1. Gives the share of the
    /// block that is not lost, unless nothing is left.
    fn window(&mut self, block: &mut [Complex32], hann: &[f32], weights: Option<&[f32]>) -> Option<f32> {
        let weight = |at: usize| weights.map_or(1.0, |weights| weights[at]);
        let mut sum = Complex64::ZERO;
        let mut area = 0.0;
        let mut window_energy = 0.0;
        for (at, (&sample, &hann)) in block.iter().zip(hann).enumerate() {
            let window = f64::from(hann * weight(at));
            sum += double(sample * hann);
            area += window;
            window_energy += window * window;
        }
        let mean = single(sum / area);
        let mut energy = 0.0;
        for (at, (sample, &hann)) in block.iter_mut().zip(hann).enumerate() {
            *sample = (*sample - mean * weight(at)) * hann;
            energy += double(*sample).norm_sqr();
        }
        let scale = Some(energy.sqrt().recip() as f32).filter(|scale| scale.is_finite())?;
        block.iter_mut().for_each(|sample| *sample *= scale);
        self.probes.push(Probe { mean: sum / area, power: energy / window_energy });
        Some((window_energy / (0.375 * block.len() as f64)) as f32)
    }

    fn add(&mut self, spectrum: &[Complex32], weight: f32) {
        let power =
            |cell: &[Complex32; CELL_BINS]| weight * cell.iter().map(Complex32::norm_sqr).sum::<f32>();
        let cells = spectrum.as_chunks().0;
        let wrapped = cells[cells.len() - NEIGHBOUR..].iter().chain(cells).chain(&cells[..NEIGHBOUR]);
        let powers: Vec<f32> = wrapped.map(power).collect();
        let sums = self.noise.iter_mut().zip(&mut self.loudest).zip(&mut self.carriers);
        for (((noise, loudest), carriers), around) in sums.zip(powers.windows(2 * NEIGHBOUR + 1)) {
            let below = around[0];
            let own = around[NEIGHBOUR];
            let above = around[2 * NEIGHBOUR];
            let without =
                |limit: f32| if own > limit * below.max(above) { 0.5 * (below + above) } else { own };
            *noise += without(MAY_BE_TONE);
            *loudest = loudest.max(without(MAY_BE_TONE));
            *carriers += own - without(IS_TONE);
            self.quiet_power += f64::from(without(IS_TONE));
        }
        self.weight += f64::from(weight);
    }

    fn finish(mut self, length: usize) -> NoiseShape {
        if self.probes.is_empty() {
            return NoiseShape {
                noise: vec![length as f32; self.noise.len()],
                carriers: self.carriers,
                offset: Complex32::ZERO,
                scale: 1.0,
            };
        }
        self.probes.sort_by(|a, b| a.power.total_cmp(&b.power));
        let count = self.probes.len() as f64;
        let power = self.probes[self.probes.len() / 2].power;
        let mean = self.probes.iter().map(|probe| probe.mean).sum::<Complex64>() / count;
        let scatter = self.probes.iter().map(|probe| (probe.mean - mean).norm_sqr()).sum::<f64>() / count;
        let is_steady = mean.norm_sqr() * count > 20.0 * scatter.max(power / length as f64);

        let per_bin = (length as f64 / CELL_BINS as f64 / self.weight) as f32;
        let left_out =
            (self.quiet_power / self.noise.iter().map(|&noise| f64::from(noise)).sum::<f64>()) as f32;
        let mut carriers: Vec<f32> = self.carriers.iter().map(|sum| sum * per_bin).collect();
        // A carrier next to the centre was taken out of each probe with its mean.
        carriers[0] += (scatter / power * (length * length / CELL_BINS) as f64) as f32;
        let logs: Vec<f32> = self
            .noise
            .iter()
            .map(|sum| libm::logf((sum * per_bin * left_out).max(f32::MIN_POSITIVE)))
            .collect();
        NoiseShape {
            noise: smoothed(&logs, self.weight).into_iter().map(libm::expf).collect(),
            carriers,
            offset: if is_steady { single(mean) } else { Complex32::ZERO },
            scale: power.sqrt().recip() as f32,
        }
    }
}

/// Smooths the logarithms of the cells as far as their shape allows, given how many probes they come from.
fn smoothed(logs: &[f32], probes: f64) -> Vec<f32> {
    let medians = around(logs, MEDIAN_REACH, median_on_own_side);
    // Under the window a cell is worth about two independent bins, and a median about two thirds of its cells.
    let deviation = (probes as f32 * (2 * MEDIAN_REACH + 1) as f32 * 4.0 / 3.0).sqrt().recip();
    let mut result = medians.clone();
    for reach in SMOOTHING_REACHES.into_iter().rev() {
        let means = around(&medians, reach, |near| near.iter().sum::<f32>() / near.len() as f32);
        let misfits: Vec<f32> =
            means.iter().zip(&medians).map(|(mean, median)| (mean - median).abs()).collect();
        let worst = around(&misfits, reach, |near| near.iter().copied().fold(0.0, f32::max));
        for ((result, mean), worst) in result.iter_mut().zip(means).zip(worst) {
            if worst < FITS * deviation {
                *result = mean;
            }
        }
    }
    result
}

/// The median of some cells' logarithms. Those that lie beyond a filter's sharp edge would pull it to one extreme of
/// the others, so it is taken again without them.
fn median_on_own_side(logs: &[f32]) -> f32 {
    let mut logs: [f32; 2 * MEDIAN_REACH + 1] = logs.try_into().expect("the reach fixes its length");
    let first = median(&mut logs);
    let is_alike = |log: &f32| (log - first).abs() <= OTHER_SIDE;
    if logs.iter().all(is_alike) {
        return first;
    }
    let mut alike: Vec<f32> = logs.into_iter().filter(is_alike).collect();
    if alike.is_empty() { first } else { median(&mut alike) }
}

/// Applies `combine` to the cells within `reach` of each, round the circle of frequencies.
fn around(cells: &[f32], reach: usize, combine: impl Fn(&[f32]) -> f32) -> Vec<f32> {
    [&cells[cells.len() - reach..], cells, &cells[..reach]]
        .concat()
        .windows(2 * reach + 1)
        .map(combine)
        .collect()
}
