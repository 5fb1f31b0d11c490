//! Bounds on a spectrum's DCT that hold however the spectrum is shifted in frequency.
//!
//! Take the powers of a [padded](super::padded) spectrum of 2L points over their mean, less 1. Pad those to 4L, and
//! let G be half of their transform. Lag d of the unpadded spectrum's DCT is made of two delays: the *near* one, G[d],
//! and the *far* one, G[2L − d]. A shift in frequency turns only their phases, so the lag is at most the sum of
//! their magnitudes.
//!
//! The transform takes two sweeps. The first runs along the rows of the padded FFT, while their powers are in the
//! cache, and gives output a of 2 × [`ROW_LENGTH`]. The even and the odd outputs take one transform each, of two
//! real row groups at once. The second sweep runs across the rows, and its output b is d = a + 2 × [`ROW_LENGTH`] × b.
//! G is symmetric, so only half of the values of a are kept, and negative lags stand for the others.

use num_complex::Complex32;

use super::batch::{butterfly_4, finish_transform, first_pass};
use super::long::{LongFft, prefetch};
use super::padded::{PaddedBuffers, Row};
use super::twiddles::{Twiddles, twiddle_and_pack};
use crate::compute::complex::root_of_unity;
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::simd::{ComplexVector, MAX_LANES, VectorOps};

/// The shortest spectrum, before padding. The first sweep needs two row groups.
pub(crate) const MIN_LENGTH: usize = MAX_LANES * ROW_LENGTH;
/// The powers of the delays are this many times too high, because the sweeps leave out two halvings.
pub(crate) const POWER_GAIN: f32 = 16.0;

/// The tables for one length, which all threads can share.
pub(crate) struct LagTables<V: VectorOps> {
    /// The twiddle factors of the first sweep's even outputs, and for each row group the further one of the odd.
    twiddles: Twiddles<V>,
    odd_twiddles: Vec<ComplexVector<V>>,
    /// What a row is multiplied by, for its transform to give the odd outputs.
    half_step: Vec<Complex32>,
    rows: usize,
}

impl<V: VectorOps> LagTables<V> {
    /// How many groups the first sweep's kept odd outputs make. The even ones make one more.
    const ODD_GROUPS: usize = ROW_LENGTH / 2 / V::LANES;
    /// How many groups of outputs there are in all: the odd ones, and then the even ones.
    pub const GROUPS: usize = 2 * Self::ODD_GROUPS + 1;

    /// `length` is the spectrum's, before padding.
    pub fn new(ops: V, length: usize) -> Self {
        let rows = 2 * length / ROW_LENGTH;
        let odd = |first: usize| ComplexVector::from_fn(ops, |lane| root_of_unity(first + lane, 4 * length));
        Self {
            twiddles: Twiddles::new(ops, [ROW_LENGTH / 2 + MAX_LANES, rows], |output, row| {
                root_of_unity(output * row, 2 * length)
            }),
            odd_twiddles: (0..rows).step_by(V::LANES).map(odd).collect(),
            half_step: (0..ROW_LENGTH).map(|column| root_of_unity(column, 2 * ROW_LENGTH)).collect(),
            rows,
        }
    }

    /// How many *bands* the lags make. Band n holds lags of about n to n + 1 times [`ROW_LENGTH`].
    pub fn bands(&self) -> usize {
        self.rows / 4
    }

    /// The lag in one lane of `delays[group][band]`.
    pub fn lag(&self, group: usize, band: usize, lane: usize) -> usize {
        let output = match group.checked_sub(Self::ODD_GROUPS) {
            Some(even_group) => 2 * (even_group * V::LANES + lane),
            None => 2 * (group * V::LANES + lane) + 1,
        };
        if band.is_multiple_of(2) { band * ROW_LENGTH + output } else { (band + 1) * ROW_LENGTH - output }
    }
}

