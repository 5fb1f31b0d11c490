//! The header of one GUPPI block. As in FITS, it is a series of *cards*: `KEY = value` in 80 characters. The
//! last card says `END`.

use std::collections::HashMap;
use std::io::Read;
use std::ops::RangeInclusive;

use crate::error::InputError;
use crate::formats::origin;
use crate::formats::recording::OpenError;

pub(super) const CARD_BYTES: usize = 80;
/// Real headers have about a hundred.
const MAX_CARDS: usize = 2304;
const DIRECT_IO_BYTES: u64 = 512;

pub(super) struct Cards {
    values: HashMap<String, String>,
    /// The number of cards, including `END`.
    count: usize,
}

pub(super) fn is_card(card: &[u8]) -> bool {
    card.len() == CARD_BYTES && card[8] == b'=' && card[..9].iter().all(|byte| (b' '..=b'~').contains(byte))
}

impl Cards {
    /// Reads the header of block number `block`. `None` if the file ends before the header does.
    pub fn read(file: &mut impl Read, block: usize) -> Result<Option<Self>, OpenError> {
        let mut values = HashMap::new();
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
                let key = String::from_utf8_lossy(card[..8].trim_ascii()).into_owned();
                values.insert(key, value.unwrap_or_default().trim_matches([' ', '\0']).to_owned());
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

    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    /// The text of a card, unless that is blank. Its control characters become spaces, because XML cannot hold them.
    pub fn name(&self, key: &str) -> Option<String> {
        let text = self.text(key)?.replace(char::is_control, " ");
        let name = text.trim();
        (!name.is_empty()).then(|| name.to_owned())
    }

    /// The bits of a sample's real or imaginary part.
    pub fn part_bits(&self) -> Result<u64, InputError> {
        self.count("NBITS", Some(8), 2..=32)
    }

    pub fn number(&self, key: &str) -> Result<Option<f64>, InputError> {
        let parse = |text: &str| {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| InputError::new(key, format!("{text:?} is not a finite number")))
        };
        self.text(key).map(parse).transpose()
    }

    /// The whole number in a card. The card must be present unless there is a default.
    pub fn count(
        &self,
        key: &str,
        default: Option<u64>,
        range: RangeInclusive<u64>,
    ) -> Result<u64, InputError> {
        match self.number(key)? {
            None => default.ok_or_else(|| InputError::new(key, "missing")),
            Some(value) if value.fract() == 0.0 && value >= 0.0 && range.contains(&(value as u64)) => {
                Ok(value as u64)
            }
            Some(value) => {
                let cause = format!(
                    "is {value}, but must be a whole number from {} to {}",
                    range.start(),
                    range.end()
                );
                Err(InputError::new(key, cause))
            }
        }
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

    /// An angle with minutes and seconds, such as `-00:30:00`.
    pub fn sexagesimal(&self, key: &str) -> Option<f64> {
        origin::sexagesimal(self.text(key)?)
    }
}
