//! Joins the pieces of one track: those of neighbouring subbands, and those between which a tone was off.

use std::ops::Range;

use super::index::FrequencyIndex;
use super::sighting::Sighting;
use crate::sky::Track;
use crate::tones::curve_fit::{Point, curve_through};
use crate::tones::tone::{Sideband, Tone};

/// A piece adds to a track only if it goes on for this many spectra beyond the stronger ones.
const LEAST_NEW_SPECTRA: f64 = 0.5;
/// A piece stands in a fit as this many points for each of its knots.
const POINTS_PER_KNOT: usize = 3;
/// No point is taken to be surer than this share of a bin, and one of a curve no surer than this.
const LEAST_ERROR_BINS: f64 = 0.03;
const CURVE_ERROR_BINS: f64 = 0.15;

/// The sightings come strongest first.
pub(super) fn joined(sightings: Vec<Sighting>) -> Vec<Sighting> {
    let index = FrequencyIndex::new(sightings.iter().map(|sighting| &sighting.tone));
    let mut left: Vec<Option<Sighting>> = sightings.into_iter().map(Some).collect();
    let mut wholes = Vec::new();
    for first in 0..left.len() {
        // Each piece is moved to the line that the first one is on.
        let mut pieces = Vec::from_iter(left[first].take());
        let mut next = 0;
        while next < pieces.len() {
            for other in index.near(&pieces[next].tone) {
                let offset_hz =
                    left[other].as_ref().and_then(|other| pieces[next].tone.offset_to(&other.tone));
                if let Some(offset_hz) = offset_hz {
                    let piece = left[other].take().expect("it has just been compared");
                    pieces.push(Sighting { tone: piece.tone.on_line(-offset_hz), ..piece });
                }
            }
            next += 1;
        }
        wholes.extend(if pieces.len() > 1 { Some(whole(pieces)) } else { pieces.pop() });
    }
    wholes
}

/// The first piece is the strongest.
fn whole(pieces: Vec<Sighting>) -> Sighting {
    let mut whole = pieces[0].clone();
    let mut seen_s: Vec<Range<f64>> = Vec::new();
    let mut adding: Vec<&Tone> = Vec::new();
    let mut energies = vec![0.0; whole.tone.cn0_by_polarisation_hz.len()];
    let mut on_s = 0.0;
    for Sighting { tone, watched_s, .. } in &pieces {
        whole.tone.add_sidebands(&tone.sidebands);
        let span_s = tone.track.span();
        let old_s: f64 = seen_s
            .iter()
            .map(|seen| (seen.end.min(span_s.end) - seen.start.max(span_s.start)).max(0.0))
            .sum();
        let new_s = tone.track.duration() - old_s;
        if !adding.is_empty() && new_s * tone.bin_hz < LEAST_NEW_SPECTRA {
            continue;
        }
        let counted_s = (watched_s.end - watched_s.start) * new_s / tone.track.duration();
        for (energy, cn0_hz) in energies.iter_mut().zip(&tone.cn0_by_polarisation_hz) {
            *energy += cn0_hz * counted_s;
        }
        on_s += tone.duty * counted_s;
        whole.watched_s = whole.watched_s.start.min(watched_s.start)..whole.watched_s.end.max(watched_s.end);
        whole.tone.log10_false_alarms = whole.tone.log10_false_alarms.min(tone.log10_false_alarms);
        whole.tone.false_alarms = whole.tone.false_alarms.min(tone.false_alarms);
        seen_s.push(span_s);
        adding.push(tone);
    }
    if adding.len() > 1 {
        // A piece stands for any time in which it was hidden too, so together they may stand for more than there was.
        let watched_s = (whole.watched_s.end - whole.watched_s.start).max(on_s);
        let tone = &mut whole.tone;
        join_tracks(tone, &adding);
        tone.light_curve.extend(adding[1..].iter().flat_map(|piece| &piece.light_curve));
        tone.cn0_by_polarisation_hz = energies.iter().map(|energy| energy / watched_s).collect();
        tone.cn0_hz = energies.iter().sum::<f64>() / energies.len() as f64 / watched_s;
        tone.duty = on_s / watched_s;
        let half_s = tone.duty * (whole.watched_s.end - whole.watched_s.start) / 2.0;
        tone.measured_s = tone.track.middle() - half_s..tone.track.middle() + half_s;
    }
    whole
}

