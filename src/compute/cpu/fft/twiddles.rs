//! The step between the two sweeps of a long transform: multiplying by twiddle factors, and transposing.
//!
//! Both are done on one *square* of the matrix at a time, which has as many rows and columns as a vector has
//! lanes. A *column group* is the neighbouring columns that share one vector.

use num_complex::Complex32;

use crate::compute::cpu::simd::{ComplexVector, MAX_LANES, VectorOps, transpose};

/// The twiddle factors of a matrix. Each is the product of a start and a step, which keeps the tables short.
pub(super) struct Twiddles<V: VectorOps> {
    /// `starts[column group][square]`: the factors of each square's first row.
    starts: Vec<ComplexVector<V>>,
    /// `steps[column group][row in a square]`: the factors of that row, divided by those of the square's
    /// first.
    steps: Vec<ComplexVector<V>>,
}

/// The [`Twiddles`] of one column group.
#[derive(Clone, Copy)]
pub(super) struct GroupTwiddles<'a, V: VectorOps> {
    /// `starts[square]`
    pub starts: &'a [ComplexVector<V>],
    /// `steps[row in a square]`
    pub steps: &'a [ComplexVector<V>],
}

impl<V: VectorOps> Twiddles<V> {
    /// `factor(row, column)` must equal `factor(1, column)` to the power of `row`.
    pub fn new(ops: V, rows: usize, columns: usize, factor: impl Fn(usize, usize) -> Complex32) -> Self {
        let vector =
            &|row: usize, first: usize| ComplexVector::from_fn(ops, |lane| factor(row, first + lane));
        let every = |count: usize| (0..count).step_by(V::LANES);
        Self {
            starts: every(columns).flat_map(|first| every(rows).map(move |row| vector(row, first))).collect(),
            steps: every(columns)
                .flat_map(|first| (0..V::LANES).map(move |row| vector(row, first)))
                .collect(),
        }
    }

    #[inline(always)]
    pub fn of_group(&self, group: usize) -> GroupTwiddles<'_, V> {
        let squares = self.starts.len() / (self.steps.len() / V::LANES);
        GroupTwiddles {
            starts: &self.starts[group * squares..][..squares],
            steps: &self.steps[group * V::LANES..][..V::LANES],
        }
    }
}

/// Multiplies a square by its twiddle factors, and transposes it. `value` supplies the square row by row, and
/// `take` receives it column by column.
#[inline(always)]
pub(super) fn twiddle_and_transpose<V: VectorOps>(
    start: ComplexVector<V>,
    steps: &[ComplexVector<V>],
    value: impl Fn(usize) -> ComplexVector<V>,
    mut take: impl FnMut(usize, ComplexVector<V>),
) {
    let mut re = [start.re; MAX_LANES];
    let mut im = [start.im; MAX_LANES];
    for (row, &step) in steps[..V::LANES].iter().enumerate() {
        let input = value(row);
        let factor = if row == 0 { start } else { start * step };
        let product = input * factor;
        re[row] = product.re;
        im[row] = product.im;
    }
    transpose::<V>(&mut re);
    transpose::<V>(&mut im);
    for column in 0..V::LANES {
        take(column, ComplexVector { re: re[column], im: im[column] });
    }
}
