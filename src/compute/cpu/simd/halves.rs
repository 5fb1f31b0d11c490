//! Operations on the 16-bit halves of lanes, or on their bytes, that take one instruction, which portable code does not
//! compile to.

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
            let a = fearless_simd::$vector::load_array(token, a);
            let b = fearless_simd::$vector::load_array(token, b);
            // SAFETY: the token shows that the processor has the instruction.
            let native = unsafe { $intrinsic(a.into(), b.into()) };
            let result: fearless_simd::$vector<_> = native.simd_into(token);
            return S::i32s::from_slice($a.token(), result.as_slice());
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
    let low = ((a << 16) >> 16) * ((b << 16) >> 16) + 0x4000;
    let high = (a >> 16) * (b >> 16) + 0x4000;
    ((low >> 15) & 0xffff) | ((high >> 15) << 16)
}

/// The mean of each two unsigned bytes, rounded up.
#[inline(always)]
pub(super) fn average_bytes<S: Simd>(a: S::i32s, b: S::i32s) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    {
        return_if_native!(a, b, as_avx2, i32x8, _mm256_avg_epu8);
        return_if_native!(a, b, as_sse4_2, i32x4, _mm_avg_epu8);
    }
    #[cfg(target_arch = "aarch64")]
    return_if_native!(a, b, as_neon, i32x4, |a, b| vreinterpretq_s32_u8(vrhaddq_u8(
        vreinterpretq_u8_s32(a),
        vreinterpretq_u8_s32(b)
    )));
    (a | b) - (((a ^ b) >> 1) & 0x7f7f_7f7f)
}

/// Swaps the halves of each lane.
#[inline(always)]
pub(super) fn swap<S: Simd>(halves: S::i32s) -> S::i32s {
    let sources: S::i32s = S::u8s::from_fn(halves.token(), |byte| byte as u8 ^ 2).bitcast();
    #[cfg(target_arch = "x86_64")]
    return_if_native!(halves, sources, as_avx2, i32x8, shuffle_bytes);
    halves.concat_swizzle_dyn(halves, sources.bitcast::<S::u8s>())
}

/// The compiler would turn the intrinsic into two shuffles.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn shuffle_bytes(bytes: __m256i, sources: __m256i) -> __m256i {
    let shuffled;
    // SAFETY: the instruction touches only these registers.
    unsafe {
        std::arch::asm!(
            "vpshufb {}, {}, {}",
            lateout(ymm_reg) shuffled,
            in(ymm_reg) bytes,
            in(ymm_reg) sources,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    shuffled
}
