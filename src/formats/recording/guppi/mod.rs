//! GUPPI raw: a series of blocks, each a header followed by samples, in one file or several.

mod band;
mod cards;
mod scan;
mod timing;

use std::path::Path;

use super::{DRIFT_WITHOUT_BEAM, Encoding, Hints, Layout, NumberType, Recording};
use crate::error::{Error, InputError};
use crate::formats::origin::{Origin, Site};
use band::Band;
use cards::{CARD_BYTES, Cards, is_card};
use scan::Scan;
use timing::Timing;

pub(super) fn has_signature(start: &[u8]) -> bool {
    start.get(..CARD_BYTES).is_some_and(|card| is_card(card) && card[0].is_ascii_uppercase())
}

pub(super) fn open(path: &Path, hints: &Hints) -> Result<Recording, Error> {
    describe(Scan::read(path)?, path, hints).map_err(|error| error.in_file(path))
}

fn describe(scan: Scan, path: &Path, hints: &Hints) -> Result<Recording, InputError> {
    let cards = scan.cards.ok_or_else(|| InputError::new("END", "missing: the first header is cut short"))?;
    let channels = cards.count("OBSNCHAN", None, 1..=1 << 20)?;
    let polarisations = cards.count("NPOL", Some(2), 1..=4)?.min(2);
    let BlockShape { layout, times } = block_shape(&cards, channels, polarisations, hints)?;
    let kept = times - cards.count("OVERLAP", Some(0), 0..=times - 1)?;
    let band = Band::new(&cards, channels, hints.sample_rate_hz)?;
    let timing = Timing::new(&cards, &scan.blocks, kept, band.rate_hz, channels * polarisations)?;
    let start = timing.start(&cards)?;
    let beam_width_degrees = cards.number("BMAJ")?.filter(|&degrees| degrees > 0.0);
    let has_fixed_antenna = cards.text("TRK_MODE").is_some_and(|mode| mode.eq_ignore_ascii_case("DRIFT"));

    let mut warnings = assumptions(&cards, hints)?;
    if has_fixed_antenna && beam_width_degrees.is_none() {
        warnings.push(DRIFT_WITHOUT_BEAM.to_owned());
    }
    warnings.extend(band.doubt.clone());
    warnings.extend(timing.doubt.clone());
    let segments = timing.segments(&scan.blocks, band.center_hz, &mut warnings);
    warnings.extend(scan.warnings);
    let plain = Recording::single_channel(path, "GUPPI raw", layout.encoding);
    Ok(Recording {
        files: scan.files,
        layout,
        sample_rate_hz: Some(band.rate_hz),
        polarisations: polarisations as usize,
        inverted: band.channel_hz < 0.0,
        start_jd: start.jd,
        start_doubt: start.doubt,
        segments,
        channel_offsets_hz: band.offsets_hz(layout.encoding),
        antennas: band.antennas,
        pointing: pointing(&cards)?,
        beam_width_degrees,
        has_fixed_antenna,
        origin: origin(&cards),
        warnings,
        ..plain
    })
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
    let part_bits = cards.part_bits()?;
    if !part_bits.is_power_of_two() {
        return Err(InputError::new("NBITS", format!("is {part_bits}, but must be 2, 4, 8, 16 or 32")));
    }
    let number = match cards.text("DATATYPE").map(str::to_uppercase).as_deref() {
        None | Some("") if part_bits == 32 => {
            return Err(InputError::new("DATATYPE", "missing: with NBITS 32 it must say FLOAT or INTEGER"));
        }
        None | Some("" | "INTEGER") => NumberType::Signed,
        Some("FLOAT") if part_bits >= 16 => NumberType::Float,
        Some(other) => {
            let cause =
                format!("is {other:?} with NBITS {part_bits}, but must be INTEGER, or FLOAT with 16 or 32");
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
        Some("SIMPLE") => Layout::interleaved(encoding, channels, polarisations),
        _ => {
            Layout { channel_bits: block_bits / channels, ..Layout::interleaved(encoding, 1, polarisations) }
        }
    };
    Ok(BlockShape { layout, times: block_bits / channels / own_bits })
}

fn origin(cards: &Cards) -> Origin {
    let feed = match cards.text("FD_POLN") {
        Some("LIN") => Some("linear"),
        Some("CIRC") => Some("circular"),
        _ => None,
    };
    let telescope = cards.name("TELESCOP");
    Origin {
        target: cards.name("SRC_NAME"),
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
