//! [`VectorOps`] for every processor with AVX-512.

use std::arch::x86_64::*;
use std::ops::{Add, Mul, Sub};

use super::ops::VectorOps;

/// A token that can be made only if the processor has AVX-512F and BW.
#[derive(Clone, Copy)]
pub(crate) struct Avx512(());

/// A vector of sixteen floats. Making one takes an [`Avx512`], so it too proves that the processor has
/// those features.
#[derive(Clone, Copy)]
pub(crate) struct Floats(__m512);

/// Runs one intrinsic, and wraps its result as [`Floats`].
macro_rules! floats {
    ($instruction:expr) => {
        // SAFETY: every function here is given an `Avx512` or a `Floats`, which shows that the processor
        // has the feature, and every pointer is to sixteen values.
        Floats(unsafe { $instruction })
    };
}

impl Avx512 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")).then_some(Self(()))
    }
}

impl VectorOps for Avx512 {
    type Floats = Floats;
    const LANES: usize = 16;
    const HAS_QUICK_DOT: bool = true;

    #[inline(always)]
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512bw")]
        fn enabled<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` shows that the processor has the feature.
        unsafe { enabled(work) }
    }
    #[inline(always)]
    fn splat(self, value: f32) -> Floats {
        floats!(_mm512_set1_ps(value))
    }
    #[inline(always)]
    fn load(self, values: &[f32]) -> Floats {
        floats!(_mm512_loadu_ps(values[..16].as_ptr()))
    }
    #[inline(always)]
    fn store(vector: Floats, values: &mut [f32]) {
        // SAFETY: a `Floats` shows that the processor has the feature, and the slice holds sixteen values.
        unsafe { _mm512_storeu_ps(values[..16].as_mut_ptr(), vector.0) };
    }
    #[inline(always)]
    fn mul_add(a: Floats, b: Floats, c: Floats) -> Floats {
        floats!(_mm512_fmadd_ps(a.0, b.0, c.0))
    }
    #[inline(always)]
    fn mul_sub(a: Floats, b: Floats, c: Floats) -> Floats {
        floats!(_mm512_fmsub_ps(a.0, b.0, c.0))
    }
    #[inline(always)]
    fn max(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_max_ps(a.0, b.0))
    }
    #[inline(always)]
    fn at_least(a: Floats, b: Floats) -> u32 {
        // SAFETY: a `Floats` shows that the processor has the feature.
        unsafe { _mm512_cmp_ps_mask::<_CMP_GE_OQ>(a.0, b.0) }.into()
    }
    #[inline(always)]
    fn pack([high, low]: [Floats; 2]) -> Floats {
        floats!({
            let high = _mm512_add_epi32(_mm512_castps_si512(high.0), _mm512_set1_epi32(0x8000));
            let low = _mm512_add_epi32(_mm512_castps_si512(low.0), _mm512_set1_epi32(0x8000));
            let high = _mm512_and_si512(high, _mm512_set1_epi32(!0xffff));
            _mm512_castsi512_ps(_mm512_or_si512(high, _mm512_srli_epi32::<16>(low)))
        })
    }
    #[inline(always)]
    fn unpack(packed: Floats) -> [Floats; 2] {
        [
            floats!(_mm512_castsi512_ps(_mm512_and_si512(
                _mm512_castps_si512(packed.0),
                _mm512_set1_epi32(!0xffff)
            ))),
            floats!(_mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_castps_si512(packed.0)))),
        ]
    }
    #[inline(always)]
    fn join_halves(low: Floats, high: Floats) -> Floats {
        floats!({
            let high = _mm512_slli_epi32::<16>(_mm512_castps_si512(high.0));
            _mm512_castsi512_ps(_mm512_mask_blend_epi16(0xaaaa_aaaa, _mm512_castps_si512(low.0), high))
        })
    }
    #[inline(always)]
    fn add_halves(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_add_epi16(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn sub_halves(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_sub_epi16(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn swap_halves(halves: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_rol_epi32::<16>(_mm512_castps_si512(halves.0))))
    }
    #[inline(always)]
    fn average_halves(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_avg_epu16(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn max_halves(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_max_epu16(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn halves_reaching(halves: Floats, limit: u16) -> u32 {
        // SAFETY: a `Floats` shows that the processor has the features.
        unsafe { _mm512_cmpge_epu16_mask(_mm512_castps_si512(halves.0), _mm512_set1_epi16(limit as i16)) }
    }
    #[inline(always)]
    fn join_bytes([first, second, third, fourth]: [Floats; 4]) -> Floats {
        floats!({
            let even = _mm512_castps_si512(Self::join_halves(first, third).0);
            let odd = _mm512_slli_epi16::<8>(_mm512_castps_si512(Self::join_halves(second, fourth).0));
            _mm512_castsi512_ps(_mm512_mask_blend_epi8(0xaaaa_aaaa_aaaa_aaaa, even, odd))
        })
    }
    #[inline(always)]
    fn add_bytes(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_add_epi8(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn saturating_add_bytes(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_adds_epu8(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn saturating_sub_bytes(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_subs_epu8(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn average_bytes(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_avg_epu8(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn max_bytes(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_max_epu8(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn bytes_reaching(bytes: Floats, limit: u8) -> u64 {
        // SAFETY: a `Floats` shows that the processor has the features.
        unsafe { _mm512_cmpge_epu8_mask(_mm512_castps_si512(bytes.0), _mm512_set1_epi8(limit as i8)) }
    }
    #[inline(always)]
    fn signed_halves(halves: Floats) -> [Floats; 2] {
        let [high, low] = Self::unpack(halves);
        [
            floats!(_mm512_cvtepi32_ps(_mm512_srai_epi32::<16>(_mm512_castps_si512(low.0)))),
            floats!(_mm512_cvtepi32_ps(_mm512_srai_epi32::<16>(_mm512_castps_si512(high.0)))),
        ]
    }
    #[inline(always)]
    fn add_dot(sum: Floats, a: Floats, b: Floats) -> Floats {
        floats!({
            let dot = _mm512_madd_epi16(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0));
            _mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(sum.0), dot))
        })
    }
    #[inline(always)]
    fn scale_halves(a: Floats, b: Floats) -> Floats {
        floats!(_mm512_castsi512_ps(_mm512_mulhrs_epi16(_mm512_castps_si512(a.0), _mm512_castps_si512(b.0))))
    }
    #[inline(always)]
    fn dot_to_floats(sum: Floats) -> Floats {
        floats!(_mm512_cvtepi32_ps(_mm512_castps_si512(sum.0)))
    }
    #[inline(always)]
    fn shuffle(a: Floats, b: Floats, source: impl Fn(usize) -> usize) -> Floats {
        let sources: [i32; 16] = std::array::from_fn(|lane| source(lane) as i32);
        floats!(_mm512_permutex2var_ps(a.0, _mm512_loadu_epi32(sources.as_ptr()), b.0))
    }
}

impl Add for Floats {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        floats!(_mm512_add_ps(self.0, other.0))
    }
}

impl Sub for Floats {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        floats!(_mm512_sub_ps(self.0, other.0))
    }
}

impl Mul for Floats {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        floats!(_mm512_mul_ps(self.0, other.0))
    }
}
