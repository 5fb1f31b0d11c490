//! Parses the value of `multibeam tones --inject`.

use std::ops::RangeInclusive;

use crate::cli::values;
use crate::tones::{InjectionRequest, PopulationRequest, ToneRequest};

pub const HELP: &str = "\
Add tones to the samples as they are read, and say which come back; may be given many times

tone is one tone:
  offset  Hz above the centre, at the first sample [default: spread over the band]
  drift   Hz/s, at the first sample
  bend    how fast the drift changes, in Hz/s²
  width   of the line, in Hz
  cn0     its power over that of the noise in 1 Hz [default: twice the limit]

tones is a random population, which gives the share that comes back at each strength. A range is LOW..HIGH, or one number:
  count   up to 1000 [default: 140, or fewer in a narrow band]
  cn0     a range [default: from half to twice the limit]
  steps   how many strengths that range has [default: 7]
  drift   a range [default: all that are searched]
  bend    a range
  width   a range
  seed    another one gives other tones

For example: --inject tone:offset=-12000,drift=0.3,cn0=0.5
         or: --inject tones:count=200,cn0=0.2..2,drift=-1..1,width=0..2";

/// Each tone costs a pass over its subband's samples, and is compared with every other tone and every hit.
const MAX_COUNT: usize = 1000;
const MAX_STEPS: usize = 50;
const OFFSETS_HZ: RangeInclusive<f64> = -1e12..=1e12;
const DRIFTS_HZ_PER_S: RangeInclusive<f64> = -1e9..=1e9;
const BENDS_HZ_PER_S2: RangeInclusive<f64> = -1e3..=1e3;
const WIDTHS_HZ: RangeInclusive<f64> = 0.0..=1e3;
const STRONGEST_CN0_HZ: f64 = 1e8;
/// A population's strengths are spaced by a factor, so they cannot start at 0.
const WEAKEST_STEP_CN0_HZ: f64 = 1e-6;

/// One `NAME=VALUE`.
struct NamedValue<'a> {
    name: &'a str,
    value: &'a str,
}

pub fn parse(text: &str) -> Result<InjectionRequest, String> {
    let (kind, rest) = text.split_once(':').unwrap_or((text, ""));
    let settings = rest.split_terminator(',').map(NamedValue::parse).collect::<Result<Vec<_>, _>>()?;
    match kind {
        "tone" => tone(&settings).map(InjectionRequest::Tone),
        "tones" => population(&settings).map(InjectionRequest::Population),
        _ => Err("it must be a tone, or tones for a population".to_owned()),
    }
}

fn tone(settings: &[NamedValue]) -> Result<ToneRequest, String> {
    let mut request = ToneRequest::default();
    for setting in settings {
        match setting.name {
            "offset" => request.offset_hz = Some(setting.number(OFFSETS_HZ)?),
            "drift" => request.drift_hz_per_s = setting.number(DRIFTS_HZ_PER_S)?,
            "bend" => request.bend_hz_per_s2 = setting.number(BENDS_HZ_PER_S2)?,
            "width" => request.width_hz = setting.number(WIDTHS_HZ)?,
            "cn0" => request.cn0_hz = Some(setting.number(0.0..=STRONGEST_CN0_HZ)?),
            other => return Err(format!("{other:?} is none of offset, drift, bend, width and cn0")),
        }
    }
    Ok(request)
}

fn population(settings: &[NamedValue]) -> Result<PopulationRequest, String> {
    let mut request = PopulationRequest::default();
    for setting in settings {
        match setting.name {
            "count" => request.count = Some(setting.count(MAX_COUNT)?),
            "cn0" => request.cn0_hz = Some(setting.range(WEAKEST_STEP_CN0_HZ..=STRONGEST_CN0_HZ)?),
            "steps" => request.steps = Some(setting.count(MAX_STEPS)?),
            "drift" => request.drift_hz_per_s = Some(setting.range(DRIFTS_HZ_PER_S)?),
            "bend" => request.bend_hz_per_s2 = setting.range(BENDS_HZ_PER_S2)?,
            "width" => request.width_hz = setting.range(WIDTHS_HZ)?,
            "seed" => {
                request.seed = setting.value.parse().map_err(|_| "seed must be a whole number from 0 up")?
            }
            other => {
                return Err(format!("{other:?} is none of count, cn0, steps, drift, bend, width and seed"));
            }
        }
    }
    Ok(request)
}

impl<'a> NamedValue<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or_else(|| format!("{text:?} is not NAME=VALUE"))?;
        Ok(Self { name, value })
    }

    fn count(&self, most: usize) -> Result<usize, String> {
        let count = self.value.parse().ok().filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| format!("{} must be a whole number from 1 to {most}", self.name))
    }

    fn number(&self, allowed: RangeInclusive<f64>) -> Result<f64, String> {
        let number = values::finite(self.value).map_err(|_| format!("{:?} is not a number", self.value))?;
        self.check(number, &allowed)?;
        Ok(number)
    }

    fn range(&self, allowed: RangeInclusive<f64>) -> Result<RangeInclusive<f64>, String> {
        let Self { name, value } = self;
        let [low, high] =
            ends(value).ok_or_else(|| format!("{name} must be a number or LOW..HIGH, and not {value:?}"))?;
        self.check(low, &allowed)?;
        self.check(high, &allowed)?;
        if low > high {
            return Err(format!("{name} must have its lower end first"));
        }
        Ok(low..=high)
    }

    fn check(&self, number: f64, allowed: &RangeInclusive<f64>) -> Result<(), String> {
        if allowed.contains(&number) {
            return Ok(());
        }
        Err(format!("{} must be from {} to {}", self.name, allowed.start(), allowed.end()))
    }
}

/// The ends of `LOW..HIGH`, of `LOW-HIGH` as other flags write a range, or of one number.
fn ends(text: &str) -> Option<[f64; 2]> {
    let numbers = |low: &str, high: &str| Some([values::finite(low).ok()?, values::finite(high).ok()?]);
    if let Some((low, high)) = text.split_once("..") {
        return numbers(low, high);
    }
    // A dash may also be the sign of either end or of its exponent.
    let at_dash = |(at, _): (usize, &str)| numbers(&text[..at], &text[at + 1..]);
    numbers(text, text).or_else(|| text.match_indices('-').find_map(at_dash))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_may_have_signs_and_exponents_whichever_way_it_is_written() {
        for text in ["-2e-3..-1e-3", "-2e-3--1e-3", "-0.002--0.001"] {
            assert_eq!(ends(text), Some([-0.002, -0.001]), "{text}");
        }
        assert_eq!([ends("-1-1"), ends("-1e-3")], [Some([-1.0, 1.0]), Some([-0.001; 2])]);
        assert!(["", "-", "1..", "1-2-3", "nan", "0..inf"].into_iter().all(|text| ends(text).is_none()));
    }
}
