//! Where a recording's samples lie, in time and in its files.

use super::encoding::Encoding;

/// How samples are arranged within an [`Extent`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    pub encoding: Encoding,
    /// The bits from one sample of a channel to its next.
    pub time_bits: u64,
    /// The bits from a sample of one channel to the same sample of the next channel.
    pub channel_bits: u64,
    /// The same from one polarisation to the next.
    pub polarisation_bits: u64,
}

/// A span of time with one centre frequency and an unbroken clock. No workunit spans two segments.
#[derive(Clone, Debug, Default)]
pub(crate) struct Segment {
    /// The segment's start, counted from the recording's.
    pub offset_s: f64,
    pub center_hz: Option<f64>,
    /// The segment's samples, in order of time. Any samples between two extents were lost.
    pub extents: Vec<Extent>,
}

/// Samples that lie together in one file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    /// An index into the recording's files.
    pub file: usize,
    /// The offset in that file at which the samples start. For VDIF it counts only the bytes of one thread's samples.
    pub byte: u64,
    /// The index of the first sample, counted from the start of the segment.
    pub first: u64,
    pub count: u64,
}

impl Layout {
    /// The order `[time][channel][polarisation]`.
    pub fn interleaved(encoding: Encoding, channels: u64, polarisations: u64) -> Self {
        let channel_bits = polarisations * encoding.bits();
        Self {
            encoding,
            time_bits: channels * channel_bits,
            channel_bits,
            polarisation_bits: encoding.bits(),
        }
    }
}

impl Segment {
    /// The segment's length in samples, including any that were lost.
    pub fn samples(&self) -> u64 {
        self.extents.last().map_or(0, Extent::end)
    }

    /// The extents that hold this sample or later ones.
    pub fn extents_from(&self, sample: u64) -> &[Extent] {
        &self.extents[self.extents.partition_point(|extent| extent.end() <= sample)..]
    }
}

impl Extent {
    pub fn end(&self) -> u64 {
        self.first + self.count
    }
}
