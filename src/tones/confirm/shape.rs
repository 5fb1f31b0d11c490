//! Tells where a subband's noise is not white, from its spectra as a whole.
//!
//! | What is there | What is done |
//! | --- | --- |
//! | A *hump* | It is turned down. |
//! | A *dip*, as between the lines of a signal that the bank has turned down | Noise is added. |
//! | A *forest* of lines that are too many and too close to tell apart | It is turned down under added noise, until no line stands out. |

use crate::compute::statistics::median;

/// Humps and dips are measured in *cells* of this many bins, and as the median of those up to this many away.
pub(super) const CELL_BINS: usize = 8;
const MEDIAN_CELLS: usize = 4;
/// The standard deviation of the logarithm of one power of noise, and that of such a median in one spectrum.
pub(super) const LOG_DEVIATION: f32 = 1.28;
const SMOOTH_DEVIATION: f32 = 0.34;
/// A hump rises by this many standard deviations, and by at least this share. It ends at a third of that.
const HUMP_DEVIATIONS: f32 = 5.5;
const LEAST_HUMP: f32 = 0.08;
/// It is turned down by this many standard deviations more.
const MARGIN_DEVIATIONS: f32 = 1.5;
/// Two humps are one if no more than this many cells part them.
const WIDEST_BREAK_CELLS: usize = 24;
/// A forest is measured in runs of this many bins. Its bins scatter this many times more than noise makes them, as a
/// share of that, and it ends at a third of that.
const FOREST_BINS: usize = 1024;
const FOREST_SCATTER: f32 = 0.3;
/// A forest's strongest lines are so far above its scatter that it must be turned down to this share of the noise's.
const BURIED_SCATTER: f32 = 0.3;

/// The logarithms of a subband's powers over time, less those of its usual noise.
pub(in crate::tones) struct Shape {
    /// Each bin's mean.
    pub(super) mean_logs: Vec<f32>,
    /// Each cell's median, which a carrier that wanders through does not move.
    pub(super) cell_logs: Vec<f32>,
    /// How many independent powers a bin has.
    pub(super) terms: usize,
}

/// What is to be done to each bin.
pub(in crate::tones) struct Reshaping {
    /// Its power is divided by this.
    pub divisors: Vec<f32>,
    /// Then it gets this much made-up noise.
    pub fillings: Vec<f32>,
}

impl Shape {
    /// `None` if there is no hump.
    pub fn without_humps(&self) -> Option<Reshaping> {
        self.reshaping(&self.features(&self.cell_logs, 1.0), &[1.0])
    }

    /// `None` if the noise is white. It must be steady, and without strong lines.
    ///
    /// `earlier` is what was done to humps that bursts then hid in part. What is left of such a hump has narrow shoulders,
    /// which a median would miss. So the whole hump is measured again.
    pub fn whitening(&self, earlier: Option<&Reshaping>) -> Option<Reshaping> {
        let done_at = |cell: usize| {
            earlier.map_or(0.0, |own| libm::logf(own.divisors[cell * CELL_BINS + CELL_BINS / 2]))
        };
        let done: Vec<f32> = (0..self.cell_logs.len()).map(done_at).collect();
        let whole: Vec<f32> = self.cell_logs.iter().zip(&done).map(|(left, done)| left + done).collect();
        let [humps, dips] = [1.0, -1.0].map(|sign| self.features(&whole, sign));
        let logs: Vec<f32> = (0..done.len()).map(|cell| humps[cell] + dips[cell] - done[cell]).collect();
        self.reshaping(&logs, &self.forests())
    }

    /// `burials` are for equal shares of the band.
    fn reshaping(&self, cell_logs: &[f32], burials: &[f32]) -> Option<Reshaping> {
        if cell_logs.iter().all(|&log| log == 0.0) && burials.iter().all(|&burial| burial == 1.0) {
            return None;
        }
        let length = self.mean_logs.len();
        let mut reshaping = Reshaping { divisors: Vec::new(), fillings: Vec::new() };
        for bin in 0..length {
            let position = (bin as f32 + 0.5) / CELL_BINS as f32 - 0.5;
            let below = (position as usize).min(cell_logs.len() - 2);
            let share = (position - below as f32).clamp(0.0, 1.0);
            let level = libm::expf(cell_logs[below] + share * (cell_logs[below + 1] - cell_logs[below]));
            let divisor = (level * burials[bin * burials.len() / length]).max(1.0);
            reshaping.divisors.push(divisor);
            reshaping.fillings.push(1.0 - level / divisor);
        }
        Some(reshaping)
    }

