//! GUPPI raw: a series of blocks, each a header followed by samples, in one file or several.

mod cards;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{Encoding, Extent, Hints, Layout, NumberType, OpenError, Recording, Segment};
use crate::error::{Error, InputError};
use crate::formats::time::{MJD_ZERO_JD, SECONDS_PER_DAY};
use cards::{CARD_BYTES, Cards, is_card};

/// These cards must have the same values in every block.
const CONSTANT_CARDS: [&str; 9] =
    ["BLOCSIZE", "NBITS", "OBSNCHAN", "NPOL", "NANTS", "OVERLAP", "OBSFREQ", "OBSBW", "TBIN"];
/// A gap of more blocks than this is not filled with noise, but starts a new segment.
const MAX_LOST_BLOCKS: u64 = 128;

/// Where the samples of one complete block are.
struct Block {
    file: usize,
    byte: u64,
    packet: Option<u64>,
}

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
    let (files, mut scan) = (files_from(path), Scan::default());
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
        Some(path.with_file_name(format!("{stem}.{:04}.raw", number + 1))).filter(|next| next.is_file())
    };
    std::iter::successors(Some(path.to_owned()), next).collect()
}

impl Scan {
    fn read(&mut self, path: &Path, index: usize) -> Result<(), OpenError> {
        let (length, mut file, mut byte) = (path.metadata()?.len(), BufReader::new(File::open(path)?), 0);
        let name = path.file_name().unwrap_or_default().display();
        for block in 0.. {
            if byte == length {
                break;
            }
            file.seek(SeekFrom::Start(byte))?;
            let Some(cards) = Cards::read(&mut file, block)? else {
                self.warnings.push(format!("the last header of {name} is cut short, before END"));
                break;
            };
            let (start, size) = (byte + cards.bytes()?, cards.count("BLOCSIZE", None, 1..=1 << 40)?);
            let packet =
                cards.text("PKTIDX").map(|_| cards.count("PKTIDX", None, 0..=1 << 53)).transpose()?;
            self.check(cards, block)?;
            byte = start + size;
            if byte > length {
                let left = length.saturating_sub(start);
                self.warnings
                    .push(format!("the last block of {name} is cut short: {left} of BLOCSIZE {size} bytes"));
                break;
            }
            self.blocks.push(Block { file: index, byte: start, packet });
        }
        Ok(())
    }

    fn check(&mut self, cards: Cards, block: usize) -> Result<(), InputError> {
        let bits = |cards: &Cards| cards.count("NBITS", Some(8), 2..=16);
        match &self.cards {
            // Breakthrough Listen's requantiser lets one 8-bit block through before its 2-bit ones. The other
            // arm drops that block.
            Some(first) if self.blocks.len() > 1 || bits(first)? != 8 || bits(&cards)? != 2 => {
                for key in CONSTANT_CARDS {
                    if cards.number(key)? != first.number(key)? {
                        return Err(InputError::new(key, format!("changes in block {block}")));
                    }
                }
            }
            _ => (self.cards, self.blocks) = (Some(cards), Vec::new()),
        }
        Ok(())
    }

    fn describe(mut self, path: &Path, hints: &Hints) -> Result<Recording, InputError> {
        let cards = self
            .cards
            .take()
            .ok_or_else(|| InputError::new("END", "missing: the first header is cut short"))?;
        let channels = cards.count("OBSNCHAN", None, 1..=1 << 20)?;
        let polarisations = cards.count("NPOL", Some(2), 1..=4)?.min(2);
        let (layout, times) = layout(&cards, channels, polarisations, hints)?;
        let kept = times - cards.count("OVERLAP", Some(0), 0..=times - 1)?;
        let band = Band::new(&cards, channels)?;
        let step = packet_step(&self.blocks);
        let samples_per_packet = match step {
            Some(step) => kept as f64 / step as f64,
            None => cards.number("PKTSIZE")?.unwrap_or(0.0) / (2 * polarisations * channels) as f64,
        };
        let first_packet = cards.number("PKTIDX")?.unwrap_or(0.0);
        let start_s = cards.number("STT_SMJD")?.unwrap_or(0.0)
            + cards.number("STT_OFFS")?.unwrap_or(0.0)
            + first_packet * samples_per_packet / band.rate_hz;
        let plain = Recording::single_channel(path, "GUPPI raw", layout.encoding);
        Ok(Recording {
            layout,
            sample_rate_hz: Some(band.rate_hz),
            polarisations: polarisations as usize,
            inverted: band.channel_hz < 0.0,
            start_jd: cards.number("STT_IMJD")?.map(|day| MJD_ZERO_JD + day + start_s / SECONDS_PER_DAY),
            segments: self.segments(step, kept, &band)?,
            channel_offsets_hz: (0..channels).map(|channel| band.offset_hz(channel)).collect(),
            pointing: pointing(&cards)?,
            beam_width_degrees: cards.number("BMAJ")?.filter(|&degrees| degrees > 0.0),
            warnings: self.warnings,
            ..plain
        })
    }

