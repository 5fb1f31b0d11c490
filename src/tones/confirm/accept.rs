//! Decides which of a round's tracks are new tones.

use super::best_track::BestTrack;
use super::detection::Detection;
use super::fit::Fit;
use super::flank::Flank;
use super::line::Line;
use super::notch::Notch;
use super::powers::Powers;
use crate::error::Error;
use crate::tones::grid::Grid;
use crate::tones::scores::Scores;
use crate::tones::watch::Watch;

/// A signal can lend power to a track that passes this many bins from its notch and its sidelobes.
const LENDING_BINS: f64 = 12.0;
/// Away from other signals, a track must gain at least this share of its mean from each spectrum.
const EVEN_SHARE: f32 = 0.8;
/// A track that runs this near to a notch is a remnant of what was there.
const REMNANT_BINS: f64 = 2.0;
/// A new tone has at least this share of its score from elsewhere.
const NEW_SHARE: f32 = 0.5;
/// A flank of this many times the noise's power belongs to a signal.
const SIGNAL_FLANK: f32 = 2.0;

pub(in crate::tones) struct Accepted {
    pub detections: Vec<Detection>,
    /// All that is to be taken out: the detections, and also remnants and uneven noise.
    pub notches: Vec<Notch>,
}

/// The part of a track's score that comes from the spectra in which it is near no notch.
struct ScoreApart {
    score: f32,
    spectra: usize,
}

/// `tracks` are in the order of their chances in noise, the least likely first. `taken_out` is what earlier rounds
/// have removed.
pub(in crate::tones) fn accept(
    powers: &impl Powers,
    scores: &Scores,
    tracks: &[BestTrack],
    taken_out: &[Notch],
    watch: &Watch,
) -> Result<Accepted, Error> {
    let grid = powers.grid();
    let mut accepted = Accepted { detections: Vec::new(), notches: Vec::new() };
    for track in tracks {
        watch.check()?;
        let threshold = scores.thresholds[track.block.width];
        if owes_its_score(track, &accepted.notches, grid, threshold) {
            continue;
        }
        let fit = Fit::near(track.line, powers, scores.knee);
        accepted.notches.push(Notch::around(fit, powers));
        if is_remnant(track, taken_out, grid) || is_uneven_noise(track, fit.line, powers, scores) {
            continue;
        }
        let by_score = f64::from(track.score / threshold);
        let by_power = fit.power / scores.least_power(fit.line.width);
        let false_alarms = scores.false_alarms(track.block.width, track.score);
        accepted.detections.push(Detection { fit, false_alarms, strength: by_score.max(by_power) });
    }
    Ok(accepted)
}

/// Whether a track may be high only because it passes these stronger signals. The next round will tell.
fn owes_its_score(track: &BestTrack, stronger: &[Notch], grid: &Grid, threshold: f32) -> bool {
    let line = track.line;
    let lending_bins = |notch: &Notch| {
        // At this track's chirp rate, a signal of another drift is smeared by the difference.
        let smear = (line.track.drift - notch.drift).abs() / 2.0;
        LENDING_BINS + notch.sidelobes + line.width + smear
    };
    let apart = ScoreApart::of(track, stronger, grid, lending_bins);
    if apart.spectra == grid.spectra {
        return false;
    }
    let is_mostly_apart = 2 * apart.spectra > grid.spectra;
    let is_even = apart.score * grid.spectra as f32 >= EVEN_SHARE * track.score * apart.spectra as f32;
    let stands_alone = apart.score >= threshold && is_even && is_mostly_apart;
    !stands_alone
}

fn is_remnant(track: &BestTrack, taken_out: &[Notch], grid: &Grid) -> bool {
    let apart = ScoreApart::of(track, taken_out, grid, |_| REMNANT_BINS + track.line.width / 2.0);
    apart.score < NEW_SHARE * track.score
}

/// Whether a track passes the threshold only because the noise is a little high there, over too few bins to move
/// their level. That happens beside a sharp step in the noise.
fn is_uneven_noise(track: &BestTrack, fitted: Line, powers: &impl Powers, scores: &Scores) -> bool {
    let raised = Flank::both(powers, fitted).map(|mut flank| flank.raised_power(0));
    let Some(flank) = raised.into_iter().flatten().reduce(f32::max) else { return false };
    let width = track.block.width;
    let sum_over_flank = scores.sum(width, track.score) / f64::from(flank);
    flank < SIGNAL_FLANK && scores.of_sum(width, sum_over_flank) < scores.thresholds[width]
}

impl ScoreApart {
    /// `margin` says within how many bins of a notch a track is near it.
    fn of(track: &BestTrack, notches: &[Notch], grid: &Grid, margin: impl Fn(&Notch) -> f64) -> Self {
        let mut apart = Self { score: 0.0, spectra: 0 };
        for (spectrum, gain) in track.gains.iter().enumerate() {
            let bin = track.line.middle_in(spectrum);
            if !notches.iter().any(|notch| notch.is_near(spectrum, bin, margin(notch), grid.length)) {
                apart.score += gain;
                apart.spectra += 1;
            }
        }
        apart
    }
}
