//! Takes strips through the searches for Gaussians, triplets and pulses.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::candidate_buffer::CandidateBuffer;
use super::gaussian::{self, GaussianFitter};
use super::pulse::{self, FoldBuffers, PulseFloor};
use super::sift::MOST_STRIPS;
use super::strips::Strip;
use super::triplet;
use super::window::{self, Window};
use crate::compute::cpu::StageTimer;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::Kind;
use crate::v8::plan::{LengthPlan, Plan};
use crate::v8::screen::Floors;
use crate::v8::screen::bounds::Tolerances;
use crate::v8::screen::coarse::Margins;

/// Folding a window of this many samples takes milliseconds, so `check_cancel` is called before each one.
const LONG_WINDOW: usize = 2048;

/// One thread's buffers.
pub(super) struct OverTimeBuffers<'a> {
    /// Present if the plan has a Gaussian search.
    pub fitter: Option<GaussianFitter<'a>>,
    pub fold_buffers: FoldBuffers,
    /// Scratch space for the powers of one bin over one window.
    pub bin_powers: Vec<f32>,
}

/// The searches of one length, under given floors.
pub(super) struct OverTime<'a> {
    plan: &'a Plan,
    length: &'a LengthPlan,
    floors: &'a Floors,
    check_cancel: &'a CancelCheck<'a>,
    /// The least peak of a Gaussian, if any are wanted.
    gate: Option<f32>,
    pulse_floor: Option<PulseFloor<'a>>,
}

impl<'a> OverTime<'a> {
    pub fn new(
        plan: &'a Plan,
        length: &'a LengthPlan,
        floors: &'a Floors,
        margins: Option<Margins>,
        check_cancel: &'a CancelCheck<'a>,
    ) -> Self {
        let gaussian = plan.gaussian.as_ref().filter(|_| length.gaussians && floors.wants(Kind::Gaussian));
        let folds = length.folds.as_ref().filter(|_| floors.wants(Kind::Pulse));
        let dither_margin = margins.map(|margins| margins.dither_margin);
        Self {
            gate: gaussian.map(|plan| plan.gate_for(floors.gaussian_contrast, length.spectra / plan.points)),
            pulse_floor: folds
                .map(|folds| PulseFloor::new(folds, floors.pulse_score, floors.pulse_ceiling, dither_margin)),
            plan,
            length,
            floors,
            check_cancel,
        }
    }
}

/// Screens up to four strips of the candidates' pair. Their tolerances are for windows, and `in_curves` replaces
/// them in the Gaussian search.
#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    searches: &mut OverTime,
    buffers: &mut OverTimeBuffers,
    strips: &[Strip],
    in_curves: Tolerances,
    candidates: &mut CandidateBuffer,
    timer: &mut StageTimer,
) -> Result<(), Error> {
    let length = searches.length;
    let floors = searches.floors;
    if let Some((fitter, gate)) = buffers.fitter.as_mut().zip(searches.gate) {
        for strip in strips {
            let strip = Strip { tolerances: in_curves, ..*strip };
            gaussian::screen(simd, fitter, &strip, floors, gate, candidates);
        }
        timer.end("gaussian");
    }
    let has_pulses = searches.plan.pairs[candidates.pair].pulses;
    let mut pulse_floor = if has_pulses { searches.pulse_floor.as_mut() } else { None };
    let triplets = length.triplets && floors.wants(Kind::Triplet);
    if !triplets && pulse_floor.is_none() {
        return Ok(());
    }
    // Where there are few strips, the windows of each fill the sieve's vectors instead.
    let count = length.windows.count() * strips.len();
    for first in (0..count).step_by(MOST_STRIPS) {
        let mut windows = [measure(simd, length, strips, first); MOST_STRIPS];
        let windows = &mut windows[..MOST_STRIPS.min(count - first)];
        for (number, window) in (first..).zip(&mut *windows).skip(1) {
            *window = measure(simd, length, strips, number);
        }
        let windows = &*windows;
        if triplets {
            for window in windows {
                triplet::screen(simd, window, floors.triplet_power, &mut buffers.bin_powers, candidates);
            }
        }
        if let Some(pulse_floor) = &mut pulse_floor {
            if length.windows.length >= LONG_WINDOW {
                (searches.check_cancel)()?;
            }
            timer.end("triplet");
            pulse::screen(simd, &mut buffers.fold_buffers, windows, pulse_floor, candidates);
            timer.end("pulse");
        }
    }
    timer.end("triplet");
    Ok(())
}

/// The windows are numbered through all the strips, and then through time.
#[inline(always)]
fn measure<'a, S: Simd>(simd: S, length: &LengthPlan, strips: &[Strip<'a>], number: usize) -> Window<'a, S> {
    let index = number / strips.len();
    window::measure(simd, &strips[number % strips.len()], index, length.windows.span(index))
}
