//! Makes tones of what the caller asks to have injected.

use super::population::{self, PopulationRequest};
use super::scope::Scope;
use super::tone::InjectedTone;
use crate::error::{InputError, Setting};
use crate::sky::Track;

/// Something to add to the samples.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum InjectionRequest {
    Tone(ToneRequest),
    Population(PopulationRequest),
}

/// One tone to add.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ToneRequest {
    /// Its frequency at the first sample, above the recording's centre. By default the tones are spread over the band.
    pub offset_hz: Option<f64>,
    /// Its drift at the first sample.
    pub drift_hz_per_s: f64,
    pub bend_hz_per_s2: f64,
    pub width_hz: f64,
    /// By default it is twice the faintest that would be found.
    pub cn0_hz: Option<f64>,
}

/// The single tones in their order, and then the populations. Fails if a tone would never be in the band, or if a
/// population does not fit into it.
pub(in crate::tones) fn tones_for(
    requests: &[InjectionRequest],
    scope: &Scope,
) -> Result<Vec<InjectedTone>, InputError> {
    let mut singles = Vec::new();
    let mut populations = Vec::new();
    for request in requests {
        match request {
            InjectionRequest::Tone(single) => singles.push(single),
            InjectionRequest::Population(population) => populations.push(population),
        }
    }
    let mut tones = Vec::new();
    for (single, usual_hz) in singles.iter().zip(usual_frequencies_hz(&singles, scope)) {
        tones.push(single.tone(usual_hz, scope)?);
    }
    for request in populations {
        population::add(request, scope, &mut tones)?;
    }
    Ok(tones)
}

/// Where each tone starts if it has no offset.
///
/// Three parallel lines at one spacing are a carrier with its sidebands, and four are a comb. So from three on, each is
/// moved by up to a quarter of the spacing. The squares of whole numbers, times the golden ratio, never repeat a step.
fn usual_frequencies_hz(requests: &[&ToneRequest], scope: &Scope) -> Vec<f64> {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    let band_hz = &scope.coverage[0].frequencies_hz;
    let width_hz = band_hz.end() - band_hz.start();
    let is_uneven = requests.iter().filter(|request| request.offset_hz.is_none()).count() >= 3;
    let frequency_hz = |index: usize| {
        let index = index as f64;
        let shift = if is_uneven { 0.5 * (index * index * GOLDEN_RATIO).fract() - 0.25 } else { 0.0 };
        band_hz.start() + width_hz * (index + 0.7 + shift) / (requests.len() + 1) as f64
    };
    (0..requests.len()).map(frequency_hz).collect()
}

impl ToneRequest {
    fn tone(&self, usual_hz: f64, scope: &Scope) -> Result<InjectedTone, InputError> {
        let start_hz = self.offset_hz.map_or(usual_hz, |offset_hz| scope.center_hz + offset_hz);
        let drift = self.drift_hz_per_s;
        let tone = InjectedTone {
            track: Track::starting_at(start_hz, drift),
            bend_hz_per_s2: self.bend_hz_per_s2,
            width_hz: self.width_hz,
            cn0_hz: self.cn0_hz.unwrap_or(2.0 * scope.faintest_cn0_hz),
            is_in_population: false,
        };
        if !scope.coverage.iter().any(|band| tone.is_in(&band.frequencies_hz, &band.times_s)) {
            return Err(Setting::Injection.error(format!(
                "a tone from {start_hz} Hz at {drift} Hz/s is outside the band half-way through every integration"
            )));
        }
        Ok(tone)
    }
}
