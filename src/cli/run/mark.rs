//! The *mark* of a result: a hidden file beside it that says which samples it came from.
//!
//! A result repeats its workunit's header, but nothing of the samples, and version 8's format has no room for
//! more. A mark also holds the result's own checksum, so it says nothing about a later file of the same name.
//!
//! ```text
//! result SHA-256
//! samples SHA-256
//! ```

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::formats::file;
use crate::{Error, Workunit};

/// The checksum of a workunit's packed samples.
#[derive(PartialEq)]
pub struct Samples(String);

impl Samples {
    pub fn of(workunit: &Workunit) -> Self {
        Self(checksum(&workunit.payload))
    }
}

/// The samples that gave the result at this path, whose content is `result`. `None` if no mark says.
pub fn read(path: &Path, result: &[u8]) -> Option<Samples> {
    let text = String::from_utf8(file::read(&path_for(path)).ok()?).ok()?;
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["result", marked, "samples", samples] if marked == checksum(result) => Some(Samples(samples.into())),
        _ => None,
    }
}

pub fn write(path: &Path, result: &[u8], Samples(samples): &Samples) -> Result<(), Error> {
    file::replace(&path_for(path), format!("result {}\nsamples {samples}\n", checksum(result)).as_bytes())
}

/// Where the mark of the result at this path is.
pub fn path_for(result: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(result.file_name().unwrap_or_default());
    name.push(".mark");
    result.with_file_name(name)
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
