//! Divides the root's rows into *batches*. A device makes the rows below one batch in local memory, so that they never reach
//! global memory. This is plain data.

use std::collections::BTreeMap;
use std::ops::Range;

use super::tree::{Term, Tree};

/// All of a batch's lower rows are as long as the one that must be longest. So the others read up to this many cells too far.
pub(super) const LONGEST_OVERHANG: usize = 64;

/// Some neighbouring rows of the root, and the rows that they add up.
pub(super) struct Batch {
    pub rows: Range<usize>,
    /// The terms of each of its *lower* rows, in the layer below those.
    pub lower: Vec<Vec<Term>>,
    /// The terms of each of its own rows, among the lower ones.
    pub upper: Vec<Vec<Term>>,
    /// How many cells longer than its own rows the lower ones must be.
    pub overhang: usize,
}

/// Batches of about equal size. Each one's lower rows fit in `room` cells, if its own rows have `length`.
pub(super) fn batches(tree: &Tree, length: usize, room: usize) -> Vec<Batch> {
    let count = tree.root().rows.len();
    let fits = |batch: &Batch| {
        batch.overhang <= LONGEST_OVERHANG && batch.lower.len() * (length + batch.overhang) <= room
    };
    let of_size = |size: usize| {
        let all = (0..count).step_by(size).map(|first| Batch::new(tree, first..count.min(first + size)));
        all.map(|batch| Some(batch).filter(fits)).collect::<Option<Vec<Batch>>>()
    };
    let mut sizes: Vec<usize> = (1..=count).map(|batches| count.div_ceil(batches)).collect();
    sizes.dedup();
    sizes.into_iter().find_map(of_size).expect("there is room for the terms of one row")
}

impl Batch {
    fn new(tree: &Tree, rows: Range<usize>) -> Self {
        let own = &tree.root().rows[rows.clone()];
        // The first cell that is needed of each row below the root.
        let mut starts = BTreeMap::new();
        for term in own.iter().flatten() {
            let start = starts.entry(term.row).or_insert(term.offset);
            *start = term.offset.min(*start);
        }
        let below_root = tree.layers.iter().nth_back(1);
        let lower_row = |(&row, &start): (&usize, &usize)| match below_root {
            Some(layer) => {
                layer.rows[row].iter().map(|term| Term { offset: term.offset + start, ..*term }).collect()
            }
            // The root adds up the spectra themselves.
            None => vec![Term { row, offset: start }],
        };
        let among_lower = |term: &Term| Term {
            row: starts.range(..term.row).count(),
            offset: term.offset - starts[&term.row],
        };
        let upper: Vec<Vec<Term>> = own.iter().map(|terms| terms.iter().map(among_lower).collect()).collect();
        let overhang = upper.iter().flatten().map(|term| term.offset).fold(0, usize::max);
        Self { rows, lower: starts.iter().map(lower_row).collect(), upper, overhang }
    }
}
