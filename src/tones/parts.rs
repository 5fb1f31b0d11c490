//! How an integration's spectra are divided: into the nodes of a tree, and into the *parts* that are tested on their own.
//!
//! A tone that bends, or is on for only some of the time, stands out more in a part than in the whole. The sums over the
//! root's children are there already, so each of those is a part, and so is each half of them.

use std::ops::Range;

/// The most children that a node has.
pub(super) const RADIX: usize = 6;
/// No part has fewer spectra.
const SHORTEST_PART: usize = 3;

/// A run of spectra.
pub(super) struct Node {
    /// Its children, among the nodes one depth down.
    pub children: Range<usize>,
    pub spectra: Range<usize>,
}

/// Some neighbouring children of the root.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub children: Range<usize>,
    pub spectra: Range<usize>,
    /// Its tracks are pieces of the whole's, of those whose drift is a multiple of this. Its neighbouring tracks then part
    /// by about two cells. It is a power of two, so a track that is tested in single children is tested in the halves too.
    pub drift_step: usize,
    /// Where a back end keeps its highest sum.
    pub slot: usize,
}

/// The slots are the whole's, the two halves', and one for each child of the root.
pub(super) const FIRST_HALF: usize = 1;
pub(super) const FIRST_CHILD: usize = 3;
pub(super) const SLOTS: usize = FIRST_CHILD + RADIX;

/// The nodes at each depth, from single spectra up to the root. There are at least two spectra.
pub(super) fn nodes(spectra: usize) -> Vec<Vec<Node>> {
    let leaf = |spectrum: usize| Node { children: 0..0, spectra: spectrum..spectrum + 1 };
    let mut depths: Vec<Vec<Node>> = vec![(0..spectra).map(leaf).collect()];
    for depths_left in (1..=(spectra - 1).ilog(RADIX) + 1).rev() {
        let below = &depths[depths.len() - 1];
        let radix = (1..=RADIX).find(|radix| radix.pow(depths_left) >= below.len()).unwrap_or(RADIX);
        let count = below.len().div_ceil(radix);
        let node = |node: usize| {
            let children = below.len() * node / count..below.len() * (node + 1) / count;
            let spectra = below[children.start].spectra.start..below[children.end - 1].spectra.end;
            Node { children, spectra }
        };
        depths.push((0..count).map(node).collect());
    }
    depths
}

/// The whole comes first.
pub(super) fn parts(spectra: usize) -> Vec<Part> {
    let depths = nodes(spectra);
    let children = &depths[depths.len() - 2];
    let count = children.len();
    let spectra_of =
        |run: &Range<usize>| children[run.start].spectra.start..children[run.end - 1].spectra.end;
    let singles: Vec<Range<usize>> = (0..count).map(|child| child..child + 1).collect();
    // With an odd number, the halves share the middle one.
    let halves = if count > 2 { vec![0..count.div_ceil(2), count / 2..count] } else { Vec::new() };
    let mut parts = vec![Part { children: 0..count, spectra: 0..spectra, drift_step: 1, slot: 0 }];
    for (runs, first_slot) in [(singles, FIRST_CHILD), (halves, FIRST_HALF)] {
        let longest = runs.iter().map(|run| spectra_of(run).len()).fold(2, usize::max);
        let drift_step = 1 << libm::log2(2.0 * (spectra - 1) as f64 / (longest - 1) as f64).round() as u32;
        for (run, slot) in runs.into_iter().zip(first_slot..) {
            if spectra_of(&run).len() >= SHORTEST_PART {
                parts.push(Part { spectra: spectra_of(&run), children: run, drift_step, slot });
            }
        }
    }
    parts
}

/// How many slots the tracks of this drift have sums for.
pub(super) fn slots_of(parts: &[Part], drift: i32) -> usize {
    let tested = parts.iter().filter(|part| drift & (part.drift_step as i32 - 1) == 0);
    match tested.map(|part| part.slot).max() {
        Some(FIRST_CHILD..) => SLOTS,
        Some(FIRST_HALF..) => FIRST_CHILD,
        _ => FIRST_HALF,
    }
}
