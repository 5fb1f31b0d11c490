//! The tones that `--inject` adds, and what became of them.

use crate::error::Setting;
use crate::synth::{Injection, Shape};
use crate::tones::InjectedTone;
use crate::{Error, Recording, Searched, Tone, ToneOptions};

/// Fills in the defaults. Fails if a tone would never be in the band.
pub fn tones(
    injections: &[Injection],
    recording: &Recording,
    options: &ToneOptions,
) -> Result<Vec<InjectedTone>, Error> {
    if injections.is_empty() {
        return Ok(Vec::new());
    }
    let all_shards = ToneOptions { shard: None, ..options.clone() };
    let (search, center_hz) = (recording.tones(&all_shards)?, recording.segments[0].center_hz.unwrap_or(0.0));
    let coverage = search.coverage();
    let (low_hz, high_hz) = coverage[0].frequencies_hz.clone().into_inner();
    let tone = |(index, injection): (usize, &Injection)| {
        let Injection { shape, offset_hz, drift_hz_per_s, cn0_hz, time_s, power, fft_len, period_s } =
            *injection;
        let spread_hz = low_hz + (high_hz - low_hz) * (index as f64 + 0.7) / (injections.len() + 1) as f64;
        let tone = InjectedTone {
            freq_hz: offset_hz.map_or(spread_hz, |hz| center_hz + hz),
            chirp_hz_per_s: drift_hz_per_s.unwrap_or(0.0),
            cn0_hz: cn0_hz.unwrap_or(2.0 * search.faintest_cn0_hz()),
        };
        let cause = if shape != Shape::Tone || time_s.or(power).or(period_s).is_some() || fft_len.is_some() {
            "must be a tone, with only an offset, a drift and a cn0".to_owned()
        } else if !(0.0..=1e8).contains(&tone.cn0_hz) {
            "its cn0 must be from 0 to 1e8".to_owned()
        } else if !is_covered(&tone, &coverage) {
            format!(
                "a tone from {} Hz at {} Hz/s is outside the band half-way through every integration",
                tone.freq_hz, tone.chirp_hz_per_s
            )
        } else {
            return Ok(tone);
        };
        Err(Setting::Injection.error(cause).in_file(&recording.files[0]))
    };
    injections.iter().enumerate().map(tone).collect()
}

pub fn is_covered(tone: &InjectedTone, searched: &[Searched]) -> bool {
    searched
        .iter()
        .any(|part| part.frequencies_hz.contains(&tone.hz_at(part.times_s.start.midpoint(part.times_s.end))))
}

/// The index of the hit that is this tone.
pub fn hit_of(tone: &InjectedTone, hits: &[Tone]) -> Option<usize> {
    hits.iter().position(|hit| hit.follows(tone))
}
