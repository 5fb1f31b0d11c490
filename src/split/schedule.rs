//! Decides which workunits a recording gives, without reading any samples.

use std::ops::RangeInclusive;

use super::options::SplitOptions;
use super::sky::Sky;
use crate::error::{InputError, Setting};
use crate::formats::recording::{Recording, Segment};

/// By default, a subband's sample rate is within a factor of √2 of this.
const USUAL_RATE_HZ: f64 = 1e4;
/// The fewest and the most samples in a workunit that we cut.
pub(crate) const SAMPLE_COUNTS: RangeInclusive<usize> = 1 << 10..=1 << 20;
const MAX_SUBBANDS: usize = 1 << 17;
const MAX_WORKUNITS: usize = 10_000_000;
/// The fraction of a stretch that the next one repeats.
const OVERLAP: f64 = 0.2;
/// A last stretch is cut only if at least this fraction of it is new.
const MIN_NEW: f64 = 0.05;

pub(super) struct Schedule<'a> {
    pub recording: &'a Recording,
    pub options: &'a SplitOptions,
    /// How many subbands each channel is cut into.
    pub subbands: usize,
    /// The sample rate of a subband.
    pub rate_hz: f64,
    pub sky: Sky,
    pub stretches: Vec<Stretch<'a>>,
    channels: Vec<usize>,
    polarisations: Vec<usize>,
}

/// The span of time that one workunit covers. `first` and `samples` count a subband's samples.
pub(super) struct Stretch<'a> {
    pub segment: &'a Segment,
    pub center_hz: f64,
    pub first: u64,
    pub samples: usize,
}

/// One pass through the filter bank: one stretch of one channel and polarisation.
pub(super) struct Cut {
    pub stretch: usize,
    pub channel: usize,
    pub polarisation: usize,
    /// The subbands to keep, each by how many subband widths it is above the channel's centre.
    pub subbands: RangeInclusive<i64>,
}

/// The default number of subbands for a channel of this sample rate.
pub(crate) fn subbands_for(sample_rate_hz: f64) -> usize {
    1 << (sample_rate_hz / USUAL_RATE_HZ).log2().round().max(0.0) as u32
}

impl<'a> Schedule<'a> {
    pub fn new(recording: &'a Recording, options: &'a SplitOptions) -> Result<Self, InputError> {
        let unstated =
            |setting: Setting| setting.error("the recording does not state it, so it must be given");
        let channel_hz = recording.sample_rate_hz.ok_or_else(|| unstated(Setting::SampleRate))?;
        let subbands = options.subbands.unwrap_or_else(|| subbands_for(channel_hz));
        if !subbands.is_power_of_two() || subbands > MAX_SUBBANDS {
            return Err(Setting::Subbands.error(format!("must be a power of two up to {MAX_SUBBANDS}")));
        }
        if ![2, 4, 8].contains(&options.bits_per_sample) {
            return Err(Setting::BitsPerSample.error("must be 2, 4 or 8"));
        }
        let (rate_hz, mut stretches) = (channel_hz / subbands as f64, Vec::new());
        for segment in &recording.segments {
            let center_hz = segment.center_hz.ok_or_else(|| unstated(Setting::CenterFrequency))?;
            let spans = spans(segment, subbands, rate_hz, options.times_s.as_ref());
            stretches.extend(spans.map(|(first, samples)| Stretch { segment, center_hz, first, samples }));
        }
        let sky = Sky::new(recording, options)?;
        let channels =
            chosen(options.channels.clone(), recording.channel_offsets_hz.len(), Setting::Channels)?;
        let polarisations = chosen(
            options.polarisation.map(|only| vec![only]),
            recording.polarisations,
            Setting::Polarisation,
        )?;
        let schedule =
            Self { recording, options, subbands, rate_hz, sky, stretches, channels, polarisations };
        schedule.check()?;
        Ok(schedule)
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
            let centers = self.stretches.iter().flat_map(|stretch| {
                self.channels
                    .iter()
                    .map(|&channel| stretch.center_hz + self.recording.channel_offsets_hz[channel])
            });
            let (low, high) =
                centers.fold((f64::MAX, f64::MIN), |(low, high), hz| (low.min(hz), high.max(hz)));
            let half_hz = self.rate_hz * self.subbands as f64 / 2.0;
            let cause =
                format!("misses the chosen channels, which span {} to {} Hz", low - half_hz, high + half_hz);
            return Err(Setting::FrequencyRange.error(cause));
        }
        Ok(())
    }

    fn too_short(&self) -> InputError {
        let samples = self.recording.segments.iter().map(Segment::samples).max().unwrap_or(0);
        let needed = SAMPLE_COUNTS.start() * self.subbands;
        match self.recording.warnings.last() {
            Some(warning) if samples == 0 => InputError::new("samples", format!("there are none: {warning}")),
            _ if samples >= needed as u64 => Setting::TimeRange
                .error(format!("leaves fewer than the {needed} samples that a workunit needs")),
            _ if samples < *SAMPLE_COUNTS.start() as u64 => {
                InputError::new("samples", format!("there are {samples}, but a workunit needs {needed}"))
            }
            _ => Setting::Subbands.error(format!(
                "{} of them need {needed} samples, but there are {samples}; try fewer",
                self.subbands
            )),
        }
    }

    pub fn cuts(&self) -> impl Iterator<Item = Cut> {
        let streams = move |stretch: usize| {
            self.channels.iter().flat_map(move |&channel| {
                let subbands = self.subbands_kept(&self.stretches[stretch], channel);
                let cut =
                    move |&polarisation| Cut { stretch, channel, polarisation, subbands: subbands.clone() };
                self.polarisations.iter().map(cut)
            })
        };
        (0..self.stretches.len()).flat_map(streams).filter(|cut| !cut.subbands.is_empty())
    }

    pub fn channel_hz(&self, stretch: &Stretch, channel: usize) -> f64 {
        stretch.center_hz + self.recording.channel_offsets_hz[channel]
    }

    fn subbands_kept(&self, stretch: &Stretch, channel: usize) -> RangeInclusive<i64> {
        let (count, middle_hz) = (self.subbands as i64, self.channel_hz(stretch, channel));
        // Real samples have nothing below the middle but a mirror image.
        let lowest = if self.recording.layout.encoding.complex { -count / 2 } else { 0 };
        let highest = (lowest + count - 1).min(count / 2);
        let wanted = self.options.frequencies_hz.clone().unwrap_or(0.0..=f64::MAX);
        let nearest = |hz: f64| ((hz - middle_hz) / self.rate_hz).round() as i64;
        lowest.max(nearest(wanted.start().max(0.0)))..=highest.min(nearest(*wanted.end()))
    }

    pub fn workunits(&self) -> usize {
        self.cuts().map(|cut| cut.count()).sum()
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
        self.cuts().map(|cut| cut.count() as u64 * each(&cut) as u64).sum()
    }
}

