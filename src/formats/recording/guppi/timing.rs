//! When each GUPPI block was recorded. `PKTIDX` counts the recorder's network packets, and rises by a fixed
//! *step* from one block to the next.

use std::collections::BTreeMap;

use super::cards::Cards;
use crate::error::InputError;
use crate::formats::recording::{Extent, Segment};
use crate::formats::time::{MJD_ZERO_JD, SECONDS_PER_DAY};

/// A gap of more blocks than this is not filled with noise, but starts a new segment.
const MAX_LOST_BLOCKS: u64 = 128;

/// Where the samples of one complete block are.
pub(super) struct Block {
    pub file: usize,
    pub byte: u64,
    pub packet: Option<u64>,
}

pub(super) struct Timing {
    /// `None` if no card gives it, and `PKTIDX` never rises.
    step: Option<u64>,
    /// The samples in one count of `PKTIDX`.
    packet_samples: Option<f64>,
    /// The samples that each block adds.
    kept: u64,
    rate_hz: f64,
    /// Why lost blocks may go unnoticed.
    pub doubt: Option<String>,
}

/// When a block was recorded.
pub(super) struct Start {
    pub jd: Option<f64>,
    /// Why the time may be wrong.
    pub doubt: Option<String>,
}

impl Timing {
    /// `streams` is the number of channels times the number of polarisations.
    pub fn new(
        cards: &Cards,
        blocks: &[Block],
        kept: u64,
        rate_hz: f64,
        streams: u64,
    ) -> Result<Self, InputError> {
        // `PKTSIZE` is in bytes of 8-bit samples, even after requantising. Not every recorder counts such
        // packets, so the step that it implies is believed only if `PKTIDX` takes it at least once.
        let packet_bytes = cards.number("PKTSIZE")?.filter(|&bytes| bytes >= 1.0);
        let by_size = packet_bytes.map(|bytes| bytes / (2 * streams) as f64);
        let implied = by_size.map(|samples| kept as f64 / samples).filter(|step| step.fract() == 0.0);
        let implied = implied.map(|step| step as u64);
        let rises = rises(blocks);
        let stated = cards.packets("PIPERBLK")?.filter(|&step| step > 0);
        // Of rises that are equally common, the smallest is taken.
        let commonest = rises.iter().rev().max_by_key(|&(_, count)| count).map(|(&rise, _)| rise);
        let step = stated.or(implied.filter(|step| rises.contains_key(step))).or(commonest);
        let doubt = match step.zip(implied) {
            _ if blocks.len() > 1 && blocks.iter().any(|block| block.packet.is_none()) => {
                Some("blocks have no PKTIDX card, so it is assumed that none was lost".to_owned())
            }
            Some((step, implied)) if stated.is_none() && step > implied && step.is_multiple_of(implied) => {
                Some(format!(
                    "PKTIDX rises by {step} where PKTSIZE implies {implied}; it is assumed that such a rise loses no block"
                ))
            }
            _ => None,
        };
        let packet_samples = step.map(|step| kept as f64 / step as f64).or(by_size);
        Ok(Self { step, packet_samples, kept, rate_hz, doubt })
    }

    /// The start of the block with this header. The `STT_` cards give the time at which `PKTIDX` was `PKTSTART`.
    pub fn start(&self, cards: &Cards) -> Result<Start, InputError> {
        let origin = cards.packets("PKTSTART")?;
        let seconds = cards.number("STT_SMJD")?;
        let packets =
            cards.packets("PKTIDX")?.map_or(0, |own| i128::from(own) - i128::from(origin.unwrap_or(0)));
        let elapsed_s = packets as f64 * self.packet_samples.unwrap_or(0.0) / self.rate_hz;
        let start_s = seconds.unwrap_or(0.0) + cards.number("STT_OFFS")?.unwrap_or(0.0) + elapsed_s;
        let possible = [
            (cards.text("STTVALID") == Some("0"), "STTVALID is 0"),
            (seconds.is_none(), "there is no STT_SMJD card, so the scan is taken to begin at midnight"),
            (
                packets != 0 && self.packet_samples.is_none(),
                "no PIPERBLK or PKTSIZE card says how much time PKTIDX stands for, so it is ignored",
            ),
            (
                origin.is_none() && elapsed_s > SECONDS_PER_DAY,
                "there is no PKTSTART card, and from 0 PKTIDX has counted over a day",
            ),
        ];
        let cause = possible.into_iter().find(|(applies, _)| *applies);
        Ok(Start {
            jd: cards.number("STT_IMJD")?.map(|day| MJD_ZERO_JD + day + start_s / SECONDS_PER_DAY),
            doubt: cause.map(|(_, cause)| format!("the start time may be wrong: {cause}")),
        })
    }

    /// Groups the blocks into segments, as far as `PKTIDX` can be trusted.
    pub fn segments(
        &self,
        blocks: &[Block],
        center_hz: Option<f64>,
        warnings: &mut Vec<String>,
    ) -> Vec<Segment> {
        let new_segment = |offset_s| Segment { offset_s, center_hz, extents: Vec::new() };
        let mut segments = Vec::new();
        let mut segment = new_segment(0.0);
        let mut lost = 0u64;
        for (index, block) in blocks.iter().enumerate() {
            let before = index.checked_sub(1).and_then(|before| blocks[before].packet);
            let skipped = match (before.zip(block.packet), self.step) {
                (None, _) => 0,
                (Some((before, own)), Some(step)) if own > before && (own - before).is_multiple_of(step) => {
                    (own - before) / step - 1
                }
                (Some((before, own)), _) => {
                    warnings.push(format!(
                        "PKTIDX goes from {before} to {own}, which is no whole number of blocks ahead, so only \
                         the first {index} of {} blocks are used",
                        blocks.len()
                    ));
                    break;
                }
            };
            let mut first = segment.samples() + skipped.min(MAX_LOST_BLOCKS) * self.kept;
            if skipped > MAX_LOST_BLOCKS {
                let samples = segment.samples() as f64 + skipped as f64 * self.kept as f64;
                let next = new_segment(segment.offset_s + samples / self.rate_hz);
                segments.push(std::mem::replace(&mut segment, next));
                first = 0;
            }
            segment.extents.push(Extent { file: block.file, byte: block.byte, first, count: self.kept });
            lost = lost.saturating_add(skipped);
        }
        if lost > 0 {
            warnings.push(format!("PKTIDX shows lost blocks: {lost}"));
        }
        segments.push(segment);
        segments
    }
}

/// How often `PKTIDX` rises by each amount from one block to the next.
fn rises(blocks: &[Block]) -> BTreeMap<u64, usize> {
    let mut counts = BTreeMap::new();
    let rises = blocks.windows(2).filter_map(|two| two[1].packet?.checked_sub(two[0].packet?));
    for rise in rises.filter(|&rise| rise > 0) {
        *counts.entry(rise).or_insert(0) += 1;
    }
    counts
}
