//! A workunit made ready to search. The back ends and the confirm step all read from it.

use std::path::Path;
use std::time::{Duration, Instant};

use num_complex::Complex32;
use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::formats::survey::Survey;
use crate::formats::workunit::Workunit;
use crate::formats::workunit::header::Header;
use crate::formats::xml::Element;
use crate::v8::bursts::{self, Bursts};
use crate::v8::carriers::{self, Carrier};
use crate::v8::detect::{baseline, mask};
use crate::v8::plan::Plan;

/// A workunit whose search has been planned, and whose samples have been smoothed. Making a task needs no
/// back end, so the next can be made while one is searched.
pub struct Task {
    pub(crate) plan: Plan,
    pub(crate) survey: Option<Survey>,
    /// The workunit's header, for the result.
    pub(crate) element: Element,
    /// The SHA-256 of that header, the packed samples, and any survey options.
    pub(crate) fingerprint: [u8; 32],
    /// The carriers that a survey has taken out of the samples.
    pub(crate) carriers: Vec<Carrier>,
    /// The bursts that a survey has turned down.
    pub(crate) bursts: Bursts,
    /// The samples, after baseline smoothing.
    pub(crate) samples: Vec<Complex32>,
    /// `spectrum_means[length index][spectrum]`. By Parseval's theorem a spectrum's mean power is the
    /// energy of its samples, whatever the chirp.
    pub(crate) spectrum_means: Vec<Vec<f32>>,
    /// The mean power of the samples.
    sample_power: f32,
    /// When the making of this task began.
    pub(crate) started_at: Instant,
    pub(crate) preparation_time: Duration,
}

impl Task {
    /// The search that the workunit's header defines: version 8's, unless it asks for a survey. Fails if it defines none.
    pub fn new(workunit: &Workunit) -> Result<Self, Error> {
        Self::prepare(workunit, None)
    }

    /// A search for data with interference: it never overflows, and gives one hit for each source. What a survey in
    /// the header leaves out is left out too.
    pub fn survey(workunit: &Workunit, survey: &Survey) -> Result<Self, Error> {
        Self::prepare(workunit, Some(survey))
    }

    pub(crate) fn prepare(workunit: &Workunit, survey: Option<&Survey>) -> Result<Self, Error> {
        Self::prepare_with(workunit, survey, true)
    }

    /// Like [`Self::prepare`], but a survey's carriers and bursts stay in the samples, to be drawn.
    pub(crate) fn for_pictures(workunit: &Workunit, survey: Option<&Survey>) -> Result<Self, Error> {
        Self::prepare_with(workunit, survey, false)
    }

    fn prepare_with(workunit: &Workunit, survey: Option<&Survey>, cleans: bool) -> Result<Self, Error> {
        let start = Instant::now();
        if let Some(survey) = survey {
            survey.check().map_err(|error| error.in_file(&workunit.path))?;
        }
        let survey = workunit.survey_with(survey);
        let plan = Plan::of(workunit)?;
        let mut samples = workunit.samples();
        let mut hash = Sha256::new_with_prefix(workunit.element.to_string()).chain_update(&workunit.payload);
        if baseline::has_constant_chunk(&samples, &plan.header.smoothing) {
            log::warn!(
                "{}: some of its samples are constant for a long time, so signals may be false, and other \
                 applications may find other ones",
                plan.header.name
            );
        }
        if let Some(survey) = &survey {
            mask::apply(&mut samples, &plan.header.band, &survey.masks_hz);
            hash.update(serde_json::json!(survey).to_string());
        }
        let cleaning = survey.as_ref().filter(|_| cleans);
        let carriers = cleaning.map_or_else(Vec::new, |_| carriers::take_out(&mut samples, &plan));
        baseline::smooth(&mut samples, &plan.header.smoothing);
        let bursts = cleaning
            .map_or_else(Bursts::default, |survey| bursts::turn_down(&mut samples, &carriers, &plan, survey));
        let task = Self::assemble(plan, samples, workunit.element.clone(), hash.finalize().into(), start);
        Ok(Self { survey, carriers, bursts, ..task })
    }

    /// This task with another header and other samples, to test back ends on.
    pub(crate) fn with(&self, header: Header, samples: Vec<Complex32>) -> Result<Self, Error> {
        let plan = Plan::new(&header).map_err(|error| error.in_file(Path::new(&header.name)))?;
        Ok(Self::assemble(plan, samples, self.element.clone(), self.fingerprint, Instant::now()))
    }

    fn assemble(
        plan: Plan,
        samples: Vec<Complex32>,
        element: Element,
        fingerprint: [u8; 32],
        start: Instant,
    ) -> Self {
        for length in &plan.lengths {
            if let Some(folds) = &length.folds {
                folds.make_levels();
            }
        }
        let mut energies: Vec<f64> = samples.iter().map(|sample| sample.norm_sqr().into()).collect();
        let mut spectrum_means = Vec::new();
        for length in &plan.lengths {
            // The lengths rise, so each spectrum is a run of those of the length before.
            let run_length = energies.len() / length.spectra;
            energies = energies.chunks(run_length).map(|run| run.iter().sum()).collect();
            spectrum_means.push(energies.iter().map(|&energy| energy as f32).collect());
        }
        let sample_power = (energies.iter().sum::<f64>() / samples.len() as f64) as f32;
        Self {
            plan,
            survey: None,
            carriers: Vec::new(),
            bursts: Bursts::default(),
            element,
            fingerprint,
            samples,
            spectrum_means,
            sample_power,
            started_at: start,
            preparation_time: start.elapsed(),
        }
    }

    /// The mean power of all bins at this FFT length.
    pub(crate) fn typical_power(&self, length: usize) -> f32 {
        self.sample_power * length as f32
    }
}
