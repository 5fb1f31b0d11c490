//! The long transforms against rustfft in double precision, on every instruction set that this machine has.

use fearless_simd::dispatch;
use num_complex::{Complex32, Complex64};
use rustfft::FftPlannerScalar;

use super::long::{self, LongFft, LongFftBuffers, TiledSamples};
use super::long_dct::{self, LongDct, LongDctBuffer};
use super::{DctSummary, RowGroupBins};
use crate::compute::complex::{double, phasor, single};
use crate::compute::cpu::dechirp::{ChirpTables, ROW_LENGTH};
use crate::compute::cpu::simd::{ComplexVector, PortableOps, VectorOps, vectorized};
use crate::compute::cpu::{CpuFeatures, InstructionSet, highest};
use crate::compute::noise::noise;

/// Single precision loses about 10⁻⁷ in each of some twenty steps, and the worst of 10⁶ values is taken.
const BOUND: f64 = 2e-5;
const CHIRP: u64 = 0x0000_0912_3456_789a;

/// What the long transforms make of one spectrum.
struct Outputs {
    power: Vec<f32>,
    /// The highest power but bin 0's.
    peak_power: f32,
    peak_bin: usize,
    /// The squared DCT and its summary, at the lengths that the long DCT supports.
    dct: Option<(Vec<f32>, DctSummary)>,
}

/// Transforms the second half of `samples`, so that the spectrum does not start at the chirp's origin.
fn transform<V: VectorOps>(ops: V, samples: &[Complex32]) -> Outputs {
    let length = samples.len() / 2;
    let mut chirp = ChirpTables::default();
    chirp.set(CHIRP, samples.len());
    let fft = LongFft::new(ops, length);
    let tiled = TiledSamples::new(ops, samples);
    let dct = long_dct::LENGTHS.contains(&length).then(|| LongDct::new(ops, length));
    let mut buffers = LongFftBuffers::new(ops, length);
    let mut dct_buffer = LongDctBuffer::new(ops, dct.as_ref());
    let mut powers = [[ComplexVector::splat(ops, Complex32::new(f32::NAN, f32::NAN)); ROW_LENGTH / 2]; 2];
    let rows = fft.rows();
    let groups = fft.rows() / V::LANES;
    let mut power = vec![f32::NAN; length];
    let mut peak_power = 0.0;
    let mut peak_bin = 0;
    // The first spectrum is swept too, so that the second finds the buffers dirty.
    for first_row in [0, rows] {
        vectorized!(ops, long::column_sweep(ops, &fft, &tiled, &chirp, first_row, &mut buffers));
    }
    for step in 0..groups {
        let depth = step / 2;
        let end = step % 2;
        let group = if end == 0 { depth } else { groups - 1 - depth };
        vectorized!(ops, long::row_sweep(ops, &fft, group, &mut buffers, &mut powers[end]));
        let bins = RowGroupBins { powers: &powers[end], first_bin: group * V::LANES, bin_step: rows };
        bins.store(&mut power[bins.first_bin..], rows);
        let top = bins.highest_without_dc();
        if top > peak_power {
            peak_power = top;
            peak_bin = bins.bin_of_highest(top);
        }
        if let Some(dct) = dct.as_ref().filter(|_| end == 1) {
            vectorized!(ops, long_dct::first_sweep(ops, dct, &fft, depth, &mut powers, &mut dct_buffer));
        }
    }
    let dct = dct.map(|dct| {
        let mut lags = vec![f32::NAN; length / 2];
        let summary = vectorized!(ops, long_dct::second_sweep(ops, &dct, &fft, &mut dct_buffer, &mut lags));
        (lags, summary)
    });
    Outputs { power, peak_power, peak_bin, dct }
}

fn transform_with(features: CpuFeatures, samples: &[Complex32]) -> Outputs {
    #[cfg(target_arch = "x86_64")]
    if let Some(ops) = features.avx512 {
        return transform(ops, samples);
    }
    dispatch!(features.simd, simd => transform(PortableOps(simd), samples))
}

/// The power spectrum of the second half of `samples`.
fn exact_power(samples: &[Complex32]) -> Vec<f64> {
    let dechirp = |(n, &sample): (u64, _)| double(sample) * phasor(CHIRP.wrapping_mul(n * n));
    let mut bins: Vec<_> = (0..).zip(samples).skip(samples.len() / 2).map(dechirp).collect();
    FftPlannerScalar::new().plan_fft_inverse(bins.len()).process(&mut bins);
    bins.iter().map(Complex64::norm_sqr).collect()
}

/// The first half of the squared DCT-II, from an FFT of the powers padded with zeros.
fn exact_lags(power: &[f64]) -> Vec<f64> {
    let mut lags: Vec<Complex64> = power.iter().map(Complex64::from).collect();
    lags.resize(2 * power.len(), Complex64::ZERO);
    FftPlannerScalar::new().plan_fft_inverse(lags.len()).process(&mut lags);
    let rotation = |lag: usize| phasor((lag as u64) << (62 - power.len().ilog2()));
    (0..power.len() / 2).map(|lag| (lags[lag] * rotation(lag)).re.powi(2)).collect()
}

/// Rounding errors are spread over all values, so one below the mean is judged relative to the mean.
fn assert_close(exact: &[f64], found: &[f32], what: &str) {
    assert_eq!(exact.len(), found.len(), "{what}");
    let mean = exact.iter().sum::<f64>() / exact.len() as f64;
    for (at, (&exact, &found)) in exact.iter().zip(found).enumerate() {
        let error = (exact - f64::from(found)).abs();
        assert!(error <= BOUND * exact.max(mean), "{what} at {at}: {found}, not {exact}");
    }
}

#[test]
fn the_long_fft_and_dct_match_double_precision_at_every_length() {
    let sets = InstructionSet::available();
    assert!(sets.contains(&InstructionSet::Baseline));
    for length in (long::LENGTHS.start().ilog2()..=long::LENGTHS.end().ilog2()).map(|bits| 1 << bits) {
        let samples: Vec<_> = noise(length as u64).take(2 * length).map(single).collect();
        let power = exact_power(&samples);
        let lags = exact_lags(&power);
        for set in &sets {
            let found = transform_with(set.features().unwrap(), &samples);
            let what = format!("{set}, length {length}");
            assert_close(&power, &found.power, &what);
            assert_eq!(found.peak_power, highest(&found.power[1..]), "{what}");
            assert_eq!(found.peak_power, found.power[found.peak_bin], "{what}");
            assert_eq!(found.dct.is_some(), length > *long::LENGTHS.start());
            if let Some((found_lags, summary)) = found.dct {
                assert_close(&lags, &found_lags, &what);
                assert_close(&[lags.iter().sum()], &[summary.sum], &what);
                assert_eq!(summary.highest, highest(&found_lags[1..]), "{what}");
            }
        }
    }
}
