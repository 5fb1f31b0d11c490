//! Joins what neighbouring subbands and successive integrations have found, so that each source is one tone.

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
        let Some(first) = found.first() else { return };
        let line = first.seen_line();
        let common_time_s =
            previous.first().map_or(0.0, |earlier| line.common_time_s(&earlier.tone.seen_line()));
        let previous = FrequencyIndex::new(previous, common_time_s);

        let mut is_continued = vec![false; self.tones.len()];
        for tone in without_repeats(found) {
            let source = previous.same_tones(&tone).into_iter().find(|&source| !is_continued[source]);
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

/// The tones of one integration, the strongest first, without those that are the same as a stronger one.
fn without_repeats(mut tones: Vec<Tone>) -> Vec<Tone> {
    tones.sort_by(|a, b| b.cn0_hz.total_cmp(&a.cn0_hz).then(a.freq_hz.total_cmp(&b.freq_hz)));
    let middle_s = tones[0].times_s.start.midpoint(tones[0].times_s.end);
    let ranked = tones.iter().cloned().enumerate().map(|(number, tone)| Numbered { tone, number });
    let ranked = FrequencyIndex::new(ranked.collect(), middle_s);

    let mut distinct = Vec::new();
    for (rank, tone) in tones.into_iter().enumerate() {
        if ranked.same_tones(&tone).iter().all(|&other| other >= rank) {
            distinct.push(tone);
        }
    }
    distinct
}

/// Adds a later integration to a source. The source has the values of the one in which it was strongest.
fn extend(source: &mut Tone, later: &Tone) {
    let times_s = source.times_s.start..later.times_s.end;
    if later.cn0_hz > source.cn0_hz {
        source.clone_from(later);
    }
    source.times_s = times_s;
}

/// Numbered tones, in the order of their frequencies at one time.
struct FrequencyIndex {
    entries: Vec<Numbered>,
    time_s: f64,
    longest_reach_hz: f64,
}

impl FrequencyIndex {
    fn new(mut entries: Vec<Numbered>, time_s: f64) -> Self {
        entries.sort_by(|a, b| a.tone.track().at(time_s).total_cmp(&b.tone.track().at(time_s)));
        let reaches_hz = entries.iter().map(|entry| entry.tone.seen_line().longest_reach_hz());
        let longest_reach_hz = reaches_hz.fold(0.0, f64::max);
        Self { entries, time_s, longest_reach_hz }
    }

    /// The numbers of those that are the same as this tone, the nearest first.
    fn same_tones(&self, tone: &Tone) -> Vec<usize> {
        let line = tone.seen_line();
        let reach_hz = line.longest_reach_hz() + self.longest_reach_hz;
        let above_hz = |other: &Numbered| other.tone.track().at(self.time_s) - line.track.at(self.time_s);
        let first = self.entries.partition_point(|entry| above_hz(entry) < -reach_hz);
        let near = self.entries[first..].iter().take_while(|entry| above_hz(entry) <= reach_hz);

        let mut same: Vec<&Numbered> =
            near.filter(|entry| line.is_same_tone(&entry.tone.seen_line())).collect();
        same.sort_by(|a, b| above_hz(a).abs().total_cmp(&above_hz(b).abs()));
        same.iter().map(|entry| entry.number).collect()
    }
}
