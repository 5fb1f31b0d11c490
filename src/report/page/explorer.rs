//! The part of the page in which one filters, plots and sorts all the hits. The script fills it from the data here.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use maud::{Markup, PreEscaped, html};
use serde::Serialize;

use crate::catalogue::marks::{LONGEST_NOTE, Mark};
use crate::catalogue::{Columns, Decision, HitKind};
use crate::report::Report;
use crate::sky::astrometry::Velocities;

/// A browser gets slow with more hits than this.
const MAX_HITS: usize = 250_000;

/// `hits.js` reads this.
#[derive(Serialize)]
struct Data<'a> {
    kinds: &'a [HitKind],
    /// The name, the target and the identity of each.
    scans: Vec<(&'a str, Option<&'a str>, String)>,
    /// The words of each reason that some hit has.
    reasons: Vec<String>,
    hits: Vec<Cells>,
    /// The mark of each hit that has one, by the hit's number.
    marks: BTreeMap<usize, &'a Mark>,
    longest_note: usize,
    /// The candidates from this number on may be noise.
    first_noise: usize,
}

type Cells = (Figures, Context);
/// A hit's number, kind, strength, frequency, drift, date, power, width, period or delay, and detections.
type Figures = (usize, u8, f32, f64, f32, Option<f64>, f32, f32, Option<f32>, Option<u64>);
/// Whether it is off target, the scan of its match there, its candidate, its scan, whether it is only a best, the notes on a
/// tone, its reason, the hit that decided that, and its time in its scan.
type Context = (Option<bool>, Option<u32>, Option<u32>, u32, bool, Option<String>, usize, Option<u32>, f64);

impl Report {
    pub(super) fn explorer(
        &self,
        drawn: &BTreeMap<usize, Vec<Markup>>,
        velocities: &mut Velocities,
    ) -> Markup {
        let hits = &self.hits;
        let is_shown = |(rank, hit): &(usize, &usize)| *rank < MAX_HITS || drawn.contains_key(hit);
        let shown = hits.iter().enumerate().filter(is_shown).map(|(_, &hit)| hit);
        let observations = &self.ranking.observations;
        let describe = |scan: u32| {
            let context = observations.first_of(scan);
            (context.scan_name, context.search.scan.target.as_deref(), context.search.scan.identity())
        };
        let mut reason_numbers = HashMap::new();
        let cells = shown.clone().map(|hit| self.cells(hit, &mut reason_numbers, velocities)).collect();
        let mut reasons = Vec::from_iter(reason_numbers);
        reasons.sort_by_key(|&(_, number)| number);
        let data = Data {
            kinds: HitKind::ALL,
            scans: (0..observations.scans.len() as u32).map(describe).collect(),
            reasons: reasons.into_iter().map(|(words, _)| words).collect(),
            hits: cells,
            marks: shown.filter_map(|hit| Some((hit + 1, self.ranking.mark_of_hit(hit)?))).collect(),
            longest_note: LONGEST_NOTE,
            first_noise: 1 + self.ranking.candidates.partition_point(|candidate| !candidate.may_be_noise()),
        };
        // With no `<`, nothing in a name can end the element.
        let json =
            serde_json::to_string(&data).expect("its map has numbers for keys").replace('<', "\\u003c");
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
                button #save-rows type="button" { "Save these rows" }
            }
            div.scroll { table #rows { thead { tr {} } tbody {} } }
            script #data type="application/json" { (PreEscaped(json)) }
        }
    }

    fn cells(
        &self,
        index: usize,
        reason_numbers: &mut HashMap<String, usize>,
        velocities: &mut Velocities,
    ) -> Cells {
        let listed = &self.ranking.hits[index];
        let own = self.ranking.strongest(index);
        let hit = own.hit;
        let columns = Columns::new(own.hit, own.context.search, velocities);
        let off_scan = listed.verdict.matched_part().map(|part| self.ranking.part(part).context.scan);
        let reason = self.ranking.reason(index);
        let next_number = reason_numbers.len();
        let figures = (
            index + 1,
            hit.kind() as u8,
            hit.strength as f32,
            (columns.detection_freq_hz * 1e3).round() / 1e3,
            hit.track.drift as f32,
            columns.time_jd,
            columns.peak_power as f32,
            hit.width_hz() as f32,
            hit.fundamental_period_s().or(hit.delay_s()).map(|seconds| seconds as f32),
            listed.detections,
        );
        let context = (
            listed.verdict.is_seen(),
            off_scan,
            listed.candidate.map(|candidate| candidate + 1),
            own.context.scan,
            hit.is_best,
            hit.tone().map(|tone| tone.notes().join(", ")).filter(|notes| !notes.is_empty()),
            *reason_numbers.entry(reason.words).or_insert(next_number),
            reason.hit.map(|hit| hit + 1),
            (hit.seen_s() * 1e4).round() / 1e4,
        );
        (figures, context)
    }

    fn filter_form(&self, hits: &[usize]) -> Markup {
        let kinds = BTreeSet::from_iter(hits.iter().map(|&hit| self.ranking.strongest(hit).hit.kind()));
        let targets = BTreeSet::from_iter(
            self.ranking.observations.listed().filter_map(|search| search.scan.target.as_deref()),
        );
        let number = |name: &str, label: &str| html! { input type="number" step="any" name=(name) aria-label=(label); };
        let frequency = |name: &str, label: &str| {
            html! { input type="text" name=(name) aria-label=(label) title="In Hz, or with its unit, as in 1420.4 MHz"; }
        };
        html! {
            form #filter autocomplete="off" {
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
                label {
                    "Marked "
                    select name="mark" {
                        option value="" { "anyhow" }
                        @for decision in Decision::ALL { option value=(decision.name()) { (decision.name()) } }
                        option value="none" { "not yet" }
                    }
                }
                span.wide { "Hz " (frequency("low", "lowest frequency")) " to " (frequency("high", "highest frequency")) }
                span { "Hz/s " (number("slow", "lowest drift in Hz/s")) " to " (number("fast", "highest drift in Hz/s")) }
                label { "Strength from " input type="number" step="any" name="strength"; }
                button type="reset" { "Reset" }
            }
        }
    }
}
