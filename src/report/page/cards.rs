//! The page's section for one hit.

use maud::{Markup, html};

use super::{megahertz, signed, tone_facts};
use crate::candidates::HitRow;
use crate::report::pictures::tone_figures;
use crate::report::{Advice, Report};
use crate::sky::astrometry::Velocities;

impl Report {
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
                    @if let Some(snr) = hit.table_snr() { (format!("An SNR of {snr:.2} by its table")) }
                    @else { (format!("A power of {:.2}, and {:.2} × threshold", row.peak_power, hit.strength)) }
                    @if let Some(tone) = hit.tone() { (format!(", with a C/N0 of {:.2} Hz", tone.cn0_hz)) }
                    @if let Some(seconds) = hit.fundamental_period_s() { (format!(", with a period of {seconds:.4} s")) }
                    @if let Some(seconds) = hit.delay_s() { (format!(", with a delay of {seconds:.4} s")) }
                    @if let Some(time) = &row.time_utc { ", at " span.whole { (time) } }
                    ", in " @if hit.tone().is_some() { (row.scan) } @else { (search.name) } ". " (self.fate(index)) " "
                    a href={ "#row-" (row.hit) } { "Back to its row" }
                }
                @if let Some(tone) = hit.tone() { p { (tone_facts::sentences(tone, search)) } }
                @if figures.is_empty() && !search.is_table() {
                    p { "To see this one, give " code { (advice.samples(search.method)) } "." }
                }
                div.figures { @for figure in figures { (figure) } @if let Some(tone) = hit.tone() { (tone_figures::shape(tone)) } }
            }
        }
    }

    /// Why a hit is a candidate or is none, with links. `chosen.js` says the same of a hit that has no picture.
    fn fate(&self, index: usize) -> Markup {
        let reason = self.ranking.reason(index);
        html! {
            (reason.words)
            @if let Some(hit) = reason.hit { " " a href={ "#hit-" (hit + 1) } { "hit " (hit + 1) } }
            "."
            @if let Some(candidate) = self.ranking.hits[index].candidate {
                " It belongs to " a href={ "#candidate-" (candidate + 1) } { "candidate " (candidate + 1) } "."
            }
        }
    }
}

pub(super) fn heading(kind: &str, hz: f64, drift_hz_per_s: f64) -> Markup {
    html! { span.(kind) { "● " } (kind) " at " (megahertz(hz)) ", drifting " (signed(drift_hz_per_s, 4)) " Hz/s" }
}
