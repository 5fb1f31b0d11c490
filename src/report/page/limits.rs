//! The part of the page that says how faint a tone would have been found, and what stood in the way.

use maud::{Markup, html};

use super::searched::MAX_ROWS;
use crate::catalogue::{Band, Method, Search};
use crate::report::Report;
use crate::report::pictures::tone_figures;
use crate::tones::words::figures;
use crate::tones::{Limit, MapSummary, Zone};

/// The maps of this many scans are drawn.
const MAX_FIGURES: usize = 12;

/// The tone searches of one scan.
struct ScanLimits<'a> {
    name: &'a str,
    /// It is never empty.
    searches: Vec<&'a Search>,
    summary: MapSummary,
}

impl Report {
    /// It is empty if there is no tone search.
    pub(super) fn limits_and_zones(&self) -> Markup {
        let observations = &self.ranking.observations;
        let of_scan = |scan: u32| {
            let searches = Vec::from_iter(
                observations
                    .searches_of(scan)
                    .filter(|search| search.method == Method::Tones && !search.is_table()),
            );
            let name = observations.first_of(scan).scan_name;
            (!searches.is_empty()).then(|| ScanLimits {
                name,
                summary: MapSummary::new(&map_of(&searches)),
                searches,
            })
        };
        let scans = Vec::from_iter((0..observations.scans.len().min(MAX_ROWS) as u32).filter_map(of_scan));
        html! { @if !scans.is_empty() { (limits(&scans)) (zones(&scans)) } }
    }
}

impl ScanLimits<'_> {
    fn in_words(&self) -> String {
        let Some(cn0_hz) = self.summary.median_cn0_hz else {
            return "no tone could have been found.".to_owned();
        };
        let scale = self.searches.iter().find_map(|search| search.flux_scale);
        let in_watts = scale.map_or(String::new(), |scale| format!(", which is {}", scale.describe(cn0_hz)));
        format!(
            "a C/N0 of {} Hz{in_watts}. {}",
            figures(cn0_hz),
            self.summary.exceptions().unwrap_or_default()
        )
    }
}

fn map_of(searches: &[&Search]) -> Vec<Limit> {
    let limit = |band: &Band| Limit {
        frequencies_hz: band.low_hz..=band.high_hz,
        times_s: band.start_s..band.end_s,
        faintest_cn0_hz: band.faintest_cn0_hz,
    };
    searches.iter().flat_map(|search| &search.map).map(limit).collect()
}

fn limits(scans: &[ScanLimits]) -> Markup {
    let uneven = Vec::from_iter(scans.iter().filter(|scan| !scan.summary.is_even()));
    html! {
        h3 #limits { "Limits for tones" }
        p { "At its limit, 95% of narrow, steady tones would have been found. This is the median over each scan's band and time." }
        ul.scroll tabindex="0" { @for scan in scans { li { b { (scan.name) } ": " (scan.in_words()) } } }
        @if uneven.len() > MAX_FIGURES {
            p { "These are the first " (MAX_FIGURES) " of " (uneven.len()) " scans whose limit varies. A catalogue has the maps of all." }
        }
        div.figures {
            @for scan in uneven.iter().take(MAX_FIGURES) { (tone_figures::limits(&map_of(&scan.searches), scan.name)) }
        }
    }
}

fn zones<'a>(scans: &[ScanLimits<'a>]) -> Markup {
    const HEADINGS: [&str; 6] = ["scan", "what", "frequencies (MHz)", "width (Hz)", "time (s)", "C/N0 (Hz)"];
    let zones_of = |scan: &ScanLimits<'a>| scan.searches.clone().into_iter().flat_map(|search| &search.zones);
    let count = scans.iter().flat_map(zones_of).count();
    let rows = scans.iter().flat_map(|scan| zones_of(scan).map(|zone| zone_row(scan.name, zone)));
    html! {
        @if count > 0 {
            h3 #zones { "Zones: " (count) }
            p {
                "A zone is no tone, but hides tones or makes them harder to find."
                @if count > MAX_ROWS { " These are the first " (MAX_ROWS) ". A catalogue lists all." }
            }
            div.scroll tabindex="0" role="region" aria-label="zones" {
                table.scans {
                    thead { tr { @for heading in HEADINGS { th { (heading) } } } }
                    tbody { @for row in rows.take(MAX_ROWS) { (row) } }
                }
            }
        }
    }
}

fn zone_row(scan: &str, zone: &Zone) -> Markup {
    let low_hz = zone.frequencies_hz.start();
    let high_hz = zone.frequencies_hz.end();
    html! {
        tr {
            td { (scan) }
            td { (zone.kind.description()) }
            td { (format!("{:.6} to {:.6}", low_hz / 1e6, high_hz / 1e6)) }
            td { (figures(high_hz - low_hz)) }
            td { (format!("{:.1} to {:.1}", zone.times_s.start, zone.times_s.end)) }
            td { (figures(zone.cn0_hz)) }
        }
    }
}
