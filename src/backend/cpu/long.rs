//! The long transforms behind one interface, so that their vectors can be wider than the other stages'.

use std::sync::Arc;

use super::cosine::{self, Cosine};
use super::dechirp::Chirp;
use super::fused::{self, Fused, Sweeps, Tiled};
use super::laps::{Laps, Stage};
use super::width::Width;
use crate::plan::LengthPlan;
use crate::task::Task;

/// One thread's share. `length` is an index into the plan's lengths.
pub(super) trait LongTransforms: Send {
    /// Fills the powers of the spectrum that starts at sample `start`. Needs [`has_spectra`].
    fn spectrum(&mut self, length: usize, chirp: &Chirp, start: usize, power: &mut [f32], laps: &mut Laps);

    /// See [`cosine::peak_power`]. Needs [`has_autocorrelation`].
    fn autocorrelation(&mut self, length: usize, power: &[f32], lags: &mut [f32]) -> f32;
}

pub(super) fn has_spectra(plan: &LengthPlan) -> bool {
    fused::LENGTHS.contains(&plan.length)
}

pub(super) fn has_autocorrelation(plan: &LengthPlan) -> bool {
    plan.autocorr.is_some() && cosine::LENGTHS.contains(&plan.length)
}

/// One for each thread.
pub(super) fn transforms<W: Width>(width: W, task: &Task, threads: usize) -> Vec<Box<dyn LongTransforms>> {
    let lengths = || task.plan.lengths.iter();
    let tables = Arc::new(Tables {
        samples: Tiled::new(width, &task.samples),
        fused: lengths().map(|plan| has_spectra(plan).then(|| Fused::new(width, plan.length))).collect(),
        cosine: lengths().find(|plan| has_autocorrelation(plan)).map(|plan| Cosine::new(width, plan.length)),
    });
    let longest = lengths().map(|plan| plan.length).max().unwrap_or(0);
    let share = |_| -> Box<dyn LongTransforms> {
        Box::new(Share { width, tables: Arc::clone(&tables), sweeps: Sweeps::new(width, longest) })
    };
    (0..threads).map(share).collect()
}

struct Tables<W: Width> {
    samples: Tiled<W>,
    fused: Vec<Option<Fused<W>>>,
    cosine: Option<Cosine<W>>,
}

struct Share<W: Width> {
    width: W,
    tables: Arc<Tables<W>>,
    sweeps: Sweeps<W>,
}

impl<W: Width> LongTransforms for Share<W> {
    fn spectrum(&mut self, length: usize, chirp: &Chirp, start: usize, power: &mut [f32], laps: &mut Laps) {
        let Self { width, tables, sweeps } = self;
        let fused = tables.fused[length].as_ref().expect("the length is long");
        width.run(
            #[inline(always)]
            || fused::columns(*width, fused, &tables.samples, chirp, start, sweeps),
        );
        laps.end(Stage::Columns);
        width.run(
            #[inline(always)]
            || fused::rows(*width, fused, sweeps, power),
        );
        laps.end(Stage::Rows);
    }

    fn autocorrelation(&mut self, length: usize, power: &[f32], lags: &mut [f32]) -> f32 {
        let Self { width, tables, sweeps } = self;
        let (fused, cosine) =
            tables.fused[length].as_ref().zip(tables.cosine.as_ref()).expect("the length is long");
        width.run(
            #[inline(always)]
            || cosine::peak_power(*width, cosine, fused, power, sweeps, lags),
        )
    }
}
