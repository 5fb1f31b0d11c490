//! Reads the samples of one thread as if they lay together, with no headers and in order of time.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::frames::{FrameFile, Frames};

/// The headers of about this many frames are indexed at a time.
const INDEXED_FRAMES: u64 = 4096;

/// Its offsets count the bytes of the thread's samples from the file's first tick, including those that are lost.
pub(crate) struct ThreadReader {
    frames: Frames,
    thread: u32,
    /// The first tick that is indexed.
    first_tick: u64,
    /// The position of the thread's valid frame at each tick from that on.
    positions: Vec<Option<u64>>,
}

impl ThreadReader {
    /// `thread` is an index into the file's threads.
    pub fn open(path: &Path, file: &FrameFile, thread: usize) -> io::Result<Self> {
        let frames = Frames::open(path, file.clone())?;
        Ok(Self { frames, thread: file.threads[thread], first_tick: 0, positions: Vec::new() })
    }

    /// Fills `out` from an offset on. It leaves the bytes of lost frames as they are.
    pub fn read(&mut self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let model = self.frames.file.model;
        let mut done = 0;
        while done < out.len() {
            let next = offset + done as u64;
            let in_payload = next % model.payload_bytes();
            let count = (out.len() - done).min((model.payload_bytes() - in_payload) as usize);
            if let Some(position) = self.position(next / model.payload_bytes())? {
                self.frames.read(position, model.header_bytes() + in_payload, &mut out[done..][..count])?;
            }
            done += count;
        }
        Ok(())
    }

    /// The offsets of each lost frame that has some of these.
    pub fn lost_among(&mut self, offsets: Range<u64>) -> io::Result<Vec<Range<u64>>> {
        let payload_bytes = self.frames.file.model.payload_bytes();
        let mut lost = Vec::new();
        for frame in offsets.start / payload_bytes..offsets.end.div_ceil(payload_bytes) {
            if self.position(frame)?.is_none() {
                lost.push(frame * payload_bytes..(frame + 1) * payload_bytes);
            }
        }
        Ok(lost)
    }

    /// Where one of the thread's frames is. Those are counted from the file's first tick.
    fn position(&mut self, frame: u64) -> io::Result<Option<u64>> {
        let tick = self.frames.file.ticks.start + frame;
        if !(self.first_tick..self.first_tick + self.positions.len() as u64).contains(&tick) {
            self.index_around(tick)?;
        }
        Ok(self.positions[(tick - self.first_tick) as usize])
    }

    /// Successive reads overlap, so the index starts a little before the tick.
    fn index_around(&mut self, tick: u64) -> io::Result<()> {
        let count = INDEXED_FRAMES.div_ceil(self.frames.file.threads.len() as u64);
        let first_tick = tick.saturating_sub(count / 4);
        let ticks = first_tick..first_tick + count;
        let start = self.frames.position_of(ticks.start)?;
        let end = self.frames.position_of(ticks.end)?;

        let mut positions = vec![None; count as usize];
        for position in self.frames.file.around(start..end) {
            let header = self.frames.header(position)?;
            let is_wanted = header.thread() == self.thread && !header.is_invalid();
            if let Some(own) = self.frames.file.tick_of(header).filter(|own| is_wanted && ticks.contains(own))
            {
                positions[(own - first_tick) as usize].get_or_insert(position);
            }
        }
        self.first_tick = first_tick;
        self.positions = positions;
        Ok(())
    }
}
