//! Waterfalls that follow a track, so that it runs straight up the middle. Only so does a faint tone add up enough to be seen.

use std::ops::Range;

use maud::{Markup, html};

use super::image::{Pixels, Scale};
use super::plot::{Axis, EXCESS_LABEL, Plot};
use crate::catalogue::{Hit, HitKind};
use crate::sky::{Curve, Track};
use crate::tones::{Strip, StripRequest, Tone, Waterfall};
use crate::v8::detect::power::Powers;
use crate::v8::task::Task;

/// Neighbouring spectra are combined until there are at most this many rows. A faint source gets fewer.
const MAX_ROWS: usize = 32;
const MIN_ROWS: usize = 8;
/// A view reaches at least this many bins to each side, and at most this many.
const REACH_BINS: [f64; 2] = [16.0, 64.0];

/// What to draw of a scan.
#[derive(Clone)]
pub(super) struct View {
    /// A straight line, which is given at the time that the view is to be around.
    track: Track,
    /// A tone's own track, which the view follows in the place of that line.
    curve: Option<Curve>,
    /// How far it reaches to each side.
    reach_hz: f64,
    bin_hz: f64,
    /// How long before and after the track's own time to show.
    reach_s: f64,
    rows: usize,
    pub pooling: Pooling,
}

/// How spectra are combined into rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pooling {
    Mean,
    /// A short burst would be lost in a mean.
    Highest,
    /// Each row is one phase of this period.
    Fold(f64),
}

pub(super) struct Drawing {
    pub pixels: Pixels,
    /// The power at each frequency over all rows: their mean for a tone, and their highest for pulses.
    profile: Vec<f64>,
    pub reach_hz: f64,
    /// What the rows span: times in the scan, or one period.
    pub rows_s: Range<f64>,
    /// How far its middle is above the track. It may show another of a tone's lines.
    pub offset_hz: f64,
}

impl View {
    /// The view of a hit in its own scan.
    pub fn of(hit: &Hit) -> Self {
        let reach_s = match hit.kind() {
            HitKind::Pulse => hit.duration_s / 2.0,
            HitKind::Triplet => hit.duration_s,
            HitKind::Spike => MAX_ROWS as f64 / 2.0 * hit.duration_s,
            _ => f64::INFINITY,
        };
        let pooling = match (hit.kind(), hit.fundamental_period_s()) {
            (HitKind::Pulse, Some(period_s)) => Pooling::Fold(period_s),
            (HitKind::Triplet, _) => Pooling::Highest,
            _ => Pooling::Mean,
        };
        let reach_hz = (REACH_BINS[0] * hit.bin_hz).max(3.0 * hit.width_hz());

        let rows = if hit.tone().is_some() {
            ((MIN_ROWS as f64 * hit.strength) as usize).clamp(MIN_ROWS, MAX_ROWS)
        } else {
            MAX_ROWS
        };
        let curve = hit.tone().map(|tone| tone.track.clone());
        Self { track: hit.track, curve, reach_hz, bin_hz: hit.bin_hz, reach_s, rows, pooling }
    }

    /// The same kind of view of another track, which may be off by this much.
    pub fn along(self, track: Track, curve: Option<Curve>, error_hz: f64) -> Self {
        let reach_hz = self.reach_hz.max(error_hz.min(REACH_BINS[1] * self.bin_hz));
        Self { track, curve, reach_hz, ..self }
    }

    /// The frequency of the track that it follows.
    pub fn track_hz(&self, time_s: f64) -> f64 {
        self.curve.as_ref().map_or(self.track.at(time_s), |curve| curve.at(time_s))
    }

    /// What to measure in a recording.
    pub fn request(&self) -> StripRequest {
        // A curve goes straight on beyond its span, so any span will do.
        const LINE_SPAN_S: f64 = 100.0;
        let time_s = self.track.time;
        let line = || Curve::straight(self.track, time_s..time_s + LINE_SPAN_S);
        StripRequest { track: self.curve.clone().unwrap_or_else(line), time_s, reach_hz: self.reach_hz }
    }

    /// Measures it in a workunit that starts this far into the scan.
    pub fn strip_of(&self, task: &Task, start_s: f64) -> Option<Strip> {
        let header = &task.plan.header;
        let miss = |length: usize| (self.bin_hz * length as f64 / header.band.sample_rate_hz).ln().abs();
        let lengths = header.lengths.iter().copied().filter(|&length| length <= task.samples.len());
        let length = lengths.min_by(|&a, &b| miss(a).total_cmp(&miss(b)))?;
        let bin_hz = header.band.sample_rate_hz / length as f64;
        let count = task.samples.len() / length;
        let [first, end] = [-1.0, 1.0]
            .map(|side| ((self.track.time + side * self.reach_s - start_s) * bin_hz).round() as usize);
        let spectra = first.min(count - 1)..end.clamp(first.min(count - 1) + 1, count);
        let reach = ((self.reach_hz / bin_hz).round() as usize).min((length - 1) / 2);
        let middle = ((self.track.at(start_s) - header.band.base_hz) / bin_hz)
            .round()
            .rem_euclid(length as f64) as usize;
        let mut powers = Powers::new(&task.samples);
        let chirp = task.plan.phase_of(self.track.drift);
        let row = |spectrum: usize| {
            let power = powers.spectrum(chirp, length, spectrum);
            Vec::from_iter((0..=2 * reach).map(|column| {
                power[(middle + length + column - reach) % length] / task.typical_power(length)
            }))
        };
        let times_s = start_s + spectra.start as f64 / bin_hz..start_s + spectra.end as f64 / bin_hz;
        Some(Strip { power: spectra.map(row).collect(), column_hz: bin_hz, times_s })
    }

