//! Catching a device that computes wrongly.
//!
//! Results alone would hide such a device: their numbers come from the host, and a dropped signal shows only
//! if there was one to drop. So the device is made to search places whose [answers](known_answer) the host
//! knows: [before it is trusted](stages), and [all through a search](spot).

mod coarse;
mod known_answer;
mod shapes;
mod spot;
mod stages;

pub(crate) use shapes::rare_shapes;
pub(crate) use spot::SpotChecks;
pub(crate) use stages::{check_stages, known_answer_test, on_noise};
