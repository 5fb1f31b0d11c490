//! Decides what a tone search covers, without reading any samples.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::grid::{Grid, Material, curvature_hz};
use super::memory::Needs;
use super::options::ToneOptions;
use super::scores::{self, Scores};
use crate::band::selection::{self, unstated};
use crate::band::{ALIGNMENT, Subbands};
use crate::error::{InputError, Setting};
use crate::formats::recording::{Recording, Segment};

/// The least share of an integration that the next one repeats.
pub(super) const OVERLAP: f64 = 0.25;
/// What is left of a segment is searched only if it is more than this share of an integration.
pub(super) const MIN_REST: f64 = 0.06;
/// The most samples times chirp rates. A thread would need two months.
const MAX_WORK: f64 = 1e15;
const MAX_PARTS: usize = 1_000_000;

pub(super) struct Plan<'a> {
    pub recording: &'a Recording,
    pub options: &'a ToneOptions,
    pub polarisations: Vec<usize>,
    pub spans: Vec<Span<'a>>,
    /// In the order of their spans, and with only this shard's subbands.
    pub parts: Vec<Part>,
    /// The independent tracks of all shards together.
    tracks: f64,
    pub warnings: Vec<String>,
}

/// The time of one integration.
pub(super) struct Span<'a> {
    pub segment: &'a Segment,
    pub grid: Grid,
    /// Its first sample in each subband, counted from the segment's start.
    pub first: u64,
}

/// Some subbands of one channel, in one span.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Part {
    pub span: usize,
    pub channel: usize,
    pub center_hz: f64,
    pub subbands: Range<usize>,
}

impl Span<'_> {
    /// Its start and its end, counted from the recording's start.
    pub fn times_s(&self) -> Range<f64> {
        let start_s = self.segment.offset_s + self.first as f64 / self.grid.subbands.rate_hz();
        start_s..start_s + self.grid.integration_s()
    }
}

impl<'a> Plan<'a> {
    pub fn new(recording: &'a Recording, options: &'a ToneOptions) -> Result<Self, InputError> {
        options.check()?;
        let channel_rate_hz = recording.sample_rate_hz.ok_or_else(|| unstated(Setting::SampleRate))?;
        let mut channels = selection::channels(recording, options.channels.clone())?;
        channels
            .sort_by(|&a, &b| recording.channel_offsets_hz[a].total_cmp(&recording.channel_offsets_hz[b]));
        let polarisations = selection::polarisations(recording, options.polarisation)?;
        let (spans, parts, warnings) = Default::default();
        let mut plan = Self { recording, options, polarisations, spans, parts, tracks: 0.0, warnings };
        plan.add_spans(channel_rate_hz, channels.len())?;
        for (index, span) in plan.spans.iter().enumerate() {
            for &channel in &channels {
                let center_hz = span.segment.center_hz.unwrap_or(0.0) + recording.channel_offsets_hz[channel];
                let subbands =
                    selection::subbands(&span.grid.subbands, center_hz, options.frequencies_hz.as_ref());
                plan.parts.push(Part { span: index, channel, center_hz, subbands });
            }
        }
        if plan.parts.iter().all(|part| part.subbands.is_empty()) {
            return Err(selection::band_is_missed(
                plan.parts.iter().map(|part| part.center_hz),
                channel_rate_hz,
            ));
        }
        plan.parts.retain(|part| !part.subbands.is_empty());
        plan.tracks = plan.parts.iter().map(|part| plan.tracks_in(part)).sum();
        plan.warn_of_limits();
        options.shard.into_iter().for_each(|shard| plan.keep_shard(shard));
        plan.check_size()?;
        Ok(plan)
    }

    /// Gives each segment a grid, and covers it with integrations.
    fn add_spans(&mut self, channel_rate_hz: f64, channels: usize) -> Result<(), InputError> {
        let (recording, options) = (self.recording, self.options);
        let (is_complex, polarisations) = (recording.layout.encoding.complex, self.polarisations.len());
        let top_hz =
            recording.channel_offsets_hz.iter().fold(0.0, |top, &hz| hz.max(top)) + channel_rate_hz / 2.0;
        let (whole, mut left_out_s, mut longest_failure) =
            (Subbands { count: 1, channel_rate_hz, is_complex }, 0.0, None);
        for segment in &recording.segments {
            let highest_hz = segment.center_hz.ok_or_else(|| unstated(Setting::CenterFrequency))? + top_hz;
            let wanted =
                |subbands: &Subbands| selection::samples(segment, subbands, options.times_s.as_ref());
            let duration_s = wanted(&whole).count() as f64 / whole.rate_hz();
            let material = Material { channel_rate_hz, is_complex, polarisations, duration_s, highest_hz };
            if duration_s == 0.0 {
                continue;
            }
            match Grid::choose(material, options) {
                Ok(grid) => {
                    let starts = starts(wanted(&grid.subbands), grid.samples() as u64);
                    if (self.spans.len() + starts.len()).saturating_mul(channels) > MAX_PARTS {
                        let cause =
                            format!("is so short that the channels would need over {MAX_PARTS} of them");
                        return Err(Setting::Integration.error(cause));
                    }
                    self.spans.extend(starts.map(|first| Span { segment, grid, first }));
                }
                Err(error) => {
                    left_out_s += duration_s;
                    longest_failure = longest_failure
                        .filter(|&(longest_s, _)| longest_s >= duration_s)
                        .or(Some((duration_s, error)));
                }
            }
        }
        match longest_failure {
            Some((_, error)) if self.spans.is_empty() => return Err(error),
            Some((_, InputError { field, cause })) => self.warnings.push(format!(
                "{left_out_s:.3} s between gaps or retunes are not searched: {field}: {cause}"
            )),
            None if self.spans.is_empty() && options.times_s.is_some() => {
                return Err(Setting::TimeRange.error("holds none of the recording's samples"));
            }
            None if self.spans.is_empty() => return Err(InputError::new("samples", "there are none")),
            None => {}
        }
        Ok(())
    }

