//! Decides what a tone search covers, without reading any samples.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::geometry::{FADED_SAMPLES, Geometry, RecordingShape, curvature_hz};
use super::memory::Needs;
use crate::band::ranges::joined;
use crate::band::selection::{self, unstated};
use crate::band::{ALIGNMENT, Subbands};
use crate::error::{InputError, Setting};
use crate::formats::recording::{Recording, Segment};
use crate::tones::confirm::Axes;
use crate::tones::grid::Grid;
use crate::tones::options::ToneOptions;
use crate::tones::scores::{self, Scores};
use crate::tones::tone::Searched;

/// The least share of an integration that the next one repeats.
pub(in crate::tones) const OVERLAP: f64 = 0.25;
/// The most samples times chirp rates. A thread would need two months.
const MAX_WORK: f64 = 1e15;
/// The most integrations times channels.
const MAX_GROUPS: usize = 1_000_000;

pub(in crate::tones) struct Plan {
    pub recording: Recording,
    pub options: ToneOptions,
    pub polarisations: Vec<usize>,
    pub(super) integrations: Vec<Integration>,
    /// The subbands of each channel that it searches, one integration after another.
    pub(super) groups: Vec<Group>,
    /// Those for which it answers. A shard also searches the subband on each side, so that it and its neighbour judge a
    /// tone on their common edge alike.
    pub(super) own_groups: Vec<Group>,
    /// The independent tracks of all shards together.
    tracks: f64,
    pub warnings: Vec<String>,
}

/// A stretch of time that is added up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Integration {
    /// An index into the recording's segments.
    pub segment: usize,
    /// Its first sample in each subband, counted from the segment's start.
    pub first: u64,
    /// How many samples it has in each. Its last spectrum may have room for more, and is then filled with noise.
    pub recorded: usize,
    pub geometry: Geometry,
}

/// Neighbouring subbands of one channel, in one integration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Group {
    pub integration: usize,
    pub channel: usize,
    pub center_hz: f64,
    pub subbands: Range<usize>,
}

/// A segment in which the options cannot be met.
struct LeftOut {
    duration_s: f64,
    error: InputError,
}

impl Integration {
    fn duration_s(&self) -> f64 {
        self.recorded as f64 / self.geometry.subbands.rate_hz()
    }
}

impl Group {
    /// Other subbands of the same channel and integration.
    pub fn with(&self, subbands: Range<usize>) -> Self {
        Self { subbands, ..*self }
    }

    pub fn only(&self, subband: usize) -> Self {
        self.with(subband..subband + 1)
    }
}

impl Plan {
    pub fn new(recording: Recording, options: ToneOptions) -> Result<Self, InputError> {
        options.check()?;
        let channel_rate_hz = recording.sample_rate_hz.ok_or_else(|| unstated(Setting::SampleRate))?;
        let mut channels = selection::channels(&recording, options.channels.clone())?;
        let offsets_hz = &recording.channel_offsets_hz;
        channels.sort_by(|&a, &b| offsets_hz[a].total_cmp(&offsets_hz[b]));
        let polarisations = selection::polarisations(&recording, options.polarisation)?;
        let mut plan = Self {
            recording,
            options,
            polarisations,
            integrations: Vec::new(),
            groups: Vec::new(),
            own_groups: Vec::new(),
            tracks: 0.0,
            warnings: Vec::new(),
        };
        plan.add_integrations(channel_rate_hz, channels.len())?;
        plan.add_groups(channel_rate_hz, &channels)?;
        plan.tracks = plan.groups.iter().map(|group| plan.tracks_in(group)).sum();
        plan.warn_of_limits();
        let shard = plan.options.shard.unwrap_or((0, 1));
        plan.own_groups = share_of(&plan.groups, shard, 0);
        plan.groups = share_of(&plan.groups, shard, 1);
        plan.check_size()?;
        Ok(plan)
    }

