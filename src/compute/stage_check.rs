//! The outcome of comparing one stage of a back end with the CPU.

use serde::Serialize;

/// Each stage reads the output of one before it, so the first that fails is the one at fault.
const STAGES: [&str; 9] =
    ["power", "dct", "spike", "autocorr", "gaussian", "triplet", "pulse", "coarse", "tones"];

/// How far a back end is from the CPU in one stage.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct StageCheck {
    /// `power`, `dct`, the kind of signal whose highest value was compared, `coarse` for the coarse grid, or `tones`.
    pub stage: &'static str,
    /// At how many FFT lengths it was compared.
    pub lengths: usize,
    /// Those lengths, as a bit mask.
    #[serde(skip)]
    length_bits: usize,
    /// The length at which it came nearest to its bound, or furthest past it.
    pub fft_len: usize,
    /// The relative error there. It is 1 if the back end gave no estimate.
    pub error: f64,
    /// The error that the search allows for.
    pub bound: f64,
}

impl StageCheck {
    pub fn new(stage: &'static str, fft_len: usize, error: f32, bound: f32) -> Self {
        let error = if error.is_finite() { error.into() } else { 1.0 };
        Self { stage, lengths: 1, length_bits: fft_len, fft_len, error, bound: bound.into() }
    }

    /// Of two checks of one stage, the one that is nearer to its bound, with the lengths of both.
    pub fn worse(self, other: Self) -> Self {
        let length_bits = self.length_bits | other.length_bits;
        let worse = if other.error / other.bound >= self.error / self.bound { other } else { self };
        Self { lengths: length_bits.count_ones() as usize, length_bits, ..worse }
    }

    /// The worst check of each stage, in the order in which data flow.
    pub fn worst_of_each(checks: &[Self]) -> Vec<Self> {
        let worst = |stage| checks.iter().filter(|check| check.stage == stage).cloned().reduce(Self::worse);
        STAGES.into_iter().filter_map(worst).collect()
    }

    /// Whether the error is within its bound.
    pub fn passed(&self) -> bool {
        self.error <= self.bound
    }
}
