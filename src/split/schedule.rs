//! Decides which workunits a recording gives, without reading any samples.

use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;

use super::options::SplitOptions;
use crate::band::selection::{self, unstated};
use crate::band::{ALIGNMENT, Subbands};
use crate::error::{InputError, Setting};
use crate::formats::recording::{Recording, Segment};
use crate::formats::survey;
use crate::sky::{Antenna, Beam};

/// By default, a subband's own range is as wide as this, to within a factor of √2.
const USUAL_WIDTH_HZ: f64 = 1e4;
/// The fewest and the most samples in a workunit that we cut.
pub(crate) const SAMPLE_COUNTS: RangeInclusive<usize> = 1 << 10..=1 << 20;
const MAX_SUBBANDS: usize = 1 << 17;
const MAX_WORKUNITS: usize = 10_000_000;
/// The fraction of a stretch that the next one repeats.
const OVERLAP: f64 = 0.2;
/// A last stretch of the full length is cut only if at least this fraction of it is new. Subbands are oversampled by
/// a fifteenth, and that alone must not double the work of a recording whose length is a power of two.
const MIN_NEW: f64 = 0.07;
/// A smaller rest gets a stretch that is this many times shorter, unless it lasts under this long.
const SHORTENING: usize = 8;
const MIN_REST_S: f64 = 0.1;

/// Which stretches, channels and subbands of a recording become workunits.
pub(super) struct Schedule {
    pub recording: Recording,
    pub options: SplitOptions,
    pub subbands: Subbands,
    /// The sample rate of a subband.
    pub rate_hz: f64,
    pub beam: Beam,
    /// The checksum of the recording, once its samples have been read.
    pub checksum: OnceLock<String>,
    pub stretches: Vec<Stretch>,
    /// The parts of the recording that no stretch covers, in words.
    pub warnings: Vec<String>,
    channels: Vec<usize>,
    polarisations: Vec<usize>,
}

/// The span of time that one workunit covers. `first` and `samples` count a subband's samples.
pub(super) struct Stretch {
    /// An index into the recording's segments.
    segment: usize,
    pub center_hz: f64,
    pub first: u64,
    pub samples: usize,
}

/// One pass through the filter bank: one stretch of one channel and polarisation.
pub(super) struct Cut {
    /// An index into the schedule's stretches.
    pub stretch: usize,
    pub channel: usize,
    pub polarisation: usize,
    /// The subbands to keep.
    pub subbands: Range<usize>,
}

/// The default number of subbands for a channel of this sample rate.
pub(crate) fn subbands_for(sample_rate_hz: f64) -> usize {
    1 << (sample_rate_hz / USUAL_WIDTH_HZ).log2().round().max(0.0) as u32
}

impl Schedule {
    pub fn new(recording: Recording, options: SplitOptions) -> Result<Self, InputError> {
        let channel_hz = recording.sample_rate_hz.ok_or_else(|| unstated(Setting::SampleRate))?;
        let count = options.subbands.unwrap_or_else(|| subbands_for(channel_hz));
        if !count.is_power_of_two() || count > MAX_SUBBANDS {
            return Err(Setting::Subbands.error(format!("must be a power of two up to {MAX_SUBBANDS}")));
        }
        if ![2, 4, 8].contains(&options.bits_per_sample) {
            return Err(Setting::BitsPerSample.error("must be 2, 4 or 8"));
        }
        let subbands =
            Subbands { count, channel_rate_hz: channel_hz, is_complex: recording.layout.encoding.complex };
        let Coverage { stretches, left_out } = Coverage::of(&recording, &subbands, options.times_s.as_ref())?;
        let rate_hz = subbands.rate_hz();
        let mut warnings = Vec::new();
        if left_out > 0 {
            warnings.push(format!(
                "{:.3} s are left out, at the end or before a gap or retune: too little for another workunit",
                left_out as f64 / rate_hz
            ));
        }
        let antenna = Antenna {
            pointing: options.pointing,
            beam_width_degrees: options.beam_width_degrees,
            is_fixed: options.fixed_antenna,
            ..Antenna::default()
        };
        let beam = Beam::of(&recording.with_antenna(&antenna)?)?;
        let channels = selection::channels(&recording, options.channels.clone())?;
        let polarisations = selection::polarisations(&recording, options.polarisation)?;
        let mut schedule = Self {
            recording,
            options,
            subbands,
            rate_hz,
            beam,
            checksum: OnceLock::new(),
            stretches,
            warnings,
            channels,
            polarisations,
        };
        schedule.check()?;
        schedule.warnings.extend(schedule.idle_masks());
        Ok(schedule)
    }

