//! Walks through the headers of a GUPPI scan, from block to block and from file to file.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::cards::{CARD_BYTES, Cards};
use super::has_signature;
use super::timing::Block;
use crate::error::{Error, InputError};
use crate::formats::recording::OpenError;

/// These cards must have the same values in every block.
const CONSTANT_CARDS: [&str; 11] = [
    "BLOCSIZE", "NBITS", "OBSNCHAN", "NPOL", "NANTS", "OVERLAP", "OBSFREQ", "OBSBW", "TBIN", "DATATYPE",
    "PKTFMT",
];
/// A scan is taken to have ended if this many of its files in a row are missing.
const MOST_MISSING_FILES: u32 = 100;

/// What has been read so far of one observation's files.
#[derive(Default)]
pub(super) struct Scan {
    pub files: Vec<PathBuf>,
    /// The header of the first block that is used.
    pub cards: Option<Cards>,
    pub blocks: Vec<Block>,
    pub warnings: Vec<String>,
    /// The bytes from the last header to the next.
    block_bytes: u64,
}

/// A block's header, and where it puts the samples.
struct Header {
    cards: Cards,
    packet: Option<u64>,
    start: u64,
    end: u64,
    padded_end: u64,
}

/// The names of a scan's files: `stem.0003.raw`, `stem.0004.raw` and so on.
struct Sequence<'a> {
    first: &'a Path,
    stem: &'a str,
    first_number: u32,
}

impl Scan {
    /// Reads the scan from this file on.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut scan = Self::default();
        scan.read_file(path).map_err(|error| error.in_file(path))?;
        let Some(sequence) = Sequence::of(path) else { return Ok(scan) };
        let mut last = sequence.first_number;
        while let Some(number) = sequence.next_after(last) {
            let next = sequence.path(number);
            let has_gap = number > last + 1;
            if has_gap {
                scan.warnings.push(sequence.missing_warning(last + 1..=number - 1));
            }
            if !scan.goes_on_in(&next, has_gap).map_err(|error| error.in_file(&next))? {
                let name = sequence.name(number);
                scan.warnings.push(format!(
                    "by its header {name} does not go on with this scan, and is no part of it"
                ));
                break;
            }
            scan.read_file(&next).map_err(|error| error.in_file(&next))?;
            last = number;
        }
        Ok(scan)
    }

    /// Whether this file has the same target and band, and later blocks. After a gap, only `PKTIDX` can say when.
    fn goes_on_in(&self, path: &Path, has_gap: bool) -> Result<bool, OpenError> {
        let header = match Header::read(&mut BufReader::new(File::open(path)?), 0, 0) {
            Err(OpenError::Io(error)) => return Err(error.into()),
            read => read.ok().flatten(),
        };
        // A file whose start is damaged may still hold blocks of the scan.
        let Some((first, header)) = self.cards.as_ref().zip(header) else { return Ok(true) };
        let packets = self.blocks.last().and_then(|block| block.packet).zip(header.packet);
        let is_later = packets.map_or(!has_gap, |(last, next)| next > last);
        let has_same_band = self.drops_first(&header.cards)? || changed_card(first, &header.cards).is_none();
        Ok(is_later && has_same_band && first.text("SRC_NAME") == header.cards.text("SRC_NAME"))
    }

    fn read_file(&mut self, path: &Path) -> Result<(), OpenError> {
        let length = path.metadata()?.len();
        let mut file = BufReader::new(File::open(path)?);
        let name = path.file_name().unwrap_or_default().display();
        self.files.push(path.to_owned());
        let mut byte = 0;
        let mut rubbish_bytes = 0;
        for block in 0.. {
            if byte >= length {
                break;
            }
            let header = match Header::read(&mut file, byte, block) {
                Ok(Some(header)) => header,
                Ok(None) if rubbish_bytes == 0 => {
                    self.warnings.push(format!("the last header of {name} is cut short, before END"));
                    break;
                }
                Err(error @ OpenError::Io(_)) => return Err(error),
                // Until a second header has been where the first one puts it, the first may be the one that is wrong.
                Err(error) if self.blocks.len() < 2 && self.files.len() == 1 => return Err(error),
                _ => {
                    let skipped = self.bytes_to_skip(length - byte);
                    rubbish_bytes += skipped;
                    byte += skipped;
                    continue;
                }
            };
            let Header { cards, packet, start, end, padded_end } = header;
            self.check(cards, block)?;
            if end > length {
                let left = length.saturating_sub(start);
                let size = end - start;
                self.warnings
                    .push(format!("the last block of {name} is cut short: {left} of BLOCSIZE {size} bytes"));
                break;
            }
            self.blocks.push(Block { file: self.files.len() - 1, byte: start, packet });
            // A program that rewrites a file may keep `DIRECTIO`, and yet pad only the headers.
            let next = if padded_end > end && has_header_at(&mut file, end)? { end } else { padded_end };
            self.block_bytes = next - byte;
            byte = next;
        }
        if rubbish_bytes > 0 {
            self.warnings.push(format!(
                "{rubbish_bytes} bytes of {name} are no blocks with a valid header, and are left out"
            ));
        }
        Ok(())
    }

    /// How far to go from a place that holds no header, with this many bytes left in the file. Good blocks may come
    /// after a bad one, but they are of use only if `PKTIDX` gives their time.
    fn bytes_to_skip(&self, left: u64) -> u64 {
        let has_times = self.blocks.last().is_some_and(|block| block.packet.is_some());
        if has_times { self.block_bytes.min(left) } else { left }
    }

    /// Compares a block's header with the first one's, or makes it the first.
    fn check(&mut self, cards: Cards, block: usize) -> Result<(), InputError> {
        if let Some(first) = &self.cards
            && !self.drops_first(&cards)?
        {
            return match changed_card(first, &cards) {
                Some(key) => Err(InputError::new(key, format!("changes in block {block}"))),
                None => Ok(()),
            };
        }
        self.cards = Some(cards);
        self.blocks.clear();
        Ok(())
    }

    /// Whether the block with this header takes the place of the first. Breakthrough Listen's requantiser lets one
    /// 8-bit block through before its 2-bit ones.
    fn drops_first(&self, cards: &Cards) -> Result<bool, InputError> {
        let Some(first) = self.cards.as_ref().filter(|_| self.blocks.len() <= 1) else { return Ok(false) };
        Ok(first.part_bits()? == 8 && cards.part_bits()? == 2)
    }
}

