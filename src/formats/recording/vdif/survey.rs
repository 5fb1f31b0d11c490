//! Learns a VDIF file's threads, rate and span from the frames at its ends and around a few whole seconds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use super::frames::{DISORDER, FrameFile, Frames};
use super::header::{FRAME_NUMBERS, Header, READ_BYTES};
use crate::error::{InputError, Setting};
use crate::formats::recording::{OpenError, RATES_HZ};

/// This many frames are read at each end. They hold two ticks of the most threads that there can be.
const END_FRAMES: u64 = 2048;
/// The frames of up to this many seconds are counted, since one of them may have lost its last frames.
const COUNTED_SECONDS: u64 = 4;
/// A frame number is believed if another lies within this much below it.
const NEAR_NUMBERS: u64 = 8;
/// A thread with this many times fewer frames than another is put down to damaged headers.
const STRAY_THREAD: usize = 8;
/// The first and the last tick are sought near the median of this many frames.
const ANCHOR_FRAMES: usize = 5;
/// A thread is read by offsets that count its lost bytes too, and those must not overflow.
const MAX_SPAN_BYTES: u64 = 1 << 60;

/// A file whose frames can be found.
pub(super) struct Survey {
    pub frames: Frames,
    /// The samples of one channel in a frame.
    pub frame_samples: u64,
    /// It is `None` if the file lies within one second, and nothing states the rate.
    pub rate_hz: Option<f64>,
    pub warnings: Vec<String>,
}

/// The headers at the two ends of a file, each from the outermost frame inwards.
struct Ends {
    first: Vec<Header>,
    last: Vec<Header>,
}

impl Survey {
    pub fn of(path: &Path, given_rate_hz: Option<f64>) -> Result<Self, OpenError> {
        let mut warnings = Vec::new();
        let mut frames = open(path, &mut warnings)?;
        let model = frames.file.model;
        let frame_samples = 8 * model.payload_bytes() / model.layout()?.time_bits;
        let ends = Ends::read(&mut frames, &mut warnings)?;
        frames.file.threads = ends.threads(model, &mut warnings);

        let mut survey = Self { frames, frame_samples, rate_hz: None, warnings };
        survey.settle_rate(&ends, given_rate_hz.or(model.rate_hz()))?;
        survey.frames.file.ticks = ends.ticks(&survey.frames.file, DISORDER)?;
        let ticks = &survey.frames.file.ticks;
        if (ticks.end - ticks.start).saturating_mul(model.payload_bytes()) > MAX_SPAN_BYTES {
            return Err(
                InputError::new("seconds", "are too far apart in the first frames and the last").into()
            );
        }
        Ok(survey)
    }

    /// Takes the known rate if the frames' numbers allow it, and else counts the frames in a second.
    fn settle_rate(&mut self, ends: &Ends, known_rate_hz: Option<f64>) -> Result<(), OpenError> {
        // Until the rate is known, the ticks on the two sides of a whole second are far apart.
        let ticks = ends.ticks(&self.frames.file, FRAME_NUMBERS)?;
        let seconds = ticks.start / FRAME_NUMBERS..(ticks.end - 1) / FRAME_NUMBERS;
        let mut headers = [&ends.first[..], &ends.last].concat();
        for second in seconds.clone().take(COUNTED_SECONDS as usize) {
            let position = self.frames.position_of((second + 1) * FRAME_NUMBERS)?;
            headers.extend(self.frames.headers(self.frames.file.around(position..position))?);
        }
        let highest = highest_number(&headers, self.frames.file.model);
        let counted_hz = (!seconds.is_empty()).then(|| ((highest + 1) * self.frame_samples) as f64);

        self.rate_hz = known_rate_hz.or(counted_hz);
        let Some(rate_hz) = self.rate_hz else { return Ok(()) };
        let ticks_per_s = rate_hz / self.frame_samples as f64;
        let refuse = |why: String| Err(Setting::SampleRate.error(format!("is {rate_hz} Hz, {why}")).into());
        if !RATES_HZ.contains(&rate_hz) {
            return refuse("but must be from 1 to 1e9".to_owned());
        }
        if ticks_per_s.fract() != 0.0 || ticks_per_s > FRAME_NUMBERS as f64 {
            return refuse(format!("but a second must be whole frames of {} samples", self.frame_samples));
        }
        if ticks_per_s <= highest as f64 {
            return refuse(format!("or {ticks_per_s} frames a second, but a frame number is {highest}"));
        }
        if let Some(counted_hz) = counted_hz.filter(|&counted_hz| counted_hz < rate_hz) {
            self.warnings.push(format!(
                "the sample rate is taken as {rate_hz} Hz, but the frames of a second make only {counted_hz} Hz"
            ));
        }
        self.frames.file.ticks_per_s = ticks_per_s as u64;
        Ok(())
    }
}

