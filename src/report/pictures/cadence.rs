//! A candidate's waterfalls, side by side for the scans on target and off, and its track through all of them.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::image::Scale;
use super::plot::{Axis, Plot};
use super::strip::{Drawing, Pooling, View};
use crate::candidates::{HitInContext, MAX_CARRY_S, Ranking, Relation, SearchContext, Visit};
use crate::catalogue::Hit;
use crate::catalogue::box_tree::extremes;
use crate::report::Advice;
use crate::sky::Track;
use crate::sky::astrometry::Velocities;

/// At most this many scans in which it was seen are shown, and as many others, the nearest in time.
const MAX_PANELS: usize = 8;
const PANEL_WIDTH: f64 = 116.0;

pub(super) struct Cadence<'a> {
    strongest: HitInContext<'a>,
    pub panels: Vec<Panel<'a>>,
}

pub(super) struct Panel<'a> {
    pub context: SearchContext<'a>,
    relation: Relation,
    /// What the scan saw, with the index of that hit.
    pub seen: Option<(usize, &'a Hit)>,
    could_see: bool,
    track: Track,
    /// An echo has no track to draw.
    pub view: Option<View>,
    pub drawing: Option<Drawing>,
}

/// One scan's stretch of the track, with its ends as times and frequencies in the figure.
struct Segment {
    class: &'static str,
    is_seen: bool,
    ends: [[f64; 2]; 2],
}

impl<'a> Cadence<'a> {
    pub fn new(ranking: &'a Ranking, index: usize, velocities: &mut Velocities) -> Self {
        let candidate = &ranking.candidates[index];
        let strongest = ranking.strongest(candidate.strongest as usize);
        let mut seen = ranking.one_for_each_scan(candidate);
        seen.sort_unstable();
        seen.truncate(MAX_PANELS);
        let mut visits = ranking.visits(candidate, velocities);
        let gap_s = |visit: &Visit| {
            let gaps_s = seen.iter().filter_map(|&hit| {
                ranking.strongest(hit).seconds_until(visit.context, visit.expected.line.time)
            });
            gaps_s.map(f64::abs).fold(MAX_CARRY_S, f64::min)
        };
        visits.sort_by(|a, b| gap_s(a).total_cmp(&gap_s(b)));

        // An echo has no track to draw.
        let view = strongest.hit.delay_s().is_none().then(|| View::of(strongest.hit));
        let of_hit = |&index: &usize| {
            let HitInContext { hit, context } = ranking.strongest(index);
            let curve = hit.tone().map(|tone| tone.track.clone());
            Panel {
                context,
                relation: Relation::On,
                seen: Some((index, hit)),
                could_see: true,
                track: hit.track,
                view: view.clone().map(|view| view.along(hit.track, curve, 0.0)),
                drawing: None,
            }
        };
        let of_visit = |visit: &Visit<'a>| Panel {
            context: visit.context,
            relation: visit.relation,
            seen: None,
            could_see: visit.could_see(),
            track: visit.expected.line,
            view: view.clone().map(|view| view.along(visit.expected.line, None, visit.expected.room_hz)),
            drawing: None,
        };
        let mut panels = Vec::from_iter(seen.iter().map(of_hit));
        panels.extend(visits.iter().take(MAX_PANELS).map(of_visit));
        panels.sort_by_key(|panel| panel.context.scan);
        Self { strongest, panels }
    }

    /// `of_hits` has the figures of single hits. The strongest hit's are shown too if there are no waterfalls to compare.
    pub fn figures(&self, of_hits: &BTreeMap<usize, Vec<Markup>>, advice: &Advice) -> Markup {
        let drawings = || self.panels.iter().filter_map(|panel| panel.drawing.as_ref());
        let scale = Scale::of(drawings().map(|drawing| &drawing.pixels));
        let powers = extremes(drawings().flat_map(Drawing::excesses).chain([0.0]));
        let is_undrawn = |panel: &&Panel| {
            panel.view.is_some() && panel.drawing.is_none() && !panel.context.search.is_table()
        };
        let undrawn = self.panels.iter().find(is_undrawn).map(|panel| panel.context.search.method);
        let strongest = self.panels.iter().filter_map(|panel| Some(panel.seen?.0)).min();
        let own_figures = strongest.and_then(|hit| of_hits.get(&hit)).filter(|_| drawings().count() < 2);
        let rows = match View::of(self.strongest.hit).pooling {
            Pooling::Fold(_) => {
                "Each is folded at the period, and its phase in seconds runs upward. Above it is its brightest phase."
            }
            Pooling::Highest => "Seconds into the scan run upward. Above it is its highest power.",
            Pooling::Mean => "Seconds into the scan run upward. Above it is its mean power over the noise.",
        };
        html! {
            div.figures {
                div.cadence {
                    div.panels { @for panel in &self.panels { (panel.figure(scale, powers)) } }
                    p.caption {
                        @if let Some(scale) = scale {
                            "Each waterfall follows the track, which is between the dashes, and is labelled in hertz from it. "
                            (rows) " " (scale.legend()) " "
                        }
                        @if let Some(method) = undrawn {
                            "For the missing waterfalls, give "
                            code { (advice.samples(method)) } "."
                        }
                    }
                }
                @if let Some(figure) = self.track_figure() { (figure) }
                @for figure in own_figures.into_iter().flatten() { (figure) }
            }
        }
    }

    /// Frequency against time over the scans of one hour.
    fn track_figure(&self) -> Option<Markup> {
        let since_s = |panel: &Panel| {
            self.strongest
                .seconds_until(panel.context, panel.context.search.start_s)
                .filter(|gap_s| gap_s.abs() <= MAX_CARRY_S)
        };
        let near = Vec::from_iter(self.panels.iter().filter_map(|panel| Some((panel, since_s(panel)?))));
        if near.len() < 2 || !self.strongest.hit.has_resolved_drift() {
            return None;
        }
        let [origin_s, _] = extremes(near.iter().map(|&(_, start_s)| start_s));
        let origin_hz = near.first().map(|(panel, _)| panel.track.at(0.0))?;
        let segment = |&(panel, start_s): &(&Panel, f64)| {
            let search = panel.context.search;
            let point = |time_s: f64| {
                [start_s - origin_s + time_s, panel.track.at(search.start_s + time_s) - origin_hz]
            };
            Segment {
                class: panel.class(),
                is_seen: panel.seen.is_some(),
                ends: [point(0.0), point(search.duration_s)],
            }
        };
        let segments = Vec::from_iter(near.iter().map(segment));
        let points = Vec::from_iter(segments.iter().flat_map(|segment| segment.ends));
        let plot = Plot::new(
            Axis::new(
                "time since the first of these scans (s)",
                0.0,
                extremes(points.iter().map(|point| point[0]))[1],
            ),
            Axis::around("change of frequency (Hz)", points.iter().map(|point| point[1]), 10.0),
        );
        let marks = html! {
            @for segment in &segments { (plot.stripe(segment.class, segment.ends.map(|[time_s, _]| time_s))) }
            (plot.line("level", points.iter().copied()))
            @for segment in segments.iter().filter(|segment| segment.is_seen) { (plot.line("seen", segment.ends)) }
        };
        Some(plot.figure(
            marks,
            html! { "The track through the scans, solid where it was seen. Those on target are green." },
        ))
    }
}

