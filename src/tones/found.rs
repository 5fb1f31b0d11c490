//! What a tone search hands back.

use std::ops::RangeInclusive;

use super::injection::{InjectedTone, Recovery};
use super::sources::Sources;
use super::tone::{Searched, Tone};
use crate::compute::profile::Profile;

/// What a tone search hands back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoundTones {
    /// One hit for each source, the strongest first.
    pub hits: Vec<Tone>,
    /// What has been searched, in order of time and then of frequency.
    pub searched: Vec<Searched>,
    /// It is false if the search was cancelled.
    pub is_complete: bool,
    /// An earlier run had finished the search, and the hits are from its checkpoint or its catalogue.
    pub was_skipped: bool,
    /// Whatever had to be done to the samples, such as filling gaps, and any band that was too crowded.
    pub warnings: Vec<String>,
    /// The back end that searched, in words.
    pub backend: String,
    /// In a stream, the sources that are still there but have been reported before.
    pub(crate) going_on: Vec<Tone>,
    /// The bands whose fainter hits are not listed.
    pub(crate) crowded_hz: Vec<RangeInclusive<f64>>,
    pub(crate) profile: Profile,
    /// What a stream's next integration needs to know, so as to tell which sources are new or have grown.
    pub(super) sources: Sources,
}

impl FoundTones {
    pub(crate) fn recovery_of(&self, injected: &InjectedTone) -> Recovery {
        if let Some(index) = self.hits.iter().position(|hit| injected.is(hit)) {
            Recovery::Hit(index)
        } else if self.going_on.iter().any(|tone| injected.is(tone)) {
            Recovery::Again
        } else if self.searched.iter().any(|band| band.covers(&injected.track)) {
            Recovery::Lost
        } else {
            Recovery::NotSearched
        }
    }
}
