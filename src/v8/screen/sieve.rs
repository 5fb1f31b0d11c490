//! The *sieve*: a quick fold in 16-bit integers, with which both back ends rule out nearly every period of
//! the pulse search.
//!
//! Powers are scaled by their window's mean and rounded *up*, so an integer fold is never below the true one.
//! A period whose folds all stay under the limits here is therefore certain to score below the floor. The few
//! other periods *survive*, and are folded again in single precision.
//!
//! Three things keep the sieve cheap and within 16 bits:
//!
//! - Each sample is capped, at a value that is enough to reach the first limit on its own.
//! - The first fold is not tested itself. Instead, its first halving is tested against the first fold's
//!   limit. Powers are not negative, so that test covers both, and noise alone still almost never passes it.
//! - After [`SUMMED_HALVINGS`] halvings, each further one takes the mean of its two halves, rounded up, in
//!   place of their sum.
//!
//! The CPU takes a window in *bytes* if it can, and so folds twice as many bins at once. A sum that saturates has reached
//! its limit. From the third halving on, it takes means and sums in turn, which keeps the spread of the bytes the same, and it
//! lowers each mean by a constant. All that can only raise a fold.
//!
//! But rounding up to such coarse steps raises a sum by an eighth, so that too many periods of a long window would survive. Its
//! samples are *dithered* instead: each is rounded up or down at random, so that it is right on average. The errors of a
//! sum then mostly cancel, whatever the powers, and Hoeffding's inequality says how far the limits must be lowered for them.

use crate::v8::plan::folds::{Folds, SLICE_COUNTS};

/// The highest value of a quantised sample. At most ten samples are added before a sum is tested, and ten of
/// these still fit in 15 bits.
pub(super) const CAP: u16 = 3276;
/// How many halvings add their two halves. Later ones average them.
pub(super) const SUMMED_HALVINGS: usize = 3;
/// In bytes, this stands for a window's mean power.
const BYTE_UNIT: f32 = 4.0;
/// A window is taken in bytes only if no sample is over this, so that any four can be added.
pub(super) const BYTE_CAP: u8 = 63;
/// The first halvings of bytes add their two halves. After those, each mean is lowered until it has this value in noise.
pub(super) const SUMMED_HALVINGS_OF_BYTES: usize = 2;
const BYTE_CENTRE: u8 = 48;
/// A window whose folds are halved more often than the first must be dithered. Past the second, the means' own rounding
/// lets too many periods survive.
const MOST_HALVINGS_ROUNDED_UP: usize = 6;
const MOST_HALVINGS_IN_BYTES: usize = 12;
/// The most folds that one period has: the first, and the 17 halvings of the longest window, of 2²¹ samples.
pub(super) const MAX_FOLDS: usize = 18;

/// A limit is made from this share of the shortest fold's level, because a longer fold's may be slightly lower.
const LEVEL_SHARE: f32 = 0.9997;

/// The scale and the limits of the sieve, for one window length and one floor.
pub(super) struct Sieve {
    /// The integer value that stands for a window's mean power.
    pub unit: f32,
    /// `limits[slices - 3][halving]`: a period survives if any element of one of its folds reaches that
    /// fold's limit.
    pub limits: [[u16; MAX_FOLDS]; 3],
    pub is_dithered: bool,
}

/// What is taken off this halving of bytes if it is a mean, or `None` if it is a sum.
#[inline(always)]
pub(super) fn byte_lowering(slices: usize, halving: usize) -> Option<u8> {
    match halving.checked_sub(SUMMED_HALVINGS_OF_BYTES + 1)? {
        0 => Some((slices << SUMMED_HALVINGS_OF_BYTES) as u8 * BYTE_UNIT as u8 - BYTE_CENTRE),
        later => later.is_multiple_of(2).then_some(BYTE_CENTRE),
    }
}

impl Sieve {
    /// Makes a sieve that every period survives if it scores at least `score_floor`.
    pub fn new(folds: &Folds, score_floor: f32) -> Self {
        // A level rises with the length of its fold, so the shortest and longest folds have the lowest and
        // highest levels. That holds to within the 10⁻⁴ by which a level may miss its exact value.
        let first_levels = SLICE_COUNTS.iter().filter_map(|&slices| folds.levels(slices, 0).last());
        let unit = f32::from(CAP) / first_levels.fold(1.0, |top, &level| level.max(top));
        let limit = |_, halving: usize, sum: f32| {
            let averaged = (1 << halving.saturating_sub(SUMMED_HALVINGS)) as f32;
            (sum * unit / averaged).clamp(1.0, i16::MAX.into()) as u16
        };
        Self { unit, limits: limits(folds, score_floor, limit), is_dithered: false }
    }

    /// The same in bytes, unless the window is too long. Without a [`dither_margin`](super::coarse::Margins::dither_margin),
    /// it is made only if it needs no dither.
    pub fn in_bytes(folds: &Folds, score_floor: f32, dither_margin: Option<f32>) -> Option<Self> {
        let is_dithered = folds.halvings > MOST_HALVINGS_ROUNDED_UP;
        let margin = if is_dithered { dither_margin? } else { 0.0 };
        if folds.halvings > MOST_HALVINGS_IN_BYTES {
            return None;
        }
        let limit = |slices: usize, halving: usize, sum: f32| {
            let adds = (slices << halving) as f32;
            let mut value = sum * BYTE_UNIT - margin * adds.sqrt();
            // The sum is already that of all its samples, so only the means halve it. The lowerings add up as it does.
            let mut lowered = 0.0;
            for earlier in 1..=halving {
                match byte_lowering(slices, earlier) {
                    Some(lowering) => {
                        value /= 2.0;
                        lowered += f32::from(lowering);
                    }
                    None => lowered *= 2.0,
                }
            }
            (value - lowered).clamp(1.0, u8::MAX.into()) as u16
        };
        Some(Self { unit: BYTE_UNIT, limits: limits(folds, score_floor, limit), is_dithered })
    }
}

/// `limit` is given a fold's slices and halvings, and the least sum of its powers that has this score.
fn limits(
    folds: &Folds,
    score_floor: f32,
    limit: impl Fn(usize, usize, f32) -> u16,
) -> [[u16; MAX_FOLDS]; 3] {
    let limit_of = |slices: usize, halving: usize| {
        let halving = if halving == 1 { 0 } else { halving.min(folds.halvings) };
        let level = folds.levels(slices, halving).first().map_or(f32::MAX, |level| level * LEVEL_SHARE);
        let adds = (slices << halving) as f32;
        limit(slices, halving, adds + score_floor * (level - adds))
    };
    SLICE_COUNTS.map(|slices| std::array::from_fn(|halving| limit_of(slices, halving)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_limit_is_above_the_level_of_a_fold_that_it_stands_for() {
        for (window, pulse_thresh) in [(19, 19.0), (128, 10.0), (1000, 3.0), (8192, 20.7)] {
            let folds = Folds::new(window, pulse_thresh);
            let sieve = Sieve::new(&folds, 1.0);
            assert!(folds.period_count() > 0);
            for period in folds.periods() {
                let limits = sieve.limits[period.slices - 3];
                assert!(limits[0] <= CAP);
                for (halving, &limit) in limits.iter().enumerate().take(folds.halvings + 1) {
                    let limit = u32::from(limit) << halving.saturating_sub(SUMMED_HALVINGS);
                    assert!(limit as f32 <= folds.level(period, halving) * sieve.unit);
                }
            }
        }
    }
}
