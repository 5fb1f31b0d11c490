//! Search results: reading, writing and comparing them.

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
    /// Every pair of a chirp rate and an FFT length was searched.
    Complete,
    /// The search stopped when it had found the header's `max_signals` signals. This counts as a success.
    Overflow,
    /// The search was limited to its first pairs, so the result is not valid for the workunit.
    Partial {
        /// How many pairs the search was limited to.
        pairs: usize,
    },
}

impl SearchResult {
    /// Reads a result file, written by multibeam or by SETI@home version 8. The file may be gzipped.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        read::parse(&file::read(path)?).map_err(|error| error.in_file(path))
    }

    /// Reads the bytes of a result file, which may be gzipped. The limits are the same as for [`Self::read`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        read::parse(&file::read_from_memory(bytes)?)
            .map_err(|error| error.in_file(Path::new(file::IN_MEMORY)))
    }

    /// Writes the result, replacing any file in one step. Fails if that is a workunit, recording or checkpoint.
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

    /// The signals that passed their thresholds, in the order found. For a survey they are its hits, the
    /// strongest first.
    pub fn signals(&self) -> &[Signal] {
        &self.signals
    }

    /// The *bests*: the highest-scoring signal of each kind, whether or not it passed its threshold. A kind
    /// may have no best, and an overflow or a survey has none at all.
    pub fn bests(&self) -> &[Signal] {
        &self.bests
    }

    /// How the search ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The survey's options, if this is the result of a survey.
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
