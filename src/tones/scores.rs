//! What a track's sum means: how cells are scaled, how sums are compared, and what noise would give.
//!
//! A sum of m powers of noise, each with a mean of 1, has the distribution Gamma(m). A track's *score* is its sum less
//! m, over √m. Scores can be compared from one width to another. A sum over a [part](super::parts) of the integration has a
//! higher threshold, so its score is lowered by the difference, and one threshold serves a whole block.

use super::grid::Grid;
use super::leads::{self, LeadRules};
use super::parts::{Part, parts};
use crate::compute::statistics::{bisect, ln_chance_of_excess};

/// Neighbouring tracks share many cells. So noise gives as many hits as this share of the tracks would, if they were
/// independent. It is measured, by `tools/benchmarks/tones false-alarms`.
const INDEPENDENT_SHARE: f64 = 0.9;
/// The share of a narrow tone's power that its best track collects, on average.
const COLLECTED: f64 = 0.83;
/// The same in a filterbank's spectra, for a tone that is not smeared.
const COLLECTED_IN_LADDER: f64 = 0.7;
/// A tone's track must also beat the noise's best in its block, and so needs this much more than a lead's least score.
const LEAD_MARGIN: f32 = 0.25;
/// With this many standard deviations to spare, a tone is found 95% of the time.
const FOR_95: f64 = 1.645;
/// A back end's cell is the bits of a [compressed](Scale::compressed) power, shifted down by this much. That leaves this many steps up to
/// the knee, and as many for each doubling beyond it.
pub(super) const CELL_SHIFT: u32 = 15;
pub(super) const CELL_STEPS: f32 = (1 << (23 - CELL_SHIFT)) as f32;
pub(super) const MAX_CELL: u16 = 4095;
/// In a ladder, the mean of the noise is this cell on every rung, which is half-way to the knee.
pub(super) const PEDESTAL: u16 = CELL_STEPS as u16 / 2;

/// How many independent tracks there are in this much of the band, in one integration.
pub(super) fn tracks(grid: &Grid, band_hz: f64) -> f64 {
    let parts = parts(grid.spectra);
    let per_bin = |width: usize| {
        let drifts_of = |part: &Part| {
            (2 * grid.reach(width) + 1) as f64 / part.drift_step.max(grid.drift_step(width)) as f64
        };
        parts.iter().map(drifts_of).sum::<f64>() * grid.cells_per_bin() as f64 / grid.cell_step(width) as f64
    };
    let each_rate = band_hz / grid.bin_hz() * (0..grid.widths).map(per_bin).sum::<f64>();
    INDEPENDENT_SHARE * each_rate * grid.rates().count() as f64
}

/// The statistics of one grid, within a search that may have others.
#[derive(Clone, Debug)]
pub(super) struct Scores {
    pub grid: Grid,
    /// The independent tracks of the whole search.
    tracks: f64,
    /// How many hits noise should give in it.
    false_alarms: f64,
    pub parts: Vec<Part>,
    /// For each width, the score that makes a hit.
    pub thresholds: Vec<f32>,
    /// `handicaps[width][part]`: how much a part's scores are lowered.
    handicaps: Vec<Vec<f32>>,
    pub scale: Scale,
    pub leads: LeadRules,
    /// The least score of a lead, if the grid has any.
    pub lead_score: Option<f32>,
}

/// What a power counts for in a sum. Powers are those of a bin, with the polarisations added.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    /// Noise is never lower. Cells are counted from here, so that their steps are fine however many powers were averaged.
    pub floor: f32,
    /// A power counts in full up to this far above the floor, which neither noise nor a faint tone reaches. Beyond, it counts as
    /// its logarithm, so that crossing a carrier adds little to a track.
    pub knee: f32,
}

impl Scores {
    pub fn new(grid: Grid, tracks: f64, false_alarms: f64) -> Self {
        let mut scores = Self {
            grid,
            tracks: tracks.max(1.0),
            false_alarms,
            parts: parts(grid.spectra),
            thresholds: Vec::new(),
            handicaps: Vec::new(),
            scale: Scale { floor: 0.0, knee: 0.0 },
            leads: LeadRules::new(grid, tracks.max(1.0), false_alarms),
            lead_score: None,
        };
        for width in 0..grid.widths {
            let of_parts: Vec<f32> = (0..scores.parts.len())
                .map(|part| scores.threshold(scores.independent_terms(width, part)))
                .collect();
            scores.thresholds.push(of_parts[0]);
            scores.handicaps.push(of_parts.iter().map(|threshold| threshold - of_parts[0]).collect());
        }
        let terms = grid.terms(0);
        let is_lead =
            |score: f64| ln_chance_of_excess(terms, score * terms.sqrt()) <= scores.leads.ln_lead_chance;
        let lead_score = scores.leads.steps.first().map(|_| bisect(1.0..100.0, is_lead) as f32);
        Self { scale: scores.best_scale(), lead_score, ..scores }
    }

    /// The same search, in a subband whose noise is not the usual.
    pub fn on_grid(&self, grid: Grid) -> Self {
        Self::new(grid, self.tracks, self.false_alarms)
    }

    fn best_scale(&self) -> Scale {
        if self.grid.ladder.is_some() {
            let mean = self.grid.powers_in_bin();
            let each_side = 8.0 * mean.sqrt() + 10.0;
            return Scale { floor: (mean - each_side) as f32, knee: 2.0 * each_side as f32 };
        }
        let at_threshold = self.sum(0, 0, self.thresholds[0]) / self.grid.terms(0);
        Scale { floor: 0.0, knee: (7.0 * at_threshold as f32 + 4.0).max(16.0) }
    }

