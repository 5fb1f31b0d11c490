//! The value of `--mask`: a range of frequencies, or a file with one on each line.
//!
//! ```text
//! # Interference at our site
//! name,low (MHz),high (MHz)
//! GPS L1,1574.4,1576.4
//! 1420.001M - 1420.002M   the computer next door
//! ```

use std::ops::RangeInclusive;
use std::path::Path;

use regex_lite::Regex;

use super::values;
use crate::formats::file;

/// The alias makes clap parse all of a file's ranges as one value, where a plain `Vec` would mean a repeated flag.
pub type Masks = Vec<RangeInclusive<f64>>;

const NUMBER: &str = r"\d+(?:\.\d*)?(?:[eE][+-]?\d+)?";
const UNIT: &str = r"(?i:[kmg]?hz)|[kKMG]";
/// What a spreadsheet puts between its cells.
const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

pub fn parse(text: &str) -> Result<Masks, String> {
    match values::hertz_range(text) {
        Ok(range) => Ok(vec![range]),
        Err(_) if Path::new(text).exists() => read(Path::new(text)),
        Err(advice) => Err(format!("{advice}, or name a file of ranges; there is no file of this name")),
    }
}

fn read(path: &Path) -> Result<Masks, String> {
    let bytes = file::read(path).map_err(|error| format!("{:#}", anyhow::Error::from(error)))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut list = MaskList::new();
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        list.add_line(line).map_err(|advice| format!("line {number} is {line:.80?}: {advice}"))?;
    }
    if list.masks.is_empty() {
        return Err("the file lists no range, such as 1420.001M-1420.002M".to_owned());
    }
    Ok(list.masks)
}

/// The ranges in the lines so far.
struct MaskList {
    masks: Masks,
    /// The unit that a heading gives to bare numbers.
    heading_unit: Option<String>,
    /// Two frequencies, perhaps with words before them and after them.
    range: Regex,
    /// A unit, with any number that it belongs to.
    unit: Regex,
    number_with_unit: Regex,
    decimal_comma: Regex,
    /// A number whose comma could mark decimals or thousands.
    unclear_comma: Regex,
}

impl MaskList {
    fn new() -> Self {
        let pattern = |text: &str| Regex::new(text).expect("the pattern is valid");
        let frequency = format!(r"({NUMBER}) *({UNIT})?");
        let between = r"(?:\s*(?:[-–—,;|:]|to)\s*|\s+)";
        let first_cell = r"[^\d\s,;|.+-][^,;|\t]*[,;|\t]\s*";
        let words = r"(?:[^\d\s,;|.+-][^\s,;|]*\s+)+";
        let remark = r"[\s,;|]+[^\d\s,;|].*";
        Self {
            masks: Vec::new(),
            heading_unit: None,
            range: pattern(&format!(
                "^(?:{first_cell}|{words})??{frequency}{between}{frequency}(?:{remark})?$"
            )),
            unit: pattern(r"(?i)(\d\s*)?([kmg]?hz)"),
            number_with_unit: pattern(&format!(r"\d *(?:{UNIT})\b")),
            decimal_comma: pattern(r"(\d),(\d)"),
            unclear_comma: pattern(r"\b[1-9]\d{0,2},\d{3}(?:\D|$)"),
        }
    }

    fn add_line(&mut self, line: &str) -> Result<(), &'static str> {
        let content =
            line.split('#').next().unwrap_or_default().replace(['"', '\''], "").replace('\u{a0}', " ");
        let content =
            content.trim_matches(|letter: char| letter.is_whitespace() || DELIMITERS.contains(&letter));
        if let Some(range) = self.range_in(content)? {
            self.masks.push(range);
            return Ok(());
        }
        if self.masks.is_empty() && self.is_heading(line) {
            self.note_heading(line);
        } else if !content.is_empty() {
            return Err(
                "give two frequencies, such as 1420.001M-1420.002M, and put a # before anything else",
            );
        }
        Ok(())
    }

    /// Whether a line is a comment, or has nothing that could have been meant as a frequency.
    fn is_heading(&self, line: &str) -> bool {
        let is_number =
            |cell: &str| cell.trim_start_matches([' ', '"', '-', '+', '.']).starts_with(char::is_numeric);
        let has_frequency = line.split(DELIMITERS).any(is_number) || self.number_with_unit.is_match(line);
        line.trim_start_matches([' ', '\t', '"']).starts_with('#') || !has_frequency
    }

    /// Takes the unit from a line above the first range, if it has one that belongs to no number.
    fn note_heading(&mut self, line: &str) {
        if let Some(found) = self.unit.captures_iter(line).find(|found| found.get(1).is_none()) {
            self.heading_unit = Some(found[2].to_owned());
        }
    }

    fn range_in(&self, content: &str) -> Result<Option<RangeInclusive<f64>>, &'static str> {
        let mut content = content.to_owned();
        // Where commas mark the decimals, a spreadsheet puts something else between its cells.
        if content.contains([';', '\t']) {
            if self.unclear_comma.is_match(&content) {
                return Err(
                    "a comma there may mark decimals or thousands, so use a point for decimals, and nothing for thousands",
                );
            }
            content = self.decimal_comma.replace_all(&content, "$1.$2").into_owned();
        }
        let Some(found) = self.range.captures(&content) else { return Ok(None) };
        let unit = |group: usize| found.get(group).map(|unit| unit.as_str());
        let high_unit = unit(4).or(self.heading_unit.as_deref());
        // In `1420.1-1420.2 MHz`, the unit is that of both ends.
        let low_hz = hertz(&found[1], unit(2).or(high_unit))?;
        let high_hz = hertz(&found[3], high_unit)?;
        if low_hz < high_hz { Ok(Some(low_hz..=high_hz)) } else { Err("give the lower end first") }
    }
}

fn hertz(number: &str, unit: Option<&str>) -> Result<f64, &'static str> {
    let prefix = match unit.unwrap_or_default().to_ascii_lowercase().chars().next() {
        Some('k') => "k",
        Some('m') => "M",
        Some('g') => "G",
        _ => "",
    };
    // This spells out any exponent, because the prefix becomes one.
    let plain = values::non_negative(number)?;
    values::hertz(&format!("{plain}{prefix}"))
}
