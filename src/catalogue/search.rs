//! Scans, and the searches of them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::hit::{Hit, HitKind};
use crate::error::Error;
use crate::formats::checksum::key_of;
use crate::formats::file;
use crate::formats::origin::Site;
use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::astrometry::Velocities;
use crate::tones::{FluxScale, Zone};

/// One recording, or one workunit that `split` did not make. A fact is `None` if nobody has stated it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Scan {
    pub name: String,
    pub target: Option<String>,
    pub start_jd: Option<f64>,
    /// Right ascension in hours and declination in degrees, at the start.
    pub pointing: Option<[f64; 2]>,
    pub site: Option<Site>,
    /// The folder of its files. Only a scan with no start and no checksum has one, to tell it from others of its name.
    pub folder: Option<String>,
    /// The checksum of its samples. A stream has none, nor has a workunit from another splitter.
    #[serde(skip)]
    pub samples: Option<String>,
    /// A checksum of the rate, the centre and the format with which those were read.
    #[serde(skip)]
    pub tuning: Option<String>,
}

/// One result, one table of hits, or one tone search of a recording. Its times are counted from the scan's start.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Search {
    /// A checksum of the result, or of the recording and the options.
    pub key: String,
    pub scan: Scan,
    /// The name of the workunit or the recording.
    pub name: String,
    /// The path of the result or the recording.
    pub file: String,
    pub method: Method,
    pub ending: Ending,
    pub start_s: f64,
    pub duration_s: f64,
    /// It is empty if they are not known.
    pub polarisations: Vec<usize>,
    /// The pointing at its start and at its end. The second right ascension may lie outside 0 to 24 hours.
    pub path: Option<[[f64; 2]; 2]>,
    pub beam_width_degrees: Option<f64>,
    /// How faint a tone it would have found, in each band and time.
    pub map: Vec<Band>,
    pub zones: Vec<Zone>,
    pub limits: Limits,
    pub flux_scale: Option<FluxScale>,
    /// The lowest frequency and the sample rate of its workunit.
    pub subband_hz: Option<[f64; 2]>,
    /// The sample rate of the channel from which `split` cut that workunit.
    pub channel_rate_hz: Option<f64>,
    pub masks_hz: Vec<[f64; 2]>,
    pub warnings: Vec<String>,
    /// A tone search's settings, as JSON.
    pub settings: Option<String>,
    /// A tone search's progress, as JSON. It is read from a catalogue only on request.
    pub progress: Option<String>,
    pub hits: Vec<Hit>,
    /// The catalogue that it was read from, if its tones' waterfalls were left there.
    pub waterfalls_in: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    #[default]
    V8,
    Survey,
    Tones,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ending {
    #[default]
    Complete,
    /// It found more than it may list.
    Overflow,
    /// It was capped or interrupted.
    Partial,
}

/// One piece of a search's map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Band {
    pub low_hz: f64,
    pub high_hz: f64,
    pub start_s: f64,
    pub end_s: f64,
    /// It is `None` where no tone would have been found, and in the map of a table of hits, which states no limit.
    pub faintest_cn0_hz: Option<f64>,
}

/// How finely, how widely and how deeply a search looked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Limits {
    /// The width of its finest bins.
    pub bin_hz: f64,
    pub min_drift_hz_per_s: f64,
    pub max_drift_hz_per_s: f64,
    /// Version 8 goes further with bins that are at least four times as wide.
    pub max_coarse_drift_hz_per_s: f64,
    /// About the faintest steady tone that it would find. For a tone search, this is the median of its map.
    pub faintest_cn0_hz: f64,
    /// How many times that a line needs if its phase strays. It is present if tones were followed up.
    pub follow_up_gain: Option<f64>,
    /// The kinds that it looked for. The threshold of tones is a number of false alarms.
    pub thresholds: BTreeMap<HitKind, f64>,
}

/// A file that could not be read, or a workunit for which a BOINC project got no result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub name: String,
    pub cause: String,
}

/// A catalogue is read from other folders, so it keeps a file's whole path.
pub(crate) fn absolute(path: impl AsRef<Path>) -> String {
    std::path::absolute(&path).as_deref().unwrap_or(path.as_ref()).display().to_string()
}

impl Failure {
    /// The failure of the file that gave this error.
    pub fn of(path: &Path, error: &Error) -> Self {
        let cause = match error {
            Error::Invalid { field, cause, .. } => format!("{field}: {cause}"),
            Error::Read { source, .. } => source.to_string(),
            other => other.to_string(),
        };
        Self { name: absolute(path), cause }
    }
}

impl Scan {
    /// A text that differs if any fact does, or either checksum.
    pub fn key(&self) -> String {
        let checksums = [&self.samples, &self.tuning].into_iter().flatten();
        checksums.fold(self.facts(), |key, checksum| key + checksum)
    }

    /// Its facts, as JSON.
    pub fn facts(&self) -> String {
        serde_json::to_string(self).expect("a scan holds no map")
    }

