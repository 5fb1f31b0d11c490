//! Parsers for the values of flags.

use std::ops::RangeInclusive;
use std::time::Duration;

use regex_lite::Regex;

use crate::formats::origin::{self, Site};
use crate::formats::time;
use crate::tones::DISTANCE_UNITS;

type Parsed<T> = Result<T, &'static str>;

/// The alias makes clap parse the whole list as one value, where a plain `Vec` would mean a repeated flag.
pub type Numbers = Vec<usize>;

/// The highest number in a list such as `0-3,8`.
const MAX_LISTED: usize = 1 << 20;
/// The years 1900 to 2100. A number outside them is more likely a year, a Julian date or a Unix time.
const MJDS: RangeInclusive<f64> = 15_020.0..=88_069.0;

pub fn finite(text: &str) -> Parsed<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or("give a number, with a point for decimals")
}

pub fn non_negative(text: &str) -> Parsed<f64> {
    finite(text).ok().filter(|number| *number >= 0.0).ok_or("give a number from 0 up")
}

pub fn angle(text: &str, most: f64) -> Result<f64, String> {
    non_negative(text).ok().filter(|degrees| *degrees <= most).ok_or(format!("give degrees from 0 to {most}"))
}

pub fn two_numbers(text: &str) -> Parsed<[f64; 2]> {
    let (first, second) = text.split_once(',').ok_or("give two numbers, with a comma between them")?;
    Ok([finite(first)?, finite(second)?])
}

pub fn seconds(text: &str) -> Parsed<Duration> {
    Duration::try_from_secs_f64(non_negative(text)?).map_err(|_| "that is too long")
}

pub fn milliseconds(text: &str) -> Parsed<Duration> {
    let duration = seconds(text)? / 1000;
    if duration.is_zero() { Err("give a number above 0") } else { Ok(duration) }
}

/// A frequency such as `77500`, `77.5k` or `1420.4MHz`.
pub fn hertz(text: &str) -> Parsed<f64> {
    let text = text.trim().trim_end_matches("Hz");
    // Parsing with an exponent gives the nearest float to 1420400000 for 1420.4M. Multiplying would not.
    let scaled = |(prefix, exponent)| Some(format!("{}e{exponent}", text.strip_suffix(prefix)?.trim()));
    let plain = [('k', 3), ('M', 6), ('G', 9)].into_iter().find_map(scaled);
    non_negative(plain.as_deref().unwrap_or(text))
        .map_err(|_| "give a frequency such as 77500, 77.5k or 1420.4M")
}

pub fn hertz_range(text: &str) -> Parsed<RangeInclusive<f64>> {
    range(text, hertz)
}

pub fn seconds_range(text: &str) -> Parsed<RangeInclusive<f64>> {
    range(text, non_negative)
}

fn range(text: &str, end: fn(&str) -> Parsed<f64>) -> Parsed<RangeInclusive<f64>> {
    let (low, high) = text.split_once('-').ok_or("give a range as LOW-HIGH")?;
    let low = end(low)?;
    let high = end(high)?;
    if low < high { Ok(low..=high) } else { Err("give the lower end first") }
}

/// A distance such as `7.7pc` or `150 AU`, in metres.
pub fn distance_m(text: &str) -> Parsed<f64> {
    let text = text.trim().to_ascii_lowercase();
    let in_unit = |(unit, metres): (&str, f64)| Some(non_negative(text.strip_suffix(unit)?).ok()? * metres);
    DISTANCE_UNITS
        .into_iter()
        .find_map(in_unit)
        .ok_or("give a number with pc, kpc, ly, au or km, such as 7.7pc")
}

/// The numbers in a list such as `0-3,8`, sorted and without repeats.
pub fn numbers(text: &str) -> Parsed<Numbers> {
    let number = |text: &str| text.trim().parse().ok().filter(|&number: &usize| number <= MAX_LISTED);
    let mut numbers = std::collections::BTreeSet::new();
    for item in text.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        match (number(first), number(last)) {
            (Some(first), Some(last)) if first <= last => numbers.extend(first..=last),
            _ => return Err("give numbers and ranges with commas between them, such as 0-3,8"),
        }
    }
    Ok(numbers.into_iter().collect())
}

