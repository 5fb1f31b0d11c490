//! What a tone search hands back.

use super::injection::{InjectedTone, Recovery};
use super::limits::{Limit, Zone, median_limit_hz};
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
    /// The map of how faint a tone would have been found in each part of that, in the same order.
    pub limits: Vec<Limit>,
    /// What is no tone but stood in the way of tones, in order of frequency.
    pub zones: Vec<Zone>,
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
    pub(crate) profile: Profile,
    /// What a stream's next integration needs to know, so as to tell which sources are new or have grown.
    pub(super) sources: Sources,
}

impl FoundTones {
    /// The median of the [limits](Self::limits), unless no tone could have been found anywhere.
    pub fn faintest_cn0_hz(&self) -> Option<f64> {
        median_limit_hz(&self.limits)
    }

    pub(crate) fn recovery_of(&self, injected: &InjectedTone) -> Recovery {
        if let Some(index) = self.hits.iter().position(|hit| injected.is(hit)) {
            Recovery::Hit(index)
        } else if self.going_on.iter().any(|tone| injected.is(tone)) {
            Recovery::Again
        } else if self.searched.iter().any(|band| injected.is_in(&band.frequencies_hz, &band.times_s)) {
            Recovery::Lost
        } else {
            Recovery::NotSearched
        }
    }
}
