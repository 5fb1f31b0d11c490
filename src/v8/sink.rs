//! Where candidates go, once a back end has listed them.

use super::screen::{Candidate, Floors};
use crate::compute::profile::Profile;
use crate::compute::threads::CancelCheck;
use crate::error::Error;

/// Receives candidates in plan order: the ledger in a search, and the hit list in a survey.
pub(crate) trait CandidateSink: Send {
    /// What it has found so far, in the form that a checkpoint stores.
    type Findings: Send + Sync;

    /// Takes in all the candidates of the next range of pairs. If this is cancelled, the sink is left as it
    /// was before the call. It fails if an estimate turns out to be further from the truth than its bound.
    fn accept(
        &mut self,
        candidates: Vec<Candidate>,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<(), Error>;

    /// What the back ends must list from now on.
    fn floors(&self) -> Floors;

    /// How many signals it holds, for the progress report.
    fn signal_count(&self) -> usize;

    /// Whether it has room for no more signals, which ends the search.
    fn has_overflowed(&self) -> bool;

    /// Finishes any confirming that was put off, and gives a copy of what it has found. After a cancel it
    /// can be called again.
    fn findings(
        &mut self,
        check_cancel: &CancelCheck,
        profile: &mut Profile,
    ) -> Result<Self::Findings, Error>;
}