    /// Gives each segment a geometry, and covers it with integrations.
    fn add_integrations(&mut self, channel_rate_hz: f64, channels: usize) -> Result<(), InputError> {
        let Self { recording, options, integrations, .. } = self;
        let is_complex = recording.layout.encoding.complex;
        let polarisations = self.polarisations.len();
        let top_channel_hz = recording.channel_offsets_hz.iter().copied().fold(0.0, f64::max);
        let top_hz = top_channel_hz + channel_rate_hz / 2.0;
        let uncut = Subbands { count: 1, channel_rate_hz, is_complex };
        let mut left_out = Vec::new();
        for (index, segment) in recording.segments.iter().enumerate() {
            let highest_hz = segment.center_hz.ok_or_else(|| unstated(Setting::CenterFrequency))? + top_hz;
            let wanted =
                |subbands: &Subbands| selection::samples(segment, subbands, options.times_s.as_ref());
            let duration_s = wanted(&uncut).count() as f64 / uncut.rate_hz();
            if duration_s == 0.0 {
                continue;
            }
            let shape = RecordingShape { channel_rate_hz, is_complex, polarisations, duration_s, highest_hz };
            let geometry = match Geometry::choose(shape, options) {
                Ok(geometry) => geometry,
                Err(error) => {
                    left_out.push(LeftOut { duration_s, error });
                    continue;
                }
            };
            let samples = wanted(&geometry.subbands);
            let recorded = samples.clone().count().min(geometry.grid.samples());
            let starts = starts(samples, geometry.grid.samples() as u64);
            if (integrations.len() + starts.len()).saturating_mul(channels) > MAX_GROUPS {
                let cause = format!("is so short that the channels would need over {MAX_GROUPS} of them");
                return Err(Setting::Integration.error(cause));
            }
            integrations.extend(starts.map(|first| Integration {
                segment: index,
                first,
                recorded,
                geometry,
            }));
        }
        self.account_for(left_out)
    }

    /// Warns of the segments that are left out, and fails if no other is searched.
    fn account_for(&mut self, left_out: Vec<LeftOut>) -> Result<(), InputError> {
        let left_out_s: f64 = left_out.iter().map(|segment| segment.duration_s).sum();
        let longest = left_out.into_iter().rev().max_by(|a, b| a.duration_s.total_cmp(&b.duration_s));
        if self.integrations.is_empty() {
            return Err(match longest {
                Some(longest) => longest.error,
                None if self.options.times_s.is_some() => {
                    Setting::TimeRange.error("holds none of the recording's samples")
                }
                None => InputError::new("samples", "there are none"),
            });
        }
        if let Some(longest) = longest {
            let InputError { field, cause } = longest.error;
            self.warnings.push(format!(
                "{left_out_s:.3} s between gaps or retunes are not searched: {field}: {cause}"
            ));
        }
        Ok(())
    }

    fn add_groups(&mut self, channel_rate_hz: f64, channels: &[usize]) -> Result<(), InputError> {
        let wanted_hz = self.options.frequencies_hz.as_ref();
        for (index, integration) in self.integrations.iter().enumerate() {
            let band_center_hz = self.recording.segments[integration.segment].center_hz.unwrap_or(0.0);
            for &channel in channels {
                let center_hz = band_center_hz + self.recording.channel_offsets_hz[channel];
                let subbands = selection::subbands(&integration.geometry.subbands, center_hz, wanted_hz);
                self.groups.push(Group { integration: index, channel, center_hz, subbands });
            }
        }
        if self.groups.iter().all(|group| group.subbands.is_empty()) {
            let centers_hz = self.groups.iter().map(|group| group.center_hz);
            return Err(selection::band_is_missed(centers_hz, channel_rate_hz));
        }
        self.groups.retain(|group| !group.subbands.is_empty());
        Ok(())
    }

    pub(super) fn geometry(&self, group: &Group) -> Geometry {
        self.integrations[group.integration].geometry
    }

    pub(super) fn segment(&self, group: &Group) -> &Segment {
        &self.recording.segments[self.integrations[group.integration].segment]
    }

    /// The same, without the samples after the wanted times.
    pub(super) fn wanted_segment(&self, group: &Group) -> Segment {
        let mut segment = self.segment(group).clone();
        if let Some(times_s) = &self.options.times_s {
            let end = ((times_s.end() - segment.offset_s) * self.geometry(group).subbands.channel_rate_hz)
                .ceil() as u64;
            segment.extents.retain(|extent| extent.first < end);
            segment.extents.iter_mut().for_each(|extent| extent.count = extent.count.min(end - extent.first));
        }
        segment
    }

