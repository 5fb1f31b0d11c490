//! Turns Ctrl-C and SIGTERM into a request to stop, so that work ends cleanly.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::Error;

/// Remembers whether either signal has arrived.
pub struct Interrupt {
    interrupted: Arc<AtomicBool>,
}

impl Interrupt {
    /// Installs the signal handlers. After this, neither signal ends the process.
    pub fn install() -> Result<Self> {
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self { interrupted })
    }

    /// `Break` once a signal has arrived, for the library's progress callbacks to return.
    pub fn control_flow(&self) -> ControlFlow<()> {
        if self.interrupted.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Fails once a signal has arrived.
    pub fn check(&self) -> Result<(), Error> {
        self.control_flow().continue_value().ok_or(Error::Interrupted)
    }
}
