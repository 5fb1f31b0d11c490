//! Suspects for spikes: finds the high points of a padded spectrum, and works out the dense bin nearest to each in
//! every pair of the block.

use crate::compute::cpu::fft::padded::{PaddedBuffers, PaddedFft, Row};
use crate::compute::cpu::simd::{CacheLine, ComplexVector, LANES, VectorOps};
use crate::compute::taps::Taps;
use crate::formats::signal::Kind;
use crate::v8::screen::coarse::{Margins, Member, STRONG_POWER};
use crate::v8::screen::{Candidate, Estimate, Evidence, Place};

use super::strips::set_bits;

/// The points around a high one that the filter of its nearest bin can reach, and how many of them are below it.
const AROUND: usize = 9;
const BELOW: usize = 4;

/// The search of one spectrum. Its levels are powers, not multiples of the mean.
#[derive(Default)]
pub(super) struct SpikeSearch {
    point_level: f32,
    bin_level: f32,
    strong_level: f32,
    /// Turns a point's power into the most that a bin near it can have, in means.
    bound_scale: f32,
    /// The high points, each with its power.
    points: Vec<(usize, f32)>,
    pub has_strong_point: bool,
}

impl SpikeSearch {
    pub fn start(&mut self, floor: f32, margins: &Margins, mean: f32) {
        self.points.clear();
        // A spectrum with no power has no points over any level.
        let mean = if mean > 0.0 { mean } else { f32::INFINITY };
        self.point_level = margins.point_level(floor) * mean;
        self.bin_level = margins.bin_share * floor * mean;
        self.strong_level = STRONG_POWER * mean;
        self.bound_scale = (margins.point_share * mean).recip();
        self.has_strong_point = false;
    }

    /// Notes the high points of a row group.
    #[inline(always)]
    pub fn note_points<V: VectorOps>(
        &mut self,
        ops: V,
        fft: &PaddedFft<V>,
        group: usize,
        powers: &Row<V::Floats>,
    ) {
        let level = ops.splat(self.point_level);
        // High points are rare but not foreseeable, so they are found through masks, with few branches. The first
        // mask has a bit for each four vectors, and the second a bit for each lane of those four.
        for (start, fours) in (0..).step_by(64).zip(powers.as_chunks().0.chunks(64)) {
            let mut high_fours = 0;
            for [a, b, c, d] in fours.iter().rev() {
                let highest = V::max(V::max(*a, *b), V::max(*c, *d));
                high_fours = 2 * high_fours + u64::from(V::at_least(highest, level) != 0);
            }
            for four in set_bits(high_fours) {
                let mut mask = 0;
                for vector in fours[four].iter().rev() {
                    mask = mask << V::LANES | u64::from(V::at_least(*vector, level));
                }
                for bit in set_bits(mask) {
                    let at = 4 * (start + four) + bit / V::LANES;
                    let lane = bit % V::LANES;
                    let power = V::to_array(powers[at])[lane];
                    self.has_strong_point |= power >= self.strong_level;
                    let row = group * V::LANES + lane;
                    let column = usize::from(fft.columns()[at]);
                    self.points.push((row + column * fft.rows(), power));
                }
            }
        }
    }

    /// Lists the members that may have a spike in this spectrum. `taps` is `[member][spectrum]`.
    #[inline(always)]
    pub fn refine<V: VectorOps, const COUNT: usize>(
        &self,
        ops: V,
        (fft, padded): (&PaddedFft<V>, &PaddedBuffers<V>),
        members: &[Member],
        taps: &[Taps<COUNT>],
        spectrum: usize,
        suspects: &mut Vec<Candidate>,
    ) {
        if self.points.is_empty() || members.is_empty() {
            return;
        }
        let spectra = taps.len() / members.len();
        let level = ops.splat(self.bin_level);
        let zero = ops.splat(0.0);
        // `weights[group of members][parity of the point][point around it]`, with one member in each lane.
        let mut weights = vec![[[[CacheLine::default(); 2]; AROUND]; 2]; members.len().div_ceil(LANES)];
        for (member, taps) in taps[spectrum..].iter().step_by(spectra).enumerate() {
            for (parity, weights) in weights[member / LANES].iter_mut().enumerate() {
                // A bin's taps start at a point of the parity of `first`, and its middle is within one point.
                let start = BELOW - COUNT / 2 + ((taps.first + (parity + COUNT / 2) as i32) & 1) as usize;
                for ([re, im], weight) in weights[start..].iter_mut().zip(taps.weights) {
                    re.0[member % LANES] = weight.re;
                    im.0[member % LANES] = weight.im;
                }
            }
        }
        let mut bounds = vec![0f32; members.len()];
        for &(point, power) in &self.points {
            let around = padded.points::<AROUND>(fft, point as isize - BELOW as isize);
            for first in (0..members.len()).step_by(V::LANES) {
                let mut sum = ComplexVector::<V> { re: zero, im: zero };
                for ([re, im], &value) in weights[first / LANES][point % 2].iter().zip(&around) {
                    let weight = ComplexVector::load(ops, &re.0[first % LANES..], &im.0[first % LANES..]);
                    let product = weight * ComplexVector::splat(ops, value);
                    sum = sum.add_sub(product)[0];
                }
                for lane in set_bits(V::at_least(sum.power(), level).into()) {
                    bounds[first + lane] = bounds[first + lane].max(power * self.bound_scale);
                }
            }
        }
        for (member, bound) in members.iter().zip(bounds).filter(|(_, bound)| *bound > 0.0) {
            let place = Place { pair: member.pair, kind: Kind::Spike, index: spectrum, window: 0 };
            suspects.push(Candidate { place, evidence: Evidence::Peak(Estimate::exact(bound)), peak: 0 });
        }
    }
}
