//! GUPPI raw: a series of blocks, each a header followed by samples, in one file or several.

mod cards;
mod timing;

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{Encoding, Hints, Layout, NumberType, OpenError, Recording};
use crate::error::{Error, InputError};
use crate::formats::origin::{Origin, Site};
use cards::{CARD_BYTES, Cards, is_card};
use timing::{Block, Timing};

/// These cards must have the same values in every block.
const CONSTANT_CARDS: [&str; 11] = [
    "BLOCSIZE", "NBITS", "OBSNCHAN", "NPOL", "NANTS", "OVERLAP", "OBSFREQ", "OBSBW", "TBIN", "DATATYPE",
    "PKTFMT",
];

/// What has been read so far of one observation's files.
#[derive(Default)]
struct Scan {
    /// The header of the first block that is used.
    cards: Option<Cards>,
    blocks: Vec<Block>,
    warnings: Vec<String>,
}

pub(super) fn has_signature(start: &[u8]) -> bool {
    start.get(..CARD_BYTES).is_some_and(|card| is_card(card) && card[0].is_ascii_uppercase())
}

pub(super) fn open(path: &Path, hints: &Hints) -> Result<Recording, Error> {
    let files = files_from(path);
    let mut scan = Scan::default();
    for (index, file) in files.iter().enumerate() {
        scan.read(file, index).map_err(|error| error.in_file(file))?;
    }
    let recording = scan.describe(path, hints).map_err(|error| error.in_file(path))?;
    Ok(Recording { files, ..recording })
}

/// The files of a scan from `path` on: `stem.0003.raw`, then `stem.0004.raw`, for as long as they exist.
fn files_from(path: &Path) -> Vec<PathBuf> {
    let next = |path: &PathBuf| {
        let (stem, number) = path.file_name()?.to_str()?.strip_suffix(".raw")?.rsplit_once('.')?;
        let number = number.parse::<u16>().ok().filter(|_| number.len() == 4)?;
        let next = path.with_file_name(format!("{stem}.{:04}.raw", number + 1));
        next.is_file().then_some(next)
    };
    std::iter::successors(Some(path.to_owned()), next).collect()
}

impl Scan {
    fn read(&mut self, path: &Path, index: usize) -> Result<(), OpenError> {
        let length = path.metadata()?.len();
        let mut file = BufReader::new(File::open(path)?);
        let mut byte = 0;
        let name = path.file_name().unwrap_or_default().display();
        for block in 0.. {
            if byte >= length {
                break;
            }
            file.seek(SeekFrom::Start(byte))?;
            let Some(cards) = Cards::read(&mut file, block)? else {
                self.warnings.push(format!("the last header of {name} is cut short, before END"));
                break;
            };
            let start = byte + cards.bytes()?;
            let size = cards.count("BLOCSIZE", None, 1..=1 << 40)?;
            let packet = cards.packets("PKTIDX")?;
            let end = start + size;
            let padded_end = start + cards.padded(size)?;
            self.check(cards, block)?;
            if end > length {
                let left = length.saturating_sub(start);
                self.warnings
                    .push(format!("the last block of {name} is cut short: {left} of BLOCSIZE {size} bytes"));
                break;
            }
            self.blocks.push(Block { file: index, byte: start, packet });
            // A program that rewrites a file may keep `DIRECTIO`, and yet pad only the headers.
            byte = if padded_end > end && has_header_at(&mut file, end)? { end } else { padded_end };
        }
        Ok(())
    }

    /// Compares a block's header with the first one's, or makes it the first.
    fn check(&mut self, cards: Cards, block: usize) -> Result<(), InputError> {
        let bits = |cards: &Cards| cards.count("NBITS", Some(8), 2..=16);
        if let Some(first) = &self.cards {
            // Breakthrough Listen's requantiser lets one 8-bit block through before its 2-bit ones.
            let drops_first = self.blocks.len() <= 1 && bits(first)? == 8 && bits(&cards)? == 2;
            if !drops_first {
                return check_constant_cards(first, &cards, block);
            }
        }
        self.cards = Some(cards);
        self.blocks.clear();
        Ok(())
    }