/// Gives a tone the one track that fits all these pieces, with its best straight line and the errors of that.
pub(in crate::tones) fn join_tracks(tone: &mut Tone, pieces: &[&Tone]) {
    let mut points: Vec<Point> = pieces.iter().flat_map(|piece| points_of(piece)).collect();
    points.sort_by(|a, b| a.time.total_cmp(&b.time));
    let Some(track) = curve_through(&points) else { return };
    let start_s = pieces.iter().map(|piece| piece.track.span().start).fold(f64::MAX, f64::min);
    let end_s = pieces.iter().map(|piece| piece.track.span().end).fold(f64::MIN, f64::max);
    tone.track = track.over(start_s..end_s);

    let line: Track = tone.track.best_line();
    let weight: f64 = points.iter().map(|point| point.weight).sum();
    let surest_s = points.iter().map(|point| point.weight * point.time).sum::<f64>() / weight;
    let inertia: f64 = points.iter().map(|point| point.weight * (point.time - surest_s).powi(2)).sum();
    tone.freq_hz = line.at(0.0);
    tone.chirp_hz_per_s = line.drift;
    tone.chirp_error_hz_per_s = inertia.sqrt().recip();
    tone.freq_error_hz = weight.sqrt().recip().hypot(surest_s * tone.chirp_error_hz_per_s);
}

/// Points that tell as much as a piece's own fit has.
fn points_of(piece: &Tone) -> impl Iterator<Item = Point> {
    let count = POINTS_PER_KNOT * piece.track.knots().len();
    let least_bins = if piece.track.is_straight() { LEAST_ERROR_BINS } else { CURVE_ERROR_BINS };
    let error_hz = (piece.middle_error_hz() * (count as f64).sqrt()).max(least_bins * piece.bin_hz);
    let duration = piece.track.duration() / count as f64;
    (0..count).map(move |index| {
        let time = piece.track.span().start + duration * (index as f64 + 0.5);
        Point { time, frequency: piece.track.at(time), weight: error_hz.powi(-2), duration }
    })
}

impl Tone {
    /// The standard error of its frequency in the middle of its track.
    pub(super) fn middle_error_hz(&self) -> f64 {
        self.chirp_error_hz_per_s * self.track.duration() / 12f64.sqrt()
    }

    /// The same source, with the line that is this far above its track as its own. The strengths stay as they are.
    pub(in crate::tones) fn on_line(&self, offset_hz: f64) -> Self {
        let mut tone = self.clone();
        if offset_hz == 0.0 {
            return tone;
        }
        let own = Sideband { offset_hz: 0.0, cn0_hz: self.cn0_hz };
        let lines = self.sidebands.iter().chain([&own]);
        let moved: Vec<Sideband> =
            lines.map(|line| Sideband { offset_hz: line.offset_hz - offset_hz, ..*line }).collect();
        if let Some(line) = moved.iter().find(|line| line.offset_hz.abs() <= self.bin_hz) {
            tone.set_cn0_hz(line.cn0_hz);
        }
        tone.track = self.track.raised(offset_hz);
        tone.freq_hz += offset_hz;
        tone.sidebands.clear();
        tone.add_sidebands(&moved);
        tone
    }

    /// Adds those that it does not have yet.
    pub(super) fn add_sidebands(&mut self, sidebands: &[Sideband]) {
        for sideband in sidebands {
            if self.line_offsets_hz().all(|offset_hz| (offset_hz - sideband.offset_hz).abs() > self.bin_hz) {
                self.sidebands.push(*sideband);
            }
        }
        self.sidebands.sort_by(|a, b| a.offset_hz.total_cmp(&b.offset_hz));
    }

    /// Keeps the polarisations' shares.
    pub(super) fn set_cn0_hz(&mut self, cn0_hz: f64) {
        let factor = cn0_hz / self.cn0_hz;
        self.cn0_by_polarisation_hz.iter_mut().for_each(|own| *own *= factor);
        self.cn0_hz = cn0_hz;
    }
}
