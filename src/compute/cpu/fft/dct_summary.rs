//! What the DCTs return in place of all their outputs.

/// The highest value and the sum of the first half of a spectrum's squared DCT-II. The outputs of that
/// transform are called *lags*.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DctSummary {
    /// The highest value, leaving out lag 0, which is only the square of the spectrum's total power.
    pub highest: f32,
    /// The sum of all values, with lag 0.
    pub sum: f32,
}
