//! The state of one subband's search.

use rayon::ThreadPool;

use super::subband::Subband;
use crate::error::Error;
use crate::tones::confirm::{Detection, Notch, TrackFinder};
use crate::tones::watch::Watch;

/// A subband with more signals than this is crowded.
pub(super) const MAX_SIGNALS: usize = 600;

/// How far the back end's scores are checked against the host's.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tones) enum Checking {
    /// The host itself screens.
    None,
    /// Those of the blocks that are confirmed, and any that is too low to be believed.
    Usual,
    /// Also those of a few blocks in which nothing was found.
    WithSpotChecks,
}

#[derive(Default)]
pub(in crate::tones) struct Findings {
    pub detections: Vec<Detection>,
    /// All that has been replaced by noise.
    pub taken_out: Vec<Notch>,
    /// A ridge has been left until the noise is known to be steady.
    pub has_doubtful_ridges: bool,
    /// The rounds ran out before the tones did.
    pub is_crowded: bool,
}

/// The search of one subband.
pub(in crate::tones) struct Rounds<'a, S> {
    pub subband: &'a mut S,
    pub finder: &'a TrackFinder,
    pub checking: Checking,
    /// Chooses the noise that replaces signals, and the blocks that are checked.
    pub seed: u64,
    pub pool: &'a ThreadPool,
    pub watch: &'a Watch<'a>,
    /// What has been found so far.
    pub findings: Findings,
}

impl<S: Subband> Rounds<'_, S> {
    pub(super) fn take_out(&mut self, mut notches: Vec<Notch>) -> Result<(), Error> {
        if !notches.is_empty() {
            self.subband.take_out(&notches, self.next_seed())?;
            self.findings.taken_out.append(&mut notches);
            self.findings.is_crowded |= self.findings.taken_out.len() > MAX_SIGNALS;
        }
        Ok(())
    }

    pub(super) fn next_seed(&self) -> u64 {
        self.seed ^ ((self.findings.taken_out.len() as u64) << 48)
    }
}
