//! Reads the facts that recording programs put in a file's name.

use std::path::Path;

use regex_lite::Regex;

use super::IqFormat;
use crate::formats::time;

/// Whether a file's name has this extension, in any case.
pub(super) fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

pub(crate) fn iq_format(path: &Path) -> Option<IqFormat> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    match name.rsplit_once('.')? {
        (_, "cfile") => Some(IqFormat::Cf32),
        (stem, "raw") if stem.starts_with("gqrx_") && stem.ends_with("_fc") => Some(IqFormat::Cf32),
        // Older versions of SatDump leave the `c` out.
        (stem, "f32" | "s16" | "s8" | "u8") if stem.contains("sps_") => {
            IqFormat::named(&format!("c{}", &name[stem.len() + 1..]))
        }
        (_, ending) => IqFormat::named(ending),
    }
}

/// What is stated in a name that Gqrx, SDR#, HDSDR, KiwiSDR, SDRangel, SDR++, SatDump or rtl_433 made.
#[derive(Default)]
pub(super) struct NameFacts {
    pub sample_rate_hz: Option<f64>,
    pub center_hz: Option<f64>,
    pub start_jd: Option<f64>,
    /// Whether the start is known to be in UTC, and not local time.
    pub is_utc: bool,
}

/// Patterns for a number, each with the power of ten that makes it hertz.
const CENTERS: [(&str, i32); 7] = [
    (r"^gqrx_\d{8}_\d{6}_(\d+)_\d+_fc", 0),
    (r"Z_(\d+)Hz", 0),
    (r"Z_(\d+(?:\.\d+)?)kHz", 3),
    (r"^\d{8}T\d{6}Z_(\d+)_", 0),
    (r"baseband_(\d+)Hz_", 0),
    (r"\dSPS_(\d+(?:\.\d+)?)Hz", 0),
    (r"_(\d+(?:\.\d+)?)M_\d+(?:\.\d+)?k[_.]", 6),
];
const RATES: [(&str, i32); 3] = [
    (r"^gqrx_\d{8}_\d{6}_\d+_(\d+)_fc", 0),
    (r"_(\d+(?:\.\d+)?)SPS_\d", 0),
    (r"\dM_(\d+(?:\.\d+)?)k[_.]", 3),
];
/// Patterns for a time, each with the template that makes it ISO 8601, and whether it is in UTC.
const STARTS: [(&str, &str, bool); 7] = [
    (r"^gqrx_(\d{8})_(\d{6})_", "${1}T$2", true),
    (r"(\d{8})[_T](\d{6})Z[_.]", "${1}T$2", true),
    (r"(\d{4}-\d\d-\d\d)T(\d\d)_(\d\d)_(\d\d)_(\d{3})", "${1}T$2:$3:$4.$5", true),
    (r"(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)-(\d\d)-(\d{3})_[\d.]+SPS_", "${1}T$2:$3:$4.$5", true),
    (r"(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)-(\d\d)_[\d.]+SPS_", "${1}T$2:$3:$4", true),
    (r"Hz_(\d\d)-(\d\d)-(\d\d)_(\d\d)-(\d\d)-(\d{4})", "$6-$5-${4}T$1:$2:$3", false),
    (r"(\d{8})[_T](\d{6})[_.]", "${1}T$2", false),
];

impl NameFacts {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let find = |pattern: &str| Regex::new(pattern).expect("the patterns are valid").captures(&name);
        // Parsing with an exponent gives the nearest float, and multiplying would not.
        let hertz = |(pattern, exponent)| format!("{}e{exponent}", &find(pattern)?[1]).parse().ok();
        let start = STARTS.into_iter().find_map(|(pattern, template, is_utc)| {
            let mut text = String::new();
            find(pattern)?.expand(template, &mut text);
            Some((time::parse_jd(&text)?, is_utc))
        });
        Self {
            sample_rate_hz: RATES.into_iter().find_map(hertz),
            center_hz: CENTERS.into_iter().find_map(hertz),
            start_jd: start.map(|(jd, _)| jd),
            is_utc: start.is_some_and(|(_, is_utc)| is_utc),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_programs_form_gives_its_frequency_and_time() {
        let names = [
            "gqrx_20000101_120000_77500_48000_fc.raw",
            "SDRSharp_20000101_120000Z_77500Hz_IQ.wav",
            "HDSDR_20000101_120000Z_77.5kHz_RF.wav",
            "20000101T120000Z_77500_site_iq.wav",
        ];
        for facts in names.map(|name| NameFacts::of(name.as_ref())) {
            assert_eq!((facts.center_hz, facts.start_jd), (Some(77500.0), Some(2_451_545.0)));
        }
        assert_eq!(NameFacts::of(names[0].as_ref()).sample_rate_hz, Some(48000.0));
    }
}
