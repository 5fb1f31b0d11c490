//! Waterfalls: power over frequency and time, around a hit's track.

use std::ops::Range;

use maud::{Markup, html};

use super::hit_samples::{HitSamples, SPIKE_REACH_BINS};
use super::image::{Pixels, Scale};
use super::plot::{Axis, Plot, TIME_LABEL};

/// The most rows or columns in a waterfall. Beyond that, neighbours are averaged.
const MAX_PIXELS: usize = 128;
const MIN_COLUMNS: usize = 65;
const MIN_ROWS: usize = 16;
const SPIKE_ROWS: usize = 48;

impl HitSamples<'_> {
    /// A waterfall of the samples as recorded, at an FFT length at which the hit drifts by about one bin at
    /// most during a spectrum.
    pub fn waterfall(&mut self, span_s: Range<f64>) -> Markup {
        let rate_hz = self.rate_hz();
        let drift = self.signal.chirp_hz_per_s;
        let longest =
            (rate_hz / drift.abs().sqrt()).min((span_s.end - span_s.start) * rate_hz / MIN_ROWS as f64);
        let length = self.length.length.min(1 << (longest as usize).max(8).ilog2());
        self.draw("As recorded.", length, 0.0, span_s)
    }

    /// A waterfall with the hit's drift removed, as the search saw it. `None` if the whole drift is within
    /// one bin.
    pub fn dechirped_waterfall(&mut self) -> Option<Markup> {
        let drift = self.signal.chirp_hz_per_s;
        let duration_s = self.task.plan.header.duration_s();
        let is_resolved = drift.abs() * duration_s > self.bin_hz();
        is_resolved
            .then(|| self.draw("With the drift taken out.", self.length.length, drift, 0.0..duration_s))
    }

    /// The spectra around a spike as the search saw them, with none averaged.
    pub fn spike_waterfall(&mut self) -> Markup {
        let length = self.length.length;
        let count = self.task.samples.len() / length;
        let first =
            self.spike_spectrum().saturating_sub(SPIKE_ROWS / 2).min(count.saturating_sub(SPIKE_ROWS));
        let spectra = first..count.min(first + SPIKE_ROWS);
        let reach = SPIKE_REACH_BINS.min((length - 1) / 2);
        let lowest = self.bin() + length - reach;
        let mut power = Vec::new();
        for spectrum in spectra.clone() {
            let row = self.in_means(spectrum);
            power.extend((0..=2 * reach).map(|column| row[(lowest + column) % length].max(0.0)));
        }
        let pixels = Pixels { power, columns: 2 * reach + 1 };
        let edge_hz = (reach as f64 + 0.5) * self.bin_hz();
        let times_s = self.seconds_of(spectra);
        let plot = Plot::new(
            Axis::new("frequency from the track (Hz)", -edge_hz, edge_hz),
            Axis::new(TIME_LABEL, times_s.start, times_s.end),
        );
        let scale = Scale::of([&pixels]).expect("an image is not empty");
        let caption =
            format!("With the drift taken out, in the search's own bins of {:.3} Hz. ", self.bin_hz());
        plot.figure(plot.image(&pixels.png(scale)), html! { (caption) (scale.legend()) })
    }

    fn draw(&mut self, title: &str, length: usize, removed_hz_per_s: f64, span_s: Range<f64>) -> Markup {
        let signal = self.signal;
        let bin_hz = self.rate_hz() / length as f64;
        let spectra = self.spectra_in(&span_s, length);
        let times_s = [spectra.start, spectra.end].map(|spectrum| spectrum as f64 / bin_hz);
        // Frequencies are counted from the hit's, which is this far above the base.
        let origin_hz = self.offset_hz() + (signal.chirp_hz_per_s - removed_hz_per_s) * self.time_s;
        let track_hz =
            times_s.map(|time_s| (signal.chirp_hz_per_s - removed_hz_per_s) * (time_s - self.time_s));
        let count =
            ((1.3 * (track_hz[1] - track_hz[0]).abs() / bin_hz) as usize).max(MIN_COLUMNS).min(length);
        let first = ((origin_hz + 0.5 * (track_hz[0] + track_hz[1])) / bin_hz).round() - (count / 2) as f64;
        let pixels =
            self.pixels(length, removed_hz_per_s, spectra, first.rem_euclid(length as f64) as usize, count);
        let edges_hz = [0, count].map(|column| (first + column as f64 - 0.5) * bin_hz - origin_hz);
        let plot = Plot::new(
            Axis::new(format!("frequency − {:.2} (Hz)", signal.detection_freq_hz), edges_hz[0], edges_hz[1]),
            Axis::new(TIME_LABEL, times_s[0], times_s[1]),
        );
        let gap_hz = (0.04 * (edges_hz[1] - edges_hz[0])).max(0.5 * bin_hz);
        let dashed_line =
            |side: f64| plot.line("drift", [0, 1].map(|end| [track_hz[end] + side * gap_hz, times_s[end]]));
        let scale = Scale::of([&pixels]).expect("an image is not empty");
        let caption = html! { (title) (format!(" The track is between the dashes. Bins of {bin_hz:.3} Hz. ")) (scale.legend()) };
        plot.figure(
            html! { (plot.image(&pixels.png(scale))) (dashed_line(-1.0)) (dashed_line(1.0)) },
            caption,
        )
    }

    /// Averages `count` bins, from bin `first` on, into pixels. The bins wrap round at the band's edge.
    fn pixels(
        &mut self,
        length: usize,
        chirp_hz_per_s: f64,
        spectra: Range<usize>,
        first: usize,
        count: usize,
    ) -> Pixels {
        let rows = spectra.len().min(MAX_PIXELS);
        let columns = count.min(MAX_PIXELS);
        let chirp = self.task.plan.phase_of(chirp_hz_per_s);
        let typical = self.task.typical_power(length);
        let mut sums = vec![0.0; rows * columns];
        let mut noise_sums = vec![0.0; rows * columns];
        for (index, spectrum) in spectra.clone().enumerate() {
            let power = self.powers.spectrum(chirp, length, spectrum);
            let row = index * rows / spectra.len();
            for bin in 0..count {
                let pixel = row * columns + bin * columns / count;
                sums[pixel] += power[(first + bin) % length];
                noise_sums[pixel] += typical;
            }
        }
        Pixels {
            power: sums
                .into_iter()
                .zip(noise_sums)
                .map(|(sum, noise): (f32, f32)| (sum / noise).max(0.0))
                .collect(),
            columns,
        }
    }
}
