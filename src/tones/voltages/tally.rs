//! Gathers what the workers find, in whatever order they finish.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cut::{Cut, Learnt, Repairs};
use super::outcome::Outcome;
use super::plan::{Group, Integration, Plan};
use crate::band::remarks::{BankRemarks, percent};
use crate::tones::limits::{self, Limit, Zone};
use crate::tones::relations::{self, Sighting};
use crate::tones::tone::{Searched, Tone};

/// All that a search has done so far. Catalogues and checkpoints store it, and a later run can go on from it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// By their indices in the plan.
    integrations: BTreeMap<usize, IntegrationTally>,
    bank: BankRemarks,
    repairs: Repairs,
    samples: f64,
}

#[derive(Clone, Serialize, Deserialize)]
struct IntegrationTally {
    /// Its time and its grid, without which the numbers of subbands mean nothing.
    planned: Integration,
    sightings: Vec<Sighting>,
    zones: Vec<Zone>,
    limits: Vec<Limit>,
    /// The subbands that are finished.
    done: Vec<Group>,
    /// The channel and the end of each group whose cut has been counted.
    cut: Vec<[usize; 2]>,
}

impl Tally {
    pub(super) fn is_done(&self, group: &Group, subband: usize) -> bool {
        let Some(integration) = self.integrations.get(&group.integration) else { return false };
        integration.done.iter().any(|done| done.channel == group.channel && done.subbands.contains(&subband))
    }

    /// Whether nothing of a plan is left to search.
    pub(in crate::tones) fn completes(&self, plan: &Plan) -> bool {
        plan.groups.iter().all(|group| group.subbands.clone().all(|subband| self.is_done(group, subband)))
    }

    /// Whether it was made on this plan's grids. Another release may have chosen others, and what was stored may have
    /// been damaged since.
    pub(in crate::tones) fn suits(&self, plan: &Plan) -> bool {
        self.integrations.iter().all(|(&index, tally)| {
            let Some(planned) = plan.integrations.get(index) else { return false };
            let is_within = |done: &Group| {
                let subbands = &done.subbands;
                done.integration == index
                    && !subbands.is_empty()
                    && subbands.end <= planned.geometry.subbands.count
            };
            tally.planned == *planned && tally.done.iter().all(is_within)
        })
    }

    /// A copy that takes a third of the room.
    pub(crate) fn without_waterfalls(&self) -> Self {
        let mut copy = self.clone();
        for sighting in copy.integrations.values_mut().flat_map(|tally| &mut tally.sightings) {
            sighting.tone.waterfall = None;
        }
        copy
    }

    fn integration_of(&mut self, plan: &Plan, group: &Group) -> &mut IntegrationTally {
        self.integrations.entry(group.integration).or_insert_with(|| IntegrationTally {
            planned: plan.integrations[group.integration],
            sightings: Vec::new(),
            zones: Vec::new(),
            limits: Vec::new(),
            done: Vec::new(),
            cut: Vec::new(),
        })
    }

    /// The rest of a group that an earlier run began adds nothing.
    pub(super) fn add_cut(&mut self, plan: &Plan, group: &Group, cut: &Cut, learnt: &[Learnt]) {
        let counted = &mut self.integration_of(plan, group).cut;
        let end = [group.channel, group.subbands.end];
        if counted.contains(&end) {
            return;
        }
        counted.push(end);
        for (design, &Learnt { repairs, .. }) in cut.designs.iter().zip(learnt) {
            self.bank.add_design(&plan.recording, design, group.subbands.clone(), group.center_hz);
            self.bank.add_span(design, plan.geometry(group).grid.samples(), repairs.lost);
            self.repairs.add(repairs);
        }
        self.samples += plan.samples(group);
    }

    pub(super) fn add_subband(&mut self, plan: &Plan, group: &Group, subband: usize, outcome: Outcome) {
        let IntegrationTally { sightings, zones, limits, done, .. } = self.integration_of(plan, group);
        sightings.extend(outcome.sightings);
        zones.extend(outcome.zones);
        for limit in outcome.limits {
            limits::push_joined(limits, limit);
        }
        match done.iter_mut().find(|run| run.channel == group.channel && run.subbands.end == subband) {
            Some(run) => run.subbands.end += 1,
            None => done.push(group.only(subband)),
        }
    }

    /// The tones of each integration of which something is finished, in order of time. Each source is one.
    pub(in crate::tones) fn tones(&self, plan: &Plan) -> impl Iterator<Item = Vec<Tone>> {
        let begun = self.integrations.iter().filter(|(_, tally)| !tally.done.is_empty());
        begun.map(|(&index, tally)| {
            let mut tones =
                relations::sources(tally.sightings.clone(), tally.planned.geometry.subbands.channel_rate_hz);
            if plan.options.shard.is_some() {
                tones.retain(|tone| !is_neighbours(tone, plan, index, &tally.done));
            }
            tones
        })
    }

    pub(in crate::tones) fn searched(&self, plan: &Plan) -> Vec<Searched> {
        let covered = |(&index, tally): (&usize, &IntegrationTally)| {
            let mut own = Vec::new();
            for group in plan.own_groups_of(index) {
                for done in tally.done.iter().filter(|done| done.channel == group.channel) {
                    own.push(group.with(
                        done.subbands.start.max(group.subbands.start)
                            ..done.subbands.end.min(group.subbands.end),
                    ));
                }
            }
            own.retain(|group| !group.subbands.is_empty());
            plan.covered_by(&own)
        };
        self.integrations.iter().flat_map(covered).collect()
    }

    pub(in crate::tones) fn limits(&self) -> Vec<Limit> {
        self.integrations.values().flat_map(|tally| limits::joined(tally.limits.clone())).collect()
    }

    pub(in crate::tones) fn zones(&self) -> Vec<Zone> {
        limits::joined_zones(self.integrations.values().flat_map(|tally| tally.zones.clone()).collect())
    }

    pub(in crate::tones) fn warnings(&self) -> Vec<String> {
        let mut warnings = self.bank.of_samples("an integration");
        if self.repairs.clipped > 0 {
            warnings.push(format!(
                "{} of the subbands' samples are too strong to hold, and are clipped",
                percent(self.repairs.clipped as f64 / self.samples)
            ));
        }
        warnings
    }
}

/// Whether the middle of a tone's track lies in a subband that a shard has searched only as its neighbour's.
fn is_neighbours(tone: &Tone, plan: &Plan, integration: usize, done: &[Group]) -> bool {
    let middle_hz = tone.track.at(tone.track.middle());
    let holds_it = |group: &Group| {
        let band_hz = plan.band_hz(group);
        (*band_hz.start()..*band_hz.end()).contains(&middle_hz)
            && plan.recording.antenna_of(group.channel) == tone.antenna
    };
    done.iter().any(holds_it) && !plan.own_groups_of(integration).iter().any(holds_it)
}
