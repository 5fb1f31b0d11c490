//! Reports: ranked hits and candidates as a table, or as a page with pictures.

mod columns;
mod options;
mod page;
mod pictures;
mod table;
mod turboseti;

use std::io::{self, Write};
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;

use crate::candidates::{CandidateRow, Filter, HitRow, Ranking};
use crate::catalogue::watch::{Watch, failing_on_break};
use crate::error::Error;
use crate::formats::file;
use crate::sky::astrometry::Velocities;
pub use columns::Column;
pub(crate) use options::Advice;
pub use options::{ReportFormat, ReportOptions};
pub use pictures::{ScanArray, WaterfallArray};
use table::TableFormat;

/// What errors give as the path of an output that is no file.
const NO_FILE: &str = "<output>";

/// The hits and candidates of a [`Ranking`] that a [`Filter`] lets through, to be written as a page or a table.
///
/// Each method that takes a `watch` calls it with the fraction done. If that breaks, the method ends with
/// [`Error::Interrupted`].
pub struct Report {
    ranking: Arc<Ranking>,
    filter: Filter,
    /// The indices of the hits and the candidates that are listed.
    hits: Vec<usize>,
    candidates: Vec<usize>,
}

impl Report {
    /// Several reports can share one ranking. Fails if the filter names a scan or a target that is not there.
    pub fn new(ranking: impl Into<Arc<Ranking>>, filter: &Filter) -> Result<Self, Error> {
        let ranking = ranking.into();
        filter.check_names(&ranking.observations)?;
        let hits = ranking.chosen_hits(filter);
        let candidates = ranking.candidates_of(&hits);
        Ok(Self { ranking, filter: filter.clone(), hits, candidates })
    }

    /// What it was made from.
    pub fn ranking(&self) -> &Ranking {
        &self.ranking
    }

    /// How many hits it lists.
    pub fn hit_count(&self) -> usize {
        self.hits.len()
    }

    /// How many candidates it lists.
    pub fn candidate_count(&self) -> usize {
        self.candidates.len()
    }

    /// Those of these rows that its table of hits has.
    pub(crate) fn hit_rows(&self, rows: Range<usize>) -> Vec<HitRow> {
        self.rows(&self.hits, rows, HitRow::new)
    }

    pub(crate) fn candidate_rows(&self, rows: Range<usize>) -> Vec<CandidateRow> {
        self.rows(&self.candidates, rows, CandidateRow::new)
    }

    fn rows<Row>(
        &self,
        indices: &[usize],
        rows: Range<usize>,
        row: fn(&Ranking, usize, &mut Velocities) -> Row,
    ) -> Vec<Row> {
        let mut velocities = Velocities::default();
        let chosen = indices.iter().take(rows.end).skip(rows.start);
        chosen.map(|&index| row(&self.ranking, index, &mut velocities)).collect()
    }

    pub(crate) fn columns(&self, of_candidates: bool, watch: Watch) -> Result<Vec<Column>, Error> {
        let ranking = &self.ranking;
        if of_candidates {
            let row = |index, velocities: &mut _| CandidateRow::new(ranking, index, velocities);
            columns::columns(&self.candidates, |index| index, row, watch)
        } else {
            let row = |index, velocities: &mut _| HitRow::new(ranking, index, velocities);
            columns::columns(&self.hits, |index| ranking.origin(index), row, watch)
        }
    }

    /// Writes a file, replacing any in one step. Fails if that is a workunit, result, recording, checkpoint or database.
    pub fn save(
        &self,
        path: impl AsRef<Path>,
        format: ReportFormat,
        options: &ReportOptions,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<(), Error> {
        let watch = failing_on_break(watch);
        file::replace_with(path.as_ref(), None, |out| self.encode(out, format, options, &watch))
            .map_err(unwrapped)
    }

    /// Like [`Self::save`], but to any output.
    pub fn write(
        &self,
        mut out: impl Write,
        format: ReportFormat,
        options: &ReportOptions,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<(), Error> {
        let written =
            self.encode(&mut out, format, options, &failing_on_break(watch)).and_then(|()| out.flush());
        written.map_err(|source| unwrapped(Error::Write { path: NO_FILE.into(), source }))
    }

    /// An error that is not the output's, such as a cancel, comes back wrapped in an I/O error.
    fn encode(
        &self,
        out: &mut dyn Write,
        format: ReportFormat,
        options: &ReportOptions,
        watch: Watch,
    ) -> io::Result<()> {
        match format {
            ReportFormat::Html => {
                out.write_all(self.page(options, watch).map_err(io::Error::other)?.as_bytes())
            }
            ReportFormat::Csv => self.write_table(TableFormat::Csv, options.candidates, out, watch),
            ReportFormat::Json => self.write_table(TableFormat::Json, options.candidates, out, watch),
            ReportFormat::Dat => self.write_turboseti(options.candidates, out),
        }
    }
}

/// The error that [`Report::encode`] has wrapped, or else the failure to write.
fn unwrapped(error: Error) -> Error {
    match error {
        Error::Write { path, source } => {
            source.downcast().unwrap_or_else(|source| Error::Write { path, source })
        }
        other => other,
    }
}
