//! Runs a call on a thread of its own. The caller's thread waits without the interpreter's lock, and takes that only to
//! report progress and to hear Ctrl-C.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use multibeam::cli::calls::{Controls, Failure};
use pyo3::prelude::*;
use rayon::ThreadPoolBuilder;

use crate::errors::exception;
use crate::messages;

const REPORT_PERIOD: Duration = Duration::from_millis(50);
/// That of a main thread, on which the command does the same work.
const STACK_BYTES: usize = 8 << 20;

/// `reporter` is called with the fraction done, the step, and the messages since its last call. If it raises, as Python does
/// at Ctrl-C, the work is cancelled.
pub fn wait_for<T: Send + 'static>(
    reporter: &Bound<PyAny>,
    work: impl FnOnce(&Controls) -> Result<T, Failure> + Send + 'static,
) -> PyResult<T> {
    messages::start_collecting();
    let python = reporter.py();
    let controls = Arc::new(Controls::default());
    let (sender, receiver) = channel();
    let receiver = Mutex::new(receiver);
    let own_controls = Arc::clone(&controls);
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(work(&own_controls)).ok())?;

    loop {
        let ending = python.detach(|| ending_of(&receiver));
        let (fraction, step) = controls.progress();
        let reported =
            python.check_signals().and_then(|()| reporter.call1((fraction, step, messages::take())));
        match (reported, ending) {
            (Ok(_), Some(ending)) => return ending.map_err(exception),
            (Ok(_), None) => {}
            (Err(error), Some(_)) => return Err(error),
            (Err(error), None) => {
                controls.cancel();
                // The work saves its progress as it ends. A second Ctrl-C does not wait for that.
                while python.detach(|| ending_of(&receiver)).is_none() {
                    python.check_signals()?;
                }
                messages::take();
                return Err(error);
            }
        }
    }
}

/// The same for work that would use rayon's global pool, whose threads a forked process would lack.
pub fn wait_for_pool<T: Send + 'static>(
    reporter: &Bound<PyAny>,
    work: impl FnOnce(&Controls) -> Result<T, Failure> + Send + 'static,
) -> PyResult<T> {
    wait_for(reporter, |controls| {
        let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        pool.map_err(|error| Failure::Other(error.to_string()))?.install(|| work(controls))
    })
}

/// `None` if the work goes on after one more period.
fn ending_of<T>(receiver: &Mutex<Receiver<Result<T, Failure>>>) -> Option<Result<T, Failure>> {
    match receiver.lock().expect("only one thread waits").recv_timeout(REPORT_PERIOD) {
        Ok(ending) => Some(ending),
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => Some(Err(Failure::Other(
            "a fault in multibeam has ended the call; standard error tells where".into(),
        ))),
    }
}
