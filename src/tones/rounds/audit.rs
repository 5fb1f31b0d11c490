//! Checks a device's scores and series against the host's.

use super::screened::{BlockScore, Screened};
use crate::error::Error;
use crate::tones::confirm::{BestTrack, Powers, TrackFinder};
use crate::tones::follow_up::Series;
use crate::tones::grid::TrackBlock;
use crate::tones::stack::map::Lead;

/// Beside the tolerance, a score may be off by this share of itself.
pub(super) const RELATIVE_TOLERANCE: f32 = 0.05;

/// The blocks that are checked though nothing was found in them: one of each width, which `seed` chooses.
pub(super) fn spot_checks(screened: &Screened, widths: usize, seed: u64) -> Vec<TrackBlock> {
    let choose = |width: usize| {
        let blocks = screened.blocks.iter().map(|scored| scored.block);
        let own: Vec<TrackBlock> = blocks.filter(|block| block.width == width).collect();
        let scrambled = seed.wrapping_add(width as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        own[scrambled as usize % own.len()]
    };
    (0..widths).map(choose).collect()
}

/// A block whose score is so low that it must be checked. Noise gives the best of a block's tracks at least 1, unless
/// something broad and strong lies beside it. So a quarter of one rate's and width's blocks cannot be under 0.
pub(super) fn suspect(screened: &Screened) -> Option<TrackBlock> {
    let groups =
        screened.blocks.chunk_by(|a, b| a.block.rate == b.block.rate && a.block.width == b.block.width);
    let is_low = |group: &&[BlockScore]| {
        let negative = group.iter().filter(|scored| scored.score < 0.0).count();
        4 * negative > group.len()
    };
    let lowest = groups.filter(is_low).flatten().min_by(|a, b| a.score.total_cmp(&b.score))?;
    Some(lowest.block)
}

/// Fails if a device's score is far from that of the host's track.
///
/// The host's strip lacks the sidelobes of a very strong carrier that lies outside it. So where the two differ, the
/// CPU back end decides. `screen_on_cpu` gives its scores at one chirp rate.
pub(super) fn check(
    finder: &TrackFinder,
    on_device: &Screened,
    tracks: &[BestTrack],
    screen_on_cpu: impl FnOnce(i32) -> Result<Vec<f32>, Error>,
) -> Result<(), Error> {
    let agrees = |block: TrackBlock, score: f32| {
        let tolerance = finder.tolerance(block.width) + RELATIVE_TOLERANCE * score.abs();
        (on_device.score_of(block) - score).abs() <= tolerance
    };
    let Some(track) = tracks.iter().find(|track| !agrees(track.block, track.score)) else { return Ok(()) };
    let rate = track.block.rate;
    for (block, score) in finder.grid.blocks(rate).zip(screen_on_cpu(rate)?) {
        if !agrees(block, score) {
            let wrong = on_device.score_of(block);
            return Err(Error::WrongAnswer(format!(
                "a block of tracks has a score of {score:.2}, not {wrong:.2}"
            )));
        }
    }
    Ok(())
}

/// Fails unless a device's series are the host's, and its leads have power along them.
pub(super) fn check_follow_up(
    powers: &impl Powers,
    leads: &[Lead],
    all_series: &[Series],
) -> Result<(), Error> {
    /// Both leave out a little of what is far from the track, and not the same.
    const LEAST_LIKENESS: f64 = 0.8;
    /// A lead's straight line has a score of about 3. So the mean of this many is over 1, which that of other lines is not.
    const CHECKED: usize = 16;
    for series in all_series.iter().take(CHECKED) {
        let likeness = powers.series(&series.curve).map_or(1.0, |right| right.likeness(series));
        if likeness < LEAST_LIKENESS {
            return Err(Error::WrongAnswer(format!(
                "a lead's samples are only {likeness:.2} like the host's"
            )));
        }
    }
    let grid = powers.grid();
    let score_of = |lead: &Lead| Some(powers.series(&lead.curve(grid))?.score());
    let scores: Vec<f64> = leads.iter().step_by(leads.len().div_ceil(CHECKED)).filter_map(score_of).collect();
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    if scores.len() > CHECKED / 2 && mean < 1.0 {
        return Err(Error::WrongAnswer(format!("its leads have a mean score of only {mean:.2}")));
    }
    Ok(())
}
