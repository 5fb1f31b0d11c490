//! A workunit's plan, described for people.

use serde::Serialize;

use super::search_plan::Plan;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::formats::survey::Survey;
use crate::formats::workunit::Workunit;

/// What a workunit holds and what its search will do.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PlanSummary {
    /// The name in the header.
    pub name: String,
    /// How many complex samples the workunit holds.
    pub samples: usize,
    /// The bits in each sample, counting its real and imaginary parts together.
    pub bits_per_sample: usize,
    /// The sample rate, which is also the bandwidth.
    pub sample_rate_hz: f64,
    /// The frequency of bin 0.
    pub base_hz: f64,
    /// The time of the first sample.
    pub recorded_jd: f64,
    /// How far the beam moved.
    pub angle_range_degrees: f64,
    /// The beam's width at this frequency.
    pub beam_width_degrees: f64,
    /// Whether the beam moved at a rate that allows the Gaussian search.
    pub drift_scan: bool,
    /// The header's chirp limits.
    pub chirp_limits_hz_per_s: Vec<f64>,
    /// How many pairs of a chirp rate and an FFT length are searched.
    pub pairs: usize,
    /// A nominal count of the search's arithmetic operations.
    pub operations: f64,
    /// The survey that the header asks for.
    pub survey: Option<Survey>,
    /// The work at each FFT length.
    pub lengths: Vec<LengthSummary>,
}

/// The work at one FFT length.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct LengthSummary {
    /// The FFT length.
    pub fft_len: usize,
    /// How many chirp rates are tried at this length.
    pub pairs: usize,
    /// The kinds of signal that are sought at this length.
    pub searches: Vec<Kind>,
    /// How many windows each bin is cut into for triplets and pulses, or 0 if neither is sought.
    pub windows: usize,
    /// How many spectra a window holds, or 0 if there are no windows.
    pub window_length: usize,
    /// How many periods a window is folded at, or 0 if pulses are not sought.
    pub periods: usize,
}

impl Workunit {
    /// Plans the search without running it. Fails if the header defines no usable search.
    pub(crate) fn plan(&self) -> Result<PlanSummary, Error> {
        let plan = Plan::of(self)?;
        let header = &plan.header;
        Ok(PlanSummary {
            name: header.name.clone(),
            samples: header.sample_count,
            bits_per_sample: header.bits_per_sample,
            sample_rate_hz: header.band.sample_rate_hz,
            base_hz: header.band.base_hz,
            recorded_jd: header.recorded_jd,
            angle_range_degrees: header.angle_range_degrees,
            beam_width_degrees: header.beam_width_degrees,
            drift_scan: header.is_drift_scan(),
            chirp_limits_hz_per_s: header.chirp_limits_hz_per_s(),
            pairs: plan.pairs.len(),
            operations: (0..plan.pairs.len()).map(|pair| plan.operations(pair)).sum(),
            survey: header.survey.clone(),
            lengths: (0..plan.lengths.len()).map(|index| summarise(&plan, index)).collect(),
        })
    }
}

fn summarise(plan: &Plan, length_index: usize) -> LengthSummary {
    let length = &plan.lengths[length_index];
    let windows = (length.triplets || length.folds.is_some()).then_some(length.windows);
    LengthSummary {
        fft_len: length.length,
        pairs: plan.pairs.iter().filter(|pair| pair.length_index == length_index).count(),
        searches: Kind::ALL.into_iter().filter(|&kind| length.searches(kind)).collect(),
        windows: windows.map_or(0, |windows| windows.count()),
        window_length: windows.map_or(0, |windows| windows.length),
        periods: length.folds.as_ref().map_or(0, |folds| folds.period_count()),
    }
}
