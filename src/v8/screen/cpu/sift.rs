//! The folds of the [sieve](crate::v8::screen::sieve), in 16-bit integers. Two strips are folded at once, one in each
//! half of every lane.
//!
//! Among the periods with s slices, s − 1 neighbours share each fold length, and their slices start within
//! three samples of each other. They are sifted together, in one pass over the samples.
//!
//! It is held as a trait object, so that it can use wider vectors than the stages around it.

use crate::compute::cpu::simd::{CacheLine, LANES, VectorOps, vectorized};
use crate::v8::plan::folds::{Folds, Period};
use crate::v8::screen::sieve::{CAP, MAX_FOLDS, SUMMED_HALVINGS};

/// How many rows of zeros follow the samples. The longest fold length may include periods that are not
/// searched but are sifted with the rest, and those read this far past the window.
const OVERRUN: usize = 4;

/// Adding this, which is 2²³, leaves a float's nearest whole number in its low bits.
const ROUNDER: f32 = 8_388_608.0;

/// One window of a strip, as the sieve takes it.
#[derive(Clone, Copy)]
pub(super) struct ScaledStrip<'a> {
    pub rows: &'a [CacheLine],
    /// The factor that gives the sieve's units, in each lane. It is 0 in a lane that is not to be folded.
    pub scale: CacheLine,
}

/// Receives the fold lengths that the sieve cannot rule out.
pub(super) trait Survivors {
    /// The sieve's limits for this many slices. They may rise as survivors come in.
    fn limits(&self, slices: usize) -> &[u16; MAX_FOLDS];

    /// Bit 2 × lane + strip of `bins` is set for each bin in which a period of this fold length survives.
    fn take(&mut self, slices: usize, fold_length: usize, bins: u32);
}

pub(super) trait Sifter: Send {
    /// Sifts a window of two strips at every period.
    fn sift(&mut self, strips: [ScaledStrip; 2], folds: &Folds, survivors: &mut dyn Survivors);
}

/// One thread's scratch space.
pub(super) struct VectorSifter<V: VectorOps> {
    ops: V,
    /// The quantised window: `samples[spectrum]`.
    samples: Vec<V::Floats>,
    /// The halved folds of the periods that are being sifted: `sums[element][period]`.
    sums: Vec<V::Floats>,
}

impl<V: VectorOps> Sifter for VectorSifter<V> {
    fn sift(&mut self, strips: [ScaledStrip; 2], folds: &Folds, survivors: &mut dyn Survivors) {
        let ops = self.ops;
        let length = strips[0].rows.len();
        self.samples.resize(length + OVERRUN, ops.splat(0.0));
        self.sums.resize(self.samples.len() / 2, ops.splat(0.0));
        let is_folded = |&lane: &usize| {
            strips.iter().any(|strip| strip.scale.0[lane..][..V::LANES].iter().any(|&scale| scale != 0.0))
        };
        for lane in (0..LANES).step_by(V::LANES).filter(is_folded) {
            vectorized!(ops, self.quantise(&strips, lane));
            vectorized!(ops, self.sift_periods::<3, 2>(folds, lane, survivors));
            vectorized!(ops, self.sift_periods::<4, 3>(folds, lane, survivors));
            vectorized!(ops, self.sift_periods::<5, 4>(folds, lane, survivors));
        }
    }
}

impl<V: VectorOps> VectorSifter<V> {
    pub fn new(ops: V) -> Self {
        Self { ops, samples: Vec::new(), sums: Vec::new() }
    }

    /// Scales one vector of lanes to the sieve's units, rounding up.
    #[inline(always)]
    fn quantise(&mut self, [first, second]: &[ScaledStrip; 2], lane: usize) {
        let ops = self.ops;
        // The values are negated on the way, so that a maximum can cap them.
        let zero = ops.splat(0.0);
        let rounder = ops.splat(ROUNDER);
        let half = ops.splat(0.5);
        let cap = ops.splat(-f32::from(CAP));
        let scales = [zero - ops.load(&first.scale.0[lane..]), zero - ops.load(&second.scale.0[lane..])];
        self.samples[first.rows.len()..].fill(zero);
        for (sample, (first, second)) in self.samples.iter_mut().zip(first.rows.iter().zip(second.rows)) {
            let low = rounder - V::max(V::mul_sub(ops.load(&first.0[lane..]), scales[0], half), cap);
            let high = rounder - V::max(V::mul_sub(ops.load(&second.0[lane..]), scales[1], half), cap);
            *sample = V::join_halves(low, high);
        }
    }

    /// Sifts all periods whose first fold adds `SLICES` slices. `PERIODS` must be `SLICES - 1`.
    #[inline(always)]
    fn sift_periods<const SLICES: usize, const PERIODS: usize>(
        &mut self,
        folds: &Folds,
        lane: usize,
        survivors: &mut dyn Survivors,
    ) {
        let mut limits = *survivors.limits(SLICES);
        for length in folds.fold_lengths(SLICES, 0) {
            let sums = self.sums.as_chunks_mut().0;
            let tops =
                first_halvings::<V, SLICES, PERIODS>(self.ops, &self.samples, length, folds.halvings, sums);
            let bins = V::halves_reaching(tops[0], limits[0])
                | V::halves_reaching(tops[1], limits[2])
                | later_halvings::<V, PERIODS>(self.ops, &mut sums[..length / 4], folds.halvings, &limits);
            if bins != 0 {
                survivors.take(SLICES, length, bins << (2 * lane));
                limits = *survivors.limits(SLICES);
            }
        }
    }
}

