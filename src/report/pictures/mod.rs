//! The pictures by which a person judges a hit or a candidate.

mod cadence;
mod curves;
mod hit_samples;
mod image;
mod plot;
mod recordings;
mod strip;
mod waterfall;
mod workunits;

use std::collections::BTreeMap;
use std::path::PathBuf;

use maud::Markup;
use rayon::prelude::*;

use super::{Report, Watch};
use crate::catalogue::{Method, Search};
use crate::error::Error;
use crate::sky::astrometry::Velocities;
use cadence::Cadence;
use strip::{Drawing, View};
use workunits::WorkunitFinder;

/// Where to find the samples that were searched.
#[derive(Default)]
pub(crate) struct Samples<'a> {
    /// For each workunit that may be read, the likely name of its result's file and its own path.
    pub workunits: &'a [(PathBuf, PathBuf)],
    /// Recordings that have moved since they were searched, or their folders.
    pub recordings: &'a [PathBuf],
}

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
    /// Each with the index of its cadence, and of its panel in that.
    panels: Vec<([usize; 2], View)>,
}

impl Report<'_> {
    pub(super) fn draw(
        &self,
        hits: &[usize],
        candidates: &[usize],
        samples: &Samples,
        watch: Watch,
    ) -> Result<Pictures, Error> {
        let (mut jobs, mut velocities) = (BTreeMap::<u32, Job>::new(), Velocities::default());
        let mut cadences =
            Vec::from_iter(candidates.iter().map(|&index| Cadence::new(self, index, &mut velocities)));
        hits.iter().for_each(|&hit| jobs.entry(self.strongest(hit).look.index).or_default().hits.push(hit));
        for (cadence, panels) in cadences.iter().map(|cadence| &cadence.panels).enumerate() {
            for (index, panel) in panels.iter().enumerate() {
                jobs.entry(panel.look.index)
                    .or_default()
                    .panels
                    .extend(panel.view.map(|view| ([cadence, index], view)));
            }
        }
        let (mut finder, mut of_hits) = (WorkunitFinder::new(samples.workunits), BTreeMap::new());
        for (done, (&search, job)) in jobs.iter().enumerate() {
            let (search, watch) = (self.observations.look(search).search, &|share: f64| {
                watch((done as f64 + share) / jobs.len() as f64)
            });
            let (figures, drawings) = match search.method {
                Method::Tones => self.draw_from_recording(search, job, samples.recordings, watch)?,
                Method::V8 | Method::Survey => self.draw_from_workunit(search, job, &mut finder, watch)?,
            };
            of_hits.extend(job.hits.iter().copied().zip(figures));
            for (&([cadence, panel], _), drawing) in job.panels.iter().zip(drawings) {
                cadences[cadence].panels[panel].drawing = drawing;
            }
        }
        Ok(Pictures {
            of_candidates: cadences
                .iter()
                .map(|cadence| cadence.figures(&of_hits, &self.options.advice))
                .collect(),
            of_hits,
        })
    }

    fn draw_from_recording(
        &self,
        search: &Search,
        job: &Job,
        places: &[PathBuf],
        watch: Watch,
    ) -> Result<Drawn, Error> {
        let of_hits = job.hits.iter().map(|&hit| View::of(self.strongest(hit).hit));
        let views = Vec::from_iter(of_hits.chain(job.panels.iter().map(|(_, view)| *view)));
        let mut drawings = recordings::draw(search, &views, places, watch)?;
        let of_panels = drawings.split_off(job.hits.len());
        let figures = |(&hit, drawing): (&usize, Option<Drawing>)| {
            drawing.map_or(Vec::new(), |own| own.of_tone(self.strongest(hit).hit))
        };
        Ok((job.hits.iter().zip(drawings).map(figures).collect(), of_panels))
    }

    fn draw_from_workunit(
        &self,
        search: &Search,
        job: &Job,
        finder: &mut WorkunitFinder,
        watch: Watch,
    ) -> Result<Drawn, Error> {
        let (task, mut figures) = (finder.task(search, &|| watch(0.0))?, Vec::new());
        for hits in job.hits.chunks(4 * rayon::current_num_threads()) {
            figures.par_extend(hits.par_iter().map(|&hit| curves::draw(self.strongest(hit), task.as_ref())));
            watch(figures.len() as f64 / job.hits.len() as f64)?;
        }
        let drawing =
            |(_, view): &(_, View)| Some(view.draw(&view.strip_of(task.as_ref()?, search.start_s)?));
        Ok((figures, job.panels.par_iter().map(drawing).collect()))
    }
}

/// The figures of each of a job's hits, and the drawing of each of its panels.
type Drawn = (Vec<Vec<Markup>>, Vec<Option<Drawing>>);
