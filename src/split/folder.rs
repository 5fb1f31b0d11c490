//! Puts workunits in a folder, where different samples never get the same name.

use std::path::Path;

use super::header::NewHeader;
use crate::error::Error;
use crate::formats::workunit::Workunit;
use crate::formats::{checksum, file};

/// How many hexadecimal digits of the samples' checksum make a tag.
const TAG_DIGITS: usize = 12;

/// Writes a workunit. One of that name with the same samples is replaced. If the name belongs to anything else, the
/// new workunit's gets a tag that comes from its samples. Says whether that happened.
pub(super) fn store(folder: &Path, header: &NewHeader, payload: &[u8]) -> Result<bool, Error> {
    let plain = header.file("", payload);
    let path = folder.join(plain.name);
    if !path.exists() && file::create(&path, plain.text.as_bytes())? {
        return Ok(false);
    }
    if !file::is_stream(&path) && Workunit::read(&path).is_ok_and(|earlier| earlier.payload == payload) {
        file::replace(&path, plain.text.as_bytes())?;
        return Ok(false);
    }
    let tag = format!(".{}", &checksum::key_of(payload)[..TAG_DIGITS]);
    let tagged = header.file(&tag, payload);
    file::replace(&folder.join(tagged.name), tagged.text.as_bytes())?;
    Ok(true)
}
