//! The *coarse grid*: screening many neighbouring chirp rates from the spectra of one.
//!
//! The plan's rates are so close that their spectra are nearly the same. So a back end transforms only a few
//! [rates](grid), padded to twice the length, and lists the *suspects*: places where the *dense* search, which
//! transforms every rate, could reach a floor. Only those are then searched densely. So every candidate has the same
//! estimate and bound as without the grid, and the grid only has to be generous. [`margins`] says how generous.

mod grid;
mod margins;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Candidate, Deviation, Evidence, Floors, Screened};
use crate::compute::profile::Profile;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::Plan;
pub(crate) use grid::{MAX_HALO, MAX_MEMBERS, Member, Run, Searches, runs, z_per_phase};
pub(crate) use margins::{LagRule, Margins, STRONG_POWER, lag_angle, lag_between};

/// A pair, or one spectrum of it, to search densely. One spectrum gets only the searches for peaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DenseRequest {
    pub pair: usize,
    pub spectrum: Option<usize>,
}

/// What a pass over the coarse grid gives.
#[derive(Default)]
pub(crate) struct CoarsePass {
    /// For a spike or an autocorrelation, the estimate is the most that the dense search can find there. For the
    /// other kinds it is a rough one.
    pub suspects: Vec<Candidate>,
    /// What must be searched densely because the margins cannot be trusted there.
    pub distrusted: Vec<DenseRequest>,
    /// The candidates of the searches over time, if the back end has screened their suspects densely within this
    /// pass, as the CPU does.
    pub candidates: Option<Vec<Candidate>>,
}

/// A back end that can screen on the coarse grid.
pub(crate) trait CoarseScreener {
    /// `None` if it is to search every pair densely.
    fn margins(&self) -> Option<Margins>;

    /// Whether it can do these searches on the grid, at one of the plan's lengths.
    fn supports(&self, length_index: usize, searches: Searches) -> bool;

    fn screen_coarsely(
        &mut self,
        runs: &[Run],
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<CoarsePass, Error>;

    /// Lists every place in these requests that might reach its floor. Requests for a single pair never flood.
    fn screen_densely(
        &mut self,
        requests: &[DenseRequest],
        floors: &Floors,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Screened, Error>;
}

impl DenseRequest {
    pub fn whole(pair: usize) -> Self {
        Self { pair, spectrum: None }
    }
}

/// Lists every place in these pairs that might reach its floor, using the coarse grid where it can.
pub(crate) fn screen(
    back_end: &mut dyn CoarseScreener,
    plan: &Plan,
    pairs: Range<usize>,
    floors: &Floors,
    check_cancel: &CancelCheck,
    profile: &mut Profile,
) -> Result<Screened, Error> {
    let (runs, dense_pairs) = runs(back_end, plan, pairs, floors);
    let pass = if runs.is_empty() {
        CoarsePass::default()
    } else {
        back_end.screen_coarsely(&runs, floors, check_cancel, profile)?
    };
    let request_for = |suspect: &Candidate| match suspect.place.kind {
        Kind::Spike | Kind::Autocorr => {
            Some(DenseRequest { pair: suspect.place.pair, spectrum: Some(suspect.place.index) })
        }
        _ => pass.candidates.is_none().then_some(DenseRequest::whole(suspect.place.pair)),
    };
    let suspected = pass.suspects.iter().filter_map(request_for);
    let mut all: BTreeSet<DenseRequest> = dense_pairs.into_iter().map(DenseRequest::whole).collect();
    all.extend(pass.distrusted);
    all.extend(suspected);
    // A request for a whole pair covers those for its single spectra.
    let is_covered = |request: &DenseRequest| {
        request.spectrum.is_some() && all.contains(&DenseRequest::whole(request.pair))
    };
    let requests: Vec<DenseRequest> = all.iter().copied().filter(|request| !is_covered(request)).collect();
    let Screened::Candidates(mut candidates) =
        back_end.screen_densely(&requests, floors, check_cancel, profile)?
    else {
        return Ok(Screened::Flooded);
    };
    if let Some(already_found) = pass.candidates {
        candidates.extend(already_found);
    }
    if log::log_enabled!(log::Level::Debug) {
        log_margins(&pass.suspects, &candidates);
    }
    Ok(Screened::Candidates(candidates))
}

/// Logs, for each kind, how near any candidate came to being missed. For a peak that is its suspect's bound over its
/// value, and for the other kinds the rough estimate's tolerance over its error. Under 1, it could have been missed.
fn log_margins(suspects: &[Candidate], candidates: &[Candidate]) {
    let mut by_place = BTreeMap::<_, Vec<Evidence>>::new();
    for suspect in suspects {
        by_place.entry(suspect.place).or_default().push(suspect.evidence);
    }
    let mut by_kind = BTreeMap::<Kind, Vec<f32>>::new();
    for Candidate { place, evidence, .. } in candidates {
        let rough = by_place.get(place).into_iter().flatten();
        let margin = match (place.kind, evidence) {
            (Kind::Spike | Kind::Autocorr, Evidence::Peak(own)) => rough
                .filter_map(|bound| {
                    if let Evidence::Peak(bound) = bound { Some(bound.value / own.value) } else { None }
                })
                .reduce(f32::max),
            _ => Deviation::smallest(rough.filter_map(|rough| rough.deviation_from(evidence)))
                .map(|off| off.bound / off.error),
        };
        if let Some(margin) = margin {
            by_kind.entry(place.kind).or_default().push(margin);
        }
    }
    for (kind, margins) in by_kind {
        let least = margins.iter().copied().fold(margins[0], f32::min);
        log::debug!("coarse margin: {kind} {least:.3} in {}", margins.len());
    }
}
