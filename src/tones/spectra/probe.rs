//! Reads a few pieces of a filterbank, to learn what its header does not say.

use crate::compute::statistics::median;
use crate::error::Error;
use crate::formats::spectra::{Filterbank, Reader};

/// The noise is looked at in this many places along the band, in pieces of this many bins.
const PLACES: usize = 3;
const PIECE_BINS: usize = 4096;
/// Bins this far apart have independent noise, but much the same level.
const INDEPENDENT_BINS: usize = 5;
/// The noise is taken to be what the header implies, if it is within this factor of that.
const NEAR: f64 = 1.3;
/// A second product is a polarisation if it scatters by less than this many times the first's share of its mean.
const POLARISATION_SCATTER: f64 = 1.8;
/// Powers cannot be negative. If this share of the values is, their mean has been taken off.
const NEGATIVE_SHARE: f64 = 0.02;
/// A spike stands out by this many standard deviations, and its neighbours have under this share of its excess.
const SPIKE_DEVIATIONS: f32 = 5.0;
const SPIKE_LEAKAGE: f32 = 0.02;
/// A spike is compared with this many bins on each side, and is looked for in this many coarse channels.
const SPIKE_REACH: usize = 4;
const SPIKE_PLACES: usize = 3;

#[derive(Clone, Debug)]
pub(in crate::tones) struct Probe {
    pub(super) filterbank: Filterbank,
    /// How many of the first products are polarisations, or 1 if the first is their sum.
    pub(super) polarisations: usize,
    /// How many independent powers a value is the mean of.
    pub(super) averaged: f64,
    /// What must be added to each value to make it a power.
    pub(super) offset: f32,
    /// The bins of a coarse channel, if there are any. Each has a spike in its centre.
    pub(super) coarse_bins: Option<usize>,
}

/// What the pieces of one product have in common.
struct Noise {
    mean: f64,
    deviation: f64,
    negative_share: f64,
}

/// A piece's values, with the rows that it is looked at in.
type Pieces = Vec<Vec<f32>>;

impl Probe {
    pub fn of(filterbank: Filterbank) -> Result<Self, Error> {
        let mut reader = Reader::new(&filterbank)?;
        let first = Noise::of(&filterbank, &mut reader, 0)?;
        let has_second_polarisation = match filterbank.shape.products {
            1 => false,
            2 => true,
            // Stokes Q scatters as much as I does, about a mean that is near 0.
            _ => Noise::of(&filterbank, &mut reader, 1)?.scatter() < POLARISATION_SCATTER * first.scatter(),
        };

        let transforms = (filterbank.row_s * filterbank.bin_hz).round().max(1.0);
        let has_lost_mean = first.negative_share > NEGATIVE_SHARE;
        let measured = if has_lost_mean { 2.0 * transforms } else { first.scatter().powi(-2) };
        let implied = [transforms, 2.0 * transforms]
            .into_iter()
            .find(|implied| (measured / implied).ln().abs() < NEAR.ln());
        let averaged =
            implied.unwrap_or(if measured.is_normal() { measured.clamp(1.0, 1e9) } else { transforms });
        // So many deviations keep every value above 0.
        let deviations = averaged.sqrt().max(10.0);
        let offset = if has_lost_mean { (deviations * first.deviation - first.mean) as f32 } else { 0.0 };

        let coarse_bins = match filterbank.coarse_bins {
            None => spacing_of_spikes(&filterbank, &mut reader, averaged.sqrt().recip() as f32, offset)?,
            stated => stated,
        };
        drop(reader);
        let polarisations = if has_second_polarisation { 2 } else { 1 };
        Ok(Self { filterbank, polarisations, averaged, offset, coarse_bins })
    }

    /// The bin in the centre of the lowest coarse channel. The others follow one channel apart.
    pub(super) fn lowest_spike(&self) -> Option<usize> {
        self.coarse_bins.map(|bins| self.filterbank.in_other_order(bins / 2) % bins)
    }

    /// Whether the only sign of a coarse channel is one spike in the middle of the band. That may be a true signal.
    pub(super) fn has_lone_spike(&self) -> bool {
        self.filterbank.coarse_bins.is_none() && self.coarse_bins == Some(self.filterbank.shape.bins)
    }
}

