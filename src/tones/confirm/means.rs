//! Averages the powers beside a track over time, in a way that a crossing signal hardly moves.

use std::ops::Deref;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

/// The mean of each point over the rows, once `offset` has been added to make it a power. No power counts for more than `cap`
/// times their geometric mean.
#[simd]
pub(in crate::tones) fn capped_means<S: Simd>(
    _simd: S,
    rows: &[impl Deref<Target = [f32]>],
    offset: f32,
    cap: f32,
) -> Vec<f32> {
    /// Flattening can leave a filterbank's power below 0.
    const LEAST_POWER: f32 = 0.01;
    // A float's bits are nearly its logarithm.
    let share = (rows.len() as f32).recip();
    let mut caps = vec![0.0; rows[0].len()];
    for row in rows {
        for (bits, value) in caps.iter_mut().zip(&**row) {
            let power = if value + offset > LEAST_POWER { value + offset } else { LEAST_POWER };
            *bits += share * power.to_bits() as i32 as f32;
        }
    }
    for bits in &mut caps {
        *bits = cap * f32::from_bits(*bits as u32);
    }
    let mut means = vec![0.0; caps.len()];
    for row in rows {
        for ((mean, value), &cap) in means.iter_mut().zip(&**row).zip(&caps) {
            *mean += share * if value + offset < cap { value + offset } else { cap };
        }
    }
    means
}
