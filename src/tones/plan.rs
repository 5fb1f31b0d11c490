//! What a tone search covers: its integrations, and the subbands of each. This is plain data.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::confirm::Axes;
use super::geometry::Geometry;
use super::grid::Grid;
use super::injection::InjectedTone;
use super::options::ToneOptions;
use super::scores::{self, Scores};
use super::tone::Searched;
use crate::band::ranges::joined;
use crate::formats::recording::{Recording, Segment};

/// The least share of an integration that the next one repeats.
pub(super) const OVERLAP: f64 = 0.25;

pub(super) struct Plan {
    pub recording: Recording,
    pub options: ToneOptions,
    pub polarisations: Vec<usize>,
    /// It is present if the recording is one.
    pub filterbank: Option<FilterbankBand>,
    pub integrations: Vec<Integration>,
    /// The subbands of each channel that it searches, one integration after another.
    pub groups: Vec<Group>,
    /// Those for which it answers. A shard also searches the subband on each side, so that it and its neighbour judge a
    /// tone on their common edge alike.
    pub own_groups: Vec<Group>,
    /// The independent tracks of all shards together.
    tracks: f64,
    pub warnings: Vec<String>,
}

/// Where a filterbank's bins lie. Its subbands may reach beyond them, and take no notice of the telescope's own channels.
#[derive(Clone, Copy)]
pub(super) struct FilterbankBand {
    pub edges_hz: [f64; 2],
    /// The centre of any one coarse channel, and the width of each.
    pub coarse_center_hz: f64,
    pub coarse_width_hz: f64,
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

impl Integration {
    fn duration_s(&self) -> f64 {
        self.recorded as f64 / self.geometry.rate_hz()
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
    /// One that has no integrations yet.
    pub fn empty(recording: Recording, options: ToneOptions, polarisations: Vec<usize>) -> Self {
        Self {
            recording,
            options,
            polarisations,
            filterbank: None,
            integrations: Vec::new(),
            groups: Vec::new(),
            own_groups: Vec::new(),
            tracks: 0.0,
            warnings: Vec::new(),
        }
    }

    /// Counts the tracks of all its groups, and then keeps only its shard's.
    pub fn settle(&mut self) {
        self.tracks = self.groups.iter().map(|group| self.tracks_in(group)).sum();
        self.warn_of_masks();
        let shard = self.options.shard.unwrap_or((0, 1));
        self.own_groups = share_of(&self.groups, shard, 0);
        self.groups = share_of(&self.groups, shard, 1);
    }

    pub fn geometry(&self, group: &Group) -> Geometry {
        self.integrations[group.integration].geometry
    }

    pub fn segment(&self, group: &Group) -> &Segment {
        &self.recording.segments[self.integrations[group.integration].segment]
    }

    /// The start and the end of a group's integration, counted from the recording's start.
    pub fn times_s(&self, group: &Group) -> Range<f64> {
        let Integration { first, recorded, geometry, .. } = self.integrations[group.integration];
        let start_s = self.segment(group).offset_s + first as f64 / geometry.rate_hz();
        start_s..start_s + recorded as f64 / geometry.rate_hz()
    }

    pub fn axes(&self, group: &Group, subband: usize) -> Axes {
        let geometry = self.geometry(group);
        Axes {
            grid: geometry.grid,
            center_hz: group.center_hz,
            base_hz: geometry.base_hz(subband),
            times_s: self.times_s(group),
            start_jd: self.recording.start_jd,
        }
    }

    pub fn scores(&self, grid: Grid) -> Scores {
        Scores::new(grid, self.tracks, self.options.false_alarms)
    }

    pub fn longest_integration(&self) -> &Integration {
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
        if grid.ladder.is_some() {
            return self.scores(grid).faintest_cn0_hz();
        }
        let last_share = (recorded % grid.length) as f64 / grid.length as f64;
        let spectra_with_tone = (recorded / grid.length) as f64 + last_share * last_share;
        self.scores(grid).faintest_cn0_hz() * grid.spectra as f64 / spectra_with_tone
    }

    /// Whether it answers for a subband.
    pub fn owns(&self, group: &Group, subband: usize) -> bool {
        self.own_groups_of(group.integration)
            .iter()
            .any(|own| own.channel == group.channel && own.subbands.contains(&subband))
    }

    pub fn own_groups_of(&self, integration: usize) -> &[Group] {
        let first = self.own_groups.partition_point(|group| group.integration < integration);
        let end = self.own_groups.partition_point(|group| group.integration <= integration);
        &self.own_groups[first..end]
    }

    /// The frequencies for which a group answers.
    pub fn band_hz(&self, group: &Group) -> RangeInclusive<f64> {
        let subbands = self.geometry(group).subbands;
        let low_hz = group.center_hz + subbands.own_hz(group.subbands.start).start;
        let high_hz = group.center_hz + subbands.own_hz(group.subbands.end - 1).end;
        let wanted = self.options.frequencies_hz.clone().unwrap_or(0.0..=f64::MAX);
        low_hz.max(*wanted.start())..=high_hz.min(self.channel_hz(group)[1]).min(*wanted.end())
    }

    /// All that it will search.
    pub fn coverage(&self) -> Vec<Searched> {
        let by_integration = self.own_groups.chunk_by(|a, b| a.integration == b.integration);
        by_integration.flat_map(|groups| self.covered_by(groups)).collect()
    }

    /// The bands that some groups of one integration cover.
    pub fn covered_by(&self, groups: &[Group]) -> Vec<Searched> {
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

    /// The frequencies that a group's channel has.
    pub fn channel_hz(&self, group: &Group) -> [f64; 2] {
        let subbands = self.geometry(group).subbands;
        let edges_hz = [subbands.own_hz(0).start, subbands.own_hz(subbands.count - 1).end];
        self.filterbank.map_or(edges_hz.map(|hz| group.center_hz + hz), |band| band.edges_hz)
    }

    /// The centre of the telescope's channel in which a group has this frequency.
    pub fn coarse_center_hz(&self, group: &Group, hz: f64) -> f64 {
        let Some(FilterbankBand { coarse_center_hz, coarse_width_hz, .. }) = self.filterbank else {
            return group.center_hz;
        };
        coarse_center_hz + coarse_width_hz * ((hz - coarse_center_hz) / coarse_width_hz).round()
    }

    /// The width of such a channel, which is how far a tone is from its aliases.
    pub fn coarse_width_hz(&self, integration: &Integration) -> f64 {
        self.filterbank.map_or(integration.geometry.subbands.channel_rate_hz, |band| band.coarse_width_hz)
    }

    /// The injected tones that are ever in a subband.
    pub fn injected_in(&self, axes: &Axes) -> Vec<InjectedTone> {
        self.options.injections.iter().copied().filter(|tone| tone.reaches(axes)).collect()
    }

    fn warn_of_masks(&mut self) {
        let bands: Vec<RangeInclusive<f64>> = self.groups.iter().map(|group| self.band_hz(group)).collect();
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

/// The starts of integrations of this length, spread evenly from 0 to `last`.
pub(super) fn spread_starts(last: u64, length: u64) -> impl ExactSizeIterator<Item = u64> {
    let later = (last as f64 / length as f64 / (1.0 - OVERLAP)).ceil() as usize;
    (0..later + 1).map(move |index| (u128::from(last) * index as u128 / later.max(1) as u128) as u64)
}
