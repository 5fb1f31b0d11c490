//! The part of the page that lists the candidates. Those that may be noise are set apart.

use maud::{Markup, html};

use super::cards::heading;
use super::{megahertz, signed, tone_facts};
use crate::candidates::CandidateRow;
use crate::formats::time;
use crate::report::Report;
use crate::sky::astrometry::Velocities;

/// Beyond those that are drawn, this many candidates of each group are listed with their reasons. The script adds the others.
const MAX_LISTED: usize = 200;

impl Report {
    /// How many of the candidates noise would seldom give. They come first.
    pub(super) fn likely_count(&self) -> usize {
        self.candidates.partition_point(|&index| !self.ranking.candidates[index].may_be_noise())
    }

    /// `figures` are those of the first few candidates.
    pub(super) fn candidate_sections(&self, figures: &[Markup], velocities: &mut Velocities) -> Markup {
        let (likely, noise) = self.candidates.split_at(self.likely_count());
        let (of_likely, of_noise) = figures.split_at(figures.len().min(likely.len()));
        html! {
            h2 #candidates { "Candidates" }
            @if self.candidates.is_empty() {
                p { "There is none. A candidate is a source that was never seen off target." }
            } @else {
                p.tools #marks {
                    output #candidate-count {}
                    button #save-marks type="button" { "Save the marks" }
                    span.caption #marks-hint { "This browser keeps them. " code { "collect" } " takes the saved file into a catalogue." }
                }
                @if likely.is_empty() { p { "Noise alone could have given each of them." } }
            }
            div #likely { (self.group(likely, of_likely, velocities)) }
            details #noise hidden[noise.is_empty()] {
                summary { "Those that may be noise: " (noise.len()) }
                p { "Noise alone would give hits as strong as these in so many searches." }
                (self.group(noise, of_noise, velocities))
            }
        }
    }

    fn group(&self, indices: &[usize], figures: &[Markup], velocities: &mut Velocities) -> Markup {
        let rows = indices
            .iter()
            .take(figures.len() + MAX_LISTED)
            .map(|&index| CandidateRow::new(&self.ranking, index, velocities));
        html! {
            div.group {
                @for (rank, row) in rows.enumerate() { (self.candidate_card(&row, figures.get(rank))) }
            }
            button.more type="button" hidden { "Show more" }
        }
    }

    fn candidate_card(&self, row: &CandidateRow, figures: Option<&Markup>) -> Markup {
        let strongest = self.ranking.strongest(row.hit as usize - 1).hit;
        html! {
            article id={ "candidate-" (row.candidate) } tabindex="-1" {
                h3 {
                    a href={ "#candidate-" (row.candidate) } { (row.candidate) } ". "
                    (heading(row.kind.name(), row.freq_hz, row.chirp_hz_per_s))
                    @if let Some(target) = &row.target { ", towards " (target) }
                }
                p {
                    @if row.injected { strong { "It was injected. " } }
                    (row.why) " "
                    @if let Some(tone) = strongest.tone() { (tone_facts::shape(tone)) }
                    @if let Some(seconds) = row.period_s { (format!("Its period is {seconds:.4} s. ")) }
                    @if let Some(seconds) = row.delay_s { (format!("Its delay is {seconds:.4} s. ")) }
                    @if let Some(time) = &row.time_utc { "The frequency and the drift are for " span.whole { (time) } ". " }
                    @if let Some(hz) = row.barycentric_freq_hz { "At the barycentre it is " (megahertz(hz)) ". " }
                    (transit(row)) (self.prediction(row))
                    "Its strongest is " a href={ "#hit-" (row.hit) } { "hit " (row.hit) } "."
                }
                @if let Some(figures) = figures { (figures) }
            }
        }
    }

    fn prediction(&self, row: &CandidateRow) -> String {
        let figures = row.predicted_freq_hz.zip(row.predicted_chirp_hz_per_s).zip(row.predicted_room_hz);
        let Some((((hz, drift), room_hz), time_jd)) = figures.zip(self.ranking.predict_jd) else {
            return String::new();
        };
        format!(
            "At {} it should be within {room_hz:.0} Hz of {}, and drift {} Hz/s. ",
            time::utc(time_jd),
            megahertz(hz),
            signed(drift, 4)
        )
    }
}

fn transit(row: &CandidateRow) -> Markup {
    html! {
        @if let Some((ra_hours, decl_degrees)) = row.transit_ra_hours.zip(row.transit_decl_degrees) {
            "It crossed the beam " @if let Some(time) = &row.transit_utc { "at " span.whole { (time) } ", " }
            (format!("at RA {ra_hours:.4} h and Dec {}°. ", signed(decl_degrees, 3)))
        }
        @if let Some((width, fit)) = row.transit_width_beams.zip(row.beam_fit) {
            (format!("That took {width:.2} of a source's time, and the beam's shape explains {:.0}% of its light curve. ", 100.0 * fit))
        }
    }
}
