//! Where a search keeps its progress, so that a later run can go on from there.

use std::sync::Mutex;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::search::ToneSearch;
use super::tally::Tally;
use crate::compute::backend::Checkpoints;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::formats::checkpoint::{sealed, unsealed};
use crate::formats::file;

pub(crate) trait Journal: Sync {
    /// What an earlier run left, if the search [accepts](ToneSearch::accepts) it.
    fn begun(&self) -> Option<Tally>;

    /// Whether it is time to save again.
    fn is_due(&self) -> bool;

    fn save(&self, tally: &Tally) -> Result<(), Error>;
}

/// A journal in a checkpoint file.
pub(super) struct CheckpointJournal<'a> {
    checkpoints: &'a Checkpoints,
    search: &'a ToneSearch,
    key: String,
    last_saved: Mutex<Instant>,
}

/// A checkpoint's line of JSON.
#[derive(Serialize, Deserialize)]
struct Content {
    /// The key of the search's settings.
    tone_search: String,
    progress: Tally,
}

impl<'a> CheckpointJournal<'a> {
    pub fn new(checkpoints: &'a Checkpoints, search: &'a ToneSearch) -> Result<Self, Error> {
        let key = search.settings()?.key();
        Ok(Self { checkpoints, search, key, last_saved: Mutex::new(Instant::now()) })
    }

    /// The error ends a sentence about the checkpoint.
    fn read(&self) -> Result<Tally, &'static str> {
        const ANOTHER: &str = "belongs to another search";
        let bytes = file::read(&self.checkpoints.path).map_err(|_| "cannot be read")?;
        let text = String::from_utf8_lossy(&bytes);
        let content: Content = serde_json::from_str(unsealed(&text)?).map_err(|_| ANOTHER)?;
        if content.tone_search != self.key {
            return Err(ANOTHER);
        }
        if !self.search.accepts(&content.progress) {
            return Err("was made on another grid");
        }
        Ok(content.progress)
    }
}

impl Journal for CheckpointJournal<'_> {
    fn begun(&self) -> Option<Tally> {
        let path = &self.checkpoints.path;
        if !path.exists() {
            return None;
        }
        let warn = |cause: &&str| {
            log::warn!("starting from the beginning: the checkpoint {} {cause}", path.display())
        };
        self.read().inspect_err(warn).ok()
    }

    fn is_due(&self) -> bool {
        lock(&self.last_saved).elapsed() >= self.checkpoints.period
    }

    fn save(&self, tally: &Tally) -> Result<(), Error> {
        let content = Content { tone_search: self.key.clone(), progress: tally.clone() };
        let json = serde_json::to_string(&content).expect("a tally's maps have numbers for keys");
        file::replace(&self.checkpoints.path, sealed(&json).as_bytes())?;
        *lock(&self.last_saved) = Instant::now();
        Ok(())
    }
}
