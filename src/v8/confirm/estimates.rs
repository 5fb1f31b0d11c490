//! What follows from the estimates that a back end has given for one place.

use crate::error::Error;
use crate::v8::screen::{Candidate, Deviation, Estimate, Evidence};

/// Fails if an estimate in `group` is further from the host's exact evidence than its bound.
pub(crate) fn check_bounds(group: &[Candidate], exact: &[Evidence]) -> Result<(), Error> {
    let peak = |candidate: &Candidate| match candidate.evidence {
        Evidence::Peak(power) => power.value,
        _ => 0.0,
    };
    // A device may list each part of a spectrum separately, and only the highest stands for the whole.
    let highest = group.iter().map(peak).fold(0.0, f32::max);
    let deviation = |candidate: &Candidate| {
        Deviation::smallest(exact.iter().filter_map(|exact| candidate.evidence.deviation_from(exact)))
    };
    let mut deviations = group.iter().filter(|candidate| peak(candidate) >= highest).filter_map(deviation);
    match deviations.find(|deviation| !deviation.is_within_bound()) {
        Some(Deviation { error, bound }) => {
            Err(Error::WrongAnswer(format!("the {} is off by {error:.1e}, past {bound:.1e}", group[0].place)))
        }
        None => Ok(()),
    }
}

/// A back end's estimates for the folds of one period.
struct PeriodEstimates {
    period: usize,
    score: Estimate,
    excess: Estimate,
}

/// The periods that may hold a window's best fold or its reported one, in ascending order. Under radar
/// these are a handful out of thousands.
pub(crate) fn leading_periods(group: &[Candidate]) -> Vec<usize> {
    let estimates = |candidate: &Candidate| match candidate.evidence {
        Evidence::Folds { period, score, excess } => Some(PeriodEstimates { period, score, excess }),
        _ => None,
    };
    let folds: Vec<PeriodEstimates> = group.iter().filter_map(estimates).collect();
    let assured_score = folds.iter().map(|fold| fold.score.lower()).fold(0.0, f32::max);
    let assured_excess = folds.iter().map(|fold| fold.excess.lower()).fold(0.0, f32::max);
    let may_lead = |fold: &&PeriodEstimates| {
        fold.score.upper() >= assured_score || fold.excess.upper() >= assured_excess
    };
    let mut periods: Vec<usize> = folds.iter().filter(may_lead).map(|fold| fold.period).collect();
    periods.sort_unstable();
    periods
}
