//! Keeps the chunks of a dataset that are being read. A search reads a little of every row in turn, and comes back to each
//! chunk many times.

use std::collections::{HashMap, VecDeque};

use rust_hdf5::H5Dataset;
use rust_hdf5::format::messages::filter::{FILTER_BSHUF, FilterPipeline, reverse_filters_masked_into};

use super::bitshuffle::Blocks;
use super::{DATA, Place, invalid};
use crate::error::InputError;
use crate::formats::spectra::values::ValueType;

/// That holds all 16 rows of one of Green Bank's coarse channels.
pub(crate) const KEPT_BYTES: usize = 72 << 20;
const MAX_CHUNK_BYTES: usize = 256 << 20;

pub(super) struct Chunks {
    size: [usize; 3],
    value_type: ValueType,
    pipeline: FilterPipeline,
    /// By their numbers in each dimension.
    kept: HashMap<Place, Chunk>,
    oldest_first: VecDeque<Place>,
    kept_bytes: usize,
    decoded: Vec<u8>,
}

enum Chunk {
    Decoded(Vec<u8>),
    Bitshuffled(Blocks),
}

impl Chunks {
    pub fn new(data: &H5Dataset, size: [usize; 3], value_type: ValueType) -> Result<Self, InputError> {
        let bytes = size.into_iter().fold(value_type.bits() / 8, usize::saturating_mul);
        if !(1..=MAX_CHUNK_BYTES).contains(&bytes) {
            let cause = format!(
                "has chunks of {size:?} values, but one may take up to {} MiB",
                MAX_CHUNK_BYTES >> 20
            );
            return Err(InputError::new(DATA, cause));
        }
        Ok(Self {
            size,
            value_type,
            pipeline: FilterPipeline { filters: data.filters().map_err(invalid(DATA))? },
            kept: HashMap::new(),
            oldest_first: VecDeque::new(),
            kept_bytes: 0,
            decoded: Vec::new(),
        })
    }

    /// How many values a chunk has from this place to the end of its row.
    pub fn left_at(&self, place: Place) -> usize {
        self.size[2] - place[2] % self.size[2]
    }

    /// Fills `out` from one chunk. Gives `false` if the file has no such chunk.
    pub fn read(&mut self, data: &H5Dataset, place: Place, out: &mut [f32]) -> Result<bool, InputError> {
        let key: Place = std::array::from_fn(|axis| place[axis] / self.size[axis]);
        let damaged = |cause: String| InputError::new(format!("chunk {key:?} of data"), cause);
        if !self.kept.contains_key(&key) {
            let Ok((stored, mask)) = data.read_chunk_raw_at(&key.map(|number| number as u64)) else {
                return Ok(false);
            };
            let chunk = self.opened(stored, mask).map_err(damaged)?;
            self.keep(key, chunk);
        }
        let value_bytes = self.value_type.bits() / 8;
        let first = (0..3).fold(0, |index, axis| index * self.size[axis] + place[axis] % self.size[axis]);
        let wanted = first * value_bytes..(first + out.len()) * value_bytes;
        let bytes = match self.kept.get_mut(&key).expect("it has just been kept") {
            Chunk::Decoded(bytes) => &bytes[wanted],
            Chunk::Bitshuffled(blocks) => {
                blocks.decode(&self.pipeline, wanted, &mut self.decoded).map_err(damaged)?
            }
        };
        self.value_type.decode(bytes, 0, out);
        Ok(true)
    }

    /// Each bit of `mask` switches one filter off.
    fn opened(&self, stored: Vec<u8>, mask: u32) -> Result<Chunk, String> {
        let bytes = self.size.iter().product::<usize>() * self.value_type.bits() / 8;
        match &self.pipeline.filters[..] {
            [] if stored.len() == bytes => Ok(Chunk::Decoded(stored)),
            [only]
                if only.id == FILTER_BSHUF && mask == 0 && Blocks::suit(&only.cd_values, &stored, bytes) =>
            {
                Blocks::new(stored, bytes).map(Chunk::Bitshuffled)
            }
            _ => {
                let mut decoded = vec![0; bytes];
                reverse_filters_masked_into(&self.pipeline, &stored, mask, &mut decoded)
                    .map_err(|error| error.to_string())?;
                Ok(Chunk::Decoded(decoded))
            }
        }
    }

    fn keep(&mut self, key: Place, chunk: Chunk) {
        self.kept_bytes += chunk.bytes();
        while self.kept_bytes > KEPT_BYTES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.kept_bytes -= self.kept.remove(&oldest).map_or(0, |chunk| chunk.bytes());
        }
        self.kept.insert(key, chunk);
        self.oldest_first.push_back(key);
    }
}

impl Chunk {
    /// With what it takes to keep track of it.
    fn bytes(&self) -> usize {
        const OVERHEAD: usize = 256;
        match self {
            Self::Decoded(bytes) => bytes.len() + OVERHEAD,
            Self::Bitshuffled(blocks) => blocks.stored_bytes() + OVERHEAD,
        }
    }
}
