//! Confirming: works the places that a back end named out again, with the plain detectors, and gives
//! what is really there to the ledger.
//!
//! A confirmation takes milliseconds, and a range may bring thousands of candidates. So only the
//! places that may be reported are all confirmed. The rest can only become a best, and wait as
//! [contenders].

mod contenders;
mod examine;

use std::time::Instant;

use crate::compute::profile::Profile;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::ledger::{Entries, Ledger};
use crate::v8::plan::Plan;
use crate::v8::screen::{Candidate, Deviation, Estimate, Evidence, Floors, Place};
use crate::v8::task::Task;
use contenders::Contenders;
pub(crate) use examine::{Examiner, Findings, Scope};

/// How many fold elements [`Confirmer::prime`] looks at. That takes about 2 ms.
const PRIMING_ELEMENTS: usize = 1 << 19;

pub(crate) struct Confirmer<'a> {
    plan: &'a Plan,
    examiner: Examiner<'a>,
    contenders: Contenders,
    pub ledger: Ledger<'a>,
}

impl<'a> Confirmer<'a> {
    pub fn new(task: &'a Task, entries: Entries) -> Self {
        Self {
            plan: &task.plan,
            examiner: Examiner::new(task),
            contenders: Contenders::default(),
            ledger: Ledger::new(&task.plan, entries),
        }
    }

    /// Finds a first best pulse among the first `pair_count` pairs, before any is screened. Without
    /// one, a third of all periods would pass the floor.
    pub fn prime(&mut self, pair_count: usize) {
        let Some(pair) = self.plan.pairs[..pair_count].iter().position(|pair| pair.pulses) else { return };
        let place = Place { pair, kind: Kind::Pulse, index: 1, window: 0 };
        let periods: Vec<usize> =
            (0..2 * PRIMING_ELEMENTS / self.plan.length_of(pair).windows.length).collect();
        let detections = self.examine(place, &periods).detections;
        self.ledger.enter(place, detections.into_iter().filter(|detection| !detection.reported));
    }

    /// Settles all the candidates of the next range of pairs. Fails if a figure is out of its bound.
    pub fn settle(&mut self, mut candidates: Vec<Candidate>, profile: &mut Profile) -> Result<(), Error> {
        profile.time("sort candidates", 0, || candidates.sort_by_key(|candidate| candidate.place));
        for group in candidates.chunk_by(|a, b| a.place == b.place) {
            if self.ledger.has_overflowed() {
                return Ok(());
            }
            profile.confirmations_mut(group[0].place.kind.name()).candidates += group.len() as u64;
            if group.iter().any(|candidate| self.cannot_wait(candidate)) {
                self.confirm(group, profile)?;
            } else if self.ledger.accepts_unreported(group[0].place) {
                self.contenders.add(group, self.plan.gaussian.as_ref());
            }
        }
        self.contenders.drop_outrun();
        // A fit may yet be refused by a rule that the back ends leave out, so no figure of theirs can
        // raise the Gaussian floor. Only a confirmed one does.
        self.confirm_contenders(Kind::Gaussian, profile)
    }

    /// The ledger's entries, with the bests so far settled.
    pub fn entries(&mut self, profile: &mut Profile) -> Result<Entries, Error> {
        Kind::ALL.into_iter().try_for_each(|kind| self.confirm_contenders(kind, profile))?;
        Ok(self.ledger.entries.clone())
    }

    pub fn floors(&self) -> Floors {
        self.ledger.floors(|kind| self.contenders.assured_score(kind))
    }

    fn confirm_contenders(&mut self, kind: Kind, profile: &mut Profile) -> Result<(), Error> {
        for contender in self.contenders.take(kind) {
            let place = contender.candidates[0].place;
            if !self.ledger.has_overflowed() && self.ledger.would_lead(place, contender.highest_score) {
                self.confirm(&contender.candidates, profile)?;
            }
        }
        Ok(())
    }

    /// Whether this may be reported, or may change how later places are searched.
    fn cannot_wait(&self, candidate: &Candidate) -> bool {
        let header = &self.plan.header;
        match (candidate.evidence, candidate.place.kind) {
            (Evidence::Peak(power), Kind::Spike) => f64::from(power.upper()) > header.spike.thresh,
            (Evidence::Peak(power), Kind::Autocorr) => {
                header.autocorr.is_some_and(|(_, rules)| f64::from(power.upper()) > rules.thresh)
            }
            (Evidence::Peak(_), _) => true,
            (Evidence::FirstFit, _) => !self.ledger.entries.gaussian_gated,
            (Evidence::Fit { null_chisqr, tall, .. }, _) => {
                tall && f64::from(null_chisqr.upper()) >= header.gaussian.null_chisqr_thresh
            }
            (Evidence::Folds { excess, .. }, _) => excess.upper() > 0.0,
        }
    }

    /// Confirms the place that these candidates share.
    fn confirm(&mut self, group: &[Candidate], profile: &mut Profile) -> Result<(), Error> {
        let (place, start) = (group[0].place, Instant::now());
        let Findings { detections, truths } = self.examine(place, &leading_periods(group));
        if let Some(Deviation { error, bound }) = broken_bound(group, &truths) {
            return Err(Error::WrongAnswer(format!("the {place} is off by {error:.1e}, past {bound:.1e}")));
        }
        self.ledger.enter(place, detections);
        let confirmations = profile.confirmations_mut(place.kind.name());
        confirmations.confirmed += 1;
        confirmations.seconds += start.elapsed().as_secs_f64();
        profile.record("confirm", self.plan.length_of(place.pair).length, start, start.elapsed());
        Ok(())
    }

    fn examine(&mut self, place: Place, periods: &[usize]) -> Findings {
        let (triplet_thresh, entries) = (self.plan.header.triplet.thresh, &mut self.ledger.entries);
        self.examiner
            .examine(place, Scope { periods, triplet_thresh, gaussian_gated: &mut entries.gaussian_gated })
    }
}

/// The gap of a candidate whose figure is further from the host's than its bound, if there is one.
fn broken_bound(group: &[Candidate], truths: &[Evidence]) -> Option<Deviation> {
    let peak = |candidate: &Candidate| match candidate.evidence {
        Evidence::Peak(figure) => figure.value,
        _ => 0.0,
    };
    // A device names each part of a spectrum for itself, and only the highest stands for the whole.
    let highest = group.iter().map(peak).fold(0.0, f32::max);
    let gap = |candidate: &Candidate| {
        Deviation::narrowest(truths.iter().filter_map(|truth| candidate.evidence.deviation_from(truth)))
    };
    group
        .iter()
        .filter(|candidate| peak(candidate) >= highest)
        .filter_map(gap)
        .find(|gap| !gap.is_within_bound())
}

/// The periods that may hold a window's best fold or its reported one, ascending. Under radar that is
/// a handful out of thousands.
fn leading_periods(group: &[Candidate]) -> Vec<usize> {
    let figures = |candidate: &Candidate| match candidate.evidence {
        Evidence::Folds { period, score, excess } => Some((period, [score, excess])),
        _ => None,
    };
    let folds: Vec<(usize, [Estimate; 2])> = group.iter().filter_map(figures).collect();
    let sure =
        [0, 1].map(|which| folds.iter().map(|(_, figures)| figures[which].lower()).fold(0.0, f32::max));
    let leading = folds
        .iter()
        .filter(|(_, figures)| figures.iter().zip(sure).any(|(figure, sure)| figure.upper() >= sure));
    let mut periods: Vec<usize> = leading.map(|(period, _)| *period).collect();
    periods.sort_unstable();
    periods
}
