//! Reads the facts that recording programs put in a file's name.

use std::path::Path;

use regex_lite::Regex;

use super::{Hints, IqFormat};
use crate::formats::time;

pub(crate) fn iq_format(path: &Path) -> Option<IqFormat> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    match name.rsplit_once('.')? {
        (_, "cfile") => Some(IqFormat::Cf32),
        (stem, "raw") if stem.starts_with("gqrx_") && stem.ends_with("_fc") => Some(IqFormat::Cf32),
        (_, ending) => IqFormat::named(ending),
    }
}

/// The rate, centre and start time in a name that Gqrx, SDR#, HDSDR or KiwiSDR made.
pub(super) fn hints(path: &Path) -> Hints {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let find = |pattern: &str| Regex::new(pattern).expect("the patterns are valid").captures(&name);
    let number = |pattern: &str| find(pattern)?[1].parse::<f64>().ok();
    let start = find(r"(\d{8})[_T](\d{6})Z?[_.]").map(|found| format!("{}T{}", &found[1], &found[2]));
    let centers_hz = [
        number(r"^gqrx_\d{8}_\d{6}_(\d+)_\d+_fc"),
        number(r"Z_(\d+)Hz"),
        number(r"Z_(\d+(?:\.\d+)?)kHz").map(|khz| 1e3 * khz),
        number(r"^\d{8}T\d{6}Z_(\d+)_"),
    ];
    Hints {
        sample_rate_hz: number(r"^gqrx_\d{8}_\d{6}_\d+_(\d+)_fc"),
        center_hz: centers_hz.into_iter().flatten().next(),
        start_jd: start.and_then(|text| time::parse_jd(&text)),
        ..Hints::default()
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
        for hints in names.map(|name| hints(name.as_ref())) {
            assert_eq!((hints.center_hz, hints.start_jd), (Some(77500.0), Some(2_451_545.0)));
        }
        assert_eq!(hints(names[0].as_ref()).sample_rate_hz, Some(48000.0));
    }
}