/// Runs the first sweep on the powers of row groups `group` and `group + 1`. `halfway[output group][row]` receives
/// the outputs, packed, with a spare row after each group.
#[inline(always)]
pub(crate) fn first_sweep<V: VectorOps>(
    ops: V,
    (tables, fft): (&LagTables<V>, &LongFft<V>),
    (group, powers): (usize, &[Row<V::Floats>; 2]),
    mean: f32,
    buffers: &mut PaddedBuffers<V>,
    halfway: &mut Vec<V::Floats>,
) {
    const QUARTER: usize = ROW_LENGTH / 4;
    let (lanes, scale, one) = (V::LANES, ops.splat(mean.recip()), ops.splat(1.0));
    halfway.resize(LagTables::<V>::GROUPS * (tables.rows + 1), one);
    let (odd_out, even_out) = halfway.split_at_mut(LagTables::<V>::ODD_GROUPS * (tables.rows + 1));
    let (values, positions, half_step) = (
        &mut buffers.values[..ROW_LENGTH],
        &fft.row_fft.positions[..ROW_LENGTH],
        &tables.half_step[..ROW_LENGTH],
    );
    let twiddles = [tables.twiddles.of_group(group), tables.twiddles.of_group(group + 1)];
    for (parity, out) in [(1, odd_out), (0, even_out)] {
        first_pass(
            ops,
            &fft.row_fft,
            values,
            #[inline(always)]
            |at| {
                let mut values = [ComplexVector { re: one, im: one }; 4];
                for (quarter, value) in values.iter_mut().enumerate() {
                    let at = at % QUARTER + quarter * QUARTER;
                    *value = ComplexVector {
                        re: V::mul_sub(powers[0][at], scale, one),
                        im: V::mul_sub(powers[1][at], scale, one),
                    };
                    if parity == 1 {
                        *value = *value * ComplexVector::splat(ops, half_step[at]);
                    }
                }
                butterfly_4(values)
            },
        );
        finish_transform(ops, &fft.row_fft, values);
        let at = |output: usize| usize::from(positions[output % ROW_LENGTH]) % ROW_LENGTH;
        for (square, out) in out.chunks_mut(tables.rows + 1).enumerate() {
            for row in 0..2 * lanes {
                prefetch(out, tables.rows + 1 + group * lanes + row);
            }
            for part in 0..2 {
                let [starts, steps] = twiddles[part];
                let start = if parity == 1 {
                    starts[square] * tables.odd_twiddles[group + part]
                } else {
                    starts[square]
                };
                twiddle_and_pack(
                    start,
                    steps,
                    // This separates the transforms of the real and the imaginary parts, and doubles them.
                    #[inline(always)]
                    |row| {
                        let output = square * lanes + row;
                        let (own, mirror) = (values[at(output)], values[at(ROW_LENGTH - parity - output)]);
                        match part {
                            0 => ComplexVector { re: own.re + mirror.re, im: own.im - mirror.im },
                            _ => ComplexVector { re: own.im + mirror.im, im: mirror.re - own.re },
                        }
                    },
                    &mut out[(group + part) * lanes..],
                );
            }
        }
    }
}

/// Finishes the transform, once [`first_sweep`] has had every row group. `delays[group][band]` receives the powers
/// of the near and the far delay, packed. Returns the sum of both over all lags, as the odd lags estimate it.
#[inline(always)]
pub(crate) fn second_sweep<V: VectorOps>(
    ops: V,
    (tables, fft): (&LagTables<V>, &LongFft<V>),
    halfway: &[V::Floats],
    buffers: &mut PaddedBuffers<V>,
    delays: &mut Vec<V::Floats>,
) -> f32 {
    let (rows, mut total) = (tables.rows, ops.splat(0.0));
    let (values, positions) = (&mut buffers.values[..rows], &fft.column_fft.positions);
    delays.resize(LagTables::<V>::GROUPS * tables.bands(), total);
    for (group, (own, out)) in
        halfway.chunks_exact(rows + 1).zip(delays.chunks_exact_mut(tables.bands())).enumerate()
    {
        let quarters: [&[V::Floats]; 4] =
            std::array::from_fn(|quarter| &own[quarter * rows / 4..][..rows / 4]);
        first_pass(
            ops,
            &fft.column_fft,
            values,
            #[inline(always)]
            |at| {
                (0..4).for_each(|quarter| prefetch(own, rows + 1 + 4 * at + quarter));
                let [a, b, c, d] = quarters;
                butterfly_4([
                    ComplexVector::unpack(a[at]),
                    ComplexVector::unpack(b[at]),
                    ComplexVector::unpack(c[at]),
                    ComplexVector::unpack(d[at]),
                ])
            },
        );
        finish_transform(ops, &fft.column_fft, values);
        let mut sum = ops.splat(0.0);
        for (band, out) in out.iter_mut().enumerate() {
            let output = if band % 2 == 0 { band / 2 } else { rows - 1 - band / 2 };
            let near = values[usize::from(positions[output])].power();
            let far = values[usize::from(positions[output ^ (rows / 2)])].power();
            (*out, sum) = (V::pack([near, far]), sum + near + far);
        }
        if group < LagTables::<V>::ODD_GROUPS {
            total = total + sum;
        }
    }
    2.0 * V::to_array(total).iter().sum::<f32>()
}
