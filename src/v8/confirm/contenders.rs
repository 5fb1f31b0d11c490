//! Places that cannot be reported but may become a best, and that are not confirmed yet.
//!
//! Most of them are outrun by a later one, and so never need to be.

use crate::formats::signal::Kind;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::{Candidate, Evidence};

/// The candidates of one place.
pub(crate) struct Contender {
    pub candidates: Vec<Candidate>,
    pub highest_score: f32,
}

pub(crate) struct Contenders {
    waiting: [Vec<Contender>; 5],
    /// For each kind, a score that one of those waiting is sure to reach.
    assured: [f32; 5],
}

impl Default for Contenders {
    fn default() -> Self {
        Self { waiting: Default::default(), assured: [f32::MIN; 5] }
    }
}

impl Contenders {
    pub fn add(&mut self, candidates: &[Candidate], gaussian: Option<&GaussianPlan>) {
        let kind = candidates[0].place.kind as usize;
        let mut highest_score = f32::MIN;
        for candidate in candidates {
            let (lowest, highest) = match (candidate.evidence, gaussian) {
                (Evidence::Peak(score) | Evidence::Folds { score, .. }, _) => (score.lower(), score.upper()),
                (Evidence::Fit { chisqr, null_chisqr, .. }, Some(plan)) => {
                    (f32::MIN, plan.score(chisqr.lower(), null_chisqr.upper()))
                }
                _ => continue,
            };
            self.assured[kind] = self.assured[kind].max(lowest);
            highest_score = highest_score.max(highest);
        }
        if highest_score >= self.assured[kind] {
            self.waiting[kind].push(Contender { candidates: candidates.to_vec(), highest_score });
        }
    }

    /// Forgets those that another is sure to beat.
    pub fn drop_outrun(&mut self) {
        for (waiting, assured) in self.waiting.iter_mut().zip(self.assured) {
            waiting.retain(|contender| contender.highest_score >= assured);
        }
    }

    pub fn assured_score(&self, kind: Kind) -> f32 {
        self.assured[kind as usize]
    }

    /// Those of one kind, the most promising first.
    pub fn take(&mut self, kind: Kind) -> Vec<Contender> {
        let mut taken = std::mem::take(&mut self.waiting[kind as usize]);
        taken.sort_by(|a, b| b.highest_score.total_cmp(&a.highest_score));
        taken
    }
}
