//! The file of one workunit's result, which may hold an earlier one.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::mark::{self, Samples};
use crate::SearchResult;
use crate::formats::file::{self, Destination};

#[derive(Clone)]
pub struct ResultFile {
    pub path: PathBuf,
    /// It is in a folder of results, under a name that the user did not choose. So it gets a [`mark`], and takes the place
    /// of no other workunit's result.
    pub is_marked: bool,
}

/// A whole result that is already there.
pub struct EarlierResult {
    bytes: Vec<u8>,
    pub result: SearchResult,
    /// The samples that it came from, if it has a mark.
    pub samples: Option<Samples>,
}

impl ResultFile {
    /// Writes the result of these samples. Returns a warning if it displaced one that may be another workunit's.
    pub fn store(&self, result: &SearchResult, samples: &Samples, force: bool) -> Result<Option<String>> {
        let bytes = result.to_bytes();
        let path = self.path.display();
        let may_be_anothers =
            |earlier: &EarlierResult| earlier.bytes != bytes && earlier.samples.as_ref() != Some(samples);
        let warning = match self.earlier_result().filter(may_be_anothers) {
            Some(earlier) if self.is_marked && !force => Some(format!(
                "{path} held a different result, which may be another workunit's. It is kept as {}",
                self.keep_aside(&earlier.bytes)?.display()
            )),
            Some(earlier) => {
                Some(format!("{path} held a different result, of {}. It is replaced", earlier.result.name()))
            }
            None => None,
        };
        file::replace(&self.path, &bytes)?;
        if self.is_marked
            && self.exists()
            && let Err(error) = mark::write(&self.path, &bytes, samples)
        {
            log::warn!("{:#}; the next run will search this workunit again", anyhow::Error::from(error));
        }
        Ok(warning)
    }

    fn exists(&self) -> bool {
        matches!(Destination::of(&self.path), Ok(Destination::File(target)) if target.exists())
    }

    pub fn earlier_result(&self) -> Option<EarlierResult> {
        if !self.exists() {
            return None;
        }
        let bytes = file::read(&self.path).ok()?;
        let result = SearchResult::from_bytes(&bytes).ok()?;
        Some(EarlierResult { samples: mark::read(&self.path, &bytes), result, bytes })
    }

    /// Saves an earlier result as `NAME.result.1`, or under the next number that is free.
    fn keep_aside(&self, bytes: &[u8]) -> Result<PathBuf> {
        let numbered = |number: u32| {
            let mut path = self.path.clone();
            path.as_mut_os_string().push(format!(".{number}"));
            path
        };
        let path = (1..)
            .map(numbered)
            .find(|path| fs::symlink_metadata(path).is_err())
            .context("no name is free")?;
        file::replace(&path, bytes)?;
        Ok(path)
    }
}
