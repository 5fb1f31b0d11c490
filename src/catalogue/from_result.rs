//! Makes a search of a result.

use std::path::Path;

use super::hit::{Hit, Measurement, without_repeated_bests};
use super::search::{Band, Ending, Limits, Method, Scan, Search};
use crate::error::Error;
use crate::formats::checksum::key_of;
use crate::formats::file::IN_MEMORY;
use crate::formats::origin::Site;
use crate::formats::result::{Outcome, SearchResult};
use crate::formats::signal::{Kind, Signal};
use crate::formats::time::SECONDS_PER_DAY;
use crate::formats::workunit::header::Header;
use crate::formats::xml::Element;
use crate::sky::{ASSUMED_START_JD, Track};
use crate::v8::footprint::Footprint;
use crate::v8::strength;
use crate::v8::survey::MAX_OTHERS;

/// A damaged result's times are held to this, so that their sums stay finite.
const LONGEST_S: f64 = 1e18;

impl Search {
    /// Its figures are rounded as its file's would be, so that a catalogue knows the two for one search.
    pub fn of_result_in_memory(result: &SearchResult) -> Result<Self, Error> {
        Self::of_result(Path::new(IN_MEMORY), SearchResult::from_bytes(&result.to_bytes())?)
    }

    pub fn of_result(path: &Path, result: SearchResult) -> Result<Self, Error> {
        let SearchResult { header: element, signals, bests, outcome, survey } = result;
        let header = Header::parse(&element).map_err(|error| error.in_file(path))?;
        let content = serde_json::to_vec(&(element.to_string(), &signals, &bests, outcome, &survey));
        let scan = scan_of(&header, &element).found_in(path);
        let start_s = (header.recorded_jd - scan.start_jd.unwrap_or(ASSUMED_START_JD)) * SECONDS_PER_DAY;
        let band = &header.band;
        let whole_hz = band.base_hz..=band.base_hz + band.sample_rate_hz;
        let own_hz = band.own_hz.as_ref().unwrap_or(&whole_hz);
        let end_s = start_s + header.duration_s();
        let limits = limits(&header, survey.as_ref().map_or(0.0, |survey| survey.min_drift_hz_per_s));
        let faintest_cn0_hz = Some(limits.faintest_cn0_hz);
        let unmasked =
            Band { low_hz: *own_hz.start(), high_hz: *own_hz.end(), start_s, end_s, faintest_cn0_hz };
        let masks = survey.iter().flat_map(|survey| &survey.masks_hz);
        let ending = match outcome {
            Outcome::Complete if survey.is_none() || signals.len() < MAX_OTHERS => Ending::Complete,
            Outcome::Complete | Outcome::Overflow => Ending::Overflow,
            Outcome::Partial { .. } => Ending::Partial,
        };
        let reported = signals.into_iter().map(|signal| hit(&header, start_s, signal));
        let bests = bests.into_iter().map(|best| Hit { is_best: true, ..hit(&header, start_s, best) });
        Ok(Self {
            key: key_of(content.expect("a result holds no map")),
            name: header.name.clone(),
            file: path.display().to_string(),
            method: if survey.is_some() { Method::Survey } else { Method::V8 },
            ending,
            start_s,
            duration_s: header.duration_s(),
            polarisations: Vec::from_iter(SplitName::parse(&header.name).map(|name| name.polarisation)),
            path: scan.pointing.map(|_| path_of(&header)),
            beam_width_degrees: states_beam_width(&header, &element).then_some(header.beam_width_degrees),
            map: unmasked.without(masks.clone().cloned()),
            limits,
            subband_hz: Some([band.base_hz, band.sample_rate_hz]),
            channel_rate_hz: channel_rate_hz(&header, &element),
            masks_hz: masks.map(|mask| [*mask.start(), *mask.end()]).collect(),
            hits: without_repeated_bests(reported.chain(bests)),
            scan,
            ..Self::default()
        })
    }
}

fn hit(header: &Header, start_s: f64, signal: Signal) -> Hit {
    let Footprint { strength, track, .. } = Footprint::of(&signal, header);
    let middle_s = start_s + (signal.time_jd - header.recorded_jd) * SECONDS_PER_DAY;
    let middle_s = middle_s.clamp(-LONGEST_S, LONGEST_S);
    Hit {
        track: Track::through(signal.detection_freq_hz, middle_s, signal.chirp_hz_per_s),
        measurement: Measurement::Signal(signal),
        duration_s: (track.span_s[1] - track.span_s[0]).max(track.spectrum_s).min(LONGEST_S),
        bin_hz: track.spectrum_s.recip(),
        strength,
        is_best: false,
        is_also_best: false,
    }
}

