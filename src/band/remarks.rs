//! What the bank had to do to the samples, gathered over a whole recording and put into words.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::design::Design;
use crate::formats::recording::Recording;

/// With this share of the samples at the extreme values, a recording is clipped throughout.
const CLIPPED: f64 = 0.05;
/// At most this many carriers are listed.
const LISTED: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct BankRemarks {
    /// The time that was cut, and the part of it that was lost. Both are summed over channels and spans.
    cut_s: f64,
    lost_s: f64,
    /// The most that was lost in one span of one channel, as a share of it and in seconds.
    worst_loss: (f64, f64),
    /// The band that was cut, and the part of it that holds no noise. Both are summed over spans.
    cut_hz: f64,
    empty_hz: f64,
    turned_down_hz: Vec<f64>,
    offset_power: f32,
    clipped_share: f64,
}

impl BankRemarks {
    /// Notes the filters of some subbands, of a channel with this centre.
    pub fn add_design(
        &mut self,
        recording: &Recording,
        design: &Design,
        wanted: Range<usize>,
        center_hz: f64,
    ) {
        for filter in wanted.map(|subband| design.filter(subband)) {
            self.cut_hz += design.subbands.width_hz();
            self.empty_hz += filter.empty_hz;
            let apart_hz = design.subbands.rate_hz() / 100.0;
            let is_new = |hz: &f64| self.turned_down_hz.iter().all(|known| (known - hz).abs() > apart_hz);
            let carrier_hz = filter.turned_down_hz.map(|hz| center_hz + hz).filter(is_new);
            self.turned_down_hz.extend(carrier_hz.filter(|_| self.turned_down_hz.len() <= LISTED));
        }
        self.offset_power = self.offset_power.max(design.offset_power());
        // Samples of fewer bits are meant to reach their extremes.
        if recording.layout.encoding.part_bits >= 8 {
            self.clipped_share = self.clipped_share.max(design.cleaning.rules.clipped_share);
        }
    }

    /// Notes a span of this many of a subband's samples, in which this many of the channel's were lost.
    pub fn add_span(&mut self, design: &Design, samples: usize, lost_samples: u64) {
        let cut_s = samples as f64 / design.subbands.rate_hz();
        let lost_s = lost_samples as f64 / design.subbands.channel_rate_hz;
        self.cut_s += cut_s;
        self.lost_s += lost_s;
        if lost_s / cut_s > self.worst_loss.0 {
            self.worst_loss = (lost_s / cut_s, lost_s);
        }
    }

    /// `piece` names what one span of one subband becomes, such as "a workunit".
    pub fn warnings(&self, piece: &str) -> Vec<String> {
        let mut warnings = self.of_samples(piece);
        let mut carriers: Vec<String> = self
            .turned_down_hz
            .iter()
            .take(LISTED)
            .map(|hz| format!("{:.0}", (hz / 10.0).round() * 10.0))
            .collect();
        carriers.extend((self.turned_down_hz.len() > LISTED).then(|| "more".to_owned()));
        warnings.extend((!carriers.is_empty()).then(|| {
                format!(
                    "carriers that are too strong for {piece} are turned down, so their power is understated, and \
                     faint signals within 1% of a subband of them are not found. They are near {} Hz",
                    carriers.join(", ")
                )
            }));
        warnings
    }

    /// The same without the carriers, for a search that knows how far those were turned down.
    pub fn of_samples(&self, piece: &str) -> Vec<String> {
        let possible = [
            (self.lost_s > 0.0).then(|| {
                format!(
                    "{} of the samples were lost, stuck, clipped or not a number, and are filled with noise: at worst \
                     {:.4} s, or {}, of {piece}",
                    percent(self.lost_s / self.cut_s),
                    self.worst_loss.1,
                    percent(self.worst_loss.0)
                )
            }),
            (self.clipped_share >= CLIPPED).then(|| {
                format!(
                    "up to {} of the samples are at the extreme values throughout, so strong signals may have \
                     harmonics: check the receiver's gain",
                    percent(self.clipped_share)
                )
            }),
            (self.empty_hz > 0.0).then(|| {
                format!(
                    "{} of the band holds next to no noise, as beyond a receiver's filter. It is filled with noise, \
                     and faint signals there are not found",
                    percent(self.empty_hz / self.cut_hz)
                )
            }),
            (self.offset_power > 0.0).then(|| {
                format!(
                    "the samples' mean is removed. It had up to {} of the power of a subband. That is the receiver's \
                     offset, or a steady carrier at the very centre, which is then not found",
                    percent(self.offset_power.into())
                )
            }),
        ];
        possible.into_iter().flatten().collect()
    }
}

/// A share as a percentage, with two figures if it is small.
pub(crate) fn percent(share: f64) -> String {
    let decimals = (-1.0 - share.log10().floor()).clamp(0.0, 10.0) as usize;
    format!("{:.decimals$}%", 100.0 * share)
}