    /// A warning for each mask that meets no workunit, because that is probably a slip.
    fn idle_masks(&self) -> Vec<String> {
        let meets = |mask: &RangeInclusive<f64>, cut: Cut| {
            let channel_hz = self.channel_hz(&self.stretches[cut.stretch], cut.channel);
            let base_hz = |subband| channel_hz + self.subbands.base_hz(subband);
            cut.subbands.map(base_hz).any(|base| (mask.start() - self.rate_hz..=*mask.end()).contains(&base))
        };
        let Some(survey) = &self.options.survey else { return Vec::new() };
        let is_idle = |mask: &&RangeInclusive<f64>| !self.cuts().any(|cut| meets(mask, cut));
        survey.masks_hz.iter().filter(is_idle).map(survey::idle_mask_warning).collect()
    }

    fn check(&self) -> Result<(), InputError> {
        if self.stretches.is_empty() {
            return Err(self.too_short());
        }
        if self.stretches.len().saturating_mul(self.channels.len()) > MAX_WORKUNITS
            || self.workunits() > MAX_WORKUNITS
        {
            return Err(InputError::new(
                "workunits",
                format!("over the limit of {MAX_WORKUNITS}: choose a part"),
            ));
        }
        if self.cuts().next().is_none() {
            let centers = self
                .stretches
                .iter()
                .flat_map(|stretch| self.channels.iter().map(|&channel| self.channel_hz(stretch, channel)));
            return Err(selection::band_is_missed(centers, self.subbands.channel_rate_hz));
        }
        Ok(())
    }

    fn too_short(&self) -> InputError {
        let samples = self.recording.segments.iter().map(Segment::samples).max().unwrap_or(0);
        let needed = (*SAMPLE_COUNTS.start() as f64 * self.subbands.decimation()) as usize;
        match self.recording.warnings.last() {
            Some(warning) if samples == 0 => InputError::new("samples", format!("there are none: {warning}")),
            _ if samples >= needed as u64 => Setting::TimeRange
                .error(format!("leaves fewer than the {needed} samples that a workunit needs")),
            _ if samples < (needed / self.subbands.count) as u64 => {
                InputError::new("samples", format!("there are {samples}, but a workunit needs {needed}"))
            }
            _ => Setting::Subbands.error(format!(
                "{} of them need {needed} samples, but there are {samples}; try fewer",
                self.subbands.count
            )),
        }
    }

    /// Every pass through the filter bank that gives a workunit.
    pub fn cuts(&self) -> impl Iterator<Item = Cut> {
        let of_stretch = move |stretch: usize| {
            self.channels.iter().flat_map(move |&channel| self.cuts_of_channel(stretch, channel))
        };
        (0..self.stretches.len()).flat_map(of_stretch).filter(|cut| !cut.subbands.is_empty())
    }

    /// One cut for each polarisation.
    fn cuts_of_channel(&self, stretch: usize, channel: usize) -> impl Iterator<Item = Cut> {
        let center_hz = self.channel_hz(&self.stretches[stretch], channel);
        let subbands = selection::subbands(&self.subbands, center_hz, self.options.frequencies_hz.as_ref());
        let cut = move |&polarisation| Cut { stretch, channel, polarisation, subbands: subbands.clone() };
        self.polarisations.iter().map(cut)
    }

    /// The segment that a stretch lies in.
    pub fn segment(&self, stretch: &Stretch) -> &Segment {
        &self.recording.segments[stretch.segment]
    }

    pub fn channel_hz(&self, stretch: &Stretch, channel: usize) -> f64 {
        stretch.center_hz + self.recording.channel_offsets_hz[channel]
    }

    pub fn workunits(&self) -> usize {
        self.cuts().map(|cut| cut.subbands.len()).sum()
    }

