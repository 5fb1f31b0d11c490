//! Recorders begin a new file every few minutes or gigabytes. This makes one recording of such a *set* of files.
//!
//! Each file is first opened alone, as a [`Part`]. In order of time, each part then joins the set that it follows, or
//! starts a new one.

mod folder;
mod join;
mod part;
mod repeats;

use std::collections::HashSet;
use std::path::Path;

use super::{Hints, Recording, sigmf};
use crate::error::Error;
use crate::formats::file::FileIdentity;
pub(crate) use folder::recording_files;
use part::{Part, Seam};

/// The most files that are said to be missing from a set. A longer gap is more likely a pause in the observing.
const MOST_MISSING: f64 = 8.0;

/// The outcome for each path. It is `None` if the file is in the recording of another path.
type Outcomes = Vec<Option<Result<Recording, Error>>>;

impl Recording {
    /// Opens these files, and makes one recording of those that follow each other, in whatever order they are given.
    /// Each recording comes with the path of its first file, and they are in the order of those paths.
    ///
    /// A file follows another if it starts within a few seconds of that one's end, by the times that they state, and
    /// has the same format, rate, tuning, target and pointing. A start in `hints` is that of each whole recording.
    pub fn open_each<P: AsRef<Path>>(
        paths: impl IntoIterator<Item = P>,
        hints: &Hints,
    ) -> impl Iterator<Item = (P, Result<Self, Error>)> {
        let paths: Vec<P> = paths.into_iter().collect();
        let mut outcomes = open_alone(&Vec::from_iter(paths.iter().map(AsRef::as_ref)), hints);
        let mut sets = group(take_parts(&mut outcomes));
        warn_of_breaks(&mut sets);
        for set in sets {
            let position = set[0].position;
            outcomes[position] = Some(join::join(set).with_hints(hints));
        }
        paths.into_iter().zip(outcomes).filter_map(|(path, outcome)| Some((path, outcome?)))
    }
}

/// Opens each file that no other one has brought in already.
fn open_alone(paths: &[&Path], hints: &Hints) -> Outcomes {
    // A SigMF description brings in its samples, and a GUPPI file those with higher numbers.
    let mut order: Vec<usize> = (0..paths.len()).collect();
    order.sort_by_key(|&position| (!sigmf::is_description(paths[position]), paths[position].file_name()));

    let mut outcomes: Outcomes = paths.iter().map(|_| None).collect();
    let mut opened = HashSet::new();
    for position in order {
        let path = paths[position];
        if FileIdentity::of(path).is_some_and(|file| opened.contains(&file)) {
            continue;
        }
        let outcome = Recording::as_stated(path, hints)
            .and_then(|known| known.ok_or_else(|| Recording::unrecognised(path, "")));
        if let Ok(recording) = &outcome {
            let files = recording.files.iter().chain([&recording.path]);
            opened.extend(files.filter_map(|file| FileIdentity::of(file)));
        }
        outcomes[position] = Some(outcome);
    }
    outcomes
}

/// Takes out the recordings, and leaves the errors.
fn take_parts(outcomes: &mut Outcomes) -> Vec<Part> {
    let mut parts = Vec::new();
    for (position, outcome) in outcomes.iter_mut().enumerate() {
        if let Some(Ok(recording)) = outcome.take_if(|outcome| outcome.is_ok()) {
            parts.push(Part::new(position, recording));
        }
    }
    parts
}

/// The sets, in order of their starts.
fn group(mut parts: Vec<Part>) -> Vec<Vec<Part>> {
    parts.sort_by(Part::order_of_time);
    let mut sets: Vec<Vec<Part>> = Vec::new();
    let mut waiting = parts.into_iter();
    while let Some(part) = waiting.next() {
        // Receivers that record side by side are told apart only by their files' paths.
        let followed = sets
            .iter_mut()
            .filter_map(|set| Some((seam_with(set.last()?, &part, waiting.as_slice())?, set)))
            .min_by_key(|(_, set)| set.last().map(|last| part.difference_in_path(last)));
        match followed {
            Some((seam, set)) => {
                if let Some(last) = set.last_mut() {
                    last.drop_last(seam.repeated_samples);
                }
                set.push(part);
            }
            None => sets.push(vec![part]),
        }
    }
    sets
}

/// How a part follows the last one of a set, unless a waiting part of about the same time suits that set better.
fn seam_with(last: &Part, part: &Part, waiting: &[Part]) -> Option<Seam> {
    let seam = part.follows(last)?;
    let is_alongside =
        |other: &&Part| other.gap_after_s(part).is_none_or(|gap_s| -gap_s > part.duration_s / 2.0);
    let suits_better = |other: &Part| {
        other.difference_in_path(last) < part.difference_in_path(last) && other.follows(last).is_some()
    };
    let has_rival = waiting.iter().take_while(is_alongside).any(suits_better);
    (!has_rival).then_some(seam)
}

/// Warns where two sets look as if they were meant to be one. Both get the warning.
fn warn_of_breaks(sets: &mut [Vec<Part>]) {
    for later in 0..sets.len() {
        let is_alike =
            |&earlier: &usize| sets[earlier].last().is_some_and(|last| sets[later][0].is_like(last));
        let Some(earlier) = (0..later).rev().find(is_alike) else { continue };
        if let Some(warning) = break_warning(&sets[earlier], &sets[later]) {
            sets[earlier][0].recording.warn(&warning);
            sets[later][0].recording.warn(&warning);
        }
    }
}

fn break_warning(earlier: &[Part], later: &[Part]) -> Option<String> {
    let last = earlier.last()?;
    let next = later.first()?;
    let gap_s = next.gap_after_s(last)?;
    let names = format!("{} and {}", last.name(), next.name());
    if gap_s < 0.0 {
        return Some(format!("{names} overlap by {:.1} s, and are taken as separate recordings", -gap_s));
    }
    // Lone files that are far apart are more likely the scans of a cadence.
    let most_missing = if earlier.len() + later.len() > 2 { MOST_MISSING } else { 1.0 };
    let missing = (gap_s / last.duration_s).round();
    let is_whole_files = (gap_s - missing * last.duration_s).abs() <= part::LONGEST_SEAM_S;
    ((1.0..=most_missing).contains(&missing) && is_whole_files).then(|| {
        let files = if missing == 1.0 { "a file".to_owned() } else { format!("{missing} files") };
        format!("{files} may be missing between {names}: {gap_s:.1} s lie between them, so they are separate recordings")
    })
}