    /// Groups the blocks into segments. `step` is the usual rise of `PKTIDX`, and `kept` is the number of
    /// samples that each block adds.
    fn segments(&mut self, step: Option<u64>, kept: u64, band: &Band) -> Result<Vec<Segment>, InputError> {
        let new_segment = |offset_s| Segment { offset_s, center_hz: band.center_hz, extents: Vec::new() };
        let (mut segments, mut segment, mut lost) = (Vec::new(), new_segment(0.0), 0);
        for (index, block) in self.blocks.iter().enumerate() {
            let before = index.checked_sub(1).and_then(|before| self.blocks[before].packet);
            let skipped = match (before.zip(block.packet), step) {
                (None, _) => 0,
                (Some((before, own)), Some(step)) if own > before && (own - before).is_multiple_of(step) => {
                    (own - before) / step - 1
                }
                (Some((before, own)), _) => {
                    let cause =
                        format!("goes from {before} to {own}, which is no whole number of blocks ahead");
                    return Err(InputError::new("PKTIDX", cause));
                }
            };
            let mut first = segment.samples() + skipped.min(MAX_LOST_BLOCKS) * kept;
            if skipped > MAX_LOST_BLOCKS {
                let offset_s = segment.offset_s
                    + (segment.samples() as f64 + skipped as f64 * kept as f64) / band.rate_hz;
                segments.push(std::mem::replace(&mut segment, new_segment(offset_s)));
                first = 0;
            }
            segment.extents.push(Extent { file: block.file, byte: block.byte, first, count: kept });
            lost += skipped;
        }
        self.warnings.extend((lost > 0).then(|| format!("PKTIDX shows lost blocks: {lost}")));
        segments.push(segment);
        Ok(segments)
    }
}

/// The layout of a block, and the number of samples that it holds of each channel.
fn layout(
    cards: &Cards,
    channels: u64,
    polarisations: u64,
    hints: &Hints,
) -> Result<(Layout, u64), InputError> {
    let part_bits = cards.count("NBITS", Some(8), 2..=16)?;
    if !part_bits.is_power_of_two() {
        return Err(InputError::new("NBITS", format!("is {part_bits}, but must be 2, 4, 8 or 16")));
    }
    let big_endian = part_bits == 2 && hints.high_bits_first;
    let encoding = Encoding { big_endian, ..Encoding::complex(NumberType::Signed, part_bits) };
    let (block_bits, own_bits) =
        (8 * cards.count("BLOCSIZE", None, 1..=1 << 40)?, polarisations * encoding.bits());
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
    Ok((layout, block_bits / channels / own_bits))
}

/// The commonest rise of `PKTIDX` from one block to the next. In a tie it is the smallest.
fn packet_step(blocks: &[Block]) -> Option<u64> {
    let mut counts = BTreeMap::new();
    let rises = blocks.windows(2).filter_map(|two| two[1].packet?.checked_sub(two[0].packet?));
    rises.filter(|&rise| rise > 0).for_each(|rise| *counts.entry(rise).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|&(_, count)| count).map(|(rise, _)| rise)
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
            let (hz, channel_hz) = (hz.abs(), channel_hz.abs());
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