    /// For each cell, the logarithm of the hump that it is in, or 0. With a `sign` of −1, the same for dips.
    fn features(&self, cell_logs: &[f32], sign: f32) -> Vec<f32> {
        let heights: Vec<f32> = smoothed(cell_logs).iter().map(|log| sign * log).collect();
        // Bursts tie neighbouring bins together, and so make them scatter more than steady noise does.
        let deviation = (SMOOTH_DEVIATION / (self.terms as f32).sqrt()).max(scatter(&heights));
        let least = (HUMP_DEVIATIONS * deviation).max(LEAST_HUMP);
        // A broad hump is plain even where it is low, as what the flattening of bursts leaves of one is.
        let is_hump = |run: &[f32]| {
            let mean = run.iter().sum::<f32>() / run.len() as f32;
            let medians = run.len() as f32 / (2 * MEDIAN_CELLS + 1) as f32;
            reaches(run, least) || (mean > LEAST_HUMP && mean * medians.sqrt() > least)
        };
        // If a hump were taken for lower than it is, what was left of it would look like a wide line.
        let margin = if sign > 0.0 { MARGIN_DEVIATIONS * deviation } else { 0.0 };
        let kept = only_runs(&heights, least, is_hump);
        // Noise breaks a low hump into pieces. What lay between two would stand out once they had been turned down.
        let is_within = |cell: usize| {
            let reaches_hump = |cells: &[f32]| cells.iter().any(|&height| height > 0.0);
            let below = &kept[cell.saturating_sub(WIDEST_BREAK_CELLS)..=cell];
            let above = &kept[cell..(cell + WIDEST_BREAK_CELLS).min(kept.len())];
            reaches_hump(below) && reaches_hump(above)
        };
        let log_at = |cell: usize| if is_within(cell) { sign * heights[cell].max(0.0) + margin } else { 0.0 };
        (0..kept.len()).map(log_at).collect()
    }

    /// For each run of bins, by how much it must be turned down.
    fn forests(&self) -> Vec<f32> {
        let smooth = smoothed(&self.cell_logs);
        let residuals: Vec<f32> =
            self.mean_logs.iter().enumerate().map(|(bin, log)| log - smooth[bin / CELL_BINS]).collect();
        let of_noise = LOG_DEVIATION / (self.terms as f32).sqrt();
        let extra: Vec<f32> =
            residuals.chunks(FOREST_BINS).map(|run| scatter(run) / of_noise - 1.0).collect();
        let least = FOREST_SCATTER * (FOREST_BINS as f32 / residuals.len() as f32).max(1.0).sqrt();
        let burial = |extra: &f32| (((1.0 + extra).powi(2) - 1.0).sqrt() / BURIED_SCATTER).max(1.0);
        only_runs(&extra, least, |run| reaches(run, least)).iter().map(burial).collect()
    }
}

fn smoothed(cells: &[f32]) -> Vec<f32> {
    let smooth_at = |cell: usize| {
        let mut near: [f32; 2 * MEDIAN_CELLS + 1] =
            std::array::from_fn(|at| cells[(cell + cells.len() + at - MEDIAN_CELLS) % cells.len()]);
        median(&mut near)
    };
    (0..cells.len()).map(smooth_at).collect()
}

/// The standard deviation about 0, from the median size, which a few outliers do not move.
fn scatter(values: &[f32]) -> f32 {
    1.483 * median(&mut Vec::from_iter(values.iter().map(|value| value.abs())))
}

fn reaches(run: &[f32], least: f32) -> bool {
    run.iter().any(|&value| value > least)
}

/// Keeps each run of values over a third of `least` that passes a test, and makes all others 0.
fn only_runs(values: &[f32], least: f32, passes: impl Fn(&[f32]) -> bool) -> Vec<f32> {
    let mut kept = Vec::with_capacity(values.len());
    for run in values.chunk_by(|a, b| (*a > least / 3.0) == (*b > least / 3.0)) {
        let is_kept = run[0] > least / 3.0 && passes(run);
        kept.extend(run.iter().map(|&value| if is_kept { value } else { 0.0 }));
    }
    kept
}
