//! The pictures by which a person judges a hit or a candidate.

mod arrays;
mod cadence;
mod curves;
mod hit_samples;
mod image;
mod plot;
mod recordings;
mod strip;
pub(super) mod tone_figures;
mod waterfall;
mod workunits;

use std::collections::BTreeMap;
use std::path::PathBuf;

use maud::Markup;
use rayon::prelude::*;

use super::{Report, ReportOptions, Watch};
use crate::catalogue::{Hit, Method, Search};
use crate::error::Error;
use crate::formats::file::paths;
use crate::sky::astrometry::Velocities;
pub use arrays::{ScanArray, WaterfallArray};
use cadence::{Cadence, Panel};
use strip::{Drawing, View};
use workunits::WorkunitFinder;

pub(super) struct Pictures {
    /// By the hit's index.
    pub of_hits: BTreeMap<usize, Vec<Markup>>,
    /// In the order in which they were asked for.
    pub of_candidates: Vec<Markup>,
}

/// What is wanted from the samples of one search. Each is read once.
#[derive(Default)]
struct Job {
    hits: Vec<usize>,
    panels: Vec<PanelRequest>,
}

/// One panel of a candidate's cadence, and what it is to show.
struct PanelRequest {
    cadence: usize,
    panel: usize,
    view: View,
    /// The index of the hit that it shows, if the scan has one.
    hit: Option<usize>,
}

/// The figures of each of a job's hits, and the drawing of each of its panels.
struct Drawn {
    figures: Vec<Vec<Markup>>,
    drawings: Vec<Option<Drawing>>,
}

impl Report {
    pub(super) fn draw(
        &self,
        hits: &[usize],
        candidates: &[usize],
        options: &ReportOptions,
        watch: Watch,
    ) -> Result<Pictures, Error> {
        let mut velocities = Velocities::default();
        let mut cadences = Vec::from_iter(
            candidates.iter().map(|&index| Cadence::new(&self.ranking, index, &mut velocities)),
        );
        let jobs = self.jobs(hits, &cadences);
        let workunits = paths::workunit_files(&options.workunits)?;
        let mut finder = WorkunitFinder::new(&workunits);
        let mut of_hits = BTreeMap::new();
        for (done, (&search, job)) in jobs.iter().enumerate() {
            let search = self.ranking.observations.context(search).search;
            // A table of hits has no samples to draw.
            if search.is_table() {
                of_hits.extend(job.hits.iter().map(|&hit| (hit, Vec::new())));
                continue;
            }
            let watch = &|share: f64| watch((done as f64 + share) / jobs.len() as f64);
            let drawn = match search.method {
                Method::Tones => self.draw_tones(search, job, &options.recordings, watch)?,
                Method::V8 | Method::Survey => self.draw_from_workunit(search, job, &mut finder, watch)?,
            };
            of_hits.extend(job.hits.iter().copied().zip(drawn.figures));
            for (request, drawing) in job.panels.iter().zip(drawn.drawings) {
                cadences[request.cadence].panels[request.panel].drawing = drawing;
            }
        }
        let of_candidates =
            cadences.iter().map(|cadence| cadence.figures(&of_hits, &options.advice)).collect();
        Ok(Pictures { of_hits, of_candidates })
    }

    /// The jobs by the indices of their searches.
    fn jobs(&self, hits: &[usize], cadences: &[Cadence]) -> BTreeMap<u32, Job> {
        let mut jobs = BTreeMap::<u32, Job>::new();
        for &hit in hits {
            jobs.entry(self.ranking.strongest(hit).context.index).or_default().hits.push(hit);
        }
        for (cadence, Cadence { panels, .. }) in cadences.iter().enumerate() {
            for (panel, Panel { context, view, seen, .. }) in panels.iter().enumerate() {
                let job = jobs.entry(context.index).or_default();
                if let Some(view) = view {
                    let hit = seen.map(|(hit, _)| hit);
                    job.panels.push(PanelRequest { cadence, panel, view: view.clone(), hit });
                }
            }
        }
        jobs
    }

    fn draw_tones(
        &self,
        search: &Search,
        job: &Job,
        places: &[PathBuf],
        watch: Watch,
    ) -> Result<Drawn, Error> {
        let hit_at = |index: usize| self.ranking.strongest(index).hit;
        let of_hits = job.hits.iter().map(|&hit| (View::of(hit_at(hit)), Some(hit_at(hit))));
        let of_panels = job.panels.iter().map(|request| (request.view.clone(), request.hit.map(hit_at)));
        let (views, hits): (Vec<View>, Vec<Option<&Hit>>) = of_hits.chain(of_panels).unzip();

        let mut drawings = tone_drawings(search, &views, &hits, places, watch)?;
        let of_panels = drawings.split_off(job.hits.len());
        let figures = |(&hit, drawing): (&usize, Option<Drawing>)| {
            drawing.map_or(Vec::new(), |own| own.of_tone(hit_at(hit)))
        };
        Ok(Drawn { figures: job.hits.iter().zip(drawings).map(figures).collect(), drawings: of_panels })
    }

    fn draw_from_workunit(
        &self,
        search: &Search,
        job: &Job,
        finder: &mut WorkunitFinder,
        watch: Watch,
    ) -> Result<Drawn, Error> {
        let task = finder.task(search, &|| watch(0.0))?;
        let mut figures = Vec::new();
        for hits in job.hits.chunks(4 * rayon::current_num_threads()) {
            figures.par_extend(
                hits.par_iter().map(|&hit| curves::draw(self.ranking.strongest(hit), task.as_ref())),
            );
            watch(figures.len() as f64 / job.hits.len() as f64)?;
        }
        let drawing = |PanelRequest { view, .. }: &PanelRequest| {
            let strip = view.strip_of(task.as_ref()?, search.start_s)?;
            Some(view.draw(&strip))
        };
        Ok(Drawn { figures, drawings: job.panels.par_iter().map(drawing).collect() })
    }
}

/// A drawing of each view, which shows the hit of the same index if there is one. A hit is drawn from the waterfall that it
/// keeps. Only what has none needs the recording.
fn tone_drawings(
    search: &Search,
    views: &[View],
    hits: &[Option<&Hit>],
    places: &[PathBuf],
    watch: Watch,
) -> Result<Vec<Option<Drawing>>, Error> {
    let mut kept = search.waterfalls(&Vec::from_iter(hits.iter().copied().flatten()))?.into_iter();
    let from_kept = |(view, hit): (&View, &Option<&Hit>)| view.draw_kept(&hit.and_then(|_| kept.next())??);
    let mut drawings = Vec::from_iter(views.iter().zip(hits).map(from_kept));
    let lacking = Vec::from_iter((0..views.len()).filter(|&index| drawings[index].is_none()));
    if !lacking.is_empty() {
        let wanted = Vec::from_iter(lacking.iter().map(|&index| views[index].clone()));
        for (index, drawing) in lacking.into_iter().zip(recordings::draw(search, &wanted, places, watch)?) {
            drawings[index] = drawing;
        }
    }
    Ok(drawings)
}