/// `split` gives each subband an equal share of its channel as its own range, and as many of the splitter's bins.
fn channel_rate_hz(header: &Header, element: &Element) -> Option<f64> {
    let own_hz = header.band.own_hz.as_ref()?;
    let subbands = number(child(element, "splitter_cfg"), "fft_len")? / header.band.channels as f64;
    Some(subbands * (own_hz.end() - own_hz.start())).filter(|rate_hz| rate_hz.is_normal() && *rate_hz > 0.0)
}

fn states_beam_width(header: &Header, element: &Element) -> bool {
    let data = child(element, "data_desc");
    if text(data, "scan_name").is_some() {
        return text(data, "scan_beam_width").is_some();
    }
    // In a workunit from `split` that names no scan, a beam of exactly 1° was only assumed.
    let is_from_split = SplitName::parse(&header.name).is_some();
    !is_from_split || number(child(element, "receiver_cfg"), "beam_width") != Some(1.0)
}

fn scan_of(header: &Header, element: &Element) -> Scan {
    let data = child(element, "data_desc");
    let first = header.track[0];
    let facts = Scan { target: text(data, "target"), site: Site::in_header(element), ..Scan::default() };
    if let Some(name) = text(data, "scan_name") {
        let pointing = number(data, "scan_ra").zip(number(data, "scan_dec")).map(Into::into);
        let [samples, tuning] = ["scan_samples", "scan_tuning"].map(|tag| text(data, tag));
        return Scan { name, start_jd: number(data, "scan_start_jd"), pointing, samples, tuning, ..facts };
    }
    Scan {
        name: SplitName::parse(&header.name).map_or(header.name.as_str(), |name| name.stem).to_owned(),
        start_jd: Some(header.recorded_jd)
            .filter(|jd| !(ASSUMED_START_JD..ASSUMED_START_JD + 1.0).contains(jd)),
        pointing: Some([first.ra_hours, first.decl_degrees]).filter(|&pointing| pointing != [0.0; 2]),
        ..facts
    }
}

/// A name that `split` gave: STEM.tTIME.cCHANNEL.pPOLARISATION.sSUBBAND, and perhaps more.
struct SplitName<'a> {
    stem: &'a str,
    polarisation: usize,
}

impl<'a> SplitName<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (stem, rest) = name.rsplit_once(".t")?;
        let polarisation = rest.split('.').nth(2)?.strip_prefix('p')?.parse().ok()?;
        Some(Self { stem, polarisation })
    }
}

fn path_of(header: &Header) -> [[f64; 2]; 2] {
    let first = header.track[0];
    let last = header.track[header.track.len() - 1];
    let turned_hours = last.ra_hours - first.ra_hours;
    let unwrapped_hours = last.ra_hours - 24.0 * (turned_hours / 24.0).round();
    [[first.ra_hours, first.decl_degrees], [unwrapped_hours, last.decl_degrees]]
}

fn limits(header: &Header, min_drift_hz_per_s: f64) -> Limits {
    let longest = header.lengths.last().copied().unwrap_or(1);
    let fastest = |length: usize| {
        let ranges = header.chirps.iter().filter(|range| range.lengths & length != 0);
        ranges.map(|range| range.limit_hz_per_s).fold(0.0, f64::max)
    };
    let is_sought = |kind: &Kind| match kind {
        Kind::Autocorr => header.autocorr.is_some(),
        Kind::Gaussian => header.is_drift_scan(),
        _ => true,
    };
    let threshold = |kind| match kind {
        Kind::Pulse => header.pulse.thresh,
        _ => strength::threshold(header, kind),
    };
    let thresholds = Kind::ALL.into_iter().filter(is_sought).map(|kind| (kind.into(), threshold(kind)));
    let bin_hz = header.band.sample_rate_hz / longest as f64;
    Limits {
        follow_up_gain: None,
        bin_hz,
        min_drift_hz_per_s,
        max_drift_hz_per_s: fastest(longest),
        max_coarse_drift_hz_per_s: fastest(longest / 4),
        faintest_cn0_hz: header.spike.thresh * bin_hz,
        thresholds: thresholds.collect(),
    }
}

fn child<'a>(header: &'a Element, name: &'a str) -> Option<&'a Element> {
    header.all("group_info").next()?.all(name).next()
}

fn text(parent: Option<&Element>, name: &str) -> Option<String> {
    Some(parent?.all(name).next()?.text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn number(parent: Option<&Element>, name: &str) -> Option<f64> {
    parent?.number(name).ok()
}
