//! Screening for triplets. A sample is *hot* if it reaches the triplet floor. Hot samples are counted in 16
//! bins at once, and the plain detector runs only on bins that may have three.

use fearless_simd::{Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::candidate_buffer::CandidateBuffer;
use super::strips::set_bits;
use super::window::Window;
use crate::formats::signal::Kind;
use crate::v8::detect::triplet::triplet_indices;
use crate::v8::screen::{Estimate, Evidence};

/// Lists each bin of a window that may hold a triplet. `hot_power` is in multiples of the bin's mean over the
/// window, and `bin_powers` is scratch space.
#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    window: &Window<S>,
    hot_power: f32,
    bin_powers: &mut Vec<f32>,
    candidates: &mut CandidateBuffer,
) {
    let level = window.mean * hot_power;
    let hot = level - level * window.tolerance;
    let cool = level + level * window.tolerance;
    let lanes_with_hot_sample = window.highest.simd_ge(hot).to_bitmask() & window.searched_lanes;
    if lanes_with_hot_sample == 0 {
        return;
    }
    let zero = f32x16::splat(simd, 0.0);
    let one = f32x16::splat(simd, 1.0);
    let mut count = zero;
    for row in window.strip.rows {
        count += row.load(simd).simd_ge(hot).select(one, zero);
    }
    for lane in set_bits(count.simd_ge(3.0).to_bitmask() & lanes_with_hot_sample) {
        bin_powers.clear();
        bin_powers.extend(window.strip.bin_powers(lane));
        if triplet_indices(bin_powers, hot[lane], cool[lane]).next().is_some() {
            let peak =
                Estimate::with_tolerance(window.highest[lane] / window.mean[lane], window.tolerance[lane]);
            candidates.push(Kind::Triplet, window.strip.bin(lane), window.index, Evidence::Peak(peak));
        }
    }
}
