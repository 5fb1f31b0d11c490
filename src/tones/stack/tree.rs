//! Which rows to add, with which shifts, to get the sums along all straight tracks. This is plain data.
//!
//! It is Taylor's tree for any number of spectra. A *node* is a run of spectra. It has a *row* of sums for each drift,
//! which is the number of cells that a track moves from the node's first spectrum to its last. A row is the sum of one
//! row from each of up to six child nodes:
//!
//! ```text
//!   spectra      0 1 2 3 | 4 5 6 7 | 8 9 10 11
//!   cell 4                               ● ●       drift 4 of the whole is
//!   cell 3                       ●   ● ●           drift 1 of the first child at offset 0,
//!   cell 2                   ● ●                   drift 2 of the second at offset 1, and
//!   cell 1           ● ●   ●                       drift 1 of the third at offset 3.
//!   cell 0       ● ●
//! ```

use std::collections::BTreeMap;

use crate::tones::parts::{Node, Part, nodes};
use crate::tones::scores::MAX_CELL;

/// Rows are whole multiples of this many cells.
pub(in crate::tones) const ROW_UNIT: usize = 32;

/// One of the rows that make up a sum: its index in the layer below, and the cell of it that goes to cell 0.
#[derive(Clone, Copy, Debug)]
pub(in crate::tones) struct Term {
    pub row: usize,
    pub offset: usize,
}

/// The rows of all nodes at one depth.
pub(in crate::tones) struct Layer {
    pub rows: Vec<Vec<Term>>,
    /// How many cells longer than the root's rows its own rows must be.
    pub overhang: usize,
    /// In 16 bits, its sums must be shifted down by this much before they are added again.
    pub shift: u32,
}

/// The first layer reads the spectra, and the last has one row for each drift.
pub(in crate::tones) struct Tree {
    pub layers: Vec<Layer>,
    pub drifts: Vec<i32>,
    /// How many cells longer than the root's rows the spectra must be, with the `lead` that comes before cell 0.
    pub overhang: usize,
    /// What an integer of 1 in the root stands for, and the mean and the variance of what the shifts have dropped.
    pub unit: f64,
    pub dropped: f64,
    pub variance: f64,
}

/// A row of sums that is needed.
#[derive(Clone, Copy)]
struct NeededRow {
    node: usize,
    drift: i32,
    /// The cell at which it starts.
    start: i32,
}

impl Tree {
    /// Each spectrum has `lead` cells before cell 0, for the tracks that fall.
    pub fn new(spectra: usize, drifts: Vec<i32>, lead: usize) -> Self {
        let depths = nodes(spectra);
        let mut needed: Vec<NeededRow> =
            drifts.iter().map(|&drift| NeededRow { node: 0, drift, start: 0 }).collect();
        let mut layers = Vec::new();
        let mut overhang = 0;
        for depth in (1..depths.len()).rev() {
            let pieces_of = |row: &NeededRow| row.pieces(&depths[depth][row.node], &depths[depth - 1]);
            let pieces: Vec<Vec<NeededRow>> = needed.iter().map(pieces_of).collect();
            needed = distinct(pieces.iter().flatten());
            if depth == 1 {
                // These rows are the spectra themselves.
                for row in &mut needed {
                    row.start = row.start.min(-(lead as i32));
                }
            }
            let term = |piece: &NeededRow| {
                let row = needed.partition_point(|other| other.key() < piece.key());
                Term { row, offset: (piece.start - needed[row].start) as usize }
            };
            let rows: Vec<Vec<Term>> = pieces.iter().map(|own| own.iter().map(term).collect()).collect();
            let furthest = rows.iter().flatten().map(|term| term.offset).max().unwrap_or(0);
            layers.insert(0, Layer { rows, overhang, shift: 0 });
            overhang += furthest.next_multiple_of(ROW_UNIT);
        }
        let mut tree = Self { layers, drifts, overhang, unit: 1.0, dropped: 0.0, variance: 0.0 };
        tree.choose_shifts(&depths[1..]);
        tree
    }

    fn choose_shifts(&mut self, depths: &[Vec<Node>]) {
        let radix = |nodes: &[Node]| nodes.iter().map(|node| node.children.len()).max().unwrap_or(1);
        let mut largest = usize::from(MAX_CELL);
        for (layer, depths) in self.layers.iter_mut().zip(depths.windows(2)) {
            largest *= radix(&depths[0]);
            while largest * radix(&depths[1]) > u16::MAX.into() {
                largest /= 2;
                layer.shift += 1;
            }
            let count = depths[0].len() as f64;
            let step = f64::from(1 << layer.shift);
            self.dropped += count * self.unit * (step - 1.0) / 2.0;
            self.variance += count * self.unit.powi(2) * (step * step - 1.0) / 12.0;
            self.unit *= step;
        }
    }

    /// Trees for all these drifts, which rise from −lead, with up to `most` in each. Their tracks are those of one tree.
    pub fn fan(spectra: usize, drifts: &[i32], most: usize) -> Vec<Self> {
        let in_each = drifts.len().div_ceil(drifts.len().div_ceil(most));
        drifts.chunks(in_each).map(|own| Self::new(spectra, own.to_vec(), -drifts[0] as usize)).collect()
    }

