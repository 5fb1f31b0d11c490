//! The tone search's kernels: their arguments, and their sources for one grid.

use crate::compute::opencl::arguments::{built_in_types, kernels, shared_structs};
use crate::compute::opencl::buffer::{Input, Output};
use crate::compute::opencl::fft::{FftPlan, FftShape};
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::tones::cut::chunk_samples;
use crate::tones::grid::{BLOCK_CELLS, Grid};
use crate::tones::levels::{CAP, CAPPED_MEAN, LOWEST, NEIGHBOUR_SHARE, OVER_GEOMETRIC};
use crate::tones::samples::Sample;
use crate::tones::scores::{CELL_SHIFT, MAX_CELL};
use crate::tones::tree::RADIX;

/// The most work-items that make words side by side, and the rows of a layer that they make one after another.
pub(super) const WORD_THREADS: usize = 128;
pub(super) const GROUP_ROWS: usize = 16;
pub(super) const LEVEL_THREADS: usize = 32;
/// The cells in a [`Word`].
pub(super) const SEGMENTS: usize = 8;

/// See `kernels/tones/words.cl`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Word([u16; SEGMENTS]);

built_in_types!(Word = "Word", Sample = "short2");

shared_structs! {
    /// One row of a tree's layer.
    pub(super) struct TreeRow {
        pub count: u32,
        pub terms: [u32; RADIX],
    }
}

kernels! {
    pub(super) enum Kernel<'a>;

    Columns = "tone_columns" {
        page: Input<'a, Sample>,
        first_sample: u32,
        chunk_stride: u32,
        chunk_count: u32,
        first_spectrum: u32,
        chirp: u64,
        halfway: Output<'a, u32>,
    }
    Powers = "tone_powers" {
        halfway: Input<'a, u32>,
        powers: Output<'a, f32>,
    }
    Levels = "tone_levels" {
        powers: Input<'a, f32>,
        first_job: u32,
        levels: Output<'a, f32>,
    }
    Scales = "tone_scales" {
        levels: Input<'a, f32>,
        knee: f32,
        scales: Output<'a, f32>,
    }
    Cells = "tone_cells" {
        halfway: Input<'a, u32>,
        scales: Input<'a, f32>,
        first_spectrum: u32,
        shear: u32,
        lead: u32,
        length: u32,
        row_length: u32,
        map: Output<'a, Word>,
    }
    Widen = "tone_widen" {
        narrow: u32,
        wide: u32,
        words: u32,
        lead: u32,
        length: u32,
        row_length: u32,
        map: Output<'a, Word>,
    }
    Stack = "tone_stack" {
        rows: Input<'a, TreeRow>,
        first_row: u32,
        row_count: u32,
        below: Input<'a, Word>,
        start: u32,
        shift: u32,
        length: u32,
        above: Output<'a, Word>,
    }
    Top = "tone_top" {
        rows: Input<'a, TreeRow>,
        first_row: u32,
        row_count: u32,
        below: Input<'a, Word>,
        start: u32,
        length: u32,
        first_word: u32,
        words: u32,
        first_block: u32,
        highest: Output<'a, u32>,
    }
}

/// The two steps of a padded spectrum.
#[derive(Clone, Copy)]
pub(super) struct Shapes {
    pub columns: FftShape,
    pub rows: FftShape,
}

impl Shapes {
    pub fn new(grid: &Grid, limits: &Limits) -> Self {
        let FftPlan::TwoStep { columns, rows } = FftPlan::two_step(grid.cells(0), 1, limits) else {
            unreachable!("two steps were asked for")
        };
        // Neighbouring rows hold neighbouring cells, so they go to neighbouring work-items.
        Self { columns, rows: FftShape::for_columns(rows.length, columns.length / 2, limits) }
    }
}

impl Kernel {
    pub const ALL: [Self; 8] = [
        Self::Columns,
        Self::Powers,
        Self::Levels,
        Self::Scales,
        Self::Cells,
        Self::Widen,
        Self::Stack,
        Self::Top,
    ];

    pub fn source(self, grid: &Grid, limits: &Limits) -> KernelSource {
        let (Shapes { columns, rows }, name) = (Shapes::new(grid, limits), self.name());
        let of_spectra = |builder: SourceBuilder| {
            builder
                .variant(grid.length)
                .variant(format!("{}x{}", grid.polarisations, grid.level_count()))
                .define("POLARISATIONS", grid.polarisations)
                .define("RUNS", grid.level_count())
        };
        let word_threads = WORD_THREADS.min(limits.group_threads);
        let words = kernel_file!("tones/words.cl");
        let builder = match self {
            Self::Columns => of_spectra(SourceBuilder::with_fft(name, &columns, limits))
                .variant(chunk_samples(grid))
                .define("ROW_LENGTH", rows.length)
                .define("CHUNK_SAMPLES", chunk_samples(grid))
                .code(kernel_file!("tones/tone_columns.cl")),
            Self::Powers | Self::Cells => of_spectra(SourceBuilder::with_fft(name, &rows, limits))
                .code(words)
                .define("ROWS", columns.length)
                .define("MAKES_CELLS", (self == Self::Cells).into())
                .define("MAX_CELL", MAX_CELL.into())
                .define("CELL_SHIFT", CELL_SHIFT as usize)
                .code(kernel_file!("tones/tone_rows.cl")),
            Self::Levels | Self::Scales => of_spectra(SourceBuilder::new(name, LEVEL_THREADS, limits))
                .define("RUN_BINS", grid.level_bins())
                .define_float("CAP", CAP)
                .define_float("CAPPED_MEAN", CAPPED_MEAN)
                .define_float("OVER_GEOMETRIC", OVER_GEOMETRIC)
                .define_float("NEIGHBOUR_SHARE", NEIGHBOUR_SHARE)
                .define_float("LOWEST", LOWEST * (2.0 / columns.length as f32).powi(2))
                .code(kernel_file!("tones/tone_levels.cl")),
            Self::Widen => SourceBuilder::new(name, word_threads, limits)
                .code(words)
                .code(kernel_file!("tones/tone_widen.cl")),
            Self::Stack | Self::Top => SourceBuilder::new(name, word_threads, limits)
                .code(words)
                .define("RADIX", RADIX)
                .define("BLOCK_CELLS", BLOCK_CELLS)
                .define("GROUP_ROWS", GROUP_ROWS)
                .code(kernel_file!("tones/tone_stack.cl")),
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
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/tones")).unwrap();
        let source: String =
            files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
        assert_eq!(source.matches("\nKERNEL ").count(), Kernel::ALL.len());
        let source = Declarations::new(&source, &[("RADIX", RADIX)]);
        Kernel::signatures().iter().for_each(|kernel| source.check_kernel(kernel).unwrap());
    }
}
