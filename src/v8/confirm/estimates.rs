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

/// The periods that may hold a window's best fold or its reported one, in ascending order. Under radar
/// these are a handful out of thousands.
pub(crate) fn leading_periods(group: &[Candidate]) -> Vec<usize> {
    let estimates = |candidate: &Candidate| match candidate.evidence {
        Evidence::Folds { period, score, excess } => Some((period, [score, excess])),
        _ => None,
    };
    let folds: Vec<(usize, [Estimate; 2])> = group.iter().filter_map(estimates).collect();
    let assured = [0, 1].map(|which| folds.iter().map(|(_, own)| own[which].lower()).fold(0.0, f32::max));
    let may_lead = |own: &[Estimate; 2]| own.iter().zip(assured).any(|(own, assured)| own.upper() >= assured);
    let mut periods: Vec<usize> =
        folds.iter().filter(|(_, own)| may_lead(own)).map(|(period, _)| *period).collect();
    periods.sort_unstable();
    periods
}
