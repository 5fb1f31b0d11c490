//! The report as one self-contained HTML page. `maud` escapes every text that goes into it.

mod candidates;
mod cards;
mod explorer;
mod limits;
mod searched;
mod tone_facts;

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{Advice, Report, ReportOptions, Watch};
use crate::catalogue::HitKind;
use crate::error::Error;
use crate::sky::astrometry::Velocities;

const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// The script's modules, each after those that it imports.
const MODULES: [&str; 13] = [
    include_str!("script/dom.js"),
    include_str!("script/hits.js"),
    include_str!("script/filter.js"),
    include_str!("script/scale.js"),
    include_str!("script/plot.js"),
    include_str!("script/download.js"),
    include_str!("script/marks.js"),
    include_str!("script/columns.js"),
    include_str!("script/table.js"),
    include_str!("script/candidates.js"),
    include_str!("script/chosen.js"),
    include_str!("script/address.js"),
    include_str!("script/main.js"),
];
/// One candidate is drawn for this many hits that are.
const HITS_PER_CANDIDATE: usize = 20;

impl Report {
    pub(super) fn page(&self, options: &ReportOptions, watch: Watch) -> Result<String, Error> {
        let drawn_count = options.pictures.div_ceil(HITS_PER_CANDIDATE).min(self.candidates.len());
        let drawn = &self.candidates[..drawn_count];
        let pictures = self.draw(&self.worth_drawing(drawn, options.pictures), drawn, options, watch)?;
        let advice = &options.advice;
        let velocities = &mut Velocities::default();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "multibeam report" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    (self.header(advice))
                    main {
                        (self.candidate_sections(&pictures.of_candidates, velocities))
                        (self.explorer(&pictures.of_hits, velocities))
                        (self.searched(advice))
                        h2 #pictures { "Pictures" }
                        p { "These are of the strongest hits of each kind. They follow the filter." }
                        @for (&index, figures) in &pictures.of_hits { (self.hit_card(index, figures, advice, velocities)) }
                    }
                    script type="module" { (PreEscaped(script())) }
                }
            }
        };
        Ok(page.into_string())
    }

    fn header(&self, advice: &Advice) -> Markup {
        let hits = &self.hits;
        let off_target =
            hits.iter().filter(|&&hit| self.ranking.hits[hit].verdict.is_seen() == Some(true)).count();
        let noise = self.candidates.len() - self.likely_count();
        let cut_short = self.ranking.observations.cut_short();
        let failed = self.ranking.observations.failures.len();
        html! {
            header {
                h1 { "multibeam report" }
                nav {
                    a href="#candidates" { "Candidates" } a href="#hits" { "Hits" } a href="#table" { "Table" }
                    a href="#searched" { "What was searched" } a href="#pictures" { "Pictures" }
                }
            }
            p {
                "Scans: " (self.ranking.observations.scans.len()) ". Hits: " (hits.len()) ". Also seen off target: " (off_target)
                ". Candidates: " (self.likely_count())
                @if noise > 0 { ", and " (noise) " that may be noise" } ". "
                @if hits.len() < self.ranking.listed { "The command's filters left out " (self.ranking.listed - hits.len()) " hits. " }
                @if cut_short > 0 { strong { "Searches that overflowed or are partial: " (cut_short) ". " } }
                @if failed > 0 { strong { "Files that could not be used: " (failed) ". " } }
                @if self.ranking.lacked_beam_width() { strong { "Some scans were not compared, for want of " code { (advice.beam_width) } "." } }
            }
        }
    }

    /// Up to `most` hits: the strongest of each drawn candidate, and then the strongest of each kind in turn.
    fn worth_drawing(&self, candidates: &[usize], most: usize) -> Vec<usize> {
        let mut counts = [0; HitKind::ALL.len()];
        let mut by_turn = BTreeSet::new();
        for &hit in &self.hits {
            let turn = &mut counts[self.ranking.strongest(hit).hit.kind() as usize];
            *turn += 1;
            if *turn <= most {
                by_turn.insert((*turn, hit));
            }
        }
        let of_candidate = |&index: &usize| {
            self.hits.iter().copied().find(|&hit| self.ranking.hits[hit].candidate == Some(index as u32))
        };
        let mut taken = BTreeSet::new();
        let wanted =
            candidates.iter().filter_map(of_candidate).chain(by_turn.into_iter().map(|(_, hit)| hit));
        wanted.filter(|&hit| taken.insert(hit)).take(most).collect()
    }
}

/// The modules as one, for a page cannot import from itself.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
}

/// A frequency in megahertz, to a hundredth of a hertz.
fn megahertz(hz: f64) -> String {
    let digits = format!("{:.8}", hz / 1e6);
    // Narrow spaces set off the kilohertz and the hertz.
    match digits.split_once('.') {
        Some((whole, part)) => {
            format!("{whole}.{}\u{202f}{}\u{202f}{} MHz", &part[..3], &part[3..6], &part[6..])
        }
        None => digits,
    }
}

/// A number with a true minus sign.
fn signed(value: f64, decimals: usize) -> String {
    format!("{value:.decimals$}").replace('-', "−")
}