/// The same bins of the first, the middle and the last row.
fn pieces(
    filterbank: &Filterbank,
    reader: &mut Reader,
    product: usize,
    lowest: usize,
    bins: usize,
) -> Result<Pieces, Error> {
    let rows = filterbank.shape.rows;
    let piece = |row: usize| {
        let mut values = vec![0.0; bins];
        reader.read(row, product, lowest, &mut values)?;
        Ok(values)
    };
    [0, rows / 2, rows - 1].into_iter().map(piece).collect()
}

impl Noise {
    fn of(filterbank: &Filterbank, reader: &mut Reader, product: usize) -> Result<Self, Error> {
        let bins = filterbank.shape.bins;
        let count = PIECE_BINS.min(bins);
        let mut noises = Vec::new();
        for place in 0..PLACES {
            // The uneven steps keep the places from all being at the edges or the centres of coarse channels.
            let lowest = ((bins - count) as f64 * (0.17 + 0.31 * place as f64)) as usize;
            let pieces = pieces(filterbank, reader, product, lowest, count)?;
            noises.extend(
                pieces.into_iter().filter_map(|piece| Self::in_piece(piece, filterbank.has_true_zeros())),
            );
        }
        noises.sort_by(|a, b| a.scatter().total_cmp(&b.scatter()));
        let nothing = Self { mean: 0.0, deviation: 0.0, negative_share: 0.0 };
        Ok(if noises.is_empty() { nothing } else { noises.swap_remove(noises.len() / 2) })
    }

    /// `None` if nearly all of it has been flagged.
    fn in_piece(mut values: Vec<f32>, has_true_zeros: bool) -> Option<Self> {
        values.retain(|&value| value.is_finite() && (has_true_zeros || value != 0.0));
        let pairs = values.iter().zip(values.iter().skip(INDEPENDENT_BINS));
        let mut differences: Vec<f32> = pairs.map(|(lower, upper)| (upper - lower).abs()).collect();
        if differences.is_empty() {
            return None;
        }
        let mean_of =
            |values: &[f32]| values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64;
        let negative_share = values.iter().filter(|&&value| value < 0.0).count() as f64 / values.len() as f64;
        // Medians pass over carriers, but say little of values that have few steps. The factors hold for Gaussian noise.
        Some(if has_true_zeros {
            Self { mean: mean_of(&values), deviation: 0.886 * mean_of(&differences), negative_share }
        } else {
            Self {
                mean: median(&mut values).into(),
                deviation: 1.048 * f64::from(median(&mut differences)),
                negative_share,
            }
        })
    }

    fn scatter(&self) -> f64 {
        self.deviation / self.mean.abs()
    }
}

/// The fewest bins that divide the band into channels which each have a spike in the centre. `deviation` is that of the noise,
/// over its mean once `offset` has been added.
fn spacing_of_spikes(
    filterbank: &Filterbank,
    reader: &mut Reader,
    deviation: f32,
    offset: f32,
) -> Result<Option<usize>, Error> {
    let bins = filterbank.shape.bins;
    let lesser = (1..=bins.isqrt()).filter(|&divisor| bins.is_multiple_of(divisor));
    let mut divisors: Vec<usize> = lesser.flat_map(|divisor| [divisor, bins / divisor]).collect();
    divisors.retain(|&divisor| divisor > 2 * SPIKE_REACH + 1);
    divisors.sort_unstable();
    'spacings: for spacing in divisors {
        let places = SPIKE_PLACES.min(bins / spacing);
        let mut missing = 0;
        for channel in 0..places {
            let spike = filterbank.in_other_order(channel * spacing + spacing / 2);
            let pieces = pieces(filterbank, reader, 0, spike - SPIKE_REACH, 2 * SPIKE_REACH + 1)?;
            // One row may have been flagged, and one place.
            let rows_with_it = pieces.iter().filter(|piece| is_spike(piece, deviation, offset)).count();
            missing += usize::from(rows_with_it < 2);
            if 2 * missing >= places {
                continue 'spacings;
            }
        }
        return Ok(Some(spacing));
    }
    Ok(None)
}

/// Whether the middle value stands out alone. A tone would leak into its neighbours, unless it lay just on the bin.
fn is_spike(values: &[f32], deviation: f32, offset: f32) -> bool {
    let level = median(&mut values.to_vec());
    let least = SPIKE_DEVIATIONS * deviation * (level + offset);
    let excess = values[SPIKE_REACH] - level;
    let neighbour = values[SPIKE_REACH - 1].max(values[SPIKE_REACH + 1]) - level;
    excess > least && neighbour < least + SPIKE_LEAKAGE * excess
}
