//! Keeps the next few channels of a recording whose channels are interleaved sample by sample.
//!
//! Reading one such channel means reading them all, and they are split one after another. Without this cache the
//! work would grow with the square of their number.

use std::collections::HashMap;
use std::fmt;
use std::io;

use super::{Extent, Layout};

/// A *tile* is this many samples of each channel in a group.
pub(super) const TILE_SAMPLES: u64 = 1024;
const MAX_BYTES: usize = 64 << 20;
/// About what a tile's entry and allocation take, beyond its samples.
const TILE_OVERHEAD_BYTES: usize = 128;
/// With fewer channels, reading them all again costs less than sorting them.
const MIN_CHANNELS: u64 = 16;
const MAX_READ_BYTES: usize = 1 << 18;

/// The file, the thread in it, and the offset of a tile's first sample.
type TileKey = (usize, usize, u64);

/// The tiles of one *group* of neighbouring channels. Whenever they outgrow the memory, the groups are halved,
/// so they settle at a size for which all of the time that is being split fits.
#[derive(Default)]
pub(super) struct ChannelCache {
    halvings: u32,
    group: usize,
    /// `[channel in the group][time][byte]`, by where the tile starts.
    tiles: HashMap<TileKey, Vec<u8>>,
    bytes: usize,
}

impl ChannelCache {
    /// Whether this layout interleaves many channels, each in whole bytes.
    pub fn suits(layout: Layout) -> bool {
        layout.channel_bits.is_multiple_of(8) && layout.time_bits / layout.channel_bits >= MIN_CHANNELS
    }

    /// One channel's bytes in tile number `tile` of an extent. `read` fills a buffer from an offset in the
    /// extent's file, or in one `thread` of it if it is VDIF. `None` if not even two channels fit.
    pub fn tile(
        &mut self,
        layout: Layout,
        extent: &Extent,
        thread: usize,
        tile: u64,
        channel: usize,
        mut read: impl FnMut(u64, &mut [u8]) -> io::Result<()>,
    ) -> io::Result<Option<&[u8]>> {
        // A *cell* is the bytes of one channel at one time, and a *frame* is the cells of all channels.
        let frame = (layout.time_bits / 8) as usize;
        let cell = (layout.channel_bits / 8) as usize;
        let times = TILE_SAMPLES.min(extent.count - tile * TILE_SAMPLES) as usize;
        let offset = extent.byte + tile * TILE_SAMPLES * frame as u64;
        let key = (extent.file, thread, offset);
        let Some(width) = self.make_room(key, channel, frame / cell, times * cell) else {
            return Ok(None);
        };
        if !self.tiles.contains_key(&key) {
            let mut sorted = vec![0; width * times * cell];
            let step = (MAX_READ_BYTES / frame).clamp(1, times);
            let mut frames = vec![0; step * frame];
            for first in (0..times).step_by(step) {
                let frames = &mut frames[..step.min(times - first) * frame];
                read(offset + (first * frame) as u64, frames)?;
                let columns = (self.group * width * cell..frame).step_by(cell);
                for (own, column) in sorted.chunks_exact_mut(times * cell).zip(columns) {
                    let cells = own[first * cell..].chunks_exact_mut(cell).zip(frames.chunks_exact(frame));
                    for (own, all) in cells {
                        own.copy_from_slice(&all[column..][..cell]);
                    }
                }
            }
            self.bytes += sorted.len() + TILE_OVERHEAD_BYTES;
            self.tiles.insert(key, sorted);
        }
        Ok(self.tiles[&key].chunks(times * cell).nth(channel % width))
    }

    /// Turns to this channel's group, and sees that a tile with `bytes` for each channel is there or fits.
    /// Returns the number of channels in a group.
    fn make_room(&mut self, key: TileKey, channel: usize, channels: usize, bytes: usize) -> Option<usize> {
        loop {
            let width = channels.div_ceil(1 << self.halvings);
            if width <= 1 {
                return None;
            }
            if self.group != channel / width {
                *self = Self { halvings: self.halvings, group: channel / width, ..Self::default() };
            }
            if self.tiles.contains_key(&key) || self.bytes + width * bytes <= MAX_BYTES {
                return Some(width);
            }
            *self = Self { halvings: self.halvings + 1, ..Self::default() };
        }
    }
}

impl fmt::Debug for ChannelCache {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("ChannelCache").field("bytes", &self.bytes).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::recording::{Encoding, NumberType};

    #[test]
    fn channels_that_outgrow_the_memory_come_back_right_from_a_few_passes() {
        const CHANNELS: u64 = 101;
        const CELL: u64 = 512;
        let encoding = Encoding::complex(NumberType::Signed, 8);
        let layout = Layout::interleaved(encoding, CHANNELS, CELL / 2);
        let extent = Extent { file: 0, byte: 0, first: 0, count: 2 * TILE_SAMPLES + 5 };
        let mut cache = ChannelCache::default();
        let mut bytes_read = 0;
        for (channel, tile) in (0..CHANNELS).flat_map(|channel| (0..3).map(move |tile| (channel, tile))) {
            // Each cell starts with its own number.
            let read = |offset: u64, out: &mut [u8]| {
                bytes_read += out.len() as u64;
                for (cell, number) in out.chunks_mut(CELL as usize).zip(offset / CELL..) {
                    cell[..8].copy_from_slice(&number.to_le_bytes());
                }
                Ok(())
            };
            let found = cache.tile(layout, &extent, 0, tile, channel as usize, read).unwrap().unwrap();
            let numbers =
                found.chunks(CELL as usize).map(|cell| u64::from_le_bytes(*cell.first_chunk().unwrap()));
            let times = (tile * TILE_SAMPLES..extent.count).take(TILE_SAMPLES as usize);
            assert!(numbers.eq(times.map(|time| time * CHANNELS + channel)), "{channel}, {tile}");
            assert!(cache.bytes <= MAX_BYTES + TILE_OVERHEAD_BYTES);
        }
        let passes = bytes_read.div_ceil(extent.count * CHANNELS * CELL);
        assert_eq!(cache.halvings, 1);
        assert_eq!(passes, 3);
    }
}
