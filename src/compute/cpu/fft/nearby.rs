//! Makes the powers at nearby chirp rates from [padded](super::padded) spectra, with short [filters](Taps).
//!
//! The band is cut into [`LANES`] *sections*, and each lane of a vector works through one of them. A filter then
//! slides along whole vectors, with no shuffles and no unaligned loads. *Strip* k holds bin k of each section.

use std::marker::PhantomData;

use super::long::{prefetch, prefetch_near};
use super::padded::Row;
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::simd::{CacheLine, ComplexVector, LANES, MAX_LANES, ROUNDER, VectorOps, transpose};
use crate::compute::taps::Taps;

/// Strips are made this many at a time, which gives the multipliers enough independent work.
pub(crate) const STRIPS_AT_ONCE: usize = 4;

/// Points are prefetched this many spectra before they are needed.
const AHEAD: usize = 2;

/// The integer that stands for a spectrum's highest magnitude.
const FULL_SCALE: f32 = 32_000.0;
/// The integer that stands, in a remainder, for one step of a point's integer.
const REMAINDER_SCALE: f32 = 32_768.0;
/// The integer that stands for a weight of 1. Sums fit in 32 bits while the magnitudes of a filter's weights add up to
/// less than 8.
const WEIGHT_SCALE: f32 = 8192.0;

/// All the padded spectra at one rate. Each spectrum has a *halo* at both ends, which repeats the points of the
/// neighbouring sections.
pub(crate) struct PaddedSpectra<V> {
    /// `planes[plane][spectrum][point in a section]`. With [`VectorOps::HAS_QUICK_DOT`], the first plane has both parts
    /// of each point as 16-bit integers, and the second their remainders. Otherwise they have the real and the
    /// imaginary parts.
    planes: [Vec<CacheLine>; 2],
    /// For each spectrum, what an integer of 1 stands for.
    units: Vec<f32>,
    /// The points in one section.
    section_len: usize,
    halo: usize,
    ops: PhantomData<V>,
}

/// A filter for the points' integers, which adds an error of about 2·10⁻⁴.
pub(crate) struct WholeTaps<const COUNT: usize> {
    first: i32,
    /// For each tap, the halves whose dot products with a point give the real and the imaginary part.
    weights: [[f32; 2]; COUNT],
}

impl<const COUNT: usize> From<&Taps<COUNT>> for WholeTaps<COUNT> {
    #[inline(always)]
    fn from(taps: &Taps<COUNT>) -> Self {
        let half = |value: f32| value.mul_add(WEIGHT_SCALE, ROUNDER).to_bits() & 0xffff;
        let halves = |low: f32, high: f32| f32::from_bits(half(low) | half(high) << 16);
        let weights =
            taps.weights.map(|weight| [halves(weight.re, -weight.im), halves(weight.im, weight.re)]);
        Self { first: taps.first, weights }
    }
}

impl<V: VectorOps> PaddedSpectra<V> {
    pub fn new() -> Self {
        Self { planes: Default::default(), units: Vec::new(), section_len: 0, halo: 0, ops: PhantomData }
    }

    /// `length` is a spectrum's before padding. No filter may reach further than `halo` points. `limits` has a power
    /// for each spectrum, and a point that is above it will be wrong.
    pub fn reshape(&mut self, length: usize, halo: usize, limits: impl Iterator<Item = f32>) {
        self.section_len = 2 * length / LANES;
        self.halo = halo;
        self.units = limits.map(|power| power.sqrt() / FULL_SCALE).collect();
        let size = self.units.len() * self.stride();
        // There is room for the widest halos from the start. The allocator would keep each plane that was outgrown.
        let room = size.max(self.units.len() * self.section_len * 4 / 3);
        for plane in &mut self.planes {
            plane.reserve_exact(room - plane.len().min(room));
            plane.resize(plane.len().max(size), Default::default());
        }
    }

    /// The spare point keeps the spectra in different cache sets.
    fn stride(&self) -> usize {
        self.section_len + 2 * self.halo + 1
    }

