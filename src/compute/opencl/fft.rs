//! How FFTs of a given length are cut into work-groups on a given device. This is plain data.

use super::limits::Limits;

/// The points that a work-group transforms, unless one transform is longer.
const GROUP_POINTS: usize = 2048;
/// A longer transform would not fit in a compute unit's registers, and takes two steps.
const MAX_SINGLE_LENGTH: usize = 16384;

/// The transforms that one work-group computes. `kernels/compute/fft.cl` shows how it does so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FftShape {
    /// The points in each transform.
    pub length: usize,
    /// The points that each work-item keeps in registers.
    pub points: usize,
    /// The transforms in the work-group.
    pub batch: usize,
    /// Whether neighbouring work-items belong to neighbouring transforms.
    pub interleaved: bool,
    /// Whether real and imaginary parts pass through local memory one after the other, to save room.
    pub split_exchange: bool,
}

impl FftShape {
    /// The shape for transforming a matrix's rows, with at most `max_batch` of them in a work-group.
    pub fn for_rows(length: usize, max_batch: usize, limits: &Limits) -> Self {
        Self::new(length, max_batch, false, limits)
    }

    /// The shape for transforming a matrix's columns, with at most `max_batch` of them in a work-group.
    pub fn for_columns(length: usize, max_batch: usize, limits: &Limits) -> Self {
        Self::new(length, max_batch, true, limits)
    }

    fn new(length: usize, max_batch: usize, interleaved: bool, limits: &Limits) -> Self {
        // 32 points save an exchange at these lengths, or at least break even.
        let points = if length == 32 || length >= 512 { 32 } else { length.min(16) };
        // Sixteen columns side by side make whole cache lines.
        let group_points =
            if interleaved { (16 * length).clamp(GROUP_POINTS, 2 * GROUP_POINTS) } else { GROUP_POINTS };
        let threads = (group_points / points.max(16)).min(limits.group_threads);
        let batch = (threads / (length / points)).clamp(1, max_batch);
        let whole = Self { length, points, batch, interleaved, split_exchange: false };
        Self { split_exchange: whole.local_bytes() > limits.local_bytes, ..whole }
    }

    /// The work-items in the work-group.
    pub fn threads(&self) -> usize {
        self.length / self.points * self.batch
    }

    /// Whether a device with these limits can run the work-group.
    pub fn fits(&self, limits: &Limits) -> bool {
        self.threads() <= limits.group_threads && self.local_bytes() <= limits.local_bytes
    }

    fn local_bytes(&self) -> usize {
        let padded_length = self.length + self.length / self.points;
        let value_bytes = if self.split_exchange { size_of::<f32>() } else { 2 * size_of::<f32>() };
        padded_length * self.batch * value_bytes
    }
}

/// How the FFTs of one length are computed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FftPlan {
    /// One kernel computes whole transforms.
    Single(FftShape),
    /// The samples are seen as a matrix. One kernel transforms its columns and applies twiddles, and a
    /// second transforms its rows.
    TwoStep { columns: FftShape, rows: FftShape },
}

impl FftPlan {
    /// Plans one step if a transform fits in a work-group, and otherwise two.
    pub fn new(length: usize, limits: &Limits) -> Self {
        let single = FftShape::for_rows(length, usize::MAX, limits);
        if single.fits(limits) && length <= MAX_SINGLE_LENGTH {
            Self::Single(single)
        } else {
            Self::two_step(length, 1, limits)
        }
    }

    /// Plans two steps whatever the length. In the second kernel, each transform of a work-group takes
    /// `rows_in_turn` rows one after another.
    pub fn two_step(length: usize, rows_in_turn: usize, limits: &Limits) -> Self {
        // These splits need the fewest exchanges: 32 points need none, and up to 1024 need one.
        let row_count = match length {
            ..1024 => 4,
            1024..=32768 => 32,
            _ => (length / 512).max(256),
        };
        Self::TwoStep {
            columns: FftShape::for_columns(row_count, length / row_count, limits),
            rows: FftShape::for_rows(length / row_count, row_count / rows_in_turn, limits),
        }
    }

    /// The bin at an index of a transform's output. Two steps leave the bins transposed.
    pub fn bin_at(&self, index: usize) -> usize {
        match self {
            Self::Single(_) => index,
            Self::TwoStep { columns, rows } => index / rows.length + index % rows.length * columns.length,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_fits_the_smallest_device() {
        let limits = Limits::PORTABLE;
        for length in (3..=20).map(|bits| 1 << bits) {
            for plan in [FftPlan::new(length, &limits), FftPlan::two_step(length, 2, &limits)] {
                let shapes = match plan {
                    FftPlan::Single(shape) => vec![shape],
                    FftPlan::TwoStep { columns, rows } => vec![columns, rows],
                };
                assert_eq!(shapes.iter().map(|shape| shape.length).product::<usize>(), length);
                for shape in shapes {
                    assert!(shape.threads() <= 256 && shape.local_bytes() <= 32 << 10, "{shape:?}");
                }
            }
        }
    }
}
