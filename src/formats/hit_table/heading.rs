//! What the heading of a hit table says of its scan and its search.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{number_in, quoted};
use crate::error::InputError;
use crate::formats::origin::sexagesimal;

pub(super) const BIN_KEY: &str = "DELTAF(Hz)";
/// The value of one of these is the rest of its line.
const NAME_KEYS: [&str; 2] = ["File ID", "Source"];
/// The value of one of these is the next word.
const NUMBER_KEYS: [&str; 7] = ["MJD", "RA", "DEC", "DELTAT", BIN_KEY, "max_drift_rate", "obs_length"];
/// What programs write for a value that they lack.
const PLACEHOLDERS: [&str; 4] = ["", "n/a", "unknown", "None"];

/// A fact is `None` if the heading does not state it.
#[derive(Debug, PartialEq)]
pub(crate) struct Heading {
    /// The file that was searched.
    pub file: Option<String>,
    pub source: Option<String>,
    pub start_mjd: Option<f64>,
    /// Right ascension in hours, and declination in degrees.
    pub pointing: Option<[f64; 2]>,
    /// The time from one spectrum to the next.
    pub spectrum_s: f64,
    pub bin_hz: f64,
    pub max_drift_hz_per_s: Option<f64>,
    pub duration_s: Option<f64>,
    pub warnings: Vec<String>,
}

/// The text of each `key: value` in some lines of a heading.
#[derive(Default)]
pub(super) struct Fields<'a>(BTreeMap<&'static str, &'a str>);

impl<'a> Fields<'a> {
    /// `line` is what follows the `#`.
    pub fn of_line(line: &'a str) -> Self {
        let after = |text: &'a str, key: &str| text.strip_prefix(key)?.strip_prefix(':');
        if let Some(field) = NAME_KEYS.into_iter().find_map(|key| Some((key, after(line, key)?.trim()))) {
            return Self([field].into());
        }
        let mut fields = Self::default();
        let mut words = line.split_whitespace();
        while let Some(word) = words.next() {
            // Any other line is somebody's comment.
            let Some((key, rest)) = NUMBER_KEYS.into_iter().find_map(|key| Some((key, after(word, key)?)))
            else {
                if fields.is_empty() {
                    break;
                }
                continue;
            };
            let value = if rest.is_empty() { words.next().unwrap_or_default() } else { rest };
            fields.0.insert(key, value);
        }
        fields
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_any_of(&self, other: &Self) -> bool {
        other.0.keys().any(|key| self.0.contains_key(key))
    }

    pub fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn heading(&self) -> Result<Heading, InputError> {
        let required = |key, range| self.number(key, range)?.ok_or_else(|| InputError::new(key, "missing"));
        let bin_hz = required(BIN_KEY, -1e9..=1e9)?.abs();
        if bin_hz < 1e-6 {
            return Err(InputError::new(BIN_KEY, "is 0, but must be the width of a bin"));
        }
        let mut warnings = Vec::new();
        // Writers put 0 where they know no time, no place or no length.
        Ok(Heading {
            file: self.name("File ID"),
            source: self.name("Source"),
            start_mjd: self.number("MJD", 0.0..=1e6)?.filter(|&mjd| mjd > 0.0),
            pointing: self.pointing(&mut warnings).filter(|&pointing| pointing != [0.0; 2]),
            spectrum_s: required("DELTAT", 0.0..=1e7)?,
            bin_hz,
            max_drift_hz_per_s: self.number("max_drift_rate", -1e9..=1e9)?.map(f64::abs),
            duration_s: self.number("obs_length", 0.0..=1e7)?.filter(|&seconds| seconds >= 1e-6),
            warnings,
        })
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).copied().filter(|text| !PLACEHOLDERS.contains(text))
    }

    fn name(&self, key: &str) -> Option<String> {
        self.text(key).map(|text| text.replace(char::is_control, " "))
    }

    fn number(&self, key: &str, range: RangeInclusive<f64>) -> Result<Option<f64>, InputError> {
        let number = self.text(key).map(|text| number_in(text, range)).transpose();
        number.map_err(|cause| InputError::new(key, cause))
    }

    /// Scans can still be told apart by their sources' names, so a pointing that makes no sense is only a warning.
    fn pointing(&self, warnings: &mut Vec<String>) -> Option<[f64; 2]> {
        let ra = self.text("RA")?;
        let decl = self.text("DEC")?;
        let ra_hours = angle(ra, 'h').filter(|hours| (0.0..=24.0).contains(hours));
        let decl_degrees = angle(decl, 'd').filter(|degrees| degrees.abs() <= 90.0);
        let pointing = ra_hours.zip(decl_degrees).map(Into::into);
        if pointing.is_none() {
            warnings.push(format!(
                "RA {} and DEC {} are not hours and degrees, and are ignored",
                quoted(ra),
                quoted(decl)
            ));
        }
        pointing
    }
}

/// An angle such as `17h12m40.481s`, `17:12:40.481` or `17.211245`, whose whole units have this letter.
fn angle(text: &str, unit: char) -> Option<f64> {
    sexagesimal(text.trim_end_matches('s').replace([unit, 'm'], ":").trim_end_matches(':'))
}
