//! What a back end says of a subband.

use crate::tones::grid::{Grid, TrackBlock};

#[derive(Clone, Copy)]
pub(super) struct BlockScore {
    pub block: TrackBlock,
    pub score: f32,
}

pub(super) struct Screened {
    /// The highest score of each block, in the order of the chirp rates and then of the widths.
    pub blocks: Vec<BlockScore>,
    /// If it is present, no other block counts as having reached any score.
    candidates: Option<Vec<TrackBlock>>,
}

impl Screened {
    pub fn new(grid: &Grid, rates: &[i32], scores: Vec<f32>, candidates: Option<Vec<TrackBlock>>) -> Self {
        let blocks = grid.blocks_of(rates).zip(scores).map(|(block, score)| BlockScore { block, score });
        Self { blocks: blocks.collect(), candidates }
    }

    pub fn score_of(&self, block: TrackBlock) -> f32 {
        self.blocks.iter().find(|scored| scored.block == block).map_or(f32::NAN, |scored| scored.score)
    }

    /// The blocks that reach the least score of their width.
    pub fn blocks_above(&self, least_scores: &[f32]) -> Vec<TrackBlock> {
        self.above(least_scores).map(|scored| scored.block).collect()
    }

    /// The highest of those.
    pub fn best_above(&self, least_scores: &[f32]) -> Option<TrackBlock> {
        self.above(least_scores).max_by(|a, b| a.score.total_cmp(&b.score)).map(|scored| scored.block)
    }

    fn above(&self, least_scores: &[f32]) -> impl Iterator<Item = &BlockScore> {
        let high = self.blocks.iter().filter(|scored| scored.score >= least_scores[scored.block.width]);
        high.filter(|scored| self.candidates.as_ref().is_none_or(|blocks| blocks.contains(&scored.block)))
    }
}
