//! Confirming: recomputes the places that a back end has listed, with the plain detectors, and gives what is
//! really there to the ledger.
//!
//! A confirmation takes milliseconds, and a range may bring thousands of candidates. So only the places that
//! may be reported are confirmed at once. The rest can only become a best, and wait as [contenders].

mod contenders;
mod estimates;
mod recompute;

use std::time::Instant;

use super::ledger::{Entries, Ledger};
use super::plan::Plan;
use super::screen::{Candidate, Evidence, Floors, Place};
use super::sink::CandidateSink;
use super::strength::threshold;
use super::task::Task;
use crate::compute::profile::Profile;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use contenders::Contenders;
pub(crate) use estimates::{check_bounds, leading_periods};
pub(crate) use recompute::{Recomputed, Recomputer, Request};

/// How many fold elements [`Confirmer::find_first_pulse`] looks at. That takes about 2 ms.
const FIRST_PULSE_ELEMENTS: usize = 1 << 19;

/// The sink of a version 8 search: it confirms candidates, and enters them in the ledger.
pub(crate) struct Confirmer<'a> {
    plan: &'a Plan,
    recomputer: Recomputer<'a>,
    contenders: Contenders,
    ledger: Ledger<'a>,
}

impl CandidateSink for Confirmer<'_> {
    type Findings = Entries;

    fn accept(
        &mut self,
        mut candidates: Vec<Candidate>,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        if candidates.is_empty() {
            return Ok(());
        }
        profile.time("sort candidates", 0, || candidates.sort_by_key(|candidate| candidate.place));
        let entries_before = self.ledger.entries.clone();
        let contenders_before = self.contenders.clone();
        let accepted = self.accept_sorted(&candidates, check_cancel, profile);
        if accepted.is_err() {
            self.ledger.entries = entries_before;
            self.contenders = contenders_before;
        }
        accepted
    }

    fn floors(&self) -> Floors {
        self.ledger.floors(|kind| self.contenders.assured_score(kind))
    }

    fn signal_count(&self) -> usize {
        self.ledger.entries.reported_count()
    }

    fn has_overflowed(&self) -> bool {
        self.ledger.has_overflowed()
    }

    fn findings(&mut self, check_cancel: &CancelCheck, profile: &mut Profile) -> Result<Entries, Error> {
        for kind in Kind::ALL {
            self.confirm_contenders(kind, check_cancel, profile)?;
        }
        Ok(self.ledger.entries.clone())
    }
}

impl<'a> Confirmer<'a> {
    /// Goes on from `entries`, in a search of the plan's first `pair_count` pairs.
    pub fn new(task: &'a Task, entries: Entries, pair_count: usize, profile: &mut Profile) -> Self {
        let is_fresh = entries == Entries::default();
        let recomputer = Recomputer::new(task);
        let ledger = Ledger::new(&task.plan, entries);
        let mut confirmer = Self { plan: &task.plan, recomputer, contenders: Contenders::default(), ledger };
        if is_fresh {
            profile.time("prime", 0, || confirmer.find_first_pulse(pair_count));
        }
        confirmer
    }

    /// Finds a first best pulse before any pair is screened. Without one, a third of all periods would pass
    /// the floor.
    fn find_first_pulse(&mut self, pair_count: usize) {
        let Some(pair) = self.plan.pairs[..pair_count].iter().position(|pair| pair.pulses) else { return };
        let place = Place { pair, kind: Kind::Pulse, index: 1, window: 0 };
        let periods: Vec<usize> =
            (0..2 * FIRST_PULSE_ELEMENTS / self.plan.length_of(pair).windows.length).collect();
        let found = self.recompute(place, &periods).signals;
        self.ledger.enter(place, found.into_iter().filter(|signal| !signal.reported));
    }

    fn accept_sorted(
        &mut self,
        candidates: &[Candidate],
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        for group in candidates.chunk_by(|a, b| a.place == b.place) {
            if self.ledger.has_overflowed() {
                return Ok(());
            }
            profile.confirmations_mut(group[0].place.kind.name()).candidates += group.len() as u64;
            if group.iter().any(|candidate| self.cannot_wait(candidate)) {
                check_cancel()?;
                self.confirm(group, profile)?;
            } else if self.ledger.accepts_unreported(group[0].place) {
                self.contenders.add(group, self.plan.gaussian.as_ref());
            }
        }
        self.contenders.drop_beaten();
        // The back ends leave out a rule that may refuse a fit, so no estimate of theirs can raise the
        // Gaussian floor. Only a confirmed fit does.
        self.confirm_contenders(Kind::Gaussian, check_cancel, profile)
    }

    /// Confirms those contenders of one kind that can still become its best. A cancel loses none.
    fn confirm_contenders(
        &mut self,
        kind: Kind,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error> {
        self.contenders.sort(kind);
        while let Some(contender) = self.contenders.pop(kind) {
            let place = contender.candidates[0].place;
            if !self.ledger.has_overflowed() && self.ledger.would_lead(place, contender.highest_score) {
                self.confirm(&contender.candidates, profile)?;
                check_cancel()?;
            }
        }
        Ok(())
    }

    /// Whether this candidate may be reported, or may change how later places are searched.
    fn cannot_wait(&self, candidate: &Candidate) -> bool {
        let threshold = threshold(&self.plan.header, candidate.place.kind);
        match (candidate.evidence, candidate.place.kind) {
            (Evidence::Peak(_), Kind::Triplet) => true,
            (Evidence::Peak(power), _) => f64::from(power.upper()) > threshold,
            (Evidence::FirstFit, _) => !self.ledger.entries.has_fitted_gaussian,
            (Evidence::Fit { null_chisqr, tall, .. }, _) => {
                tall && f64::from(null_chisqr.upper()) >= threshold
            }
            (Evidence::Folds { excess, .. }, _) => excess.upper() > 0.0,
        }
    }

    /// Confirms the place that these candidates share.
    fn confirm(&mut self, group: &[Candidate], profile: &mut Profile) -> Result<(), Error> {
        let place = group[0].place;
        let start = Instant::now();
        let Recomputed { signals, exact, .. } = self.recompute(place, &leading_periods(group));
        check_bounds(group, &exact)?;
        self.ledger.enter(place, signals);
        let confirmations = profile.confirmations_mut(place.kind.name());
        confirmations.confirmed += 1;
        confirmations.seconds += start.elapsed().as_secs_f64();
        profile.record("confirm", self.plan.length_of(place.pair).length, start, start.elapsed());
        Ok(())
    }

    fn recompute(&mut self, place: Place, periods: &[usize]) -> Recomputed {
        let triplet_thresh = self.plan.header.triplet.thresh;
        let has_fitted_gaussian = &mut self.ledger.entries.has_fitted_gaussian;
        self.recomputer.recompute(place, Request { periods, triplet_thresh, has_fitted_gaussian })
    }
}
