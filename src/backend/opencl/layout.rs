//! How each stage's work is cut into work-groups on a given device. This is plain data.

use super::limits::Limits;

/// The points that a work-group transforms, unless one transform is longer.
const GROUP_POINTS: usize = 2048;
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
        // 32 points save an exchange at these lengths, or at least break even.
        let points = if length == 32 || length >= 512 { 32 } else { length.min(16) };
        // Sixteen columns side by side make whole cache lines.
        let group_points =
            if across { (16 * length).clamp(GROUP_POINTS, 2 * GROUP_POINTS) } else { GROUP_POINTS };
        let threads = (group_points / points.max(16)).min(limits.group_threads);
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
    /// A transform that goes on to the DCT is always made in halves.
    pub fn new(length: usize, with_cosine: bool, limits: &Limits) -> Self {
        let single = Shape::new(length, usize::MAX, false, limits);
        let fits = single.threads() <= limits.group_threads && single.local_bytes() <= limits.local_bytes;
        if fits && length <= MAX_SINGLE_LENGTH && !with_cosine {
            return Self::Single(single);
        }
        // These splits need the fewest exchanges: 32 points need none, and up to 1024 need one.
        let rows = match length {
            ..1024 => 4,
            1024..=32768 => 32,
            _ => (length / 512).max(256),
        };
        // For the DCT, each transform of a work-group takes two rows in turn.
        let most_rows = if with_cosine { rows / 2 } else { rows };
        Self::Halves(
            Shape::new(rows, length / rows, true, limits),
            Shape::new(length / rows, most_rows, false, limits),
        )
    }

    /// The bin at a place in a spectrum's powers.
    pub fn bin_at(&self, place: usize) -> usize {
        match self {
            Self::Single(_) => place,
            Self::Halves(columns, rows) => place / rows.length + place % rows.length * columns.length,
        }
    }
}

/// The second half of the DCT. The first has the shape of the FFT's rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cosine {
    pub columns: Shape,
    pub row_length: usize,
}

impl Cosine {
    /// `None` for an FFT that is not made in halves.
    pub fn after(fft: &Fft, limits: &Limits) -> Option<Self> {
        let Fft::Halves(columns, rows) = fft else { return None };
        Some(Self {
            columns: Shape::new(columns.length / 2, rows.length, true, limits),
            row_length: 2 * rows.length,
        })
    }

    /// How many partial sums a spectrum leaves.
    pub fn parts(&self) -> usize {
        (self.row_length / 2 / self.columns.batch + 1) * self.columns.threads()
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
    /// Every variant for this device, best first: wide vectors before narrow, and small groups before large.
    fn variants(limits: &Limits) -> [Self; 5] {
        let (small, large) = (limits.local_bytes.min(32 << 10), limits.local_bytes);
        [(4, small), (4, large), (2, large), (1, large), (1, 0)].map(|(words, local_bytes)| {
            let threads = (local_bytes / 128).next_power_of_two().max(256).min(limits.group_threads);
            Self { words, local_bytes, threads }
        })
    }

    pub fn new(window: usize, limits: &Limits) -> Self {
        let [local @ .., global] = Self::variants(limits);
        local.into_iter().find(|shape| window * shape.words * 4 <= shape.local_bytes).unwrap_or(global)
    }

    /// The work-groups that share a bundle's periods. With short windows a work-item takes several, to
    /// be worth loading the bundle for.
    pub fn groups(&self, periods: usize, window: usize, row: usize) -> usize {
        let periods_each = (1024 / window).max(1);
        (periods * row).div_ceil(self.threads * periods_each).max(1)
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

/// The quads of columns in a work-group of `scan`. The rest of its work-items share the window's length.
pub(super) fn scan_width(window: usize, fft_length: usize, limits: &Limits) -> usize {
    let sharing = (window / 8).next_power_of_two();
    (plain_threads(limits) / sharing).max(2).min(fft_length / 4)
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
            let fft = Fft::new(length, true, &limits);
            let shapes = |fft| match fft {
                Fft::Single(shape) => [shape, shape],
                Fft::Halves(columns, rows) => [columns, rows],
            };
            let cosine = Cosine::after(&fft, &limits).unwrap().columns;
            for shape in [fft, Fft::new(length, false, &limits)].into_iter().flat_map(shapes).chain([cosine])
            {
                assert!(shape.threads() <= 256 && shape.local_bytes() <= 32 << 10, "{shape:?}");
            }
        }
    }
}
