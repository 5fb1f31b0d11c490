//! Finds where a DADA file's samples lie. Most files are one *block*: a header and then samples. Others are several blocks
//! in a row, each with `FILE_SIZE` bytes of samples.

use std::fs::File;

use super::header::{self, Header, USUAL_BYTES};
use crate::error::InputError;
use crate::formats::recording::timeline::Timeline;
use crate::formats::recording::{OpenError, Recording, Segment};

/// These keys must have the same values in every block.
const CONSTANT_KEYS: [&str; 11] =
    ["NBIT", "NDIM", "NPOL", "NCHAN", "ORDER", "FREQ", "BW", "TSAMP", "MJD_START", "UTC_START", "SOURCE"];
const MAX_BLOCKS: usize = 1 << 18;

/// Gives the recording its segments, with this centre.
pub(super) fn place(
    recording: &mut Recording,
    file: &mut File,
    first: &Header,
    center_hz: Option<f64>,
) -> Result<(), OpenError> {
    let length = file.metadata()?.len();
    let time_bytes = recording.layout.time_bits / 8;
    let mut timeline = Timeline::new(recording.sample_rate_hz.unwrap_or(f64::INFINITY));
    let mut later: Option<Header> = None;
    let mut start = first.bytes;
    let mut next_index = first_index(first, time_bytes)?;
    for block in 1..=MAX_BLOCKS {
        let header = later.as_ref().unwrap_or(first);
        let index = first_index(header, time_bytes)?;
        let end = end_of_samples(recording, file, header, start, block == 1)?;
        // Blocks may overlap, and the samples that are repeated count once.
        let repeated = next_index.saturating_sub(index);
        let new_start = end.min(start.saturating_add(repeated.saturating_mul(time_bytes)));
        if block > 1 && new_start == end && end > start {
            let cause = format!("does not rise in block {block}: is this one recording?");
            return Err(InputError::new("OBS_OFFSET", cause).into());
        }
        let extents = Vec::from_iter(recording.extent_in(new_start, end - new_start));
        let run = Segment { center_hz, extents, ..Segment::default() };
        let gap = index.saturating_sub(next_index);
        next_index += gap + run.samples();
        timeline.add(gap as f64, run);

        let Some(next) = header_after(recording, file, end, length)? else {
            recording.warnings.extend(timeline.warning("blocks"));
            recording.segments = timeline.into_segments();
            return Ok(());
        };
        if let Some(key) = CONSTANT_KEYS.into_iter().find(|key| next.keys.text(key) != first.keys.text(key)) {
            return Err(InputError::new(key, format!("changes in block {}", block + 1)).into());
        }
        start = end + next.bytes;
        later = Some(next);
    }
    Err(InputError::new("FILE_SIZE", format!("is so small that the file has over {MAX_BLOCKS} headers"))
        .into())
}

/// The index of a block's first sample, counted from the start of the observation.
pub(super) fn first_index(header: &Header, time_bytes: u64) -> Result<u64, InputError> {
    let offset = header.byte_count("OBS_OFFSET")?;
    if !offset.is_multiple_of(time_bytes) {
        let cause =
            format!("is {offset}, but must be a multiple of the {time_bytes} bytes of one time's samples");
        return Err(InputError::new("OBS_OFFSET", cause));
    }
    Ok(offset / time_bytes)
}

/// `FILE_SIZE` is only the size that a recorder was asked for. So unless a second header bears it out, the first block takes
/// the whole file.
fn end_of_samples(
    recording: &mut Recording,
    file: &mut File,
    header: &Header,
    start: u64,
    is_first: bool,
) -> Result<u64, OpenError> {
    let length = file.metadata()?.len();
    let size = header.byte_count("FILE_SIZE")?;
    let end = start + size;
    // Some recorders count the header too.
    if end > length && size != length {
        recording.warn(&format!("the samples are cut short: {} of FILE_SIZE {size} bytes", length - start));
    }
    if size == 0 || end >= length {
        return Ok(length);
    }
    let has_next = header::has_signature(&header::read_at(file, end, USUAL_BYTES)?);
    Ok(if has_next || !is_first { end } else { length })
}

/// The header that follows a block, if there is a whole one.
fn header_after(
    recording: &mut Recording,
    file: &mut File,
    end: u64,
    length: u64,
) -> Result<Option<Header>, OpenError> {
    let left = length - end;
    if left >= USUAL_BYTES && header::has_signature(&header::read_at(file, end, USUAL_BYTES)?) {
        return Header::read(file, end).map(Some);
    }
    if left > 0 {
        recording.warn(&format!("the last {left} bytes start with no whole header, and are left out"));
    }
    Ok(None)
}
