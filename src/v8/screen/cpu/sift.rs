//! The folds of the [sieve](crate::v8::screen::sieve), in [small integers](super::sift_integers).
//!
//! Among the periods with s slices, s − 1 neighbours share each fold length, and their slices start within
//! three samples of each other. They are sifted together, in one pass over the samples.
//!
//! It is held as a trait object, so that it can use wider vectors than the stages around it.

use super::sift_integers::{Bytes, Halves, Integers};
use crate::compute::cpu::simd::{CacheLine, LANES, VectorOps, vectorized};
use crate::compute::noise::QuickNoise;
use crate::v8::plan::folds::{Folds, Period};
use crate::v8::screen::sieve::MAX_FOLDS;

/// How many rows of zeros follow the samples. The longest fold length may include periods that are not
/// searched but are sifted with the rest, and those read this far past the window.
const OVERRUN: usize = 4;

/// Rounding to the nearest rounds up if this is added first.
const ROUNDING_UP: f32 = 0.5;

/// The most strips that are sifted at once.
pub(super) const MOST_STRIPS: usize = 4;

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

    fn is_dithered(&self) -> bool;

    /// `bins` has a bit for each bin in which a period of this fold length survives. A lane's strips have neighbouring bits.
    fn take(&mut self, slices: usize, fold_length: usize, bins: u64);
}

pub(super) trait Sifter: Send {
    /// Sifts a window at every period: that of two strips in 16 bits, or that of four in bytes.
    fn sift(&mut self, strips: &[ScaledStrip], folds: &Folds, survivors: &mut dyn Survivors);
}

/// One thread's scratch space.
pub(super) struct VectorSifter<V: VectorOps> {
    ops: V,
    /// The quantised window: `samples[spectrum]`.
    samples: Vec<V::Floats>,
    /// The halved folds of the periods that are being sifted: `sums[element][period]`.
    sums: Vec<V::Floats>,
    /// Random numbers from −½ to ½, for each spectrum of the longest window so far.
    dithers: Vec<f32>,
}

impl<V: VectorOps> Sifter for VectorSifter<V> {
    fn sift(&mut self, strips: &[ScaledStrip], folds: &Folds, survivors: &mut dyn Survivors) {
        if strips.len() == <Bytes as Integers<V>>::STRIPS {
            self.sift_in::<Bytes>(strips, folds, survivors);
        } else {
            self.sift_in::<Halves>(strips, folds, survivors);
        }
    }
}

impl<V: VectorOps> VectorSifter<V> {
    pub fn new(ops: V) -> Self {
        Self { ops, samples: Vec::new(), sums: Vec::new(), dithers: Vec::new() }
    }

    fn sift_in<I: Integers<V>>(
        &mut self,
        strips: &[ScaledStrip],
        folds: &Folds,
        survivors: &mut dyn Survivors,
    ) {
        let ops = self.ops;
        let length = strips[0].rows.len();
        self.samples.resize(length + OVERRUN, ops.splat(0.0));
        self.sums.resize(self.samples.len() / 2, ops.splat(0.0));
        let is_dithered = survivors.is_dithered();
        if is_dithered && self.dithers.len() < length {
            let mut random = QuickNoise::new(0, 0);
            self.dithers =
                (0..length).map(|_| ((random.word() >> 16) as f32 + 0.5) / 65536.0 - 0.5).collect();
        }
        let is_folded = |&lane: &usize| {
            strips.iter().any(|strip| strip.scale.0[lane..][..V::LANES].iter().any(|&scale| scale != 0.0))
        };
        for lane in (0..LANES).step_by(V::LANES).filter(is_folded) {
            vectorized!(ops, self.quantise::<I>(strips, lane, is_dithered));
            vectorized!(ops, self.sift_periods::<I, 3, 2>(folds, lane, survivors));
            vectorized!(ops, self.sift_periods::<I, 4, 3>(folds, lane, survivors));
            vectorized!(ops, self.sift_periods::<I, 5, 4>(folds, lane, survivors));
        }
    }

    /// Brings one vector of lanes to the sieve's units.
    #[inline(always)]
    fn quantise<I: Integers<V>>(&mut self, strips: &[ScaledStrip], lane: usize, is_dithered: bool) {
        let ops = self.ops;
        let length = strips[0].rows.len();
        let mut scales = [ops.splat(0.0); MOST_STRIPS];
        let mut rows = [strips[0].rows; MOST_STRIPS];
        for strip in 0..I::STRIPS {
            scales[strip] = ops.load(&strips[strip].scale.0[lane..]);
            rows[strip] = &strips[strip].rows[..length];
        }
        let (samples, overrun) = self.samples.split_at_mut(length);
        overrun.fill(ops.splat(0.0));
        for (spectrum, sample) in samples.iter_mut().enumerate() {
            *sample = I::quantise(
                ops,
                #[inline(always)]
                |strip| ops.load(&rows[strip][spectrum].0[lane..]),
                &scales,
                if is_dithered { self.dithers[spectrum] } else { ROUNDING_UP },
            );
        }
    }

