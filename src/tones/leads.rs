//! Which tracks are followed up, and what their power in longer spectra means.
//!
//! Each step has the threshold that a whole search with its spectra would have. So following up only some tracks adds no
//! false alarm beyond those.

use super::follow_up::{Refinement, Series, Step, Steps, best_shift};
use super::grid::Grid;
use crate::compute::statistics::{bisect, ln_chance_of_excess};

/// Noise gives a block this many tracks that are high enough to be its lead.
const LEADS_IN_BLOCK: f64 = 1.0;
/// A lead is given up unless the first step makes it this much less likely in noise, as a logarithm. About one in a
/// hundred passes.
const LEAST_GAIN: f64 = 4.0;
/// A step counts as this many independent tracks for each of the first stage's, beside the factor that its finer grid gives.
/// The steps then add few false alarms. That is measured, by `tools/benchmarks/real-sky changing-noise`.
const TRACKS_FACTOR: f64 = 2.0;
/// The logarithm of the false alarms may fall by this much when a track leaves a step's grid, and by this much more when the
/// host makes the series anew.
const GRID_LOSS: f64 = 10.0;
const SERIES_LOSS: f64 = 2.5;
/// Nor is a lead given up that has this share of a hit's excess, which is about what the step's grid may leave it.
const ON_GRID: f64 = 0.75;
/// No threshold is higher.
const MOST_EXCESS: f64 = 1e4;
/// The share of a stable tone's power that a step collects, on average.
pub(super) const COLLECTED: f64 = 0.97;

/// The statistics of following up on one grid.
#[derive(Clone, Debug)]
pub(super) struct LeadRules {
    /// There are none if the grid's tracks are not followed up.
    pub steps: Vec<Step>,
    /// The logarithm of the chance that a track of noise is high enough to be a lead.
    pub ln_lead_chance: f64,
    /// The power that a series' best track must have in the first step.
    pub least_power: f64,
    grid: Grid,
    /// The logarithms of the first stage's tracks in the whole search, and of the hits that noise should give in it.
    ln_tracks: f64,
    ln_false_alarms: f64,
}

impl LeadRules {
    pub fn new(grid: Grid, tracks: f64, false_alarms: f64) -> Self {
        let spectra = if grid.can_follow_up() { grid.spectra } else { 0 };
        let tracks_in_block = grid.block_cells(0) * grid.drifts(0).count();
        let mut rules = Self {
            steps: Steps::new(spectra, grid.bulge_bins).0,
            ln_lead_chance: libm::log(LEADS_IN_BLOCK / tracks_in_block as f64),
            least_power: f64::INFINITY,
            grid,
            ln_tracks: libm::log(tracks),
            ln_false_alarms: libm::log(false_alarms),
        };
        if let Some(first) = rules.steps.first() {
            let terms = rules.terms(first);
            let has_gained = |excess| ln_chance_of_excess(terms, excess) <= rules.ln_lead_chance - LEAST_GAIN;
            rules.least_power =
                terms + bisect(0.0..MOST_EXCESS, has_gained).min(ON_GRID * rules.least_excess(first));
        }
        rules
    }

    /// Whether a lead gains in the first step. The back ends give up all others.
    pub fn passes_first_step(&self, series: &Series) -> bool {
        self.first_power(series) >= self.least_power
    }

    /// The power of a series' best track in the first step.
    pub fn first_power(&self, series: &Series) -> f64 {
        best_shift(series, Default::default(), &self.steps[0]).1
    }

    /// The refinement of a back end's series, if the host may find it to be a hit.
    pub fn promising(&self, series: &Series) -> Option<Refinement> {
        let most = self.ln_false_alarms + SERIES_LOSS;
        let mut shift = Default::default();
        let mut is_near = false;
        for step in &self.steps {
            let power;
            (shift, power) = best_shift(series, shift, step);
            is_near |= self.ln_false_alarms_in(step, power - self.terms(step)) <= most + GRID_LOSS;
        }
        let refinement = is_near.then(|| Refinement::of(series, &self.steps))?;
        (self.ln_false_alarms_of(&refinement) <= most).then_some(refinement)
    }

    /// The logarithm of how many tracks of noise in the whole search would be as strong in one of the steps.
    pub fn ln_false_alarms_of(&self, refinement: &Refinement) -> f64 {
        let steps = self.steps.iter().zip(&refinement.ln_chances);
        steps.map(|(step, ln_chance)| self.ln_tracks_of(step) + ln_chance).fold(f64::INFINITY, f64::min)
    }

    /// How many powers a track adds up in a step.
    pub fn terms(&self, step: &Step) -> f64 {
        (step.spectra * self.grid.polarisations) as f64
    }

    /// How far their sum must be above that of noise, whose powers have a mean of 1, to make a hit.
    pub fn least_excess(&self, step: &Step) -> f64 {
        bisect(0.0..MOST_EXCESS, |excess| self.ln_false_alarms_in(step, excess) <= self.ln_false_alarms)
    }

    fn ln_false_alarms_in(&self, step: &Step, excess: f64) -> f64 {
        self.ln_tracks_of(step) + ln_chance_of_excess(self.terms(step), excess)
    }

    fn ln_tracks_of(&self, step: &Step) -> f64 {
        self.ln_tracks + libm::log(TRACKS_FACTOR * step.joined.pow(2) as f64 * step.all_bulges)
    }
}
