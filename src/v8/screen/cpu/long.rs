//! Long spectra, behind one interface so that their vectors can be wider than the other stages'.

use std::sync::Arc;

use num_complex::Complex32;

use super::bins::Bins;
use super::cosine::{self, Cosine, Halfway};
use super::harvest::Harvest;
use super::laps::{Laps, Stage};
use crate::compute::cpu::dechirp::{Chirp, WIDTH};
use crate::compute::cpu::fused::{self, Fused, Powers, Sweeps, Tiled};
use crate::compute::cpu::lanes::Lanes;
use crate::compute::cpu::width::Width;
use crate::v8::plan::LengthPlan;
use crate::v8::task::Task;

/// One thread's share.
pub(super) trait LongTransforms: Send {
    /// Makes all spectra of a pair. `length` is an index into the plan's lengths, of one that [`is_long`].
    fn make(&mut self, length: usize, chirp: &Chirp, harvest: &mut Harvest, laps: &mut Laps);
}

pub(super) fn is_long(plan: &LengthPlan) -> bool {
    if plan.autocorr.is_some() { cosine::LENGTHS } else { fused::LENGTHS }.contains(&plan.length)
}

/// One for each thread.
pub(super) fn transforms<W: Width>(width: W, task: &Task, threads: usize) -> Vec<Box<dyn LongTransforms>> {
    let lengths = || task.plan.lengths.iter();
    let autocorr = lengths().find(|plan| plan.autocorr.is_some() && is_long(plan));
    let tables = Arc::new(Tables {
        samples: Tiled::new(width, &task.samples),
        fused: lengths().map(|plan| is_long(plan).then(|| Fused::new(width, plan.length))).collect(),
        cosine: autocorr.map(|plan| Cosine::new(width, plan.length)),
    });
    let longest = lengths().map(|plan| plan.length).max().unwrap_or(0);
    let share = |_| -> Box<dyn LongTransforms> {
        Box::new(Share {
            width,
            tables: Arc::clone(&tables),
            sweeps: Sweeps::new(width, longest),
            powers: [[Lanes::splat(width, Complex32::ZERO); WIDTH / 2]; 2],
            halfway: Halfway::new(width, tables.cosine.as_ref()),
        })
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
    /// Of a vector of rows, and of the opposite one.
    powers: [Powers<W>; 2],
    halfway: Halfway<W>,
}

/// Runs an expression with a [`Width`]'s instructions.
macro_rules! on {
    ($width:expr, $work:expr) => {
        $width.run(
            #[inline(always)]
            || $work,
        )
    };
}

impl<W: Width> LongTransforms for Share<W> {
    fn make(&mut self, length: usize, chirp: &Chirp, harvest: &mut Harvest, laps: &mut Laps) {
        let &mut Self { width, ref tables, ref mut sweeps, ref mut powers, ref mut halfway } = self;
        let fused = tables.fused[length].as_ref().expect("the length is long");
        let cosine = tables.cosine.as_ref().filter(|_| harvest.autocorrelates());
        let (rows, vectors) = (fused.rows(), fused.rows() / W::LANES);
        for spectrum in 0..harvest.means.len() {
            on!(width, fused::columns(width, fused, &tables.samples, chirp, spectrum * rows, sweeps));
            laps.end(Stage::Columns);
            let mut spike = None;
            // From both ends inwards, because the DCT takes opposite rows together.
            for turn in 0..vectors {
                let (depth, end) = (turn / 2, turn % 2);
                let vector = if end == 0 { depth } else { vectors - 1 - depth };
                on!(width, fused::rows(width, fused, vector, sweeps, &mut powers[end]));
                laps.end(Stage::Rows);
                let bins = Bins { powers: &powers[end], first: vector * W::LANES, step: rows };
                let top = on!(width, bins.highest());
                if harvest.is_spike(spectrum, top) && spike.is_none_or(|(best, _)| top > best) {
                    spike = Some((top, on!(width, bins.place_of(top))));
                }
                laps.end(Stage::Spike);
                if let Some(strips) = &mut harvest.strips {
                    on!(width, bins.store(strips, spectrum));
                    laps.end(Stage::Strips);
                }
                if let Some(cosine) = cosine.filter(|_| end == 1) {
                    on!(width, cosine::first_sweep(width, cosine, fused, depth, powers, halfway));
                    laps.end(Stage::Autocorr);
                }
            }
            if let Some((power, bin)) = spike {
                harvest.push_spike(spectrum, power, bin);
            }
            if let Some(cosine) = cosine {
                let peak_power =
                    |lags: &mut _| on!(width, cosine::second_sweep(width, cosine, fused, halfway, lags));
                harvest.autocorrelate(spectrum, peak_power);
                laps.end(Stage::Autocorr);
            }
        }
    }
}
