//! Talks to the BOINC client: sends it our status, and receives its orders to suspend, resume, quit or abort.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::channels::Channels;
use super::init_data::InitData;
use super::os;
use crate::Progress;
use crate::compute::threads::lock;

/// The numbers of the shared-memory channels that we use.
const CONTROL: usize = 0;
const HEARTBEAT: usize = 4;
const STATUS: usize = 5;

/// The polling interval. Times are counted in these ticks, so that they stand still while the machine
/// hibernates.
const TICK: Duration = Duration::from_millis(50);
/// The time between two status messages.
const STATUS_TICKS: u32 = 20;
/// A client whose process ID is unknown is taken as dead after this long without a heartbeat.
const SILENCE_TICKS: u32 = 600;
/// How long to wait for the client to read a status at the end. It does so once a second.
const FINAL_STATUS_TICKS: u32 = 40;

/// Why the worker must stop before the search ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StopReason {
    Quit,
    Abort,
    Dead,
}

/// The worker's view of the BOINC client. When the worker runs standalone, this never suspends or stops it.
pub struct Client {
    connection: Arc<Connection>,
}

/// What the searching threads share with the thread that polls the client.
struct Connection {
    channels: Option<Channels>,
    init: InitData,
    state: Mutex<State>,
    message_arrived: Condvar,
}

#[derive(Default)]
struct State {
    suspended: bool,
    stop_reason: Option<StopReason>,
    progress: Progress,
    /// The CPU time at the last checkpoint. The client learns of a checkpoint only from a change in this.
    checkpoint_cpu_s: f64,
}

impl Client {
    pub fn connect(channels: Option<Channels>, init: &InitData) -> Self {
        let state = Mutex::new(State { checkpoint_cpu_s: init.earlier_cpu_s, ..State::default() });
        let connection =
            Arc::new(Connection { channels, init: init.clone(), state, message_arrived: Condvar::new() });
        if connection.channels.is_some() {
            let connection = Arc::clone(&connection);
            std::thread::spawn(move || connection.poll());
        }
        Self { connection }
    }

    pub fn report(&self, progress: Progress) {
        let mut state = self.connection.state();
        if progress.checkpoints > state.progress.checkpoints {
            state.checkpoint_cpu_s = self.connection.cpu_s();
        }
        // Reports from different threads may arrive out of order.
        if progress.checkpoints >= state.progress.checkpoints {
            state.progress = progress;
        }
    }

    pub fn report_done(&self) {
        let mut state = self.connection.state();
        state.progress.fraction_done = 1.0;
        // The next run takes the result as it is, so all the time so far is saved.
        if state.stop_reason.is_some() {
            state.checkpoint_cpu_s = self.connection.cpu_s();
        }
    }

    pub fn progress(&self) -> Progress {
        self.connection.state().progress
    }

    /// Blocks while the task is suspended and `keep_waiting` returns true. Returns `Break` once the worker
    /// must stop.
    pub fn wait_while_suspended(&self, keep_waiting: impl Fn() -> bool) -> ControlFlow<()> {
        let mut state = self.connection.state();
        while state.suspended && state.stop_reason.is_none() && keep_waiting() {
            let woken = self.connection.message_arrived.wait_timeout(state, 4 * TICK);
            (state, _) = woken.unwrap_or_else(PoisonError::into_inner);
        }
        if state.stop_reason.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn stop_reason(&self) -> Option<StopReason> {
        self.connection.state().stop_reason
    }

    /// Sends the final status, which gives the client the task's CPU time.
    pub fn send_final_status(&self) {
        let wait_until = |is_done: &dyn Fn() -> bool| {
            for _ in 0..FINAL_STATUS_TICKS {
                if is_done() || matches!(self.stop_reason(), Some(StopReason::Abort | StopReason::Dead)) {
                    return;
                }
                std::thread::sleep(TICK);
            }
        };
        wait_until(&|| self.connection.send_status());
        // The client counts the elapsed time as saved only if it reads of the checkpoint while we live.
        if self.stop_reason() == Some(StopReason::Quit) {
            wait_until(&|| {
                self.connection.channels.as_ref().is_none_or(|channels| !channels.is_unread(STATUS))
            });
        }
    }
}

impl Connection {
    fn poll(&self) {
        let Some(channels) = &self.channels else { return };
        let mut since_status = 0;
        let mut silence = 0;
        loop {
            silence = if channels.receive(HEARTBEAT).is_some() { 0 } else { silence + 1 };
            let is_alive = self.init.client_pid.map_or(silence < SILENCE_TICKS, os::is_alive);
            let message = channels.receive(CONTROL).unwrap_or_default();
            let suspended = self.apply_control_message(&message, is_alive);
            since_status += 1;
            if since_status >= STATUS_TICKS && !suspended && self.send_status() {
                since_status = 0;
            }
            std::thread::sleep(TICK);
        }
    }

    /// Applies the orders in a message from the client. Returns whether the task is then suspended.
    fn apply_control_message(&self, message: &str, is_alive: bool) -> bool {
        let says = |order: &str| message.contains(&format!("<{order}/>"));
        let mut state = self.state();
        state.suspended = (state.suspended || says("suspend")) && !says("resume");
        let stop_reason = if says("abort") {
            Some(StopReason::Abort)
        } else if says("quit") {
            Some(StopReason::Quit)
        } else if !is_alive {
            Some(StopReason::Dead)
        } else {
            None
        };
        if let Some(stop_reason) = stop_reason
            && state.stop_reason.is_none()
        {
            log::info!("stopping: {}", stop_reason.description());
            state.stop_reason = Some(stop_reason);
        }
        if !message.is_empty() {
            self.message_arrived.notify_all();
        }
        state.suspended
    }

    /// Sends the CPU time and the fraction done. Returns false if the client has not read the previous
    /// status.
    fn send_status(&self) -> bool {
        // Holding the state also keeps two threads from writing the channel at once.
        let state = self.state();
        let Range { start, end } = self.init.fraction_span;
        let status = format!(
            "<current_cpu_time>{:.6}</current_cpu_time>\n<checkpoint_cpu_time>{:.6}</checkpoint_cpu_time>\n\
             <fraction_done>{:.6}</fraction_done>\n",
            self.cpu_s(),
            state.checkpoint_cpu_s,
            start + state.progress.fraction_done * (end - start)
        );
        self.channels.as_ref().is_none_or(|channels| channels.send(STATUS, &status))
    }

    fn cpu_s(&self) -> f64 {
        self.init.earlier_cpu_s + os::cpu_time().as_secs_f64()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl StopReason {
    fn description(self) -> &'static str {
        match self {
            Self::Quit => "the client asked us to quit",
            Self::Abort => "the task was aborted",
            Self::Dead => "the client is gone",
        }
    }
}
