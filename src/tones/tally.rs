//! Gathers what the lanes find, in whatever order they finish.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::confirm::Findings;
use super::cut::{Cut, Repairs};
use super::hits::{Sighting, Sources};
use super::plan::{Part, Plan};
use crate::band::ranges::joined;
use crate::band::remarks::{BankRemarks, percent};

/// A band that has been searched, in one integration.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Searched {
    /// The frequencies that its tones had half-way through.
    pub frequencies_hz: RangeInclusive<f64>,
    /// The integration, counted from the recording's start.
    pub times_s: Range<f64>,
}

/// All that a search has done so far. A later run can go on from a copy.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    spans: BTreeMap<usize, SpanTally>,
    pub(super) crowded: Vec<RangeInclusive<f64>>,
    humps: Vec<RangeInclusive<f64>>,
    bank: BankRemarks,
    repairs: Repairs,
    samples: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SpanTally {
    sightings: Vec<Sighting>,
    /// The runs of subbands that are finished.
    done: Vec<Part>,
    /// The channel and the end of each group whose cut has been counted.
    cut: Vec<[usize; 2]>,
}

impl Tally {
    pub(super) fn is_done(&self, group: &Part, subband: usize) -> bool {
        let holds = |done: &Part| done.channel == group.channel && done.subbands.contains(&subband);
        self.spans.get(&group.span).is_some_and(|span| span.done.iter().any(holds))
    }

    /// Whether it can be the tally of this plan. One that was stored may have been damaged since.
    pub(super) fn suits(&self, plan: &Plan) -> bool {
        let fits = |(index, span): (&usize, &SpanTally)| {
            let Some(own) = plan.spans.get(*index) else { return false };
            let is_within =
                |done: &Part| !done.subbands.is_empty() && done.subbands.end <= own.grid.subbands.count;
            span.done.iter().all(|done| done.span == *index && is_within(done))
        };
        self.spans.iter().all(fits)
    }

    /// `repairs` are those of each polarisation. The rest of a group that an earlier run began adds nothing.
    pub(super) fn add_cut(&mut self, plan: &Plan, group: &Part, cut: &Cut, repairs: &[Repairs]) {
        let (counted, end) =
            (&mut self.spans.entry(group.span).or_default().cut, [group.channel, group.subbands.end]);
        if counted.contains(&end) {
            return;
        }
        counted.push(end);
        for (design, &repairs) in cut.designs.iter().zip(repairs) {
            self.bank.add_design(plan.recording, design, group.subbands.clone(), group.center_hz);
            self.bank.add_span(design, plan.grid(group).samples(), repairs.lost);
            self.repairs.add(repairs);
            let humps = group.subbands.clone().flat_map(|subband| &design.filter(subband).humps_hz);
            self.humps
                .extend(humps.map(|hump| group.center_hz + hump.start()..=group.center_hz + hump.end()));
        }
        self.samples += plan.samples(group);
    }

    pub(super) fn add_subband(&mut self, plan: &Plan, group: &Part, subband: usize, findings: &Findings) {
        let SpanTally { sightings, done, .. } = self.spans.entry(group.span).or_default();
        sightings
            .extend(findings.tones.iter().filter_map(|found| Sighting::new(plan, group, subband, found)));
        let own = Part { subbands: subband..subband + 1, ..*group };
        self.crowded.extend(findings.is_crowded.then(|| plan.band_hz(&own)));
        match done.iter_mut().find(|run| (run.channel, run.subbands.end) == (group.channel, subband)) {
            Some(run) => run.subbands.end += 1,
            None => done.push(own),
        }
    }

    /// Adds the sightings to `sources`, and gives what has been searched.
    pub(super) fn hand_over(&self, plan: &Plan, sources: &mut Sources) -> Vec<Searched> {
        let mut all = Vec::new();
        for (&span, SpanTally { sightings, done, .. }) in
            self.spans.iter().filter(|(_, span)| !span.done.is_empty())
        {
            sources.add(sightings.clone());
            all.extend(searched(plan, span, done.iter().map(|run| plan.band_hz(run)).collect()));
        }
        all
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let Repairs { blanked, clipped, .. } = self.repairs;
        let [blanked, clipped] = [blanked, clipped].map(|count| count as f64 / self.samples);
        let possible = [
            // Noise alone has a few samples in 10⁸ blanked.
            (blanked > 1e-5).then(|| {
                format!(
                    "{} of the samples hold bursts that fill the band, and are blanked. Very strong ones still \
                     raise the noise, and can give a carrier false sidebands",
                    percent(blanked)
                )
            }),
            (clipped > 0.0).then(|| {
                format!(
                    "{} of the subbands' samples are too strong to hold, and are clipped. Strong signals may have false \
                     harmonics",
                    percent(clipped)
                )
            }),
            (!self.humps.is_empty()).then(|| {
                format!(
                    "broad signals or crowds of carriers raise the noise at {}. A tone there must be stronger to be found, \
                     and its C/N0 is measured against them",
                    listed(&self.humps)
                )
            }),
            (!self.crowded.is_empty()).then(|| {
                format!(
                    "there is so much interference at {} that its fainter parts, and any tone beneath them, are \
                     not listed",
                    listed(&self.crowded)
                )
            }),
        ];
        self.bank.warnings("an integration").into_iter().chain(possible.into_iter().flatten()).collect()
    }
}

/// All that a plan will search.
pub(super) fn coverage(plan: &Plan) -> Vec<Searched> {
    let spans = plan.parts.chunk_by(|a, b| a.span == b.span);
    spans
        .flat_map(|parts| {
            searched(plan, parts[0].span, parts.iter().map(|part| plan.band_hz(part)).collect())
        })
        .collect()
}

fn searched(
    plan: &Plan,
    span: usize,
    bands: Vec<RangeInclusive<f64>>,
) -> impl Iterator<Item = Searched> + use<> {
    let times_s = plan.spans[span].times_s();
    joined(bands).into_iter().map(move |frequencies_hz| Searched { frequencies_hz, times_s: times_s.clone() })
}

/// The first few of some bands, in words.
fn listed(bands: &[RangeInclusive<f64>]) -> String {
    const LISTED: usize = 8;
    let bands = joined(bands.to_vec());
    let first = bands.iter().take(LISTED).map(|band| format!("{:.0} to {:.0} Hz", band.start(), band.end()));
    let more = (bands.len() > LISTED).then(|| format!("and {} more bands", bands.len() - LISTED));
    Vec::from_iter(first.chain(more)).join(", ")
}
