//! Reading and replacing whole files.

mod data_kind;
mod destination;
mod draft;
mod identity;
pub(crate) mod paths;
mod write;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, InputError};
use crate::formats::xml;
pub(crate) use data_kind::{DataKind, is_binary, is_database, is_hit_table};
pub(crate) use destination::Destination;
pub(crate) use identity::{FileIdentity, is_same_file};
pub(crate) use write::{check_kind, check_writable, create, replace, replace_in_new_folder, replace_with};

/// The most that an input may hold, after inflating. The largest workunit that we search is 46 MiB.
const MAX_BYTES: u64 = 128 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// What errors give as the path of an input that came from memory.
pub(crate) const IN_MEMORY: &str = "<memory>";

/// The content of a file, inflated if it is gzipped. Fails if that is empty or over the size limit.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    read_whole(open(path), path)
}

/// Like [`read`], for a file's bytes that are already in memory.
pub(crate) fn read_from_memory(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    read_whole(inflated(bytes), Path::new(IN_MEMORY))
}

/// Like [`read`], but gives `None` and reads no further if the file starts as neither a workunit nor a result.
pub(crate) fn read_workunit_or_result(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    let failed = |source| Error::Read { path: path.to_owned(), source };
    let mut input = open(path).map_err(failed)?;
    let start = read_up_to(&mut input, xml::START_BYTES as u64).map_err(failed)?;
    let is_wanted =
        start.is_empty() || matches!(DataKind::of(path, &start), Some(DataKind::Workunit | DataKind::Result));
    if !is_wanted {
        return Ok(None);
    }
    read_whole(Ok(start.chain(input)), path).map(Some)
}

fn read_whole(input: io::Result<impl Read>, path: &Path) -> Result<Vec<u8>, Error> {
    let content = input.and_then(|input| read_up_to(input, MAX_BYTES + 1));
    check_size(content.map_err(|source| Error::Read { path: path.to_owned(), source })?, path)
}

fn check_size(content: Vec<u8>, path: &Path) -> Result<Vec<u8>, Error> {
    let cause = match content.len() as u64 {
        0 => "0: the file is empty".to_owned(),
        1..=MAX_BYTES => return Ok(content),
        _ => format!("over the limit of {} MiB", MAX_BYTES >> 20),
    };
    Err(InputError::new("file size", cause).in_file(path))
}

/// Whether this is a pipe or a device. Reading one uses its content up, and may wait for ever.
pub(crate) fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// The input, inflated if it starts as gzip does. BOINC servers gzip files without renaming them, so a file's
/// name is no guide.
fn inflated<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let is_gzip = input.fill_buf()?.starts_with(&GZIP_MAGIC);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(input)) } else { Box::new(input) })
}

fn open(path: &Path) -> io::Result<impl Read + use<>> {
    inflated(BufReader::new(File::open(path)?))
}

fn read_up_to(input: impl Read, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}
