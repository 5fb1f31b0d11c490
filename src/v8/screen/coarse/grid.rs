//! Chooses the coarse rates for some pairs. This is plain data, which follows from the plan and the floors.
//!
//! Rates are measured in z: the rate times the square of a spectrum's duration.
//!
//! ```text
//!   dense rates   | | | | | | | | | | | | | | | | | | | | | | | |      one *run*
//!   coarse rates         ^               ^               ^
//!   *blocks*      [-------------] [-------------] [-------------]
//! ```

use super::margins::{MIN_AUTOCORR_FLOOR, MIN_SPIKE_FLOOR};
use super::{CoarseScreener, DenseRequest};
use crate::compute::taps::MAX_TAPS;
use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
use crate::v8::screen::Floors;

/// No pair is further than this from its coarse rate. Version 8's usual step puts 16 rates in a block.
const REACH: f64 = 1.335;
/// Within this reach, filters of 6 taps will do in place of 8.
const NEAR_REACH: f64 = 0.3;
/// A block spans at most this many steps of the rate, because a longer one saves little more.
const MAX_STEPS: f64 = 62.0;
/// The most pairs in a block. It is above [`MAX_STEPS`] because the steps may be uneven.
pub(crate) const MAX_MEMBERS: usize = 80;
/// The most points by which a filter for the searches over time reaches past its bin.
pub(crate) const MAX_HALO: usize = 256;
/// With fewer pairs to each coarse rate, the dense search is as quick.
const MIN_PAIRS_PER_BLOCK: usize = 6;
/// A filter for the searches over time may be shifted by this share of the padded spectrum.
const MAX_SHIFT: f64 = 1.0 / 128.0;

/// The searches that the grid has to serve at one length, beyond that for spikes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Searches {
    Spikes,
    Autocorrs,
    /// Gaussians, triplets or pulses, which need every power.
    OverTime,
}

/// Pairs of one length whose rates follow each other.
#[derive(Debug)]
pub(crate) struct Run {
    pub length_index: usize,
    pub searches: Searches,
    /// From each coarse rate to the next. For autocorrelations, the first and the last are at the run's ends.
    pub spacing: f64,
    pub blocks: Vec<RateBlock>,
}

#[derive(Debug)]
pub(crate) struct RateBlock {
    /// As [`Plan::chirp_phase`] gives it.
    pub chirp_phase: u64,
    /// The pairs that are nearest to this rate, in order of their rates.
    pub members: Vec<Member>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub pair: usize,
    /// How far its rate is above the block's.
    pub z: f64,
}

impl Run {
    /// Whether filters of 6 taps will do for the searches over time.
    pub fn is_near(&self) -> bool {
        self.spacing <= 2.0 * NEAR_REACH
    }

    /// The most points by which any filter reaches past its bin, if there are this many spectra.
    pub fn halo(&self, spectra: usize) -> usize {
        (self.spacing * spectra as f64) as usize + MAX_TAPS / 2 + 2
    }

    /// What must be searched densely if one spectrum of a block has a point too strong for the margins.
    pub fn distrusted(&self, block: usize, spectrum: usize) -> impl Iterator<Item = DenseRequest> {
        // The lags of the neighbouring blocks' pairs are judged from this block too.
        let reach = usize::from(self.searches == Searches::Autocorrs);
        let affected = self.blocks.iter().take(block + reach + 1).skip(block.saturating_sub(reach));
        let members = affected.flat_map(|block| &block.members);
        // A search over time needs every spectrum of its pair.
        let spectrum = if self.searches == Searches::OverTime { None } else { Some(spectrum) };
        members.map(move |member| DenseRequest { pair: member.pair, spectrum })
    }

    /// The pairs between the rates of block `index` and the one before it, each with its share of the way.
    pub fn between(&self, index: usize) -> impl Iterator<Item = (usize, f32)> {
        let above = self.blocks[index - 1]
            .members
            .iter()
            .filter(move |member| member.z >= 0.0 || index == 1)
            .map(|member| (member, 0.0));
        let below = self.blocks[index]
            .members
            .iter()
            .filter(move |member| member.z < 0.0 || index + 1 == self.blocks.len());
        let share = |(member, from): (&Member, f64)| {
            (member.pair, (from + member.z / self.spacing).clamp(0.0, 1.0) as f32)
        };
        above.chain(below.map(|member| (member, 1.0))).map(share)
    }
}

