//! The hits and the candidates that a catalogue's ranking lists. Their rows are made only when they are asked for.

use std::ops::Range;

use serde_json::{Value, json};

use super::{Column, Controls, Failure, ScanArray, WaterfallArray};
use crate::catalogue::watch::failing_on_break;
use crate::{Report, ReportOptions};

/// A ranking, and what its filter lets through.
pub struct Listing {
    pub(super) report: Report,
    pub(super) options: ReportOptions,
}

/// One of a listing's two tables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Table {
    /// Its rows are [`HitRow`](crate::HitRow)s.
    Hits,
    /// Its rows are [`CandidateRow`](crate::CandidateRow)s.
    Candidates,
}

impl Listing {
    /// How many rows a table has.
    pub fn count(&self, table: Table) -> usize {
        match table {
            Table::Hits => self.report.hit_count(),
            Table::Candidates => self.report.candidate_count(),
        }
    }

    /// Those of these rows that the table has.
    pub fn rows(&self, table: Table, rows: Range<usize>) -> Value {
        match table {
            Table::Hits => json!(self.report.hit_rows(rows)),
            Table::Candidates => json!(self.report.candidate_rows(rows)),
        }
    }

    /// A whole table.
    pub fn columns(&self, table: Table, controls: &Controls) -> Result<Vec<Column>, Failure> {
        let watch = failing_on_break(controls.watch("listing"));
        Ok(self.report.columns(table == Table::Candidates, &watch)?)
    }

    /// The waterfall of the hit that has this number, unless it needs samples that are not at hand.
    pub fn waterfall(&self, hit: usize, controls: &Controls) -> Result<Option<WaterfallArray>, Failure> {
        let watch = failing_on_break(controls.watch("drawing"));
        Ok(self.report.hit_array(hit - 1, &self.options, &watch)?)
    }

    /// The scans around the candidate that has this number.
    pub fn scans(&self, candidate: usize, controls: &Controls) -> Result<Vec<ScanArray>, Failure> {
        let watch = failing_on_break(controls.watch("drawing"));
        Ok(self.report.candidate_arrays(candidate - 1, &self.options, &watch)?)
    }
}
