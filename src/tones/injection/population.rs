//! A random population of tones, which measures what share comes back at each strength.
//!
//! The tones are dealt to a few strengths in turn. Each draws its drift, bend and width, and then a place where the search
//! cannot take it and the others for one transmitter. Tones may cross each other, if they do so quickly.

use std::ops::{Range, RangeInclusive};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::scope::Scope;
use super::tone::InjectedTone;
use crate::error::{InputError, Setting};
use crate::sky::Track;
use crate::tones::tone::Searched;

/// By default there are this many strengths, from the first to the second of these times the search's limit.
const USUAL_STEPS: usize = 7;
const USUAL_STRENGTHS: [f64; 2] = [0.5, 2.0];
/// By default there are this many tones, but no more than one for every so many bins of the band.
const USUAL_COUNT: usize = 140;
const USUAL_BINS_EACH: f64 = 500.0;
/// A tone loses some of its power wherever it crosses another. With fewer bins than this for each, that shows in the shares.
const DENSE_BINS_EACH: f64 = 250.0;
/// A tone is tried in this many places before the band counts as full.
const TRIES: usize = 1000;

/// Two tones are clear of each other at this many bins, beside their widths and their drift in one spectrum.
const CLEAR_BINS: f64 = 12.0;
/// Two tones that cross are clear again after at most this share of an integration.
const CROSSING_SHARE: f64 = 0.125;
/// Tracks may be taken for parallel if they part by fewer bins than this in an integration, and spacings for equal if they
/// differ by fewer. Both are beside the tones' widths.
const ALIKE_BINS: f64 = 3.0;

/// A population to add. Each tone's drift, bend and width are drawn evenly from their ranges.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PopulationRequest {
    pub count: Option<usize>,
    /// The weakest and the strongest, which are above 0. By default they lie around the search's limit.
    pub cn0_hz: Option<RangeInclusive<f64>>,
    /// How many strengths there are. Each is the same factor above the one before it.
    pub steps: Option<usize>,
    /// The drifts half-way through an integration. By default they are all that the search reports.
    pub drift_hz_per_s: Option<RangeInclusive<f64>>,
    pub bend_hz_per_s2: RangeInclusive<f64>,
    pub width_hz: RangeInclusive<f64>,
    pub seed: u64,
}

impl Default for PopulationRequest {
    fn default() -> Self {
        Self {
            count: None,
            cn0_hz: None,
            steps: None,
            drift_hz_per_s: None,
            bend_hz_per_s2: 0.0..=0.0,
            width_hz: 0.0..=0.0,
            seed: 0,
        }
    }
}

/// Draws the tones of one population.
struct Sampler<'a> {
    request: &'a PopulationRequest,
    scope: &'a Scope,
    /// The whole time that is searched.
    times_s: Range<f64>,
    /// For each band of the coverage, the hertz times the seconds of all up to its end.
    areas: Vec<f64>,
    random: ChaCha8Rng,
}

/// Adds a population to these tones, and keeps it clear of them.
pub(super) fn add(
    request: &PopulationRequest,
    scope: &Scope,
    tones: &mut Vec<InjectedTone>,
) -> Result<(), InputError> {
    let strengths = strengths(request, scope);
    let count = request.count.unwrap_or_else(|| usual_count(scope, strengths.len()));
    let mut sampler = Sampler::new(request, scope);
    for (index, &cn0_hz) in strengths.iter().cycle().take(count).enumerate() {
        match sampler.tone_clear_of(tones, cn0_hz) {
            Some(tone) => tones.push(tone),
            None if request.count.is_none() && index >= strengths.len() => break,
            None => {
                return Err(Setting::Injection.error(format!(
                    "only {index} of {count} tones fit into the band without looking like parts of one transmitter: \
                     give a lower count, or a wider range of drifts"
                )));
            }
        }
    }
    Ok(())
}

