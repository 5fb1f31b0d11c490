//! Judges each chain by what the scans off target saw, and by what they could have seen.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::chains::Chains;
use super::course::Course;
use super::coverage::Visit;
use super::crowding::{MOST_CHANCE, SURE_CHANCE};
use super::likeness::likeness;
use super::observations::HitInContext;
use super::places::Relation;
use super::track_end::MAX_CARRY_S;
use super::transit::{BEAM_EDGE, SIDELOBES, Transit};
use super::verdict::Verdict;
use crate::catalogue::box_tree::{ANY, BoxTree, Entry, around, hull, overlap, widened};
use crate::catalogue::watch::Watch;
use crate::error::Error;
use crate::sky::astrometry::Velocities;
use crate::tones::{Zone, ZoneKind};

/// A transmitter is absent off target if all the scans there would have missed it with no more than this chance.
const MOST_MISSED: f64 = 0.1;
/// The scans within the first of these times are asked first. Later ones are asked only if those leave it open.
const GAPS_S: [f64; 3] = [400.0, MAX_CARRY_S, f64::INFINITY];
/// Interference comes in through sidelobes, so its power may differ by this factor between two pointings.
const SAME_POWER: f64 = 30.0;
/// A zone is like a hit that is no more than this many times narrower.
const SAME_BREADTH: f64 = 4.0;
/// A lone hit that wanders may next be this many times as far away as it was seen to go.
const WANDERING: f64 = 3.0;
/// At most this many hits near a chain's place in a scan are looked at.
const MAX_NEIGHBOURS: usize = 64;
/// This many chains are judged between two checks on whether to stop.
const BATCH: usize = 1 << 14;

struct Judge<'a> {
    chains: &'a Chains<'a>,
    /// For each sighting, the first of its chain.
    firsts: Vec<u32>,
    /// Each chain's first sighting with each of its scans, in order.
    scans_of_chains: Vec<[u32; 2]>,
    /// Each scan's sightings, and their tree once that has been needed.
    by_scan: Vec<(Vec<u32>, OnceLock<BoxTree>)>,
}

/// One chain that is being judged.
struct Case<'a> {
    sightings: Vec<u32>,
    course: Course<'a>,
    /// The index of its strongest hit.
    strongest: usize,
}

/// The verdict on each sighting.
pub(super) fn verdicts(chains: &Chains, watch: Watch) -> Result<Vec<Verdict>, Error> {
    let firsts = chains.firsts();
    let judge = Judge::new(chains, &firsts);
    let mut verdicts = vec![Verdict::Unwatched; chains.count() as usize];
    for (done, batch) in (0..).step_by(BATCH).zip(firsts.chunks(BATCH)) {
        watch(f64::from(done) / firsts.len() as f64)?;
        let of_chains = batch
            .par_iter()
            .map_init(Velocities::default, |velocities, &first| judge.verdicts(first, velocities));
        for (&first, own) in batch.iter().zip(of_chains.collect::<Vec<_>>()) {
            chains.from(first).zip(own).for_each(|(sighting, verdict)| verdicts[sighting as usize] = verdict);
        }
    }
    Ok(verdicts)
}

impl<'a> Judge<'a> {
    fn new(chains: &'a Chains, firsts_of_chains: &[u32]) -> Self {
        let mut firsts = vec![0; chains.count() as usize];
        let mut by_scan =
            Vec::from_iter(chains.ranking.observations.scans.iter().map(|_| (Vec::new(), OnceLock::new())));
        let mut scans_of_chains = Vec::new();
        for &first in firsts_of_chains {
            for sighting in chains.from(first) {
                let scan = chains.scans[sighting as usize];
                firsts[sighting as usize] = first;
                by_scan[scan as usize].0.push(sighting);
                scans_of_chains.push([first, scan]);
            }
        }
        scans_of_chains.sort_unstable();
        Self { chains, firsts, scans_of_chains, by_scan }
    }

