//! The map of one subband's limits, and the humps of noise in it.

use std::ops::{Range, RangeInclusive};

use super::confirm::{Axes, Notch};
use super::limits::{Limit, Zone, ZoneKind};

/// Limits are rounded to these steps, so that neighbouring ones are equal: one over time, and one along the band.
const TIME_STEP: f64 = 1.01;
const BAND_STEP: f64 = 1.15;
/// Where a tone keeps under this share of its power, nothing is found.
const LEAST_RESPONSE: f64 = 1e-6;
/// The same where its bin is there for under this share of the time, or holds under this share of the recording's noise.
const LEAST_SHARE: f64 = 0.05;
/// A notch of up to this many bins is only a hit's own line. A tone that is there is that hit.
const NARROW_BINS: i64 = 32;
/// A hump is named if it raises the noise by this factor, over more than a narrow notch's bins.
const NAMED_HUMP: f32 = 1.5;
/// Its edges are where it falls to this.
const HUMP_EDGE: f32 = 1.2;

/// What the making of a subband has done to a tone at each frequency, in one polarisation.
#[derive(Clone)]
pub(super) struct BandGains {
    /// For equal shares of the band, the part of the noise that comes from the recording.
    pub recorded_shares: Vec<f32>,
    /// For equal shares of the band, how many times its floor the noise was.
    pub humps: Vec<f32>,
}

/// How one polarisation of a subband that has been searched shows a tone.
pub(super) struct Response {
    pub band: BandGains,
    /// The power that a tone shows on average over time, over what it would show in steady noise of the usual level.
    pub over_time: f64,
    /// The power that the noise usually had. A C/N0 is measured against it.
    pub noise: f64,
}

impl BandGains {
    /// The share of a tone's power that comes through, at this fraction of the way up the band.
    pub fn response(&self, fraction: f64) -> f64 {
        if !(0.0..1.0).contains(&fraction) {
            return 0.0;
        }
        let at = |values: &[f32]| f64::from(values[(fraction * values.len() as f64) as usize]);
        at(&self.recorded_shares) / at(&self.humps)
    }
}

/// What is known of a subband that has been searched.
pub(super) struct SubbandMap<'a> {
    pub axes: &'a Axes,
    /// The frequencies for which it answers.
    pub band_hz: RangeInclusive<f64>,
    pub responses: &'a [Response],
    /// What has been replaced by noise.
    pub taken_out: &'a [Notch],
}

