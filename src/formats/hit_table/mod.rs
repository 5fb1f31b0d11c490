//! turboSETI's `.dat` table of hits, which seticore and BLISS write too.
//!
//! Lines that start with `#` are its *heading*, and each other line is a hit. A file may hold several tables in a row.
//!
//! ```text
//! # Source:HIP1234
//! # MJD: 60000.5    RA: 17h12m40.481s    DEC: 12d24m13.614s
//! # DELTAT: 18.253611    DELTAF(Hz): -2.793968    max_drift_rate: 4.0    obs_length: 292.057776
//! # Top_Hit_#  Drift_Rate  SNR  Uncorrected_Frequency  ...
//! 001  -0.353960  192.893799  8419.542731  ...
//! ```

mod columns;
mod heading;

use crate::error::InputError;
use columns::Columns;
pub(crate) use columns::Row;
use heading::Fields;
pub(crate) use heading::Heading;

/// The hits of one search of one scan.
#[derive(Debug, PartialEq)]
pub(crate) struct HitTable {
    pub heading: Heading,
    pub rows: Vec<Row>,
}

/// A table that is being read.
struct Draft<'a> {
    first_line: usize,
    fields: Fields<'a>,
    columns: Columns,
    rows: Vec<Row>,
}

/// Whether a file's first bytes hold some of a heading, in UTF-8 or UTF-16.
pub(crate) fn has_signature(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).replace('\0', "");
    [columns::FIRST_NAME, heading::BIN_KEY].into_iter().any(|mark| text.contains(mark))
}

/// The tables in a text. There is at least one.
pub(crate) fn parse(text: &str) -> Result<Vec<HitTable>, InputError> {
    // Each of several files that were joined may have brought its own byte order mark.
    let text = text.replace("\r\n", "\n").replace('\u{feff}', "");
    let mut tables = Vec::new();
    let mut draft = Draft::starting_at(1);
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let in_line = |cause: String| InputError::new(format!("line {number}"), cause);
        let line = line.trim();
        // A file that was joined to another may have had no line end after its last row.
        let (row, comment) = if line.starts_with(columns::FIRST_NAME) {
            ("", line)
        } else {
            line.split_once('#').unwrap_or((line, ""))
        };
        if !row.is_empty() {
            if draft.fields.is_empty() {
                return Err(in_line(format!(
                    "is {}, but a hit table starts with a heading of # lines",
                    quoted(line)
                )));
            }
            draft.rows.push(draft.columns.row(row).map_err(in_line)?);
        }

        let comment = comment.trim();
        let fields = Fields::of_line(comment);
        if !fields.is_empty() && (!draft.rows.is_empty() || draft.fields.has_any_of(&fields)) {
            tables.push(std::mem::replace(&mut draft, Draft::starting_at(number)).finish()?);
        }
        draft.fields.add(fields);
        if comment.starts_with(columns::FIRST_NAME) {
            draft.columns = Columns::named(comment).map_err(in_line)?;
        }
    }
    tables.push(draft.finish()?);
    Ok(tables)
}

impl Draft<'_> {
    fn starting_at(first_line: usize) -> Self {
        Self { first_line, fields: Fields::default(), columns: Columns::USUAL, rows: Vec::new() }
    }

    fn finish(self) -> Result<HitTable, InputError> {
        let heading = self.fields.heading().map_err(|InputError { field, cause }| {
            InputError::new(field, format!("{cause}, in the heading from line {}", self.first_line))
        })?;
        Ok(HitTable { heading, rows: self.rows })
    }
}

/// The start of a text, for a message.
fn quoted(text: &str) -> String {
    const MAX_CHARACTERS: usize = 60;
    format!("{:?}", String::from_iter(text.chars().take(MAX_CHARACTERS)))
}

/// The number in a text, if it lies in this range. The error is the rest of a sentence about it.
fn number_in(text: &str, range: std::ops::RangeInclusive<f64>) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| {
        format!("is {}, but must be a number from {} to {}", quoted(text), range.start(), range.end())
    })
}