    /// The start and the end of a group's integration, counted from the recording's start.
    pub(super) fn times_s(&self, group: &Group) -> Range<f64> {
        let Integration { first, recorded, geometry, .. } = self.integrations[group.integration];
        let start_s = self.segment(group).offset_s + first as f64 / geometry.subbands.rate_hz();
        start_s..start_s + recorded as f64 / geometry.subbands.rate_hz()
    }

    pub(super) fn axes(&self, group: &Group, subband: usize) -> Axes {
        let geometry = self.geometry(group);
        Axes {
            grid: geometry.grid,
            center_hz: group.center_hz,
            base_hz: geometry.subbands.base_hz(subband),
            times_s: self.times_s(group),
            start_jd: self.recording.start_jd,
        }
    }

    pub fn scores(&self, grid: Grid) -> Scores {
        Scores::new(grid, self.tracks, self.options.false_alarms)
    }

    pub(super) fn longest_integration(&self) -> &Integration {
        let longest = self.integrations.iter().max_by(|a, b| a.duration_s().total_cmp(&b.duration_s()));
        longest.expect("a plan has an integration")
    }

    /// The geometry of the longest integration.
    pub fn main_geometry(&self) -> Geometry {
        self.longest_integration().geometry
    }

    pub fn integration_s(&self) -> f64 {
        self.longest_integration().duration_s()
    }

    /// The limit of the longest integration, if its noise is steady and nothing is in the way.
    pub fn faintest_cn0_hz(&self) -> f64 {
        let &Integration { recorded, geometry: Geometry { grid, .. }, .. } = self.longest_integration();
        let last_share = (recorded % grid.length) as f64 / grid.length as f64;
        let spectra_with_tone = (recorded / grid.length) as f64 + last_share * last_share;
        self.scores(grid).faintest_cn0_hz() * grid.spectra as f64 / spectra_with_tone
    }

    /// Whether it answers for a subband.
    pub(super) fn owns(&self, group: &Group, subband: usize) -> bool {
        self.own_groups_of(group.integration)
            .iter()
            .any(|own| own.channel == group.channel && own.subbands.contains(&subband))
    }

    pub(super) fn own_groups_of(&self, integration: usize) -> &[Group] {
        let first = self.own_groups.partition_point(|group| group.integration < integration);
        let end = self.own_groups.partition_point(|group| group.integration <= integration);
        &self.own_groups[first..end]
    }

    /// The frequencies for which a group answers.
    pub(super) fn band_hz(&self, group: &Group) -> RangeInclusive<f64> {
        let subbands = self.geometry(group).subbands;
        let low_hz = group.center_hz + subbands.own_hz(group.subbands.start).start;
        let high_hz = group.center_hz + subbands.own_hz(group.subbands.end - 1).end;
        let wanted = self.options.frequencies_hz.clone().unwrap_or(0.0..=f64::MAX);
        low_hz.max(*wanted.start())..=high_hz.min(*wanted.end())
    }

    /// All that it will search.
    pub fn coverage(&self) -> Vec<Searched> {
        let by_integration = self.own_groups.chunk_by(|a, b| a.integration == b.integration);
        by_integration.flat_map(|groups| self.covered_by(groups)).collect()
    }

    /// The bands that some groups of one integration cover.
    pub(super) fn covered_by(&self, groups: &[Group]) -> Vec<Searched> {
        let bands_hz = joined(groups.iter().map(|group| self.band_hz(group)).collect());
        let searched = |frequencies_hz| Searched { frequencies_hz, times_s: self.times_s(&groups[0]) };
        bands_hz.into_iter().map(searched).collect()
    }

    fn tracks_in(&self, group: &Group) -> f64 {
        let Geometry { subbands, grid } = self.geometry(group);
        let band = self.band_hz(group);
        let mut band_hz = band.end() - band.start();
        if self.options.frequencies_hz.is_some() {
            // A track counts if it passes through the wanted frequencies at any time.
            band_hz += (grid.max_drift_hz_per_s() * grid.integration_s() / 2.0).max(grid.bin_hz());
        }
        let all_hz = group.subbands.len() as f64 * subbands.width_hz();
        scores::tracks(&grid, band_hz.min(all_hz))
    }

