//! The frame of a checkpoint file. Each search has its own line of JSON.
//!
//! ```text
//! multibeam checkpoint 1
//! the SHA-256 of the next line
//! one line of JSON
//! ```

use sha2::{Digest, Sha256};

use super::checksum::hex;

const TITLE: &str = "multibeam checkpoint";
const VERSION: &str = "1";

/// Why a checkpoint cannot be used, as the end of a sentence about it.
pub(crate) const DAMAGED: &str = "is damaged";

/// A line of JSON, with the title and its checksum before it.
pub(crate) fn sealed(json: &str) -> String {
    format!("{TITLE} {VERSION}\n{}\n{json}\n", hex(&Sha256::digest(json)))
}

/// The line of JSON in a checkpoint, or else why the text cannot be used.
pub(crate) fn unsealed(text: &str) -> Result<&str, &'static str> {
    let mut lines = text.lines();
    let version = lines.next().and_then(|line| line.strip_prefix(TITLE)).ok_or("is not one of ours")?;
    let checksum = lines.next().ok_or(DAMAGED)?;
    let json = lines.next().ok_or(DAMAGED)?;
    if version.trim() != VERSION {
        return Err("is from a later version");
    }
    if checksum != hex(&Sha256::digest(json)) {
        return Err(DAMAGED);
    }
    Ok(json)
}