/// The strengths, from the weakest up.
fn strengths(request: &PopulationRequest, scope: &Scope) -> Vec<f64> {
    let usual_hz = USUAL_STRENGTHS.map(|factor| factor * scope.faintest_cn0_hz);
    let [low_hz, high_hz] = request.cn0_hz.as_ref().map_or(usual_hz, |range| [*range.start(), *range.end()]);
    let steps = request.steps.unwrap_or(USUAL_STEPS).min(request.count.unwrap_or(usize::MAX));
    if low_hz == high_hz || steps < 2 {
        return vec![(low_hz * high_hz).sqrt()];
    }
    // The standard library's powers may differ from one machine of a cluster to another.
    let strength = |step: usize| low_hz * libm::pow(high_hz / low_hz, step as f64 / (steps - 1) as f64);
    (0..steps - 1).map(strength).chain([high_hz]).collect()
}

/// It is the same for every strength.
fn usual_count(scope: &Scope, steps: usize) -> usize {
    let room = (bins(scope) / USUAL_BINS_EACH) as usize;
    (USUAL_COUNT.min(room) / steps).max(1) * steps
}

/// A warning, if the population among these tones is so dense that it measures too low a share.
pub(in crate::tones) fn density_warning(tones: &[InjectedTone], scope: &Scope) -> Option<String> {
    let count = tones.iter().filter(|tone| tone.is_in_population).count();
    let most = ((bins(scope) / DENSE_BINS_EACH) as usize).max(1);
    (count > most).then(|| {
        format!(
            "{count} injected tones may hide each other where they cross, so that too few come back. This band has room \
             for {most}: for more, repeat the search with other seeds"
        )
    })
}

/// The bins of the first integration.
fn bins(scope: &Scope) -> f64 {
    let first_s = &scope.coverage[0].times_s;
    let first_bands = scope.coverage.iter().take_while(|band| band.times_s == *first_s);
    first_bands.map(width_hz).sum::<f64>() / scope.bin_hz
}

fn width_hz(band: &Searched) -> f64 {
    band.frequencies_hz.end() - band.frequencies_hz.start()
}

impl<'a> Sampler<'a> {
    fn new(request: &'a PopulationRequest, scope: &'a Scope) -> Self {
        let mut area = 0.0;
        let mut areas = Vec::new();
        for band in &scope.coverage {
            area += width_hz(band) * (band.times_s.end - band.times_s.start);
            areas.push(area);
        }
        let random = ChaCha8Rng::seed_from_u64(request.seed);
        Self { request, scope, times_s: scope.times_s(), areas, random }
    }

    /// A tone of this strength, unless no room is found for it among the others.
    fn tone_clear_of(&mut self, others: &[InjectedTone], cn0_hz: f64) -> Option<InjectedTone> {
        // These stay the same through all tries, or slow and narrow tones would find room more often.
        let drift_hz_per_s = self.drift_hz_per_s();
        let bend_hz_per_s2 = self.within(&self.request.bend_hz_per_s2);
        let width_hz = self.within(&self.request.width_hz);
        for _ in 0..TRIES {
            let band = self.band();
            let middle_s = band.times_s.start.midpoint(band.times_s.end);
            let track = Track::through(0.0, middle_s, drift_hz_per_s);
            let mut tone = InjectedTone { track, bend_hz_per_s2, width_hz, cn0_hz, is_in_population: true };
            tone.track.frequency = self.within(&room_hz(&tone, band));
            let is_masked = self.scope.masks_hz.iter().any(|mask| tone.is_in(mask, &band.times_s));
            let tone = tone.counted_from(0.0);
            if !is_masked
                && !others.iter().any(|other| self.run_together(&tone, other))
                && !self.is_evenly_spaced(&tone, others, middle_s)
            {
                return Some(tone);
            }
        }
        None
    }

