//! *Contenders*: places that cannot be reported but may become the best of their kind. They wait
//! unconfirmed, because most are beaten by a later one and so never need to be confirmed.

use crate::formats::signal::Kind;
use crate::v8::plan::gaussian::GaussianPlan;
use crate::v8::screen::{Candidate, Evidence};

/// The candidates of one place, and the highest score that they allow it.
#[derive(Clone)]
pub(crate) struct Contender {
    pub candidates: Vec<Candidate>,
    pub highest_score: f32,
}

#[derive(Clone)]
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
            match (candidate.evidence, gaussian) {
                (Evidence::Peak(score) | Evidence::Folds { score, .. }, _) => {
                    self.assured[kind] = self.assured[kind].max(score.lower());
                    highest_score = highest_score.max(score.upper());
                }
                // The plain detector may refuse a fit, so a fit assures no score.
                (Evidence::Fit { chisqr, null_chisqr, .. }, Some(plan)) => {
                    highest_score = highest_score.max(plan.score(chisqr.lower(), null_chisqr.upper()));
                }
                _ => {}
            }
        }
        if highest_score >= self.assured[kind] {
            self.waiting[kind].push(Contender { candidates: candidates.to_vec(), highest_score });
        }
    }

    /// Forgets the contenders that another is sure to beat.
    pub fn drop_beaten(&mut self) {
        for (waiting, assured) in self.waiting.iter_mut().zip(self.assured) {
            waiting.retain(|contender| contender.highest_score >= assured);
        }
    }

    pub fn assured_score(&self, kind: Kind) -> f32 {
        self.assured[kind as usize]
    }

    /// Puts the contenders of one kind in the order for [`Self::pop`].
    pub fn sort(&mut self, kind: Kind) {
        let waiting = &mut self.waiting[kind as usize];
        waiting.sort_by(|a, b| b.highest_score.total_cmp(&a.highest_score));
        waiting.reverse();
    }

    /// Takes out the most promising contender of a kind that has been sorted.
    pub fn pop(&mut self, kind: Kind) -> Option<Contender> {
        self.waiting[kind as usize].pop()
    }
}
