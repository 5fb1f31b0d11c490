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
    /// From now on, Ctrl-C asks the search to stop instead of ending the process.
    pub fn install() -> Result<Self> {
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self { interrupted })
    }

    pub fn control_flow(&self) -> ControlFlow<()> {
        if self.interrupted.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    pub fn check(&self) -> Result<(), Error> {
        self.control_flow().continue_value().ok_or(Error::Interrupted)
    }
}
