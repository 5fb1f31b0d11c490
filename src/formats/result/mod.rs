//! Results: what a search found, as a file and in comparison with another.

mod compare;
mod read;
mod write;

use std::path::Path;

use serde::Serialize;

use crate::error::Error;
use crate::formats::file;
use crate::formats::signal::Signal;
use crate::formats::survey::Survey;
use crate::formats::xml::Element;
pub use compare::{Comparison, Unmatched, Verdict, compare};
pub(crate) use read::{is_result, parse};

/// What a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct SearchResult {
    /// The workunit's header.
    pub(crate) header: Element,
    pub(crate) signals: Vec<Signal>,
    pub(crate) bests: Vec<Signal>,
    pub(crate) outcome: Outcome,
    pub(crate) survey: Option<Survey>,
}

/// How a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "outcome", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// Every pair was searched.
    Complete,
    /// It stopped on reaching the header's `max_signals`. This is a success.
    Overflow,
    /// It was told to stop early, so the result is not valid for the workunit.
    Partial {
        /// How many pairs it was allowed.
        pairs: usize,
    },
}

impl SearchResult {
    /// Reads a result of ours or of version 8. It may be gzipped.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        read::parse(&file::read(path)?).map_err(|error| error.in_file(path))
    }

    /// Reads the bytes of a result file, which may be gzipped. The limits are the same as for [`Self::read`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        read::parse(&file::read_from_memory(bytes)?)
            .map_err(|error| error.in_file(Path::new(file::IN_MEMORY)))
    }

    /// Writes the result, replacing any file in one step.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        file::replace(path.as_ref(), &self.to_bytes())
    }

    /// The bytes that [`Self::write`] puts in a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.text().into_bytes()
    }

    pub(crate) fn text(&self) -> String {
        write::element(self).to_string()
    }

    /// The name of the workunit.
    pub fn name(&self) -> &str {
        self.header.all("name").next().map_or("", |name| name.text.trim())
    }

    /// The signals that passed their thresholds, in the order found. A survey has its hits, the
    /// strongest first.
    pub fn signals(&self) -> &[Signal] {
        &self.signals
    }

    /// The best of each kind that has one, reported or not. An overflow or a survey has none.
    pub fn bests(&self) -> &[Signal] {
        &self.bests
    }

    /// How the search ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// If it is a survey's, what that left out.
    pub fn survey(&self) -> Option<&Survey> {
        self.survey.as_ref()
    }

    /// The chirp limits that were searched.
    pub fn chirp_limits_hz_per_s(&self) -> Vec<f64> {
        let chirps = analysis(&self.header).and_then(|analysis| analysis.all("chirps").next());
        let ranges = chirps.into_iter().flat_map(|chirps| chirps.all("chirp_parameter_t"));
        ranges.filter_map(|range| range.number("chirp_limit").ok()).collect()
    }
}

fn analysis(header: &Element) -> Option<&Element> {
    header.all("group_info").next()?.all("analysis_cfg").next()
}

/// A number from a header's `analysis_cfg`.
pub(crate) fn setting(header: &Element, name: &str) -> Option<f64> {
    analysis(header)?.number(name).ok()
}
