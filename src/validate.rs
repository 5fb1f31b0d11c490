//! Compares two back ends stage by stage.
//!
//! Results alone would hide a faulty device: their numbers come from the host, and a dropped signal
//! shows only if there was one to drop. So this looks at the back ends' own figures.

use std::ops::ControlFlow;

use serde::Serialize;

use crate::backend::{Candidate, Evidence, Figure, Floors, Screened, Screener};
use crate::detect::mean;
use crate::error::Error;
use crate::plan::Plan;
use crate::profile::{Profile, Profiling};
use crate::search::Searcher;
use crate::signal::Kind;
use crate::task::{BASE_SLACK, Task};
use crate::workunit::Workunit;

/// Each stage reads the output of one before it, so the first that fails is the one at fault.
const STAGES: [&str; 7] = ["power", "dct", "spike", "autocorr", "gaussian", "triplet", "pulse"];

/// The floors that are tried, in turn, until noise gives a candidate.
const GAUSSIAN_FLOORS: [f32; 5] = [5.0, 3.0, 1.8, 1.2, 0.0];
const TRIPLET_FLOORS: [f32; 5] = [8.5, 7.0, 5.5, 4.2, 3.0];
const PULSE_FLOORS: [f32; 5] = [0.8, 0.65, 0.5, 0.3, 0.0];

/// How far two back ends are apart in one stage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StageCheck {
    /// `power`, `dct`, or the kind of signal whose highest figure was compared.
    pub stage: &'static str,
    /// At how many FFT lengths it was compared.
    pub lengths: usize,
    /// The length at which it came nearest to its bound, or furthest past it.
    pub fft_len: usize,
    /// The relative error there. It is 1 if only one back end gave a figure.
    pub error: f64,
    /// The error that the search allows for.
    pub bound: f64,
}

impl StageCheck {
    /// Whether the error is within its bound.
    pub fn passed(&self) -> bool {
        self.error <= self.bound
    }
}

/// Compares two searchers' figures on one pair of every FFT length. The checks come in the order in
/// which data flow. `watch` is called before each length, and cancels by breaking.
pub fn check_stages(
    workunit: &Workunit,
    reference: &Searcher,
    other: &Searcher,
    watch: impl Fn() -> ControlFlow<()>,
) -> Result<Vec<StageCheck>, Error> {
    let task = lenient_task(workunit)?;
    let plan = &task.plan;
    let mut checks = Vec::new();
    reference.with_screeners(&task, &mut Profile::new(Profiling::Off), |mut references, profile| {
        other.with_screeners(&task, profile, |mut others, _| {
            for pair in (0..plan.lengths.len()).filter_map(|length_index| hardest_pair(plan, length_index)) {
                if watch().is_break() {
                    return Err(Error::Interrupted);
                }
                checks.extend(check_pair(plan, pair, references[0].as_mut(), others[0].as_mut())?);
            }
            Ok(())
        })
    })?;
    let worst = |stage: &&str| {
        let own = || checks.iter().filter(|check| check.stage == *stage);
        let worst = own().max_by(|a, b| (a.error / a.bound).total_cmp(&(b.error / b.bound)))?;
        Some(StageCheck { lengths: own().count(), ..worst.clone() })
    };
    Ok(STAGES.iter().filter_map(worst).collect())
}

/// The workunit, but with Gaussian rules under which noise gets fits at every length.
fn lenient_task(workunit: &Workunit) -> Result<Task, Error> {
    let mut workunit = workunit.clone();
    let rules = &mut workunit.header.gaussian;
    (rules.power_thresh, rules.peak_thresh, rules.chisqr_thresh) = (0.0, 0.01, 1e6);
    Task::new(&workunit)
}

/// The fastest chirp of a length that gets all of its searches. It is the hardest on the phase.
fn hardest_pair(plan: &Plan, length_index: usize) -> Option<usize> {
    let folded = plan.lengths[length_index].folds.is_some();
    plan.pairs.iter().rposition(|pair| pair.length_index == length_index && pair.pulses == folded)
}