    fn within(&mut self, range: &RangeInclusive<f64>) -> f64 {
        let share = (self.random.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        range.start() + (range.end() - range.start()) * share
    }

    fn drift_hz_per_s(&mut self) -> f64 {
        if let Some(range) = &self.request.drift_hz_per_s {
            return self.within(range);
        }
        let speed = self.within(&self.scope.drifts_hz_per_s);
        if self.random.next_u32().is_multiple_of(2) { speed } else { -speed }
    }

    /// A band in one integration. A larger one is likelier.
    fn band(&mut self) -> &'a Searched {
        let last = self.areas.len() - 1;
        let area = self.within(&(0.0..=self.areas[last]));
        &self.scope.coverage[self.areas.partition_point(|&end| end < area).min(last)]
    }

    /// Whether two tones are ever close to each other while they part only slowly.
    fn run_together(&self, a: &InjectedTone, b: &InjectedTone) -> bool {
        let Scope { bin_hz, integration_s, .. } = *self.scope;
        let smear_hz = a.track.drift.abs().max(b.track.drift.abs()) / bin_hz;
        let clear_hz = CLEAR_BINS * bin_hz + a.width_hz + b.width_hz + smear_hz;
        let slow_hz_per_s = 2.0 * clear_hz / (CROSSING_SHARE * integration_s);

        // The difference between two parabolas is a parabola too.
        let drift = a.drift_at(0.0) - b.drift_at(0.0);
        let bend = a.bend_hz_per_s2 - b.bend_hz_per_s2;
        let track = Track::starting_at(a.hz_at(0.0) - b.hz_at(0.0), drift);
        let difference = InjectedTone { track, bend_hz_per_s2: bend, ..*a };
        let mut slow_s = self.times_s.clone();
        if bend != 0.0 {
            let parallel_s = -drift / bend;
            let reach_s = slow_hz_per_s / bend.abs();
            slow_s = slow_s.start.max(parallel_s - reach_s)..slow_s.end.min(parallel_s + reach_s);
        } else if drift.abs() > slow_hz_per_s {
            return false;
        }
        let [low_hz, high_hz] = difference.swept_hz(&slow_s);
        !slow_s.is_empty() && low_hz <= clear_hz && high_hz >= -clear_hz
    }

    /// Whether a tone would be one of three parallel lines at one spacing. Sidebands and combs both have such lines.
    fn is_evenly_spaced(&self, tone: &InjectedTone, others: &[InjectedTone], time_s: f64) -> bool {
        let alike_hz = ALIKE_BINS * self.scope.bin_hz + self.request.width_hz.end();
        let is_parallel = |other: &&InjectedTone| {
            (other.drift_at(time_s) - tone.drift_at(time_s)).abs() * self.scope.integration_s < alike_hz
        };
        let above_hz = |other: &InjectedTone| other.hz_at(time_s) - tone.hz_at(time_s);
        let mut offsets_hz = Vec::from_iter(others.iter().filter(is_parallel).map(above_hz));
        offsets_hz.sort_by(f64::total_cmp);
        let has_line_at = |wanted_hz: f64| {
            let next = offsets_hz.partition_point(|&offset_hz| offset_hz < wanted_hz - alike_hz);
            offsets_hz.get(next).is_some_and(|&offset_hz| offset_hz <= wanted_hz + alike_hz)
        };
        offsets_hz.iter().any(|&offset_hz| has_line_at(-offset_hz) || has_line_at(2.0 * offset_hz))
    }
}

/// The frequencies that a tone may have half-way through an integration, so that it stays in the band all through that.
/// The tone is given at 0 Hz. One that would sweep over most of the band may be anywhere in it.
fn room_hz(tone: &InjectedTone, band: &Searched) -> RangeInclusive<f64> {
    let [low_hz, high_hz] = tone.swept_hz(&band.times_s);
    if high_hz - low_hz > width_hz(band) / 2.0 {
        return band.frequencies_hz.clone();
    }
    band.frequencies_hz.start() - low_hz..=band.frequencies_hz.end() - high_hz
}

#[cfg(test)]
mod tests {
    use super::*;

    const MASK_HZ: RangeInclusive<f64> = 2000.0..=4000.0;

