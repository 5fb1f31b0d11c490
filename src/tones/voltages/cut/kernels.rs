//! The kernels that cut a channel: their arguments, and their sources.

use num_complex::Complex32;

use crate::band::losses::{self, LossSigns};
use crate::band::output::{CAP, LEAST_SHARE, SETTLED};
use crate::band::steadiness;
use crate::band::{BLOCK, REACH};
use crate::compute::noise::{NoiseKey, QuickNoise};
use crate::compute::opencl::arguments::{kernels, shared_structs};
use crate::compute::opencl::buffer::{Input, Output};
use crate::compute::opencl::fft::FftShape;
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::tones::voltages::samples::{LARGEST, NOISE_AMPLITUDE};

const THREADS: usize = 128;
/// A long FFT takes the first of these that divides what is left of it.
pub(super) const RADICES: [usize; 7] = [16, 10, 9, 5, 4, 3, 2];

shared_structs! {
    pub(super) struct SubbandFilter {
        /// Its number in the channel, which chooses its made-up noise.
        pub number: u32,
        pub first_bin: u32,
        pub first_fill: u32,
        pub fills: u32,
        pub recorded_share: f32,
    }

    /// A bin that needs made-up noise.
    pub(super) struct Fill {
        pub bin: u32,
        pub amplitude: f32,
    }

    /// What was seen in one block of one subband. The powers are those of its groups of samples, added up.
    pub(super) struct BlockNotes {
        pub peak: f32,
        pub powers: f32,
        pub squared_powers: f32,
        pub clipped: u32,
        pub checksum: u32,
    }
}

kernels! {
    pub(super) enum CutKernel<'a>;

    Decode = "cut_decode" {
        bytes: Input<'a, u8>,
        time_bytes: u32,
        real_byte: u32,
        imaginary_byte: u32,
        levels: Input<'a, f32>,
        count: u32,
        samples: Output<'a, Complex32>,
    }
    Inspect = "cut_inspect" {
        samples: Input<'a, Complex32>,
        length: u32,
        hop: u32,
        stuck_run: u32,
        full_scale: f32,
        first_block: u32,
        signs: Output<'a, LossSigns>,
    }
    Pass = "cut_pass" {
        points: Input<'a, Complex32>,
        stride: u32,
        offset: Complex32,
        length: u32,
        radix: u32,
        done: u32,
        step: u64,
        out: Output<'a, Complex32>,
    }
    Subbands = "cut_subbands" {
        spectra: Input<'a, Complex32>,
        length: u32,
        scale: f32,
        filters: Input<'a, SubbandFilter>,
        gains: Input<'a, f32>,
        fills: Input<'a, Fill>,
        key: NoiseKey,
        first_subband: u32,
        group_subbands: u32,
        first_sample: u32,
        chunk_samples: u32,
        first_note: u32,
        page: Output<'a, u32>,
        notes: Output<'a, BlockNotes>,
    }
}

impl CutKernel {
    pub const ALL: [Self; 4] = [Self::Decode, Self::Inspect, Self::Pass, Self::Subbands];

    pub fn source(self, limits: &Limits) -> KernelSource {
        let plain = SourceBuilder::new(self.name(), THREADS.min(limits.group_threads), limits);
        let builder = match self {
            Self::Decode => plain.code(kernel_file!("cut/cut_decode.cl")),
            Self::Inspect => {
                plain.define("LOSS_GROUP", losses::GROUP).code(kernel_file!("cut/cut_inspect.cl"))
            }
            Self::Pass => plain.with_butterflies(&RADICES).code(kernel_file!("cut/cut_pass.cl")),
            Self::Subbands => {
                SourceBuilder::with_fft(self.name(), &FftShape::for_rows(BLOCK, 1, limits), limits)
                    .define("REACH", REACH)
                    .define("POWER_GROUP", steadiness::GROUP)
                    .define_float("NOISE_MEAN", QuickNoise::MEAN as f32)
                    .define_float("NOISE_SCALE", QuickNoise::SCALE)
                    .define_float("CAP", CAP)
                    .define_float("SETTLED", SETTLED)
                    .define_float("LEAST_SHARE", LEAST_SHARE)
                    .define_float("NOISE_AMPLITUDE", NOISE_AMPLITUDE)
                    .define_float("LARGEST", LARGEST)
                    .code(kernel_file!("cut/quick_noise.cl"))
                    .code(kernel_file!("cut/cut_subbands.cl"))
            }
        };
        builder.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::opencl::declarations::Declarations;

    #[test]
    fn every_kernel_declares_the_arguments_and_structs_that_the_host_passes() {
        Declarations::check_folder("cut", &[], &CutKernel::signatures());
    }
}
