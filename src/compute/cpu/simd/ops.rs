//! The vector operations that the long transforms are written with.
//!
//! For most instruction sets they are those of `fearless_simd`'s widest vectors. AVX-512 has an
//! implementation of its own, because that crate uses it only from Ice Lake on, while the transforms need
//! no more of it than every Skylake server has.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{Simd, prelude::*};

use super::aligned::align_spills;
use super::halves;

/// The operations on one instruction set's vectors of floats. A value of the type proves that the machine has
/// that set.
pub(crate) trait VectorOps: Copy + Send + Sync + 'static {
    /// One register of floats.
    type Floats: Copy
        + Send
        + Sync
        + Add<Output = Self::Floats>
        + Sub<Output = Self::Floats>
        + Mul<Output = Self::Floats>;
    const LANES: usize;
    /// Whether [`Self::add_dot`] is quicker than the two multiplications of floats that it stands for.
    const HAS_QUICK_DOT: bool;

    /// Runs `work` with this instruction set enabled. `work` and all that it calls must be
    /// `#[inline(always)]`, or they are compiled without the set.
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T;
    fn splat(self, value: f32) -> Self::Floats;
    /// Reads a vector from the start of a slice.
    fn load(self, values: &[f32]) -> Self::Floats;
    /// Writes a vector to the start of a slice.
    fn store(vector: Self::Floats, values: &mut [f32]);
    /// a × b + c
    fn mul_add(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// a × b − c
    fn mul_sub(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn max(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A mask with bit n set if lane n of `a` is at least that of `b`.
    fn at_least(a: Self::Floats, b: Self::Floats) -> u32;
    /// Rounds two vectors to the top 16 bits of their floats, and puts them in the halves of one. Each value keeps
    /// its range, and is off by at most 0.4%.
    fn pack(values: [Self::Floats; 2]) -> Self::Floats;
    fn unpack(packed: Self::Floats) -> [Self::Floats; 2];
    /// The low 16 bits of each lane of two vectors, as the low and the high *half* of each lane of one. The next
    /// functions take each half for an unsigned integer.
    fn join_halves(low: Self::Floats, high: Self::Floats) -> Self::Floats;
    fn add_halves(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub_halves(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn swap_halves(halves: Self::Floats) -> Self::Floats;
    /// The mean, rounded up.
    fn average_halves(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn max_halves(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A mask with bit 2 × lane + half set if that half is at least `limit`.
    fn halves_reaching(halves: Self::Floats, limit: u16) -> u32;
    /// The low bytes of each lane of four vectors, from the lowest up, as the *bytes* of each lane of one. The next
    /// functions take each byte for an unsigned integer.
    fn join_bytes(parts: [Self::Floats; 4]) -> Self::Floats;
    fn add_bytes(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A sum that would be over 255 is 255.
    fn saturating_add_bytes(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A difference that would be under 0 is 0.
    fn saturating_sub_bytes(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// The mean, rounded up.
    fn average_bytes(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn max_bytes(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A mask with bit 4 × lane + byte set if that byte is at least `limit`.
    fn bytes_reaching(bytes: Self::Floats, limit: u8) -> u64;
    /// The low and the high halves as floats. This and the next functions take each half for a signed integer.
    fn signed_halves(halves: Self::Floats) -> [Self::Floats; 2];
    /// Adds the product of the low halves and that of the high halves to `sum`, whose lanes are 32-bit integers.
    fn add_dot(sum: Self::Floats, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// The product of each two halves, over 2¹⁵ and rounded.
    fn scale_halves(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// A sum from [`Self::add_dot`], as floats.
    fn dot_to_floats(sum: Self::Floats) -> Self::Floats;
    /// Lane n of the result is lane `source(n)` of `a` and `b` laid end to end. The compiler chooses the
    /// instructions that do it.
    fn shuffle(a: Self::Floats, b: Self::Floats, source: impl Fn(usize) -> usize) -> Self::Floats;

    /// The vector whose lane n is `value(n)`. It allocates, so it is only for making tables.
    fn vector_from_fn(self, value: impl Fn(usize) -> f32) -> Self::Floats {
        self.load(&(0..Self::LANES).map(value).collect::<Vec<_>>())
    }

    /// The vector's lanes, followed by zeros.
    #[inline(always)]
    fn to_array(vector: Self::Floats) -> [f32; MAX_LANES] {
        let mut values = [0.0; MAX_LANES];
        Self::store(vector, &mut values);
        values
    }
}

/// Evaluates an expression inside [`VectorOps::vectorize`], in a closure that is marked for inlining.
macro_rules! vectorized {
    ($ops:expr, $work:expr) => {
        $ops.vectorize(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use vectorized;

/// The most lanes that any instruction set has.
pub(crate) const MAX_LANES: usize = 16;

/// [`VectorOps`] for any instruction set that `fearless_simd` supports.
#[derive(Clone, Copy)]
pub(crate) struct PortableOps<S>(pub S);

impl<S: Simd> VectorOps for PortableOps<S> {
    type Floats = S::f32s;
    const LANES: usize = S::f32s::LEN;
    const HAS_QUICK_DOT: bool = cfg!(target_arch = "x86_64") && Self::LANES == 8;

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.vectorize(
            #[inline(always)]
            || {
                align_spills();
                work()
            },
        )
    }
    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        S::f32s::splat(self.0, value)
    }
    #[inline(always)]
    fn load(self, values: &[f32]) -> S::f32s {
        S::f32s::from_slice(self.0, &values[..Self::LANES])
    }
    #[inline(always)]
    fn store(vector: S::f32s, values: &mut [f32]) {
        vector.store_slice(&mut values[..Self::LANES]);
    }
    #[inline(always)]
    fn mul_add(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add(b, c)
    }
    #[inline(always)]
    fn mul_sub(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_sub(b, c)
    }
    #[inline(always)]
    fn max(a: S::f32s, b: S::f32s) -> S::f32s {
        a.max(b)
    }
    #[inline(always)]
    fn at_least(a: S::f32s, b: S::f32s) -> u32 {
        a.simd_ge(b).to_bitmask() as u32
    }
    #[inline(always)]
    fn pack([high, low]: [S::f32s; 2]) -> S::f32s {
        let high = high.bitcast::<S::u32s>() + 0x8000;
        let low = low.bitcast::<S::u32s>() + 0x8000;
        ((high & 0xffff_0000) | (low >> 16)).bitcast()
    }
    #[inline(always)]
    fn unpack(packed: S::f32s) -> [S::f32s; 2] {
        let bits = packed.bitcast::<S::u32s>();
        [(bits & 0xffff_0000).bitcast(), (bits << 16).bitcast()]
    }
    #[inline(always)]
    fn join_halves(low: S::f32s, high: S::f32s) -> S::f32s {
        ((low.bitcast::<S::u32s>() & 0xffff) | (high.bitcast::<S::u32s>() << 16)).bitcast()
    }
    #[inline(always)]
    fn add_halves(a: S::f32s, b: S::f32s) -> S::f32s {
        (a.bitcast::<S::u16s>() + b.bitcast::<S::u16s>()).bitcast()
    }
    #[inline(always)]
    fn sub_halves(a: S::f32s, b: S::f32s) -> S::f32s {
        (a.bitcast::<S::u16s>() - b.bitcast::<S::u16s>()).bitcast()
    }
    #[inline(always)]
    fn swap_halves(halves: S::f32s) -> S::f32s {
        halves::swap::<S>(halves.bitcast()).bitcast()
    }
    #[inline(always)]
    fn average_halves(a: S::f32s, b: S::f32s) -> S::f32s {
        ((a.bitcast::<S::u16s>() + b.bitcast::<S::u16s>() + 1) >> 1).bitcast()
    }
    #[inline(always)]
    fn max_halves(a: S::f32s, b: S::f32s) -> S::f32s {
        a.bitcast::<S::u16s>().max(b.bitcast::<S::u16s>()).bitcast()
    }
    #[inline(always)]
    fn halves_reaching(halves: S::f32s, limit: u16) -> u32 {
        let reaching = halves.bitcast::<S::u16s>().simd_ge(limit);
        if reaching.any_true() { reaching.to_bitmask() as u32 } else { 0 }
    }
    #[inline(always)]
    fn join_bytes([first, second, third, fourth]: [S::f32s; 4]) -> S::f32s {
        let even = Self::join_halves(first, third).bitcast::<S::u16s>();
        let odd = Self::join_halves(second, fourth).bitcast::<S::u16s>();
        ((even & 0xff) | (odd << 8)).bitcast()
    }
    #[inline(always)]
    fn add_bytes(a: S::f32s, b: S::f32s) -> S::f32s {
        (a.bitcast::<S::u8s>() + b.bitcast::<S::u8s>()).bitcast()
    }
    #[inline(always)]
    fn saturating_add_bytes(a: S::f32s, b: S::f32s) -> S::f32s {
        a.bitcast::<S::u8s>().saturating_add(b.bitcast::<S::u8s>()).bitcast()
    }
    #[inline(always)]
    fn saturating_sub_bytes(a: S::f32s, b: S::f32s) -> S::f32s {
        a.bitcast::<S::u8s>().saturating_sub(b.bitcast::<S::u8s>()).bitcast()
    }
    #[inline(always)]
    fn average_bytes(a: S::f32s, b: S::f32s) -> S::f32s {
        halves::average_bytes::<S>(a.bitcast(), b.bitcast()).bitcast()
    }
    #[inline(always)]
    fn max_bytes(a: S::f32s, b: S::f32s) -> S::f32s {
        a.bitcast::<S::u8s>().max(b.bitcast::<S::u8s>()).bitcast()
    }
    #[inline(always)]
    fn bytes_reaching(bytes: S::f32s, limit: u8) -> u64 {
        let reaching = bytes.bitcast::<S::u8s>().simd_ge(limit);
        if reaching.any_true() { reaching.to_bitmask() } else { 0 }
    }
    #[inline(always)]
    fn signed_halves(halves: S::f32s) -> [S::f32s; 2] {
        let bits = halves.bitcast::<S::i32s>();
        [((bits << 16) >> 16).to_float(), (bits >> 16).to_float()]
    }
    #[inline(always)]
    fn add_dot(sum: S::f32s, a: S::f32s, b: S::f32s) -> S::f32s {
        (sum.bitcast::<S::i32s>() + halves::dot::<S>(a.bitcast(), b.bitcast())).bitcast()
    }
    #[inline(always)]
    fn scale_halves(a: S::f32s, b: S::f32s) -> S::f32s {
        halves::scale::<S>(a.bitcast(), b.bitcast()).bitcast()
    }
    #[inline(always)]
    fn dot_to_floats(sum: S::f32s) -> S::f32s {
        sum.bitcast::<S::i32s>().to_float()
    }
    #[inline(always)]
    fn shuffle(a: S::f32s, b: S::f32s, source: impl Fn(usize) -> usize) -> S::f32s {
        let bytes = S::u8s::from_fn(a.token(), |byte| (4 * source(byte / 4) + byte % 4) as u8);
        a.concat_swizzle_dyn(b, bytes)
    }
}
