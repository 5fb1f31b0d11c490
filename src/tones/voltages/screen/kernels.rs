//! The kernels that make a map's cells from samples: their arguments, and their sources for one geometry.

use crate::compute::opencl::arguments::{built_in_types, kernels};
use crate::compute::opencl::buffer::{Input, Output};
use crate::compute::opencl::fft::{FftPlan, FftShape};
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::tones::geometry::Geometry;
use crate::tones::grid::Grid;
use crate::tones::scores::{CELL_SHIFT, MAX_CELL};
use crate::tones::stack::kernels::Word;
use crate::tones::voltages::levels::{CAP, CAPPED_MEAN, LOWEST, NEIGHBOUR_SHARE, OVER_GEOMETRIC};
use crate::tones::voltages::samples::Sample;

pub(super) const LEVEL_THREADS: usize = 32;

built_in_types!(Sample = "short2");

kernels! {
    pub(super) enum CellKernel<'a>;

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
}

/// The two steps of a padded spectrum.
#[derive(Clone, Copy)]
pub(super) struct FftSteps {
    pub columns: FftShape,
    pub rows: FftShape,
}

impl FftSteps {
    pub fn new(grid: &Grid, limits: &Limits) -> Self {
        let FftPlan::TwoStep { columns, rows } = FftPlan::two_step(grid.cells(0), 1, limits) else {
            unreachable!("two steps were asked for")
        };
        // Neighbouring rows hold neighbouring cells, so they go to neighbouring work-items.
        Self { columns, rows: FftShape::for_columns(rows.length, columns.length / 2, limits) }
    }
}

impl CellKernel {
    pub const ALL: [Self; 5] = [Self::Columns, Self::Powers, Self::Levels, Self::Scales, Self::Cells];

    pub fn source(self, geometry: &Geometry, limits: &Limits) -> KernelSource {
        let grid = &geometry.grid;
        let FftSteps { columns, rows } = FftSteps::new(grid, limits);
        let name = self.name();
        let of_spectra = |builder: SourceBuilder| {
            builder
                .variant(grid.length)
                .variant(format!("{}x{}", grid.polarisations, grid.level_count()))
                .define("POLARISATIONS", grid.polarisations)
                .define("RUNS", grid.level_count())
        };
        let builder = match self {
            Self::Columns => of_spectra(SourceBuilder::with_fft(name, &columns, limits))
                .variant(geometry.chunk_samples())
                .define("ROW_LENGTH", rows.length)
                .define("CHUNK_SAMPLES", geometry.chunk_samples())
                .code(kernel_file!("tones/tone_columns.cl")),
            Self::Powers | Self::Cells => of_spectra(SourceBuilder::with_fft(name, &rows, limits))
                .code(kernel_file!("tones/words.cl"))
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
        };
        builder.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::opencl::declarations::Declarations;
    use crate::tones::parts::RADIX;
    use crate::tones::stack::kernels::StackKernel;
    use crate::tones::voltages::screen::opencl_series::SeriesKernel;

    #[test]
    fn every_kernel_declares_the_arguments_and_structs_that_the_host_passes() {
        let signatures = [CellKernel::signatures(), StackKernel::signatures(), SeriesKernel::signatures()];
        Declarations::check_folder(
            "tones",
            &[("RADIX", RADIX)],
            &Vec::from_iter(signatures.into_iter().flatten()),
        );
    }
}
