//! Reports: the signals of many results, as a table or as a page with pictures. A report calls each signal
//! that it lists a *hit*.

mod barycentre;
mod hit_samples;
mod neighbours;
mod off_target;
mod page;
mod pictures;
mod plot;
mod table;
mod waterfall;
mod workunits;

use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::formats::origin::Site;
use crate::formats::result::{Outcome, SearchResult};
use crate::formats::signal::Signal;
use crate::formats::survey::Survey;
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::Header;
use crate::split::Sky;
use crate::v8::strength;
use barycentre::Velocities;
pub(crate) use page::PageOptions;

/// What a report needs of one result.
pub(crate) struct ResultFile {
    path: PathBuf,
    header: Header,
    site: Option<Site>,
    outcome: Outcome,
    survey: Option<Survey>,
    signals: Vec<Signal>,
    bests: Vec<Signal>,
}

pub(crate) struct Report<'a> {
    results: &'a [ResultFile],
    /// The hits of all the results, the strongest first.
    hits: Vec<Hit<'a>>,
}

struct Hit<'a> {
    result: &'a ResultFile,
    signal: &'a Signal,
    is_best: bool,
    /// The signal's detections, with those of the same source in other results.
    detections: Option<u64>,
    /// The signal's measure divided by the threshold of its kind, so 1 is just at the threshold.
    strength: f64,
    /// Whether the signal was also seen off target. `None` if there are no off-target results to compare
    /// with.
    is_off_target: Option<bool>,
    /// The frequency at which it was seen, without the telescope's motion. That needs its site, time and pointing.
    barycentric_freq_hz: Option<f64>,
}

impl ResultFile {
    /// `site` replaces the one that the result states.
    pub fn new(path: &Path, result: SearchResult, site: Option<Site>) -> Result<Self, Error> {
        let SearchResult { header, signals, bests, outcome, survey } = result;
        let site = site.or_else(|| Site::in_header(&header));
        let header = Header::parse(&header).map_err(|error| error.in_file(path))?;
        Ok(Self { path: path.to_owned(), header, site, outcome, survey, signals, bests })
    }

    fn hits(&self, with_bests: bool) -> impl Iterator<Item = Hit<'_>> {
        let bests = self.bests.iter().filter(move |best| with_bests && !self.signals.contains(best));
        let signals = self.signals.iter().map(|signal| (signal, false)).chain(bests.map(|best| (best, true)));
        signals.map(|(signal, is_best)| Hit {
            result: self,
            signal,
            is_best,
            detections: signal.detections,
            strength: strength::of_signal(&self.header, signal),
            is_off_target: None,
            barycentric_freq_hz: None,
        })
    }
}

impl<'a> Report<'a> {
    pub fn new(results: &'a [ResultFile], with_bests: bool) -> Self {
        let mut hits: Vec<Hit> = results.iter().flat_map(|result| result.hits(with_bests)).collect();
        hits.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        let (mut hits, mut velocities) = (neighbours::merge(hits), Velocities::default());
        for Hit { result, signal, barycentric_freq_hz, .. } in &mut hits {
            let site = result.site.filter(|_| !Sky::is_assumed(&result.header.track[0]));
            let direction = [signal.ra_hours, signal.decl_degrees];
            let factor = site.and_then(|site| velocities.doppler_factor(site, signal.time_jd, direction));
            *barycentric_freq_hz = factor.map(|factor| factor * signal.detection_freq_hz);
        }
        Self { results, hits }
    }

    pub fn len(&self) -> usize {
        self.hits.len()
    }
}

impl Hit<'_> {
    /// The hit's time, counted from its workunit's first sample.
    fn time_s(&self) -> f64 {
        (self.signal.time_jd - self.result.header.recorded_jd) * SECONDS_PER_DAY
    }

    fn bin_width_hz(&self) -> f64 {
        self.result.header.band.sample_rate_hz / self.signal.fft_len.max(1) as f64
    }
}
