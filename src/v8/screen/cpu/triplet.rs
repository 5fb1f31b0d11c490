//! Screening for triplets: the plain detector runs only on bins with three hot samples.

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::Found;
use super::strips::{Window, lanes};
use crate::formats::signal::Kind;
use crate::v8::detect::triplet::spaced;
use crate::v8::screen::{Estimate, Evidence};

#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    window: &Window<S>,
    hot_power: f32,
    column: &mut Vec<f32>,
    found: &mut Found,
) {
    let level = window.mean * hot_power;
    let (hot, cool) = (level - level * window.tolerance, level + level * window.tolerance);
    let warm = window.highest.simd_ge(hot).to_bitmask() & window.searched;
    if warm == 0 {
        return;
    }
    let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
    let mut count = zero;
    for row in window.strip.rows {
        count += row.load(simd).simd_ge(hot).select(one, zero);
    }
    for lane in lanes(count.simd_ge(3.0).to_bitmask() & warm) {
        column.clear();
        column.extend(window.strip.column(lane));
        if spaced(column, hot[lane], cool[lane]).next().is_some() {
            let peak =
                Estimate::with_tolerance(window.highest[lane] / window.mean[lane], window.tolerance[lane]);
            found.push(Kind::Triplet, window.strip.first_bin + lane, window.index, Evidence::Peak(peak));
        }
    }
}
