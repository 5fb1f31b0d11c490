//! A DADA header: lines of `KEY value # comment`, padded to `HDR_SIZE` bytes.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::error::InputError;
use crate::formats::recording::OpenError;
use crate::formats::recording::keywords::Keywords;

/// The size of a header that states none. Any header must state its size within this many bytes.
pub(crate) const USUAL_BYTES: u64 = 4096;
const MAX_BYTES: u64 = 1 << 20;
/// The largest count of bytes that a float holds exactly.
const MAX_COUNT: u64 = 1 << f64::MANTISSA_DIGITS;

pub(super) struct Header {
    pub keys: Keywords,
    pub bytes: u64,
}

pub(crate) fn has_signature(start: &[u8]) -> bool {
    let keys = parse(&start[..start.len().min(USUAL_BYTES as usize)]);
    keys.text("HDR_SIZE").is_some() || keys.text("HEADER") == Some("DADA")
}

impl Header {
    /// Reads the header at an offset in the file.
    pub fn read(file: &mut File, offset: u64) -> Result<Self, OpenError> {
        let start = read_at(file, offset, USUAL_BYTES)?;
        let bytes = parse(&start).count("HDR_SIZE", Some(USUAL_BYTES), 1..=MAX_BYTES)?;
        let whole = read_at(file, offset, bytes)?;
        if (whole.len() as u64) < bytes {
            let cause = format!("is {bytes}, but the header is cut short after {} bytes", whole.len());
            return Err(InputError::new("HDR_SIZE", cause).into());
        }
        Ok(Self { keys: parse(&whole), bytes })
    }

    /// A count of bytes, which is 0 if it is not stated.
    pub fn byte_count(&self, key: &str) -> Result<u64, InputError> {
        self.keys.count(key, Some(0), 0..=MAX_COUNT)
    }
}

/// Up to this many bytes, from an offset on.
pub(super) fn read_at(file: &mut File, offset: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(most as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text ends at its first NUL. A key whose value is `unset` counts as absent, and of two lines with one key the first holds.
fn parse(bytes: &[u8]) -> Keywords {
    let text = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
    let mut keys = Keywords::default();
    for line in text.lines().rev() {
        let uncommented = line.split('#').next().unwrap_or_default();
        if let Some((key, value)) = uncommented.trim().split_once(char::is_whitespace)
            && value.trim() != "unset"
        {
            keys.insert(key, value.trim());
        }
    }
    keys
}