    /// Stores the points that [`super::padded::row_sweep`] has made of one row group.
    #[inline(always)]
    pub fn store(&mut self, ops: V, spectrum: usize, group: usize, points: &Row<ComplexVector<V>>) {
        const COLUMNS_IN_SECTION: usize = ROW_LENGTH / LANES;
        let rows = self.section_len / COLUMNS_IN_SECTION;
        let first = spectrum * self.stride() + self.halo + group * V::LANES;
        let scale = ops.splat(self.units[spectrum].recip().min(f32::MAX));
        let is_last = (group + 1) * V::LANES == rows;
        let next = if is_last { (spectrum + 1) * self.stride() + self.halo } else { first + V::LANES };
        for column in 0..COLUMNS_IN_SECTION {
            for plane in &self.planes {
                for row in 0..V::LANES {
                    prefetch(plane, next + column * rows + row);
                }
            }
            for first_lane in (0..LANES).step_by(V::LANES) {
                let mut squares = [[scale; MAX_LANES]; 2];
                for lane in 0..V::LANES {
                    let point = points[(first_lane + lane) * COLUMNS_IN_SECTION + column];
                    [squares[0][lane], squares[1][lane]] = Self::to_planes(ops, point, scale);
                }
                for (square, plane) in squares.iter_mut().zip(&mut self.planes) {
                    transpose::<V>(square);
                    for (out, &row) in plane[first + column * rows..][..V::LANES].iter_mut().zip(&*square) {
                        V::store(row, &mut out.0[first_lane..]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn to_planes(ops: V, ComplexVector { re, im }: ComplexVector<V>, scale: V::Floats) -> [V::Floats; 2] {
        if !V::HAS_QUICK_DOT {
            return [re * scale, im * scale];
        }
        let rounder = ops.splat(ROUNDER);
        let finer = ops.splat(REMAINDER_SCALE);
        let whole_re = V::mul_add(re, scale, rounder);
        let whole_im = V::mul_add(im, scale, rounder);
        let rest_re = V::mul_add(V::mul_sub(re, scale, whole_re - rounder), finer, rounder);
        let rest_im = V::mul_add(V::mul_sub(im, scale, whole_im - rounder), finer, rounder);
        [V::join_halves(whole_re, whole_im), V::join_halves(rest_re, rest_im)]
    }

    /// Undoes [`Self::to_planes`], but for the scale.
    #[inline(always)]
    fn from_planes(ops: V, [first, second]: [V::Floats; 2]) -> ComplexVector<V> {
        if !V::HAS_QUICK_DOT {
            return ComplexVector { re: first, im: second };
        }
        let [re, im] = V::signed_halves(first);
        let [rest_re, rest_im] = V::signed_halves(second);
        let rest = ComplexVector { re: rest_re, im: rest_im };
        ComplexVector { re, im }.add_scaled(rest, ops.splat(REMAINDER_SCALE.recip()))
    }

    /// Fills a spectrum's halos, once all its row groups are in.
    #[inline(always)]
    pub fn fill_halos(&mut self, spectrum: usize) {
        let section_len = self.section_len;
        let halo = self.halo;
        let first = spectrum * self.stride();
        let turned =
            |line: CacheLine, by: usize| CacheLine(std::array::from_fn(|lane| line.0[(lane + by) % LANES]));
        for plane in &mut self.planes {
            let points = &mut plane[first..][..section_len + 2 * halo];
            for at in 0..halo {
                points[at] = turned(points[at + section_len], LANES - 1);
                points[halo + section_len + at] = turned(points[halo + at], 1);
            }
        }
    }

    /// Where in a plane a filter starts, whose first tap is at `first`.
    #[inline(always)]
    fn start(&self, spectrum: usize, strip: usize, first: i32) -> usize {
        (spectrum * self.stride() + self.halo + 2 * strip).wrapping_add_signed(first as isize)
    }

    /// Fills `powers[strip][spectrum]` from strip `first_strip` on, with a spare row after each strip. There is
    /// one filter for each spectrum, and the strips are a multiple of [`STRIPS_AT_ONCE`].
    #[inline(always)]
    pub fn filter<const COUNT: usize>(
        &self,
        ops: V,
        filters: &[Taps<COUNT>],
        first_strip: usize,
        powers: &mut [CacheLine],
    ) {
        let row_stride = filters.len() + 1;
        let zero = ops.splat(0.0);
        let strips = powers.len() / row_stride;
        // Hiding the count keeps the loop over the taps rolled. Unrolled, it becomes one long chain of sums after
        // another, which takes twice as long.
        let count = std::hint::black_box(COUNT);
        for (spectrum, (Taps { first, weights }, unit)) in filters.iter().zip(&self.units).enumerate() {
            for strip in (0..strips).step_by(STRIPS_AT_ONCE) {
                let start = self.start(spectrum, first_strip + strip, *first);
                let [firsts, seconds] =
                    self.planes.each_ref().map(|plane| plane[start..].windows(2 * STRIPS_AT_ONCE - 1));
                let out =
                    &mut powers[strip * row_stride + spectrum..][..(STRIPS_AT_ONCE - 1) * row_stride + 1];
                for lane in (0..LANES).step_by(V::LANES) {
                    let mut sums = [ComplexVector::<V> { re: zero, im: zero }; STRIPS_AT_ONCE];
                    for (weight, (firsts, seconds)) in
                        weights[..count].iter().zip(firsts.clone().zip(seconds.clone()))
                    {
                        let re = ops.splat(weight.re);
                        let im = ops.splat(weight.im);
                        let minus_im = ops.splat(-weight.im);
                        for (at, sum) in sums.iter_mut().enumerate() {
                            let planes =
                                [ops.load(&firsts[2 * at].0[lane..]), ops.load(&seconds[2 * at].0[lane..])];
                            let point = Self::from_planes(ops, planes);
                            sum.re = V::mul_add(point.im, minus_im, V::mul_add(point.re, re, sum.re));
                            sum.im = V::mul_add(point.re, im, V::mul_add(point.im, re, sum.im));
                        }
                    }
                    for (at, sum) in sums.iter().enumerate() {
                        V::store(sum.power() * ops.splat(unit * unit), &mut out[at * row_stride].0[lane..]);
                    }
                }
            }
        }
    }

    /// Like [`Self::filter`], in integers. It needs [`VectorOps::HAS_QUICK_DOT`].
    #[inline(always)]
    pub fn filter_whole<const COUNT: usize>(
        &self,
        ops: V,
        filters: &[WholeTaps<COUNT>],
        first_strip: usize,
        powers: &mut [CacheLine],
    ) {
        let row_stride = filters.len() + 1;
        let zero = ops.splat(0.0);
        let strips = powers.len() / row_stride;
        // Hiding the count keeps the loop over the taps rolled. Unrolled, it overflows the registers.
        let count = std::hint::black_box(COUNT);
        for (spectrum, (WholeTaps { first, weights }, unit)) in filters.iter().zip(&self.units).enumerate() {
            let points = &self.planes[0][self.start(spectrum, first_strip, *first)..];
            let unit = ops.splat((unit / WEIGHT_SCALE).powi(2));
            // The spectra are too far apart for the processor's own prefetching.
            let ahead = points.get(AHEAD * self.stride()..).unwrap_or_default();
            for point in 0..COUNT {
                prefetch_near(ahead, point);
            }
            for strip in (0..strips).step_by(STRIPS_AT_ONCE) {
                for point in 0..2 * STRIPS_AT_ONCE {
                    prefetch_near(ahead, COUNT + 2 * strip + point);
                }
                let points = &points[2 * strip..][..2 * (STRIPS_AT_ONCE - 1) + COUNT];
                let out =
                    &mut powers[strip * row_stride + spectrum..][..(STRIPS_AT_ONCE - 1) * row_stride + 1];
                for lane in (0..LANES).step_by(V::LANES) {
                    let mut sums = [[zero; 2]; STRIPS_AT_ONCE];
                    for (&[for_re, for_im], points) in
                        weights[..count].iter().zip(points.windows(2 * STRIPS_AT_ONCE - 1))
                    {
                        for (at, [re, im]) in sums.iter_mut().enumerate() {
                            let point = ops.load(&points[2 * at].0[lane..]);
                            *re = V::add_dot(*re, point, ops.splat(for_re));
                            *im = V::add_dot(*im, point, ops.splat(for_im));
                        }
                    }
                    for (at, &[re, im]) in sums.iter().enumerate() {
                        let sum = ComplexVector::<V> { re: V::dot_to_floats(re), im: V::dot_to_floats(im) };
                        V::store(sum.power() * unit, &mut out[at * row_stride].0[lane..]);
                    }
                }
            }
        }
    }
}
