//! What the splitter had to do to the samples, gathered over a whole recording and put into words.

use super::requantise::{MAX_CARRIERS_IN_FEW_BITS, Requantiser};
use crate::band::filter::Filter;
use crate::band::remarks::BankRemarks;

#[derive(Default)]
pub(super) struct Remarks {
    pub bank: BankRemarks,
    with_harmonics: usize,
    dithered: usize,
    most_dither: f32,
}

impl Remarks {
    pub fn add_workunit(&mut self, filter: &Filter, requantiser: &Requantiser) {
        self.with_harmonics +=
            usize::from(requantiser.bits_per_sample < 8 && filter.carrier_power > MAX_CARRIERS_IN_FEW_BITS);
        self.dithered += usize::from(requantiser.dither_power > 0.0);
        self.most_dither = self.most_dither.max(requantiser.dither_power);
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.bank.warnings("a workunit");
        if self.with_harmonics > 0 {
            warnings.push(format!(
                "the carriers in {} of the workunits are too strong for so few bits, and will have false \
                 harmonics: use 8 bits",
                self.with_harmonics
            ));
        }
        if self.dithered > 0 {
            warnings.push(format!(
                "noise is added to {} of the workunits, to keep their strong carriers from having harmonics. It \
                 costs up to {:.1} dB of sensitivity",
                self.dithered,
                10.0 * (1.0 + self.most_dither).log10()
            ));
        }
        warnings
    }
}
