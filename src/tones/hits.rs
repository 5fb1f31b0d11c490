//! Turns what the subbands hold into hits, one for each source.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::confirm::Found;
use super::options::InjectedTone;
use super::plan::{Part, Plan};
use crate::formats::time::SECONDS_PER_DAY;

/// Two lines are one if they are this many bins apart, beside their widths.
const SAME_BINS: f64 = 3.0;

/// A tone that was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tone {
    /// Its frequency at the recording's first sample, whether or not it was on then.
    pub freq_hz: f64,
    /// The time of that sample, if the recording has one.
    pub time_jd: Option<f64>,
    /// Its drift.
    pub chirp_hz_per_s: f64,
    /// The width of the line, or that of a bin if the line is no wider.
    pub width_hz: f64,
    /// Its mean power over that of the noise in 1 Hz, in one polarisation. This is known as C/N0.
    pub cn0_hz: f64,
    /// How many hits as strong noise alone would give in this search.
    pub false_alarms: f64,
    /// About what share of an integration it is on for. A steady tone has 1, and a burst little.
    pub duty: f64,
    /// The integrations in which it was found, counted from the recording's start. Its other values are those of the
    /// one in which it was strongest.
    pub times_s: Range<f64>,
    /// Whether it is a tone that was added to the samples, to test the search.
    #[serde(default)]
    pub is_injected: bool,
    /// The time for which it was on in that integration, and the width of that one's bins.
    pub(crate) measured_s: Range<f64>,
    pub(crate) bin_hz: f64,
    /// Its power over the least that makes a hit.
    pub(crate) strength: f64,
}

/// A tone in one integration.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sighting {
    tone: Tone,
}

impl Tone {
    fn hz_at(&self, time_s: f64) -> f64 {
        self.freq_hz + self.chirp_hz_per_s * time_s
    }

    /// Whether it lies along an injected tone.
    pub(crate) fn follows(&self, injected: &InjectedTone) -> bool {
        let is_near = |time_s: f64| {
            (self.hz_at(time_s) - injected.hz_at(time_s)).abs() < 5.0 * self.bin_hz + self.width_hz
        };
        is_near(self.times_s.start) && is_near(self.times_s.end)
    }

    /// Counts its times from this much later.
    fn move_start(&mut self, seconds: f64) {
        (self.freq_hz, self.times_s) =
            (self.hz_at(seconds), self.times_s.start - seconds..self.times_s.end - seconds);
        self.measured_s = self.measured_s.start - seconds..self.measured_s.end - seconds;
        self.time_jd = self.time_jd.map(|time_jd| time_jd + seconds / SECONDS_PER_DAY);
    }
}

impl Sighting {
    /// Gives `None` if the tone is another subband's to report, or the options leave it out.
    pub fn new(
        plan: &Plan,
        part: &Part,
        subband: usize,
        Found { fit, false_alarms, strength }: &Found,
    ) -> Option<Self> {
        let (grid, times_s, options) = (plan.grid(part), plan.spans[part.span].times_s(), plan.options);
        let (bin_hz, base_hz, line) = (grid.bin_hz(), grid.subbands.base_hz(subband), fit.line);
        let hz_at = |spectra: f64| base_hz + line.at(spectra) * bin_hz;
        let (own, halfway_hz) = (grid.subbands.own_hz(subband), hz_at(grid.spectra as f64 / 2.0));
        // Two subbands' fits differ a little. Both keep a tone at their common edge, and the two are merged.
        let slack_hz = (SAME_BINS + line.width) * bin_hz / 2.0;
        let channel = grid.subbands.own_hz(0).start..grid.subbands.own_hz(grid.subbands.count - 1).end;
        // Just beyond a channel's edge lie aliases of its other edge.
        let is_own = match channel.contains(&halfway_hz) {
            true => {
                (own.start - slack_hz..own.end + slack_hz).contains(&halfway_hz)
                    && channel.contains(&hz_at(fit.middle))
            }
            false => own.contains(&hz_at(fit.middle)),
        };
        let [first_hz, last_hz] = [0.0, grid.spectra as f64].map(|time| part.center_hz + hz_at(time));
        let is_wanted = options.frequencies_hz.as_ref().is_none_or(|wanted| {
            first_hz.min(last_hz) - slack_hz <= *wanted.end()
                && first_hz.max(last_hz) + slack_hz >= *wanted.start()
        });
        let chirp_hz_per_s = line.slope * bin_hz * bin_hz;
        let doubt_hz_per_s = line.width * bin_hz / (grid.integration_s() * fit.duty);
        let is_fast = chirp_hz_per_s.abs() + doubt_hz_per_s >= options.min_drift_hz_per_s;
        let (middle_s, on_s) = (times_s.start + fit.middle / bin_hz, fit.duty * grid.integration_s());
        let tone = Tone {
            freq_hz: first_hz - chirp_hz_per_s * times_s.start,
            time_jd: plan.recording.start_jd,
            chirp_hz_per_s,
            width_hz: line.width * bin_hz,
            cn0_hz: fit.power * bin_hz,
            false_alarms: *false_alarms,
            duty: fit.duty,
            measured_s: middle_s - on_s / 2.0..middle_s + on_s / 2.0,
            bin_hz,
            strength: *strength,
            times_s,
            is_injected: false,
        };
        (is_own && is_wanted && is_fast).then_some(Self { tone })
    }