    fn describe(mut self, path: &Path, hints: &Hints) -> Result<Recording, InputError> {
        let cards = self
            .cards
            .take()
            .ok_or_else(|| InputError::new("END", "missing: the first header is cut short"))?;
        let channels = cards.count("OBSNCHAN", None, 1..=1 << 20)?;
        let polarisations = cards.count("NPOL", Some(2), 1..=4)?.min(2);
        let BlockShape { layout, times } = block_shape(&cards, channels, polarisations, hints)?;
        let kept = times - cards.count("OVERLAP", Some(0), 0..=times - 1)?;
        let band = Band::new(&cards, channels)?;
        let timing = Timing::new(&cards, &self.blocks, kept, band.rate_hz, channels * polarisations)?;
        let mut warnings = assumptions(&cards, hints)?;
        warnings.extend(timing.doubt.clone());
        let segments = timing.segments(&self.blocks, band.center_hz, &mut warnings);
        warnings.extend(self.warnings);
        let start = timing.start(&cards)?;
        let plain = Recording::single_channel(path, "GUPPI raw", layout.encoding);
        Ok(Recording {
            layout,
            sample_rate_hz: Some(band.rate_hz),
            polarisations: polarisations as usize,
            inverted: band.channel_hz < 0.0,
            start_jd: start.jd,
            start_doubt: start.doubt,
            segments,
            channel_offsets_hz: (0..channels).map(|channel| band.offset_hz(channel)).collect(),
            pointing: pointing(&cards)?,
            beam_width_degrees: cards.number("BMAJ")?.filter(|&degrees| degrees > 0.0),
            origin: origin(&cards),
            warnings,
            ..plain
        })
    }
}

fn check_constant_cards(first: &Cards, cards: &Cards, block: usize) -> Result<(), InputError> {
    for key in CONSTANT_CARDS {
        // One number can be written in several ways.
        let as_number = |cards: &Cards| cards.number(key).ok().flatten();
        let is_same_number = as_number(first).is_some() && as_number(first) == as_number(cards);
        if cards.text(key) != first.text(key) && !is_same_number {
            return Err(InputError::new(key, format!("changes in block {block}")));
        }
    }
    Ok(())
}

fn has_header_at(file: &mut (impl Read + Seek), byte: u64) -> io::Result<bool> {
    let mut card = Vec::new();
    file.seek(SeekFrom::Start(byte))?;
    file.take(CARD_BYTES as u64).read_to_end(&mut card)?;
    Ok(has_signature(&card))
}

/// What the header leaves open, where the other choice would give other signals.
fn assumptions(cards: &Cards, hints: &Hints) -> Result<Vec<String>, InputError> {
    let lacks = |key| cards.text(key).is_none();
    let widths = cards.number("OBSBW")?.zip(cards.number("CHAN_BW")?);
    let possible = [
        (lacks("NBITS"), "there is no NBITS card, so samples are taken to have 8 bits"),
        (lacks("NPOL"), "there is no NPOL card, so two polarisations are assumed"),
        (
            lacks("OBSBW") && lacks("CHAN_BW"),
            "there is no OBSBW or CHAN_BW card, so the channels are taken to ascend, and not to be inverted",
        ),
        (
            widths.is_some_and(|(band, channel)| band * channel < 0.0),
            "OBSBW and CHAN_BW differ in sign, and OBSBW decides whether the channels are inverted",
        ),
        (
            cards.number("NBITS")? == Some(2.0) && !hints.high_bits_first,
            "no card gives the order of 2-bit samples, so the low bits are taken first; the other order would \
             mirror each channel",
        ),
    ];
    Ok(possible.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect())
}

/// How the samples lie in each block.
struct BlockShape {
    layout: Layout,
    /// The number of samples of each channel.
    times: u64,
}

