//! The waterfalls of a page as plain numbers, for a program that draws its own.

use super::cadence::{Cadence, Panel};
use super::strip::{Drawing, Pooling, View};
use super::workunits::WorkunitFinder;
use super::{Report, ReportOptions, Watch, tone_drawings};
use crate::catalogue::{Hit, Method, Search};
use crate::error::Error;
use crate::formats::file::paths;
use crate::sky::astrometry::Velocities;

/// The power around a track, with the track running up the middle column.
#[derive(Debug)]
pub struct WaterfallArray {
    /// `power[row][column]`, over that of the noise.
    pub power: Vec<f32>,
    /// The middle of each row: a time in the scan, or a phase of a fold in seconds.
    pub times_s: Vec<f64>,
    /// How far the middle of each column is from that of the middle one.
    pub offsets_hz: Vec<f64>,
    /// The frequency of the middle column in each row. It is empty in a fold.
    pub middle_hz: Vec<f64>,
}

/// A candidate as one scan shows it.
#[derive(Debug)]
pub struct ScanArray {
    /// The scan's name.
    pub scan: String,
    /// What it pointed at.
    pub target: Option<String>,
    /// `on`, `off`, or `near` if it cannot be told which.
    pub pointing: &'static str,
    /// What it has seen, in a few words.
    pub verdict: String,
    /// It is absent if it needs samples that are not at hand.
    pub waterfall: Option<WaterfallArray>,
}

impl WaterfallArray {
    /// That which a tone has kept.
    pub(crate) fn kept_by(hit: &Hit) -> Option<Self> {
        let view = View::of(hit);
        let drawing = view.draw_kept(hit.tone()?.waterfall.as_ref()?)?;
        Some(Self::new(&view, drawing))
    }

    fn new(view: &View, drawing: Drawing) -> Self {
        let middles = |count: usize, start: f64, end: f64| {
            Vec::from_iter(
                (0..count).map(|index| start + (end - start) * (index as f64 + 0.5) / count as f64),
            )
        };
        let columns = drawing.pixels.columns;
        let times_s = middles(drawing.pixels.power.len() / columns, drawing.rows_s.start, drawing.rows_s.end);
        let middle_hz = match view.pooling {
            Pooling::Fold(_) => Vec::new(),
            _ => times_s.iter().map(|&time_s| view.track_hz(time_s) + drawing.offset_hz).collect(),
        };
        let offsets_hz = middles(columns, -drawing.reach_hz, drawing.reach_hz);
        Self { power: drawing.pixels.power, times_s, offsets_hz, middle_hz }
    }
}

impl Report {
    /// The waterfall of the hit that has this index in the ranking, unless it needs samples that are not at hand.
    pub(crate) fn hit_array(
        &self,
        index: usize,
        options: &ReportOptions,
        watch: Watch,
    ) -> Result<Option<WaterfallArray>, Error> {
        let own = self.ranking.strongest(index);
        array(own.context.search, &View::of(own.hit), Some(own.hit), options, watch)
    }

    /// The scans around the candidate that has this index in the ranking, in order of time.
    pub(crate) fn candidate_arrays(
        &self,
        index: usize,
        options: &ReportOptions,
        watch: Watch,
    ) -> Result<Vec<ScanArray>, Error> {
        let of_panel = |panel: &Panel| {
            let search = panel.context.search;
            let waterfall = match &panel.view {
                Some(view) => array(search, view, panel.seen.map(|(_, hit)| hit), options, watch)?,
                None => None,
            };
            Ok(ScanArray {
                scan: panel.context.scan_name.to_owned(),
                target: search.scan.target.clone(),
                pointing: panel.class(),
                verdict: panel.verdict(),
                waterfall,
            })
        };
        Cadence::new(&self.ranking, index, &mut Velocities::default()).panels.iter().map(of_panel).collect()
    }
}

/// One view of a search, which shows this hit if there is one.
fn array(
    search: &Search,
    view: &View,
    hit: Option<&Hit>,
    options: &ReportOptions,
    watch: Watch,
) -> Result<Option<WaterfallArray>, Error> {
    let drawing = match search.method {
        _ if search.is_table() => None,
        Method::Tones => {
            tone_drawings(search, std::slice::from_ref(view), &[hit], &options.recordings, watch)?.remove(0)
        }
        Method::V8 | Method::Survey => {
            let workunits = paths::workunit_files(&options.workunits)?;
            let task = WorkunitFinder::new(&workunits).task(search, &|| watch(0.0))?;
            task.and_then(|task| view.strip_of(&task, search.start_s)).map(|strip| view.draw(&strip))
        }
    };
    Ok(drawing.map(|drawing| WaterfallArray::new(view, drawing)))
}