fn check_pair(
    plan: &Plan,
    pair: usize,
    reference: &mut dyn Screener,
    other: &mut dyn Screener,
) -> Result<Vec<StageCheck>, Error> {
    let fft_len = plan.length_of(pair).length;
    let check = |stage, (error, bound): (f32, f32)| {
        let error = if error.is_finite() { error.into() } else { 1.0 };
        StageCheck { stage, lengths: 1, fft_len, error, bound: bound.into() }
    };
    let (expected, found) = (reference.probe(pair)?, other.probe(pair)?);
    let mut checks = vec![check("power", (worst_error(&expected.power, &found.power, fft_len), BASE_SLACK))];
    if !expected.lags.is_empty() {
        checks.push(check("dct", (worst_error(&expected.lags, &found.lags, fft_len / 2), BASE_SLACK)));
    }
    let (floors, expected) = lower_floors(plan, pair, reference)?;
    let found = screen(other, pair, &floors)?;
    checks.extend(
        Kind::ALL
            .into_iter()
            .filter_map(|kind| Some(check(kind.name(), maximum_error(kind, &expected, &found)?))),
    );
    Ok(checks)
}

/// The worst difference, as a share of the value or of its spectrum's mean, whichever is higher.
fn worst_error(expected: &[f32], found: &[f32], per_spectrum: usize) -> f32 {
    let errors =
        expected.chunks(per_spectrum).zip(found.chunks(per_spectrum)).flat_map(|(expected, found)| {
            let scale = mean(expected).max(f32::MIN_POSITIVE);
            expected
                .iter()
                .zip(found)
                .map(move |(expected, found)| ((expected - found) / expected.max(scale)).abs())
        });
    errors.max_by(f32::total_cmp).unwrap_or(0.0)
}

/// Floors at which each of the pair's searches finds something, and what they find.
fn lower_floors(
    plan: &Plan,
    pair: usize,
    screener: &mut dyn Screener,
) -> Result<(Floors, Vec<Candidate>), Error> {
    let length = plan.length_of(pair);
    let searches = [
        (Kind::Gaussian, length.gaussians),
        (Kind::Triplet, length.triplets),
        (Kind::Pulse, length.folds.is_some()),
    ];
    let mut steps = [0; 3];
    loop {
        let floors = Floors {
            spike_power: 0.0,
            autocorr_power: 0.0,
            gaussian_null_chisqr: GAUSSIAN_FLOORS[steps[0]],
            gaussian_contrast: f32::MIN,
            gaussian_opening: false,
            triplet_power: TRIPLET_FLOORS[steps[1]],
            pulse_score: PULSE_FLOORS[steps[2]],
        };
        let (candidates, tried) = (screen(screener, pair, &floors)?, steps);
        for (step, (kind, searched)) in steps.iter_mut().zip(searches) {
            if searched && !candidates.iter().any(|candidate| candidate.site.kind == kind) {
                *step = (*step + 1).min(PULSE_FLOORS.len() - 1);
            }
        }
        if steps == tried {
            return Ok((floors, candidates));
        }
    }
}

fn screen(screener: &mut dyn Screener, pair: usize, floors: &Floors) -> Result<Vec<Candidate>, Error> {
    match screener.screen(pair..pair + 1, floors, &mut Profile::new(Profiling::Off))? {
        Screened::Candidates(candidates) => Ok(candidates),
        Screened::Flooded => unreachable!("a single pair never floods"),
    }
}

/// The relative error of one search's highest figure, and its bound. `None` if neither has a figure.
fn maximum_error(kind: Kind, expected: &[Candidate], found: &[Candidate]) -> Option<(f32, f32)> {
    let figure = |candidate: &Candidate| match candidate.evidence {
        _ if candidate.site.kind != kind => None,
        Evidence::Peak(figure)
        | Evidence::Fit { null_chisqr: figure, .. }
        | Evidence::Folds { score: figure, .. } => Some((candidate.site, figure)),
        Evidence::Opening => None,
    };
    let by_value = |a: &(_, Figure), b: &(_, Figure)| a.1.value.total_cmp(&b.1.value);
    let expected = expected.iter().filter_map(figure).max_by(by_value);
    // A back end may name a crowded window without looking for triplets, so only the same window counts.
    let counts =
        |(site, _): &(_, Figure)| kind != Kind::Triplet || expected.is_some_and(|(top, _)| top == *site);
    match (expected, found.iter().filter_map(figure).filter(counts).max_by(by_value)) {
        (None, None) => None,
        (Some((_, expected)), Some((_, found))) => {
            Some(((found.value / expected.value - 1.0).abs(), expected.error / expected.value))
        }
        (Some((_, only)), None) | (None, Some((_, only))) => Some((1.0, (only.error / only.value).min(0.5))),
    }
}
