//! The transforms in fixed point against rustfft in double precision, on every instruction set that this machine has.

use fearless_simd::dispatch;
use num_complex::{Complex32, Complex64};
use rustfft::FftPlannerScalar;

use super::lag_bounds::{self, LagTables};
use super::long::TiledSamples;
use super::padded::{self, Input, PaddedBuffers, PaddedFft};
use super::padded_fixed;
use crate::compute::complex::{double, phasor, single, turned};
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::simd::{PortableOps, VectorOps, vectorized};
use crate::compute::cpu::{CpuFeatures, InstructionSet};
use crate::compute::noise::noise;

const CHIRP: u64 = 0x0000_0912_3456_789a;

/// What the transforms make of one spectrum. Magnitudes are in units of the mean power, or of its root.
struct Outputs {
    points: Vec<Complex64>,
    /// Each lag, with the magnitudes of its near and its far delay.
    delays: Vec<(usize, [f64; 2])>,
    /// For each of the four sweeps, whether it is sure that nothing has overflowed.
    are_sure: [bool; 4],
}

fn mean_power(samples: &[Complex32]) -> f64 {
    samples.iter().map(|&sample| double(sample).norm_sqr()).sum()
}

fn transform<V: VectorOps>(ops: V, samples: &[Complex32]) -> Outputs {
    let length = samples.len();
    let mean = mean_power(samples) as f32;
    let mut chirp = ChirpTables::default();
    chirp.set(CHIRP, length);
    let fft = PaddedFft::new(ops, length);
    let tiled = TiledSamples::new(ops, samples);
    let tables = (length >= lag_bounds::MIN_LENGTH).then(|| LagTables::new(ops, length));
    let mut buffers = PaddedBuffers::new();
    let mut powers = [[ops.splat(0.0); ROW_LENGTH]; 2];
    let mut halfway = Vec::new();
    let mut packed = Vec::new();
    let mut delays = Vec::new();
    let mut are_sure = [true; 4];
    let input = Input { samples: &tiled, chirp: &chirp, spectrum: 0, mean };
    are_sure[0] = vectorized!(ops, padded_fixed::column_sweep(ops, &fft, input, &mut buffers));
    for group in 0..fft.rows() / V::LANES {
        are_sure[1] &=
            vectorized!(ops, padded_fixed::row_sweep(ops, &fft, group, &mut buffers, &mut powers[group % 2]));
        if let Some(tables) = tables.as_ref().filter(|_| group % 2 == 1) {
            are_sure[2] &= vectorized!(
                ops,
                lag_bounds::first_sweep(
                    ops,
                    (tables, &fft),
                    (group - 1, &powers),
                    mean,
                    &mut buffers,
                    &mut halfway
                )
            );
        }
    }
    if let Some(tables) = &tables {
        are_sure[3] =
            vectorized!(ops, lag_bounds::second_sweep(ops, (tables, &fft), &mut halfway, &mut packed))
                .is_some();
        for (index, &vector) in packed.iter().enumerate() {
            let both = V::unpack(vector).map(V::to_array);
            let lag = |lane: usize| tables.lag(index / tables.bands(), index % tables.bands(), lane);
            delays
                .extend((0..V::LANES).map(|lane| (lag(lane), both.map(|powers| powers[lane].sqrt().into()))));
        }
    }
    let point = |index: usize| double(buffers.points::<1>(&fft, index as isize)[0] / mean.sqrt());
    Outputs { points: (0..2 * length).map(point).collect(), delays, are_sure }
}

fn transform_with(features: CpuFeatures, samples: &[Complex32]) -> Outputs {
    #[cfg(target_arch = "x86_64")]
    if let Some(ops) = features.avx512 {
        return transform(ops, samples);
    }
    dispatch!(features.simd, simd => transform(PortableOps(simd), samples))
}

/// The transform of these values, padded with zeros to twice their number.
fn exact_padded(values: impl Iterator<Item = Complex64>) -> Vec<Complex64> {
    let mut values: Vec<_> = values.collect();
    values.resize(2 * values.len(), Complex64::ZERO);
    FftPlannerScalar::new().plan_fft_inverse(values.len()).process(&mut values);
    values
}

fn chirp_at(sample: usize) -> Complex64 {
    phasor(CHIRP.wrapping_mul((sample as u64).pow(2)))
}

/// A peak has about four times the amplitude of the noise, so the margin of 3% in power is 0.06 of that noise's.
#[test]
fn points_and_lags_are_well_within_the_margins_at_every_length() {
    for length in (padded::LENGTHS.start().ilog2()..=padded::LENGTHS.end().ilog2()).map(|bits| 1 << bits) {
        let samples: Vec<_> = noise(length as u64).take(length).map(|sample| single(sample * 37.0)).collect();
        let scale = mean_power(&samples).sqrt().recip();
        let points = exact_padded(
            samples.iter().enumerate().map(|(at, &sample)| double(sample) * chirp_at(at) * scale),
        );
        let lags = exact_padded(points.iter().map(|point| Complex64::from(0.5 * (point.norm_sqr() - 1.0))));
        for set in InstructionSet::available() {
            let found = transform_with(set.features().unwrap(), &samples);
            let point_error =
                points.iter().zip(&found.points).map(|(exact, own)| (exact - own).norm()).fold(0.0, f64::max);
            // Lag 0 is never searched.
            let errors = found
                .delays
                .iter()
                .filter(|(lag, _)| *lag > 0)
                .map(|&(lag, [near, far])| near + far - lags[lag].norm() - lags[2 * length - lag].norm());
            let lag_error = errors.map(f64::abs).fold(0.0, f64::max) / (length as f64).sqrt();
            println!(
                "{set}, length {length}: the worst errors are {point_error:.4} in a point and {lag_error:.4} in a lag"
            );
            assert_eq!(found.are_sure, [true; 4], "{set}, length {length}");
            assert_eq!(found.delays.len() >= length / 2, length >= lag_bounds::MIN_LENGTH);
            assert!(point_error < 0.025 && lag_error < 0.04, "{set}, length {length}");
        }
    }
}

#[test]
fn each_sweep_notices_a_signal_that_could_overflow_it() {
    const LENGTH: usize = 1 << 16;
    let plain: Vec<_> = noise(1).take(LENGTH).collect();
    let tone = |at: usize, power: f64| turned(0.1 * at as f64) * (power / LENGTH as f64).sqrt();
    let signals: [&dyn Fn(usize) -> Complex64; 4] = [
        &|at| Complex64::from(if at == 777 { 40.0 } else { 0.0 }),
        &|at| tone(at, 2000.0),
        &|at| (0..5).map(|more| tone(at, 30.0) * turned((more * at) as f64 / 512.0)).sum(),
        &|at| at.checked_sub(1000).map_or(Complex64::ZERO, |earlier| plain[earlier] * 0.2),
    ];
    for (sweep, signal) in signals.into_iter().enumerate() {
        let samples: Vec<_> =
            (0..LENGTH).map(|at| single((plain[at] + signal(at)) * chirp_at(at).conj())).collect();
        for set in InstructionSet::available() {
            let are_sure = transform_with(set.features().unwrap(), &samples).are_sure;
            assert_eq!(are_sure.iter().position(|is_sure| !is_sure), Some(sweep), "{set}");
        }
    }
}
