//! VDIF: *frames* of one length, each a header and the samples of one *thread*, such as a polarisation.
//!
//! A frame's *position* is its place in the file. Its *tick* is its time, counted in frames since the epoch. Frames may be
//! missing, invalid or somewhat out of order:
//!
//! ```text
//! position   0  1  2  3  4  5  6  7  8
//! thread     0  1  0  1  1  0  0  1  0
//! tick       7  7  8  9  8  9 10 11 11      thread 1 has lost tick 10
//! ```
//!
//! A large file has millions of headers, so no list of them is made. Opening it reads some thousands, for a [`survey`] and
//! to find its [`runs`]. Reading a [`thread`] then looks for the [`frames`] of just the ticks that are wanted.

mod frames;
mod header;
mod runs;
mod survey;
mod thread;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::timeline::Timeline;
use super::{Extent, Hints, OpenError, Recording, Segment, name, side_by_side};
use crate::error::InputError;
use crate::formats::time::SECONDS_PER_DAY;
pub(crate) use frames::FrameFile;
use header::{Header, MAX_CHANNELS, READ_BYTES};
use survey::Survey;
pub(super) use thread::ThreadReader;

pub(super) fn has_extension(path: &Path) -> bool {
    name::has_ending(path, "vdif")
}

/// VDIF has no signature. But its first two headers differ only in the time and the thread.
pub(super) fn has_frames(path: &Path) -> bool {
    let header_at = |offset: u64| {
        let mut bytes = [0; READ_BYTES];
        let mut file = File::open(path).ok()?;
        file.seek(SeekFrom::Start(offset)).ok()?;
        file.read_exact(&mut bytes).ok()?;
        Some(Header::new(bytes))
    };
    let Some(first) = header_at(0).filter(|first| first.check_length().is_ok()) else { return false };
    let Some(second) = header_at(first.frame_bytes()) else { return false };
    let place = |header: Header| (header.seconds(), header.number(), header.thread());
    second.is_like(first) && place(second) != place(first) && second.seconds().abs_diff(first.seconds()) <= 1
}

pub(super) fn open(path: &Path, hints: &Hints) -> Result<Recording, OpenError> {
    let mut survey = Survey::of(path, hints.sample_rate_hz)?;
    let runs = runs::find(&mut survey.frames)?;
    let file = survey.frames.file.clone();
    let layout = file.model.layout()?;
    let polarisations = if file.threads.len() == 2 { 2 } else { 1 };
    let bands = file.threads.len() / polarisations;
    let channels = file.model.channels();
    if channels * bands as u64 > MAX_CHANNELS {
        let cause = format!("are {channels} in each of {bands} threads, but at most {MAX_CHANNELS} in all");
        return Err(InputError::new("channels", cause).into());
    }

    let width_hz = survey.rate_hz.unwrap_or(0.0) / layout.encoding.samples_per_hz();
    // The caller's mirroring stands for a lower sideband, in which the channels descend too.
    let step_hz = if hints.mirrored { -width_hz } else { width_hz };
    let mut warnings = assumptions(&file);
    warnings.append(&mut survey.warnings);
    warnings.extend(missing_frames(&file, &runs));
    Ok(Recording {
        layout,
        sample_rate_hz: survey.rate_hz,
        channel_offsets_hz: side_by_side(channels, step_hz, layout.encoding).repeat(bands),
        polarisations,
        start_jd: start_jd(&survey),
        first_index: survey.rate_hz.map_or(0, |_| file.ticks.start * survey.frame_samples),
        index_origin_jd: survey.rate_hz.and(file.model.jd_after_epoch(0)),
        segments: segments(&survey, &runs),
        warnings,
        frame_files: vec![file],
        ..Recording::single_channel(path, "VDIF", layout.encoding)
    })
}

/// Without the rate, only a frame that starts a second has a known time.
fn start_jd(survey: &Survey) -> Option<f64> {
    let FrameFile { model, ticks, ticks_per_s, .. } = &survey.frames.file;
    let frame_number = ticks.start % ticks_per_s;
    if survey.rate_hz.is_none() && frame_number > 0 {
        return None;
    }
    let second_jd = model.jd_after_epoch(ticks.start / ticks_per_s)?;
    Some(second_jd + frame_number as f64 / *ticks_per_s as f64 / SECONDS_PER_DAY)
}

/// VDIF does not say what its threads and channels are.
fn assumptions(file: &FrameFile) -> Vec<String> {
    let mut warnings = Vec::new();
    match file.threads.len() {
        1 => {}
        2 => warnings.push("the two threads are taken to be the polarisations of one band".to_owned()),
        threads => warnings.push(format!(
            "the {threads} threads are taken as channels that all have the same centre: if they do not, choose \
             one at a time and give its centre"
        )),
    }
    let channels = file.model.channels();
    if channels > 1 {
        warnings.push(format!("the {channels} channels of a frame are taken to lie side by side"));
    }
    warnings
}

fn missing_frames(file: &FrameFile, runs: &[Range<u64>]) -> Option<String> {
    let ticks: u64 = runs.iter().map(|run| run.end - run.start).sum();
    let expected = ticks.saturating_mul(file.threads.len() as u64);
    let missing = expected.saturating_sub(file.frames);
    (missing > 0).then(|| format!("{missing} of {expected} frames are missing, and count as lost samples"))
}

/// Each run is a segment of one extent, whose offset is that of a [`ThreadReader`].
fn segments(survey: &Survey, runs: &[Range<u64>]) -> Vec<Segment> {
    let file = &survey.frames.file;
    let mut timeline = Timeline::new(survey.rate_hz.unwrap_or(f64::INFINITY));
    let mut last_end = file.ticks.start;
    for run in runs {
        let byte = (run.start - file.ticks.start) * file.model.payload_bytes();
        let extent = Extent { file: 0, byte, first: 0, count: (run.end - run.start) * survey.frame_samples };
        let gap_samples = (run.start - last_end) * survey.frame_samples;
        timeline.add_apart(gap_samples as f64, Segment { extents: vec![extent], ..Segment::default() });
        last_end = run.end;
    }
    timeline.into_segments()
}

impl Recording {
    /// The numbers of its threads. It is empty unless it is VDIF.
    pub(super) fn threads(&self) -> &[u32] {
        self.frame_files.first().map_or(&[], |file| &file.threads)
    }
}
