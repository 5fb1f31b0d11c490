//! A pair of axes in SVG, and the marks that go between them.

use maud::{Markup, html};

use crate::catalogue::box_tree::extremes;

pub(super) const TIME_LABEL: &str = "time in the workunit (s)";
/// A pulse, a Gaussian and a tone are measured from the noise up.
pub(super) const EXCESS_LABEL: &str = "excess power (× noise)";
/// Room for the labels: left, top, right and bottom.
const MARGINS: [f64; 4] = [60.0, 10.0, 18.0, 42.0];
/// With its margins, this fits a phone's screen.
const USUAL_SIZE: [f64; 2] = [280.0, 190.0];
/// A series with more points is drawn by the highest of each group of neighbours.
const MAX_POINTS: usize = 600;

pub(super) struct Axis {
    /// The quantity and its unit.
    label: String,
    low: f64,
    high: f64,
}

pub(super) struct Plot {
    x: Axis,
    y: Axis,
    /// The width and height of the area between the axes, in pixels.
    size: [f64; 2],
    margins: [f64; 4],
}

impl Axis {
    pub fn new(label: impl Into<String>, low: f64, high: f64) -> Self {
        let is_usable = low < high && (high - low).is_finite();
        Self {
            label: label.into(),
            low: if is_usable { low } else { 0.0 },
            high: if is_usable { high } else { 1.0 },
        }
    }

    /// An axis that covers these values with some room to spare, and spans at least `least_span`.
    pub fn around(label: impl Into<String>, values: impl IntoIterator<Item = f64>, least_span: f64) -> Self {
        let [low, high] = extremes(values);
        let spare = 0.5 * ((1.1 * (high - low)).max(least_span) - (high - low));
        Self::new(label, low - spare, high + spare)
    }

    fn fraction(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Up to `most` ticks at round values, each as a fraction of the axis and a label.
    fn ticks(&self, most: f64) -> Vec<(f64, String)> {
        let rough = (self.high - self.low) / most;
        let decade = 10f64.powf(rough.log10().floor());
        let step = decade * [1.0, 2.0, 5.0].into_iter().find(|times| times * decade >= rough).unwrap_or(10.0);
        let decimals = (-(step * 1.001).log10().floor()).clamp(0.0, 15.0) as usize;
        let values =
            (0..=most as u32).map(|count| ((self.low / step).ceil() + f64::from(count)) * step + 0.0);
        let text = |value: f64| format!("{value:.decimals$}").replace('-', "−");
        values
            .take_while(|&value| value <= self.high)
            .map(|value| (self.fraction(value), text(value)))
            .collect()
    }
}

impl Plot {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, size: USUAL_SIZE, margins: MARGINS }
    }

    /// An axis with less than the usual margin has no title, and one with none has no numbers.
    pub fn sized(self, size: [f64; 2], margins: [f64; 4]) -> Self {
        Self { size, margins, ..self }
    }

    /// The position of a data point, to a tenth of a pixel.
    pub fn at(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.x.fraction(x) * self.size[0], (1.0 - self.y.fraction(y)) * self.size[1]].map(tenths)
    }

    pub fn line(&self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) -> Markup {
        let points = points.into_iter().map(|point| self.at(point)).map(|[x, y]| format!("{x},{y} "));
        html! { polyline class=(class) points=(points.collect::<String>()) {} }
    }

    /// A step plot of these values, in which each step is `width` wide.
    pub fn steps(&self, values: &[f64], start: f64, width: f64) -> Markup {
        let group = values.len().div_ceil(MAX_POINTS).max(1);
        let corners = (0..).step_by(group).zip(values.chunks(group)).flat_map(|(first, group)| {
            let highest = group.iter().copied().fold(f64::MIN, f64::max);
            [first, first + group.len()].map(|edge| [start + edge as f64 * width, highest])
        });
        self.line("data", corners)
    }

    /// A stripe from top to bottom between two values.
    pub fn stripe(&self, class: &str, ends: [f64; 2]) -> Markup {
        let [left, right] = ends.map(|x| self.at([x, 0.0])[0]);
        html! { rect class=(class) x=(left) width=(tenths(right - left).max(1.0)) height=(self.size[1]) {} }
    }

    /// A horizontal line across the whole plot.
    pub fn level(&self, y: f64) -> Markup {
        self.line("level", [[self.x.low, y], [self.x.high, y]])
    }

    pub fn ring(&self, point: [f64; 2]) -> Markup {
        let [x, y] = self.at(point);
        html! { circle.ring cx=(x) cy=(y) r="5" {} }
    }

    /// An image that fills the area between the axes.
    pub fn image(&self, uri: &str) -> Markup {
        html! { image href=(uri) width=(self.size[0]) height=(self.size[1]) preserveAspectRatio="none" {} }
    }

    pub fn figure(&self, marks: Markup, caption: Markup) -> Markup {
        html! { figure style={ "width:" (self.whole_width()) "px" } { (self.svg(marks)) figcaption { (caption) } } }
    }

    fn whole_width(&self) -> f64 {
        self.margins[0] + self.size[0] + self.margins[2]
    }

    pub fn svg(&self, marks: Markup) -> Markup {
        let [width, height] = self.size;
        let [left, top, _, bottom] = self.margins;
        let x_ticks = if bottom > 0.0 { self.x.ticks((width / 50.0).floor().max(4.0)) } else { Vec::new() };
        let label = format!("{} against {}", self.y.label, self.x.label);
        html! {
            svg viewBox={ (-left) " " (-top) " " (self.whole_width()) " " (top + height + bottom) } role="img" aria-label=(label) {
                @for (fraction, text) in x_ticks {
                    @let x = tenths(fraction * width);
                    line x1=(x) x2=(x) y2=(height + 4.0) {}
                    text x=(x) y=(height + 17.0) { (text) }
                }
                @for (fraction, text) in self.y.ticks((height / 30.0).floor().max(3.0)) {
                    @let y = tenths((1.0 - fraction) * height);
                    line x1="-4" x2=(width) y1=(y) y2=(y) {}
                    text.left x="-7" y=(y + 4.0) { (text) }
                }
                @if bottom >= MARGINS[3] { text x=(width / 2.0) y=(height + 36.0) { (self.x.label) } }
                @if left >= MARGINS[0] { text transform="rotate(-90)" x=(-height / 2.0) y=(13.0 - left) { (self.y.label) } }
                svg width=(width) height=(height) { (marks) }
                rect.frame width=(width) height=(height) {}
            }
        }
    }
}

fn tenths(pixels: f64) -> f64 {
    if pixels.is_finite() { (pixels.clamp(-1e6, 1e6) * 10.0).round() / 10.0 } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_have_just_enough_decimals() {
        let texts = |low, high| {
            Axis::new("", low, high).ticks(5.0).into_iter().map(|(_, text)| text).collect::<Vec<_>>()
        };
        assert_eq!(texts(-0.25, 0.22), ["−0.2", "−0.1", "0.0", "0.1", "0.2"]);
        assert_eq!(texts(1420.00011, 1420.0009), ["1420.0002", "1420.0004", "1420.0006", "1420.0008"]);
    }
}