    /// Draws the waterfall that a hit keeps, unless that is damaged.
    pub fn draw_kept(&self, waterfall: &Waterfall) -> Option<Drawing> {
        let drawing = self.draw(&waterfall.strip()?);
        let middle_s = waterfall.times_s.start.midpoint(waterfall.times_s.end);
        Some(Drawing { offset_hz: waterfall.middle_hz - self.track_hz(middle_s), ..drawing })
    }

    pub fn draw(&self, Strip { power: spectra, column_hz, times_s }: &Strip) -> Drawing {
        let columns = spectra[0].len();
        let spectrum_s = (times_s.end - times_s.start) / spectra.len() as f64;
        // The spectra are dealt to the rows in turns of this many.
        let turn = match self.pooling {
            Pooling::Fold(period_s) => (period_s / spectrum_s).clamp(1.0, spectra.len() as f64),
            _ => spectra.len() as f64,
        };
        let rows_s = match self.pooling {
            Pooling::Fold(period_s) => 0.0..period_s,
            _ => times_s.clone(),
        };
        let rows = self.rows.min(turn as usize).max(1);
        let mut power = vec![0.0f32; rows * columns];
        let mut terms = vec![0.0f32; rows];
        for (index, spectrum) in spectra.iter().enumerate() {
            let row = ((((index as f64 + 0.5) / turn).fract() * rows as f64) as usize).min(rows - 1);
            terms[row] += 1.0;
            for (pixel, &own) in power[row * columns..].iter_mut().zip(spectrum) {
                *pixel = if self.pooling == Pooling::Highest {
                    pixel.max(own)
                } else {
                    *pixel + (own - *pixel) / terms[row]
                };
            }
        }
        let profile = |column: usize| {
            let values = power[column..].iter().step_by(columns).map(|&pixel| f64::from(pixel));
            if self.pooling == Pooling::Mean {
                values.sum::<f64>() / rows as f64
            } else {
                values.fold(0.0, f64::max)
            }
        };
        let profile = (0..columns).map(profile).collect();
        let reach_hz = columns as f64 * column_hz / 2.0;
        Drawing { pixels: Pixels { power, columns }, profile, reach_hz, rows_s, offset_hz: 0.0 }
    }
}

impl Drawing {
    /// The image, with the track between two dashed lines.
    pub fn marks(&self, plot: &Plot, scale: Scale) -> Markup {
        let gap_hz = self.reach_hz * (1.0 / self.pixels.columns as f64).max(0.2);
        let dashes = |hz: f64| plot.line("drift", [[hz, self.rows_s.start], [hz, self.rows_s.end]]);
        html! { (plot.image(&self.pixels.png(scale))) (dashes(-gap_hz)) (dashes(gap_hz)) }
    }

    /// The profile, from the noise up.
    pub fn excesses(&self) -> Vec<f64> {
        self.profile.iter().map(|power| power - 1.0).collect()
    }

    pub fn profile_line(&self, plot: &Plot) -> Markup {
        plot.steps(&self.excesses(), -self.reach_hz, 2.0 * self.reach_hz / self.profile.len() as f64)
    }

    pub fn frequencies(&self, label: &str) -> Axis {
        Axis::new(label, -self.reach_hz, self.reach_hz)
    }

    /// The figures of a tone.
    pub fn of_tone(&self, hit: &Hit) -> Vec<Markup> {
        const LABEL: &str = "frequency from the track (Hz)";
        let scale = Scale::of([&self.pixels]).expect("an image is not empty");
        let waterfall = Plot::new(
            self.frequencies(LABEL),
            Axis::new("time in the scan (s)", self.rows_s.start, self.rows_s.end),
        );
        let powers = Axis::around(EXCESS_LABEL, self.excesses().into_iter().chain([0.0]), 0.1);
        let spectrum = Plot::new(self.frequencies(LABEL), powers);
        let taken_out =
            if hit.tone().is_some_and(Tone::bends) { "the drift and the bend" } else { "the drift" };
        let other_line = (self.offset_hz.abs() > self.reach_hz / 4.0)
            .then(|| format!("This is its line {:+.1} Hz from the one that names it. ", self.offset_hz));
        let bins = format!("{}Bins of {:.3} Hz. ", other_line.unwrap_or_default(), hit.bin_hz);
        vec![
            waterfall.figure(self.marks(&waterfall, scale), html! { "With " (taken_out) " taken out. The track is between the dashes. " (bins) (scale.legend()) }),
            spectrum.figure(self.profile_line(&spectrum), html! { "The mean of that waterfall's rows. The hit's own power is from a separate, finer fit." }),
        ]
    }
}
