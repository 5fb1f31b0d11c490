//! The report as one self-contained HTML page. `maud` escapes every text that goes into it.

use std::path::PathBuf;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::plot::{Axis, Plot};
use super::table::Row;
use super::workunits::draw_hits;
use super::{Hit, Report};
use crate::error::Error;
use crate::formats::result::Outcome;
use crate::formats::signal::Kind;

const POLICY: &str =
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
const HEADINGS: [&str; 12] = [
    "hit",
    "kind",
    "strength (× threshold)",
    "frequency (Hz)",
    "drift (Hz/s)",
    "time (UTC)",
    "power (× noise)",
    "bin (Hz)",
    "period or delay (s)",
    "detections",
    "off target",
    "workunit",
];

/// What to draw on a page, and how the page should tell its reader to get more.
#[derive(Default)]
pub(crate) struct PageOptions<'a> {
    /// For each workunit that may be read, the likely name of its result's file and its own path.
    pub workunits: &'a [(PathBuf, PathBuf)],
    /// How many of the strongest hits get pictures.
    pub pictures: usize,
    /// What the reader types to run a survey.
    pub survey_command: &'a str,
    /// What the reader types to supply workunits.
    pub workunits_flag: &'a str,
}

impl Report<'_> {
    /// The page's HTML. `check_cancel` is given the fraction done.
    pub fn page(
        &self,
        options: &PageOptions,
        check_cancel: &dyn Fn(f64) -> Result<(), Error>,
    ) -> Result<String, Error> {
        let strongest = &self.hits[..options.pictures.min(self.hits.len())];
        let drawn = draw_hits(strongest, options.workunits, check_cancel)?;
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
                    h1 { "multibeam report" }
                    (self.summary(drawn.len(), options))
                    @if !self.hits.is_empty() { (self.overview(drawn.len())) (self.table(drawn.len())) }
                    @for (index, (hit, figures)) in self.hits.iter().zip(&drawn).enumerate() {
                        (hit_section(index + 1, hit, figures, options))
                    }
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        Ok(page.into_string())
    }

    fn summary(&self, drawn: usize, options: &PageOptions) -> Markup {
        let cut_short = self.results.iter().filter(|result| result.outcome != Outcome::Complete).count();
        let off_target =
            self.hits.iter().filter_map(|hit| hit.is_off_target.map(usize::from)).reduce(|a, b| a + b);
        html! {
            p {
                "Results: " (self.results.len()) ". Hits: " (self.hits.len()) ". "
                @if let Some(count) = off_target { "Also seen off target, and shown hollow: " (count) ". " }
                @if drawn < self.hits.len() { "The strongest " (drawn) " are drawn below. " }
                @if cut_short > 0 {
                    strong { "Results that overflowed or are partial: " (cut_short) ". " }
                    "They miss whatever came later; " code { (options.survey_command) } " searches to the end."
                }
            }
        }
    }

    /// A scatter plot of drift against frequency, for all hits.
    fn overview(&self, drawn: usize) -> Markup {
        let highest_hz = self.hits.iter().map(|hit| hit.signal.detection_freq_hz).fold(0.0, f64::max);
        let (unit, per_unit) = if highest_hz >= 1e6 { ("MHz", 1e6) } else { ("kHz", 1e3) };
        let position = |hit: &Hit| [hit.signal.detection_freq_hz / per_unit, hit.signal.chirp_hz_per_s];
        let x = Axis::around(
            format!("frequency ({unit})"),
            self.hits.iter().map(|hit| position(hit)[0]),
            10.0 / per_unit,
        );
        let y = Axis::around("drift (Hz/s)", self.hits.iter().map(|hit| position(hit)[1]), 1.0);
        let plot = Plot::new(x, y).sized([1220.0, 240.0]);
        let dots = html! {
            @for (index, hit) in self.hits.iter().enumerate() {
                @let [x, y] = plot.at(position(hit));
                @let radius = (4.0 + hit.strength.max(1.0).log2()).min(10.0).round();
                @let dot = html! { circle.(hit.signal.kind()).off[hit.is_off_target == Some(true)] cx=(x) cy=(y) r=(radius) {} };
                @if index < drawn { a href={ "#hit-" (index + 1) } { title { "hit " (index + 1) } (dot) } } @else { (dot) }
            }
        };
        let caption = html! { @for kind in Kind::ALL { span.key.(kind) { "● " } (kind) " " } "— a larger dot is stronger." };
        html! { div #overview { (plot.figure(dots, caption)) } }
    }

    fn table(&self, drawn: usize) -> Markup {
        html! {
            div.scroll {
                table {
                    thead { tr { @for heading in HEADINGS { th { button { (heading) } } } } }
                    tbody { @for (index, hit) in self.hits.iter().enumerate() { (row(&Row::new((index, hit)), hit, drawn)) } }
                }
            }
        }
    }
}

fn row(row: &Row, hit: &Hit, drawn: usize) -> Markup {
    let signal = hit.signal;
    html! {
        tr.off[hit.is_off_target == Some(true)] id=[(row.hit <= drawn).then(|| format!("row-{}", row.hit))] {
            td { @if row.hit <= drawn { a href={ "#hit-" (row.hit) } { (row.hit) } } @else { (row.hit) } }
            td { @if hit.is_best { "best " } (signal.kind()) }
            td { (format!("{:.2}", hit.strength)) }
            td { (format!("{:.2}", signal.detection_freq_hz)) }
            td { (format!("{:.4}", signal.chirp_hz_per_s)) }
            td { (row.time_utc) }
            td { (format!("{:.2}", signal.peak_power)) }
            td { (format!("{:.3}", hit.bin_width_hz())) }
            td { @if let Some(seconds) = row.period_s.or(row.delay_s) { (format!("{seconds:.4}")) } }
            td { @if let Some(count) = hit.detections { (count) } }
            td { @if let Some(is_off) = hit.is_off_target { @if is_off { "yes" } @else { "no" } } }
            td { (hit.result.header.name) }
        }
    }
}

fn hit_section(number: usize, hit: &Hit, figures: &[Markup], options: &PageOptions) -> Markup {
    let (signal, row) = (hit.signal, Row::new((number - 1, hit)));
    html! {
        section id={ "hit-" (number) } {
            h2 {
                span.key.(signal.kind()) { "● " } (number) ". " (signal.kind())
                (format!(" at {:.2} Hz, drifting {:.4} Hz/s", signal.detection_freq_hz, signal.chirp_hz_per_s))
                @if hit.is_off_target == Some(true) { " — also off target" }
            }
            p {
                (format!("A power of {:.2}, and {:.2} × threshold, at {}", signal.peak_power, hit.strength, row.time_utc))
                @if let Some(seconds) = row.period_s { (format!(", with a period of {seconds:.4} s")) }
                @if let Some(seconds) = row.delay_s { (format!(", with a delay of {seconds:.4} s")) }
                ", in " (hit.result.header.name) ". " a href={ "#row-" (number) } { "Back to its row" }
            }
            @if figures.is_empty() { p { "To see this one, give its workunit with " code { (options.workunits_flag) } "." } }
            div.figures { @for figure in figures { (figure) } }
        }
    }
}
