//! What `multibeam tones` prints.

use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanBytes, HumanDuration};

use super::injected::Injected;
use super::outline::Outline;
use crate::cli::output::{self, table, table_of_lists};
use crate::cli::profile::Summary;
use crate::tones::words::{figures, from_log10};
use crate::tones::{Forecast, MapSummary};
use crate::{FluxScale, FoundTones, Searched, Tone, Zone};

/// The table lists this many of the hits.
const LISTED: usize = 100;
/// The table of zones lists this many of the strongest.
const LISTED_ZONES: usize = 10;

pub fn forecast(
    outline: &Outline,
    coverage: &[Searched],
    forecast: &Forecast,
    backend: &str,
    json: bool,
) -> Result<()> {
    let &Forecast { memory_bytes, temporary_file_bytes, seconds } = forecast;
    output::report(
        json,
        || outline.forecast_json(coverage, forecast, backend),
        || {
            let file = (temporary_file_bytes > 0)
                .then(|| format!(" and a temporary file of {}", HumanBytes(temporary_file_bytes)));
            format!(
                "{}It would take up to {} of memory{}, and about {} if there is little interference ({backend}).",
                outline.text("Would search", coverage, Some(outline.forecast_cn0_hz)),
                HumanBytes(memory_bytes),
                file.unwrap_or_default(),
                HumanDuration(Duration::from_secs_f64(seconds.max(1.0)))
            )
        },
    )
}

pub fn hits(outline: &Outline, found: &FoundTones, with_profile: bool, json: bool) -> Result<()> {
    let value = || outline.found_json(found, with_profile);
    output::report(json, value, || {
        let profile = with_profile.then(|| Summary::of_stages(&found.profile));
        let map = MapSummary::new(&found.limits);
        let verb = if found.is_complete { "Searched" } else { "Stopped early, having searched" };
        let mut text = profile.as_ref().map(Summary::text).unwrap_or_default();
        text += &outline.text(verb, &found.searched, map.median_cn0_hz);
        if let Some(exceptions) = map.exceptions() {
            text += &(exceptions + "\n");
        }
        text += &source_tables(found, outline.flux_scale);
        text += &zone_table(&found.zones);
        text + &Injected::new(&outline.injections, found).text()
    })
}

/// The hits, and the sources that a pipe has reported before and still holds.
fn source_tables(found: &FoundTones, scale: Option<FluxScale>) -> String {
    let mut text = String::new();
    if !found.hits.is_empty() {
        text += &hit_table(">hit", &found.hits, scale);
    }
    if !found.going_on.is_empty() {
        text += "\nReported before, and still there:";
        text += &hit_table(">source", &found.going_on, scale);
    }
    if text.is_empty() { "No hits.\n".to_owned() } else { text }
}

fn hit_table(first_heading: &str, hits: &[Tone], scale: Option<FluxScale>) -> String {
    let mut headings = vec![first_heading, ">frequency, Hz", ">drift, Hz/s", ">width, Hz", ">C/N0, Hz"];
    headings.extend(scale.map(|_| ">flux, W/m²"));
    headings.extend(scale.and_then(|scale| scale.distance_m).map(|_| ">EIRP, W"));
    headings.extend([">false alarms", ">on for", ""]);
    let row = |(index, hit): (usize, &Tone)| {
        let mut cells = vec![
            (index + 1).to_string(),
            format!("{:.2}", hit.freq_hz),
            format!("{:.4}", hit.chirp_hz_per_s),
            figures(hit.width_hz),
            figures(hit.cn0_hz),
        ];
        if let Some(scale) = scale {
            cells.push(format!("{:.2e}", scale.flux_w_per_m2(hit.cn0_hz)));
            cells.extend(scale.eirp_w(hit.cn0_hz).map(|eirp_w| format!("{eirp_w:.2e}")));
        }
        cells.push(from_log10(hit.log10_false_alarms));
        cells.push(format!("{:.0}%", 100.0 * hit.duty));
        cells.push(hit.notes().join(", "));
        cells
    };
    let rows = table_of_lists(&headings, hits.iter().enumerate().take(LISTED).map(row));
    format!("\n{rows}{}", unlisted(hits.len(), LISTED))
}

/// The strongest zones, in order of frequency. It is empty if there are none.
fn zone_table(zones: &[Zone]) -> String {
    if zones.is_empty() {
        return String::new();
    }
    let mut listed = Vec::from_iter(zones);
    listed.sort_by(|a, b| b.cn0_hz.total_cmp(&a.cn0_hz));
    listed.truncate(LISTED_ZONES);
    listed.sort_by(|a, b| a.frequencies_hz.start().total_cmp(b.frequencies_hz.start()));
    let row = |zone: &Zone| {
        [
            zone.kind.description().to_owned(),
            format!("{:.0}", zone.frequencies_hz.start()),
            format!("{:.0}", zone.frequencies_hz.end()),
            format!("{} to {}", figures(zone.times_s.start), figures(zone.times_s.end)),
            figures(zone.cn0_hz),
        ]
    };
    let rows = table(["zone", ">from, Hz", ">to, Hz", ">time, s", ">C/N0, Hz"], listed.into_iter().map(row));
    format!("\n{rows}{}", unlisted(zones.len(), LISTED_ZONES))
}

/// A line on the rows that a table leaves out, if it leaves out any.
fn unlisted(rows: usize, listed: usize) -> String {
    if rows > listed { format!("--json lists the other {}.\n", rows - listed) } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Curve, Sideband, ZoneKind};

    #[test]
    fn a_hits_row_has_its_notes_and_false_alarms_that_no_float_could_hold() {
        let mut hit = Tone::along(Curve::new(0.0..100.0, vec![500.0, 620.0, 700.0]).unwrap());
        hit.false_alarms = 0.0;
        hit.log10_false_alarms = -4000.0;
        hit.sidebands = [-40.0, 40.0].map(|offset_hz| Sideband { offset_hz, cn0_hz: 0.5 }).to_vec();
        let text = hit_table(">hit", &[hit], Some(FluxScale::new(10.0, None)));
        assert!(text.ends_with("1.00e-25       1e-4000    100%  bends, 2 sidebands\n"), "{text}");
    }

    #[test]
    fn the_table_of_zones_has_the_strongest_in_order_of_frequency() {
        let zone = |index: u32| Zone {
            kind: ZoneKind::Broad,
            frequencies_hz: f64::from(1000 * index)..=f64::from(1000 * index + 200),
            times_s: 0.0..300.0,
            cn0_hz: f64::from(100 * index),
        };
        let text = zone_table(&Vec::from_iter((1..=12).map(zone)));
        let lines = Vec::from_iter(text.trim().lines());
        assert_eq!(lines[1], "a broad signal      3000    3200  0 to 300       300");
        assert_eq!(lines[11..], ["--json lists the other 2."]);
    }
}