/// Opens the file with its first valid header as the model, once a second header has borne that out.
fn open(path: &Path, warnings: &mut Vec<String>) -> Result<Frames, OpenError> {
    let length = path.metadata()?.len();
    if length < READ_BYTES as u64 {
        return Err(InputError::new("header", format!("is cut short: the file has {length} bytes")).into());
    }
    let mut bytes = [0; READ_BYTES];
    File::open(path)?.read_exact(&mut bytes)?;
    let first = Header::new(bytes);
    first.check_length()?;
    let frame_bytes = first.frame_bytes();
    if frame_bytes > length {
        let cause = format!("is {frame_bytes} bytes, but the file has only {length}: is it cut short?");
        return Err(InputError::new("frame length", cause).into());
    }
    if !length.is_multiple_of(frame_bytes) {
        let left = length % frame_bytes;
        warnings.push(format!("the last frame is cut short, and is left out: {left} of {frame_bytes} bytes"));
    }

    let mut frames = Frames::open(path, FrameFile::unsurveyed(first, length / frame_bytes))?;
    let headers = frames.headers(0..frames.file.frames.min(END_FRAMES))?;
    let is_model = |header: &&Header| !header.is_invalid() && header.frame_bytes() == frame_bytes;
    let model = headers.iter().find(is_model).copied().unwrap_or(first);
    let alike = headers.iter().filter(|header| header.is_like(model)).count();
    if let Some(error) = first_difference(model, &headers).filter(|_| alike < 2) {
        return Err(error.into());
    }
    frames.file.model = model;
    Ok(frames)
}

/// Names the first field in which a header is not like the model.
fn first_difference(model: Header, headers: &[Header]) -> Option<InputError> {
    let (field, [own, others]) = headers.iter().find_map(|&header| model.difference(header))?;
    Some(InputError::new(field, format!("is {own} in the first valid frame, but {others} in another")))
}

/// The highest number of a valid frame, unless it stands alone as that of a damaged header would.
fn highest_number(headers: &[Header], model: Header) -> u64 {
    let valid = headers.iter().filter(|header| header.is_like(model) && !header.is_invalid());
    let numbers = BTreeSet::from_iter(valid.map(|header| header.number()));
    let has_neighbour =
        |&&number: &&u64| numbers.range(number.saturating_sub(NEAR_NUMBERS)..number).next().is_some();
    numbers.iter().rev().find(has_neighbour).or(numbers.last()).copied().unwrap_or(0)
}

impl Ends {
    /// Leaves out whatever follows the last frame.
    fn read(frames: &mut Frames, warnings: &mut Vec<String>) -> io::Result<Self> {
        let model = frames.file.model;
        let end = frames.position_of(u64::MAX)?;
        if end < frames.file.frames {
            let bytes = (frames.file.frames - end) * model.frame_bytes();
            warnings
                .push(format!("the last {bytes} bytes are no frames with a valid header, and are left out"));
            frames.file.frames = end;
        }
        let first = frames.headers(0..end.min(END_FRAMES))?;
        let mut last = frames.headers(end.saturating_sub(END_FRAMES)..end)?;
        last.reverse();

        let (invalid, valid): (Vec<Header>, Vec<Header>) =
            first.iter().chain(&last).partition(|header| header.is_invalid());
        if !invalid.is_empty() {
            warnings.push("some frames are marked invalid, and count as lost samples".to_owned());
        }
        if let Some(InputError { field, cause }) = first_difference(model, &valid) {
            warnings.push(format!("frames with a damaged header count as lost samples: {field}: {cause}"));
        }
        Ok(Self { first, last })
    }

    fn threads(&self, model: Header, warnings: &mut Vec<String>) -> Vec<u32> {
        let mut counts = BTreeMap::<u32, usize>::new();
        for header in self.first.iter().chain(&self.last).filter(|header| header.is_like(model)) {
            *counts.entry(header.thread()).or_default() += 1;
        }
        let most = counts.values().copied().max().unwrap_or(0);
        let (threads, strays): (Vec<u32>, Vec<u32>) =
            counts.keys().partition(|thread| counts[thread] * STRAY_THREAD > most);
        if let Some(stray) = strays.first() {
            warnings
                .push(format!("threads that have next to no frames are left out, such as thread {stray}"));
        }
        threads
    }

    /// From the file's first tick to its last. Each is within `reach` of those of the outermost frames.
    fn ticks(&self, file: &FrameFile, reach: u64) -> Result<Range<u64>, InputError> {
        let first = ticks_at_end(&self.first, file, reach).into_iter().min();
        let last = ticks_at_end(&self.last, file, reach).into_iter().max();
        match first.zip(last) {
            Some((first, last)) if first <= last => Ok(first..last + 1),
            Some(_) => Err(InputError::new("seconds", "are fewer in the last frames than in the first")),
            None => Err(InputError::new("frame number", "is too high for the rate, at one end of the file")),
        }
    }
}

/// The ticks of these frames that are near those of the first few. An invalid frame may have any time, so valid ones lead.
fn ticks_at_end(headers: &[Header], file: &FrameFile, reach: u64) -> Vec<u64> {
    let has_valid = headers.iter().any(|header| !header.is_invalid() && file.tick_of(*header).is_some());
    let leaders = headers.iter().filter(|header| !header.is_invalid() || !has_valid);
    let mut leading = Vec::from_iter(leaders.filter_map(|&header| file.tick_of(header)).take(ANCHOR_FRAMES));
    leading.sort_unstable();
    let Some(&anchor) = leading.get(leading.len() / 2) else { return Vec::new() };
    let ticks = headers.iter().filter_map(|&header| file.tick_of(header));
    ticks.filter(|tick| tick.abs_diff(anchor) <= reach).collect()
}
