//! The hits or the candidates as a table for other programs.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use super::{Report, Watch};
use crate::candidates::{CandidateRow, HitRow, ROWS_AT_ONCE};
use crate::catalogue::{Decision, HitKind};
use crate::sky::astrometry::Velocities;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TableFormat {
    Csv,
    /// An array of rows, on one line.
    Json,
}

trait TableRow: Serialize + Default {
    /// The row with no list in any cell, and no text that a spreadsheet would take for a formula.
    fn for_csv(self) -> impl Serialize;
}

/// A [`CandidateRow`] whose lists of names are joined.
#[derive(Serialize)]
struct CsvCandidate {
    candidate: usize,
    kind: HitKind,
    freq_hz: f64,
    chirp_hz_per_s: f64,
    time_utc: Option<String>,
    time_jd: Option<f64>,
    barycentric_freq_hz: Option<f64>,
    target: Option<String>,
    strength: f64,
    false_alarms: f64,
    period_s: Option<f64>,
    delay_s: Option<f64>,
    seen_in: String,
    not_seen_in: String,
    off_target: Option<bool>,
    injected: bool,
    hit: u32,
    why: String,
    log10_false_alarms: f64,
    bend_hz_per_s2: f64,
    barycentric_chirp_hz_per_s: Option<f64>,
    transit_utc: Option<String>,
    transit_ra_hours: Option<f64>,
    transit_decl_degrees: Option<f64>,
    transit_width_beams: Option<f64>,
    beam_fit: Option<f64>,
    predicted_freq_hz: Option<f64>,
    predicted_chirp_hz_per_s: Option<f64>,
    predicted_room_hz: Option<f64>,
    mark: Option<Decision>,
    note: Option<String>,
}

/// The lists of a [`HitRow`], each as JSON in one cell.
#[derive(Serialize)]
struct CsvLists {
    knots_hz: Option<String>,
    cn0_by_polarisation_hz: Option<String>,
    sidebands: Option<String>,
}

impl Report {
    /// A failure of `watch` comes back inside the error.
    pub(super) fn write_table(
        &self,
        format: TableFormat,
        of_candidates: bool,
        out: &mut dyn Write,
        watch: Watch,
    ) -> io::Result<()> {
        if of_candidates {
            let row = |index, velocities: &mut _| CandidateRow::new(&self.ranking, index, velocities);
            format.write(&self.candidates, row, out, watch)
        } else {
            let row = |index, velocities: &mut _| HitRow::new(&self.ranking, index, velocities);
            format.write(&self.hits, row, out, watch)
        }
    }
}

impl TableFormat {
    fn write<Row: TableRow>(
        self,
        indices: &[usize],
        row: impl Fn(usize, &mut Velocities) -> Row + Sync,
        out: &mut dyn Write,
        watch: Watch,
    ) -> io::Result<()> {
        match self {
            Self::Csv => out.write_all(&csv_headings::<Row>()?)?,
            Self::Json => out.write_all(b"[")?,
        }
        let mut velocities = Vec::from_iter((0..rayon::current_num_threads()).map(|_| Velocities::default()));
        let mut done = 0;
        for round in indices.chunks(ROWS_AT_ONCE * velocities.len()) {
            watch(done as f64 / indices.len() as f64).map_err(io::Error::other)?;
            let encode = |(batch, velocities): (&[usize], &mut _)| {
                let rows = batch.iter().map(|&index| row(index, velocities));
                match self {
                    Self::Csv => csv_text(rows, false),
                    Self::Json => json_text(rows),
                }
            };
            let texts: Vec<_> =
                round.par_chunks(ROWS_AT_ONCE).zip(&mut velocities).map(encode).collect::<Result<_, _>>()?;
            let text = texts.concat();
            let starts_with_spare_comma = self == Self::Json && done == 0;
            out.write_all(if starts_with_spare_comma { &text[1..] } else { &text })?;
            done += round.len();
        }
        match self {
            Self::Csv => Ok(()),
            Self::Json => out.write_all(b"]\n"),
        }
    }
}

