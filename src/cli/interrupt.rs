//! Turns Ctrl-C and SIGTERM into a request to stop, so that work ends cleanly.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::Status;
use crate::Error;
use crate::formats::file;

/// Signals that come this close together count as one, because `timeout` sends each of its signals twice.
const SAME_SIGNAL: Duration = Duration::from_millis(50);

/// Remembers whether either signal has arrived. The default one hears no signal, but only [`Self::request`].
#[derive(Default)]
pub struct Interrupt {
    interrupted: Arc<AtomicBool>,
    /// While this is set, a signal ends the process at once.
    is_waiting: Arc<AtomicBool>,
}

impl Interrupt {
    /// Installs the signal handlers. After this, neither signal ends the process, except in [`Self::wait_on`]
    /// and after [`Self::end_at_second_signal`].
    pub fn install() -> Result<Self> {
        let interrupted = Arc::default();
        let is_waiting = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, Arc::clone(&interrupted))?;
            flag::register_conditional_shutdown(signal, Status::Interrupted as i32, Arc::clone(&is_waiting))?;
        }
        Ok(Self { interrupted, is_waiting })
    }

    /// Has a second signal end the process at once, for work that goes on after the first. `note` is logged when the
    /// first has arrived.
    pub fn end_at_second_signal(&self, note: &'static str) -> Result<(), Error> {
        let interrupted = Arc::clone(&self.interrupted);
        let is_waiting = Arc::clone(&self.is_waiting);
        let watch = move || {
            while !interrupted.load(Ordering::SeqCst) {
                thread::sleep(SAME_SIGNAL);
            }
            thread::sleep(SAME_SIGNAL);
            is_waiting.store(true, Ordering::SeqCst);
            log::info!("{note}");
        };
        thread::Builder::new().spawn(watch).map_err(|error| Error::Threads(error.to_string()))?;
        Ok(())
    }

    /// Asks the work to stop, as a signal does.
    pub fn request(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
    }

    /// `Break` once a signal has arrived, for the library's progress callbacks to return.
    pub fn control_flow(&self) -> ControlFlow<()> {
        if self.interrupted.load(Ordering::SeqCst) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Fails once a signal has arrived.
    pub fn check(&self) -> Result<(), Error> {
        self.control_flow().continue_value().ok_or(Error::Interrupted)
    }

    /// Runs `transfer`, which reads or writes these files. A pipe can keep it waiting for ever, with no chance to
    /// see a request to stop. So if one of them is a pipe, a signal meanwhile ends the process. No search may be
    /// under way.
    pub fn wait_on<T, E: From<Error>>(
        &self,
        paths: &[impl AsRef<Path>],
        transfer: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if !paths.iter().any(|path| file::is_stream(path.as_ref())) {
            return transfer();
        }
        self.is_waiting.store(true, Ordering::SeqCst);
        let outcome = self.check().map_err(E::from).and_then(|()| transfer());
        self.is_waiting.store(false, Ordering::SeqCst);
        outcome
    }
}
