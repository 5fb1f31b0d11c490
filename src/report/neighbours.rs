//! Makes one hit of a source that surveys saw in neighbouring subbands, or in overlapping stretches of time.

use std::collections::HashMap;
use std::path::Path;

use super::{Hit, ResultFile};
use crate::formats::time::SECONDS_PER_DAY;
use crate::v8::same_source;

/// What the workunits of one recording and polarisation share: their results' folder, and parts of their names.
type Stream<'a> = (Option<&'a Path>, &'a str, &'a str);
/// A workunit's stream, and where it lies in that, in its own widths and durations.
type Cell<'a> = (Stream<'a>, [i64; 2]);

/// Keeps the first hit of each source, and adds the others' detections to it. The hits come the strongest first.
pub(super) fn merge(hits: Vec<Hit>) -> Vec<Hit> {
    // Each source is a list of its hits. A hit is filed under its cell, with the index of its source.
    let (mut sources, mut filed) = (Vec::<Vec<Hit>>::new(), HashMap::<Cell, Vec<[usize; 2]>>::new());
    for hit in hits {
        let cell = cell_of(hit.result).filter(|_| !hit.is_best);
        let around = cell.iter().flat_map(|&(stream, [row, column])| {
            (0..9).map(move |at| (stream, [row + at / 3 - 1, column + at % 3 - 1]))
        });
        let is_its_source = |&&[source, member]: &&[usize; 2]| {
            let views = [&sources[source][member], &hit].map(|view| (view.signal, &view.result.header));
            // A survey has already told apart the sources within one result.
            same_source::in_neighbours(views)
                && sources[source].iter().all(|other| !std::ptr::eq(other.result, hit.result))
        };
        let found = around.filter_map(|cell| filed.get(&cell)).flatten().filter(is_its_source).min();
        let source = found.map_or(sources.len(), |[source, _]| *source);
        sources.resize_with(sources.len().max(source + 1), Vec::new);
        if let Some(cell) = cell {
            filed.entry(cell).or_default().push([source, sources[source].len()]);
        }
        sources[source].push(hit);
    }
    let strongest = |views: Vec<_>| {
        let detections = views.iter().map(|view: &Hit| view.detections).sum();
        views.into_iter().next().map(|first| Hit { detections, ..first })
    };
    sources.into_iter().filter_map(strongest).collect()
}

/// `None` unless the result is a survey of a workunit that `split` made with overlapping subbands.
fn cell_of(result: &ResultFile) -> Option<Cell<'_>> {
    let header = &result.header;
    header.band.own_hz.as_ref().and(result.survey.as_ref())?;
    // A name is STEM.tTIME.cCHANNEL.pPOLARISATION.sSUBBAND, perhaps with a tag and `.vlar`.
    let (stem, rest) = header.name.rsplit_once(".t")?;
    let stream = (result.path.parent(), stem, rest.split('.').nth(2)?);
    let place = [
        header.band.base_hz / header.band.sample_rate_hz,
        header.recorded_jd * SECONDS_PER_DAY / header.duration_s(),
    ];
    Some((stream, place.map(|count| count.floor().clamp(-1e18, 1e18) as i64)))
}