fn block_shape(
    cards: &Cards,
    channels: u64,
    polarisations: u64,
    hints: &Hints,
) -> Result<BlockShape, InputError> {
    let part_bits = cards.count("NBITS", Some(8), 2..=16)?;
    if !part_bits.is_power_of_two() {
        return Err(InputError::new("NBITS", format!("is {part_bits}, but must be 2, 4, 8 or 16")));
    }
    let number = match cards.text("DATATYPE").map(str::to_uppercase).as_deref() {
        None | Some("" | "INTEGER") => NumberType::Signed,
        Some("FLOAT") if part_bits == 16 => NumberType::Float,
        Some(other) => {
            let cause = format!("is {other:?} with NBITS {part_bits}, but must be INTEGER, or FLOAT with 16");
            return Err(InputError::new("DATATYPE", cause));
        }
    };
    let big_endian = part_bits == 2 && hints.high_bits_first;
    let encoding = Encoding { big_endian, ..Encoding::complex(number, part_bits) };
    let block_bits = 8 * cards.count("BLOCSIZE", None, 1..=1 << 40)?;
    let own_bits = polarisations * encoding.bits();
    if !block_bits.is_multiple_of(channels * own_bits) {
        return Err(InputError::new(
            "BLOCSIZE",
            "holds no whole number of samples, by OBSNCHAN, NPOL and NBITS",
        ));
    }
    let layout = match cards.text("PKTFMT") {
        Some("SIMPLE") => Layout { encoding, time_bits: channels * own_bits, channel_bits: own_bits },
        _ => Layout { encoding, time_bits: own_bits, channel_bits: block_bits / channels },
    };
    Ok(BlockShape { layout, times: block_bits / channels / own_bits })
}

fn origin(cards: &Cards) -> Origin {
    // XML cannot hold control characters.
    let name = |key| {
        let text = cards.text(key)?.replace(char::is_control, " ");
        let name = text.trim();
        (!name.is_empty()).then(|| name.to_owned())
    };
    let feed = match cards.text("FD_POLN") {
        Some("LIN") => Some("linear"),
        Some("CIRC") => Some("circular"),
        _ => None,
    };
    let telescope = name("TELESCOP");
    Origin {
        target: name("SRC_NAME"),
        site: telescope.as_deref().and_then(Site::of_telescope),
        telescope,
        feed,
    }
}

fn pointing(cards: &Cards) -> Result<Option<[f64; 2]>, InputError> {
    let ra_hours = cards.number("RA")?.map(|degrees| degrees / 15.0).or_else(|| cards.sexagesimal("RA_STR"));
    let decl_degrees = cards.number("DEC")?.or_else(|| cards.sexagesimal("DEC_STR"));
    Ok(ra_hours.zip(decl_degrees).map(Into::into))
}

struct Band {
    center_hz: Option<f64>,
    /// The step in frequency from one channel to the next. It is negative if the channels descend.
    channel_hz: f64,
    rate_hz: f64,
    /// The number of channels of each antenna.
    per_antenna: u64,
}

impl Band {
    fn new(cards: &Cards, channels: u64) -> Result<Self, InputError> {
        let antennas = cards.count("NANTS", Some(1), 1..=channels)?;
        if !channels.is_multiple_of(antennas) {
            return Err(InputError::new(
                "NANTS",
                format!("is {antennas}, which does not divide OBSNCHAN, {channels}"),
            ));
        }
        let per_antenna = channels / antennas;
        let widths_hz = [
            ("OBSBW", cards.number("OBSBW")?.map(|mhz| 1e6 * mhz / per_antenna as f64)),
            ("CHAN_BW", cards.number("CHAN_BW")?.map(|mhz| 1e6 * mhz)),
            ("TBIN", cards.number("TBIN")?.map(f64::recip)),
        ];
        let stated: Vec<(&str, f64)> = widths_hz.iter().filter_map(|&(key, hz)| Some((key, hz?))).collect();
        let &(key, channel_hz) =
            stated.first().ok_or_else(|| InputError::new("TBIN", "missing, as are OBSBW and CHAN_BW"))?;
        let agrees = |hz: f64| ((hz / channel_hz).abs() - 1.0).abs() < 1e-3;
        if let Some((other, hz)) = stated.iter().find(|(_, hz)| !agrees(*hz)) {
            let hz = hz.abs();
            let channel_hz = channel_hz.abs();
            return Err(InputError::new(
                *other,
                format!("makes a channel {hz} Hz wide, but {key} makes it {channel_hz} Hz"),
            ));
        }
        let center_hz = cards.number("OBSFREQ")?.map(|mhz| 1e6 * mhz);
        Ok(Self { center_hz, channel_hz, rate_hz: channel_hz.abs(), per_antenna })
    }

    fn offset_hz(&self, channel: u64) -> f64 {
        ((channel % self.per_antenna) as f64 + 0.5 - self.per_antenna as f64 / 2.0) * self.channel_hz
    }
}
