//! Catching a device that computes wrong answers.
//!
//! Results alone would hide one: their numbers come from the host, and a dropped signal shows only if
//! there was one to drop. So these checks put [questions](question) to the device, whose answers the
//! host knows: [before it is trusted](stages), and [all through a search](spot).

mod question;
mod spot;
mod stages;

pub(crate) use spot::SpotChecks;
pub(crate) use stages::{StageCheck, check_stages, known_answer_test};
