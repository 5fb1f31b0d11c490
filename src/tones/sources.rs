//! Joins what successive integrations have found, so that each source is one tone.

use super::relations::{FrequencyIndex, join_tracks};
use super::tone::Tone;

/// A stream's source is a hit again once it is this many times as strong as when it last was one.
const GROWTH: f64 = 3.0;

/// The sources of a recording, which are collected one integration after another.
#[derive(Clone, Debug, Default)]
pub(super) struct Sources {
    tones: Vec<Tone>,
    /// The strength with which each of the first sources was last reported. The others are new.
    reported_cn0_hz: Vec<f64>,
    /// What the latest integration found, each with its source's index in `tones`.
    latest: Vec<Numbered>,
}

/// What there is to say of the sources.
pub(super) struct SourceReport {
    /// Those that are new, or have grown much stronger.
    pub hits: Vec<Tone>,
    /// Those that have been reported before, and are still there.
    pub going_on: Vec<Tone>,
}

#[derive(Clone, Debug)]
struct Numbered {
    tone: Tone,
    number: usize,
}

impl Sources {
    /// Adds all that the next integration has found.
    pub fn add(&mut self, found: Vec<Tone>) {
        let previous = std::mem::take(&mut self.latest);
        let index = FrequencyIndex::new(previous.iter().map(|earlier| &earlier.tone));
        let mut is_continued = vec![false; self.tones.len()];
        for tone in found {
            let near = index.near(&tone).into_iter().map(|place| &previous[place]);
            let same =
                near.filter(|earlier| !is_continued[earlier.number] && earlier.tone.is_same_source(&tone));
            let apart_hz = |earlier: &Numbered| {
                let time_s = earlier.tone.track.span().end.midpoint(tone.track.span().start);
                (earlier.tone.track.at(time_s) - tone.track.at(time_s)).abs()
            };
            let source =
                same.min_by(|a, b| apart_hz(a).total_cmp(&apart_hz(b))).map(|earlier| earlier.number);
            let number = match source {
                Some(source) => {
                    extend(&mut self.tones[source], &tone);
                    is_continued[source] = true;
                    source
                }
                None => {
                    self.tones.push(tone.clone());
                    self.tones.len() - 1
                }
            };
            self.latest.push(Numbered { tone, number });
        }
    }

    /// Forgets all but the sources of the latest integration, and counts their times from `seconds` later. They must
    /// have been reported.
    pub fn keep_latest(&mut self, seconds: f64) {
        self.tones.clear();
        let reported_cn0_hz = std::mem::take(&mut self.reported_cn0_hz);
        for latest in &mut self.latest {
            self.reported_cn0_hz.push(reported_cn0_hz[latest.number]);
            latest.tone.move_start(seconds);
            latest.number = self.tones.len();
            self.tones.push(latest.tone.clone());
        }
    }

    /// Tells the hits from the sources that only go on, and notes the hits as reported.
    pub fn report(&mut self) -> SourceReport {
        let known = self.reported_cn0_hz.len();
        let mut hits = self.tones[known..].to_vec();
        self.reported_cn0_hz.extend(hits.iter().map(|hit| hit.cn0_hz));
        let mut going_on = Vec::new();
        for Numbered { tone, number } in self.latest.iter().filter(|latest| latest.number < known) {
            if tone.cn0_hz >= GROWTH * self.reported_cn0_hz[*number] {
                self.reported_cn0_hz[*number] = tone.cn0_hz;
                hits.push(tone.clone());
            } else {
                going_on.push(tone.clone());
            }
        }
        SourceReport { hits, going_on }
    }
}

/// Adds a later integration to a source. Its track runs through all of them, and its other values are those of the one in
/// which it was strongest.
fn extend(source: &mut Tone, later: &Tone) {
    let times_s = source.times_s.start..later.times_s.end;
    let (mut stronger, weaker) =
        if later.cn0_hz > source.cn0_hz { (later.clone(), &*source) } else { (source.clone(), later) };
    let offset_hz = stronger.offset_to(weaker).unwrap_or(0.0);
    let pieces = [&stronger.clone(), &weaker.on_line(-offset_hz)];
    join_tracks(&mut stronger, &pieces);
    stronger.light_curve.extend(&weaker.light_curve);
    *source = Tone { times_s, ..stronger };
}
