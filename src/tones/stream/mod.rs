//! Searches an endless stream of headerless samples, one integration at a time.

mod arrivals;
mod window;

use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use super::found::FoundTones;
use super::injection::InjectionRequest;
use super::options::ToneOptions;
use super::search::{PlaceInStream, ToneSearch};
use super::sources::Sources;
use crate::error::{Error, InputError};
use crate::formats::origin::Origin;
use crate::formats::recording::{Hints, Recording};
use crate::sky::{Antenna, Beam};
use arrivals::Arrivals;
use window::Window;

/// The search of a stream, which has been planned. A source is a hit in the integration that first has it, and again
/// whenever it has grown much stronger.
pub(crate) struct ToneStream {
    window: Window,
    /// Its injections are counted from the stream's start.
    options: ToneOptions,
    origin: Origin,
    beam: Beam,
}

/// One integration of a stream, which has been searched.
pub(crate) struct StreamedTones {
    pub search: ToneSearch,
    pub found: FoundTones,
    /// A warning, if the search took longer than its samples took to come.
    pub lag: Option<String>,
}

impl ToneStream {
    /// `name` is for messages. Bad options are refused now, and not once the first integration has come.
    pub fn new(
        name: &Path,
        hints: &Hints,
        antenna: &Antenna,
        options: &ToneOptions,
        injections: &[InjectionRequest],
    ) -> Result<Self, Error> {
        let mut blank = Window::new(name, hints, options)?.blank_recording()?;
        blank.set_antenna(antenna)?;
        let in_stream = |error: InputError| error.in_file(name);
        let beam = Beam::of(&blank).map_err(in_stream)?;
        let mut options = options.for_recording(&blank).map_err(in_stream)?;
        let window = Window::new(name, hints, &options)?;
        if options.integration_s.is_some() {
            options.integration_s = Some(window.integration_s());
        }
        let mut search = window.blank_recording()?.tones(&options)?;
        search.inject(injections)?;
        Ok(Self { window, options: search.options().clone(), origin: blank.origin, beam })
    }

    /// Why the integration is not the one that was asked for.
    pub fn warning(&self) -> Option<&str> {
        self.window.warning.as_deref()
    }

    /// A search like that of each integration, but of zeros.
    pub fn blank_search(&self) -> Result<ToneSearch, Error> {
        self.search_of(self.window.blank_recording()?, Sources::default())
    }

    /// Reads the stream that `open` gives, and has `find` run the search of each integration as soon as that has come.
    /// While it waits for one, `waiting` is given the share that is there, and may return `Break` to end the stream.
    /// All that has come by then is still searched.
    pub fn search<R: Read>(
        mut self,
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        mut waiting: impl FnMut(f64) -> ControlFlow<()>,
        mut find: impl FnMut(&ToneSearch) -> Result<FoundTones, Error>,
    ) -> Result<impl Iterator<Item = Result<StreamedTones, Error>>, Error> {
        let arrivals = self.window.start(open)?;
        let mut reported = Sources::default();
        Ok(std::iter::from_fn(move || {
            self.next(&arrivals, &mut reported, &mut waiting, &mut find).transpose()
        }))
    }

    fn next(
        &mut self,
        arrivals: &Arrivals,
        reported: &mut Sources,
        waiting: impl FnMut(f64) -> ControlFlow<()>,
        find: impl FnOnce(&ToneSearch) -> Result<FoundTones, Error>,
    ) -> Result<Option<StreamedTones>, Error> {
        let last_start_s = self.window.elapsed_s();
        let Some(recording) = self.window.advance(arrivals, waiting)? else { return Ok(None) };
        reported.keep_latest(self.window.elapsed_s() - last_start_s);

        let started = Instant::now();
        let search = self.search_of(recording, reported.clone())?;
        let found = find(&search)?;
        reported.clone_from(&found.sources);
        let took_s = started.elapsed().as_secs_f64();
        let step_s = self.window.step_s();
        let lag = (took_s > step_s).then(|| {
            format!(
                "falling behind: {step_s:.3} s of samples took {took_s:.3} s, so a live source may lose some"
            )
        });
        Ok(Some(StreamedTones { search, found, lag }))
    }

    /// The search of the window's latest recording.
    fn search_of(&self, mut recording: Recording, reported: Sources) -> Result<ToneSearch, Error> {
        let start_s = self.window.elapsed_s();
        let held_bytes = self.window.held_bytes();
        recording.origin = self.origin.clone();
        let mut options = self.options.clone();
        for tone in &mut options.injections {
            tone.track = tone.track.counted_from(start_s);
        }
        let mut search = recording.tones(&options)?;
        search.memory_bytes -= held_bytes;
        search.in_stream = Some(PlaceInStream { beam: self.beam.clone(), start_s, reported, held_bytes });
        Ok(search)
    }
}
