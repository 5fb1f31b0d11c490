//! How each stage's work is cut into work-groups on a given device. This is plain data.

use super::limits::Limits;

/// The points that a work-group transforms, unless one transform is longer.
const GROUP_POINTS: usize = 4096;
/// Longer transforms would not fit in a compute unit's registers.
const MAX_SINGLE_LENGTH: usize = 16384;

/// A batch of transforms in one work-group. `kernels/fft.cl` explains the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub length: usize,
    pub points: usize,
    pub batch: usize,
    pub across: bool,
    pub split_exchange: bool,
}

impl Shape {
    fn new(length: usize, most_transforms: usize, across: bool, limits: &Limits) -> Self {
        let passes = |points: usize| length.ilog2().div_ceil(points.ilog2());
        let points = if passes(32) < passes(16) { 32 } else { length.min(16) };
        let threads = (GROUP_POINTS / points.max(16)).min(limits.group_threads);
        let batch = (threads / (length / points)).clamp(1, most_transforms);
        let whole = Self { length, points, batch, across, split_exchange: false };
        Self { split_exchange: whole.local_bytes() > limits.local_bytes, ..whole }
    }

    pub fn threads(&self) -> usize {
        self.length / self.points * self.batch
    }

    fn local_bytes(&self) -> usize {
        (self.length + self.length / self.points) * self.batch * if self.split_exchange { 4 } else { 8 }
    }
}

/// How spectra of one length are made.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fft {
    Single(Shape),
    /// Columns, then rows.
    Halves(Shape, Shape),
}

impl Fft {
    pub fn new(length: usize, limits: &Limits) -> Self {
        let single = Shape::new(length, usize::MAX, false, limits);
        if length <= MAX_SINGLE_LENGTH
            && single.threads() <= limits.group_threads
            && single.local_bytes() <= limits.local_bytes
        {
            return Self::Single(single);
        }
        // These splits need the fewest exchanges: 32 points need none, and up to 1024 need one.
        let rows = if length <= 32 * 1024 { 32 } else { (length / 512).max(256) };
        Self::Halves(
            Shape::new(rows, length / rows, true, limits),
            Shape::new(length / rows, rows, false, limits),
        )
    }

    /// A spectrum's powers are left in this many rows, with bin = row + rows × column.
    pub fn power_rows(&self) -> usize {
        match self {
            Self::Single(_) => 1,
            Self::Halves(columns, _) => columns.length,
        }
    }

    /// The bin at a place in a spectrum's powers.
    pub fn bin_at(&self, place: usize) -> usize {
        match self {
            Self::Single(_) => place,
            Self::Halves(columns, rows) => place / rows.length + place % rows.length * columns.length,
        }
    }
}

/// The two halves of the DCT.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cosine {
    pub rows: Shape,
    pub columns: Shape,
}

impl Cosine {
    pub fn new(length: usize, fft: &Fft, limits: &Limits) -> Self {
        // With a quarter of the powers' rows, each row here reads four of those from end to end.
        let rows = match fft {
            Fft::Single(_) => 1 << ((length.ilog2() - 1) / 2),
            Fft::Halves(..) => fft.power_rows() / 4,
        };
        let row_length = length / 2 / rows;
        Self {
            rows: Shape::new(row_length, rows, false, limits),
            columns: Shape::new(2 * rows, row_length / 2, true, limits),
        }
    }

    pub fn row_count(&self) -> usize {
        self.columns.length / 2
    }

    pub fn column_groups(&self) -> usize {
        self.rows.length / 2 / self.columns.batch + 1
    }

    /// How many partial sums a spectrum leaves.
    pub fn parts(&self) -> usize {
        self.column_groups() * self.columns.threads()
    }
}

/// A variant of the pulse sieve. There are few, so that workunits share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SieveShape {
    /// The 32-bit words in a vector, of two columns each.
    pub words: usize,
    /// 0 if the window does not fit, and is read from global memory.
    pub local_bytes: usize,
    pub threads: usize,
}

impl SieveShape {
    /// The widest vectors that fit, in the least local memory.
    pub fn new(window: usize, limits: &Limits) -> Self {
        let sizes = [32 << 10, 64 << 10, 128 << 10, 160 << 10]
            .into_iter()
            .filter(|&bytes| bytes <= limits.local_bytes);
        let variants = [4, 2, 1].into_iter().flat_map(|words| sizes.clone().map(move |bytes| (words, bytes)));
        let (words, local_bytes) =
            variants.into_iter().find(|(words, bytes)| window * words * 4 <= *bytes).unwrap_or((1, 0));
        let threads = (local_bytes / 128).next_power_of_two().max(256).min(limits.group_threads);
        Self { words, local_bytes, threads }
    }

    /// The vectors side by side in a bundle: up to 128 bytes, which is once round the memory banks.
    pub fn row(&self, window: usize, fft_length: usize) -> usize {
        let fitting = self.local_bytes / (window * self.words * 4);
        1 << fitting.clamp(1, (32 / self.words).min(fft_length / (2 * self.words))).ilog2()
    }
}

/// The work-items in a group of the kernels that do not mind.
pub(super) fn plain_threads(limits: &Limits) -> usize {
    limits.group_threads.min(256)
}

/// The columns in a work-group of `scan`. The rest of its work-items share the window's length.
pub(super) fn scan_width(window: usize, fft_length: usize, limits: &Limits) -> usize {
    let sharing = (window / 32).next_power_of_two();
    (plain_threads(limits) / sharing).max(8).min(fft_length).min(plain_threads(limits))
}

/// Each work-item of `gaussian` keeps a curve in local memory, within 16 KiB for the group.
pub(super) fn gaussian_threads(points: usize, limits: &Limits) -> usize {
    (4096 / points.next_power_of_two()).min(64).min(limits.group_threads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_fits_the_smallest_device() {
        let limits = Limits::PORTABLE;
        for length in (3..=20).map(|bits| 1 << bits) {
            let fft = Fft::new(length, &limits);
            let cosine = Cosine::new(length, &fft, &limits);
            let halves = match fft {
                Fft::Single(shape) => [shape, shape],
                Fft::Halves(columns, rows) => [columns, rows],
            };
            for shape in halves.into_iter().chain([cosine.rows, cosine.columns]) {
                assert!(shape.threads() <= 256 && shape.local_bytes() <= 32 << 10, "{shape:?}");
            }
        }
    }
}
