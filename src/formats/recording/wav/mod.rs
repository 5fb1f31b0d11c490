//! WAV with I on the left and Q on the right: plain, RF64, and KiwiSDR's with many `data` chunks.

mod auxi;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use super::{Encoding, NumberType, OpenError, Recording};
use crate::error::InputError;

/// A day's recording from a KiwiSDR has four million chunks.
const MAX_CHUNKS: usize = 1 << 23;
/// How much to read of each chunk other than `data`. It covers every field that we use.
const BODY_BYTES: u64 = 1 << 16;
/// Where a 32-bit size or frequency wraps round.
const WRAP: u64 = 1 << 32;

pub(super) fn has_signature(start: &[u8]) -> bool {
    start.starts_with(b"RIFF") || start.starts_with(b"RF64")
}

pub(super) fn open(path: &Path) -> Result<Recording, OpenError> {
    let length = path.metadata()?.len();
    let mut file = BufReader::new(File::open(path)?);
    if take(&mut file, 12)?.get(8..) != Some(b"WAVE") {
        return Err(InputError::new("RIFF", "is not followed by WAVE").into());
    }
    let mut recording: Option<Recording> = None;
    let mut auxi = None;
    let mut long_size = None;
    let mut is_kiwi = false;
    for _ in 0..MAX_CHUNKS {
        let head = take(&mut file, 8)?;
        let start = file.stream_position()?;
        let (Some(name), Some(stated)) = (head.get(..4), field(&head, 4, 4)) else {
            return finish(recording, auxi).map_err(OpenError::from);
        };
        let left = length.saturating_sub(start);
        let mut size = stated;
        let invalid =
            |cause: &str| InputError::new(format!("{} chunk", name.trim_ascii().escape_ascii()), cause);
        if name == b"data" {
            let recording = recording.as_mut().ok_or_else(|| invalid("comes before any fmt chunk"))?;
            let is_only = !is_kiwi && recording.segments[0].extents.is_empty();
            size = data_size(stated, long_size.take(), left, is_only);
            if size > left {
                recording.warnings.push(format!("the last data chunk is cut short: {left} of {size} bytes"));
            }
            recording.append(start, size.min(left));
        } else if size > left
            && recording.as_ref().is_none_or(|recording| recording.segments[0].extents.is_empty())
        {
            return Err(invalid("is cut short").into());
        } else {
            let body = take(&mut file, size.min(BODY_BYTES))?;
            match name {
                b"fmt " if recording.is_none() => {
                    recording = Some(format(path, &body).map_err(|cause| invalid(&cause))?)
                }
                b"ds64" => long_size = field(&body, 8, 8),
                b"auxi" => auxi = Some(body),
                b"kiwi" => is_kiwi = true,
                _ => {}
            }
        }
        let next = start + size.min(left).next_multiple_of(2);
        // A short step stays within the buffer.
        let here = file.stream_position()?;
        file.seek_relative((next - here) as i64)?;
    }
    Err(InputError::new("RIFF", format!("has over {MAX_CHUNKS} chunks")).into())
}

/// The true size of a `data` chunk. A writer that was interrupted leaves a size of 0, and one that passed 4
/// GiB lets it wrap. `left` is the bytes left in the file, and `is_only` is whether this can be taken as the
/// only `data` chunk.
fn data_size(stated: u64, long_size: Option<u64>, left: u64, is_only: bool) -> u64 {
    match (stated, long_size) {
        (_, Some(size)) if size > 0 => size,
        (0 | 0xffff_ffff, _) if is_only => left,
        _ if is_only => stated + left.saturating_sub(stated) / WRAP * WRAP,
        _ => stated,
    }
}

/// The recording that the body of a `fmt` chunk describes, without its samples.
fn format(path: &Path, body: &[u8]) -> Result<Recording, String> {
    const INTEGERS: u64 = 1;
    const FLOATS: u64 = 3;
    /// This tag says that the true one comes later.
    const EXTENSIBLE: u64 = 0xfffe;
    let number = |at, bytes| field(body, at, bytes).ok_or("is cut short");
    let tag = match number(0, 2)? {
        EXTENSIBLE => number(24, 2)?,
        tag => tag,
    };
    let channels = number(2, 2)?;
    let rate_hz = number(4, 4)?;
    let frame = number(12, 2)?;
    let part_bits = number(14, 2)?;
    let number = match (tag, part_bits) {
        (INTEGERS, 8) => NumberType::Unsigned,
        (INTEGERS, 16 | 24 | 32) => NumberType::Signed,
        (FLOATS, 32 | 64) => NumberType::Float,
        _ => return Err(format!("has the tag {tag} with {part_bits} bits, which is not plain samples")),
    };
    if channels != 2 {
        return Err(format!("has {channels} channels, but IQ needs 2"));
    }
    if frame != part_bits / 4 {
        return Err(format!("has frames of {frame} bytes, which contradicts 2 channels of {part_bits} bits"));
    }
    let recording = Recording::single_channel(path, "IQ WAV", Encoding::complex(number, part_bits));
    Ok(Recording { sample_rate_hz: Some(rate_hz as f64), ..recording })
}

fn finish(recording: Option<Recording>, auxi: Option<Vec<u8>>) -> Result<Recording, InputError> {
    let mut recording = recording.ok_or_else(|| InputError::new("fmt chunk", "missing"))?;
    if recording.segments[0].extents.is_empty() {
        return Err(InputError::new("data chunk", "missing or empty"));
    }
    if let Some(body) = auxi {
        auxi::apply(&body, &mut recording);
    }
    Ok(recording)
}

/// Reads `count` bytes, or fewer if the file ends.
fn take(file: &mut impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The little-endian number of `bytes` bytes at offset `at`, if the chunk is that long.
fn field(body: &[u8], at: usize, bytes: usize) -> Option<u64> {
    Some(body.get(at..at + bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_has_wrapped_goes_by_the_files_length() {
        assert_eq!(data_size(1000, None, 2 * WRAP + 1040, true), 2 * WRAP + 1000);
        assert_eq!(data_size(2048, None, 2 * WRAP, false), 2048);
    }
}
