//! The hits or the candidates as a table for other programs.

mod candidates;
mod hits;

use std::borrow::Cow;
use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use super::{Report, Watch};
use crate::sky::astrometry::Velocities;
pub(super) use candidates::CandidateRow;
pub(super) use hits::HitRow;

/// The rows that a thread makes at a time.
const BATCH: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TableFormat {
    Csv,
    /// An array of rows, on one line.
    Json,
}

/// A cell with several names.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Names<'a> {
    List(Vec<&'a str>),
    Joined(Cow<'a, str>),
}

impl Report<'_> {
    pub fn write_hits(&self, format: TableFormat, out: &mut dyn Write, watch: Watch) -> io::Result<()> {
        let row = |index, velocities: &mut _| HitRow::new(self, index, format, velocities);
        format.write(&Vec::from_iter(self.chosen_hits()), row, out, watch)
    }

    pub fn write_candidates(&self, format: TableFormat, out: &mut dyn Write, watch: Watch) -> io::Result<()> {
        let row = |index, velocities: &mut _| CandidateRow::new(self, index, format, velocities);
        format.write(&Vec::from_iter(self.chosen_candidates()), row, out, watch)
    }
}

impl TableFormat {
    /// A failure of `watch` comes back inside the error.
    fn write<R: Serialize + Default>(
        self,
        indices: &[usize],
        row: impl Fn(usize, &mut Velocities) -> R + Sync,
        out: &mut dyn Write,
        watch: Watch,
    ) -> io::Result<()> {
        // The CSV writer takes the headings from a row.
        let blank = Self::Csv.encode([R::default()], true)?;
        let headings = blank.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        out.write_all(if self == Self::Csv { headings } else { b"[" })?;
        let mut velocities = Vec::from_iter((0..rayon::current_num_threads()).map(|_| Velocities::default()));
        let mut done = 0;
        for round in indices.chunks(BATCH * velocities.len()) {
            watch(done as f64 / indices.len() as f64).map_err(io::Error::other)?;
            let encode = |(batch, velocities): (&[usize], &mut _)| {
                self.encode(batch.iter().map(|&index| row(index, velocities)), false)
            };
            let texts: Vec<_> =
                round.par_chunks(BATCH).zip(&mut velocities).map(encode).collect::<Result<_, _>>()?;
            let first_comma = usize::from(self == Self::Json && done == 0);
            out.write_all(&texts.concat()[first_comma..])?;
            done += round.len();
        }
        out.write_all(if self == Self::Csv { b"" } else { b"]\n" })
    }

    /// In JSON a comma comes before each row.
    fn encode(
        self,
        rows: impl IntoIterator<Item = impl Serialize>,
        with_headings: bool,
    ) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        if self == Self::Json {
            for row in rows {
                text.push(b',');
                serde_json::to_writer(&mut text, &row)?;
            }
            return Ok(text);
        }
        let mut writer = csv::WriterBuilder::new().has_headers(with_headings).from_writer(text);
        rows.into_iter().try_for_each(|row| writer.serialize(row))?;
        writer.into_inner().map_err(|error| error.into_error())
    }

    /// A user's text as a cell, which a spreadsheet must not take for a formula.
    fn text(self, cell: &str) -> Cow<'_, str> {
        let is_formula =
            cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
        if self == Self::Csv && is_formula { format!("'{cell}").into() } else { cell.into() }
    }

    fn names<'a>(self, names: impl Iterator<Item = &'a str>) -> Names<'a> {
        match self {
            Self::Json => Names::List(names.collect()),
            // Some spreadsheets cut a cell at a semicolon, so each name is guarded.
            Self::Csv => Names::Joined(Vec::from_iter(names.map(|name| self.text(name))).join("; ").into()),
        }
    }
}

impl Default for Names<'_> {
    fn default() -> Self {
        Self::Joined("".into())
    }
}
