//! Measures how a channel's noise varies with frequency, apart from the carriers in it.

use std::f64::consts::PI;
use std::ops::Range;

use num_complex::{Complex32, Complex64};
use rustfft::Fft;

use super::bank::BlockBuffer;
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
pub(super) struct ProbeSums {
    noise: Vec<f32>,
    /// The most that any one probe has added to that.
    loudest: Vec<f32>,
    carriers: Vec<f32>,
    /// All power that is not a carrier's, of which `noise` lacks a few percent.
    quiet_power: f64,
    weight: f64,
    levels: Vec<ProbeLevel>,
}

/// One block that has been measured.
pub(super) struct Probe {
    level: ProbeLevel,
    /// The power in each cell, with [`NEIGHBOUR`] more at each end, from round the circle of frequencies.
    powers: Vec<f32>,
}

struct ProbeLevel {
    /// The mean of a probe's samples, and their power about that.
    mean: Complex64,
    power: f64,
    /// The share of its block that is not lost.
    share: f32,
}

impl NoiseShape {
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

pub(super) fn hann_window(length: usize) -> Vec<f32> {
    (0..length).map(|at| libm::sin(PI * at as f64 / length as f64).powi(2) as f32).collect()
}

/// Measures the block that starts at a subband's sample `first`, unless all of it is lost.
pub(super) fn take_probe(
    input: &mut Input,
    first: i64,
    hann: &[f32],
    forward: &dyn Fft<f32>,
    buffer: &mut BlockBuffer,
) -> Result<Option<Probe>, Error> {
    let losses = input.read(first, &mut buffer.values)?;
    let weights = losses.as_ref().map(|losses| losses.weights.as_slice());
    let Some(level) = apply_window(&mut buffer.values, hann, weights) else { return Ok(None) };
    buffer.transform(forward);
    let power =
        |cell: &[Complex32; CELL_BINS]| level.share * cell.iter().map(Complex32::norm_sqr).sum::<f32>();
    let cells = buffer.values.as_chunks().0;
    let wrapped = cells[cells.len() - NEIGHBOUR..].iter().chain(cells).chain(&cells[..NEIGHBOUR]);
    Ok(Some(Probe { powers: wrapped.map(power).collect(), level }))
}

/// Takes the mean out of a block, applies the window, and scales it to an energy of 1, unless nothing is left of it.
fn apply_window(block: &mut [Complex32], hann: &[f32], weights: Option<&[f32]>) -> Option<ProbeLevel> {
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
    let share = (window_energy / (0.375 * block.len() as f64)) as f32;
    Some(ProbeLevel { mean: sum / area, power: energy / window_energy, share })
}

impl ProbeSums {
    /// For blocks of this many samples.
    pub fn new(length: usize) -> Self {
        let zeros = vec![0.0; length / CELL_BINS];
        Self {
            noise: zeros.clone(),
            loudest: zeros.clone(),
            carriers: zeros,
            quiet_power: 0.0,
            weight: 0.0,
            levels: Vec::new(),
        }
    }

    pub fn add(&mut self, Probe { level, powers }: Probe) {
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
        self.weight += f64::from(level.share);
        self.levels.push(level);
    }

    pub fn shape(mut self, leaves_out_loudest: bool) -> NoiseShape {
        let length = self.noise.len() * CELL_BINS;
        if leaves_out_loudest && self.levels.len() >= FEWEST_TO_TRIM {
            self.noise.iter_mut().zip(&self.loudest).for_each(|(noise, loudest)| *noise -= loudest);
        }
        if self.levels.is_empty() {
            return NoiseShape {
                noise: vec![length as f32; self.noise.len()],
                carriers: self.carriers,
                offset: Complex32::ZERO,
                scale: 1.0,
            };
        }
        self.levels.sort_by(|a, b| a.power.total_cmp(&b.power));
        let count = self.levels.len() as f64;
        let power = self.levels[self.levels.len() / 2].power;
        let mean = self.levels.iter().map(|level| level.mean).sum::<Complex64>() / count;
        let scatter = self.levels.iter().map(|level| (level.mean - mean).norm_sqr()).sum::<f64>() / count;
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
