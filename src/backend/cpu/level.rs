//! Choosing the SIMD instruction set.

use std::fmt;

use fearless_simd::Level;

/// The instructions that the CPU back end's own routines use. Short FFTs go through rustfft, which
/// chooses for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionSet {
    /// x86 with the AVX-512 of Ice Lake and Zen 4, or later.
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
    /// Those that this machine runs, the widest first.
    pub fn available() -> Vec<Self> {
        [Self::Avx512, Self::Avx2, Self::Sse42, Self::Neon, Self::Baseline]
            .into_iter()
            .filter(|set| set.level().is_some())
            .collect()
    }

    pub(crate) fn widest() -> Self {
        Self::available()[0]
    }

    pub(crate) fn level(self) -> Option<Level> {
        match self {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx512 => Level::new().as_avx512().map(Level::Avx512),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Avx2 => Level::new().as_avx2().map(Level::Avx2),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Self::Sse42 => Level::new().as_sse4_2().map(Level::Sse4_2),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => Level::new().as_neon().map(Level::Neon),
            Self::Baseline => Some(Level::baseline()),
            _ => None,
        }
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
