//! Two products of 16-bit integers that processors have instructions for, and `fearless_simd` has not.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::{Simd, prelude::*};

/// Returns what an intrinsic gives for two vectors, if they are of its instruction set and its width.
#[allow(unused_macros)]
macro_rules! return_if_native {
    ($a:ident, $b:ident, $token:ident, $vector:ident, $intrinsic:expr) => {
        if let Some(token) = $a.token().level().$token()
            && let (Ok(a), Ok(b)) = ($a.as_slice().try_into(), $b.as_slice().try_into())
        {
            let [a, b] =
                [fearless_simd::$vector::load_array(token, a), fearless_simd::$vector::load_array(token, b)];
            // SAFETY: the token shows that the processor has the instruction.
            let product: fearless_simd::$vector<_> =
                unsafe { $intrinsic(a.into(), b.into()) }.simd_into(token);
            return S::i32s::from_slice($a.token(), product.as_slice());
        }
    };
}

/// The product of the low halves of each lane, plus that of the high halves.
#[inline(always)]
pub(super) fn dot<S: Simd>(a: S::i32s, b: S::i32s) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    {
        return_if_native!(a, b, as_avx2, i32x8, _mm256_madd_epi16);
        return_if_native!(a, b, as_sse4_2, i32x4, _mm_madd_epi16);
    }
    ((a << 16) >> 16) * ((b << 16) >> 16) + (a >> 16) * (b >> 16)
}

/// The product of each two halves, over 2¹⁵ and rounded.
#[inline(always)]
pub(super) fn scale<S: Simd>(a: S::i32s, b: S::i32s) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    {
        return_if_native!(a, b, as_avx2, i32x8, _mm256_mulhrs_epi16);
        return_if_native!(a, b, as_sse4_2, i32x4, _mm_mulhrs_epi16);
    }
    #[cfg(target_arch = "aarch64")]
    return_if_native!(a, b, as_neon, i32x4, |a, b| vreinterpretq_s32_s16(vqrdmulhq_s16(
        vreinterpretq_s16_s32(a),
        vreinterpretq_s16_s32(b)
    )));
    let (low, high) = (((a << 16) >> 16) * ((b << 16) >> 16) + 0x4000, (a >> 16) * (b >> 16) + 0x4000);
    ((low >> 15) & 0xffff) | ((high >> 15) << 16)
}
