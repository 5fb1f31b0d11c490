//! Gathers what the workers find, in whatever order they finish.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::limits::{self, Limit, Zone};
use super::outcome::Outcome;
use super::plan::{Group, Integration, Plan};
use super::relations::{self, Sighting};
use super::tone::{Searched, Tone};
use super::zone_joining::joined_zones;
use crate::band::remarks::{BankRemarks, percent};
use crate::compute::threads::Crew;

/// Fewer sightings are not worth starting a thread for.
const SIGHTINGS_PER_THREAD: usize = 200;

/// All that a search has done so far. Catalogues and checkpoints store it, and a later run can go on from it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// By their indices in the plan.
    integrations: BTreeMap<usize, IntegrationTally>,
    bank: BankRemarks,
    repairs: Repairs,
    samples: f64,
    /// How many of a filterbank's values had been flagged, and how many there were.
    #[serde(default)]
    flagged: [u64; 2],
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

/// What had to be done to the samples of one polarisation. `lost` counts the channel's, and `clipped` the subbands'.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Repairs {
    pub lost: u64,
    pub clipped: u64,
}

impl Repairs {
    pub fn add(&mut self, other: Self) {
        self.lost += other.lost;
        self.clipped += other.clipped;
    }
}

impl Tally {
    pub(super) fn is_done(&self, group: &Group, subband: usize) -> bool {
        let Some(integration) = self.integrations.get(&group.integration) else { return false };
        integration.done.iter().any(|done| done.channel == group.channel && done.subbands.contains(&subband))
    }

    /// Whether nothing of a plan is left to search.
    pub(super) fn completes(&self, plan: &Plan) -> bool {
        plan.groups.iter().all(|group| group.subbands.clone().all(|subband| self.is_done(group, subband)))
    }

    /// Whether it was made on this plan's grids. Another release may have chosen others, and what was stored may have
    /// been damaged since.
    pub(super) fn suits(&self, plan: &Plan) -> bool {
        self.integrations.iter().all(|(&index, tally)| {
            let Some(planned) = plan.integrations.get(index) else { return false };
            let is_within = |done: &Group| {
                let subbands = &done.subbands;
                done.integration == index
                    && !subbands.is_empty()
                    && subbands.end <= planned.geometry.subbands.count
            };
            let mut stored = tally.planned;
            stored.geometry.grid.bulge_bins = planned.geometry.grid.bulge_bins;
            stored == *planned && tally.done.iter().all(is_within)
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

    /// Counts the cutting of a group of this many samples. The rest of a group that an earlier run began adds nothing.
    pub(super) fn add_cut(
        &mut self,
        plan: &Plan,
        group: &Group,
        samples: f64,
        add_remarks: impl FnOnce(&mut BankRemarks, &mut Repairs),
    ) {
        let counted = &mut self.integration_of(plan, group).cut;
        let end = [group.channel, group.subbands.end];
        if !counted.contains(&end) {
            counted.push(end);
            add_remarks(&mut self.bank, &mut self.repairs);
            self.samples += samples;
        }
    }

    /// Counts the values of a filterbank's subband.
    pub(super) fn add_values(&mut self, flagged: usize, all: usize) {
        self.flagged[0] += flagged as u64;
        self.flagged[1] += all as u64;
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

    /// The tones of each integration of which something is finished, in order of time. Each source is one. It uses up the
    /// sightings.
    pub(super) fn take_tones(&mut self, plan: &Plan, threads: usize) -> impl Iterator<Item = Vec<Tone>> {
        let begun = self.integrations.iter_mut().filter(|(_, tally)| !tally.done.is_empty());
        begun.map(move |(&index, tally)| {
            let crew =
                Crew::new(threads.min(tally.sightings.len() / SIGHTINGS_PER_THREAD)).unwrap_or_default();
            let mut tones = relations::sources(
                std::mem::take(&mut tally.sightings),
                plan.coarse_width_hz(&tally.planned),
                &crew,
            );
            if plan.options.shard.is_some() {
                tones.retain(|tone| !is_neighbours(tone, plan, index, &tally.done));
            }
            tones
        })
    }

    pub(super) fn searched(&self, plan: &Plan) -> Vec<Searched> {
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

    pub(super) fn limits(&self) -> Vec<Limit> {
        self.integrations.values().flat_map(|tally| limits::joined(tally.limits.clone())).collect()
    }

    pub(super) fn zones(&self) -> Vec<Zone> {
        joined_zones(self.integrations.values().flat_map(|tally| tally.zones.clone()).collect())
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = self.bank.of_samples("an integration");
        if self.repairs.clipped > 0 {
            warnings.push(format!(
                "{} of the subbands' samples are too strong to hold, and are clipped",
                percent(self.repairs.clipped as f64 / self.samples)
            ));
        }
        let [flagged, values] = self.flagged;
        if flagged > 0 {
            let share = percent(flagged as f64 / values as f64);
            warnings
                .push(format!("{share} of the values are zero or not finite, and are left out as flagged"));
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