    pub fn longest(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.samples).max().unwrap_or(0)
    }

    pub fn bytes(&self) -> u64 {
        const HEADER_BYTES: usize = 3200;
        // 48 bytes make a line of 65 characters.
        let each = |cut: &Cut| {
            HEADER_BYTES + self.stretches[cut.stretch].samples * self.options.bits_per_sample / 8 * 65 / 48
        };
        self.cuts().map(|cut| cut.subbands.len() as u64 * each(&cut) as u64).sum()
    }
}

/// The stretches that cover the wanted times of a recording.
struct Coverage {
    stretches: Vec<Stretch>,
    /// How many of a subband's samples no stretch holds.
    left_out: u64,
}

impl Coverage {
    fn of(
        recording: &Recording,
        subbands: &Subbands,
        times_s: Option<&RangeInclusive<f64>>,
    ) -> Result<Self, InputError> {
        let min_rest = (MIN_REST_S * subbands.rate_hz()) as u64;
        let mut stretches = Vec::new();
        let mut left_out = 0;
        for (index, segment) in recording.segments.iter().enumerate() {
            let center_hz = segment.center_hz.ok_or_else(|| unstated(Setting::CenterFrequency))?;
            let wanted = selection::samples(segment, subbands, times_s);
            let mut end = wanted.start;
            for (first, samples) in spans(wanted.clone(), min_rest) {
                stretches.push(Stretch { segment: index, center_hz, first, samples });
                end = first + samples as u64;
            }
            let rest = wanted.end.saturating_sub(end);
            if rest >= ALIGNMENT {
                left_out += rest;
            }
        }
        Ok(Self { stretches, left_out })
    }
}

/// The first sample and the length of each stretch. The last stretch is moved back to fit. Under `min_rest` samples
/// at the end may be left out.
fn spans(wanted: Range<u64>, min_rest: u64) -> impl Iterator<Item = (u64, usize)> {
    let available = wanted.end.saturating_sub(wanted.start);
    // A stretch's length is the largest power of two that fits.
    let samples = available.checked_ilog2().map_or(0, |bits| 1 << bits.min(SAMPLE_COUNTS.end().ilog2()));
    let step = (samples as f64 * (1.0 - OVERLAP)).round();
    let after_first = available - samples as u64;
    let later_count = ((after_first as f64 - MIN_NEW * samples as f64) / step).ceil().max(0.0) as u64;
    let count = if SAMPLE_COUNTS.contains(&samples) { later_count + 1 } else { 0 };
    let aligned = move |first: u64| wanted.start + first / ALIGNMENT * ALIGNMENT;
    let full = (0..count).map(move |index| (aligned((index * step as u64).min(after_first)), samples));

    let rest = after_first.saturating_sub(later_count * step as u64);
    let needs_short = count > 0 && rest >= min_rest.max(ALIGNMENT);
    let short_samples = (samples / SHORTENING).max(*SAMPLE_COUNTS.start());
    let short = needs_short.then(|| (aligned(available - short_samples as u64), short_samples));
    full.chain(short)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_overlap_by_a_fifth_and_the_last_is_moved_back() {
        const FULL: usize = 1 << 20;
        let starts = |samples: u64| spans(0..samples, 1000).collect::<Vec<_>>();
        assert_eq!(starts(1 << 20), [(0, FULL)]);
        assert_eq!(starts((1 << 20) + 100), [(0, FULL)]);
        assert_eq!(starts(1 << 21), [(0, FULL), (838_848, FULL), (1 << 20, FULL)]);
        assert_eq!(starts(3000), [(0, 2048), (944, 2048)]);
        assert_eq!((starts(1023), starts(0)), (vec![], vec![]));
    }

    #[test]
    fn a_small_rest_gets_a_short_stretch_so_that_nothing_is_left_out() {
        let oversampled = (1 << 24) / 15;
        assert_eq!(Vec::from_iter(spans(0..oversampled, 1000)), [(0, 1 << 20), (987_408, 1 << 17)]);
        for available in (1024..3 << 20).step_by(997) {
            let mut end = 0;
            for (first, samples) in spans(0..available, 0) {
                assert!(first <= end && SAMPLE_COUNTS.contains(&samples), "{available}");
                end = first + samples as u64;
            }
            assert!((0..2 * ALIGNMENT).contains(&(available - end)), "{available}");
        }
    }
}