    /// By how many standard deviations a sum of this many powers must stand out.
    fn threshold(&self, terms: f64) -> f32 {
        // Below 3, sums are so common that they would be neither rare nor independent.
        bisect(3.0..100.0, |score| self.is_hit(self.ln_false_alarms(terms, score * terms.sqrt()))) as f32
    }

    /// How many powers a track adds up in one part.
    pub fn terms(&self, width: usize, part: usize) -> f64 {
        (self.parts[part].spectra.len() << width) as f64 * self.grid.powers_in_bin()
    }

    /// How many independent powers would scatter as much as those.
    fn independent_terms(&self, width: usize, part: usize) -> f64 {
        self.terms(width, part) / self.grid.spread(1 << width)
    }

    fn deviation(&self, width: usize, part: usize) -> f64 {
        (self.terms(width, part) * self.grid.spread(1 << width)).sqrt()
    }

    pub fn of_sum(&self, width: usize, part: usize, sum: f64) -> f32 {
        ((sum - self.terms(width, part)) / self.deviation(width, part)) as f32 - self.handicaps[width][part]
    }

    fn sum(&self, width: usize, part: usize, score: f32) -> f64 {
        self.terms(width, part) + f64::from(score + self.handicaps[width][part]) * self.deviation(width, part)
    }

    /// The logarithm of how many tracks of noise in the whole search would reach this score.
    pub fn ln_false_alarms_of_score(&self, width: usize, part: usize, score: f32) -> f64 {
        let terms = self.independent_terms(width, part);
        self.ln_false_alarms(terms, f64::from(score + self.handicaps[width][part]) * terms.sqrt())
    }

    /// The same for a sum of this many independent powers that is this far above its mean.
    pub fn ln_false_alarms(&self, terms: f64, excess: f64) -> f64 {
        libm::log(self.tracks) + ln_chance_of_excess(terms, excess)
    }

    pub fn is_hit(&self, ln_false_alarms: f64) -> bool {
        ln_false_alarms <= libm::log(self.false_alarms)
    }

    /// The mean power, over that of the noise in a bin, of a line of this many bins that is just at the threshold.
    pub fn least_power(&self, bins: f64) -> f64 {
        f64::from(self.thresholds[0]) * (bins * self.grid.spread(bins as usize) / self.grid.terms(0)).sqrt()
    }

    /// The same for a line that keeps its power in spectra up to `joined` times as long.
    pub fn least_joined_power(&self, joined: usize) -> f64 {
        self.least_followed_power(joined, 0.0)
    }

    /// The C/N0 at which 95% of narrow, stable tones are found.
    pub fn faintest_cn0_hz(&self) -> f64 {
        self.least_stacked_power().min(self.least_followed_power(usize::MAX, FOR_95)) * self.grid.bin_hz()
    }

    /// How many times that a narrow tone needs if its phase strays. It is present if leads are followed up.
    pub fn follow_up_gain(&self) -> Option<f64> {
        self.lead_score.map(|_| self.least_stacked_power() * self.grid.bin_hz() / self.faintest_cn0_hz())
    }

    /// The power at which the first stage alone finds 95% of narrow tones.
    fn least_stacked_power(&self) -> f64 {
        let collected = if self.grid.ladder.is_some() { COLLECTED_IN_LADDER } else { COLLECTED };
        self.power_for_score(self.thresholds[0], FOR_95) / collected
    }

    /// The power at which a tone is both a lead and a hit in one of the steps up to `joined`, with this many standard
    /// deviations to spare. It is infinite if there is no such step.
    fn least_followed_power(&self, joined: usize, deviations: f64) -> f64 {
        let Some(lead_score) = self.lead_score else { return f64::INFINITY };
        let as_lead = self.power_for_score(lead_score + LEAD_MARGIN, deviations) / COLLECTED;
        let in_step = |step| excess_for(self.leads.least_excess(step), self.leads.terms(step), deviations);
        let steps = self.leads.steps.iter().filter(|step| step.joined <= joined);
        let excess = steps.map(in_step).fold(f64::INFINITY, f64::min);
        as_lead.max(excess / leads::COLLECTED / self.grid.terms(0))
    }

    /// The power in each term of a narrow track, at which it reaches a score with this many standard deviations to spare.
    fn power_for_score(&self, score: f32, deviations: f64) -> f64 {
        let terms = self.grid.terms(0);
        excess_for(f64::from(score) * terms.sqrt(), terms, deviations) / terms
    }
}

/// What a tone must add to a sum of this many powers on average, to add `least` with this many standard deviations to spare.
/// It also raises the sum's variance by twice as much.
fn excess_for(least: f64, terms: f64, deviations: f64) -> f64 {
    let square = deviations * deviations;
    least + square + deviations * (terms + 2.0 * least + square).sqrt()
}

impl Scale {
    /// The bits of 1 + power / knee rise in a straight line up to the knee, and then by as much again for each doubling.
    pub fn compressed(self, power: f32) -> f32 {
        let bits = (1.0 + (power - self.floor).max(0.0) / self.knee).to_bits() - 1f32.to_bits();
        self.floor + bits.min(u32::from(MAX_CELL) << CELL_SHIFT) as f32 * (self.knee / (1 << 23) as f32)
    }
}
