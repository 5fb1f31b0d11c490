//! What the splitter had to do to the samples, gathered over a whole recording and put into words.

use super::requantise::{MAX_CARRIERS_IN_FEW_BITS, Requantiser};
use super::schedule::{Cut, Schedule};
use crate::band::bank::{Filter, Pass};

/// With this share of the samples at the extreme values, a recording is clipped throughout.
const CLIPPED: f64 = 0.05;
/// At most this many carriers are listed.
const LISTED: usize = 8;

#[derive(Default)]
pub(super) struct Remarks {
    /// The time that was cut, and the part of it that was lost. Both are summed over channels and stretches.
    cut_s: f64,
    lost_s: f64,
    /// The most that was lost in one stretch of one channel, as a share of it and in seconds.
    worst_loss: (f64, f64),
    /// The band that was cut, and the part of it that holds no noise. Both are summed over workunits.
    cut_hz: f64,
    empty_hz: f64,
    turned_down_hz: Vec<f64>,
    with_harmonics: usize,
    dithered: usize,
    most_dither: f32,
    offset_power: f32,
    clipped_share: f64,
}

impl Remarks {
    pub fn add_workunit(
        &mut self,
        schedule: &Schedule,
        cut: &Cut,
        filter: &Filter,
        requantiser: &Requantiser,
    ) {
        self.cut_hz += schedule.subbands.width_hz();
        self.empty_hz += filter.empty_hz;
        let channel_hz = schedule.channel_hz(&schedule.stretches[cut.stretch], cut.channel);
        let is_new =
            |hz: &f64| self.turned_down_hz.iter().all(|known| (known - hz).abs() > schedule.rate_hz / 100.0);
        let carrier_hz = filter.turned_down_hz.map(|hz| channel_hz + hz).filter(is_new);
        self.turned_down_hz.extend(carrier_hz.filter(|_| self.turned_down_hz.len() <= LISTED));
        self.with_harmonics +=
            usize::from(requantiser.bits_per_sample < 8 && filter.carrier_power > MAX_CARRIERS_IN_FEW_BITS);
        self.dithered += usize::from(requantiser.dither_power > 0.0);
        self.most_dither = self.most_dither.max(requantiser.dither_power);
    }

    pub fn add_pass(&mut self, schedule: &Schedule, cut: &Cut, pass: &Pass) {
        let cut_s = schedule.stretches[cut.stretch].samples as f64 / schedule.rate_hz;
        let lost_s = pass.lost_samples as f64 / schedule.subbands.channel_rate_hz;
        (self.cut_s, self.lost_s) = (self.cut_s + cut_s, self.lost_s + lost_s);
        if lost_s / cut_s > self.worst_loss.0 {
            self.worst_loss = (lost_s / cut_s, lost_s);
        }
        self.offset_power = self.offset_power.max(pass.offset_power());
        // Samples of fewer bits are meant to reach their extremes.
        if schedule.recording.layout.encoding.part_bits >= 8 {
            self.clipped_share = self.clipped_share.max(pass.clipped_share());
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut carriers: Vec<String> = self
            .turned_down_hz
            .iter()
            .take(LISTED)
            .map(|hz| format!("{:.0}", (hz / 10.0).round() * 10.0))
            .collect();
        carriers.extend((self.turned_down_hz.len() > LISTED).then(|| "more".to_owned()));
        let possible = [
            (self.lost_s > 0.0).then(|| {
                format!(
                    "{} of the samples were lost, stuck, clipped or not a number, and are filled with noise: at worst \
                     {:.4} s, or {}, of a workunit",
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
            (!carriers.is_empty()).then(|| {
                format!(
                    "carriers that are too strong for a workunit are turned down, so their power is understated, and \
                     faint signals within 1% of a subband of them are not found. They are near {} Hz",
                    carriers.join(", ")
                )
            }),
            (self.with_harmonics > 0).then(|| {
                format!(
                    "the carriers in {} of the workunits are too strong for so few bits, and will have false \
                     harmonics: use 8 bits",
                    self.with_harmonics
                )
            }),
            (self.dithered > 0).then(|| {
                format!(
                    "noise is added to {} of the workunits, to keep their strong carriers from having harmonics. It \
                     costs up to {:.1} dB of sensitivity",
                    self.dithered,
                    10.0 * (1.0 + self.most_dither).log10()
                )
            }),
        ];
        possible.into_iter().flatten().collect()
    }
}

/// A share as a percentage, with two figures if it is small.
fn percent(share: f64) -> String {
    let decimals = (-1.0 - share.log10().floor()).clamp(0.0, 10.0) as usize;
    format!("{:.decimals$}%", 100.0 * share)
}
