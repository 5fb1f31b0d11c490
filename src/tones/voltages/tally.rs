//! Gathers what the workers find, in whatever order they finish.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::cut::{Cut, Repairs};
use super::ownership;
use super::plan::{Group, Integration, Plan};
use crate::band::ranges::joined;
use crate::band::remarks::{BankRemarks, percent};
use crate::tones::rounds::Findings;
use crate::tones::tone::{Searched, Tone};

/// All that a search has done so far. Catalogues and checkpoints store it, and a later run can go on from it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// By their indices in the plan.
    #[serde(rename = "spans")]
    integrations: BTreeMap<usize, IntegrationTally>,
    pub(in crate::tones) crowded: Vec<RangeInclusive<f64>>,
    humps: Vec<RangeInclusive<f64>>,
    bank: BankRemarks,
    repairs: Repairs,
    samples: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct IntegrationTally {
    /// Its time and its grid, without which the numbers of subbands mean nothing. Version 2 catalogues lack it.
    planned: Option<Integration>,
    #[serde(rename = "sightings")]
    tones: Vec<StoredTone>,
    /// The subbands that are finished.
    done: Vec<Group>,
    /// The channel and the end of each group whose cut has been counted.
    cut: Vec<[usize; 2]>,
}

#[derive(Clone, Serialize, Deserialize)]
struct StoredTone {
    tone: Tone,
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
            tally.planned == Some(*planned) && tally.done.iter().all(is_within)
        })
    }

    /// Takes it to have been made on this plan's grids, wherever it states none. Says whether there was such a place.
    pub(in crate::tones) fn assume_grids_of(&mut self, plan: &Plan) -> bool {
        let mut has_assumed = false;
        for (&index, tally) in self.integrations.iter_mut().filter(|(_, tally)| tally.planned.is_none()) {
            tally.planned = plan.integrations.get(index).copied();
            has_assumed = true;
        }
        has_assumed
    }

    fn integration_of(&mut self, plan: &Plan, group: &Group) -> &mut IntegrationTally {
        let planned = Some(plan.integrations[group.integration]);
        let begun = || IntegrationTally { planned, ..IntegrationTally::default() };
        self.integrations.entry(group.integration).or_insert_with(begun)
    }

    /// `repairs` are those of each polarisation. The rest of a group that an earlier run began adds nothing.
    pub(super) fn add_cut(&mut self, plan: &Plan, group: &Group, cut: &Cut, repairs: &[Repairs]) {
        let counted = &mut self.integration_of(plan, group).cut;
        let end = [group.channel, group.subbands.end];
        if counted.contains(&end) {
            return;
        }
        counted.push(end);
        for (design, &repairs) in cut.designs.iter().zip(repairs) {
            self.bank.add_design(&plan.recording, design, group.subbands.clone(), group.center_hz);
            self.bank.add_span(design, plan.geometry(group).grid.samples(), repairs.lost);
            self.repairs.add(repairs);
            for hump in group.subbands.clone().flat_map(|subband| &design.filter(subband).humps_hz) {
                self.humps.push(group.center_hz + hump.start()..=group.center_hz + hump.end());
            }
        }
        self.samples += plan.samples(group);
    }

    pub(super) fn add_subband(&mut self, plan: &Plan, group: &Group, subband: usize, findings: &Findings) {
        if findings.is_crowded {
            self.crowded.push(plan.band_hz(&group.only(subband)));
        }
        let IntegrationTally { tones, done, .. } = self.integration_of(plan, group);
        let axes = plan.axes(group, subband);
        let subbands = plan.geometry(group).subbands;
        for detection in &findings.detections {
            if let Some(tone) = ownership::reported(detection, &axes, &subbands, subband, &plan.options) {
                tones.push(StoredTone { tone });
            }
        }
        match done.iter_mut().find(|run| run.channel == group.channel && run.subbands.end == subband) {
            Some(run) => run.subbands.end += 1,
            None => done.push(group.only(subband)),
        }
    }

    /// The tones of each integration of which something is finished, in order of time.
    pub(in crate::tones) fn tones(&self) -> impl Iterator<Item = Vec<Tone>> {
        let begun = self.integrations.values().filter(|tally| !tally.done.is_empty());
        begun.map(|tally| tally.tones.iter().map(|stored| stored.tone.clone()).collect())
    }

    pub(in crate::tones) fn searched(&self, plan: &Plan) -> Vec<Searched> {
        self.integrations.values().flat_map(|tally| plan.covered_by(&tally.done)).collect()
    }

    pub(in crate::tones) fn warnings(&self) -> Vec<String> {
        let mut warnings = self.bank.warnings("an integration");
        let blanked = self.repairs.blanked as f64 / self.samples;
        // Noise alone has a few samples in 10⁸ blanked.
        if blanked > 1e-5 {
            warnings.push(format!(
                "{} of the samples hold bursts that fill the band, and are blanked. Very strong ones still raise the \
                 noise, and can give a carrier false sidebands",
                percent(blanked)
            ));
        }
        if self.repairs.clipped > 0 {
            warnings.push(format!(
                "{} of the subbands' samples are too strong to hold, and are clipped. Strong signals may have false \
                 harmonics",
                percent(self.repairs.clipped as f64 / self.samples)
            ));
        }
        if !self.humps.is_empty() {
            warnings.push(format!(
                "broad signals or crowds of carriers raise the noise at {}. A tone there must be stronger to be found, \
                 and its C/N0 is measured against them",
                listed(&self.humps)
            ));
        }
        if !self.crowded.is_empty() {
            warnings.push(format!(
                "there is so much interference at {} that its fainter parts, and any tone beneath them, are not listed",
                listed(&self.crowded)
            ));
        }
        warnings
    }
}

/// The first few of some bands, in words.
fn listed(bands: &[RangeInclusive<f64>]) -> String {
    const LISTED: usize = 8;
    let bands = joined(bands.to_vec());
    let describe = |band: &RangeInclusive<f64>| format!("{:.0} to {:.0} Hz", band.start(), band.end());
    let mut items: Vec<String> = bands.iter().take(LISTED).map(describe).collect();
    if bands.len() > LISTED {
        items.push(format!("and {} more bands", bands.len() - LISTED));
    }
    items.join(", ")
}