/// Parses `I/N`. Shard N is the same as shard 0, so that job arrays numbered from 0 and from 1 both cover
/// everything.
pub fn shard(text: &str) -> Parsed<(usize, usize)> {
    const ADVICE: &str = "give I/N, such as 3/8, with I at most N";
    let (index, count) = text.split_once('/').ok_or(ADVICE)?;
    let index: usize = index.parse().map_err(|_| ADVICE)?;
    let count: usize = count.parse().map_err(|_| ADVICE)?;
    if count == 0 || index > count {
        return Err(ADVICE);
    }
    Ok((index % count, count))
}

/// A telescope's name, or a latitude and a longitude with perhaps a height.
pub fn site(text: &str) -> Result<Site, String> {
    let numbers: Vec<f64> = text.split(',').map(finite).collect::<Parsed<_>>().unwrap_or_default();
    let place = match numbers[..] {
        [latitude_degrees, longitude_degrees, ref rest @ ..] if rest.len() <= 1 => {
            Site { latitude_degrees, longitude_degrees, height_m: rest.first().copied() }.checked()
        }
        _ => Site::of_telescope(text.trim()),
    };
    place.ok_or_else(|| {
        format!("give a place such as 38.43,-79.84,824, or one of {}", Site::telescopes().join(", "))
    })
}

/// A time in ISO 8601, or a modified Julian date.
pub fn time_jd(text: &str) -> Parsed<f64> {
    let text = text.trim();
    let mjd = finite(text.trim_start_matches("MJD")).ok().filter(|mjd| MJDS.contains(mjd));
    let jd = time::parse_jd(text).or(mjd.map(|mjd| time::MJD_ZERO_JD + mjd));
    jd.ok_or("give a time such as 2024-05-01T12:00:00Z, or an MJD such as 60431.5")
}

/// Right ascension in hours, and declination in degrees.
pub fn pointing(text: &str) -> Parsed<[f64; 2]> {
    const ADVICE: &str = "give hours and degrees, such as 5.59,-5.4 or 05:35:17,-05:23:28";
    let (ra, decl) = text.split_once(',').ok_or(ADVICE)?;
    let ra_hours = coordinate(ra, "h").ok_or(ADVICE)?;
    let decl_degrees = coordinate(decl, "d").ok_or(ADVICE)?;
    Ok([ra_hours, decl_degrees])
}

/// A plain number, or one with minutes and perhaps seconds: `-05:23:28`, `-05 23 28`, or with the unit `d`, `-5d23m28s`.
fn coordinate(text: &str, unit: &str) -> Option<f64> {
    // A printed catalogue has the typographer's minus.
    let text = text.trim().replace('−', "-");
    let pattern = format!(r"^([+-]?\d+)[: {unit}]([0-5]?\d)(?:(\.\d+)?m?|[: m]([0-5]?\d(?:\.\d*)?)s?)$");
    let Some(parts) = Regex::new(&pattern).expect("the pattern is valid").captures(&text) else {
        return finite(&text).ok();
    };
    let minute_decimals = parts.get(3).map_or("", |part| part.as_str());
    let seconds = parts.get(4).map_or("0", |part| part.as_str());
    origin::sexagesimal(&format!("{}:{}{minute_decimals}:{seconds}", &parts[1], &parts[2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequencies_take_prefixes_and_lists_take_ranges() {
        assert_eq!(hertz_range("77.5 kHz-1420.4M"), Ok(77500.0..=1_420_400_000.0));
        assert!(["1,5k", "5m", "-3", "inf"].into_iter().all(|text| hertz(text).is_err()));
        assert_eq!(numbers("8, 0-2,1"), Ok(vec![0, 1, 2, 8]));
        assert!(["3-1", "", "0-99999999"].into_iter().all(|text| numbers(text).is_err()));
    }
}
