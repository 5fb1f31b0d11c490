//! The header of one GUPPI block. As in FITS, it is a series of *cards*: `KEY = value` in 80 characters. The
//! last card says `END`.

use std::io::Read;
use std::ops::Deref;

use crate::error::InputError;
use crate::formats::recording::OpenError;
use crate::formats::recording::keywords::Keywords;

pub(super) const CARD_BYTES: usize = 80;
/// Real headers have about a hundred.
const MAX_CARDS: usize = 2304;
const DIRECT_IO_BYTES: u64 = 512;

pub(super) struct Cards {
    values: Keywords,
    /// The number of cards, including `END`.
    count: usize,
}

pub(super) fn is_card(card: &[u8]) -> bool {
    card.len() == CARD_BYTES && card[8] == b'=' && card[..9].iter().all(|byte| (b' '..=b'~').contains(byte))
}

impl Cards {
    /// Reads the header of block number `block`. `None` if the file ends before the header does.
    pub fn read(file: &mut impl Read, block: usize) -> Result<Option<Self>, OpenError> {
        let mut values = Keywords::default();
        for count in 1..=MAX_CARDS {
            let mut card = Vec::with_capacity(CARD_BYTES);
            if file.take(CARD_BYTES as u64).read_to_end(&mut card)? < CARD_BYTES {
                return Ok(None);
            } else if card.starts_with(b"END ") {
                return Ok(Some(Self { values, count }));
            } else if is_card(&card) {
                let value = String::from_utf8_lossy(&card[9..]);
                let value = match value.trim_start().strip_prefix('\'') {
                    Some(quoted) => quoted.split('\'').next(),
                    None => value.split('/').next(),
                };
                let key = String::from_utf8_lossy(card[..8].trim_ascii());
                values.insert(&key, value.unwrap_or_default().trim_matches([' ', '\0']));
            } else if count == 1 {
                let cause =
                    format!("puts block {block} where no header is: are BLOCSIZE, NBITS and DIRECTIO right?");
                return Err(InputError::new("BLOCSIZE", cause).into());
            }
        }
        Err(InputError::new("END", format!("missing from the first {MAX_CARDS} cards of block {block}"))
            .into())
    }

    /// The header's size in the file, including any padding.
    pub fn bytes(&self) -> Result<u64, InputError> {
        self.padded((self.count * CARD_BYTES) as u64)
    }

    /// The room that the header or the data take in the file, if they have this many bytes.
    pub fn padded(&self, bytes: u64) -> Result<u64, InputError> {
        let is_padded = self.number("DIRECTIO")?.is_some_and(|flag| flag != 0.0);
        Ok(bytes.next_multiple_of(if is_padded { DIRECT_IO_BYTES } else { 1 }))
    }

    /// The bits of a sample's real or imaginary part.
    pub fn part_bits(&self) -> Result<u64, InputError> {
        self.count("NBITS", Some(8), 2..=32)
    }

    /// The value of a packet counter. It may be too large for a float to hold exactly.
    pub fn packets(&self, key: &str) -> Result<Option<u64>, InputError> {
        let Some(text) = self.text(key) else { return Ok(None) };
        match text.parse() {
            Ok(packets) => Ok(Some(packets)),
            // It may be written as a float.
            Err(_) => self.count(key, None, 0..=1 << f64::MANTISSA_DIGITS).map(Some),
        }
    }
}

impl Deref for Cards {
    type Target = Keywords;

    fn deref(&self) -> &Keywords {
        &self.values
    }
}
