//! Compares each hit with those of all the searches, on target and off.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::matching::{MAX_CARRY_S, Tolerances};
use super::observations::HitInContext;
use super::places::{Relation, outlasts_beam};
use super::ranking::{OffTarget, Ranking};
use crate::catalogue::Method;
use crate::catalogue::box_tree::{Bounds, BoxTree, Entry, extremes};
use crate::catalogue::watch::Watch;
use crate::error::Error;
use crate::sky::astrometry::Velocities;

/// This many hits are compared between two checks on whether to stop.
const BATCH: usize = 1 << 12;

/// What has been found out about the hits so far.
struct Findings<'w> {
    /// For each hit, its strongest match off target.
    off_matches: Vec<Option<u32>>,
    /// For each hit, a stronger one of its group, or else itself.
    leaders: Vec<u32>,
    /// Each hit that is another view of a stronger one in its own scan, and that one.
    repeats: BTreeMap<u32, u32>,
    compared: usize,
    watch: Watch<'w>,
}

/// One way of matching, among some of the parts.
struct Pass<'p> {
    /// The parts that can be matched with, each with its box.
    boxes: Vec<(u32, Bounds)>,
    /// Whether it is this pass's job to find a part's matches.
    is_asking: &'p (dyn Fn(HitInContext) -> bool + Sync),
    matches: &'p (dyn Fn(HitInContext, HitInContext) -> bool + Sync),
    goal: Goal,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// A stronger view of the same source in the hit's own scan.
    Repeat,
    /// Matches off target and on target.
    Both,
    OnTarget,
}

/// A hit, and the strongest parts that match it off target and on target.
struct Matches {
    hit: u32,
    off_match: Option<u32>,
    on_match: Option<u32>,
}

impl Ranking {
    /// Marks the hits that are seen off target. Returns, for each hit, the strongest of its group on target.
    pub(super) fn compare(&mut self, watch: Watch) -> Result<Vec<u32>, Error> {
        let count = self.hits.len();
        let mut findings = Findings {
            off_matches: vec![None; count],
            leaders: (0..count as u32).collect(),
            repeats: BTreeMap::new(),
            compared: 0,
            watch,
        };
        self.match_repeats(&mut findings)?;
        self.match_recurring(&mut findings)?;
        self.match_carried(&mut findings)?;
        for (&repeat, &hit) in &findings.repeats {
            let off_matches = &mut findings.off_matches;
            off_matches[repeat as usize] = off_matches[repeat as usize].or(off_matches[hit as usize]);
        }
        self.match_barycentric(&mut findings)?;
        for (first, off_matches) in (0..).step_by(BATCH).zip(findings.off_matches.chunks(BATCH)) {
            watch(1.0)?;
            let verdict = |(index, found): (usize, &Option<u32>)| {
                found.map_or_else(|| self.without_match(first + index), OffTarget::Seen)
            };
            let verdicts: Vec<_> = off_matches.par_iter().enumerate().map(verdict).collect();
            for (hit, verdict) in self.hits[first..].iter_mut().zip(verdicts) {
                hit.off_target = verdict;
            }
        }
        Ok((0..count as u32).map(|hit| findings.leader(hit)).collect())
    }

    fn without_match(&self, hit: usize) -> OffTarget {
        let own = self.strongest(hit);
        match outlasts_beam(own) {
            Some(true) => OffTarget::Seen(self.hits[hit].part),
            Some(false) => OffTarget::Absent(own.context.index),
            None => self.coverage.off_search(own, &self.places).map_or(OffTarget::Unknown, OffTarget::Absent),
        }
    }

    fn all_parts(&self) -> impl Iterator<Item = (u32, HitInContext<'_>)> {
        (0..self.parts.len() as u32).map(|part| (part, self.part(part)))
    }

    /// Surveys and tone searches have told apart the sources of a scan, but not from each other's.
    fn match_repeats(&self, findings: &mut Findings) -> Result<(), Error> {
        let has_repeats = |scan: u32| {
            let first = self.observations.first_of(scan).search.method;
            first == Method::V8 || self.observations.searches_of(scan).any(|search| search.method != first)
        };
        let mut scans = Vec::from_iter(
            (0..self.observations.scans.len() as u32).map(|scan| has_repeats(scan).then(Vec::new)),
        );
        for (part, own) in self.all_parts() {
            if let Some(parts) = &mut scans[own.context.scan as usize] {
                parts.push(part);
            }
        }
        let tolerances = self.tolerances;
        let matches = &|own: HitInContext, other: HitInContext| {
            let method = own.context.search.method;
            (method == Method::V8 || method != other.context.search.method) && tolerances.repeats(own, other)
        };
        for parts in scans.into_iter().flatten() {
            let boxes =
                parts.into_iter().map(|part| (part, tolerances.repeating_box(self.part(part)))).collect();
            self.run(Pass { boxes, is_asking: &|_| true, matches, goal: Goal::Repeat }, findings)?;
        }
        Ok(())
    }

    fn match_recurring(&self, findings: &mut Findings) -> Result<(), Error> {
        let tolerances = self.tolerances;
        let boxes = self.all_parts().map(|(part, own)| (part, tolerances.recurring_box(own))).collect();
        let matches = &|own: HitInContext, other: HitInContext| tolerances.recur(own, other);
        self.run(Pass { boxes, is_asking: &|_| true, matches, goal: Goal::Both }, findings)
    }

