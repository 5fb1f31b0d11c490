//! Suspects for autocorrelations: bounds the lags at each coarse rate, and from those at two neighbouring rates the
//! lags of the pairs between them.

use super::coarse_spectra::BlockJob;
use super::strips::set_bits;
use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::fft::lag_bounds::{self, LagTables};
use crate::compute::cpu::fft::padded::{PaddedBuffers, PaddedFft, Row};
use crate::compute::cpu::simd::{FixedVector, VectorOps, vectorized};
use crate::formats::signal::Kind;
use crate::v8::screen::coarse::{LagRule, lag_angle, lag_between};
use crate::v8::screen::{Candidate, Estimate, Evidence, Place};
use crate::v8::strength::threshold;
use crate::v8::task::Task;

type Tables<'a, V> = (&'a LagTables<V>, &'a PaddedFft<V>);

/// One thread's buffers.
pub(super) struct LagSearch<V: VectorOps> {
    halfway: Vec<FixedVector<V>>,
    latest: Lags<V>,
    /// For each spectrum, the lags at the rate before.
    earlier: Vec<Lags<V>>,
}

/// The lags of one spectrum at one coarse rate. Magnitudes are in units of the spectrum's mean power.
struct Lags<V: VectorOps> {
    /// As [`lag_bounds::second_sweep`] leaves them.
    delays: Vec<V::Floats>,
    /// The most that the bins which wrap round the band's ends, between this rate and a pair's, add to a lag.
    wrapping: f32,
    /// The least that version 8's mean of the lags can be.
    mean: f32,
    is_trusted: bool,
}

impl<V: VectorOps> Lags<V> {
    fn new() -> Self {
        Self { delays: Vec::new(), wrapping: 0.0, mean: 0.0, is_trusted: false }
    }

    /// The bound on the lag in one lane of one vector.
    fn magnitude(&self, vector: usize, lane: usize) -> f32 {
        let bits = V::to_array(self.delays[vector])[lane].to_bits();
        // A lane holds the powers of two delays, each as the top 16 bits of a float.
        let first = f32::from_bits(bits & 0xffff_0000);
        let second = f32::from_bits(bits << 16);
        first.sqrt() + second.sqrt() + self.wrapping
    }
}

impl<V: VectorOps> LagSearch<V> {
    pub fn new() -> Self {
        Self { halfway: Vec::new(), latest: Lags::new(), earlier: Vec::new() }
    }

    /// As [`lag_bounds::first_sweep`].
    pub fn first_sweep(
        &mut self,
        ops: V,
        tables: Tables<V>,
        powers: (usize, &[Row<V::Floats>; 2]),
        mean: f32,
        buffers: &mut PaddedBuffers<V>,
    ) -> bool {
        vectorized!(ops, lag_bounds::first_sweep(ops, tables, powers, mean, buffers, &mut self.halfway))
    }

    /// Finishes the lags of one spectrum, and lists the suspects between this block's rate and the one before.
    /// Returns whether the spectrum is still trusted.
    pub fn finish(
        &mut self,
        ops: V,
        tables: Tables<V>,
        (task, job, spectrum): (&Task, BlockJob, usize),
        buffers: &PaddedBuffers<V>,
        is_trusted: bool,
        suspects: &mut Vec<Candidate>,
    ) -> bool {
        let length = &task.plan.lengths[job.run.length_index];
        let mean = task.spectrum_means[job.run.length_index][spectrum];
        let count = length.length as f32;
        let reach = (job.run.spacing * (spectrum as f64 + 0.5)) as isize + 2;
        let sum = vectorized!(
            ops,
            lag_bounds::second_sweep(ops, tables, &mut self.halfway, &mut self.latest.delays)
        );
        let (lag_tables, fft) = tables;
        let excess = |point| (buffers.points::<1>(fft, point)[0].norm_sqr() / mean - 1.0).abs();
        self.latest.wrapping = (-reach..=reach).map(excess).sum();
        // Noise gives the second term, and signals that raise it may do so at this rate only.
        self.latest.mean = count + (sum.unwrap_or(0.0) / 2.0 / count).min(0.25 * count);
        let is_trusted = is_trusted && sum.is_some();
        self.latest.is_trusted = is_trusted && mean > 0.0;
        self.earlier.resize_with(length.spectra, Lags::new);
        if job.block > 0 && self.latest.is_trusted && self.earlier[spectrum].is_trusted {
            let rules = LagRule::both(job.floors, threshold(&task.plan.header, Kind::Autocorr) as f32);
            let interval = Interval {
                ends: [&self.earlier[spectrum], &self.latest],
                tables: lag_tables,
                job,
                rules,
                length: length.length,
            };
            let high_lags = vectorized!(ops, interval.high_lags(ops));
            for PairBound { pair, bound, .. } in interval.bounds(high_lags) {
                let place = Place { pair, kind: Kind::Autocorr, index: spectrum, window: 0 };
                suspects.push(Candidate { place, evidence: Evidence::Peak(Estimate::exact(bound)), peak: 0 });
            }
        }
        std::mem::swap(&mut self.latest, &mut self.earlier[spectrum]);
        is_trusted
    }
}

