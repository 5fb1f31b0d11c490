//! Searches one subband of a filterbank.

use std::sync::Arc;

use fearless_simd::Level;
use rayon::ThreadPool;

use super::flat::Flat;
use super::flatten::{Flattened, flatten, flatten_in_place};
use super::glance::Glance;
use super::originals::Originals;
use super::probe::Probe;
use super::screen::Screen;
use super::window::{Raw, Window};
use super::{inject, leakage, peaks};
use crate::compute::opencl::Device;
use crate::error::Error;
use crate::tones::confirm::{Axes, Notch, Peak, TrackFinder};
use crate::tones::geometry::Geometry;
use crate::tones::grid::{BLOCK_CELLS, TrackBlock};
use crate::tones::limits::{Zone, ZoneKind};
use crate::tones::outcome::{Outcome, SearchedSubband};
use crate::tones::plan::{Group, Plan};
use crate::tones::rounds::{Checking, Findings, Rounds, Subband};
use crate::tones::stack::map::Stacked;
use crate::tones::subband_map::{BandGains, Response};
use crate::tones::watch::Watch;

/// A device's first subband gets spot checks, and then one in this many.
const SUBBANDS_PER_SPOT_CHECK: usize = 64;

/// What all threads of a search have in common.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub plan: &'a Plan,
    pub probe: &'a Probe,
    pub simd: Level,
    pub pool: &'a ThreadPool,
    pub watch: &'a Watch<'a>,
}

/// One thread's means of searching.
pub(super) struct SubbandSearch<'a> {
    context: Context<'a>,
    window: Window<'a>,
    glance: Glance,
    screen: Screen,
    /// It serves the subbands whose noise is the usual.
    finder: TrackFinder,
    /// The blocks that have a track which is in the subband's own bins half-way through.
    own_blocks: Vec<TrackBlock>,
    searched: usize,
}

/// What a subband adds to a search.
pub(super) struct Searched {
    pub outcome: Outcome,
    /// How many of its values had been flagged, and how many it has.
    pub flagged: usize,
    pub values: usize,
}

/// A flat subband, as the rounds see it.
struct FlatSubband<'a> {
    flat: Arc<Flat>,
    originals: Originals,
    screen: &'a mut Screen,
    finder: &'a TrackFinder,
    context: Context<'a>,
}

impl<'a> SubbandSearch<'a> {
    pub fn new(context: Context<'a>, device: Option<&Device>) -> Result<Self, Error> {
        let grid = context.plan.main_geometry().grid;
        let scores = context.plan.scores(grid);
        Ok(Self {
            context,
            window: Window::new(context.plan, context.probe)?,
            glance: Glance::default(),
            screen: Screen::new(grid, &scores, context.simd, device)?,
            finder: TrackFinder::new(grid, &scores),
            own_blocks: own_blocks(&context.plan.main_geometry()),
            searched: 0,
        })
    }

    pub fn search(&mut self, group: &Group, subband: usize) -> Result<Searched, Error> {
        let Context { plan, probe, simd, watch, .. } = self.context;
        watch.time("read", || self.window.move_to(group, subband))?;
        let axes = plan.axes(group, subband);
        let raw = &mut self.window.raw;
        let lone_spike = raw.spikes.first().filter(|_| probe.has_lone_spike() && plan.owns(group, subband));
        let lone_spike = lone_spike.map(|&bin| zone_of_spike(raw, bin, &axes));
        if !probe.has_lone_spike() {
            raw.cover_spikes();
        }
        let masks = Notch::of_masks(&plan.options.masks_hz, &axes);
        let checking = match self.screen.is_device() {
            false => Checking::None,
            true if self.searched.is_multiple_of(SUBBANDS_PER_SPOT_CHECK) => Checking::WithSpotChecks,
            true => Checking::Usual,
        };
        self.searched += 1;

        let is_untouched = masks.is_none() && plan.injected_in(&axes).is_empty();
        let (searched, flagged) =
            if is_untouched && checking != Checking::WithSpotChecks && self.holds_only_noise()? {
                (self.nothing_found(), 0)
            } else {
                let Flattened { flat, flagged, .. } =
                    watch.time("flatten", || with_injections(plan, &axes, &mut self.window, simd));
                (self.search_flat(flat, &axes, masks, checking)?, flagged)
            };
        let mut outcome = watch.time("describe", || Outcome::of(plan, group, subband, &searched));
        if let Some(whole) = searched.whole_spectra {
            self.window.raw.values = Arc::unwrap_or_clone(whole).excesses;
        }
        outcome.zones.extend(
            lone_spike
                .filter(|zone| plan.band_hz(&group.only(subband)).contains(zone.frequencies_hz.start())),
        );
        let raw = &self.window.raw;
        Ok(Searched {
            outcome,
            flagged,
            values: raw.recorded.len() * raw.grid.spectra * raw.grid.polarisations,
        })
    }

