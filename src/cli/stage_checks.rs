//! The stage checks of `validate` and `devices --test`, as text.

use super::output::table;
use crate::compute::stage_check::StageCheck;

/// The first stage that failed its check. Later stages read its output, so their failures may only follow
/// from it.
pub fn first_faulty(checks: &[StageCheck]) -> Option<&'static str> {
    checks.iter().find(|check| !check.passed()).map(|check| check.stage)
}

pub fn failure(stage: &str) -> String {
    format!("FAILED: the first stage past its bound is {stage}.")
}

pub fn text(checks: &[StageCheck]) -> String {
    let row = |check: &StageCheck| {
        [
            check.stage.to_owned(),
            check.lengths.to_string(),
            format!("{:.1e}", check.error),
            format!("{:.1e}", check.bound),
            check.fft_len.to_string(),
            if check.passed() { "ok" } else { "PAST ITS BOUND" }.to_owned(),
        ]
    };
    table(["stage", ">lengths", ">worst error", ">bound", ">at FFT", ""], checks.iter().map(row))
}
