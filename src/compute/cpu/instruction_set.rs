//! Choosing the SIMD instruction set.

use std::fmt;

#[cfg(target_arch = "x86_64")]
use super::simd::Avx512;

/// The tokens that SIMD code needs in order to use an [`InstructionSet`]. Holding one proves that this
/// machine has that set.
#[derive(Clone, Copy)]
pub(crate) struct CpuFeatures {
    /// The level that `fearless_simd` dispatches on.
    pub(crate) simd: fearless_simd::Level,
    /// Present if the long transforms are to use AVX-512, whatever the level above is.
    #[cfg(target_arch = "x86_64")]
    pub(crate) avx512: Option<Avx512>,
}

/// The instructions that the CPU back end's own routines use. Short FFTs go through rustfft, which
/// chooses for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    /// x86 with AVX-512. Before Ice Lake only the long transforms use it, and the rest is AVX2.
    Avx512,
    /// x86 with AVX2 and FMA.
    Avx2,
    /// x86 with SSE4.2.
    Sse42,
    /// Every 64-bit Arm processor.
    Neon,
    /// Whatever the compiler may assume of the target: SSE2 on x86-64.
    Baseline,
}

impl InstructionSet {
    /// The instruction sets that this machine runs, the widest first. The baseline is always among them.
    pub fn available() -> Vec<Self> {
        [Self::Avx512, Self::Avx2, Self::Sse42, Self::Neon, Self::Baseline]
            .into_iter()
            .filter(|set| set.features().is_some())
            .collect()
    }

    pub(crate) fn widest() -> Self {
        Self::available()[0]
    }

    /// The tokens for this instruction set, or `None` if this machine does not run it.
    pub(crate) fn features(self) -> Option<CpuFeatures> {
        use fearless_simd::Level as Simd;
        let simd = match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => {
                let simd = match Simd::new().as_avx512() {
                    Some(token) => Simd::Avx512(token),
                    None => Self::Avx2.features()?.simd,
                };
                return Some(CpuFeatures { simd, avx512: Some(Avx512::detect()?) });
            }
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => Simd::Avx2(Simd::new().as_avx2()?),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Sse42 => Simd::Sse4_2(Simd::new().as_sse4_2()?),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Simd::Neon(Simd::new().as_neon()?),
            Self::Baseline => Simd::baseline(),
            _ => return None,
        };
        Some(CpuFeatures {
            simd,
            #[cfg(target_arch = "x86_64")]
            avx512: None,
        })
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Avx512 => "AVX-512",
            Self::Avx2 => "AVX2",
            Self::Sse42 => "SSE4.2",
            Self::Neon => "NEON",
            Self::Baseline => "baseline",
        })
    }
}
