//! Sums and extremes of floats, in a form that the compiler turns into vectors. They take the instruction set of the
//! function that they are inlined in.

const LANES: usize = 16;

/// The sums of the terms that each value gives.
#[inline(always)]
pub(super) fn sums<const TERMS: usize>(
    values: &[f32],
    terms_of: impl Fn(f32) -> [f32; TERMS],
) -> [f32; TERMS] {
    let mut sums = [[0.0; LANES]; TERMS];
    let (vectors, rest) = values.as_chunks::<LANES>();
    for vector in vectors {
        for (lane, &value) in vector.iter().enumerate() {
            for (sums, term) in sums.iter_mut().zip(terms_of(value)) {
                sums[lane] += term;
            }
        }
    }
    let mut totals = [0.0; TERMS];
    for (total, lanes) in totals.iter_mut().zip(sums) {
        *total = total_of(lanes);
    }
    for &value in rest {
        for (total, term) in totals.iter_mut().zip(terms_of(value)) {
            *total += term;
        }
    }
    totals
}

#[inline(always)]
fn total_of(mut lanes: [f32; LANES]) -> f32 {
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
    }
    lanes[0]
}

/// The highest value, or 0 if that is higher. A NaN may count as any value.
#[inline(always)]
pub(super) fn highest(values: &[f32]) -> f32 {
    // The bits of floats that are not negative are in the same order.
    f32::from_bits(values.iter().map(|value| value.to_bits() as i32).fold(0, i32::max) as u32)
}

/// Makes `sums` the sums of neighbouring pairs.
#[inline(always)]
pub(super) fn add_pairs(values: &[f32], sums: &mut Vec<f32>) {
    sums.resize(values.len() / 2, 0.0);
    for (sum, [lower, upper]) in sums.iter_mut().zip(values.as_chunks().0) {
        *sum = lower + upper;
    }
}
