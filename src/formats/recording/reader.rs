//! Fetches the samples of one channel and polarisation.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::PoisonError;

use num_complex::Complex32;

use super::channel_cache::{ChannelCache, TILE_SAMPLES};
use super::encoding::Spacing;
use super::vdif::ThreadReader;
use super::{Encoding, Extent, InMemory, NumberType, Recording, Segment};
use crate::error::{Error, InputError};

/// The most bytes to read at once.
const PIECE_BYTES: u64 = 1 << 18;
/// Samples are checked this many at a time, while they are in cache.
const PIECE_SAMPLES: u64 = 1 << 16;
/// A larger float would overflow in the filter bank, and probably means that the format is wrong.
const LARGEST_VALUE: f32 = 1e25;
const MISSING: Complex32 = Complex32::new(f32::NAN, f32::NAN);

pub(crate) struct Reader<'a> {
    recording: &'a Recording,
    pub segment: &'a Segment,
    /// Where this channel and polarisation start in an extent.
    first_bit: u64,
    /// Which of a VDIF file's threads has them. It is 0 for other formats.
    thread: usize,
    /// The file that was read last, with its index.
    open: Option<(usize, Source)>,
    bytes: Vec<u8>,
}

/// Where the bytes of an extent come from.
enum Source {
    File(File),
    Thread(ThreadReader),
}

impl Source {
    fn open(recording: &Recording, file: usize, thread: usize) -> io::Result<Self> {
        let path = &recording.files[file];
        match recording.frame_files.get(file) {
            Some(frame_file) => ThreadReader::open(path, frame_file, thread).map(Self::Thread),
            None => File::open(path).map(Self::File),
        }
    }

    fn read(&mut self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        match self {
            Self::File(file) => file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(out)),
            Self::Thread(thread) => thread.read(offset, out),
        }
    }
}

impl<'a> Reader<'a> {
    pub fn new(recording: &'a Recording, segment: &'a Segment, channel: usize, polarisation: usize) -> Self {
        let layout = recording.layout;
        let channel = channel as u64;
        let (thread, first_bit) = if recording.threads().is_empty() {
            (0, channel * layout.channel_bits + polarisation as u64 * layout.polarisation_bits)
        } else {
            // Threads are either the polarisations, or else hold the channels in turn.
            let per_thread = layout.time_bits / layout.channel_bits;
            ((channel / per_thread) as usize + polarisation, channel % per_thread * layout.channel_bits)
        };
        Self { recording, segment, first_bit, thread, open: None, bytes: Vec::new() }
    }

    pub fn encoding(&self) -> Encoding {
        self.recording.layout.encoding
    }

    /// Whether the samples that it gives still hold their band upside down. Conjugating cannot mend that in real ones.
    pub fn is_upside_down(&self) -> bool {
        self.recording.inverted && !self.encoding().complex
    }

    /// Fills `out` with samples from index `start` on, such that a rising phase means a higher frequency.
    /// Samples that are lost, outside the segment or not finite are NaN.
    pub fn read(&mut self, start: i64, out: &mut [Complex32]) -> Result<(), Error> {
        let from = start.max(0) as u64;
        let to = (start + out.len() as i64).max(0) as u64;
        let mut filled = 0;
        for extent in self.segment.extents_from(from).iter().take_while(|extent| extent.first < to) {
            let end = to.min(extent.end());
            for first in (from.max(extent.first)..end).step_by(PIECE_SAMPLES as usize) {
                let offset = (first as i64 - start) as usize;
                out[filled..offset].fill(MISSING);
                filled = offset + PIECE_SAMPLES.min(end - first) as usize;
                self.read_piece(extent, first, &mut out[offset..filled])?;
            }
        }
        out[filled..].fill(MISSING);
        if self.recording.inverted {
            for sample in out {
                *sample = sample.conj();
            }
        }
        Ok(())
    }