    /// Two bands of 10 kHz, in one integration of 300 s.
    fn scope() -> Scope {
        let band = |low_hz: f64| Searched { frequencies_hz: low_hz..=low_hz + 1e4, times_s: 0.0..300.0 };
        Scope {
            center_hz: 0.0,
            coverage: vec![band(0.0), band(5e4)],
            masks_hz: vec![MASK_HZ],
            drifts_hz_per_s: 1.0..=4.0,
            bin_hz: 0.25,
            integration_s: 300.0,
            faintest_cn0_hz: 0.4,
        }
    }

    fn drawn(request: &PopulationRequest) -> Result<Vec<InjectedTone>, InputError> {
        let mut tones = Vec::new();
        add(request, &scope(), &mut tones)?;
        Ok(tones)
    }

    #[test]
    fn by_default_it_surrounds_the_limit_in_all_that_is_searched() {
        let tones = drawn(&PopulationRequest::default()).unwrap();
        let count = |passes: &dyn Fn(&InjectedTone) -> bool| tones.iter().filter(|tone| passes(tone)).count();
        assert_eq!(tones.len(), 140);
        for cn0_hz in [0.2, 0.4, 0.8] {
            assert_eq!(count(&|tone| (tone.cn0_hz - cn0_hz).abs() < 1e-9), 20);
        }
        let stays_in = |tone: &InjectedTone, band: &Searched| {
            tone.swept_hz(&band.times_s).iter().all(|hz| band.frequencies_hz.contains(hz))
        };
        let [low, high] = [0, 1].map(|band| count(&|tone| stays_in(tone, &scope().coverage[band])));
        assert!(low + high == 140 && low > 40 && high > 40, "{low} and {high}");
        assert_eq!(count(&|tone| MASK_HZ.contains(&tone.hz_at(150.0))), 0);
        assert_eq!(count(&|tone| (1.0..=4.0).contains(&tone.track.drift.abs())), 140);
        assert!((50..90).contains(&count(&|tone| tone.track.drift < 0.0)));
    }

    #[test]
    fn the_seed_alone_decides_it() {
        let with_seed = |seed| drawn(&PopulationRequest { seed, ..PopulationRequest::default() }).unwrap();
        assert_eq!(with_seed(1), with_seed(1));
        assert_ne!(with_seed(1), with_seed(2));
    }

    #[test]
    fn no_two_bent_tones_stay_together() {
        let request = PopulationRequest {
            count: Some(200),
            drift_hz_per_s: Some(-0.5..=0.5),
            bend_hz_per_s2: -0.01..=0.01,
            ..PopulationRequest::default()
        };
        let tones = drawn(&request).unwrap();
        for (index, a) in tones.iter().enumerate() {
            for b in &tones[..index] {
                let is_close = |&time_s: &u32| (a.hz_at(time_s.into()) - b.hz_at(time_s.into())).abs() < 3.0;
                // Two parabolas may cross twice, each time for an eighth of the integration.
                assert!((0..300).filter(is_close).count() <= 76, "{a:?} and {b:?}");
            }
        }
    }

    #[test]
    fn no_three_parallel_tones_are_evenly_spaced_and_too_many_are_refused() {
        let steady = |count| PopulationRequest {
            count: Some(count),
            drift_hz_per_s: Some(0.0..=0.0),
            ..PopulationRequest::default()
        };
        let mut all_hz = Vec::from_iter(drawn(&steady(100)).unwrap().iter().map(|tone| tone.hz_at(0.0)));
        all_hz.sort_by(f64::total_cmp);
        for (index, middle_hz) in all_hz.iter().enumerate() {
            for low_hz in &all_hz[..index] {
                let mirrored_hz = 2.0 * middle_hz - low_hz;
                assert!(all_hz.iter().all(|hz| (hz - mirrored_hz).abs() > 0.7));
            }
        }
        assert!(drawn(&steady(1000)).unwrap_err().cause.contains("of 1000 tones fit"));
    }
}
