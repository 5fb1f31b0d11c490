//! Checkpoints: how far a search has come, in a form that any back end can go on from.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::ledger::Entries;
use super::schedule::SearchState;
use super::survey::Hits;
use crate::error::Error;
use crate::formats::checkpoint::{DAMAGED, sealed, unsealed};
use crate::formats::checksum::hex;
use crate::formats::file;

/// Which search a checkpoint belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// The task's fingerprint: the SHA-256 of the header, the samples and any survey options.
    workunit: String,
    /// How many pairs are searched in all.
    pairs: usize,
}

/// A checkpoint's line of JSON. A search leaves `hits` empty, and a survey `entries`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Content {
    #[serde(flatten)]
    pub identity: Identity,
    pub pairs_done: usize,
    pub entries: Entries,
    pub hits: Hits,
}

/// Findings that have a key in a checkpoint.
pub(crate) trait Stored: Clone + Default {
    fn key_in(content: &mut Content) -> &mut Self;
}

impl Stored for Entries {
    fn key_in(content: &mut Content) -> &mut Self {
        &mut content.entries
    }
}

impl Stored for Hits {
    fn key_in(content: &mut Content) -> &mut Self {
        &mut content.hits
    }
}

impl Identity {
    pub fn new(fingerprint: &[u8], pairs: usize) -> Self {
        Self { workunit: hex(fingerprint), pairs }
    }
}

impl Content {
    fn new<Findings: Stored>(identity: &Identity, state: &SearchState<Findings>) -> Self {
        let mut content = Self {
            identity: identity.clone(),
            pairs_done: state.pairs_done,
            entries: Entries::default(),
            hits: Hits::default(),
        };
        Findings::key_in(&mut content).clone_from(&state.findings);
        content
    }
}

pub(crate) fn write<Findings: Stored>(
    path: &Path,
    identity: &Identity,
    state: &SearchState<Findings>,
) -> Result<(), Error> {
    file::replace(path, compose(&Content::new(identity, state)).as_bytes())
}

/// The state in a checkpoint file. If there is none that can be used, it is the state before the first pair.
pub(crate) fn resume<Findings: Stored>(path: &Path, identity: &Identity) -> SearchState<Findings> {
    if !path.exists() {
        return SearchState::default();
    }
    match read(path, identity) {
        Ok(mut content) => {
            log::info!("resuming from pair {} of {}", content.pairs_done, identity.pairs);
            let findings = std::mem::take(Findings::key_in(&mut content));
            SearchState { pairs_done: content.pairs_done, findings }
        }
        Err(cause) => {
            log::warn!("starting from pair 0: the checkpoint {} {cause}", path.display());
            SearchState::default()
        }
    }
}

fn read(path: &Path, identity: &Identity) -> Result<Content, &'static str> {
    let bytes = file::read(path).map_err(|_| "cannot be read")?;
    parse(&String::from_utf8_lossy(&bytes), identity)
}

/// The text of a checkpoint file.
pub(crate) fn compose(content: &Content) -> String {
    sealed(&serde_json::to_string(content).expect("it holds no map"))
}

/// The content of a checkpoint that belongs to this search, or else why the text cannot be used.
pub(crate) fn parse(text: &str, identity: &Identity) -> Result<Content, &'static str> {
    let content: Content = serde_json::from_str(unsealed(text)?).map_err(|_| DAMAGED)?;
    if content.identity != *identity {
        return Err("belongs to another workunit, or to other options");
    }
    if content.pairs_done > identity.pairs {
        return Err(DAMAGED);
    }
    Ok(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Content {
        let identity = Identity::new(&[1, 2], 90);
        Content::new(&identity, &SearchState { pairs_done: 7, findings: Entries::default() })
    }

    #[test]
    fn no_cut_or_changed_byte_goes_unnoticed() {
        let content = sample();
        let identity = content.identity.clone();
        let text = compose(&content);
        assert_eq!(parse(&text, &identity), Ok(content));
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
            assert!(parse(&compose(&sample()), &other).unwrap_err().contains("another workunit"));
        }
    }
}
