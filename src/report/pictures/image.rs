//! Powers as a coloured image.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};

/// The colours, from the weakest power to the strongest. `page.css` repeats them.
const COLOURS: [[f64; 3]; 4] =
    [[12.0, 16.0, 44.0], [38.0, 92.0, 150.0], [70.0, 190.0, 160.0], [255.0, 244.0, 140.0]];
const SHADES: usize = 32;

/// `power[row][column]`, as multiples of the mean noise power, with the earliest row first. It is never empty.
pub(super) struct Pixels {
    pub power: Vec<f32>,
    pub columns: usize,
}

/// The powers of the darkest shade, the brightest, and the strongest pixel.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    dark: f32,
    bright: f32,
    top: f32,
}

impl Scale {
    /// One scale for all these images, or `None` if there are none.
    pub fn of<'a>(images: impl IntoIterator<Item = &'a Pixels>) -> Option<Self> {
        let mut sorted = Vec::from_iter(images.into_iter().flat_map(|pixels| pixels.power.iter().copied()));
        sorted.sort_by(f32::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let [dark, high, top] = [0.02, 0.9, 1.0].map(|share| sorted[(share * last as f32) as usize]);
        // The scale is capped, so that a strong carrier does not turn everything else black.
        Some(Self { dark, bright: top.min(dark + 6.0 * (high - dark)), top })
    }

    pub fn legend(self) -> Markup {
        let Self { dark, bright, top } = self;
        html! {
            "Power " span.whole { (format!("{dark:.1}")) " " span.scale {} " " (format!("{bright:.1}")) " × noise." }
            @if top > bright { (format!(" The colours are clipped there, and the strongest is {top:.1}.")) }
        }
    }
}

impl Pixels {
    /// The image as a `data:` URI.
    pub fn png(&self, Scale { dark, bright, .. }: Scale) -> String {
        let shade = |power: &f32| {
            ((power - dark) / (bright - dark) * SHADES as f32).clamp(0.0, SHADES as f32 - 1.0) as u8
        };
        let shades: Vec<u8> = self.power.chunks(self.columns).rev().flatten().map(shade).collect();
        let mut bytes = Vec::new();
        let mut encoder =
            png::Encoder::new(&mut bytes, self.columns as u32, (shades.len() / self.columns) as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette((0..SHADES).flat_map(colour).collect::<Vec<u8>>());
        encoder
            .write_header()
            .and_then(|mut writer| writer.write_image_data(&shades))
            .expect("it is in memory");
        format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes))
    }
}

fn colour(shade: usize) -> [u8; 3] {
    let position = (shade as f64 + 0.5) / SHADES as f64 * (COLOURS.len() - 1) as f64;
    let below = COLOURS[position as usize];
    let above = COLOURS[position as usize + 1];
    [0, 1, 2].map(|part| (below[part] + (above[part] - below[part]) * position.fract()) as u8)
}
