//! Checkpoints: how far a search has come, in a form that any back end can go on from.
//!
//! ```text
//! multibeam checkpoint 1
//! the SHA-256 of the next line
//! one line of JSON
//! ```

use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::formats::file;
use crate::v8::ledger::Entries;
use crate::v8::survey::Hits;

const TITLE: &str = "multibeam checkpoint";
const VERSION: &str = "1";

/// All that the rest of a search depends on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SearchState {
    pub pairs_done: usize,
    pub entries: Entries,
    /// A survey has these in place of entries.
    pub hits: Hits,
}

impl SearchState {
    pub fn signal_count(&self) -> usize {
        self.entries.reported_count() + self.hits.len()
    }
}

/// Which search a checkpoint belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// The SHA-256 of the header, whose chirp limits may have been replaced, and of the samples.
    workunit: String,
    /// How many pairs are searched in all.
    pairs: usize,
}

#[derive(Serialize, Deserialize)]
struct Content {
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    standing: SearchState,
}

impl Identity {
    pub fn new(fingerprint: &[u8], pairs: usize) -> Self {
        Self { workunit: hex(fingerprint), pairs }
    }
}

pub(crate) fn write(path: &Path, identity: &Identity, standing: &SearchState) -> Result<(), Error> {
    file::replace(path, compose(identity, standing).as_bytes())
}

/// The standing in a file, or else why it cannot be used.
pub(crate) fn read(path: &Path, identity: &Identity) -> Result<SearchState, &'static str> {
    parse(&String::from_utf8_lossy(&file::read(path).map_err(|_| "cannot be read")?), identity)
}

pub(crate) fn compose(identity: &Identity, standing: &SearchState) -> String {
    let content = Content { identity: identity.clone(), standing: standing.clone() };
    sealed(&serde_json::to_string(&content).expect("it holds no map"))
}

pub(crate) fn sealed(json: &str) -> String {
    format!("{TITLE} {VERSION}\n{}\n{json}\n", hex(&Sha256::digest(json)))
}

pub(crate) fn parse(text: &str, identity: &Identity) -> Result<SearchState, &'static str> {
    const DAMAGED: &str = "is damaged";
    let mut lines = text.lines();
    let version = lines.next().and_then(|line| line.strip_prefix(TITLE)).ok_or("is not one of ours")?;
    let (checksum, json) = lines.next().zip(lines.next()).ok_or(DAMAGED)?;
    if version.trim() != VERSION {
        return Err("is from a later version");
    }
    if checksum != hex(&Sha256::digest(json)) {
        return Err(DAMAGED);
    }
    let content: Content = serde_json::from_str(json).map_err(|_| DAMAGED)?;
    if content.identity != *identity {
        return Err("belongs to another workunit, or to other options");
    }
    Some(content.standing).filter(|standing| standing.pairs_done <= identity.pairs).ok_or(DAMAGED)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> (Identity, SearchState, String) {
        let (identity, standing) =
            (Identity::new(&[1, 2], 90), SearchState { pairs_done: 7, ..SearchState::default() });
        let text = compose(&identity, &standing);
        (identity, standing, text)
    }

    #[test]
    fn no_cut_or_changed_byte_goes_unnoticed() {
        let (identity, standing, text) = sample();
        assert_eq!(parse(&text, &identity), Ok(standing));
        for at in 0..text.len() - 1 {
            assert!(parse(&text[..at], &identity).is_err(), "cut at {at}");
            let mut bytes = text.clone().into_bytes();
            bytes[at] ^= 1;
            assert!(parse(&String::from_utf8_lossy(&bytes), &identity).is_err(), "changed at {at}");
        }
    }

    #[test]
    fn another_workunit_or_cap_is_refused() {
        for other in [Identity::new(&[1, 3], 90), Identity::new(&[1, 2], 91)] {
            assert!(parse(&sample().2, &other).unwrap_err().contains("another workunit"));
        }
    }
}