impl Cut {
    pub fn count(&self) -> usize {
        (self.subbands.end() - self.subbands.start() + 1) as usize
    }
}

/// The first sample and the length of each stretch in a segment. The last stretch is moved back to fit.
fn spans(
    segment: &Segment,
    subbands: usize,
    rate_hz: f64,
    times_s: Option<&RangeInclusive<f64>>,
) -> impl Iterator<Item = (u64, usize)> + use<> {
    let outputs = segment.samples() / subbands as u64;
    let output_at = |time_s: &f64| (((time_s - segment.offset_s) * rate_hz).round() as u64).min(outputs);
    let (start, end) =
        times_s.map_or((0, outputs), |times| (output_at(times.start()), output_at(times.end())));
    let available = end.saturating_sub(start);
    let samples = available.checked_ilog2().map_or(0, |bits| 1 << bits.min(SAMPLE_COUNTS.end().ilog2()));
    let (step, spare) = ((samples as f64 * (1.0 - OVERLAP)).round(), available - samples as u64);
    let later = ((spare as f64 - MIN_NEW * samples as f64) / step).ceil().max(0.0) as u64;
    let count = if SAMPLE_COUNTS.contains(&samples) { later + 1 } else { 0 };
    (0..count).map(move |index| (start + (index * step as u64).min(spare), samples))
}

/// The wanted numbers in order, or by default all from 0 to `count - 1`.
fn chosen(wanted: Option<Vec<usize>>, count: usize, setting: Setting) -> Result<Vec<usize>, InputError> {
    let mut wanted = wanted.unwrap_or_else(|| (0..count).collect());
    wanted.sort_unstable();
    wanted.dedup();
    match wanted.last() {
        Some(&last) if last < count => Ok(wanted),
        _ => Err(setting.error(format!("the recording's are numbered 0 to {}", count - 1))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::recording::Extent;

    fn starts(samples: u64) -> Vec<(u64, usize)> {
        let segment = Segment {
            extents: vec![Extent { file: 0, byte: 0, first: 0, count: samples }],
            ..Segment::default()
        };
        spans(&segment, 256, 1e4, None).collect()
    }

    #[test]
    fn stretches_overlap_by_a_fifth_and_the_last_is_moved_back() {
        const FULL: usize = 1 << 20;
        assert_eq!(starts(1 << 28), [(0, FULL)]);
        assert_eq!(starts((1 << 28) + 25600), [(0, FULL)]);
        assert_eq!(starts(1 << 29), [(0, FULL), (838_861, FULL), (1 << 20, FULL)]);
        assert_eq!(starts(3000 * 256), [(0, 2048), (952, 2048)]);
        assert_eq!((starts(1023 * 256), starts(0)), (vec![], vec![]));
    }
}
