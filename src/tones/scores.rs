//! What a track's sum means: how cells are scaled, how sums are compared, and what noise would give.
//!
//! A sum of m powers of noise, each with a mean of 1, has the distribution Gamma(m). A track's *score* is its sum less
//! m, over √m. Scores can be compared from one width to another.

use super::grid::Grid;
use crate::compute::statistics::ln_q;

/// Neighbouring tracks share many cells. So noise gives as many hits as this share of the tracks would, if they were
/// independent. It is measured, by `tools/benchmarks/tones false-alarms`.
const INDEPENDENT_SHARE: f64 = 0.9;
/// The share of a narrow tone's power that its best track collects, on average.
const COLLECTED: f64 = 0.83;
/// A back end's cell is the bits of a [`compressed`] power, shifted down by this much. That leaves this many steps up to
/// the knee, and as many for each doubling beyond it.
pub(super) const CELL_SHIFT: u32 = 15;
pub(super) const CELL_STEPS: f32 = (1 << (23 - CELL_SHIFT)) as f32;
pub(super) const MAX_CELL: u16 = 4095;

/// How many independent tracks there are in this much of the band, in one integration.
pub(super) fn tracks(grid: &Grid, band_hz: f64) -> f64 {
    let per_bin = |width: usize| (2 * grid.reach(width) + 1) as f64 * 2.0 / f64::from(1 << width);
    let each_rate = band_hz / grid.bin_hz() * (0..grid.widths).map(per_bin).sum::<f64>();
    INDEPENDENT_SHARE * each_rate * grid.rates().count() as f64
}

/// The statistics of one grid, within a search that may have others.
#[derive(Clone, Debug)]
pub(super) struct Scores {
    grid: Grid,
    /// The independent tracks of the whole search.
    tracks: f64,
    /// For each width, the score that makes a hit.
    pub thresholds: Vec<f32>,
    /// A cell's power counts in full up to this, which neither noise nor a faint tone reaches. Beyond, it counts as its
    /// logarithm, so that crossing a carrier adds little to a track.
    pub knee: f32,
}

impl Scores {
    pub fn new(grid: Grid, tracks: f64, false_alarms: f64) -> Self {
        let mut scores = Self { grid, tracks: tracks.max(1.0), thresholds: Vec::new(), knee: 0.0 };
        scores.thresholds = (0..grid.widths).map(|width| scores.threshold(width, false_alarms)).collect();
        let at_threshold = scores.sum(0, scores.thresholds[0]) / grid.terms(0);
        Self { knee: (7.0 * at_threshold as f32 + 4.0).max(16.0), ..scores }
    }

    /// The score at which noise gives this many false alarms, by bisection.
    fn threshold(&self, width: usize, false_alarms: f64) -> f32 {
        // Below this, sums are so common that they would be neither rare nor independent.
        let mut low = 3.0;
        let mut high = 100.0;
        for _ in 0..24 {
            let middle = 0.5 * (low + high);
            if self.false_alarms(width, middle) > false_alarms {
                low = middle;
            } else {
                high = middle;
            }
        }
        high
    }

    pub fn of_sum(&self, width: usize, sum: f64) -> f32 {
        let terms = self.grid.terms(width);
        ((sum - terms) / terms.sqrt()) as f32
    }

    pub fn sum(&self, width: usize, score: f32) -> f64 {
        let terms = self.grid.terms(width);
        terms + f64::from(score) * terms.sqrt()
    }

    /// How many hits as strong noise alone would give in the whole search. The score must be over 1.
    pub fn false_alarms(&self, width: usize, score: f32) -> f64 {
        self.tracks * libm::exp(self.ln_chance(width, score).into())
    }

    /// The logarithm of the chance that one track of noise reaches a score.
    pub fn ln_chance(&self, width: usize, score: f32) -> f32 {
        ln_q(self.grid.terms(width) as f32, self.sum(width, score) as f32)
    }

    /// The mean power, over that of the noise in a bin, of a line of this many bins that is just at the threshold.
    pub fn least_power(&self, bins: f64) -> f64 {
        f64::from(self.thresholds[0]) * (bins / self.grid.terms(0)).sqrt()
    }

    /// The C/N0 at which 95% of narrow tones are found.
    pub fn faintest_cn0_hz(&self) -> f64 {
        const DEVIATIONS: f64 = 1.645;
        let terms = self.grid.terms(0);
        let threshold = f64::from(self.thresholds[0]);
        // A tone of power p in each term also raises the sum's variance by a factor of 1 + 2p.
        let mut power: f64 = 0.0;
        for _ in 0..20 {
            power = (threshold + DEVIATIONS * (1.0 + 2.0 * power).sqrt()) / terms.sqrt();
        }
        power / COLLECTED * self.grid.bin_hz()
    }
}

/// What a power counts for in a sum. The bits of 1 + power / knee rise in a straight line up to the knee, and then by as
/// much again for each doubling.
pub(super) fn compressed(power: f32, knee: f32) -> f32 {
    let bits = (1.0 + power / knee).to_bits() - 1f32.to_bits();
    bits.min(u32::from(MAX_CELL) << CELL_SHIFT) as f32 * (knee / (1 << 23) as f32)
}
