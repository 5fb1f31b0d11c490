//! Finds the frames of a time in a VDIF file, by bisection.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use super::header::{FRAME_NUMBERS, Header, READ_BYTES};

/// A frame is found if it lies within this many positions of those of its time.
pub(super) const DISORDER: u64 = 1024;
/// A probe goes by the median of this many frames, so that one wrong header does not mislead it.
const PROBED_FRAMES: usize = 5;
/// A probe tries this many positions in a row, and then takes ever longer strides.
const SINGLE_STEPS: u64 = 1024;
/// Frames of up to this size are read many at a time. Of larger ones, only the wanted bytes are read.
const SMALL_FRAME_BYTES: u64 = 2048;
const BUFFER_BYTES: usize = 1 << 16;

/// What it takes to find the frames of one file.
#[derive(Clone, Debug)]
pub(crate) struct FrameFile {
    /// A valid header, which the others must be like.
    pub(super) model: Header,
    /// The positions are counted up to this.
    pub(super) frames: u64,
    pub(super) ticks_per_s: u64,
    /// The ticks of the file. A frame with another has a damaged header.
    pub(super) ticks: Range<u64>,
    /// The threads' numbers, in order.
    pub(super) threads: Vec<u32>,
}

/// Where the file has got to at one position.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub position: u64,
    pub tick: u64,
}

/// An open file of frames.
pub(super) struct Frames {
    pub file: FrameFile,
    input: BufReader<File>,
    /// The offset at which the next read would start.
    offset: u64,
}

impl FrameFile {
    /// A file whose rate, span and threads are not known yet. Its ticks are in the right order, but skip at each second.
    pub(super) fn unsurveyed(model: Header, frames: u64) -> Self {
        Self { model, frames, ticks_per_s: FRAME_NUMBERS, ticks: 0..u64::MAX, threads: Vec::new() }
    }

    /// The tick of a frame, unless its header is damaged.
    pub(super) fn tick_of(&self, header: Header) -> Option<u64> {
        let tick = header.seconds() * self.ticks_per_s + header.number();
        let is_sound = header.is_like(self.model) && header.number() < self.ticks_per_s;
        (is_sound && self.ticks.contains(&tick)).then_some(tick)
    }

    /// By how many positions a frame may be out of order, with the other threads' frames of its tick.
    pub(super) fn reach(&self) -> u64 {
        DISORDER + self.threads.len() as u64
    }

    /// These positions, and those within reach of them.
    pub(super) fn around(&self, positions: Range<u64>) -> Range<u64> {
        positions.start.saturating_sub(self.reach())..self.frames.min(positions.end + self.reach())
    }
}

impl Frames {
    pub fn open(path: &Path, file: FrameFile) -> io::Result<Self> {
        let capacity = if file.model.frame_bytes() <= SMALL_FRAME_BYTES { BUFFER_BYTES } else { 0 };
        Ok(Self { file, input: BufReader::with_capacity(capacity, File::open(path)?), offset: 0 })
    }

    /// Fills `out` from an offset within a frame on.
    pub fn read(&mut self, position: u64, byte: u64, out: &mut [u8]) -> io::Result<()> {
        let offset = position * self.file.model.frame_bytes() + byte;
        self.input.seek_relative(offset as i64 - self.offset as i64)?;
        self.input.read_exact(out)?;
        self.offset = offset + out.len() as u64;
        Ok(())
    }

    pub fn header(&mut self, position: u64) -> io::Result<Header> {
        let mut bytes = [0; READ_BYTES];
        self.read(position, 0, &mut bytes)?;
        Ok(Header::new(bytes))
    }

    pub fn headers(&mut self, positions: Range<u64>) -> io::Result<Vec<Header>> {
        positions.map(|position| self.header(position)).collect()
    }

    /// One of the first few frames among these positions. `None` if they seem to hold no frame.
    pub fn probe(&mut self, positions: Range<u64>) -> io::Result<Option<Probe>> {
        let mut probes = Vec::new();
        let mut step = 0;
        while positions.start + step < positions.end && probes.len() < PROBED_FRAMES {
            let position = positions.start + step;
            let header = self.header(position)?;
            probes.extend(self.file.tick_of(header).map(|tick| Probe { position, tick }));
            step += if step < SINGLE_STEPS { 1 } else { step / 8 };
        }
        probes.sort_by_key(|probe| probe.tick);
        Ok(probes.get(probes.len() / 2).copied())
    }

    /// About the first position whose frame has this tick or a later one. Past the last frame, it is where the frames end.
    pub fn position_of(&mut self, tick: u64) -> io::Result<u64> {
        let mut left = 0..self.file.frames;
        while !left.is_empty() {
            let middle = left.start.midpoint(left.end);
            match self.probe(middle..left.end)? {
                Some(probe) if probe.tick < tick => left.start = probe.position + 1,
                _ => left.end = middle,
            }
        }
        Ok(left.start)
    }
}
