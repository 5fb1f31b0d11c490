//! Checks a command's outputs before its work starts, so that a slip destroys nothing and wastes no time.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::UsageError;
use crate::Error;
use crate::catalogue::Catalogue;
use crate::formats::file::{self, DataKind, Destination, FileIdentity};

/// The regular files that a command reads or writes. Pipes and devices can be shared, and are left out.
#[derive(Default)]
pub struct OutputCheck {
    uses: HashMap<FileIdentity, Use>,
}

struct Use {
    /// The use in words, for a message.
    description: String,
    /// The file is only added to, as a log behind `/dev/stdout` is.
    is_appended: bool,
}

impl OutputCheck {
    pub fn with_inputs(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut check = Self::default();
        for input in inputs {
            check.add_input(input.as_ref());
        }
        check
    }

    pub fn add_input(&mut self, path: &Path) {
        let description = format!("{}, one of the inputs", path.display());
        if let Some(file) = FileIdentity::of(path) {
            self.uses.insert(file, Use { description, is_appended: false });
        }
    }

    /// Checks an output in every way. `what` names it in messages, and `kind` is what it will hold.
    pub fn add_output(&mut self, path: &Path, what: &str, kind: Option<DataKind>) -> Result<()> {
        self.reserve(path, what)?;
        check_replaceable(path, kind)?;
        Ok(file::check_writable(path)?)
    }

    /// Checks only that an output is neither an input nor an earlier output.
    pub fn reserve(&mut self, path: &Path, what: &str) -> Result<()> {
        let Some(file) = FileIdentity::of(path) else { return Ok(()) };
        let is_appended = !matches!(Destination::of(path), Ok(Destination::File(_)));
        match self.uses.insert(file, Use { description: what.to_owned(), is_appended }) {
            Some(other) if !(is_appended && other.is_appended) => bail!(UsageError(format!(
                "{what} needs a file of its own, but {} is taken by {}",
                path.display(),
                other.description
            ))),
            _ => Ok(()),
        }
    }
}

/// Checks that a path names a file, and that nothing there is too valuable to give way to data of this kind.
pub fn check_replaceable(path: &Path, kind: Option<DataKind>) -> Result<()> {
    let cause = match Destination::of(path).map_err(|error| error.kind()) {
        Err(ErrorKind::IsADirectory) => "it is a folder, and the output needs a file of its own",
        Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => "its folder does not exist",
        Ok(Destination::File(target)) if kind != Some(DataKind::Recording) && file::is_binary(&target) => {
            "it holds binary data, which may be a recording"
        }
        _ => return Ok(file::check_kind(path, kind)?),
    };
    bail!(UsageError(format!("cannot write {}: {cause}", path.display())))
}

/// Opens a catalogue to add to it, or makes one.
pub fn open_catalogue(path: &Path) -> Result<Catalogue> {
    if !path.is_file() {
        check_replaceable(path, None)?;
    }
    Ok(Catalogue::open(path)?)
}

/// Makes a folder for outputs, if it is missing.
pub fn make_folder(path: &Path) -> Result<()> {
    ensure!(
        path.is_dir() || !path.exists(),
        UsageError(format!("cannot write into {}: it is a file, and a folder is needed", path.display()))
    );
    Ok(std::fs::create_dir_all(path).map_err(|source| Error::Write { path: path.to_owned(), source })?)
}
