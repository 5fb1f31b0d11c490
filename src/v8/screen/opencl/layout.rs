//! How each stage's work is cut into work-groups on a given device. This is plain data.

use crate::compute::opencl::limits::Limits;

/// The points that a work-group transforms, unless one transform is longer.
const GROUP_POINTS: usize = 2048;
/// Longer transforms would not fit in a compute unit's registers.
const MAX_SINGLE_LENGTH: usize = 16384;

/// A batch of transforms in one work-group. `kernels/fft.cl` explains the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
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

/// The words that local memory serves at once.
pub(super) const BANKS: usize = 32;
/// How many samples past a window the sieve may read.
pub(super) const OVERRUN: usize = 8;

/// A variant of the pulse sieve. There are few, so that workunits share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SieveShape {
    /// The room for samples, in words of two columns. With 0 they are read from global memory.
    pub local_words: usize,
    pub threads: usize,
}

/// How the sieve cuts one length's windows up. `kernels/sieve.cl` explains the fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct SieveLayout {
    pub row: usize,
    pub stride: usize,
    pub groups: usize,
}

impl SieveShape {
    pub fn new(window: usize, limits: &Limits) -> Self {
        // Each has room for a whole row of windows of a power of two. The biases take 256 bytes.
        let [small, large] = [(256, 128), (1024, 512)].map(|(window, threads)| Self {
            local_words: (BANKS * stride(window, BANKS)).min(limits.local_bytes / 4 - 64),
            threads: limits.group_threads.min(threads),
        });
        if small.holds(window, BANKS) {
            small
        } else if large.holds(window, 1) {
            large
        } else {
            Self { local_words: 0, threads: plain_threads(limits) }
        }
    }

    fn holds(&self, window: usize, row: usize) -> bool {
        row * stride(window, row) <= self.local_words
    }

    /// The widest row that fits: a full one has no bank conflicts. With short windows a work-item takes
    /// several fold lengths, to be worth loading the bundle for.
    pub fn layout(&self, window: usize, fft_length: usize) -> SieveLayout {
        let widest = BANKS.min(fft_length / 2).min(self.threads);
        let row =
            (0..=widest.ilog2()).map(|bits| 1 << bits).rfind(|&row| self.holds(window, row)).unwrap_or(1);
        // The fold lengths are from a sixth to a third of the window.
        let (lengths, lengths_each) = (window / 6 + 3 * (BANKS / row), (32768 / window).max(1));
        SieveLayout {
            row,
            stride: stride(window, row),
            groups: (lengths * row).div_ceil(self.threads * lengths_each),
        }
    }
}

/// Room for one word's samples. It spreads the words of a row evenly over the banks.
fn stride(window: usize, row: usize) -> usize {
    ((window + OVERRUN).div_ceil(BANKS / row) | 1) * (BANKS / row)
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

/// Each work-item of `gaussian` may keep a curve in local memory, within 16 KiB for the group.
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