    /// Fills `out` from sample `first` of the segment on. All of those samples lie in `extent`.
    fn read_piece(&mut self, extent: &Extent, first: u64, out: &mut [Complex32]) -> Result<(), Error> {
        let path = &self.recording.files[extent.file];
        match &self.recording.in_memory {
            Some(InMemory::Samples(samples)) => out.copy_from_slice(&samples[first as usize..][..out.len()]),
            Some(InMemory::Pieces(pieces)) => {
                let bits = self.encoding().bits() as usize;
                let spacing = Spacing { first_bit: (first - extent.first) as usize * bits, step_bits: bits };
                self.encoding().decode(&pieces[extent.file], spacing, out);
            }
            None => self
                .read_from_file(extent, first, out)
                .and_then(|()| self.mark_lost_frames(extent, first, out))
                .map_err(|source| Error::Read { path: path.clone(), source })?,
        }
        if self.recording.layout.encoding.number == NumberType::Float {
            check_floats(out, first).map_err(|error| error.in_file(path))?;
        }
        Ok(())
    }

    fn read_from_file(&mut self, extent: &Extent, first: u64, out: &mut [Complex32]) -> io::Result<()> {
        let Recording { layout, channel_cache, .. } = self.recording;
        let source = match &mut self.open {
            Some((index, source)) if *index == extent.file => source,
            other => {
                &mut other.insert((extent.file, Source::open(self.recording, extent.file, self.thread)?)).1
            }
        };
        let mut read = |offset, out: &mut [u8]| source.read(offset, out);
        let mut time = first - extent.first;
        let mut out = out;
        while ChannelCache::suits(*layout) && !out.is_empty() {
            let mut cache = channel_cache.lock().unwrap_or_else(PoisonError::into_inner);
            let channel = (self.first_bit / layout.channel_bits) as usize;
            let Some(tile) =
                cache.tile(*layout, extent, self.thread, time / TILE_SAMPLES, channel, &mut read)?
            else {
                break;
            };
            let count = out.len().min((TILE_SAMPLES - time % TILE_SAMPLES) as usize);
            let first_bit = time % TILE_SAMPLES * layout.channel_bits + self.first_bit % layout.channel_bits;
            let spacing = Spacing { first_bit: first_bit as usize, step_bits: layout.channel_bits as usize };
            layout.encoding.decode(tile, spacing, &mut out[..count]);
            time += count as u64;
            out = &mut out[count..];
        }
        let samples_per_read = (8 * PIECE_BYTES / layout.time_bits).max(1) as usize;
        for out in out.chunks_mut(samples_per_read) {
            let first_bit = self.first_bit + time * layout.time_bits;
            let bits = first_bit % 8 + (out.len() as u64 - 1) * layout.time_bits + layout.encoding.bits();
            self.bytes.resize(bits.div_ceil(8) as usize, 0);
            read(extent.byte + first_bit / 8, &mut self.bytes)?;
            let spacing =
                Spacing { first_bit: (first_bit % 8) as usize, step_bits: layout.time_bits as usize };
            layout.encoding.decode(&self.bytes, spacing, out);
            time += out.len() as u64;
        }
        Ok(())
    }

    /// Makes NaNs of the samples that have just been read from VDIF frames that are missing or invalid.
    fn mark_lost_frames(&mut self, extent: &Extent, first: u64, out: &mut [Complex32]) -> io::Result<()> {
        let Some((_, Source::Thread(thread))) = &mut self.open else { return Ok(()) };
        let time_bits = self.recording.layout.time_bits;
        let start = first - extent.first;
        let end = start + out.len() as u64;
        let offsets = extent.byte + start * time_bits / 8..extent.byte + (end * time_bits).div_ceil(8);
        let index_at =
            |offset: u64| ((8 * (offset - extent.byte) / time_bits).clamp(start, end) - start) as usize;
        for lost in thread.lost_among(offsets)? {
            out[index_at(lost.start)..index_at(lost.end)].fill(MISSING);
        }
        Ok(())
    }
}

/// Makes each sample that is not finite a NaN, and fails if one is finite but huge. `first` is the first one's index.
fn check_floats(samples: &mut [Complex32], first: u64) -> Result<(), InputError> {
    let is_usual = |sample: &Complex32| sample.l1_norm() < LARGEST_VALUE;
    // The usual case, in a form that vectorises.
    if samples.iter().fold(true, |all, sample| all & is_usual(sample)) {
        return Ok(());
    }
    for (index, sample) in (first..).zip(samples).filter(|(_, sample)| !is_usual(sample)) {
        if sample.is_finite() {
            let cause = format!("is over {LARGEST_VALUE:e}: is the format right?");
            return Err(InputError::new(format!("sample {index}"), cause));
        }
        *sample = MISSING;
    }
    Ok(())
}
