//! Finding the highest of many powers, in loops that the compiler vectorises.

/// The highest of some values, or 0 if that is higher. A NaN may count as any value. It takes the instruction set of the
/// function that it is inlined in.
#[inline(always)]
pub(crate) fn highest(values: &[f32]) -> f32 {
    // The bits of floats that are not negative sort as the floats do, and integer maxima vectorise.
    f32::from_bits(values.iter().map(|value| value.to_bits() as i32).fold(0, i32::max) as u32)
}

/// The first index at which `power` equals `top`, which must be its [`highest`] value.
#[inline(always)]
pub(crate) fn index_of_highest(top: f32, power: &[f32]) -> usize {
    // A search for a value does not vectorise, so whole runs are first skipped by their maxima.
    const RUN: usize = 256;
    let mut start = 0;
    while start + RUN < power.len() && highest(&power[start..start + RUN]) < top {
        start += RUN;
    }
    start + power[start..].iter().position(|&value| value == top).unwrap_or(0)
}