    /// Whether a glance shows the usual noise, in which no track comes near the threshold.
    fn holds_only_noise(&mut self) -> Result<bool, Error> {
        let Self { context, window, glance, screen, finder, own_blocks, .. } = self;
        let TrackFinder { grid, scores, .. } = &*finder;
        let put = |spectrum: usize, excesses: &[f32]| screen.put(spectrum, excesses, grid, scores.scale);
        if !context.watch.time("cells", || glance.flatten(context.simd, &window.raw, put)) {
            return Ok(false);
        }
        /// A glance has other levels than careful flattening, which may raise a score by this much.
        const DOUBT: f32 = 0.25;
        let least: Vec<f32> = (0..grid.widths)
            .map(|width| scores.thresholds[width] - finder.tolerance(width) - DOUBT)
            .collect();
        let block_scores = screen.scores(own_blocks, scores, context.watch)?;
        Ok(own_blocks.iter().zip(block_scores).all(|(block, score)| score < least[block.width]))
    }

    fn nothing_found(&self) -> SearchedSubband<Arc<Flat>> {
        let band = BandGains { recorded_shares: vec![1.0], humps: vec![1.0] };
        SearchedSubband {
            findings: Findings::default(),
            responses: vec![Response { band, over_time: 1.0, noise: 1.0 }],
            faintest_cn0_hz: self.finder.scores.faintest_cn0_hz(),
            has_offset: false,
            whole_spectra: None,
        }
    }

    fn search_flat(
        &mut self,
        flat: Flat,
        axes: &Axes,
        masks: Option<Notch>,
        checking: Checking,
    ) -> Result<SearchedSubband<Arc<Flat>>, Error> {
        let context = self.context;
        let Context { pool, watch, .. } = context;
        let own_finder = (flat.grid != self.finder.grid).then(|| self.finder.on_grid(flat.grid));
        let finder = own_finder.as_ref().unwrap_or(&self.finder);
        log::debug!("the noise from {:.0} Hz up has {:?}", axes.hz(0.0), flat.grid.ladder);
        let flat = Arc::new(flat);
        let mut subband =
            FlatSubband { flat, originals: Originals::default(), screen: &mut self.screen, finder, context };
        let findings = Findings::default();
        let rounds =
            Rounds { subband: &mut subband, finder, checking, seed: axes.seed(), pool, watch, findings };
        let findings = rounds.run(Vec::from_iter(masks), Rounds::take_out_all_ridges)?;
        let whole = subband.into_whole();
        Ok(SearchedSubband {
            findings,
            responses: whole.responses(),
            faintest_cn0_hz: finder.scores.faintest_cn0_hz(),
            has_offset: false,
            whole_spectra: Some(whole),
        })
    }
}

fn own_blocks(Geometry { subbands, grid }: &Geometry) -> Vec<TrackBlock> {
    let margin = (grid.length - (subbands.width_hz() / grid.bin_hz()) as usize) / 2;
    let is_own = |block: &TrackBlock| {
        let step = grid.cell_step(block.width);
        let reach = (grid.reach(block.width) / 2 + 2) * step + (1 << block.width);
        let first = block.index * BLOCK_CELLS * step;
        first + BLOCK_CELLS * step + reach > margin && first < grid.length - margin + reach
    };
    grid.blocks(0).filter(is_own).collect()
}

