//! Fetches the samples of one channel and polarisation.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::PoisonError;

use num_complex::Complex32;

use super::channel_cache::{ChannelCache, TILE_SAMPLES};
use super::encoding::Spacing;
use super::vdif::ThreadReader;
use super::{Encoding, Extent, InMemory, Layout, NumberType, Recording, Segment};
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
    /// How far into its channel that is.
    polarisation_bit: u64,
    /// Which of a VDIF file's threads has them. It is 0 for other formats.
    thread: usize,
    /// The file that was read last, with its index.
    open: Option<(usize, Source)>,
    bytes: Vec<u8>,
}

/// How to decode a channel's own bytes elsewhere.
pub(crate) struct ByteCode {
    /// The bytes from one sample to the next, in all polarisations.
    pub time_bytes: usize,
    /// Which of those holds the real part, and which the imaginary.
    pub part_bytes: [usize; 2],
    /// `levels[part][byte]`
    pub levels: Vec<f32>,
}

impl ByteCode {
    pub const MOST_TIME_BYTES: usize = 4;
}

/// Where the bytes of an extent come from.
enum Source {
    File(File),
    Thread(ThreadReader),
}

impl Source {
    /// That of one of the recording's files. `open` keeps it for the next time.
    fn of<'a>(
        open: &'a mut Option<(usize, Self)>,
        recording: &Recording,
        file: usize,
        thread: usize,
    ) -> io::Result<&'a mut Self> {
        let source = match open.take() {
            Some((index, source)) if index == file => source,
            _ => Self::open(recording, file, thread)?,
        };
        Ok(&mut open.insert((file, source)).1)
    }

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

/// The copy opens its own file.
impl Clone for Reader<'_> {
    fn clone(&self) -> Self {
        Self { open: None, bytes: Vec::new(), ..*self }
    }
}

impl<'a> Reader<'a> {
    pub fn new(recording: &'a Recording, segment: &'a Segment, channel: usize, polarisation: usize) -> Self {
        let layout = recording.layout;
        let channel = channel as u64;
        let polarisation_bit = polarisation as u64 * layout.polarisation_bits;
        let (thread, first_bit) = if recording.threads().is_empty() {
            (0, channel * layout.channel_bits + polarisation_bit)
        } else {
            // Threads are either the polarisations, or else hold the channels in turn.
            let per_thread = layout.time_bits / layout.channel_bits;
            ((channel / per_thread) as usize + polarisation, channel % per_thread * layout.channel_bits)
        };
        Self { recording, segment, first_bit, polarisation_bit, thread, open: None, bytes: Vec::new() }
    }

    pub fn encoding(&self) -> Encoding {
        self.recording.layout.encoding
    }

    /// Whether the samples that it gives still hold their band upside down. Conjugating cannot mend that in real ones.
    pub fn is_upside_down(&self) -> bool {
        self.recording.inverted && !self.encoding().complex
    }

    /// It is present if no part has over a byte, and the channel's samples lie together in whole bytes.
    pub fn byte_code(&self) -> Option<ByteCode> {
        let Recording { layout, polarisations, inverted, .. } = self.recording;
        let Layout { encoding, time_bits, .. } = *layout;
        let is_dense = time_bits == *polarisations as u64 * encoding.bits() && time_bits.is_multiple_of(8);
        let time_bytes = time_bits as usize / 8;
        let is_small = encoding.complex && encoding.part_bits <= 8 && time_bytes <= ByteCode::MOST_TIME_BYTES;
        if !(is_dense && is_small && self.recording.frame_files.is_empty()) {
            return None;
        }
        let first_bit = self.polarisation_bit as usize;
        let mut samples = [Complex32::ZERO; 256];
        for (byte, sample) in (0..=u8::MAX).zip(samples.chunks_mut(1)) {
            let spacing = Spacing { first_bit, step_bits: time_bits as usize };
            encoding.decode(&[byte; ByteCode::MOST_TIME_BYTES], spacing, sample);
        }
        let imaginary = samples.map(|sample| if *inverted { -sample.im } else { sample.im });
        Some(ByteCode {
            time_bytes,
            part_bytes: [first_bit / 8, (first_bit + encoding.part_bits as usize) / 8],
            levels: [samples.map(|sample| sample.re), imaginary].concat(),
        })
    }

    /// Whether the segment has all of this many samples from index `start` on.
    pub fn has_all(&self, start: i64, count: usize) -> bool {
        let Ok(start) = u64::try_from(start) else { return false };
        self.pieces(start..start + count as u64).map(|(_, own)| own.end - own.start).sum::<u64>()
            == count as u64
    }

    /// Fills `out` with the channel's bytes from sample `start` on. It must have a [code](Self::byte_code), and
    /// [all](Self::has_all) those samples.
    pub fn read_bytes(&mut self, start: u64, out: &mut [u8]) -> Result<(), Error> {
        let recording = self.recording;
        let time_bytes = recording.layout.time_bits / 8;
        let channel_byte = (self.first_bit - self.polarisation_bit) / 8;
        for (extent, samples) in self.pieces(start..start + out.len() as u64 / time_bytes) {
            let [from, to] =
                [samples.start, samples.end].map(|sample| ((sample - start) * time_bytes) as usize);
            let offset = channel_byte + (samples.start - extent.first) * time_bytes;
            if let Some(InMemory::Pieces(pieces)) = &recording.in_memory {
                out[from..to].copy_from_slice(&pieces[extent.file][offset as usize..][..to - from]);
                continue;
            }
            Source::of(&mut self.open, recording, extent.file, self.thread)
                .and_then(|source| source.read(extent.byte + offset, &mut out[from..to]))
                .map_err(|source| Error::Read { path: recording.files[extent.file].clone(), source })?;
        }
        Ok(())
    }

    /// The extents that hold any of these samples, each with those that it holds.
    fn pieces(&self, samples: Range<u64>) -> impl Iterator<Item = (&'a Extent, Range<u64>)> + use<'a> {
        let Range { start, end } = samples;
        let extents = self.segment.extents_from(start).iter().take_while(move |extent| extent.first < end);
        extents.map(move |extent| (extent, start.max(extent.first)..end.min(extent.end())))
    }

    /// Fills `out` with samples from index `start` on, such that a rising phase means a higher frequency.
    /// Samples that are lost, outside the segment or not finite are NaN.
    pub fn read(&mut self, start: i64, out: &mut [Complex32]) -> Result<(), Error> {
        let from = start.max(0) as u64;
        let to = (start + out.len() as i64).max(0) as u64;
        let mut filled = 0;
        for (extent, samples) in self.pieces(from..to) {
            let end = samples.end;
            for first in samples.step_by(PIECE_SAMPLES as usize) {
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
            Some(InMemory::Samples(samples)) => {
                let start = self.first_bit / self.recording.layout.time_bits + first;
                out.copy_from_slice(&samples[start as usize..][..out.len()]);
            }
            Some(InMemory::Pieces(pieces)) => {
                let time_bits = self.recording.layout.time_bits;
                let first_bit = self.first_bit + (first - extent.first) * time_bits;
                let spacing = Spacing { first_bit: first_bit as usize, step_bits: time_bits as usize };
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
        let source = Source::of(&mut self.open, self.recording, extent.file, self.thread)?;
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
