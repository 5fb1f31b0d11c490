//! Makes searches of another program's tables of hits.
//!
//! A table gives no band, no threshold, no C/N0 and no false alarms, and none is made up for it. Its search is one for tones
//! that has no thresholds, and whose map has one piece that spans all frequencies and states no limit.

use std::path::Path;

use super::hit::{Hit, Measurement};
use super::search::{Band, Limits, Method, Scan, Search};
use crate::error::{Error, InputError};
use crate::formats::checksum::key_of;
use crate::formats::file;
use crate::formats::hit_table::{self, Heading, HitTable, Row};
use crate::formats::time::{MJD_ZERO_JD, SECONDS_PER_DAY};
use crate::sky::Track;

/// The usual threshold of these programs. A hit's strength is its SNR over this.
const USUAL_SNR: f64 = 10.0;
/// Older tables state neither their scan's length nor their range of drifts. These are Breakthrough Listen's usual ones.
const USUAL_DURATION_S: f64 = 300.0;
const USUAL_DRIFT_HZ_PER_S: f64 = 4.0;
/// No hit lies above this.
const HIGHEST_HZ: f64 = 1e15;
/// Programs round a pointing differently, so it is kept only to this many parts of an hour or a degree.
const POINTING_STEPS: f64 = 1e4;

impl Search {
    /// A search for each table in a file.
    pub(super) fn of_table_file(path: &Path) -> Result<Vec<Self>, Error> {
        Self::of_tables(path, &file::read(path)?).map_err(|error| error.in_file(path))
    }

    /// The same, given the file's bytes.
    pub(crate) fn of_tables(path: &Path, bytes: &[u8]) -> Result<Vec<Self>, InputError> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        Ok(hit_table::parse(&text)?.iter().map(|table| Self::of_table(path, table)).collect())
    }

    /// Whether it is another program's table of hits.
    pub fn is_table(&self) -> bool {
        self.method == Method::Tones && self.limits.thresholds.is_empty()
    }

    fn of_table(path: &Path, HitTable { heading, rows }: &HitTable) -> Self {
        let name = name(heading, path);
        let mut warnings = heading.warnings.clone();
        let duration_s = heading.duration_s.unwrap_or_else(|| {
            warnings.push(format!(
                "the table has no obs_length, so its scan is taken to last {USUAL_DURATION_S} s"
            ));
            USUAL_DURATION_S
        });
        let max_drift_hz_per_s = heading.max_drift_hz_per_s.unwrap_or_else(|| {
            let fastest =
                rows.iter().map(|row| row.drift_hz_per_s.abs()).fold(USUAL_DRIFT_HZ_PER_S, f64::max);
            warnings.push(format!(
                "the table has no max_drift_rate, so its search is taken to reach {fastest} Hz/s"
            ));
            fastest
        });
        let scan = scan(heading, &name).found_in(path);
        let hits = Vec::from_iter(rows.iter().map(|row| hit(row, heading, duration_s)));
        let figures = Vec::from_iter(rows.iter().map(|row| [row.start_hz, row.drift_hz_per_s, row.snr]));
        let content =
            serde_json::json!([name, scan, heading.bin_hz, duration_s, max_drift_hz_per_s, figures]);
        Self {
            key: key_of(content.to_string()),
            name,
            file: path.display().to_string(),
            method: Method::Tones,
            duration_s,
            path: scan.pointing.map(|pointing| [pointing; 2]),
            scan,
            map: vec![Band {
                low_hz: 0.0,
                high_hz: HIGHEST_HZ,
                start_s: 0.0,
                end_s: duration_s,
                faintest_cn0_hz: None,
            }],
            limits: Limits {
                bin_hz: heading.bin_hz,
                max_drift_hz_per_s,
                max_coarse_drift_hz_per_s: max_drift_hz_per_s,
                ..Limits::default()
            },
            warnings,
            hits,
            ..Self::default()
        }
    }
}

/// The name of the file that was searched, or else the table's own, without its folder and its ending.
fn name(heading: &Heading, path: &Path) -> String {
    let own = path.file_name().unwrap_or_default().to_string_lossy();
    let name = heading.file.as_deref().and_then(|file| file.rsplit(['/', '\\']).next()).unwrap_or(&own);
    let stem = [".h5", ".fil", ".dat"].into_iter().find_map(|ending| name.strip_suffix(ending));
    stem.unwrap_or(name).to_owned()
}

/// A telescope writes one scan as many files, each with a part of the band. So a scan is named for its source and its start, and
/// all its tables make one scan.
fn scan(heading: &Heading, table_name: &str) -> Scan {
    let name = match heading.source.as_ref().zip(heading.start_mjd) {
        Some((source, mjd)) => format!("{source}_{}_{:05.0}", mjd.trunc(), mjd.fract() * SECONDS_PER_DAY),
        None => table_name.to_owned(),
    };
    let rounded = |angle: f64| (angle * POINTING_STEPS).round() / POINTING_STEPS;
    Scan {
        name,
        target: heading.source.clone(),
        start_jd: heading.start_mjd.map(|mjd| MJD_ZERO_JD + mjd),
        pointing: heading.pointing.map(|pointing| pointing.map(rounded)),
        ..Scan::default()
    }
}

fn hit(row: &Row, heading: &Heading, duration_s: f64) -> Hit {
    let middle_s = duration_s / 2.0;
    let middle_hz = row.start_hz + row.drift_hz_per_s * middle_s;
    // A fast tone is smeared over several bins of each spectrum, and the table may give any of them.
    let width_hz = heading.bin_hz.max(row.drift_hz_per_s.abs() * heading.spectrum_s);
    Hit {
        measurement: Measurement::TableRow { start_hz: row.start_hz, snr: row.snr, width_hz },
        track: Track::through(middle_hz, middle_s, row.drift_hz_per_s),
        duration_s,
        bin_hz: heading.bin_hz,
        strength: row.snr / USUAL_SNR,
        is_best: false,
        is_also_best: false,
    }
}