/// One spectrum, from one coarse rate to the next.
struct Interval<'a, V: VectorOps> {
    ends: [&'a Lags<V>; 2],
    tables: &'a LagTables<V>,
    job: BlockJob<'a>,
    rules: [LagRule; 2],
    length: usize,
}

/// A pair within an [`Interval`].
struct PairBound {
    pair: usize,
    /// Its rate's share of the way from one end to the other.
    share: f32,
    /// The most that its highest lag can be, or 0 if no lag can reach a floor.
    bound: f32,
}

impl<V: VectorOps> Interval<'_, V> {
    /// What a lag's square is divided by, to give the most that its `peak_power` can be.
    fn unit(&self) -> f32 {
        self.job.margins.lag_share * self.ends[0].mean.min(self.ends[1].mean)
    }

    /// The lags that are high enough at one end for a peak to be between the ends, each as its vector and its lane.
    #[inline(always)]
    fn high_lags(&self, ops: V) -> Vec<(usize, usize)> {
        let bands = self.tables.bands();
        let mut found = Vec::new();
        // For any r, (near + far)² is at most (1 + r) near² + (1 + 1/r) far². That saves the square roots.
        let weights = |band: usize| {
            let lag = (band + 1) * ROW_LENGTH + 2 * V::LANES;
            let angle = lag_angle(lag, self.length, self.job.run.spacing as f32);
            let least = self
                .rules
                .map(|rule| (rule.floor * self.unit()).sqrt() * (0.5 * rule.angle_share * angle).cos());
            let least = (least[0].min(least[1]) - self.ends[0].wrapping.max(self.ends[1].wrapping)).max(1e-3);
            let ratio = (lag as f32 / (2 * self.length - lag) as f32).sqrt();
            [1.0 + ratio, 1.0 + ratio.recip()].map(|weight| weight / (least * least))
        };
        let weights: Vec<[f32; 2]> = (0..bands).map(weights).collect();
        let groups = self.ends[0].delays.chunks_exact(bands).zip(self.ends[1].delays.chunks_exact(bands));
        for (group, (before, after)) in groups.enumerate() {
            for (band, ((&before, &after), &[near, far])) in
                before.iter().zip(after).zip(&weights).enumerate()
            {
                let before = V::unpack(before);
                let after = V::unpack(after);
                let near = ops.splat(near);
                let far = ops.splat(far);
                let higher = V::max(
                    V::mul_add(before[0], near, before[1] * far),
                    V::mul_add(after[0], near, after[1] * far),
                );
                for lane in set_bits(V::at_least(higher, ops.splat(1.0)).into()) {
                    found.push((group * bands + band, lane));
                }
            }
        }
        found
    }

    /// The pairs in which one of these lags may reach a floor, each with the most that it can be.
    fn bounds(&self, lags: Vec<(usize, usize)>) -> impl Iterator<Item = PairBound> {
        let between = self.job.run.between(self.job.block);
        let mut pairs: Vec<PairBound> =
            between.map(|(pair, share)| PairBound { pair, share, bound: 0.0 }).collect();
        for (vector, lane) in lags {
            let lag = self.tables.lag(vector / self.tables.bands(), vector % self.tables.bands(), lane);
            let ends = self.ends.map(|end| end.magnitude(vector, lane));
            let angle = lag_angle(lag, self.length, self.job.run.spacing as f32);
            for rule in self.rules {
                // No point between the ends is higher than the crest of the cosine through them.
                let (sin, cos) = (rule.angle_share * angle).sin_cos();
                let crest_squared = ends[0].powi(2) + ((ends[1] - ends[0] * cos) / sin).powi(2);
                if crest_squared < rule.floor * self.unit() {
                    continue;
                }
                for pair in &mut pairs {
                    let bound = lag_between(ends, pair.share, rule.angle_share * angle).powi(2) / self.unit();
                    pair.bound = if bound >= rule.floor { pair.bound.max(bound) } else { pair.bound };
                }
            }
        }
        pairs.into_iter().filter(|pair| pair.bound > 0.0)
    }
}
