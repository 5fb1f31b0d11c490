//! The figures of a tone search that need no samples: a tone's track and its lines, and the map of limits.

use maud::{Markup, html};

use super::plot::{Axis, Plot};
use crate::catalogue::box_tree::extremes;
use crate::sky::Hertz;
use crate::tones::{Limit, MapSummary, Tone};

/// A track is drawn through this many points.
const TRACK_POINTS: usize = 141;
/// The axis of a tone's lines starts this far under the weakest, which is drawn as no fainter than this.
const FOOT_DECIBELS: f64 = 6.0;
const FAINTEST_LINE_HZ: f64 = 1e-4;
/// A map is drawn in this many columns of equal width.
const MAP_COLUMNS: usize = 280;
/// Its axis ends at no more than this many times the median limit, so that small changes still show.
const MAP_REACH: f64 = 8.0;
/// A column is shaded if at least this share of it was not searched.
const SHADED_SHARE: f64 = 0.1;

/// A tone's track if that bends, and its lines if it has several.
pub(in crate::report) fn shape(tone: &Tone) -> Markup {
    html! {
        @if tone.bends() { (track(tone)) }
        @if !tone.sidebands.is_empty() { (lines(tone)) }
    }
}

fn track(tone: &Tone) -> Markup {
    let track = &tone.track;
    let span_s = track.span();
    let start_hz = track.at(span_s.start);
    let point = |index: usize| {
        let time_s = span_s.start + track.duration() * index as f64 / (TRACK_POINTS - 1) as f64;
        [time_s, track.at(time_s) - start_hz]
    };
    let points = Vec::from_iter((0..TRACK_POINTS).map(point));
    let line = track.best_line::<Hertz>();
    let line_ends = [span_s.start, span_s.end].map(|time_s| [time_s, line.at(time_s) - start_hz]);
    let plot = Plot::new(
        Axis::new("time in the scan (s)", span_s.start, span_s.end),
        Axis::around("change of frequency (Hz)", points.iter().chain(&line_ends).map(|[_, hz]| *hz), 1.0),
    );
    let marks = html! { (plot.line("level", line_ends)) (plot.line("data", points)) };
    plot.figure(marks, html! { "Its track, and dashed its best straight line." })
}

fn lines(tone: &Tone) -> Markup {
    let others_hz: f64 = tone.sidebands.iter().map(|sideband| sideband.cn0_hz).sum();
    // A comb's C/N0 is that of all its lines.
    let own_cn0_hz = if tone.comb_spacing_hz.is_some() { tone.cn0_hz - others_hz } else { tone.cn0_hz };
    let decibels = |cn0_hz: f64| 10.0 * cn0_hz.max(FAINTEST_LINE_HZ).log10();
    let mut tops =
        Vec::from_iter(tone.sidebands.iter().map(|sideband| [sideband.offset_hz, decibels(sideband.cn0_hz)]));
    tops.push([0.0, decibels(own_cn0_hz)]);
    let [weakest, strongest] = extremes(tops.iter().map(|[_, level]| *level));
    let foot = weakest - FOOT_DECIBELS;
    let plot = Plot::new(
        Axis::around("frequency from the track (Hz)", tops.iter().map(|[offset_hz, _]| *offset_hz), 1.0),
        Axis::new("C/N0 (dB-Hz)", foot, strongest + 0.05 * (strongest - foot)),
    );
    let marks = html! { @for top in tops { (plot.line("stem", [[top[0], foot], top])) } };
    plot.figure(marks, html! { "Its lines, which run parallel." })
}

/// The limit against frequency, in the scan of this name. It is empty if the map has no limit anywhere.
pub(in crate::report) fn limits(map: &[Limit], scan: &str) -> Markup {
    let whole = MapSummary::new(map);
    let Some((median_hz, worst_hz)) = whole.median_cn0_hz.zip(whole.worst_cn0_hz) else { return html! {} };
    let edges_hz = map.iter().flat_map(|limit| [*limit.frequencies_hz.start(), *limit.frequencies_hz.end()]);
    let [low_hz, high_hz] = extremes(edges_hz);
    let column_hz = (high_hz - low_hz) / MAP_COLUMNS as f64;
    let columns = columns(map, low_hz, column_hz);

    let top_hz = worst_hz.min(MAP_REACH * median_hz);
    let middle_mhz = (low_hz.midpoint(high_hz) / 1e3).round() / 1e3;
    let edge_khz = |column: usize| (low_hz + column as f64 * column_hz) / 1e3 - middle_mhz * 1e3;
    let plot = Plot::new(
        Axis::new(format!("frequency − {middle_mhz} MHz (kHz)"), edge_khz(0), edge_khz(MAP_COLUMNS)),
        Axis::new("faintest C/N0 (Hz)", 0.0, 1.1 * top_hz),
    );
    // A line is broken where there is no limit.
    let steps = |class: &str, limit_of: fn(&MapSummary) -> Option<f64>| {
        let limits_hz = Vec::from_iter(columns.iter().map(limit_of).enumerate());
        let corners = |&(column, limit_hz): &(usize, Option<f64>)| {
            [column, column + 1].map(|edge| [edge_khz(edge), limit_hz.unwrap_or(0.0).min(top_hz)])
        };
        html! {
            @for run in limits_hz.split(|(_, limit_hz)| limit_hz.is_none()).filter(|run| !run.is_empty()) {
                (plot.line(class, run.iter().flat_map(corners)))
            }
        }
    };
    let is_shaded =
        |column: &MapSummary| column.median_cn0_hz.is_none() || column.unsearched_share >= SHADED_SHARE;
    let marks = html! {
        @for (column, _) in columns.iter().enumerate().filter(|(_, summary)| is_shaded(summary)) {
            (plot.stripe("unsearched", [edge_khz(column), edge_khz(column + 1)]))
        }
        (steps("worst", |column| column.worst_cn0_hz))
        (steps("data", |column| column.median_cn0_hz))
    };
    let caption = html! {
        span.name title=(scan) { b { (scan) } }
        "The median limit is blue, and the worst is orange. What is grey was not searched."
        @if worst_hz > top_hz { " The highest are clipped." }
    };
    plot.figure(marks, caption)
}

/// The summary of what lies in each column of a map.
fn columns(map: &[Limit], low_hz: f64, column_hz: f64) -> Vec<MapSummary> {
    let mut pieces = vec![Vec::new(); MAP_COLUMNS];
    for limit in map {
        let from_hz = *limit.frequencies_hz.start();
        let to_hz = *limit.frequencies_hz.end();
        let first = ((from_hz - low_hz) / column_hz) as usize;
        let end = ((to_hz - low_hz) / column_hz).ceil() as usize;
        for (column, own) in pieces.iter_mut().enumerate().take(end).skip(first) {
            let edge_hz = low_hz + column as f64 * column_hz;
            let frequencies_hz = from_hz.max(edge_hz)..=to_hz.min(edge_hz + column_hz);
            own.push(Limit { frequencies_hz, ..limit.clone() });
        }
    }
    pieces.iter().map(|own| MapSummary::new(own)).collect()
}