/// A comma comes before each row.
fn json_text(rows: impl IntoIterator<Item = impl TableRow>) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for row in rows {
        text.push(b',');
        serde_json::to_writer(&mut text, &row)?;
    }
    Ok(text)
}

fn csv_text(rows: impl IntoIterator<Item = impl TableRow>, with_headings: bool) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().has_headers(with_headings).from_writer(Vec::new());
    for row in rows {
        writer.serialize(row.for_csv())?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

/// The CSV writer takes the headings from a row, and a table may have none.
fn csv_headings<Row: TableRow>() -> io::Result<Vec<u8>> {
    let text = csv_text([Row::default()], true)?;
    Ok(text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default().to_vec())
}

impl TableRow for HitRow {
    fn for_csv(mut self) -> impl Serialize {
        let lists = CsvLists {
            knots_hz: self.knots_hz.take().map(json_cell),
            cn0_by_polarisation_hz: self.cn0_by_polarisation_hz.take().map(json_cell),
            sidebands: self.sidebands.take().map(json_cell),
        };
        let others = Self {
            name: no_formula(self.name),
            result: no_formula(self.result),
            scan: no_formula(self.scan),
            target: self.target.map(no_formula),
            off_match_scan: self.off_match_scan.map(no_formula),
            antenna: self.antenna.map(no_formula),
            note: self.note.map(no_formula),
            ..self
        };
        (others, lists)
    }
}

impl TableRow for CandidateRow {
    fn for_csv(self) -> impl Serialize {
        // Some spreadsheets cut a cell at a semicolon, so each name is guarded.
        let joined = |names: Vec<String>| Vec::from_iter(names.into_iter().map(no_formula)).join("; ");
        CsvCandidate {
            candidate: self.candidate,
            kind: self.kind,
            freq_hz: self.freq_hz,
            chirp_hz_per_s: self.chirp_hz_per_s,
            time_utc: self.time_utc,
            time_jd: self.time_jd,
            barycentric_freq_hz: self.barycentric_freq_hz,
            target: self.target.map(no_formula),
            strength: self.strength,
            false_alarms: self.false_alarms,
            period_s: self.period_s,
            delay_s: self.delay_s,
            seen_in: joined(self.seen_in),
            not_seen_in: joined(self.not_seen_in),
            off_target: self.off_target,
            injected: self.injected,
            hit: self.hit,
            why: self.why,
            log10_false_alarms: self.log10_false_alarms,
            bend_hz_per_s2: self.bend_hz_per_s2,
            barycentric_chirp_hz_per_s: self.barycentric_chirp_hz_per_s,
            transit_utc: self.transit_utc,
            transit_ra_hours: self.transit_ra_hours,
            transit_decl_degrees: self.transit_decl_degrees,
            transit_width_beams: self.transit_width_beams,
            beam_fit: self.beam_fit,
            predicted_freq_hz: self.predicted_freq_hz,
            predicted_chirp_hz_per_s: self.predicted_chirp_hz_per_s,
            predicted_room_hz: self.predicted_room_hz,
            mark: self.mark,
            note: self.note.map(no_formula),
        }
    }
}

fn json_cell(list: impl Serialize) -> String {
    serde_json::to_string(&list).expect("a list holds no map")
}

/// A user's text as a cell, which a spreadsheet must not take for a formula.
fn no_formula(text: String) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_candidate_has_the_same_columns_in_csv_as_in_json() {
        let headings = String::from_utf8(csv_headings::<CandidateRow>().unwrap()).unwrap();
        let row = serde_json::to_value(CandidateRow::default()).unwrap();
        let keys = row.as_object().unwrap().keys().map(String::as_str);
        assert_eq!(BTreeSet::from_iter(headings.trim_end().split(',')), BTreeSet::from_iter(keys));
    }
}
