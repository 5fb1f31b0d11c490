//! What takes in the candidates, in the order of the plan.

use crate::compute::profile::Profile;
use crate::error::Error;
use crate::v8::checkpoint::SearchState;
use crate::v8::confirm::Confirmer;
use crate::v8::plan::Plan;
use crate::v8::screen::{Candidate, Floors};
use crate::v8::survey::{self, Hits};
use crate::v8::task::Task;

pub(super) enum Settler<'a> {
    Search(Box<Confirmer<'a>>),
    Survey { plan: &'a Plan, floors: Floors, hits: Hits },
}

impl<'a> Settler<'a> {
    pub fn new(task: &'a Task, standing: SearchState, pair_count: usize, profile: &mut Profile) -> Self {
        if task.survey.is_some() {
            return Self::Survey {
                plan: &task.plan,
                floors: survey::floors(&task.plan),
                hits: standing.hits,
            };
        }
        let mut confirmer = Confirmer::new(task, standing.entries);
        if standing.pairs_done == 0 {
            profile.time("prime", 0, || confirmer.prime(pair_count));
        }
        Self::Search(confirmer.into())
    }

    pub fn settle(&mut self, candidates: Vec<Candidate>, profile: &mut Profile) -> Result<(), Error> {
        match self {
            Self::Search(confirmer) => confirmer.settle(candidates, profile)?,
            Self::Survey { plan, hits, .. } => profile.time("merge", 0, || hits.settle(plan, candidates)),
        }
        Ok(())
    }

    pub fn floors(&self) -> Floors {
        match self {
            Self::Search(confirmer) => confirmer.floors(),
            Self::Survey { floors, .. } => *floors,
        }
    }

    pub fn has_overflowed(&self) -> bool {
        matches!(self, Self::Search(confirmer) if confirmer.ledger.has_overflowed())
    }

    pub fn signal_count(&self) -> usize {
        match self {
            Self::Search(confirmer) => confirmer.ledger.entries.reported_count(),
            Self::Survey { hits, .. } => hits.len(),
        }
    }

    pub fn standing(&mut self, pairs_done: usize, profile: &mut Profile) -> Result<SearchState, Error> {
        let blank = SearchState { pairs_done, ..SearchState::default() };
        Ok(match self {
            Self::Search(confirmer) => SearchState { entries: confirmer.entries(profile)?, ..blank },
            Self::Survey { hits, .. } => SearchState { hits: hits.clone(), ..blank },
        })
    }
}
