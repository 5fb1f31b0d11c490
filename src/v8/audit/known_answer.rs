//! A place that a back end must list, with the value that it must give.
//!
//! A random place would need floors so low that they flood the device. So the CPU back end first finds a
//! pair's strongest place of one kind, and the plain detectors recompute it. The device then screens the pair
//! in the ordinary way, with the floor just under that value.

use super::coarse;
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::{Detail, Kind};
use crate::v8::confirm::{Recomputed, Recomputer, Request};
use crate::v8::plan::{LengthPlan, Plan};
use crate::v8::screen::{Candidate, Deviation, Evidence, Floors, Place, Screened, Screener};

/// How far under the exact value the floor is put.
const MARGIN: f32 = 0.01;
/// The plain detectors may refuse a place that the CPU back end lists. This many are tried.
const PLACES_TRIED: usize = 4;

pub(super) struct KnownAnswer {
    pub place: Place,
    floors: Floors,
    exact: Evidence,
}

impl KnownAnswer {
    /// Gives `None` if the pair holds nothing of this kind, however low the floor.
    pub fn find(
        plan: &Plan,
        pair: usize,
        kind: Kind,
        cpu: &mut dyn Screener,
        recomputer: &mut Recomputer,
        check_cancel: &CancelCheck,
    ) -> Result<Option<Self>, Error> {
        for floor in falling_floors(kind, plan.length_of(pair)) {
            let mut listed = screen(cpu, pair, &Floors::only(kind, floor), check_cancel)?;
            listed.retain(|candidate| candidate.place.kind == kind);
            listed.sort_by(|a, b| height(&b.evidence).total_cmp(&height(&a.evidence)));
            for Candidate { place, evidence, .. } in listed.into_iter().take(PLACES_TRIED) {
                let period = if let Evidence::Folds { period, .. } = evidence { period } else { 0 };
                let request = Request {
                    periods: &[period],
                    triplet_thresh: floor.into(),
                    has_fitted_gaussian: &mut true,
                };
                let Some(exact) = required_evidence(kind, recomputer.recompute(place, request)) else {
                    continue;
                };
                let floor = if kind == Kind::Triplet { floor } else { height(&exact) - MARGIN };
                return Ok(Some(Self { place, floors: Floors::only(kind, floor), exact }));
            }
        }
        Ok(None)
    }

    /// How near a back end's pass over the coarse grid comes to the answer. Gives `None` if the grid does not
    /// decide the place.
    pub fn test_coarse_pass(
        &self,
        screener: &mut dyn Screener,
        plan: &Plan,
        check_cancel: &CancelCheck,
    ) -> Result<Option<Deviation>, Error> {
        coarse::deviation(screener, plan, self.place, &self.exact, &self.floors, check_cancel)
    }

    /// How near a back end's dense search comes to the answer. Gives `None` if it does not list the place at all.
    pub fn test(
        &self,
        screener: &mut dyn Screener,
        check_cancel: &CancelCheck,
    ) -> Result<Option<Deviation>, Error> {
        let listed = screen(screener, self.place.pair, &self.floors, check_cancel)?;
        let at_place = listed.iter().filter(|candidate| candidate.place == self.place);
        Ok(Deviation::smallest(
            at_place.filter_map(|candidate| candidate.evidence.deviation_from(&self.exact)),
        ))
    }
}

/// The floors to try in turn, starting about where noise gives a few candidates.
fn falling_floors(kind: Kind, length: &LengthPlan) -> Vec<f32> {
    match kind {
        Kind::Spike | Kind::Autocorr => vec![0.0],
        Kind::Gaussian => vec![0.25, 0.12, -1.0],
        Kind::Pulse => vec![0.5, 0.0],
        Kind::Triplet => {
            // Noise is over h in each of three samples with a chance of exp(−3h).
            let window = length.windows.length as f32;
            let bins = length.length as f32;
            let triples = window * window / 4.0 * length.windows.count() as f32 * bins;
            [0.95, 0.8, 0.65, 0.5].map(|share| share * (triples / 8.0).ln() / 3.0).into()
        }
    }
}

/// The value that [`Floors::only`] is compared with. A triplet has no such value, and is ranked by its peak.
fn height(evidence: &Evidence) -> f32 {
    match evidence {
        Evidence::Peak(score) | Evidence::Folds { score, .. } => score.value,
        Evidence::Fit { chisqr, null_chisqr, .. } => null_chisqr.value.sqrt() - chisqr.value.sqrt(),
        Evidence::FirstFit => f32::MIN,
    }
}

/// The strongest evidence at a place that every correct back end has to list.
fn required_evidence(kind: Kind, Recomputed { signals, exact, .. }: Recomputed) -> Option<Evidence> {
    let first = *exact.first()?;
    let fits = signals.iter().filter_map(|signal| match signal.detail {
        Detail::Gaussian { chisqr, null_chisqr, .. } => {
            Some(Evidence::exact_fit(chisqr as f32, null_chisqr as f32))
        }
        _ => None,
    });
    match kind {
        Kind::Gaussian => fits.max_by(|a, b| height(a).total_cmp(&height(b))),
        Kind::Triplet => (!signals.is_empty()).then_some(first),
        _ => (height(&first) > 2.0 * MARGIN).then_some(first),
    }
}

fn screen(
    screener: &mut dyn Screener,
    pair: usize,
    floors: &Floors,
    check_cancel: &CancelCheck,
) -> Result<Vec<Candidate>, Error> {
    check_cancel()?;
    match screener.screen(pair..pair + 1, floors, check_cancel, &mut Profile::new(Profiling::Off))? {
        Screened::Candidates(candidates) => Ok(candidates),
        Screened::Flooded => unreachable!("a single pair never floods"),
    }
}