/// Fills `sums[element][period]` with the twice-halved folds, straight from the samples. Returns the highest sum of
/// the first fold and its halving, and the highest of the second halving.
#[inline(always)]
fn first_halvings<V: VectorOps, const SLICES: usize, const PERIODS: usize>(
    ops: V,
    samples: &[V::Floats],
    length: usize,
    halvings: usize,
    sums: &mut [[V::Floats; PERIODS]],
) -> [V::Floats; 2] {
    let count = if halvings > 0 { length / 2 } else { 0 };
    let mut top = ops.splat(0.0);
    let mut second_top = ops.splat(0.0);
    let front = if halvings > 1 { count.div_ceil(2) } else { count };
    halve_once::<V, SLICES, PERIODS>(
        samples,
        length,
        length - count,
        &mut sums[..front],
        #[inline(always)]
        |sum, out| {
            top = V::max_halves(top, sum);
            *out = sum;
        },
    );
    halve_once::<V, SLICES, PERIODS>(
        &samples[front..],
        length,
        length - count,
        &mut sums[..count - front],
        #[inline(always)]
        |sum, out| {
            *out = V::add_halves(*out, sum);
            top = V::max_halves(top, sum);
            second_top = V::max_halves(second_top, *out);
        },
    );
    // These elements of the first folds are in no halving.
    for at in count..length - count {
        for period in 0..PERIODS {
            let mut sum = ops.splat(0.0);
            for slice in 0..SLICES {
                sum = V::add_halves(sum, samples[slice * length + delay::<SLICES>(slice, period) + at]);
            }
            top = V::max_halves(top, sum);
        }
    }
    [top, second_top]
}

/// A slice of each period starts this many samples after the same slice of the shortest period.
#[inline(always)]
fn delay<const SLICES: usize>(slice: usize, period: usize) -> usize {
    Period { slices: SLICES, span: period }.offset(slice)
}

/// Passes the first elements of the once-halved folds to `take`, each with its entry of `sums[element][period]`. The
/// halves of a first fold of `length` elements are `step` apart.
#[inline(always)]
fn halve_once<V: VectorOps, const SLICES: usize, const PERIODS: usize>(
    samples: &[V::Floats],
    length: usize,
    step: usize,
    sums: &mut [[V::Floats; PERIODS]],
    mut take: impl FnMut(V::Floats, &mut V::Floats),
) {
    let count = sums.len();
    if count == 0 {
        return;
    }
    // `recent[slice][delay]` slides along, so each sample is loaded once for all the periods.
    let mut recent = [[samples[0]; PERIODS]; SLICES];
    let mut ahead = [[samples; 2]; SLICES];
    for slice in 0..SLICES {
        let max_delay = delay::<SLICES>(slice, PERIODS - 1);
        let front = slice * length;
        let back = slice * length + step;
        for at in 0..max_delay {
            recent[slice][at + 1] = V::add_halves(samples[front + at], samples[back + at]);
        }
        ahead[slice] = [&samples[front + max_delay..][..count], &samples[back + max_delay..][..count]];
    }
    for at in 0..count {
        for slice in 0..SLICES {
            let max_delay = delay::<SLICES>(slice, PERIODS - 1);
            for older in 0..max_delay {
                recent[slice][older] = recent[slice][older + 1];
            }
            recent[slice][max_delay] = V::add_halves(ahead[slice][0][at], ahead[slice][1][at]);
        }
        for (period, out) in sums[at].iter_mut().enumerate() {
            let mut sum = recent[0][0];
            for (slice, recent) in recent.iter().enumerate().skip(1) {
                sum = V::add_halves(sum, recent[delay::<SLICES>(slice, period)]);
            }
            take(sum, out);
        }
    }
}

/// Halves `sums[element][period]` in place, from the third halving on. Gives a mask of the bins in which a
/// sum reached its limit, with two bits for each lane.
#[inline(always)]
fn later_halvings<V: VectorOps, const PERIODS: usize>(
    ops: V,
    mut sums: &mut [[V::Floats; PERIODS]],
    halvings: usize,
    limits: &[u16; MAX_FOLDS],
) -> u32 {
    let mut reached = 0;
    for (halving, &limit) in limits.iter().enumerate().take(halvings + 1).skip(3) {
        let (front, back) = sums.split_at_mut(sums.len().div_ceil(2));
        let mut top = ops.splat(0.0);
        for (front, back) in front.iter_mut().zip(back.iter()) {
            for (front, &back) in front.iter_mut().zip(back) {
                *front = if halving > SUMMED_HALVINGS {
                    V::average_halves(*front, back)
                } else {
                    V::add_halves(*front, back)
                };
                top = V::max_halves(top, *front);
            }
        }
        reached |= V::halves_reaching(top, limit);
        sums = &mut front[..back.len()];
    }
    reached
}
