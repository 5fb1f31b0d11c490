//! Checks a device's scores against the host's.

use super::track::{PlainScreen, Track};
use crate::compute::cpu::CpuFeatures;
use crate::error::Error;
use crate::tones::grid::Block;
use crate::tones::samples::Sample;
use crate::tones::screen::{Source, cpu};
use crate::tones::watch::Watch;

/// Beside the tolerance, a score may be off by this share of itself.
pub(super) const RELATIVE_TOLERANCE: f32 = 0.05;

/// The blocks that are checked though nothing was found in them: one of each width, which `turn` chooses.
pub(super) fn spot_checks(screened: &[(Block, f32)], widths: usize, turn: u64) -> Vec<Block> {
    let choose = |width: usize| {
        let own: Vec<Block> =
            screened.iter().map(|&(block, _)| block).filter(|block| block.width == width).collect();
        own[((turn + width as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % own.len()]
    };
    (0..widths).map(choose).collect()
}

/// A block whose score is so low that it must be checked. Noise gives the best of a block's tracks at least 1, unless
/// something broad and strong lies beside it.
pub(super) fn suspect(screened: &[(Block, f32)]) -> Option<Block> {
    let groups = screened.chunk_by(|a, b| (a.0.rate, a.0.width) == (b.0.rate, b.0.width));
    let is_low =
        |group: &&[(Block, f32)]| 4 * group.iter().filter(|(_, score)| *score < 0.0).count() > group.len();
    groups.filter(is_low).flatten().min_by(|a, b| a.1.total_cmp(&b.1)).map(|&(block, _)| block)
}

/// Fails if a device's score is far from that of the host's track.
///
/// The host's strip lacks the sidelobes of a very strong carrier that lies outside it. So where the two differ, the
/// CPU back end decides.
pub(super) fn check(
    plain: &PlainScreen,
    features: CpuFeatures,
    samples: &[Sample],
    screened: &[(Block, f32)],
    tracks: &[Track],
    watch: &Watch,
) -> Result<(), Error> {
    let on_device =
        |block: Block| screened.iter().find(|(own, _)| *own == block).map_or(f32::NAN, |&(_, score)| score);
    let agrees = |block: Block, score: f32| {
        (on_device(block) - score).abs() <= plain.tolerance(block.width) + RELATIVE_TOLERANCE * score.abs()
    };
    let Some(track) = tracks.iter().find(|track| !agrees(track.block, track.score)) else { return Ok(()) };
    let (rate, mut screen) = (track.block.rate, cpu::screen(features, plain.grid, &plain.scores));
    let on_cpu = screen.scores(Source::Host(samples), &[rate], watch)?;
    match plain.grid.blocks(rate).zip(on_cpu).find(|&(block, score)| !agrees(block, score)) {
        Some((block, score)) => Err(Error::WrongAnswer(format!(
            "a block of tracks has a score of {score:.2}, not {:.2}",
            on_device(block)
        ))),
        None => Ok(()),
    }
}