    /// The samples of a group's subbands, in all polarisations.
    pub(super) fn samples(&self, group: &Group) -> f64 {
        (group.subbands.len() * self.polarisations.len()) as f64 * self.geometry(group).grid.samples() as f64
    }

    /// The samples times the chirp rates in a group, by which progress is measured.
    pub(super) fn work(&self, group: &Group) -> f64 {
        self.samples(group) * self.geometry(group).grid.rates().count() as f64
    }

    pub(super) fn total_work(&self) -> f64 {
        self.groups.iter().map(|group| self.work(group)).sum()
    }

    fn warn_of_limits(&mut self) {
        let grid = self.main_geometry().grid;
        let bands: Vec<RangeInclusive<f64>> = self.groups.iter().map(|group| self.band_hz(group)).collect();
        let highest_hz = bands.iter().map(|band| *band.end()).fold(0.0, f64::max);
        let curvature_hz = curvature_hz(highest_hz, grid.integration_s());
        if curvature_hz > 0.75 * grid.bin_hz() {
            self.warnings.push(format!(
                "in {:.0} s the Earth's turning can bend a tone {curvature_hz:.2} Hz from a straight line, and a bin is \
                 {:.2} Hz wide. Such a tone must be stronger to be found: a shorter integration avoids that",
                grid.integration_s(),
                grid.bin_hz()
            ));
        }
        // A site's list of masks may well cover other bands too.
        let masks_hz = &self.options.masks_hz;
        let meets = |mask: &RangeInclusive<f64>| {
            bands.iter().any(|band| band.start() <= mask.end() && mask.start() <= band.end())
        };
        if let Some(first) = masks_hz.first().filter(|_| !masks_hz.iter().any(meets)) {
            let others = if masks_hz.len() > 1 { ", and nor do the others" } else { "" };
            self.warnings.push(format!(
                "the mask from {} to {} Hz lies outside the band, so it masks nothing{others}",
                first.start(),
                first.end()
            ));
        }
    }

    fn check_size(&self) -> Result<(), InputError> {
        let work = self.total_work();
        if work > MAX_WORK {
            let rates = self.main_geometry().grid.rates().count();
            return Err(Setting::Resolution.error(format!(
                "with this drift, {:.1e} samples would be searched at each of {rates} chirp rates. That is {work:.1e} in \
                 all, and the limit is {MAX_WORK:e}: choose a coarser one, less drift or a part of the band",
                work / rates as f64
            )));
        }
        self.integrations.iter().try_for_each(|integration| Needs::of(&integration.geometry).check())
    }
}

/// One shard's run of neighbouring subbands in each integration, with `extra` more on each side.
fn share_of(groups: &[Group], (index, count): (usize, usize), extra: usize) -> Vec<Group> {
    let mut share = groups.to_vec();
    for groups in share.chunk_by_mut(|a, b| a.integration == b.integration) {
        let total: u128 = groups.iter().map(|group| group.subbands.len() as u128).sum();
        // The shard's edges are counted through all the channels.
        let [low, high] = [index, index + 1].map(|edge| (total * edge as u128 / count as u128) as usize);
        let mut edges = if low < high { [low.saturating_sub(extra), high + extra] } else { [0, 0] };
        for Group { subbands, .. } in groups {
            let [low, high] = edges.map(|edge| subbands.start + edge.min(subbands.len()));
            edges = edges.map(|edge| edge.saturating_sub(subbands.len()));
            *subbands = low..high;
        }
    }
    share.retain(|group| !group.subbands.is_empty());
    share
}

/// The first samples of integrations of this length, spread evenly over the wanted ones.
fn starts(wanted: Range<u64>, length: u64) -> impl ExactSizeIterator<Item = u64> {
    let spare = (wanted.end - wanted.start).saturating_sub(length);
    let rest = spare as f64 / length as f64;
    let later = if spare > FADED_SAMPLES as u64 { (rest / (1.0 - OVERLAP)).ceil() as usize } else { 0 };
    let first = move |index: usize| (spare as u128 * index as u128 / later.max(1) as u128) as u64;
    (0..later + 1).map(move |index| wanted.start + first(index) / ALIGNMENT * ALIGNMENT)
}
