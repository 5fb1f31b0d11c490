//! Lays runs of samples out in time, with the gaps between them.

use super::{Extent, Segment};

/// A longer gap starts a new segment. A shorter one counts as lost samples, so that a tone is added up across it.
pub(super) const LONGEST_FILLED_GAP_S: f64 = 10.0;

pub(super) struct Timeline {
    rate_hz: f64,
    segments: Vec<Segment>,
    /// The length of the last segment, with any gap at its end.
    length: u64,
    /// How many of that segment's samples were recorded.
    recorded: u64,
    filled_gaps: usize,
    filled_samples: u64,
}

impl Timeline {
    pub fn new(rate_hz: f64) -> Self {
        Self { rate_hz, segments: Vec::new(), length: 0, recorded: 0, filled_gaps: 0, filled_samples: 0 }
    }

    /// Adds a run after a gap of this many samples. It continues the last segment, unless it has another centre, the
    /// gap is long, or most of that segment would then be gaps.
    pub fn add(&mut self, gap_samples: f64, run: Segment) {
        let gap = gap_samples.round() as u64;
        let lost = (self.length - self.recorded).saturating_add(gap);
        let is_short =
            gap_samples / self.rate_hz <= LONGEST_FILLED_GAP_S && lost <= self.recorded + recorded_in(&run);
        let continues = |last: &&mut Segment| last.center_hz == run.center_hz && (gap == 0 || is_short);
        let Some(last) = self.segments.last_mut().filter(continues) else {
            return self.add_apart(gap_samples, run);
        };
        let start = self.length + gap;
        last.extents
            .extend(run.extents.iter().map(|extent| Extent { first: start + extent.first, ..*extent }));
        self.length = start + run.samples();
        self.recorded += recorded_in(&run);
        self.filled_gaps += usize::from(gap > 0);
        self.filled_samples += gap;
    }

    /// Like [`Self::add`], but the run is always a new segment.
    pub fn add_apart(&mut self, gap_samples: f64, run: Segment) {
        let last_offset_s = self.segments.last().map_or(0.0, |last| last.offset_s);
        let offset_s = last_offset_s + (self.length as f64 + gap_samples) / self.rate_hz;
        self.length = run.samples();
        self.recorded = recorded_in(&run);
        self.segments.push(Segment { offset_s, ..run });
    }

    /// The warning about the gaps that count as lost samples. `runs` says what they lie between.
    pub fn warning(&self, runs: &str) -> Option<String> {
        let seconds = self.filled_samples as f64 / self.rate_hz;
        let amount = if self.rate_hz.is_finite() {
            format!("{seconds:.3} s")
        } else {
            format!("{} samples", self.filled_samples)
        };
        (self.filled_gaps > 0).then(|| {
            format!(
                "short gaps between the {runs} count as lost samples: {}, of {amount} in all",
                self.filled_gaps
            )
        })
    }

    pub fn into_segments(self) -> Vec<Segment> {
        self.segments
    }
}

fn recorded_in(run: &Segment) -> u64 {
    run.extents.iter().map(|extent| extent.count).sum()
}
