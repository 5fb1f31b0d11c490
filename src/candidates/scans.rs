//! Tells which searches are of one scan, and gives each scan a name of its own.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use crate::catalogue::Search;
use crate::formats::time;

/// Has the searches of the same samples agree on their facts, as a catalogue would if they were added in this order.
pub(super) fn reconciled(mut searches: Vec<Search>) -> Vec<Search> {
    let mut latest = HashMap::new();
    for index in 0..searches.len() {
        let (before, rest) = searches.split_at_mut(index);
        if let Some(samples) = rest[0].scan.samples.clone()
            && let Some(earlier) = latest.insert(samples, index)
        {
            rest[0].keep_facts_of(&before[earlier]);
        }
    }

    let by_facts: BTreeMap<String, usize> =
        latest.values().map(|&last| (searches[last].scan.facts(), last)).collect();
    let mut is_wrong = vec![false; searches.len()];
    for index in 0..searches.len() {
        let scan = &searches[index].scan;
        // A workunit from an earlier release has no checksum, and is known by its facts alone.
        let last = match &scan.samples {
            Some(samples) => latest.get(samples),
            None => by_facts.get(&scan.facts()),
        };
        if let Some(Ok([own, later])) = last.map(|&last| searches.get_disjoint_mut([index, last])) {
            is_wrong[index] = later.scan.retunes(&own.scan);
            own.take_facts_of(later);
        }
    }
    searches.into_iter().zip(is_wrong).filter(|(_, is_wrong)| !is_wrong).map(|(search, _)| search).collect()
}

/// The name of each scan, given one search of each. Those that share a name get the least that tells them apart.
pub(super) fn names(searches: &[&Search]) -> Vec<String> {
    let mut names = Vec::from_iter(searches.iter().map(|search| search.scan.name.clone()));
    let mut namesakes = HashMap::<&str, Vec<usize>>::new();
    for (index, search) in searches.iter().enumerate() {
        namesakes.entry(&search.scan.name).or_default().push(index);
    }
    for scans in namesakes.values().filter(|scans| scans.len() > 1) {
        let tells_apart = |way: &&fn(&Search) -> Option<String>| {
            let mut seen = HashSet::new();
            scans.iter().all(|&scan| way(searches[scan]).is_some_and(|name| seen.insert(name)))
        };
        let way = [with_folder, with_start, with_checksum].iter().find(tells_apart).copied();
        for (number, &scan) in (1..).zip(scans) {
            names[scan] =
                way.and_then(|way| way(searches[scan])).unwrap_or(format!("{}#{number}", names[scan]));
        }
    }
    names
}

fn with_folder(search: &Search) -> Option<String> {
    let file = std::path::absolute(Path::new(&search.file)).ok()?;
    Some(format!("{}/{}", file.parent()?.file_name()?.display(), search.scan.name))
}

fn with_start(search: &Search) -> Option<String> {
    Some(format!("{}@{}", search.scan.name, time::utc(search.scan.start_jd?).replace(".000", "")))
}

fn with_checksum(search: &Search) -> Option<String> {
    const DIGITS: usize = 8;
    Some(format!("{}#{}", search.scan.name, search.scan.samples.as_ref()?.get(..DIGITS)?))
}