    /// The verdict on each sighting of one chain.
    fn verdicts(&self, first: u32, velocities: &mut Velocities) -> Vec<Verdict> {
        let ranking = self.chains.ranking;
        let sightings = Vec::from_iter(self.chains.from(first));
        let hits = Vec::from_iter(sightings.iter().map(|&sighting| self.chains.hits[sighting as usize]));
        let course = ranking.course(&hits);
        let strongest = *hits.iter().min().expect("a chain has a sighting") as usize;
        let case = Case { sightings, course, strongest };

        let off_part = self.part_off_target(&hits, strongest);
        if let Some(part) = off_part.filter(|&part| ranking.hit_of[part as usize] as usize != strongest) {
            // Each names the strongest that is off target from itself.
            let names = |&hit: &u32| {
                let own = ranking.strongest(hit as usize);
                let is_off =
                    ranking.places.relation(own, ranking.strongest(strongest).context) == Relation::Off;
                let is_the_other = ranking.hit_of[part as usize] == hit;
                Verdict::Linked(if is_off || is_the_other { ranking.hits[strongest].part } else { part })
            };
            return hits.iter().map(names).collect();
        }
        let transit = ranking.transit(&hits);
        let outlasts_beam =
            transit.and_then(|transit| transit.shape).is_some_and(|shape| shape.outlasts_beam);
        let verdict = if off_part.is_some() || outlasts_beam {
            Verdict::OutlastsBeam
        } else {
            self.by_other_scans(&case, transit, velocities)
        };
        vec![verdict; hits.len()]
    }

    /// The strongest part of a chain that is off target from its strongest hit. With a fixed antenna, sidelobes do not count.
    fn part_off_target(&self, hits: &[u32], strongest: usize) -> Option<u32> {
        let ranking = self.chains.ranking;
        let own = ranking.strongest(strongest);
        let has_sidelobes = own.context.search.crossing_s().is_some();
        let is_off = |&part: &u32| {
            let other = ranking.part(part);
            let is_sidelobe = has_sidelobes
                && other.context.search.crossing_s().is_some()
                && other.hit.power_over(own.hit) < SIDELOBES;
            ranking.places.relation(own, other.context) == Relation::Off && !is_sidelobe
        };
        hits.iter().flat_map(|&hit| ranking.parts_of(hit)).filter(is_off).min()
    }

    fn by_other_scans(
        &self,
        case: &Case<'a>,
        transit: Option<Transit>,
        velocities: &mut Velocities,
    ) -> Verdict {
        let ranking = self.chains.ranking;
        let own = ranking.strongest(case.strongest);
        // A fixed antenna's own scan is off target before the transit and after it.
        let mut places = Vec::from_iter(transit.into_iter().flat_map(|transit| {
            let integration_s = own.context.search.map.first().map_or(0.0, |band| band.end_s - band.start_s);
            let away_s = BEAM_EDGE * transit.crossing_s + integration_s;
            [-away_s, away_s].map(|gap_s| (own.context.scan, Some(transit.time_s + gap_s)))
        }));
        let mut asked = vec![own.context.scan];
        let mut missed = 1.0;
        let mut surest: Option<Visit> = None;
        let mut doubt = None;
        for gap_s in GAPS_S {
            if missed <= MOST_MISSED || (gap_s > MAX_CARRY_S && !own.hit.may_stay()) {
                break;
            }
            for scan in ranking.coverage.scans_elsewhere(&case.course, own.context.place, gap_s) {
                if !asked.contains(&scan) {
                    asked.push(scan);
                    places.push((scan, None));
                }
            }
            for (scan, time_s) in places.drain(..) {
                let visit = ranking.coverage.visit(&case.course, scan, time_s, &ranking.places, velocities);
                let Some(visit) = visit.filter(|visit| visit.relation == Relation::Off) else { continue };
                match zone_like(&visit).or_else(|| self.hit_like(case, &visit)) {
                    Some(Verdict::Doubtful(part)) => doubt = doubt.or(Some(Verdict::Doubtful(part))),
                    Some(verdict) => return verdict,
                    None => {}
                }
                missed *= 1.0 - visit.chance;
                surest = surest.filter(|surest| surest.chance >= visit.chance).or(Some(visit));
            }
        }
        let absence =
            surest.filter(|_| missed <= MOST_MISSED).map(|visit| Verdict::Absent(visit.context.index));
        doubt.or(absence).unwrap_or(Verdict::Unwatched)
    }