impl Panel<'_> {
    /// What the scan has seen, in a few words.
    pub fn verdict(&self) -> String {
        match self.seen {
            Some((_, hit)) => format!("seen, strength {:.1}", hit.strength),
            None if self.relation == Relation::Unclear => "not compared".to_owned(),
            None if self.could_see => "not seen".to_owned(),
            None => "could not be seen".to_owned(),
        }
    }

    pub fn class(&self) -> &'static str {
        match self.relation {
            Relation::On => "on",
            Relation::Off => "off",
            Relation::Unclear => "near",
        }
    }

    /// `powers` are the lowest and the highest of all the panels' profiles.
    fn figure(&self, scale: Option<Scale>, powers: [f64; 2]) -> Markup {
        let plots = self.drawing.as_ref().zip(scale).map(|(drawing, scale)| {
            let plot = |y: Axis| Plot::new(drawing.frequencies("hertz from the track"), y);
            let profile = plot(Axis::around("power", powers, 0.1)).sized([PANEL_WIDTH, 44.0], [38.0, 6.0, 4.0, 0.0]);
            let times = Axis::new("seconds", drawing.rows_s.start, drawing.rows_s.end);
            let waterfall = plot(times).sized([PANEL_WIDTH, 132.0], [38.0, 12.0, 4.0, 20.0]);
            html! { (profile.svg(drawing.profile_line(&profile))) (waterfall.svg(drawing.marks(&waterfall, scale))) }
        });
        let scan = &self.context.search.scan;
        html! {
            figure.panel.(self.class()) {
                figcaption {
                    span.name title=(self.context.scan_name) { (self.context.scan_name) }
                    span.name title=[&scan.target] { b { (self.class()) } @if let Some(target) = &scan.target { " " (target) } }
                    @match self.seen {
                        Some((index, _)) => a href={ "#hit-" (index + 1) } { (self.verdict()) },
                        None => (self.verdict()),
                    }
                }
                @if let Some(plots) = plots { (plots) }
            }
        }
    }
}
