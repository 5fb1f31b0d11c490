//! Collects the candidates that the stages of one pair list.

use crate::formats::signal::Kind;
use crate::v8::screen::{Candidate, Evidence, Place};

/// Appends one pair's candidates to a list.
pub(super) struct CandidateBuffer<'a> {
    pub pair: usize,
    pub list: &'a mut Vec<Candidate>,
}

impl CandidateBuffer<'_> {
    /// Adds a candidate, and returns it so that the caller can set its `peak`. `index` and `window` are as in
    /// [`Place`].
    pub fn push(&mut self, kind: Kind, index: usize, window: usize, evidence: Evidence) -> &mut Candidate {
        let place = Place { pair: self.pair, kind, index, window };
        let at = self.list.len();
        self.list.push(Candidate { place, evidence, peak: 0 });
        &mut self.list[at]
    }
}
