//! Finds, among many boxes, the best-ranked one that overlaps a given box and passes a test.
//!
//! It is a k-d tree in which each node knows the bounds of its boxes, their best and worst rank, and whether all have one *label*.
//! So a search can pass over a crowd of boxes that cannot beat its best, or that all have a label that it does not want.

use std::ops::Range;

const LEAF: usize = 8;

/// The lowest and the highest value on each of three axes.
pub(crate) type Bounds = [[f64; 2]; 3];
/// All values of an axis.
pub(crate) const ANY: [f64; 2] = [-1e30, 1e30];
/// No value at all.
const NOTHING: [f64; 2] = [f64::MAX, f64::MIN];

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub bounds: Bounds,
    /// A lower rank is better.
    pub rank: u32,
    pub label: u32,
    /// The caller's number for it.
    pub item: u32,
}

#[derive(Clone, Copy)]
struct Node {
    bounds: Bounds,
    best_rank: u32,
    worst_rank: u32,
    only_label: Option<u32>,
    entries: [u32; 2],
    /// The first child follows its parent. A leaf has 0 here.
    second_child: u32,
}

pub(crate) struct BoxTree {
    entries: Vec<Entry>,
    nodes: Vec<Node>,
}

/// The values within `reach` of `middle`.
pub(crate) fn around(middle: f64, reach: f64) -> [f64; 2] {
    [middle - reach, middle + reach]
}

/// These values, and those within `reach` of them.
pub(crate) fn widened([low, high]: [f64; 2], reach: f64) -> [f64; 2] {
    [low - reach, high + reach]
}

/// The lowest and the highest of some values.
pub(crate) fn extremes(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    values.into_iter().fold(NOTHING, |so_far, value| hull(so_far, [value; 2]))
}