    /// Takes one hour's hits at a time, with the hours before and after it.
    fn match_carried(&self, findings: &mut Findings) -> Result<(), Error> {
        let hour_of = |own: HitInContext| own.clock_s().map(|clock_s| (clock_s / MAX_CARRY_S).floor() as i64);
        let tolerances = self.tolerances;
        let mut hours = BTreeMap::<i64, Vec<u32>>::new();
        for (part, own) in self.all_parts().filter(|(_, own)| own.hit.can_be_carried()) {
            if let Some(hour) = hour_of(own) {
                hours.entry(hour).or_default().push(part);
            }
        }
        let clock_s = |part: u32| self.part(part).clock_s().unwrap_or_default();
        for (&hour, parts) in &hours {
            let common_s = parts.iter().map(|&part| clock_s(part) / parts.len() as f64).sum::<f64>();
            let with_box =
                |&part: &u32| (part, tolerances.carried_box(self.part(part).hit, common_s - clock_s(part)));
            let near =
                hours.range(hour.saturating_sub(1)..=hour.saturating_add(1)).flat_map(|(_, parts)| parts);
            let pass = Pass {
                boxes: near.map(with_box).collect(),
                is_asking: &|own| hour_of(own) == Some(hour),
                matches: &|own, other| tolerances.meet(own, other),
                goal: Goal::Both,
            };
            self.run(pass, findings)?;
        }
        Ok(())
    }

    fn match_barycentric(&self, findings: &mut Findings) -> Result<(), Error> {
        let [first_s, last_s] = extremes(self.all_parts().filter_map(|(_, own)| own.clock_s()));
        if last_s - first_s <= MAX_CARRY_S {
            return Ok(());
        }
        let mut velocities = Velocities::default();
        let with_box = |(part, own): (u32, HitInContext)| {
            let factor = own.doppler_factor(own.hit.middle_s(), &mut velocities)?;
            Some((part, self.tolerances.barycentric_box(own.hit, factor)))
        };
        let boxes = self.all_parts().filter_map(with_box).collect();
        self.run(
            Pass { boxes, is_asking: &|_| true, matches: &Tolerances::meet_again, goal: Goal::OnTarget },
            findings,
        )
    }

    fn run(&self, mut pass: Pass, findings: &mut Findings) -> Result<(), Error> {
        let entry =
            |(part, bounds)| Entry { bounds, rank: part, label: self.part(part).context.place, item: part };
        let tree = BoxTree::new(std::mem::take(&mut pass.boxes).into_iter().map(entry).collect());
        for entries in tree.entries().chunks(BATCH) {
            let matches_of = |entry| self.matches_of(entry, &tree, &pass, &findings.off_matches);
            let found: Vec<_> = entries.par_iter().with_min_len(64).filter_map(matches_of).collect();
            findings.compared += found.len();
            for Matches { hit, off_match, on_match } in found {
                let known = &mut findings.off_matches[hit as usize];
                *known = known.iter().copied().chain(off_match).min();
                if let Some(other) = on_match.and_then(|part| self.hit_of[part as usize]) {
                    findings.join(hit, other);
                    if pass.goal == Goal::Repeat {
                        findings.repeats.insert(hit, other);
                    }
                }
            }
            (findings.watch)(findings.compared as f64 / (3 * self.hits.len()).max(1) as f64)?;
        }
        Ok(())
    }

    /// `None` unless this part stands for a hit whose matches the pass must find.
    fn matches_of(
        &self,
        entry: &Entry,
        tree: &BoxTree,
        pass: &Pass,
        off_matches: &[Option<u32>],
    ) -> Option<Matches> {
        let hit = self.hit_of[entry.item as usize]?;
        let own = self.part(entry.item);
        if self.hits[hit as usize].part != entry.item || !(pass.is_asking)(own) {
            return None;
        }
        let best = |relation: Relation, before_rank: u32| {
            let passes = |found: &Entry| {
                let other = self.part(found.item);
                let is_own_scan = relation == Relation::On && other.context.scan == own.context.scan;
                !other.hit.is_best
                    && is_own_scan == (pass.goal == Goal::Repeat)
                    && (pass.matches)(own, other)
                    && self.places.relation(own, other.context) == relation
            };
            let own_place = (relation == Relation::Off).then_some(own.context.place);
            tree.best(&entry.bounds, before_rank, own_place, passes).map(|found| found.item)
        };
        let known = off_matches[hit as usize];
        // Carrying steady interference finds only what it has matched already.
        if known.is_some() && own.hit.may_stay() {
            return None;
        }
        let off_match = match pass.goal {
            Goal::Both => best(Relation::Off, known.unwrap_or(u32::MAX)).or(known),
            Goal::Repeat | Goal::OnTarget => known,
        };
        let on_match = match pass.goal {
            _ if own.hit.is_best => None,
            Goal::Repeat => best(Relation::On, entry.rank),
            // Steady interference may be in thousands of scans, and is no candidate in any of them.
            _ if off_match.is_some() && own.hit.may_stay() => None,
            _ => best(Relation::On, u32::MAX),
        };
        Some(Matches { hit, off_match, on_match })
    }
}

impl Findings<'_> {
    fn leader(&mut self, mut hit: u32) -> u32 {
        while self.leaders[hit as usize] != hit {
            // Skipping a link each time keeps the chains short.
            self.leaders[hit as usize] = self.leaders[self.leaders[hit as usize] as usize];
            hit = self.leaders[hit as usize];
        }
        hit
    }

    fn join(&mut self, a: u32, b: u32) {
        let a = self.leader(a);
        let b = self.leader(b);
        self.leaders[a.max(b) as usize] = a.min(b);
    }
}