    /// What the hits of other chains say, near the place at which this one is expected.
    fn hit_like(&self, case: &Case, visit: &Visit) -> Option<Verdict> {
        let Visit { expected, times_s, context, .. } = visit;
        let own = expected.nearest;
        if expected.is_far && !own.hit.may_stay() && !context.is_off {
            return None;
        }
        let wander_hz = if case.sightings.len() == 1 { WANDERING * wander_hz(own) } else { 0.0 };
        let mut range_hz = own.hit.with_lines(expected.range_hz(*times_s));
        if wander_hz > 0.0 {
            range_hz = widened(hull(range_hz, [own.hit.middle_hz(); 2]), wander_hz);
        }
        let range_hz = own.hit.filled_hz().map_or(range_hz, |filled_hz| hull(range_hz, filled_hz));
        let has_any_drift = wander_hz > 0.0 || !own.hit.has_resolved_drift();
        let drifts = if has_any_drift { ANY } else { around(expected.line.drift, expected.drift_room) };
        let is_then = |other: u32| overlap(self.chains.get(other).hit.found_s(), *times_s);
        let mut others = self.tree_of(context.scan).some(
            &[range_hz, drifts, own.hit.class()],
            MAX_NEIGHBOURS,
            None,
            is_then,
        );
        others.sort_unstable_by_key(|&other| self.chains.hits[other as usize]);

        let sighting = case.sightings[expected.nearest_index];
        let verdicts =
            others.into_iter().filter_map(|other| self.verdict_by(sighting, other, visit, wander_hz > 0.0));
        verdicts.min_by_key(|verdict| verdict.is_seen().is_none())
    }

    /// What one hit off target says of a chain, whose nearest sighting is given.
    fn verdict_by(
        &self,
        sighting: u32,
        other_sighting: u32,
        visit: &Visit,
        wanders: bool,
    ) -> Option<Verdict> {
        let ranking = self.chains.ranking;
        let [own, other] = [sighting, other_sighting].map(|sighting| self.chains.get(sighting));
        let other_chain = self.firsts[other_sighting as usize];
        let is_evidence = !other.hit.is_best && (own.hit.is_injected() || !other.hit.is_injected());
        if other_chain == self.firsts[sighting as usize] || !is_evidence {
            return None;
        }
        let part = ranking.hits[self.chains.hits[other_sighting as usize] as usize].part;
        let is_free = |rival: u32| {
            self.scans_of_chains.binary_search(&[self.firsts[rival as usize], own.context.scan]).is_err()
        };
        let is_explained = !is_free(other_sighting);
        let is_like =
            other.hit.power_over(own.hit) >= SAME_POWER.recip() && likeness(own.hit, other.hit).is_some();
        let doubt = (is_like && !is_explained).then_some(Verdict::Doubtful(part));

        let [earlier, later] = if sighting < other_sighting { [own, other] } else { [other, own] };
        let tolerances = &ranking.tolerances;
        let Some(found) = tolerances.carried(earlier, later).or_else(|| tolerances.recurring(earlier, later))
        else {
            return doubt.filter(|_| wanders && other.hit.curve().is_some());
        };
        // A transmitter with several lines, or one that fills the band, may well give two hits in one scan.
        let has_many_hits = found.is_by_other_line || found.range_hz.is_none();
        let is_lone = self.chains.is_first(sighting) && self.chains.is_last(sighting);
        if !has_many_hits && (is_explained || !(is_lone || is_on_course(other, visit))) {
            return None;
        }
        // The same links would have been kept in a chain.
        let most_chance = if is_lone && own.hit.may_stay() { MOST_CHANCE } else { SURE_CHANCE };
        let chance = self.chains.chance(sighting, other_sighting, &found, is_free);
        let is_sure = chance <= most_chance && !self.chains.were_cut_apart(sighting, other_sighting);
        if is_sure { Some(Verdict::Matched(part)) } else { doubt }
    }

