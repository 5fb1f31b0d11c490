//! The frequencies of a GUPPI file's channels, and the antennas that they belong to.

use super::cards::Cards;
use crate::error::{InputError, Setting};
use crate::formats::recording::{Encoding, side_by_side};

pub(super) struct Band {
    pub center_hz: Option<f64>,
    /// The step in frequency from one channel to the next. It is negative if the channels descend.
    pub channel_hz: f64,
    pub rate_hz: f64,
    /// The number of channels of each antenna.
    per_antenna: u64,
    /// The name of each antenna, if there are several.
    pub antennas: Vec<String>,
    /// How cards that contradict each other were settled.
    pub doubt: Option<String>,
}

/// The width of a channel, as one card gives it.
#[derive(Clone, Copy)]
struct Width {
    key: &'static str,
    hz: f64,
}

impl Band {
    /// `given_rate_hz` is used only to settle cards that contradict each other.
    pub fn new(cards: &Cards, channels: u64, given_rate_hz: Option<f64>) -> Result<Self, InputError> {
        let antennas = cards.count("NANTS", Some(1), 1..=channels)?;
        if !channels.is_multiple_of(antennas) {
            return Err(InputError::new(
                "NANTS",
                format!("is {antennas}, which does not divide OBSNCHAN, {channels}"),
            ));
        }
        let per_antenna = channels / antennas;
        let width = |key, hz: Option<f64>| hz.map(|hz| Width { key, hz });
        let by_band = width("OBSBW", cards.number("OBSBW")?.map(|mhz| 1e6 * mhz / per_antenna as f64));
        let by_channel = width("CHAN_BW", cards.number("CHAN_BW")?.map(|mhz| 1e6 * mhz));
        let by_time = width("TBIN", cards.number("TBIN")?.map(f64::recip));
        let first = by_band.or(by_channel).or(by_time);
        let first = first.ok_or_else(|| InputError::new("TBIN", "missing, as are OBSBW and CHAN_BW"))?;
        let mut band = Self {
            center_hz: cards.number("OBSFREQ")?.map(|mhz| 1e6 * mhz),
            channel_hz: first.hz,
            rate_hz: first.hz.abs(),
            per_antenna,
            antennas: antenna_names(cards, antennas as usize),
            doubt: None,
        };

        let mut stated = [by_band, by_channel, by_time].into_iter().flatten();
        let Some(other) = stated.find(|other| !other.agrees_with(first)) else { return Ok(band) };
        let contradiction = format!(
            "{} makes a channel {} Hz wide, but {} makes it {} Hz",
            other.key,
            other.hz.abs(),
            first.key,
            first.hz.abs()
        );
        band.rate_hz = given_rate_hz.ok_or_else(|| {
            Setting::SampleRate.error(format!("{contradiction}, so the rate must be given"))
        })?;
        // If two cards agree on the channels' spacing, it stands: a filter bank may sample faster than that.
        if !by_band.zip(by_channel).is_some_and(|(band, channel)| channel.agrees_with(band)) {
            band.channel_hz = band.rate_hz.copysign(first.hz);
        }
        band.doubt = Some(format!(
            "{contradiction}, so the given rate is used, with channels {} Hz apart",
            band.channel_hz.abs()
        ));
        Ok(band)
    }

    /// Each channel's offset from the centre, for one antenna after another.
    pub fn offsets_hz(&self, encoding: Encoding) -> Vec<f64> {
        side_by_side(self.per_antenna, self.channel_hz, encoding).repeat(self.antennas.len().max(1))
    }
}

impl Width {
    fn agrees_with(self, other: Self) -> bool {
        ((self.hz / other.hz).abs() - 1.0).abs() < 1e-3
    }
}

/// `ANTNMS00`, `ANTNMS01` and so on list the names, with commas between them. An antenna with none has its number.
fn antenna_names(cards: &Cards, count: usize) -> Vec<String> {
    if count == 1 {
        return Vec::new();
    }
    let lists = (0..100).map_while(|number| cards.name(&format!("ANTNMS{number:02}")));
    let all = lists.collect::<Vec<_>>().join(",");
    let mut names = all.split(',').map(str::trim).filter(|name| !name.is_empty());
    (0..count).map(|number| names.next().map_or_else(|| number.to_string(), str::to_owned)).collect()
}
