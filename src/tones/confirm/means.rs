//! Averages the powers beside a track over time, in a way that a crossing signal hardly moves.

use std::ops::Deref;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::tones::grid::Grid;

/// How a power that is far above its point's geometric mean is counted. Both figures are multiples of that mean.
#[derive(Clone, Copy)]
pub(in crate::tones) struct Cap {
    highest: f32,
    /// What any higher power counts as.
    beyond: f32,
}

impl Cap {
    pub(super) fn of(grid: &Grid) -> Self {
        let deviation = grid.deviation() as f32;
        if grid.ladder.is_some() {
            // A filterbank has so few spectra that even the capped powers of a crossing line would pass for a skirt, and the line
            // would be taken out with that. The square allows for the long tail of noise that has hardly been averaged.
            Self { highest: 1.0 + 4.0 * deviation + 5.0 * deviation * deviation, beyond: 1.0 }
        } else {
            let highest = 1.0 + 9.0 * deviation;
            Self { highest, beyond: highest }
        }
    }
}

/// The mean of each point over the rows, once `offset` has been added to make it a power.
#[simd]
pub(in crate::tones) fn capped_means<S: Simd>(
    _simd: S,
    rows: &[impl Deref<Target = [f32]>],
    offset: f32,
    cap: Cap,
) -> Vec<f32> {
    /// Flattening can leave a filterbank's power below 0.
    const LEAST_POWER: f32 = 0.01;
    // A float's bits are nearly its logarithm.
    let share = (rows.len() as f32).recip();
    let mut usuals = vec![0.0; rows[0].len()];
    for row in rows {
        for (bits, value) in usuals.iter_mut().zip(&**row) {
            let power = if value + offset > LEAST_POWER { value + offset } else { LEAST_POWER };
            *bits += share * power.to_bits() as i32 as f32;
        }
    }
    for bits in &mut usuals {
        *bits = f32::from_bits(*bits as u32);
    }
    let mut means = vec![0.0; usuals.len()];
    for row in rows {
        for ((mean, value), &usual) in means.iter_mut().zip(&**row).zip(&usuals) {
            let power = value + offset;
            *mean += share * if power < cap.highest * usual { power } else { cap.beyond * usual };
        }
    }
    means
}