    /// Sifts all periods whose first fold adds `SLICES` slices. `PERIODS` must be `SLICES - 1`.
    #[inline(always)]
    fn sift_periods<I: Integers<V>, const SLICES: usize, const PERIODS: usize>(
        &mut self,
        folds: &Folds,
        lane: usize,
        survivors: &mut dyn Survivors,
    ) {
        let mut limits = *survivors.limits(SLICES);
        for length in folds.fold_lengths(SLICES, 0) {
            let sums = self.sums.as_chunks_mut().0;
            let tops = first_halvings::<V, I, SLICES, PERIODS>(
                self.ops,
                &self.samples,
                length,
                folds.halvings,
                sums,
            );
            let bins = I::reaching(tops[0], limits[0])
                | I::reaching(tops[1], limits[2])
                | later_halvings::<V, I, PERIODS>(self.ops, &mut sums[..length / 4], folds.halvings, &limits);
            if bins != 0 {
                survivors.take(SLICES, length, bins << (I::STRIPS * lane));
                limits = *survivors.limits(SLICES);
            }
        }
    }
}

/// Fills `sums[element][period]` with the twice-halved folds, straight from the samples. Returns the highest sum of
/// the first fold and its halving, and the highest of the second halving.
#[inline(always)]
fn first_halvings<V: VectorOps, I: Integers<V>, const SLICES: usize, const PERIODS: usize>(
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
    halve_once::<V, I, SLICES, PERIODS>(
        samples,
        length,
        length - count,
        &mut sums[..front],
        #[inline(always)]
        |sum, out| {
            top = I::max(top, sum);
            *out = sum;
        },
    );
    halve_once::<V, I, SLICES, PERIODS>(
        &samples[front..],
        length,
        length - count,
        &mut sums[..count - front],
        #[inline(always)]
        |sum, out| {
            *out = I::add(*out, sum);
            top = I::max(top, sum);
            second_top = I::max(second_top, *out);
        },
    );
    // These elements of the first folds are in no halving.
    for at in count..length - count {
        for period in 0..PERIODS {
            let mut sum = ops.splat(0.0);
            for slice in 0..SLICES {
                sum = I::add(sum, samples[slice * length + delay::<SLICES>(slice, period) + at]);
            }
            top = I::max(top, sum);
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
fn halve_once<V: VectorOps, I: Integers<V>, const SLICES: usize, const PERIODS: usize>(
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
            recent[slice][at + 1] = I::add_few(samples[front + at], samples[back + at]);
        }
        ahead[slice] = [&samples[front + max_delay..][..count], &samples[back + max_delay..][..count]];
    }
    for at in 0..count {
        for slice in 0..SLICES {
            let max_delay = delay::<SLICES>(slice, PERIODS - 1);
            for older in 0..max_delay {
                recent[slice][older] = recent[slice][older + 1];
            }
            recent[slice][max_delay] = I::add_few(ahead[slice][0][at], ahead[slice][1][at]);
        }
        for (period, out) in sums[at].iter_mut().enumerate() {
            // Two slices at a time hold four samples.
            let mut sum = I::add_few(recent[0][0], recent[1][delay::<SLICES>(1, period)]);
            for slice in (2..SLICES).step_by(2) {
                let mut next = recent[slice][delay::<SLICES>(slice, period)];
                if slice + 1 < SLICES {
                    next = I::add_few(next, recent[slice + 1][delay::<SLICES>(slice + 1, period)]);
                }
                sum = I::add(sum, next);
            }
            take(sum, out);
        }
    }
}

/// Halves `sums[element][period]` in place, from the third halving on. Gives a mask of the bins in which a
/// sum reached its limit.
#[inline(always)]
fn later_halvings<V: VectorOps, I: Integers<V>, const PERIODS: usize>(
    ops: V,
    mut sums: &mut [[V::Floats; PERIODS]],
    halvings: usize,
    limits: &[u16; MAX_FOLDS],
) -> u64 {
    let mut reached = 0;
    for (halving, &limit) in limits.iter().enumerate().take(halvings + 1).skip(3) {
        let (front, back) = sums.split_at_mut(sums.len().div_ceil(2));
        let top = match I::lowering(PERIODS + 1, halving) {
            Some(lowering) => halve::<V, I, PERIODS>(
                ops,
                front,
                back,
                #[inline(always)]
                |a, b| I::average(ops, a, b, lowering),
            ),
            None => halve::<V, I, PERIODS>(
                ops,
                front,
                back,
                #[inline(always)]
                |a, b| I::add(a, b),
            ),
        };
        reached |= I::reaching(top, limit);
        sums = &mut front[..back.len()];
    }
    reached
}

/// Combines each of the `back` sums with its place in `front`, and gives the highest result.
#[inline(always)]
fn halve<V: VectorOps, I: Integers<V>, const PERIODS: usize>(
    ops: V,
    front: &mut [[V::Floats; PERIODS]],
    back: &[[V::Floats; PERIODS]],
    combine: impl Fn(V::Floats, V::Floats) -> V::Floats,
) -> V::Floats {
    let mut top = ops.splat(0.0);
    for (front, back) in front.iter_mut().zip(back) {
        for (front, &back) in front.iter_mut().zip(back) {
            *front = combine(*front, back);
            top = I::max(top, *front);
        }
    }
    top
}
