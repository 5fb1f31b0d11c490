//! The public handle on both searches.

use std::ops::ControlFlow;

use crate::compute::backend::{Options, Processors};
use crate::error::Error;
use crate::tones::{self, FoundTones, ToneSearch};
use crate::v8;
use crate::v8::schedule::Progress;
use crate::v8::search::Finished;
use crate::v8::task::Task;

/// A back end that is ready to search any number of workunits and recordings.
pub struct Searcher {
    pub(crate) processors: Processors,
}

impl Searcher {
    /// Chooses the back end, and opens its devices if it has any.
    pub fn new(options: &Options) -> Result<Self, Error> {
        Ok(Self { processors: Processors::open(options)? })
    }

    /// The devices, or the CPU's instruction set and threads, in words.
    pub fn description(&self) -> String {
        self.processors.description()
    }

    /// Searches one workunit.
    ///
    /// Each of the search's threads calls `watch` several times a second. The search pauses for as
    /// long as it blocks. If it breaks, the work under way is drained, any checkpoint is brought up to
    /// date, and the search ends with [`Error::Interrupted`].
    ///
    /// If a device fails or gives a wrong answer, it is opened again, and the search goes back to the last
    /// state that was verified. If that happens twice, [`Backend::Auto`](crate::Backend::Auto) goes on with the CPU.
    pub fn search(
        &self,
        task: &Task,
        watch: impl Fn(Progress) -> ControlFlow<()> + Sync,
    ) -> Result<Finished, Error> {
        self.search_sharing(task, 1, &watch)
    }

    /// Like [`Self::search`], for one of this many searches that run at once.
    pub(crate) fn search_sharing(
        &self,
        task: &Task,
        searches: usize,
        watch: &(dyn Fn(Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Finished, Error> {
        v8::search::run(&self.processors, task, searches, watch)
    }

    /// Runs a tone search.
    ///
    /// Each of the search's threads calls `watch` many times a second, with the fraction done. If it breaks, the
    /// search ends with the hits of the bands that are finished. With [`Options::checkpoints`], a later run goes on from
    /// there.
    ///
    /// If a device fails or gives a wrong answer, [`Backend::Auto`](crate::Backend::Auto) starts again on the CPU.
    pub fn find_tones(
        &self,
        search: &ToneSearch,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<FoundTones, Error> {
        tones::run(&self.processors, search, &watch)
    }
}