/// Puts as many of the pairs into runs as pays, and as the back end supports. Also gives the pairs that are left
/// for the dense search.
pub(crate) fn runs(
    back_end: &dyn CoarseScreener,
    plan: &Plan,
    pairs: impl IntoIterator<Item = usize>,
    floors: &Floors,
) -> (Vec<Run>, Vec<usize>) {
    let mut by_length = vec![Vec::new(); plan.lengths.len()];
    let mut runs = Vec::new();
    let mut rest = Vec::new();
    for pair in pairs {
        by_length[plan.pairs[pair].length_index].push(pair);
    }
    for (length_index, mut pairs) in by_length.into_iter().enumerate() {
        let searches = searches(plan, length_index, floors)
            .filter(|&searches| back_end.margins().is_some() && back_end.supports(length_index, searches));
        let Some(searches) = searches else {
            rest.append(&mut pairs);
            continue;
        };
        let rate = |pair: usize| plan.pairs[pair].chirp_hz_per_s;
        pairs.sort_by(|&a, &b| rate(a).total_cmp(&rate(b)));
        let step = pairs.windows(2).map(|two| rate(two[1]) - rate(two[0])).fold(f64::INFINITY, f64::min);
        for pairs in pairs.chunk_by(|&a, &b| rate(b) - rate(a) <= 3.0 * step) {
            match run_of(plan, length_index, searches, pairs) {
                Some(run) => runs.push(run),
                None => rest.extend(pairs),
            }
        }
    }
    (runs, rest)
}

/// What turns a difference of [chirp phases](Plan::chirp_phase) into one of z, at this FFT length.
pub(crate) fn z_per_phase(length: usize) -> f64 {
    2.0 * (length as f64).powi(2) / 2f64.powi(64)
}

/// `None` if the floors are too low for the grid, or if the length has a mix of searches that it cannot serve.
fn searches(plan: &Plan, length_index: usize, floors: &Floors) -> Option<Searches> {
    let wants = |kind| floors.wants(kind) && plan.lengths[length_index].searches(kind);
    if wants(Kind::Spike) && floors.spike_power < MIN_SPIKE_FLOOR {
        return None;
    }
    let wants_over_time = [Kind::Gaussian, Kind::Triplet, Kind::Pulse].into_iter().any(wants);
    if wants(Kind::Autocorr) {
        let can_serve = !wants_over_time && floors.autocorr_power >= MIN_AUTOCORR_FLOOR;
        can_serve.then_some(Searches::Autocorrs)
    } else if wants_over_time {
        let awaits_first_fit = wants(Kind::Gaussian) && floors.wants_first_fit;
        (!awaits_first_fit).then_some(Searches::OverTime)
    } else {
        Some(Searches::Spikes)
    }
}

/// `pairs` are in order of their rates. `None` if the dense search of them is as quick.
fn run_of(plan: &Plan, length_index: usize, searches: Searches, pairs: &[usize]) -> Option<Run> {
    let length = &plan.lengths[length_index];
    let lowest = plan.chirp_phase(pairs[0]);
    // The phases are used, and not the rates, because the dense search rounds the rates on the way.
    let z_per_phase = z_per_phase(length.length);
    let z_above =
        |pair: usize, phase: u64| plan.chirp_phase(pair).wrapping_sub(phase) as i64 as f64 * z_per_phase;
    let span = z_above(pairs[pairs.len() - 1], lowest);
    let step = span / (pairs.len() - 1) as f64;
    if !pairs.is_sorted_by(|&a, &b| z_above(a, lowest) <= z_above(b, lowest)) || !step.is_normal() {
        return None;
    }
    let mut reach = REACH.min(step * MAX_STEPS / 2.0);
    if searches == Searches::OverTime {
        let cheaper = if step * MAX_STEPS / 5.0 <= NEAR_REACH { NEAR_REACH } else { REACH };
        let most_bins = (MAX_SHIFT * length.length as f64).min((MAX_HALO / 2 - MAX_TAPS) as f64);
        reach = reach.min(cheaper).min(most_bins / length.spectra as f64);
    }
    let intervals = (span / (2.0 * reach)).ceil();
    let spacing = span / intervals;
    let has_ends = searches == Searches::Autocorrs;
    let count = if has_ends { intervals + 1.0 } else { intervals };
    let first_z = if has_ends { 0.0 } else { spacing / 2.0 };
    if count * MIN_PAIRS_PER_BLOCK as f64 > pairs.len() as f64 {
        return None;
    }
    let phase = |index: usize| lowest.wrapping_add(((first_z + index as f64 * spacing) / z_per_phase) as u64);
    let mut blocks: Vec<RateBlock> = (0..count as usize)
        .map(|index| RateBlock { chirp_phase: phase(index), members: Vec::new() })
        .collect();
    for &pair in pairs {
        let nearest = ((z_above(pair, lowest) - first_z) / spacing).round();
        let block = &mut blocks[nearest.clamp(0.0, count - 1.0) as usize];
        block.members.push(Member { pair, z: z_above(pair, block.chirp_phase) });
    }
    if blocks.iter().any(|block| block.members.len() > MAX_MEMBERS) {
        return None;
    }
    Some(Run { length_index, searches, spacing, blocks })
}