    /// A text that stays the same when its facts are corrected, as far as that can be.
    pub fn identity(&self) -> String {
        let by_name = || key_of(serde_json::json!([self.name, self.start_jd]).to_string());
        self.samples.clone().unwrap_or_else(by_name)
    }

    /// These facts, with an earlier search's in the place of those that are not stated.
    pub fn completed_by(&self, earlier: &Self) -> Self {
        Self {
            target: self.target.clone().or_else(|| earlier.target.clone()),
            start_jd: self.start_jd.or(earlier.start_jd),
            pointing: self.pointing.or(earlier.pointing),
            site: self.site.or(earlier.site),
            tuning: self.tuning.clone().or_else(|| earlier.tuning.clone()),
            ..self.clone()
        }
    }

    /// Whether it reads the same samples with another rate, centre or format, so that all the earlier hits are wrong.
    pub fn retunes(&self, earlier: &Self) -> bool {
        self.tuning.as_ref().zip(earlier.tuning.as_ref()).is_some_and(|(own, others)| own != others)
    }

    pub fn jd_at(&self, time_s: f64) -> Option<f64> {
        self.start_jd.map(|start_jd| start_jd + time_s / SECONDS_PER_DAY)
    }

    /// Notes the folder of a file of this scan, if it is needed.
    pub(super) fn found_in(self, path: &Path) -> Self {
        if self.start_jd.is_some() || self.samples.is_some() || path == Path::new(file::IN_MEMORY) {
            return self;
        }
        let path = std::path::absolute(path).unwrap_or_default();
        Self { folder: path.parent().map(|folder| folder.display().to_string()), ..self }
    }
}

impl Search {
    /// The pieces of its map that it answers for.
    pub fn bands(&self) -> impl Iterator<Item = &Band> + Clone {
        self.map.iter().filter(|band| band.faintest_cn0_hz.is_some())
    }

    /// The pointings at two times, which may lie beyond its own.
    pub fn path_between(&self, times_s: [f64; 2]) -> Option<[[f64; 2]; 2]> {
        let [first, last] = self.path?;
        let pointing_at = |time_s: f64| {
            let share = (time_s - self.start_s) / self.duration_s.max(f64::MIN_POSITIVE);
            [0, 1].map(|axis| first[axis] + (last[axis] - first[axis]) * share)
        };
        Some(times_s.map(pointing_at))
    }

    /// Where the antenna pointed at a time.
    pub fn pointing_at(&self, time_s: f64) -> Option<[f64; 2]> {
        let time_s = time_s.min(self.start_s + self.duration_s).max(self.start_s);
        let [[ra_hours, decl_degrees], _] = self.path_between([time_s; 2])?;
        Some([ra_hours.rem_euclid(24.0), decl_degrees])
    }

    /// Where the antenna pointed when one of its hits was seen, if that is known.
    pub fn pointing_of(&self, hit: &Hit) -> Option<[f64; 2]> {
        let is_moving = self.path.is_some_and(|[first, last]| first != last);
        match hit.signal() {
            Some(signal) if is_moving => Some([signal.ra_hours, signal.decl_degrees]),
            _ => self.pointing_at(hit.middle_s()),
        }
    }

    /// What a hit's frequency at a time is multiplied by to take out the telescope's motion. That needs its site, time
    /// and pointing.
    pub fn doppler_factor(&self, hit: &Hit, time_s: f64, velocities: &mut Velocities) -> Option<f64> {
        velocities.doppler_factor(self.scan.site?, self.scan.jd_at(time_s)?, self.pointing_of(hit)?)
    }

    /// The hertz times the seconds that its bands cover.
    pub fn area(&self) -> f64 {
        self.bands().map(|band| (band.high_hz - band.low_hz) * (band.end_s - band.start_s)).sum()
    }

    /// Whether it has more to tell than an earlier copy of itself.
    pub fn improves_on(&self, earlier: &Self) -> bool {
        let gives_site = self.scan.site.is_some() && self.scan.site != earlier.scan.site;
        let corrects = gives_site
            || (self.scan.samples.is_some() && self.scan.completed_by(&earlier.scan) != earlier.scan);
        match (self.ending == Ending::Partial, earlier.ending == Ending::Partial) {
            (true, true) => self.area() > earlier.area() || (self.area() == earlier.area() && corrects),
            (false, false) => corrects,
            (false, true) => true,
            (true, false) => false,
        }
    }
}

impl Band {
    /// What is left of it without these frequencies.
    pub(super) fn without(self, gaps_hz: impl IntoIterator<Item = RangeInclusive<f64>>) -> Vec<Self> {
        let mut rest = self;
        let mut pieces = Vec::new();
        for gap in crate::band::ranges::joined(gaps_hz.into_iter().collect()) {
            pieces.push(Self { high_hz: rest.high_hz.min(*gap.start()), ..rest });
            rest.low_hz = rest.low_hz.max(*gap.end());
        }
        pieces.into_iter().chain([rest]).filter(|piece| piece.low_hz < piece.high_hz).collect()
    }
}
