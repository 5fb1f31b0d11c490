//! A place that a back end must name, with the figure that it must give.
//!
//! A random place would need floors so low that they flood the device. So the CPU back end scouts a
//! whole pair for its strongest place of one kind, the plain detectors work that out, and the device
//! then searches the pair in the ordinary way, with the floor just under it.

use crate::compute::profile::{Profile, Profiling};
use crate::error::Error;
use crate::formats::signal::{Detail, Kind};
use crate::v8::confirm::{Examiner, Findings, Scope};
use crate::v8::plan::{LengthPlan, Plan};
use crate::v8::screen::{Candidate, Deviation, Evidence, Floors, Place, Screened, Screener};

/// How far under the true figure the floor is put.
const MARGIN: f32 = 0.01;
/// The plain detectors may refuse a scouted place. This many are tried.
const PLACES_TRIED: usize = 4;

pub(super) struct Question {
    pub place: Place,
    floors: Floors,
    truth: Evidence,
}

impl Question {
    /// `None` if the pair holds nothing of this kind, however low the floor.
    pub fn set(
        plan: &Plan,
        pair: usize,
        kind: Kind,
        scout: &mut dyn Screener,
        examiner: &mut Examiner,
    ) -> Option<Self> {
        for floor in scouting_floors(kind, plan.length_of(pair)) {
            let mut scouted = screen(scout, pair, &Floors::only(kind, floor))
                .expect("the CPU fails only if it is cancelled");
            scouted.retain(|candidate| candidate.place.kind == kind);
            scouted.sort_by(|a, b| strength(&b.evidence).total_cmp(&strength(&a.evidence)));
            for Candidate { place, evidence, .. } in scouted.into_iter().take(PLACES_TRIED) {
                let periods = if let Evidence::Folds { period, .. } = evidence { period } else { 0 };
                let scope =
                    Scope { periods: &[periods], triplet_thresh: floor.into(), gaussian_gated: &mut true };
                let Some(truth) = truth_to_ask(kind, examiner.examine(place, scope)) else { continue };
                let floor = if kind == Kind::Triplet { floor } else { strength(&truth) - MARGIN };
                return Some(Self { place, floors: Floors::only(kind, floor), truth });
            }
        }
        None
    }

    /// How near a back end comes. `None` if it does not name the place.
    pub fn put_to(&self, screener: &mut dyn Screener) -> Result<Option<Deviation>, Error> {
        let named = screen(screener, self.place.pair, &self.floors)?;
        let at_place = named.iter().filter(|candidate| candidate.place == self.place);
        Ok(Deviation::narrowest(
            at_place.filter_map(|candidate| candidate.evidence.deviation_from(&self.truth)),
        ))
    }
}

/// Falling floors, from about where noise gives a few candidates.
fn scouting_floors(kind: Kind, length: &LengthPlan) -> Vec<f32> {
    match kind {
        Kind::Spike | Kind::Autocorr => vec![0.0],
        Kind::Gaussian => vec![0.25, 0.12, -1.0],
        Kind::Pulse => vec![0.5, 0.0],
        Kind::Triplet => {
            // Noise is over h in each of three places with a chance of exp(−3h).
            let (window, bins) = (length.windows.length as f32, length.length as f32);
            let places = window * window / 4.0 * length.windows.count() as f32 * bins;
            [0.95, 0.8, 0.65, 0.5].map(|share| share * (places / 8.0).ln() / 3.0).into()
        }
    }
}

/// The number that a kind's floor applies to. A triplet's is no such number, but ranks it all the same.
fn strength(evidence: &Evidence) -> f32 {
    match evidence {
        Evidence::Peak(score) | Evidence::Folds { score, .. } => score.value,
        Evidence::Fit { chisqr, null_chisqr, .. } => null_chisqr.value.sqrt() - chisqr.value.sqrt(),
        Evidence::FirstFit => f32::MIN,
    }
}

/// The strongest thing at a place that no sound back end can leave out.
fn truth_to_ask(kind: Kind, Findings { detections, truths }: Findings) -> Option<Evidence> {
    let first = *truths.first()?;
    let fits = detections.iter().filter_map(|detection| match detection.detail {
        Detail::Gaussian { chisqr, null_chisqr, .. } => {
            Some(Evidence::exact_fit(chisqr as f32, null_chisqr as f32))
        }
        _ => None,
    });
    match kind {
        Kind::Gaussian => fits.max_by(|a, b| strength(a).total_cmp(&strength(b))),
        Kind::Triplet => (!detections.is_empty()).then_some(first),
        _ => (strength(&first) > 2.0 * MARGIN).then_some(first),
    }
}

fn screen(screener: &mut dyn Screener, pair: usize, floors: &Floors) -> Result<Vec<Candidate>, Error> {
    match screener.screen(pair..pair + 1, floors, &|| Ok(()), &mut Profile::new(Profiling::Off))? {
        Screened::Candidates(candidates) => Ok(candidates),
        Screened::Flooded => unreachable!("a single pair never floods"),
    }
}
