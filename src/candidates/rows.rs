//! Lists hits and candidates.

use std::ops::ControlFlow;

use rayon::prelude::*;

use super::candidate_row::CandidateRow;
use super::filter::Filter;
use super::hit_row::HitRow;
use super::observations::Observations;
use super::ranking::{RankOptions, Ranking};
use super::reading::ReadOptions;
use crate::catalogue::Catalogue;
use crate::error::Error;
use crate::sky::astrometry::Velocities;

/// A thread makes at least this many rows at a time, since each run of rows works out the telescope's velocities anew.
pub(crate) const ROWS_AT_ONCE: usize = 1 << 12;

impl Ranking {
    /// The hits that a filter lets through, the strongest first. Fails if it names a scan or a target that is not there.
    pub fn hits(&self, filter: &Filter) -> Result<Vec<HitRow>, Error> {
        filter.check_names(&self.observations)?;
        Ok(rows(self.chosen_hits(filter), |index, velocities| HitRow::new(self, index, velocities)))
    }

    /// The candidates that have one of those hits, the likeliest first.
    pub fn candidates(&self, filter: &Filter) -> Result<Vec<CandidateRow>, Error> {
        filter.check_names(&self.observations)?;
        Ok(rows(self.candidates_of(&self.chosen_hits(filter)), |index, velocities| {
            CandidateRow::new(self, index, velocities)
        }))
    }
}

impl Catalogue {
    /// Ranks all that it holds, with the default options. [`Ranking::new`] takes others, and can be cancelled.
    pub fn ranking(&self) -> Result<Ranking, Error> {
        let go_on = |_| ControlFlow::Continue(());
        let observations = Observations::of_catalogue(self, &ReadOptions::default(), go_on)?;
        Ranking::new(observations, &RankOptions::default(), go_on)
    }
}

fn rows<Row: Send>(indices: Vec<usize>, row: impl Fn(usize, &mut Velocities) -> Row + Sync) -> Vec<Row> {
    let indices = indices.into_par_iter().with_min_len(ROWS_AT_ONCE);
    indices.map_init(Velocities::default, |velocities, index| row(index, velocities)).collect()
}
