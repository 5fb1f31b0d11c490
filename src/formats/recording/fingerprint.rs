//! What a recording is known by, whatever its name and its place.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use sha2::{Digest, Sha256};

use super::{InMemory, Recording};
use crate::error::Error;
use crate::formats::checksum::key_of;

/// A recording is known by its files' sizes, and by this many pieces of them in all. Reading a long one whole would take
/// as long as a GPU's search.
const PIECES: u64 = 256;
/// Spectra are searched far more quickly, so fewer pieces of them are read.
const PIECES_OF_SPECTRA: u64 = 8;
const PIECE_BYTES: u64 = 1 << 20;

impl Recording {
    /// The checksum of its samples.
    pub(crate) fn checksum(&self) -> Result<String, Error> {
        let mut hash = Sha256::new();
        let in_all = if self.spectra.is_some() { PIECES_OF_SPECTRA } else { PIECES };
        let mut add_memory =
            |bytes: &[u8]| add_pieces(io::Cursor::new(bytes), in_all, &mut hash).expect("it is in memory");
        match (&self.in_memory, self.powers_in_memory()) {
            (_, Some(powers)) => add_memory(bytemuck::cast_slice(powers)),
            (Some(InMemory::Samples(samples)), _) => add_memory(bytemuck::cast_slice(samples)),
            (Some(InMemory::Pieces(pieces)), _) => {
                pieces.iter().for_each(|piece| hash.update(piece.as_slice()))
            }
            (None, None) => {
                let pieces = in_all.div_ceil(self.files.len() as u64);
                for path in &self.files {
                    File::open(path)
                        .and_then(|file| add_pieces(file, pieces, &mut hash))
                        .map_err(|source| Error::Read { path: path.clone(), source })?;
                }
            }
        }
        Ok(key_of(hash.finalize()))
    }

    /// A checksum of how its bytes become frequencies. If two searches of one recording differ in this, one is wrong.
    pub(crate) fn tuning_checksum(&self) -> String {
        let encoding = self.layout.encoding;
        let rate_hz = self.sample_rate_hz.unwrap_or(0.0);
        let center_hz = self.segments.first().and_then(|segment| segment.center_hz).unwrap_or(0.0);
        key_of(format!("{encoding} {} {} {rate_hz} {center_hz}", encoding.big_endian, self.inverted))
    }
}

fn add_pieces(mut file: impl Read + Seek, pieces: u64, hash: &mut Sha256) -> io::Result<()> {
    let bytes = file.seek(SeekFrom::End(0))?;
    hash.update(bytes.to_le_bytes());
    for start in (0..bytes).step_by(bytes.div_ceil(pieces).max(PIECE_BYTES) as usize) {
        file.seek(SeekFrom::Start(start))?;
        io::copy(&mut (&mut file).take(PIECE_BYTES), hash)?;
    }
    Ok(())
}