/// The narrowest range of values that holds both.
pub(crate) fn hull(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

pub(crate) fn overlap(a: [f64; 2], b: [f64; 2]) -> bool {
    a[0] <= b[1] && b[0] <= a[1]
}

impl BoxTree {
    /// The last axis should be one on which boxes fall into a few classes, a whole number apart. Those are separated
    /// first, because one class's boxes may be far larger than another's.
    pub fn new(mut entries: Vec<Entry>) -> Self {
        let mut nodes = Vec::new();
        if !entries.is_empty() {
            build(&mut entries, 0, &mut nodes);
        }
        Self { entries, nodes }
    }

    /// Neighbours in this order are near each other, so searches around them share their memory.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The best entry that overlaps `bounds`, ranks before `rank`, lacks the `unwanted` label and passes the test. Of
    /// equal ranks, it is any.
    pub fn best(
        &self,
        bounds: &Bounds,
        rank: u32,
        unwanted: Option<u32>,
        mut passes: impl FnMut(&Entry) -> bool,
    ) -> Option<&Entry> {
        let mut best = None;
        self.visit(bounds, 0..rank, unwanted, |entry| {
            if !passes(entry) {
                return u32::MAX;
            }
            best = Some(entry);
            entry.rank
        });
        best
    }

    /// Shows `each` the entries that overlap `bounds`, have one of these ranks and lack the `unwanted` label. The better ones
    /// tend to come first. It answers with a rank, from which on no more are shown.
    pub fn visit<'a>(
        &'a self,
        bounds: &Bounds,
        mut ranks: Range<u32>,
        unwanted: Option<u32>,
        mut each: impl FnMut(&'a Entry) -> u32,
    ) {
        // The nodes that are yet to be visited are the first `count` of these.
        let mut pending = [0; 2 * u32::BITS as usize];
        let mut count = usize::from(!self.nodes.is_empty());
        while count > 0 {
            count -= 1;
            let index = pending[count];
            let node = &self.nodes[pending[count] as usize];
            if node.best_rank >= ranks.end
                || node.worst_rank < ranks.start
                || (unwanted.is_some() && node.only_label == unwanted)
                || !boxes_overlap(&node.bounds, bounds)
            {
                continue;
            }
            if node.second_child != 0 {
                let mut children = [index + 1, node.second_child];
                // The better child goes on top, as it may rule out the other.
                if self.nodes[children[0] as usize].best_rank < self.nodes[children[1] as usize].best_rank {
                    children.reverse();
                }
                pending[count..count + 2].copy_from_slice(&children);
                count += 2;
                continue;
            }
            for entry in &self.entries[node.entries[0] as usize..node.entries[1] as usize] {
                if ranks.contains(&entry.rank)
                    && Some(entry.label) != unwanted
                    && boxes_overlap(&entry.bounds, bounds)
                {
                    ranks.end = ranks.end.min(each(entry));
                }
            }
        }
    }

    /// Up to `most` items that overlap `bounds`, lack the `unwanted` label and pass the test, in a tree whose ranks are all 0.
    pub fn some(
        &self,
        bounds: &Bounds,
        most: usize,
        unwanted: Option<u32>,
        passes: impl Fn(u32) -> bool,
    ) -> Vec<u32> {
        let mut items = Vec::new();
        self.best(bounds, 1, unwanted, |entry| {
            if passes(entry.item) {
                items.push(entry.item);
            }
            items.len() >= most
        });
        items
    }
}

fn boxes_overlap(a: &Bounds, b: &Bounds) -> bool {
    a.iter().zip(b).all(|(&a, &b)| overlap(a, b))
}

/// Adds the nodes of these entries, the first of which has the index `first`.
fn build(entries: &mut [Entry], first: u32, nodes: &mut Vec<Node>) {
    let index = nodes.len();
    let label = entries[0].label;
    let mut bounds = [NOTHING; 3];
    let mut middles = [NOTHING; 3];

    for entry in &*entries {
        bounds = [0, 1, 2].map(|axis| hull(bounds[axis], entry.bounds[axis]));
        middles = [0, 1, 2].map(|axis| hull(middles[axis], [middle(entry, axis); 2]));
    }
    nodes.push(Node {
        bounds,
        best_rank: entries.iter().map(|entry| entry.rank).fold(u32::MAX, u32::min),
        worst_rank: entries.iter().map(|entry| entry.rank).fold(0, u32::max),
        only_label: entries.iter().all(|entry| entry.label == label).then_some(label),
        entries: [first, first + entries.len() as u32],
        second_child: 0,
    });
    if entries.len() > LEAF {
        let count = divide(entries, &middles);
        let (low, high) = entries.split_at_mut(count);
        build(low, first, nodes);
        nodes[index].second_child = nodes.len() as u32;
        build(high, first + count as u32, nodes);
    }
}

/// Puts the entries of the first child first, and counts them. `middles` are the bounds of the boxes' middles.
fn divide(entries: &mut [Entry], middles: &Bounds) -> usize {
    const SAMPLES: usize = 16;
    let spread = |axis: usize| middles[axis][1] - middles[axis][0];
    // Halving the classes ends within some 16 levels, as long as they are bounded.
    let axis;
    let count;
    if (2.0..1e4).contains(&spread(2)) {
        let between = middles[2][0].midpoint(middles[2][1]);
        axis = 2;
        count = entries.iter().filter(|entry| middle(entry, 2) < between).count();
    } else {
        let sampled = || entries.iter().step_by(entries.len().div_ceil(SAMPLES));
        let boxes_across = |axis: usize| {
            spread(axis) / sampled().map(|entry| entry.bounds[axis][1] - entry.bounds[axis][0]).sum::<f64>()
        };
        axis = if boxes_across(1) > boxes_across(0) { 1 } else { 0 };
        count = entries.len() / 2;
        // Boxes that all overlap, as those of one line in many scans do, can only be told apart by their ranks.
        if boxes_across(axis) * (sampled().count() as f64) < 0.5 {
            entries.select_nth_unstable_by_key(count, |entry| entry.rank);
            return count;
        }
    }
    let count = count.clamp(1, entries.len() - 1);
    entries.select_nth_unstable_by(count, |a, b| middle(a, axis).total_cmp(&middle(b, axis)));
    count
}

fn middle(entry: &Entry, axis: usize) -> f64 {
    0.5 * (entry.bounds[axis][0] + entry.bounds[axis][1])
}

#[cfg(test)]
mod tests {
    use rand_chacha::ChaCha8Rng;
    use rand_chacha::rand_core::{RngCore, SeedableRng};

    use super::*;

    #[test]
    fn it_finds_what_a_look_at_every_box_finds() {
        let mut generator = ChaCha8Rng::seed_from_u64(1);
        let mut entry = |item: u32| {
            let mut below = |most: u32| f64::from(generator.next_u32() % most);
            let bounds =
                [around(below(1000), below(30)), around(below(50), below(9)), around(below(20), 2.0)];
            Entry { bounds, rank: item * 7919 % 5000, label: (bounds[0][0] / 300.0) as u32, item }
        };
        let entries = Vec::from_iter((0..5000).map(&mut entry));
        let tree = BoxTree::new(entries.clone());
        let mut found = 0;
        for sought in (0..2000).map(entry) {
            let unwanted = (sought.item % 2 == 0).then_some(sought.label);
            let passes = |entry: &Entry| !entry.item.is_multiple_of(3);
            let is_fit = |entry: &&Entry| {
                boxes_overlap(&entry.bounds, &sought.bounds)
                    && entry.rank < sought.rank
                    && Some(entry.label) != unwanted
                    && passes(entry)
            };
            let expected = entries.iter().filter(is_fit).map(|entry| entry.rank).min();
            assert_eq!(
                tree.best(&sought.bounds, sought.rank, unwanted, passes).map(|entry| entry.rank),
                expected
            );
            found += usize::from(expected.is_some());
        }
        assert!((500..1500).contains(&found), "{found}");
    }
}
