//! Divides a VDIF file at its long gaps, as between two scans. It counts the ticks and the frames between two probes,
//! and looks closer only where many frames are missing.

use std::ops::Range;

use super::frames::{Frames, Probe};
use crate::error::InputError;
use crate::formats::recording::OpenError;
use crate::formats::recording::timeline::LONGEST_FILLED_GAP_S;

/// The file is first probed at this many places, to see that its time runs forward.
const FIRST_PROBES: u64 = 64;
/// Finding one gap takes some twenty probes, so this allows for about a thousand gaps.
const MAX_PROBES: usize = 20_000;
/// The edges of a gap are sought among this many frames on each side. A frame that has strayed further there is lost.
const EDGE_FRAMES: u64 = 64;

/// The ticks of each run of frames between long gaps, in order.
pub(super) fn find(frames: &mut Frames) -> Result<Vec<Range<u64>>, OpenError> {
    let file = frames.file.clone();
    let threads = file.threads.len() as u64;
    // As elsewhere, a gap is long if it takes some seconds, or if it would be most of the recording.
    let longest_gap =
        ((LONGEST_FILLED_GAP_S * file.ticks_per_s as f64) as u64).min(file.frames.div_ceil(threads));

    let mut runs = Vec::new();
    let mut run_start = file.ticks.start;
    let mut earlier = Probe { position: 0, tick: file.ticks.start };
    let mut ahead = first_probes(frames)?;
    let mut probes = 0;
    while let Some(&later) = ahead.last() {
        if later.tick + file.reach() / threads < earlier.tick {
            return Err(runs_back(earlier.position..later.position).into());
        }
        let recorded = later.position.saturating_sub(earlier.position) / threads;
        if later.tick.saturating_sub(earlier.tick + recorded) > longest_gap {
            probes += 1;
            if probes > MAX_PROBES {
                return Err(
                    InputError::new("seconds", "jump too often: the file has too many long gaps").into()
                );
            }
            if let Some(probe) = probe_within(frames, earlier.position + 1..later.position)? {
                ahead.push(probe);
                continue;
            }
            let gap = gap_between(frames, earlier, later)?;
            if gap.end - gap.start > longest_gap && gap.start > run_start && gap.end < file.ticks.end {
                runs.push(run_start..gap.start);
                run_start = gap.end;
            }
        }
        earlier = later;
        ahead.pop();
    }
    runs.push(run_start..file.ticks.end);
    Ok(runs)
}

/// Probes that are spread over the file, from its last frame back.
fn first_probes(frames: &mut Frames) -> Result<Vec<Probe>, OpenError> {
    let count = frames.file.frames;
    let mut probes = vec![Probe { position: count - 1, tick: frames.file.ticks.end - 1 }];
    // The frames that lie outside the file's ticks must be seen here.
    let ticks = std::mem::replace(&mut frames.file.ticks, 0..u64::MAX);
    let step = count.div_ceil(FIRST_PROBES).max(frames.file.reach());
    for index in (1..count / step).rev() {
        probes.extend(frames.probe(index * step..(index + 1) * step)?);
    }
    frames.file.ticks = ticks;
    Ok(probes)
}

/// A probe in the later half of these positions, or as near to that as there are frames.
fn probe_within(frames: &mut Frames, mut positions: Range<u64>) -> Result<Option<Probe>, OpenError> {
    while !positions.is_empty() {
        let middle = positions.start.midpoint(positions.end);
        if let Some(probe) = frames.probe(middle..positions.end)? {
            return Ok(Some(probe));
        }
        positions.end = middle;
    }
    Ok(None)
}

/// The longest stretch of ticks with no frame, between two probes that are close together in the file.
fn gap_between(frames: &mut Frames, earlier: Probe, later: Probe) -> Result<Range<u64>, OpenError> {
    let mut ticks = vec![earlier.tick, later.tick];
    for position in [earlier.position, later.position] {
        let near = position.saturating_sub(EDGE_FRAMES)..frames.file.frames.min(position + EDGE_FRAMES);
        let headers = frames.headers(near)?;
        ticks.extend(headers.into_iter().filter_map(|header| frames.file.tick_of(header)));
    }
    ticks.retain(|tick| (earlier.tick..=later.tick).contains(tick));
    ticks.sort_unstable();
    ticks.dedup();
    let gaps = ticks.windows(2).map(|pair| pair[0] + 1..pair[1]);
    Ok(gaps.max_by_key(|gap| gap.end - gap.start).unwrap_or_default())
}

fn runs_back(positions: Range<u64>) -> InputError {
    let Range { start, end } = positions;
    InputError::new("seconds", format!("run back between frames {start} and {end}: is this one recording?"))
}
