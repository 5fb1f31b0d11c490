//! Makes the powers at nearby chirp rates from [padded](super::padded) spectra, with short [filters](Taps).
//!
//! The band is cut into [`LANES`] parts, and each lane of a vector works through one of them. A filter then slides
//! along whole vectors, with no shuffles and no unaligned loads. *Strip* k holds bin k of each part.

use super::long::prefetch_near;
use super::padded::Row;
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::simd::{CacheLine, ComplexVector, LANES, MAX_LANES, VectorOps, transpose};
use crate::compute::taps::Taps;

/// Strips are made this many at a time, which gives the multipliers enough independent work.
pub(crate) const STRIPS_AT_ONCE: usize = 4;

/// Points are asked for this many spectra before they are needed.
const AHEAD: usize = 2;

/// All the padded spectra at one rate: `points[spectrum][point in a part]`, as real and imaginary parts. Each
/// spectrum has a *halo* at both ends, which repeats the points of the neighbouring parts.
#[derive(Default)]
pub(crate) struct PaddedSpectra {
    points: Vec<[CacheLine; 2]>,
    part: usize,
    halo: usize,
}

impl PaddedSpectra {
    /// `length` is a spectrum's before padding. No filter may reach further than `halo` points.
    pub fn reshape(&mut self, length: usize, spectra: usize, halo: usize) {
        (self.part, self.halo) = (2 * length / LANES, halo);
        let size = spectra * self.stride();
        self.points.reserve_exact(size.saturating_sub(self.points.len()));
        self.points.resize(self.points.len().max(size), Default::default());
    }

    /// The spare point keeps the spectra in different cache sets.
    fn stride(&self) -> usize {
        self.part + 2 * self.halo + 1
    }

    /// Takes in the points that [`super::padded::row_sweep`] has made of one row group.
    #[inline(always)]
    pub fn store<V: VectorOps>(&mut self, spectrum: usize, group: usize, points: &Row<ComplexVector<V>>) {
        const COLUMNS_IN_PART: usize = ROW_LENGTH / LANES;
        let (rows, first) =
            (self.part / COLUMNS_IN_PART, spectrum * self.stride() + self.halo + group * V::LANES);
        for column in 0..COLUMNS_IN_PART {
            let out = &mut self.points[first + column * rows..][..V::LANES];
            for first_lane in (0..LANES).step_by(V::LANES) {
                let (mut re, mut im) = ([points[0].re; MAX_LANES], [points[0].re; MAX_LANES]);
                for lane in 0..V::LANES {
                    ComplexVector { re: re[lane], im: im[lane] } =
                        points[(first_lane + lane) * COLUMNS_IN_PART + column];
                }
                transpose::<V>(&mut re);
                transpose::<V>(&mut im);
                for (row, [out_re, out_im]) in out.iter_mut().enumerate() {
                    V::store(re[row], &mut out_re.0[first_lane..]);
                    V::store(im[row], &mut out_im.0[first_lane..]);
                }
            }
        }
    }

    /// Fills a spectrum's halos, once all its row groups are in.
    #[inline(always)]
    pub fn fill_halos(&mut self, spectrum: usize) {
        let (part, halo, first) = (self.part, self.halo, spectrum * self.stride());
        let points = &mut self.points[first..][..part + 2 * halo];
        let turned = |point: [CacheLine; 2], by: usize| {
            point.map(|line| CacheLine(std::array::from_fn(|lane| line.0[(lane + by) % LANES])))
        };
        for at in 0..halo {
            points[at] = turned(points[at + part], LANES - 1);
            points[halo + part + at] = turned(points[halo + at], 1);
        }
    }

    /// Fills `powers[strip][spectrum]` from strip `first_strip` on, with a spare row after each strip. There is
    /// one filter for each spectrum, and the strips are a multiple of [`STRIPS_AT_ONCE`].
    #[inline(always)]
    pub fn filter<V: VectorOps, const COUNT: usize>(
        &self,
        ops: V,
        filters: &[Taps<COUNT>],
        first_strip: usize,
        powers: &mut [CacheLine],
    ) {
        let (row_stride, zero) = (filters.len() + 1, ops.splat(0.0));
        // A loop over the taps that the compiler can unroll becomes one long chain of sums after another, which
        // takes twice as long.
        let (strips, count) = (powers.len() / row_stride, std::hint::black_box(COUNT));
        for (spectrum, Taps { first, weights }) in filters.iter().enumerate() {
            let start =
                (spectrum * self.stride() + self.halo + 2 * first_strip).wrapping_add_signed(*first as isize);
            // The spectra are too far apart for the processor to foresee.
            let ahead = self.points.get(start + AHEAD * self.stride()..).unwrap_or_default();
            (0..COUNT).for_each(|point| prefetch_near(ahead, point));
            for strip in (0..strips).step_by(STRIPS_AT_ONCE) {
                (0..2 * STRIPS_AT_ONCE).for_each(|point| prefetch_near(ahead, COUNT + 2 * strip + point));
                let points = &self.points[start + 2 * strip..][..2 * (STRIPS_AT_ONCE - 1) + COUNT];
                let out =
                    &mut powers[strip * row_stride + spectrum..][..(STRIPS_AT_ONCE - 1) * row_stride + 1];
                for lane in (0..LANES).step_by(V::LANES) {
                    let mut sums = [ComplexVector::<V> { re: zero, im: zero }; STRIPS_AT_ONCE];
                    for (weight, points) in
                        weights[..count].iter().zip(points.windows(2 * STRIPS_AT_ONCE - 1))
                    {
                        let (re, im, minus_im) =
                            (ops.splat(weight.re), ops.splat(weight.im), ops.splat(-weight.im));
                        for (at, sum) in sums.iter_mut().enumerate() {
                            let [point_re, point_im] = &points[2 * at];
                            let point =
                                ComplexVector::<V>::load(ops, &point_re.0[lane..], &point_im.0[lane..]);
                            sum.re = V::mul_add(point.im, minus_im, V::mul_add(point.re, re, sum.re));
                            sum.im = V::mul_add(point.re, im, V::mul_add(point.im, re, sum.im));
                        }
                    }
                    for (at, sum) in sums.iter().enumerate() {
                        V::store(sum.power(), &mut out[at * row_stride].0[lane..]);
                    }
                }
            }
        }
    }
}
