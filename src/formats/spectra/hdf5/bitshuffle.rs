//! Decodes a part of a chunk that bitshuffle has compressed.
//!
//! Such a chunk has a header, with the bytes of its values and of one *block* of them. Then each block follows, with its
//! compressed length first. All numbers are big-endian. Blocks do not depend on each other, so any run of them becomes a
//! chunk of its own once it is given a header. Decoding only the run that is wanted keeps the values in the cache.

use std::ops::Range;

use rust_hdf5::format::messages::filter::{FilterPipeline, reverse_filters_masked_into};

const HEADER_BYTES: usize = 12;
const LENGTH_BYTES: usize = 4;

pub(super) struct Blocks {
    stored: Vec<u8>,
    /// The bytes of all its values, and of one block's. The last block may have fewer.
    bytes: usize,
    block_bytes: usize,
    /// Where each whole block starts, and then where the rest does.
    starts: Vec<usize>,
}

impl Blocks {
    /// Whether a chunk of this many bytes is in compressed blocks. `settings` are those of the filter.
    pub fn suit(settings: &[u32], stored: &[u8], bytes: usize) -> bool {
        let is_compressed = settings.get(4).is_some_and(|&compression| compression != 0);
        let block_bytes = number_at(stored, 8).unwrap_or(0);
        is_compressed && stored.starts_with(&(bytes as u64).to_be_bytes()) && block_bytes >= 256
    }

    pub fn new(stored: Vec<u8>, bytes: usize) -> Result<Self, String> {
        let cut_short = || "is cut short".to_owned();
        let block_bytes = number_at(&stored, 8).ok_or_else(cut_short)?;
        let mut starts = vec![HEADER_BYTES];
        for block in 0..bytes / block_bytes {
            let end =
                starts[block] + LENGTH_BYTES + number_at(&stored, starts[block]).ok_or_else(cut_short)?;
            if end > stored.len() {
                return Err(cut_short());
            }
            starts.push(end);
        }
        Ok(Self { stored, bytes, block_bytes, starts })
    }

    pub fn stored_bytes(&self) -> usize {
        self.stored.len()
    }

    /// The wanted bytes of its values, which are left in `decoded`.
    pub fn decode<'a>(
        &mut self,
        pipeline: &FilterPipeline,
        wanted: Range<usize>,
        decoded: &'a mut Vec<u8>,
    ) -> Result<&'a [u8], String> {
        let first = wanted.start / self.block_bytes;
        let end = wanted.end.div_ceil(self.block_bytes);
        let bytes = (end * self.block_bytes).min(self.bytes) - first * self.block_bytes;
        decoded.resize(decoded.len().max(bytes), 0);

        // The header is put in the place of the bytes before the run, and those are put back afterwards.
        let stored_end = self.starts.get(end).copied().unwrap_or(self.stored.len());
        let run = &mut self.stored[self.starts[first] - HEADER_BYTES..stored_end];
        let mut header = [0; HEADER_BYTES];
        header[..8].copy_from_slice(&(bytes as u64).to_be_bytes());
        header[8..].copy_from_slice(&(self.block_bytes as u32).to_be_bytes());
        run[..HEADER_BYTES].swap_with_slice(&mut header);
        let outcome = reverse_filters_masked_into(pipeline, run, 0, &mut decoded[..bytes]);
        run[..HEADER_BYTES].swap_with_slice(&mut header);
        outcome.map_err(|error| error.to_string())?;
        Ok(&decoded[wanted.start - first * self.block_bytes..][..wanted.len()])
    }
}

fn number_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}
