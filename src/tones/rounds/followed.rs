//! The last round, in which leads are followed up.

use rayon::prelude::*;

use super::audit;
use super::state::{Checking, Rounds};
use super::subband::Subband;
use crate::error::Error;
use crate::tones::confirm::Round;
use crate::tones::follow_up::Refinement;
use crate::tones::stack::map::Lead;

impl<S: Subband> Rounds<'_, S> {
    /// What it finds is too faint to hide anything, and so is not taken out.
    pub(super) fn follow_up(&mut self, leads: &[Lead]) -> Result<(), Error> {
        if leads.is_empty() {
            return Ok(());
        }
        let Self { finder, pool, watch, checking, .. } = *self;
        let rules = &finder.scores.leads;
        let all_series = self.subband.follow_up(leads)?;
        let promise = |series| rules.promising(series);
        let mut promising: Vec<Refinement> = if self.subband.shares_pool() {
            // The device would be idle while this little job waited for a thread.
            watch.time("refine", || all_series.iter().filter_map(promise).collect())
        } else {
            pool.install(|| watch.time("refine", || all_series.par_iter().filter_map(promise).collect()))
        };
        if promising.is_empty() && checking != Checking::WithSpotChecks {
            return Ok(());
        }
        let powers = self.subband.powers(1)?;
        // Beside what has been taken out, the leads may be old, and the remains of a carrier too strong to compare.
        if checking != Checking::None && self.findings.taken_out.is_empty() {
            audit::check_follow_up(&powers, leads, &all_series)?;
        }
        promising.sort_by(|a, b| rules.ln_false_alarms_of(a).total_cmp(&rules.ln_false_alarms_of(b)));
        let mut round = Round::new(&powers, &finder.scores, &self.findings.taken_out);
        for refinement in &promising {
            watch.check()?;
            watch.time("fit", || round.add_lead(&refinement.curve));
        }
        let (detections, _) = round.finish();
        self.findings.detections.extend(detections);
        Ok(())
    }
}
