//! A pair of axes in SVG, and the marks that go between them.

use maud::{Markup, html};

pub(super) const TIME_LABEL: &str = "time in the workunit (s)";
/// Room for the labels: left, top, right and bottom.
const MARGINS: [f64; 4] = [64.0, 10.0, 30.0, 42.0];
const USUAL_SIZE: [f64; 2] = [340.0, 210.0];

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
        let (low, high) =
            values.into_iter().fold((f64::MAX, f64::MIN), |(low, high), at| (low.min(at), high.max(at)));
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
        Self { x, y, size: USUAL_SIZE }
    }

    pub fn sized(self, size: [f64; 2]) -> Self {
        Self { size, ..self }
    }

    /// The position of a data point, to a tenth of a pixel.
    pub fn at(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.x.fraction(x) * self.size[0], (1.0 - self.y.fraction(y)) * self.size[1]].map(tenths)
    }

    pub fn line(&self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) -> Markup {
        let points = points.into_iter().map(|point| self.at(point)).map(|[x, y]| format!("{x},{y} "));
        html! { polyline class=(class) points=(points.collect::<String>()) {} }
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
        let ([width, height], [left, top, right, bottom]) = (self.size, MARGINS);
        let (whole_width, whole_height) = (left + width + right, top + height + bottom);
        html! {
            figure style={ "width:" (whole_width) "px" } {
                svg viewBox={ (-left) " " (-top) " " (whole_width) " " (whole_height) } role="img" {
                    @for (fraction, text) in self.x.ticks((width / 60.0).floor().min(8.0)) {
                        @let x = tenths(fraction * width);
                        line x1=(x) x2=(x) y2=(height + 4.0) {}
                        text x=(x) y=(height + 17.0) { (text) }
                    }
                    @for (fraction, text) in self.y.ticks(6.0) {
                        @let y = tenths((1.0 - fraction) * height);
                        line x1="-4" x2=(width) y1=(y) y2=(y) {}
                        text.left x="-7" y=(y + 4.0) { (text) }
                    }
                    text.axis x=(width / 2.0) y=(height + 36.0) { (self.x.label) }
                    text.axis transform="rotate(-90)" x=(-height / 2.0) y=(14.0 - left) { (self.y.label) }
                    svg width=(width) height=(height) { (marks) }
                    rect width=(width) height=(height) {}
                }
                figcaption { (caption) }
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
