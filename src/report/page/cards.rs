//! The page's sections for one candidate or one hit.

use maud::{Markup, html};

use super::{megahertz, signed, tone_facts};
use crate::candidates::{CandidateRow, HitRow, OffTarget};
use crate::report::pictures::tone_figures;
use crate::report::{Advice, Report};
use crate::sky::astrometry::Velocities;

/// Beyond those that are drawn, this many candidates are listed.
const MAX_LISTED: usize = 200;

impl Report {
    pub(super) fn candidate_card(
        &self,
        index: usize,
        figures: &Markup,
        velocities: &mut Velocities,
    ) -> Markup {
        let row = CandidateRow::new(&self.ranking, index, velocities);
        let strongest = self.ranking.strongest(row.hit as usize - 1).hit;
        html! {
            article id={ "candidate-" (row.candidate) } {
                h3 {
                    (row.candidate) ". " (heading(row.kind.name(), row.freq_hz, row.chirp_hz_per_s))
                    @if let Some(target) = &row.target { ", towards " (target) }
                }
                p {
                    @if row.injected { strong { "It was injected. " } }
                    (row.why) " "
                    @if let Some(tone) = strongest.tone() { (tone_facts::shape(tone)) }
                    @if let Some(seconds) = row.period_s { (format!("Its period is {seconds:.4} s. ")) }
                    @if let Some(seconds) = row.delay_s { (format!("Its delay is {seconds:.4} s. ")) }
                    @if let Some(time) = &row.time_utc { "The frequency is for " span.whole { (time) } ". " }
                    @if let Some(hz) = row.barycentric_freq_hz { "At the barycentre it is " (megahertz(hz)) "." }
                }
                (figures)
            }
        }
    }

    pub(super) fn further_candidates(
        &self,
        indices: &[usize],
        is_open: bool,
        advice: &Advice,
        velocities: &mut Velocities,
    ) -> Markup {
        let rows =
            indices.iter().take(MAX_LISTED).map(|&index| CandidateRow::new(&self.ranking, index, velocities));
        html! {
            @if !indices.is_empty() {
                details open[is_open] {
                    summary { "Candidates that are not drawn: " (indices.len()) }
                    @if indices.len() > MAX_LISTED { p { "These are the first " (MAX_LISTED) ". " code { (advice.all_candidates) } " lists all." } }
                    ul {
                        @for row in rows {
                            li id={ "candidate-" (row.candidate) } {
                                (row.candidate) ". " a href={ "#hit-" (row.hit) } { (heading(row.kind.name(), row.freq_hz, row.chirp_hz_per_s)) } ". "
                                @if row.injected { strong { "It was injected. " } }
                                (row.why)
                            }
                        }
                    }
                }
            }
        }
    }

    pub(super) fn hit_card(
        &self,
        index: usize,
        figures: &[Markup],
        advice: &Advice,
        velocities: &mut Velocities,
    ) -> Markup {
        let row = HitRow::new(&self.ranking, index, velocities);
        let own = self.ranking.strongest(index);
        let hit = own.hit;
        let search = own.context.search;
        html! {
            section id={ "hit-" (row.hit) } {
                h3 { "Hit " (row.hit) ". " (heading(hit.kind().name(), row.detection_freq_hz, hit.track.drift)) }
                p {
                    (format!("A power of {:.2}, and {:.2} × threshold", row.peak_power, hit.strength))
                    @if let Some(tone) = hit.tone() { (format!(", with a C/N0 of {:.2} Hz", tone.cn0_hz)) }
                    @if let Some(seconds) = hit.period_s() { (format!(", with a period of {seconds:.4} s")) }
                    @if let Some(seconds) = hit.delay_s() { (format!(", with a delay of {seconds:.4} s")) }
                    @if let Some(time) = &row.time_utc { ", at " span.whole { (time) } }
                    ", in " (search.name) ". " (self.what_it_matched(index, &row)) " "
                    a href={ "#row-" (row.hit) } { "Back to its row" }
                }
                @if let Some(tone) = hit.tone() { p { (tone_facts::sentences(tone, search)) } }
                @if figures.is_empty() {
                    p { "To see this one, give " code { (advice.samples(search.method)) } "." }
                }
                div.figures { @for figure in figures { (figure) } @if let Some(tone) = hit.tone() { (tone_figures::shape(tone)) } }
            }
        }
    }

    fn what_it_matched(&self, index: usize, row: &HitRow) -> Markup {
        let listed = &self.ranking.hits[index];
        html! {
            @match listed.off_target {
                OffTarget::Seen(part) if part == listed.part => "It outlasts a source's passage through the beam.",
                OffTarget::Seen(part) => {
                    @let other = self.ranking.part(part);
                    "Off target it matches a " (other.hit.kind().name()) " at " (megahertz(other.hit.seen_hz()))
                    " in " (other.context.search.scan.name)
                    @if let Some(number) = row.off_match_hit { ", which is " a href={ "#hit-" (number) } { "hit " (number) } }
                    "."
                },
                OffTarget::Absent(search) => { "It is absent off target, as in " (self.ranking.observations.context(search).search.scan.name) "." },
                OffTarget::Unknown => "No scan off target could have seen it.",
            }
            @match listed.candidate {
                Some(candidate) => { " It belongs to candidate " (candidate + 1) "." },
                None if listed.off_target.is_seen() == Some(true) || self.ranking.strongest(index).hit.is_best => {},
                None => " It is no candidate, as a hit that it matches was seen off target.",
            }
        }
    }
}

fn heading(kind: &str, hz: f64, drift_hz_per_s: f64) -> Markup {
    html! { span.(kind) { "● " } (kind) " at " (megahertz(hz)) ", drifting " (signed(drift_hz_per_s, 4)) " Hz/s" }
}
