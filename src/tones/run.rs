//! Runs a tone search on the processors, and starts again on the CPU if a device fails.

use std::ops::ControlFlow;
use std::sync::Mutex;

use super::forecast::Forecast;
use super::found::FoundTones;
use super::journal::{CheckpointJournal, Journal};
use super::search::ToneSearch;
use super::spectra;
use super::tally::Tally;
use super::voltages::{self, KernelShape, Schedule};
use super::watch::Watch;
use crate::compute::backend::Processors;
use crate::compute::opencl::Device;
use crate::compute::profile::Profile;
use crate::compute::stage_check::StageCheck;
use crate::compute::threads::lock;
use crate::error::Error;

/// It is given the fraction done, and may cancel the search.
type Report<'a> = dyn Fn(f64) -> ControlFlow<()> + Sync + 'a;

struct Run<'a> {
    processors: &'a Processors,
    search: &'a ToneSearch,
    journal: Option<&'a dyn Journal>,
    /// What an earlier run left.
    begun: Option<Tally>,
    report: &'a Report<'a>,
}

/// Keeps its progress in the options' checkpoint file, if they name one.
pub(crate) fn run(
    processors: &Processors,
    search: &ToneSearch,
    report: &Report,
) -> Result<FoundTones, Error> {
    match &processors.options.checkpoints {
        Some(checkpoints) => {
            run_with_journal(processors, search, &CheckpointJournal::new(checkpoints, search)?, report)
        }
        None => Run { processors, search, journal: None, begun: None, report }.on_any_back_end(),
    }
}

pub(crate) fn run_with_journal(
    processors: &Processors,
    search: &ToneSearch,
    journal: &dyn Journal,
    report: &Report,
) -> Result<FoundTones, Error> {
    Run { processors, search, journal: Some(journal), begun: journal.begun(), report }.on_any_back_end()
}

/// What a search would take on this back end. It is measured, which takes about as long as one subband.
pub(crate) fn forecast(processors: &Processors, search: &ToneSearch) -> Result<Forecast, Error> {
    let mut forecast = processors.on_devices(|devices| match &search.probe {
        Some(probe) => {
            let device = devices.first().filter(|_| uses_devices(processors, search));
            spectra::forecast(&search.plan, probe, processors, device)
        }
        None => Schedule::new(&search.plan, processors, devices, search.memory_bytes)?.forecast(),
    })?;
    forecast.memory_bytes += search.in_stream.as_ref().map_or(0, |place| place.held_bytes);
    Ok(forecast)
}

/// Compares the first device's scores with the host's, with kernels of this shape. It fails if those of a ladder differ.
pub(crate) fn check_device(processors: &Processors, shape: KernelShape) -> Result<StageCheck, Error> {
    let simd = processors.features.simd;
    processors.on_first_device(|device| {
        spectra::check_device(device, simd)?;
        shape.check(device, processors.threads, simd)
    })
}

fn uses_devices(processors: &Processors, search: &ToneSearch) -> bool {
    let is_left_to_cpu = processors.options.may_use_cpu() && search.is_quicker_on_cpu(processors.threads);
    processors.has_devices()
        && !is_left_to_cpu
        && (search.probe.is_some() || search.grid().has_fast_transforms())
}

impl Run<'_> {
    fn on_any_back_end(&self) -> Result<FoundTones, Error> {
        if !uses_devices(self.processors, self.search) {
            return self.on(&[]);
        }
        match self.processors.on_devices(|devices| self.on(devices)) {
            Err(error) if is_device_fault(&error) && self.processors.options.may_use_cpu() => {
                log::warn!("{error}; starting again on the CPU");
                self.on(&[])
            }
            outcome => outcome,
        }
    }

    /// With no devices, the CPU searches.
    fn on(&self, devices: &[Device]) -> Result<FoundTones, Error> {
        let Self { processors, search, .. } = *self;
        let begun = self.begun.clone().unwrap_or_default();
        let tally = Mutex::new(begun.clone());
        let watch = Watch::new(self.report, Profile::new(processors.options.profiling));
        let save_if_due = || match self.journal {
            Some(journal) if journal.is_due() => journal.save(&lock(&tally)),
            _ => Ok(()),
        };
        let outcome = match &search.probe {
            Some(probe) => {
                devices
                    .iter()
                    .try_for_each(|device| spectra::check_device(device, processors.features.simd))?;
                spectra::run_workers(&search.plan, probe, processors, devices, &tally, &watch, &save_if_due)
            }
            None => {
                let schedule = Schedule::new(&search.plan, processors, devices, search.memory_bytes)?;
                voltages::run_workers(&schedule, &tally, &watch, &save_if_due)
            }
        };
        let was_cancelled = match outcome {
            Ok(()) => false,
            Err(Error::Interrupted) => true,
            Err(error) if is_device_fault(&error) => {
                // Nothing that a faulty device has done is kept.
                self.save(&begun)?;
                return Err(error);
            }
            Err(error) => return Err(error),
        };
        let tally = std::mem::take(&mut *lock(&tally));
        self.save(&tally)?;
        Ok(FoundTones {
            is_complete: !was_cancelled,
            was_skipped: self.begun.as_ref().is_some_and(|begun| begun.completes(&search.plan)),
            backend: processors.describe(devices),
            profile: watch.into_profile(),
            ..search.found(tally, processors.threads)
        })
    }

    fn save(&self, tally: &Tally) -> Result<(), Error> {
        self.journal.map_or(Ok(()), |journal| journal.save(tally))
    }
}

fn is_device_fault(error: &Error) -> bool {
    matches!(error, Error::Device(_) | Error::WrongAnswer(_))
}