    pub fn root(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// The cell of each spectrum that goes into cell 0 of one of the root's rows, counted with the lead.
    pub fn path(&self, row: usize) -> Vec<usize> {
        let mut terms = vec![Term { row, offset: 0 }];
        for layer in self.layers.iter().rev() {
            let mut below = Vec::new();
            for sum in terms {
                let moved = |term: &Term| Term { row: term.row, offset: sum.offset + term.offset };
                below.extend(layer.rows[sum.row].iter().map(moved));
            }
            terms = below;
        }
        terms.into_iter().map(|term| term.offset).collect()
    }

    /// The root's rows that a part has pieces of. Each is given by its index, with the terms that lie in the part.
    pub fn rows_of<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = (usize, &'a [Term])> {
        let rows = self.root().rows.iter().enumerate();
        let rows = rows.filter(|&(row, _)| self.drifts[row] % part.drift_step as i32 == 0);
        rows.map(|(row, terms)| (row, &terms[part.children.clone()]))
    }

    /// The plain form of the rows below the root, for `cells` sums of each drift.
    pub fn below_root(&self, spectra: &[Vec<f32>], cells: usize) -> Vec<Vec<f32>> {
        let mut rows: Option<Vec<Vec<f32>>> = None;
        for layer in &self.layers[..self.layers.len() - 1] {
            let below = rows.as_deref().unwrap_or(spectra);
            rows = Some(layer.rows.iter().map(|terms| sums(below, terms, cells + layer.overhang)).collect());
        }
        rows.unwrap_or_else(|| spectra.to_vec())
    }
}

/// The plain form of one row.
pub(super) fn sums(below: &[Vec<f32>], terms: &[Term], cells: usize) -> Vec<f32> {
    let mut sums = vec![0.0; cells];
    for term in terms {
        for (sum, value) in sums.iter_mut().zip(&below[term.row][term.offset..]) {
            *sum += value;
        }
    }
    sums
}

impl NeededRow {
    fn key(&self) -> (usize, i32) {
        (self.node, self.drift)
    }

    /// The rows of its node's children that add up to it.
    fn pieces(&self, node: &Node, nodes_below: &[Node]) -> Vec<Self> {
        let steps = node.spectra.len().max(2) as i32 - 1;
        // The nearest cell to the straight line.
        let cell_at = |spectrum: usize| {
            let steps_taken = (spectrum - node.spectra.start) as i32;
            (2 * self.drift * steps_taken + steps).div_euclid(2 * steps)
        };
        let piece = |child: usize| {
            let spectra = &nodes_below[child].spectra;
            let first = cell_at(spectra.start);
            let last = cell_at(spectra.end - 1);
            Self { node: child, drift: last - first, start: self.start + first }
        };
        node.children.clone().map(piece).collect()
    }
}

/// One row for each node and drift, in that order. Each starts early enough to serve all those that it stands for.
fn distinct<'a>(rows: impl Iterator<Item = &'a NeededRow>) -> Vec<NeededRow> {
    let mut by_key = BTreeMap::new();
    for row in rows {
        let kept = by_key.entry(row.key()).or_insert(*row);
        kept.start = kept.start.min(row.start);
    }
    by_key.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tones::parts::parts;

    #[test]
    fn each_sum_is_that_of_a_path_near_its_straight_line_for_any_number_of_spectra() {
        for spectra in [2, 3, 6, 7, 37, 129, 217] {
            let reach = 3 * (spectra - 1);
            let drifts = Vec::from_iter(-(reach as i32)..=reach as i32);
            let whole = Tree::new(spectra, drifts.clone(), reach);
            for tree in Tree::fan(spectra, &drifts, 100) {
                let value = |spectrum: usize, cell: usize| ((spectrum * 31 + cell * cell) % 101) as f32;
                let row =
                    |spectrum| (0..ROW_UNIT + tree.overhang).map(|cell| value(spectrum, cell)).collect();
                let below = tree.below_root(&Vec::from_iter((0..spectra).map(row)), ROW_UNIT);
                for (row, &drift) in tree.drifts.iter().enumerate() {
                    let path = tree.path(row);
                    assert_eq!(path, whole.path((drift + reach as i32) as usize));
                    for (spectrum, &cell) in path.iter().enumerate() {
                        let line = reach as f64 + f64::from(drift) * spectrum as f64 / (spectra - 1) as f64;
                        assert!((cell as f64 - line).abs() <= 0.5 * tree.layers.len() as f64);
                    }
                }
                for part in &parts(spectra) {
                    for (row, terms) in tree.rows_of(part) {
                        assert_eq!(tree.drifts[row] % part.drift_step as i32, 0);
                        let path = tree.path(row);
                        let along =
                            |start| part.spectra.clone().map(|at| value(at, path[at] + start)).sum::<f32>();
                        assert_eq!(sums(&below, terms, ROW_UNIT), Vec::from_iter((0..ROW_UNIT).map(along)));
                    }
                }
            }
        }
    }
}
