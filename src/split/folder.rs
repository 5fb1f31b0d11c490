//! Puts workunits in a folder, where different samples never get the same name.

use std::path::Path;

use sha2::{Digest, Sha256};

use super::header::NewHeader;
use crate::error::Error;
use crate::formats::file;
use crate::formats::workunit::Workunit;

/// Writes a workunit. One of that name with the same samples is replaced. If the name belongs to anything else, the
/// new workunit's gets a tag that comes from its samples. Says whether that happened.
pub(super) fn store(folder: &Path, header: &NewHeader, payload: &[u8]) -> Result<bool, Error> {
    let (name, text) = header.file("", payload);
    let path = folder.join(name);
    if !path.exists() && file::create(&path, text.as_bytes())? {
        return Ok(false);
    }
    if !file::is_stream(&path) && Workunit::read(&path).is_ok_and(|earlier| earlier.payload == payload) {
        return file::replace(&path, text.as_bytes()).map(|()| false);
    }
    let tag: String = Sha256::digest(payload)[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    let (name, text) = header.file(&format!(".{tag}"), payload);
    file::replace(&folder.join(name), text.as_bytes()).map(|()| true)
}
