//! Writes whole files, and never one kind of data over another.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::draft::Draft;
use super::{DataKind, Destination};
use crate::error::{Error, InputError};

/// Replaces a file in one step: a reader sees the old content or the new, never a part. A pipe, a device or
/// an open descriptor is added to instead. Fails if the file holds another [`DataKind`] than `content` does.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<(), Error> {
    replace_with(path, DataKind::of(path, content), |out| out.write_all(content))
}

/// Like [`replace`], but `fill` writes the content, which is of this kind.
pub(crate) fn replace_with(
    path: &Path,
    kind: Option<DataKind>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    check_kind(path, kind)?;
    let write = || match Destination::of(path)? {
        Destination::File(target) => {
            let mut draft = Draft::of(&target)?;
            fill(draft.file())?;
            draft.publish(&target)
        }
        // Opening these again would give a second position in the file, and later output would overwrite ours.
        Destination::StandardOutput => fill(&mut io::stdout()).and_then(|()| io::stdout().flush()),
        Destination::StandardError => fill(&mut io::stderr()),
        Destination::Stream => fill(&mut File::options().append(true).open(path)?),
    };
    write().map_err(cannot_write(path))
}

/// Writes a file in one step, unless it exists, even if another process has only just made it. Says whether it did.
pub(crate) fn create(path: &Path, content: &[u8]) -> Result<bool, Error> {
    let write = || {
        let target = std::path::absolute(path)?;
        let mut draft = Draft::of(&target)?;
        draft.file().write_all(content)?;
        draft.publish_new(&target)
    };
    match write() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        written => written.map(|()| true).map_err(cannot_write(path)),
    }
}

/// Like [`replace`], but first makes the file's folder if it is missing.
pub(crate) fn replace_in_new_folder(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(cannot_write(folder))?;
    replace(path, content)
}

/// Fails if writing content of this kind would replace data of another.
pub(crate) fn check_kind(path: &Path, kind: Option<DataKind>) -> Result<(), Error> {
    let Destination::File(target) = Destination::of(path).map_err(cannot_write(path))? else { return Ok(()) };
    match DataKind::of_file(&target).map_err(cannot_write(path))? {
        Some(found) if Some(found) != kind => {
            Err(InputError::new("output", format!("is a {found}, which only another {found} may replace"))
                .in_file(path))
        }
        _ => Ok(()),
    }
}

/// Fails if the file is write-protected, or if no file can be made in its folder. It changes nothing.
pub(crate) fn check_writable(path: &Path) -> Result<(), Error> {
    let try_out = || {
        // Opening a pipe would wait for its reader, and closing it would end that reader's input.
        let Destination::File(target) = Destination::of(path)? else { return Ok(()) };
        if target.exists() {
            File::options().append(true).open(&target)?;
        }
        Draft::of(&target).map(drop)
    };
    try_out().map_err(cannot_write(path))
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Error {
    |source| Error::Write { path: path.to_owned(), source }
}
