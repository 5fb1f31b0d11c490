//! The part of the page in which one filters, plots and sorts all the hits. The script fills it from the data here.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, PreEscaped, html};
use serde::Serialize;

use crate::catalogue::{Columns, HitKind};
use crate::report::Report;
use crate::sky::astrometry::Velocities;

/// A browser gets slow with more hits than this.
const MAX_HITS: usize = 250_000;

/// `hits.js` reads this.
#[derive(Serialize)]
struct Data<'a> {
    kinds: &'a [HitKind],
    /// The name and the target of each.
    scans: Vec<(&'a str, Option<&'a str>)>,
    hits: Vec<Cells>,
}

/// A hit's number, kind, strength, frequency, drift, time, power, width, period or delay, detections, whether it is off target,
/// the scan of its match there, its candidate, its scan, whether it is only a best, and the notes on a tone.
#[derive(Serialize)]
struct Cells(
    usize,
    u8,
    f32,
    f64,
    f32,
    Option<f64>,
    f32,
    f32,
    Option<f32>,
    Option<u64>,
    Option<bool>,
    Option<u32>,
    Option<u32>,
    u32,
    bool,
    Option<String>,
);

impl Report {
    pub(super) fn explorer(
        &self,
        drawn: &BTreeMap<usize, Vec<Markup>>,
        velocities: &mut Velocities,
    ) -> Markup {
        let hits = &self.hits;
        let shown = hits.iter().enumerate().filter(|(rank, hit)| *rank < MAX_HITS || drawn.contains_key(hit));
        let scans = (0..self.ranking.observations.scans.len() as u32)
            .map(|scan| &self.ranking.observations.first_of(scan).search.scan);
        let data = Data {
            kinds: HitKind::ALL,
            scans: scans.map(|scan| (scan.name.as_str(), scan.target.as_deref())).collect(),
            hits: shown.map(|(_, &hit)| self.cells(hit, velocities)).collect(),
        };
        // With no `<`, nothing in a name can end the element.
        let json = serde_json::to_string(&data).expect("it holds no map").replace('<', "\\u003c");
        html! {
            h2 #hits { "Hits" }
            @if hits.len() > MAX_HITS {
                p { strong { "Only the strongest " (MAX_HITS) " are here." } " The command's filters choose others, and its tables hold all." }
            }
            noscript { p { "The plot and the table need JavaScript." } }
            (self.filter_form(hits))
            canvas #plot role="img" aria-label="The drift of each hit against its frequency" {}
            p.tools {
                button #zoom-in type="button" { "Zoom in" } button #zoom-out type="button" { "Zoom out" }
                span.caption { "Click a dot, or drag to zoom. A larger dot is stronger, and a hollow one was seen off target." }
            }
            div #chosen aria-live="polite" {}
            p.tools #table tabindex="-1" {
                button #previous type="button" { "Previous" } button #next type="button" { "Next" } output #count {}
            }
            div.scroll { table #rows { thead { tr {} } tbody {} } }
            script #data type="application/json" { (PreEscaped(json)) }
        }
    }

    fn cells(&self, index: usize, velocities: &mut Velocities) -> Cells {
        let listed = &self.ranking.hits[index];
        let own = self.ranking.strongest(index);
        let hit = own.hit;
        let columns = Columns::new(own.hit, own.context.search, velocities);
        let off_scan = listed.off_target.matched_part().map(|part| self.ranking.part(part).context.scan);
        Cells(
            index + 1,
            hit.kind() as u8,
            hit.strength as f32,
            (columns.detection_freq_hz * 1e3).round() / 1e3,
            hit.track.drift as f32,
            columns.time_jd,
            columns.peak_power as f32,
            hit.width_hz() as f32,
            hit.period_s().or(hit.delay_s()).map(|seconds| seconds as f32),
            listed.detections,
            listed.off_target.is_seen(),
            off_scan,
            listed.candidate.map(|candidate| candidate + 1),
            own.context.scan,
            hit.is_best,
            hit.tone().map(|tone| tone.notes().join(", ")).filter(|notes| !notes.is_empty()),
        )
    }

    fn filter_form(&self, hits: &[usize]) -> Markup {
        let kinds = BTreeSet::from_iter(hits.iter().map(|&hit| self.ranking.strongest(hit).hit.kind()));
        let targets = BTreeSet::from_iter(
            self.ranking.observations.listed().filter_map(|search| search.scan.target.as_deref()),
        );
        let number = |name: &str, label: &str| html! { input type="number" step="any" name=(name) aria-label=(label); };
        html! {
            form #filter {
                span {
                    @for kind in kinds {
                        label { input type="checkbox" name="kind" value=(kind.name()) checked; span.(kind.name()) { "● " } (kind.name()) }
                    }
                }
                label {
                    "Show "
                    select name="place" {
                        option value="all" { "all" }
                        option value="candidates" { "candidates" }
                        option value="on" { "not seen off target" }
                        option value="off" { "seen off target" }
                    }
                }
                label hidden[targets.is_empty()] {
                    "Target " select name="target" { option value="" { "all" } @for target in targets { option value=(target) { (target) } } }
                }
                span.wide { "MHz " (number("low", "lowest frequency in MHz")) " to " (number("high", "highest frequency in MHz")) }
                span { "Hz/s " (number("slow", "lowest drift in Hz/s")) " to " (number("fast", "highest drift in Hz/s")) }
                label { "Strength from " input type="number" step="any" name="strength"; }
                button type="reset" { "Reset" }
            }
        }
    }
}
