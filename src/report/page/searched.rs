//! The part of the page that says what was searched, and what was not.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::signed;
use crate::band::ranges::joined;
use crate::candidates::SearchContext;
use crate::catalogue::box_tree::extremes;
use crate::catalogue::{Ending, Method, Search};
use crate::formats::time;
use crate::report::{Advice, Report};

pub(super) const MAX_ROWS: usize = 2000;
/// A scan with more separate bands than this is given by their number and their ends.
const MAX_BANDS: usize = 4;
const HEADINGS: [&str; 12] = [
    "scan",
    "target",
    "search",
    "start (UTC)",
    "time (s)",
    "RA (h), Dec (°)",
    "frequencies (MHz)",
    "polarisations",
    "drifts, up or down (Hz/s)",
    "bin (Hz)",
    "faintest tone (C/N0, Hz)",
    "thresholds",
];

impl Report {
    pub(super) fn searched(&self, advice: &Advice) -> Markup {
        let observations = &self.ranking.observations;
        let scans = observations.scans.len();
        let failures = observations
            .failures
            .iter()
            .map(|failure| (&failure.name, format!("could not be used: {}", failure.cause)));
        let endings = observations
            .searches
            .iter()
            .filter_map(|search| Some((&search.name, ending(search, advice.survey)?)));
        let warnings = observations
            .searches
            .iter()
            .flat_map(|search| search.warnings.iter().map(|text| (&search.name, text.clone())));
        let notes = Vec::from_iter(failures.chain(endings).chain(warnings));
        html! {
            h2 #searched { "What was searched" }
            @if scans > MAX_ROWS { p { "These are the first " (MAX_ROWS) " of " (scans) " scans. A catalogue lists all." } }
            div.scroll tabindex="0" role="region" aria-label="scans" {
                table.scans {
                    thead { tr { @for heading in HEADINGS { th { (heading) } } } }
                    tbody {
                        @for scan in 0..scans.min(MAX_ROWS) as u32 {
                            @for name in BTreeSet::from_iter(observations.searches_of(scan).map(method_name)) {
                                @let searches = Vec::from_iter(observations.searches_of(scan).filter(|search| method_name(search) == name));
                                (scan_row(&searches, observations.first_of(scan)))
                            }
                        }
                    }
                }
            }
            (self.limits_and_zones())
            @if !notes.is_empty() {
                h3 { "Damaged files, overflows and warnings: " (notes.len()) }
                ul.scroll tabindex="0" { @for (name, note) in notes.iter().take(MAX_ROWS) { li { b { (name) } ": " (note) } } }
            }
        }
    }
}

fn method_name(search: &Search) -> &'static str {
    match search.method {
        Method::V8 => "version 8",
        Method::Survey => "survey",
        Method::Tones if search.is_table() => "table of hits",
        Method::Tones => "tones",
    }
}

fn ending(search: &Search, survey_command: &str) -> Option<String> {
    Some(match (search.ending, search.method) {
        (Ending::Complete, _) => return None,
        (Ending::Overflow, Method::V8) => {
            format!("overflowed, and misses whatever came later; {survey_command} searches to the end")
        }
        (Ending::Overflow, _) => "had more hits than it may list, and misses the weaker ones".to_owned(),
        (Ending::Partial, _) => "was not searched to the end".to_owned(),
    })
}

/// The searches are of one scan and one method.
fn scan_row(searches: &[&Search], first: SearchContext) -> Markup {
    let scan = &searches[0].scan;
    let method = searches[0].method;
    let span = |values: &dyn Fn(&Search) -> [f64; 2], decimals| {
        span(searches.iter().flat_map(|search| values(search)), decimals)
    };
    let polarisations =
        BTreeSet::from_iter(searches.iter().flat_map(|search| &search.polarisations).map(usize::to_string));
    let thresholds =
        searches.iter().flat_map(|search| &search.limits.thresholds).map(|(kind, value)| match method {
            Method::Tones => format!("{value} false alarms"),
            _ => format!("{} {}", kind.name(), (value * 100.0).round() / 100.0),
        });
    let is_known = !searches[0].limits.thresholds.is_empty();
    html! {
        tr {
            td { (first.scan_name) @if first.is_off { " (given as off)" } }
            td { @if let Some(target) = &scan.target { (target) } }
            td {
                (method_name(searches[0]))
                @if searches.len() > 1 { " × " (searches.len()) }
            }
            td { @if let Some(start_jd) = scan.start_jd { (time::utc(start_jd)) } }
            td { (span(&|search| [search.start_s, search.start_s + search.duration_s], 1)) }
            td { @if let Some([ra, decl]) = scan.pointing { (signed(ra, 4)) ", " (signed(decl, 3)) } }
            td { @if searches[0].is_table() { "not stated" } @else { (bands(searches)) } }
            td { (Vec::from_iter(polarisations).join(", ")) }
            @if is_known {
                td { (span(&|search| [search.limits.min_drift_hz_per_s, search.limits.max_drift_hz_per_s], 2)) }
                td { (span(&|search| [search.limits.bin_hz; 2], 3)) }
                td { (span(&|search| [search.limits.faintest_cn0_hz; 2], 2)) }
                td { (Vec::from_iter(BTreeSet::from_iter(thresholds)).join(", ")) }
            }
        }
    }
}

fn span(values: impl IntoIterator<Item = f64>, decimals: usize) -> String {
    let [low, high] = extremes(values).map(|value| signed(value, decimals));
    if low == high { low } else { format!("{low} to {high}") }
}

fn bands(searches: &[&Search]) -> String {
    // Rounding in the headers leaves slivers between neighbouring workunits.
    let bands = searches
        .iter()
        .flat_map(|search| search.bands())
        .map(|band| band.low_hz - 0.01..=band.high_hz + 0.01);
    let ends_mhz = Vec::from_iter(
        joined(bands.collect()).into_iter().map(|band| [band.start() / 1e6, band.end() / 1e6]),
    );
    match ends_mhz.len() {
        0 => "none in full".to_owned(),
        1..=MAX_BANDS => Vec::from_iter(ends_mhz.into_iter().map(|ends| span(ends, 6))).join(", "),
        count => format!("{count} ranges from {}", span(ends_mhz.concat(), 6)),
    }
}
