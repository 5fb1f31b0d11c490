//! What observers have decided about candidates, and the file in which a report's page saves that.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::hit::HitKind;
use crate::error::{Error, InputError};
use crate::formats::{file, time};

const FORMAT: &str = "multibeam marks";
const VERSION: u32 = 1;
/// The page's field for a note takes no more.
pub(crate) const LONGEST_NOTE: usize = 10_000;

/// What an observer has decided about a candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Decision {
    /// It is worth observing again.
    Kept,
    /// It is interference or noise.
    Rejected,
    /// It needs another look.
    Unsure,
}

/// The hit that a mark is on. Candidates get other numbers as a catalogue grows, but this stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct MarkedHit {
    /// The [identity](super::Scan::identity) of its scan.
    pub scan: String,
    pub kind: HitKind,
    /// Its frequency at a time in that scan.
    pub freq_hz: f64,
    pub time_s: f64,
}

/// Of the marks on one candidate's hits, the latest holds. One with no decision and no note takes back the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub hit: MarkedHit,
    pub decision: Option<Decision>,
    pub note: String,
    /// When it was made, in the form of [`time::utc`], so that the texts sort by time.
    pub marked_utc: String,
}

#[derive(Deserialize)]
struct MarksFile {
    format: String,
    version: u32,
    marks: Vec<Mark>,
}

impl Decision {
    /// Every decision.
    pub const ALL: &[Self] = &[Self::Kept, Self::Rejected, Self::Unsure];

    /// Its name in tables and in a catalogue.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kept => "kept",
            Self::Rejected => "rejected",
            Self::Unsure => "unsure",
        }
    }
}

pub(super) fn is_marks_file(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
}

/// All of a file's marks, or none if any is damaged.
pub(super) fn read(path: &Path) -> Result<Vec<Mark>, Error> {
    parse(&file::read(path)?).map_err(|cause| InputError::new("marks", cause).in_file(path))
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Vec<Mark>, String> {
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    if is_garbled {
        return Err("the file is neither UTF-8 nor UTF-16: save it as UTF-8".to_owned());
    }
    let MarksFile { format, version, mut marks } = serde_json::from_str(&text)
        .map_err(|error| format!("the file is damaged, or is not one that a report's page saved: {error}"))?;
    if format != FORMAT || version != VERSION {
        return Err(format!("the format is {format:?} {version}, but must be {FORMAT:?} {VERSION}"));
    }
    for (number, mark) in (1..).zip(&mut marks) {
        let time_jd =
            time::parse_jd(&mark.marked_utc).ok_or(format!("mark {number} has no valid marked_utc"))?;
        mark.marked_utc = time::utc(time_jd);
        if mark.note.chars().count() > LONGEST_NOTE {
            return Err(format!("mark {number} has a note of over {LONGEST_NOTE} characters"));
        }
    }
    Ok(marks)
}
