//! Decides what a search of voltages covers, without reading any samples.

use std::ops::Range;

use super::geometry::{FADED_SAMPLES, RecordingShape, curvature_hz};
use super::memory::Needs;
use crate::band::selection::{self, unstated};
use crate::band::{ALIGNMENT, Subbands};
use crate::error::{InputError, Setting};
use crate::formats::recording::{Recording, Segment};
use crate::tones::geometry::Geometry;
use crate::tones::options::ToneOptions;
use crate::tones::plan::{Group, Integration, Plan, spread_starts};

/// The most samples times chirp rates. A thread would need two months.
const MAX_WORK: f64 = 1e15;
/// The most integrations times channels.
const MAX_GROUPS: usize = 1_000_000;

/// A segment in which the options cannot be met.
struct LeftOut {
    duration_s: f64,
    error: InputError,
}

impl Plan {
    pub fn of_voltages(recording: Recording, options: ToneOptions) -> Result<Self, InputError> {
        let channel_rate_hz = recording.sample_rate_hz.ok_or_else(|| unstated(Setting::SampleRate))?;
        let mut channels = selection::channels(&recording, options.channels.clone())?;
        let offsets_hz = &recording.channel_offsets_hz;
        channels.sort_by(|&a, &b| offsets_hz[a].total_cmp(&offsets_hz[b]));
        let polarisations = selection::polarisations(&recording, options.polarisation)?;
        let mut plan = Self::empty(recording, options, polarisations);
        plan.add_integrations(channel_rate_hz, channels.len())?;
        plan.add_groups(channel_rate_hz, &channels)?;
        plan.warn_of_curvature();
        plan.settle();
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

    /// A group's segment, without the samples after the wanted times.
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

    fn warn_of_curvature(&mut self) {
        let grid = self.main_geometry().grid;
        let highest_hz = self.groups.iter().map(|group| *self.band_hz(group).end()).fold(0.0, f64::max);
        let curvature_hz = curvature_hz(highest_hz, grid.integration_s());
        if curvature_hz > 0.75 * grid.bin_hz() {
            self.warnings.push(format!(
                "in {:.0} s the Earth's turning can bend a tone {curvature_hz:.2} Hz from a straight line, and a bin is \
                 {:.2} Hz wide. Such a tone must be stronger to be found: a shorter integration avoids that",
                grid.integration_s(),
                grid.bin_hz()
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

/// The first samples of integrations of this length, spread evenly over the wanted ones.
fn starts(wanted: Range<u64>, length: u64) -> impl ExactSizeIterator<Item = u64> {
    let spare = (wanted.end - wanted.start).saturating_sub(length);
    let spare = if spare > FADED_SAMPLES as u64 { spare } else { 0 };
    spread_starts(spare, length).map(move |first| wanted.start + first / ALIGNMENT * ALIGNMENT)
}