    /// How far another sighting of the same source may be.
    fn reach_hz(&self) -> f64 {
        (SAME_BINS * self.tone.bin_hz + self.tone.width_hz) / 2.0
    }

    /// Whether the two lines are near each other for a good part of an integration about this time.
    fn meets(&self, other: &Self, time_s: f64, slack: f64) -> bool {
        let (own, reach_hz) = (&self.tone, slack * (self.reach_hz() + other.reach_hz()));
        let parting_hz =
            (own.chirp_hz_per_s - other.tone.chirp_hz_per_s) * (own.times_s.end - own.times_s.start);
        (own.hz_at(time_s) - other.tone.hz_at(time_s)).abs() <= reach_hz && parting_hz.abs() <= 4.0 * reach_hz
    }
}

/// Collects sightings, one integration after another.
#[derive(Default)]
pub(super) struct Sources {
    pub tones: Vec<Tone>,
    /// The sightings of the latest integration, each with its index in `tones`.
    latest: Vec<(Sighting, usize)>,
}

impl Sources {
    /// Adds all the sightings of the next integration.
    pub fn add(&mut self, mut sightings: Vec<Sighting>) {
        /// A source's line may bend from one integration to the next.
        const BENDING: f64 = 4.0;
        let earlier = std::mem::take(&mut self.latest);
        let Some(times_s) = sightings.first().map(|first| first.tone.times_s.clone()) else { return };
        let (middle_s, previous_end_s) =
            (times_s.start.midpoint(times_s.end), earlier.first().map(|(first, _)| first.tone.times_s.end));
        let (earlier, mut taken) =
            (Index::new(earlier, times_s.start.midpoint(previous_end_s.unwrap_or(0.0))), Vec::new());
        sightings.sort_by(|a, b| {
            b.tone.cn0_hz.total_cmp(&a.tone.cn0_hz).then(a.tone.freq_hz.total_cmp(&b.tone.freq_hz))
        });
        let ranked = Index::new(sightings.iter().cloned().zip(0..).collect(), middle_s);
        taken.resize(self.tones.len(), false);
        for (rank, sighting) in sightings.into_iter().enumerate() {
            if ranked.meeting(&sighting, 1.0).any(|other| other < rank) {
                continue;
            }
            let source = earlier.meeting(&sighting, BENDING).find(|&source| !taken[source]);
            if let Some(source) = source {
                let tone = &mut self.tones[source];
                let times_s = tone.times_s.start..times_s.end;
                *tone = Tone {
                    times_s,
                    ..if sighting.tone.cn0_hz > tone.cn0_hz { &sighting.tone } else { &*tone }.clone()
                };
                taken[source] = true;
            } else {
                self.tones.push(sighting.tone.clone());
            }
            self.latest.push((sighting, source.unwrap_or(self.tones.len() - 1)));
        }
    }

    /// Forgets all but the sources of the latest integration, and counts their times from `seconds` later.
    pub fn keep_latest(&mut self, seconds: f64) {
        for ((sighting, source), index) in self.latest.iter_mut().zip(0..) {
            sighting.tone.move_start(seconds);
            *source = index;
        }
        self.tones = self.latest.iter().map(|(sighting, _)| sighting.tone.clone()).collect();
    }

    /// What the latest integration saw of the first `count` sources.
    pub fn seen_again(&self, count: usize) -> Vec<Tone> {
        self.latest
            .iter()
            .filter(|(_, source)| *source < count)
            .map(|(sighting, _)| sighting.tone.clone())
            .collect()
    }
}

/// Numbered sightings, in the order of their frequencies at one time.
struct Index {
    entries: Vec<(Sighting, usize)>,
    time_s: f64,
    longest_reach_hz: f64,
}

impl Index {
    fn new(mut entries: Vec<(Sighting, usize)>, time_s: f64) -> Self {
        entries.sort_by(|a, b| a.0.tone.hz_at(time_s).total_cmp(&b.0.tone.hz_at(time_s)));
        let longest_reach_hz = entries.iter().map(|(sighting, _)| sighting.reach_hz()).fold(0.0, f64::max);
        Self { entries, time_s, longest_reach_hz }
    }

    /// The numbers of those that meet a sighting, the nearest first.
    fn meeting(&self, sighting: &Sighting, slack: f64) -> impl Iterator<Item = usize> + use<> {
        let reach_hz = slack * (sighting.reach_hz() + self.longest_reach_hz);
        let above_hz =
            |(other, _): &(Sighting, usize)| other.tone.hz_at(self.time_s) - sighting.tone.hz_at(self.time_s);
        let near = self.entries[self.entries.partition_point(|entry| above_hz(entry) < -reach_hz)..].iter();
        let near = near.take_while(|entry| above_hz(entry) <= reach_hz);
        let mut meeting: Vec<_> =
            near.filter(|(other, _)| sighting.meets(other, self.time_s, slack)).collect();
        meeting.sort_by(|a, b| above_hz(a).abs().total_cmp(&above_hz(b).abs()));
        Vec::from_iter(meeting.into_iter().map(|&(_, number)| number)).into_iter()
    }
}