impl Header {
    /// Reads the header of block number `block`, at offset `byte`. `None` if the file ends before the header does.
    fn read(file: &mut (impl Read + Seek), byte: u64, block: usize) -> Result<Option<Self>, OpenError> {
        file.seek(SeekFrom::Start(byte))?;
        let Some(cards) = Cards::read(file, block)? else { return Ok(None) };
        let start = byte + cards.bytes()?;
        let size = cards.count("BLOCSIZE", None, 1..=1 << 40)?;
        let packet = cards.packets("PKTIDX")?;
        let padded_end = start + cards.padded(size)?;
        Ok(Some(Self { cards, packet, start, end: start + size, padded_end }))
    }
}

impl<'a> Sequence<'a> {
    fn of(first: &'a Path) -> Option<Self> {
        let (stem, digits) = first.file_name()?.to_str()?.strip_suffix(".raw")?.rsplit_once('.')?;
        let first_number = digits.parse().ok().filter(|_| digits.len() == 4)?;
        Some(Self { first, stem, first_number })
    }

    fn name(&self, number: u32) -> String {
        format!("{}.{number:04}.raw", self.stem)
    }

    fn path(&self, number: u32) -> PathBuf {
        self.first.with_file_name(self.name(number))
    }

    /// The next number whose file is there.
    fn next_after(&self, last: u32) -> Option<u32> {
        (last + 1..=last + MOST_MISSING_FILES).find(|&number| self.path(number).is_file())
    }

    fn missing_warning(&self, numbers: RangeInclusive<u32>) -> String {
        let first = self.name(*numbers.start());
        let last = self.name(*numbers.end());
        if first == last {
            format!("the file {first} is missing")
        } else {
            format!("the files {first} to {last} are missing")
        }
    }
}

/// The first card that should be constant, and is not.
fn changed_card(first: &Cards, cards: &Cards) -> Option<&'static str> {
    CONSTANT_CARDS.into_iter().find(|&key| {
        // One number can be written in several ways.
        let as_number = |cards: &Cards| cards.number(key).ok().flatten();
        let is_same_number = as_number(first).is_some() && as_number(first) == as_number(cards);
        cards.text(key) != first.text(key) && !is_same_number
    })
}

fn has_header_at(file: &mut (impl Read + Seek), byte: u64) -> io::Result<bool> {
    let mut card = Vec::new();
    file.seek(SeekFrom::Start(byte))?;
    file.take(CARD_BYTES as u64).read_to_end(&mut card)?;
    Ok(has_signature(&card))
}
