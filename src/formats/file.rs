//! Reading and replacing whole files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, InputError};
use crate::formats::xml;

/// The most that an input may hold, after inflating. The largest workunit that we search is 46 MiB.
const MAX_BYTES: u64 = 128 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// What errors give as the path of an input that came from memory.
pub(crate) const IN_MEMORY: &str = "<memory>";

/// The content of a file, inflated if it is gzipped. Fails if that is empty or over the size limit.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    check_size(read_start(path, MAX_BYTES + 1)?, path)
}

/// Like [`read`], for a file's bytes that are already in memory.
pub(crate) fn read_from_memory(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let path = Path::new(IN_MEMORY);
    let content =
        inflate(bytes, MAX_BYTES + 1).map_err(|source| Error::Read { path: path.to_owned(), source })?;
    check_size(content, path)
}

fn check_size(content: Vec<u8>, path: &Path) -> Result<Vec<u8>, Error> {
    let cause = match content.len() as u64 {
        0 => "0: the file is empty".to_owned(),
        1..=MAX_BYTES => return Ok(content),
        _ => format!("over the limit of {} MiB", MAX_BYTES >> 20),
    };
    Err(InputError::new("file size", cause).in_file(path))
}

/// Whether a file may be a workunit or a result. A pipe always may, because a look would use up its content.
pub(crate) fn may_be_workunit_or_result(path: &Path) -> Result<bool, Error> {
    let is_ours = |name: String| name == "workunit" || name == "result";
    let start = if path.is_file() { read_start(path, xml::START_BYTES as u64)? } else { Vec::new() };
    Ok(start.is_empty() || xml::root_name(&start).is_some_and(is_ours))
}

fn read_start(path: &Path, max_bytes: u64) -> Result<Vec<u8>, Error> {
    let content = File::open(path).and_then(|file| inflate(BufReader::new(file), max_bytes));
    content.map_err(|source| Error::Read { path: path.to_owned(), source })
}

/// Up to `max_bytes` of the input, inflated if it starts as gzip does. BOINC servers gzip files without
/// renaming them, so a file's name is no guide.
fn inflate(mut input: impl BufRead, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.fill_buf()?.starts_with(&GZIP_MAGIC) {
        MultiGzDecoder::new(input).take(max_bytes).read_to_end(&mut bytes)?;
    } else {
        input.take(max_bytes).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Replaces a file in one step: a reader sees the old content or the new, never a part.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<(), Error> {
    replace_with(path, |file| file.write_all(content))
}

/// Like [`replace`], but `fill` writes the content.
pub(crate) fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            // Renaming onto a pipe or /dev/null would destroy it.
            return fill(&mut File::create(path)?);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        // `File::create_new` gives the usual permissions, where `tempfile` would give 0600.
        let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        fill(draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    write().map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// Like [`replace`], but first makes the file's folder if it is missing.
pub(crate) fn replace_in_new_folder(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
    replace(path, content)
}
