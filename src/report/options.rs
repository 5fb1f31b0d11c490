//! The form that a report takes.

use std::path::{Path, PathBuf};

use crate::catalogue::Method;

/// The kinds of file that a [`Report`](crate::Report) can be written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReportFormat {
    /// One page with pictures, which uses no network.
    Html,
    /// A table with headings. A name that a spreadsheet would take for a formula starts with `'`.
    Csv,
    /// A table as an array of rows, on one line.
    Json,
    /// turboSETI's table, which holds only tones.
    Dat,
}

/// What a [`Report`](crate::Report) shows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReportOptions {
    /// In a table, list the candidates and not the hits. A page has both.
    pub candidates: bool,
    /// How many hits a page draws. It also draws one candidate for each 20. The default is 200.
    pub pictures: usize,
    /// The workunits, or their folders, from which a page draws waterfalls and time series.
    pub workunits: Vec<PathBuf>,
    /// The recordings, or their folders, if they have moved since they were searched for tones.
    pub recordings: Vec<PathBuf>,
    pub(crate) advice: Advice,
}

/// What the page tells its reader to type for each of these. The library knows no command-line flags.
#[derive(Clone, Debug)]
pub(crate) struct Advice {
    pub survey: &'static str,
    pub workunits: &'static str,
    pub recordings: &'static str,
    pub beam_width: &'static str,
}

impl ReportFormat {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Html, Self::Csv, Self::Json, Self::Dat];

    /// Its name, which is also the ending of its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Dat => "dat",
        }
    }

    /// The format that a file's ending names, in capitals or not.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        let ending = path.as_ref().extension()?;
        Self::ALL.iter().copied().find(|format| ending.eq_ignore_ascii_case(format.name()))
    }
}

impl Default for ReportOptions {
    fn default() -> Self {
        let advice = Advice {
            survey: "a survey",
            workunits: "workunits",
            recordings: "recordings",
            beam_width: "beam_width_degrees",
        };
        Self { candidates: false, pictures: 200, workunits: Vec::new(), recordings: Vec::new(), advice }
    }
}

impl Advice {
    /// What gives the samples of a search.
    pub fn samples(&self, method: Method) -> &'static str {
        if method == Method::Tones { self.recordings } else { self.workunits }
    }
}
