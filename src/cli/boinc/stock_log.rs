//! The lines of the stock application's log, which servers and volunteers' scripts look for.

use crate::cli::output::note;
use crate::v8::plan::PlanSummary;
use crate::{Kind, Outcome, Progress, SearchResult};

pub fn log_start(plan: &PlanSummary, progress: Progress) {
    note("Work Unit Info:\n...............");
    match progress.pairs_done {
        0 => note(&format!("WU true angle range is :  {:.6}", plan.angle_range_degrees)),
        _ => note(&format!("Restarted at {:.2} percent.", 100.0 * progress.fraction_done)),
    }
}

pub fn log_end(result: &SearchResult, progress: Progress) {
    if result.outcome() == Outcome::Overflow {
        // The validator recognises an overflow by the word `result_overflow`.
        note("SETI@Home Informational message -9 result_overflow");
        note("NOTE: The result holds as many signals as it has room for.");
    }
    note(&format!("\nFlopcounter: {:.6}\n", progress.operations));
    let labels = [
        ("Spike count:", Kind::Spike),
        ("Autocorr count:", Kind::Autocorr),
        ("Pulse count:", Kind::Pulse),
        ("Triplet count:", Kind::Triplet),
        ("Gaussian count:", Kind::Gaussian),
    ];
    for (label, kind) in labels {
        let count = result.signals().iter().filter(|signal| signal.kind() == kind).count();
        note(&format!("{label:16}{count}"));
    }
}
