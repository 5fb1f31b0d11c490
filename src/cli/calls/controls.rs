//! How a caller follows and cancels a call that runs on another thread, and what one call leaves for the next.

use std::ops::ControlFlow;
use std::process;
use std::sync::{Arc, Mutex};

use crate::Options;
use crate::cli::interrupt::Interrupt;
use crate::cli::progress::Bar;
use crate::cli::searchers::Searchers;
use crate::compute::threads::lock;

/// The handle on one call.
pub struct Controls {
    pub(super) interrupt: Interrupt,
    pub(super) bar: Bar,
}

/// The back end of the latest call. Opening a GPU takes longer than a small search.
struct Kept {
    process: u32,
    /// The options that opened it, written out.
    options: String,
    searchers: Arc<Searchers>,
}

static KEPT: Mutex<Option<Kept>> = Mutex::new(None);

impl Default for Controls {
    fn default() -> Self {
        Self { interrupt: Interrupt::default(), bar: Bar::hidden() }
    }
}

impl Controls {
    /// Has the call end soon, with [`Failure::Interrupted`](super::Failure::Interrupted).
    pub fn cancel(&self) {
        self.interrupt.request();
    }

    /// The fraction of the present step that is done, and what that step is.
    pub fn progress(&self) -> (f64, String) {
        self.bar.state()
    }

    /// What the library calls with the fraction of a step that is done.
    pub(super) fn watch(&self, step: &str) -> impl Fn(f64) -> ControlFlow<()> + Sync {
        move |fraction| {
            self.bar.show(fraction, step);
            self.interrupt.control_flow()
        }
    }
}

/// The back end for these options, which is that of the latest call if it had the same.
pub(super) fn searchers_for(options: Options) -> Arc<Searchers> {
    let mut kept = lock(&KEPT);
    // After a fork the devices are the parent's, and even closing them could hang.
    std::mem::forget(kept.take_if(|kept| kept.process != process::id()));
    let written = format!("{options:?}");
    kept.take_if(|kept| kept.options != written);
    let open =
        || Kept { process: process::id(), options: written, searchers: Searchers::new(options).into() };
    Arc::clone(&kept.get_or_insert_with(open).searchers)
}
