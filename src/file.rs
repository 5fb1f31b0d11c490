//! Reading and replacing whole files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Fault};

/// The most that an input may hold, after inflating. The largest workunit that we search is 46 MiB.
const MAX_BYTES: u64 = 128 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The content of a file. BOINC servers gzip files without renaming them, so the name is no guide.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let content = || -> io::Result<Vec<u8>> {
        let mut file = BufReader::new(File::open(path)?);
        let reader: Box<dyn Read> = if file.fill_buf()?.starts_with(&GZIP_MAGIC) {
            Box::new(MultiGzDecoder::new(file))
        } else {
            Box::new(file)
        };
        let mut bytes = Vec::new();
        reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = content().map_err(|source| Error::Read { path: path.to_owned(), source })?;
    if bytes.len() as u64 > MAX_BYTES {
        let cause = format!("over the limit of {} MiB", MAX_BYTES >> 20);
        return Err(Fault::new("file size", cause).in_file(path));
    }
    Ok(bytes)
}

/// Replaces a file in one step: a reader sees the old content or the new, never a part.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            // Renaming onto a pipe or /dev/null would destroy it.
            return File::create(path)?.write_all(content);
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        // `File::create_new` gives the usual permissions, where `tempfile` would give 0600.
        let mut draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    write().map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// The same, making its folder first if need be.
pub(crate) fn replace_in_new_folder(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
    replace(path, content)
}
