//! Reports: what many searches found, compared between their scans, as a table or as a page with pictures.
//!
//! The [parts](crate::catalogue::parts) of one source in one scan become one listed hit. Each is [compared](comparison) with
//! the hits of the other scans, which tells whether it is also seen off target, and joins it with its matches on target.
//! The groups that are never seen off target are ranked as [candidates].

mod candidates;
mod comparison;
mod coverage;
mod filter;
mod matching;
mod observations;
mod page;
mod pictures;
mod places;
mod rarity;
mod table;
mod turboseti;

use crate::catalogue::Method;
use crate::catalogue::parts::{self, Part};
use crate::error::Error;
use candidates::Candidate;
use coverage::Coverage;
pub(crate) use filter::Filter;
pub(crate) use matching::Tolerances;
pub(crate) use observations::Observations;
use observations::Sighting;
pub(crate) use page::PageOptions;
pub(crate) use pictures::Samples;
use places::Places;
pub(crate) use table::TableFormat;

/// Is told what share of some work is done, and fails to cancel it.
pub(crate) type Watch<'a> = &'a (dyn Fn(f64) -> Result<(), Error> + Sync);

#[derive(Default)]
pub(crate) struct ReportOptions {
    /// Also list each result's best signals.
    pub with_bests: bool,
    pub tolerances: Tolerances,
    pub filter: Filter,
    pub advice: Advice,
}

/// What the page tells its reader to type for each of these.
#[derive(Default)]
pub(crate) struct Advice {
    pub survey: &'static str,
    pub workunits: &'static str,
    pub recordings: &'static str,
    pub beam_width: &'static str,
    pub all_candidates: &'static str,
}

impl Advice {
    fn samples(&self, method: Method) -> &'static str {
        if method == Method::Tones { self.recordings } else { self.workunits }
    }
}

pub(crate) struct Report<'a> {
    observations: &'a Observations,
    options: &'a ReportOptions,
    places: Places,
    coverage: Coverage<'a>,
    /// What each search saw, the strongest first.
    parts: Vec<Part<'a>>,
    /// For each part, the index of its hit. A part of a search that is given only as off target has none.
    hit_of: Vec<Option<u32>>,
    /// The strongest first.
    hits: Vec<Listed>,
    /// The likeliest first.
    candidates: Vec<Candidate>,
}

/// One source in one scan.
struct Listed {
    /// The index of its strongest part, and the number of its parts.
    part: u32,
    parts: u32,
    detections: Option<u64>,
    off_target: OffTarget,
    candidate: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum OffTarget {
    /// The part with this index is its strongest match off target.
    Seen(u32),
    /// The search with this index was off target, and would have found it.
    Absent(u32),
    Unknown,
}

impl<'a> Report<'a> {
    pub fn new(
        observations: &'a Observations,
        options: &'a ReportOptions,
        watch: Watch,
    ) -> Result<Self, Error> {
        let parts = parts::ranked(&observations.searches, |hit| options.with_bests || !hit.is_best);
        let (hits, hit_of) = merge(observations, &parts);
        let (places, coverage) = (Places::default(), Coverage::new(observations));
        let mut report =
            Self { observations, options, places, coverage, parts, hit_of, hits, candidates: Vec::new() };
        let groups = report.compare(watch)?;
        report.rank_candidates(&groups);
        Ok(report)
    }

    /// The indices of the hits that the filter lets through.
    pub fn chosen_hits(&self) -> impl Iterator<Item = usize> {
        (0..self.hits.len()).filter(|&index| self.is_chosen(index))
    }

    /// The indices of the candidates that have such a hit.
    pub fn chosen_candidates(&self) -> impl Iterator<Item = usize> {
        let has_chosen =
            |candidate: &Candidate| candidate.hits.iter().any(|&hit| self.is_chosen(hit as usize));
        (0..self.candidates.len()).filter(move |&index| has_chosen(&self.candidates[index]))
    }

    /// Whether some scans could not be told to be on or off each other, for want of a beam's width.
    pub fn lacked_beam_width(&self) -> bool {
        self.places.lacked_beam_width()
    }

    fn is_chosen(&self, hit: usize) -> bool {
        self.options.filter.passes(self.strongest(hit), self.hits[hit].off_target.is_seen())
    }

    fn sighting(&self, part: u32) -> Sighting<'a> {
        let Part { hit, search, .. } = self.parts[part as usize];
        Sighting { hit, look: self.observations.look(search) }
    }

    /// The part that stands for a hit.
    fn strongest(&self, hit: usize) -> Sighting<'a> {
        self.sighting(self.hits[hit].part)
    }
}

impl OffTarget {
    fn matched_part(self) -> Option<u32> {
        if let Self::Seen(part) = self { Some(part) } else { None }
    }

    fn is_seen(self) -> Option<bool> {
        (self != Self::Unknown).then_some(matches!(self, Self::Seen(_)))
    }
}

/// Makes the hits, and gives each part the index of its own.
fn merge(observations: &Observations, parts: &[Part]) -> (Vec<Listed>, Vec<Option<u32>>) {
    let wholes = parts::wholes(&observations.searches, parts, |search| observations.look(search).scan);
    let (mut hits, mut hit_of) = (Vec::<Listed>::new(), Vec::<Option<u32>>::with_capacity(parts.len()));
    for ((part, whole), index) in parts.iter().zip(wholes).zip(0..) {
        let detections = part.hit.signal().and_then(|signal| signal.detections);
        if observations.look(part.search).is_off {
            hit_of.push(None);
        } else if let Some(&Some(own)) = hit_of.get(whole as usize) {
            let hit = &mut hits[own as usize];
            hit.parts += 1;
            hit.detections = hit.detections.zip(detections).map(|(sum, more)| sum.saturating_add(more));
            hit_of.push(Some(own));
        } else {
            hit_of.push(Some(hits.len() as u32));
            hits.push(Listed {
                part: index,
                parts: 1,
                detections,
                off_target: OffTarget::Unknown,
                candidate: None,
            });
        }
    }
    (hits, hit_of)
}