    pub fn grid(&self, part: &Part) -> Grid {
        self.spans[part.span].grid
    }

    pub fn scores(&self, grid: Grid) -> Scores {
        Scores::new(grid, self.tracks, self.options.false_alarms)
    }

    /// The grid on which the most is searched.
    pub fn main_grid(&self) -> Grid {
        let longest =
            self.spans.iter().max_by(|a, b| a.grid.integration_s().total_cmp(&b.grid.integration_s()));
        longest.expect("a plan has a span").grid
    }

    /// The frequencies for which a part answers.
    pub fn band_hz(&self, part: &Part) -> RangeInclusive<f64> {
        let own = |subband: usize| self.grid(part).subbands.own_hz(subband);
        let (low, high) = (
            part.center_hz + own(part.subbands.start).start,
            part.center_hz + own(part.subbands.end - 1).end,
        );
        let wanted = self.options.frequencies_hz.clone().unwrap_or(0.0..=f64::MAX);
        low.max(*wanted.start())..=high.min(*wanted.end())
    }

    fn tracks_in(&self, part: &Part) -> f64 {
        let (band, grid) = (self.band_hz(part), self.grid(part));
        // A track counts if it passes through the wanted frequencies at any time.
        let passing_hz = (grid.max_drift_hz_per_s() * grid.integration_s() / 2.0).max(grid.bin_hz());
        let all_hz = part.subbands.len() as f64 * grid.subbands.width_hz();
        let is_cut_short = self.options.frequencies_hz.is_some();
        scores::tracks(&grid, (band.end() - band.start() + f64::from(is_cut_short) * passing_hz).min(all_hz))
    }

    /// The subbands' samples in a part, in all polarisations.
    pub fn samples(&self, part: &Part) -> f64 {
        (part.subbands.len() * self.polarisations.len()) as f64 * self.grid(part).samples() as f64
    }

    /// The samples times the chirp rates in a part, by which progress is measured.
    pub fn work(&self, part: &Part) -> f64 {
        self.samples(part) * self.grid(part).rates().count() as f64
    }

    fn warn_of_limits(&mut self) {
        let (grid, bands) =
            (self.main_grid(), Vec::from_iter(self.parts.iter().map(|part| self.band_hz(part))));
        let curvature_hz =
            curvature_hz(bands.iter().fold(0.0, |top, band| band.end().max(top)), grid.integration_s());
        if curvature_hz > 0.75 * grid.bin_hz() {
            self.warnings.push(format!(
                "in {:.0} s the Earth's turning can bend a tone {curvature_hz:.2} Hz from a straight line, and a bin is \
                 {:.2} Hz wide. Such a tone must be stronger to be found: a shorter integration avoids that",
                grid.integration_s(),
                grid.bin_hz()
            ));
        }
        let meets = |mask: &RangeInclusive<f64>| {
            bands.iter().any(|band| band.start() <= mask.end() && mask.start() <= band.end())
        };
        for mask in self.options.masks_hz.iter().filter(|mask| !meets(mask)) {
            let (low, high) = (mask.start(), mask.end());
            self.warnings
                .push(format!("the mask from {low} to {high} Hz lies outside the band, so it masks nothing"));
        }
    }

    /// Keeps a run of neighbouring subbands of each span.
    fn keep_shard(&mut self, (index, count): (usize, usize)) {
        for parts in self.parts.chunk_by_mut(|a, b| a.span == b.span) {
            let total: u128 = parts.iter().map(|part| part.subbands.len() as u128).sum();
            let mut edges = [index, index + 1].map(|edge| (total * edge as u128 / count as u128) as usize);
            for Part { subbands, .. } in parts {
                let [low, high] = edges.map(|edge| subbands.start + edge.min(subbands.len()));
                edges = edges.map(|edge| edge.saturating_sub(subbands.len()));
                *subbands = low..high;
            }
        }
        self.parts.retain(|part| !part.subbands.is_empty());
    }

    fn check_size(&self) -> Result<(), InputError> {
        let work: f64 = self.parts.iter().map(|part| self.work(part)).sum();
        if work > MAX_WORK {
            let rates = self.main_grid().rates().count();
            return Err(Setting::Resolution.error(format!(
                "with this drift, {:.1e} samples would be searched at each of {rates} chirp rates. That is {work:.1e} in \
                 all, and the limit is {MAX_WORK:e}: choose a coarser one, less drift or a part of the band",
                work / rates as f64
            )));
        }
        self.spans.iter().try_for_each(|span| Needs::of(&span.grid).check())
    }
}

/// The first samples of integrations of this length, spread evenly over the wanted ones.
fn starts(wanted: Range<u64>, length: u64) -> impl ExactSizeIterator<Item = u64> {
    let spare = (wanted.end - wanted.start).saturating_sub(length);
    let rest = spare as f64 / length as f64;
    let later = if rest > MIN_REST { (rest / (1.0 - OVERLAP)).ceil() as usize } else { 0 };
    let first = move |index: usize| (spare as u128 * index as u128 / later.max(1) as u128) as u64;
    (0..later + 1).map(move |index| wanted.start + first(index) / ALIGNMENT * ALIGNMENT)
}