/// Flattens a window's subband, with any tones that are injected into it. It borrows the window's values for its excesses.
pub(super) fn with_injections(plan: &Plan, axes: &Axes, window: &mut Window, simd: Level) -> Flattened {
    let injected = plan.injected_in(axes);
    if !injected.is_empty() {
        let floors = flatten(simd, &window.raw).floors;
        inject::add_all(&injected, axes, &floors, &mut window.raw);
    }
    let values = window.lend_values();
    flatten_in_place(simd, &window.raw, values)
}

fn zone_of_spike(raw: &Raw, bin: usize, axes: &Axes) -> Zone {
    let total_in = |bin: usize| {
        let values = raw.values[bin..].iter().step_by(raw.grid.length);
        values.filter(|value| value.is_finite()).map(|&value| f64::from(value)).sum::<f64>()
    };
    let noise = total_in(bin.saturating_sub(2).max(raw.recorded.start)).max(f64::MIN_POSITIVE);
    Zone {
        kind: ZoneKind::Centre,
        frequencies_hz: axes.hz(bin as f64 - 0.5)..=axes.hz(bin as f64 + 0.5),
        times_s: axes.times_s.clone(),
        cn0_hz: (total_in(bin) / noise - 1.0).clamp(0.0, 1e30) * raw.grid.bin_hz(),
    }
}

impl FlatSubband<'_> {
    /// Its spectra, with all that was taken out put back.
    fn into_whole(mut self) -> Arc<Flat> {
        self.originals.put_back(&mut Arc::make_mut(&mut self.flat).excesses);
        self.flat
    }
}

impl Subband for FlatSubband<'_> {
    type Powers = Arc<Flat>;
    type Overview = Vec<Peak>;

    fn screen(&mut self, _rates: &[i32]) -> Result<Stacked, Error> {
        let scores = self.screen.scores_of(&self.flat, &self.finder.scores, self.context.watch)?;
        Ok(Stacked { scores, leads: Vec::new() })
    }

    fn screen_on_cpu(&mut self, _rates: &[i32]) -> Result<Vec<f32>, Error> {
        let TrackFinder { grid, scores, .. } = self.finder;
        Screen::new(*grid, scores, self.context.simd, None)?.scores_of(&self.flat, scores, self.context.watch)
    }

    /// A glance has seen to those that are.
    fn is_quiet(&self) -> bool {
        false
    }

    fn powers(&mut self, _shortening: usize) -> Result<Arc<Flat>, Error> {
        Ok(Arc::clone(&self.flat))
    }

    fn overview(powers: &Arc<Flat>) -> Vec<Peak> {
        peaks::peaks(powers)
    }

    /// A filterbank's spectra cannot be shortened. A fast ridge is a wide peak in them instead.
    fn peaks_in_short_spectra(&mut self) -> Result<Vec<Peak>, Error> {
        Ok(Vec::new())
    }

    /// The level of the noise serves better than noise itself, and needs no seed.
    fn take_out(&mut self, notches: &[Notch], _seed: u64) -> Result<(), Error> {
        self.context.watch.time("take out", || {
            let Flat { grid, excesses, .. } = Arc::make_mut(&mut self.flat);
            for (index, row) in excesses.chunks_mut(grid.length).enumerate() {
                for notch in notches {
                    for bins in &notch.bins[index % grid.spectra] {
                        let [start, end] =
                            [bins.start, bins.end].map(|bin| bin.clamp(0, grid.length as i64) as usize);
                        let mut keep = |row: &[f32], bins| self.originals.keep(row, index, bins);
                        if notch.is_mask() {
                            keep(row, start..end);
                            leakage::blank(&mut row[start..end]);
                        } else {
                            leakage::take_out(row, start..end, grid.deviation() as f32, keep);
                        }
                    }
                }
            }
        });
        Ok(())
    }
}