    /// A scan's sightings by frequency, drift and class.
    fn tree_of(&self, scan: u32) -> &BoxTree {
        let (sightings, tree) = &self.by_scan[scan as usize];
        let entry = |&sighting: &u32| {
            let hit = self.chains.get(sighting).hit;
            let hz = hit
                .filled_hz()
                .unwrap_or_else(|| self.chains.ranking.tolerances.swept_hz(hit, hit.track_s()));
            let has_any_drift = hit.curve().is_some() || hit.filled_hz().is_some();
            let drifts =
                if has_any_drift { ANY } else { around(hit.track.drift, hit.drift_slack_hz_per_s()) };
            Entry { bounds: [hz, drifts, hit.class()], rank: 0, label: 0, item: sighting }
        };
        tree.get_or_init(|| BoxTree::new(sightings.iter().map(entry).collect()))
    }
}

/// Whether a hit agrees with the whole chain, which says more than its nearest sighting does.
fn is_on_course(other: HitInContext, Visit { expected, .. }: &Visit) -> bool {
    let hit = other.hit;
    let miss_hz = (hit.middle_hz() - expected.line.at(hit.middle_s())).abs();
    let turn = (hit.track.drift - expected.line.drift).abs();
    let is_there = miss_hz <= expected.room_hz + 2.0 * hit.width_hz() + wander_hz(other);
    let is_parallel =
        turn <= expected.drift_room + hit.drift_slack_hz_per_s() + wander_hz(other) / hit.duration_s;
    !expected.nearest.hit.has_resolved_drift() || (is_there && is_parallel)
}

/// How far a track was seen to leave its own straight line.
fn wander_hz(HitInContext { hit, .. }: HitInContext) -> f64 {
    let Some(curve) = hit.curve() else { return 0.0 };
    let step_s = curve.duration() / (curve.knots().len() - 1) as f64;
    let times_s = (0..).map(|knot| curve.span().start + f64::from(knot) * step_s);
    times_s.zip(curve.knots()).map(|(time_s, hz)| (hz - hit.track.at(time_s)).abs()).fold(0.0, f64::max)
}

/// A zone is the same transmitter only if it is about as broad and as strong. Any other merely hides a tone, as the map shows.
fn zone_like(Visit { context, expected, times_s, .. }: &Visit) -> Option<Verdict> {
    let own = expected.nearest.hit;
    let tone = own.tone().filter(|_| !expected.is_far || own.may_stay())?;
    let is_like = |zone: &Zone| {
        let zone_hz = [*zone.frequencies_hz.start(), *zone.frequencies_hz.end()];
        let breadth_hz = own.breadth_hz() + 2.0 * wander_hz(expected.nearest);
        let is_as_broad = match zone.kind {
            ZoneKind::Broad => SAME_BREADTH * breadth_hz >= zone_hz[1] - zone_hz[0],
            ZoneKind::Centre => own.may_stay(),
            ZoneKind::Crowded => false,
        };
        is_as_broad
            && SAME_POWER * tone.cn0_hz >= zone.cn0_hz
            && overlap(*times_s, [zone.times_s.start, zone.times_s.end])
            && overlap(own.with_lines(expected.range_hz(*times_s)), zone_hz)
    };
    let zone = context.search.zones.iter().position(is_like)?;
    Some(Verdict::Zone { search: context.index, zone: zone as u32 })
}