impl SubbandMap<'_> {
    /// `faintest_cn0_hz` is the limit in steady noise, with nothing in the way.
    pub fn limits(&self, faintest_cn0_hz: f64) -> Vec<Limit> {
        let polarisations = self.responses.len() as f64;
        let mean_over_time = self.responses.iter().map(|own| own.over_time).sum::<f64>() / polarisations;
        let in_steady_band_hz = faintest_cn0_hz / rounded(mean_over_time, TIME_STEP);
        let hidden = self.hidden_counts();
        let places = self
            .responses
            .iter()
            .map(|own| own.band.humps.len().max(own.band.recorded_shares.len()))
            .fold(hidden.len(), usize::max);
        let limit_at = |place: usize| {
            let fraction = (place as f64 + 0.5) / places as f64;
            let left = 1.0 - f64::from(hidden[place * hidden.len() / places]) / self.axes.grid.spectra as f64;
            let shares = &self.responses[0].band.recorded_shares;
            let recorded = f64::from(shares[place * shares.len() / places]);
            let of_each = self.responses.iter().map(|own| own.band.response(fraction) * own.over_time);
            let response = left * of_each.sum::<f64>() / polarisations / mean_over_time;
            let is_searched = left.min(recorded) > LEAST_SHARE && response * mean_over_time > LEAST_RESPONSE;
            is_searched.then(|| in_steady_band_hz / rounded(response, BAND_STEP))
        };
        let mut starts = Vec::from_iter(changes(&hidden, places).chain([0]));
        for Response { band, .. } in self.responses {
            starts.extend(changes(&band.humps, places).chain(changes(&band.recorded_shares, places)));
        }
        starts.sort_unstable();
        starts.dedup();
        let mut steps = Vec::from_iter(starts.into_iter().map(|start| (start, limit_at(start))));
        steps.dedup_by_key(|(_, limit)| *limit);
        let ends = steps.iter().skip(1).map(|&(start, _)| start).chain([places]);
        let limit = |(&(start, faintest_cn0_hz), end): (&(usize, Option<f64>), usize)| {
            let frequencies_hz = self.frequencies_hz(start..end, places)?;
            Some(Limit { frequencies_hz, times_s: self.axes.times_s.clone(), faintest_cn0_hz })
        };
        steps.iter().zip(ends).filter_map(limit).collect()
    }

    pub fn humps(&self) -> Vec<Zone> {
        let places = self.responses.iter().map(|own| own.band.humps.len()).fold(1, usize::max);
        let raised_bins = |own: &Response| {
            let raised = own.band.humps.iter().filter(|&&hump| hump > NAMED_HUMP).count();
            raised * self.axes.grid.length.div_ceil(own.band.humps.len())
        };
        if self.responses.iter().map(raised_bins).sum::<usize>() <= NARROW_BINS as usize {
            return Vec::new();
        }
        let mean_hump = |place: usize| {
            self.responses
                .iter()
                .map(|own| own.band.humps[place * own.band.humps.len() / places])
                .sum::<f32>()
                / self.responses.len() as f32
        };
        let humps: Vec<f32> = (0..places).map(mean_hump).collect();
        let zone = |run: Range<usize>| {
            let raised = humps[run.clone()].iter().filter(|&&hump| hump > NAMED_HUMP).count();
            let bins = (raised * self.axes.grid.length / places) as i64;
            let is_named = bins > NARROW_BINS;
            let frequencies_hz = self.frequencies_hz(run.clone(), places).filter(|_| is_named)?;
            let excess =
                humps[run.clone()].iter().map(|&hump| f64::from(hump) - 1.0).sum::<f64>() / run.len() as f64;
            let cn0_hz = excess * (frequencies_hz.end() - frequencies_hz.start());
            Some(Zone { kind: ZoneKind::Broad, frequencies_hz, times_s: self.axes.times_s.clone(), cn0_hz })
        };
        runs(&humps, |a, b| (*a > HUMP_EDGE) == (*b > HUMP_EDGE)).filter_map(zone).collect()
    }

    /// The part of its band that some of this many equal places take up.
    fn frequencies_hz(&self, run: Range<usize>, places: usize) -> Option<RangeInclusive<f64>> {
        let hz = |edge: usize| self.axes.hz((edge * self.axes.grid.length) as f64 / places as f64 - 0.5);
        let low_hz = hz(run.start).max(*self.band_hz.start());
        let high_hz = hz(run.end).min(*self.band_hz.end());
        (low_hz < high_hz).then_some(low_hz..=high_hz)
    }

    /// For each bin, the number of spectra in which it has been replaced. One value serves for all if none has.
    fn hidden_counts(&self) -> Vec<u32> {
        let grid = &self.axes.grid;
        let is_wide =
            |notch: &Notch, bins: &Range<i64>| notch.is_mask() || bins.end - bins.start > NARROW_BINS;
        let mut counts = Vec::new();
        for spectrum in 0..grid.spectra {
            let of_notches = self
                .taken_out
                .iter()
                .flat_map(|notch| notch.bins[spectrum].iter().filter(move |bins| is_wide(notch, bins)));
            let mut ranges: Vec<&Range<i64>> = of_notches.collect();
            ranges.sort_by_key(|bins| bins.start);
            let mut free = 0;
            for bins in ranges {
                counts.resize(grid.length, 0u32);
                let start = bins.start.clamp(free, grid.length as i64);
                free = bins.end.clamp(start, grid.length as i64);
                counts[start as usize..free as usize].iter_mut().for_each(|count| *count += 1);
            }
        }
        counts.resize(counts.len().max(1), 0);
        counts
    }
}

/// The places at which these values change, if they are stretched over this many.
fn changes<T: Copy + PartialEq>(values: &[T], places: usize) -> impl Iterator<Item = usize> {
    const RUN: usize = 64;
    let run_from = move |first: usize| first..(first + RUN).min(values.len());
    // Unlike `any`, this fold is done in vectors.
    let has_change = move |run: &Range<usize>| {
        let before = values[run.start - 1];
        values[run.clone()].iter().fold(false, |has_change, &value| has_change | (value != before))
    };
    let indices = (1..values.len()).step_by(RUN).map(run_from).filter(has_change).flatten();
    indices
        .filter(move |&index| values[index] != values[index - 1])
        .map(move |index| (index * places).div_ceil(values.len()))
}

/// The nearest power of `step`.
fn rounded(value: f64, step: f64) -> f64 {
    if (value - 1.0).abs() < (step - 1.0) / 4.0 {
        1.0
    } else {
        step.powi((libm::log(value) / libm::log(step)).round() as i32)
    }
}

/// The indices of each run of values that are alike.
fn runs<T>(values: &[T], is_alike: impl FnMut(&T, &T) -> bool) -> impl Iterator<Item = Range<usize>> {
    values.chunk_by(is_alike).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    })
}
