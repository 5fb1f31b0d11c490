//! Makes one zone of all that a search has seen of one broad transmitter.

use super::limits::{Zone, ZoneKind, hull, touch, width_hz};

/// Makes one zone of those that neighbouring subbands and successive integrations have seen of it.
pub(super) fn joined_zones(mut pieces: Vec<Zone>) -> Vec<Zone> {
    let start = |zone: &Zone| (*zone.frequencies_hz.start(), zone.times_s.start);
    pieces.sort_by(|a, b| start(a).0.total_cmp(&start(b).0).then(start(a).1.total_cmp(&start(b).1)));
    let mut zones: Vec<Zone> = Vec::new();
    for piece in pieces {
        let is_same = |zone: &&mut Zone| {
            let is_at_once =
                zone.times_s.start <= piece.times_s.end && piece.times_s.start <= zone.times_s.end;
            zone.kind == piece.kind && is_at_once && touch(&zone.frequencies_hz, &piece.frequencies_hz)
        };
        let Some(zone) = zones.iter_mut().rfind(is_same) else {
            zones.push(piece);
            continue;
        };
        let both_hz = hull(&zone.frequencies_hz, &piece.frequencies_hz);
        let new_share =
            (width_hz(&both_hz) - width_hz(&zone.frequencies_hz)) / width_hz(&piece.frequencies_hz);
        zone.cn0_hz = piece.cn0_hz.max(zone.cn0_hz + new_share * piece.cn0_hz);
        zone.frequencies_hz = both_hz;
        zone.times_s = zone.times_s.start.min(piece.times_s.start)..zone.times_s.end.max(piece.times_s.end);
    }
    with_side_lobes_joined(joined_lobes(zones))
}

/// Makes one zone of the lobes of a modulated signal, which only narrow nulls part. The zones are in order of frequency.
fn joined_lobes(lobes: Vec<Zone>) -> Vec<Zone> {
    /// A null is no wider than this share of the narrower lobe beside it.
    const WIDEST_NULL: f64 = 0.15;
    let mut zones: Vec<Zone> = Vec::new();
    for lobe in lobes {
        let goes_on = |zone: &&mut Zone| {
            let null_hz = lobe.frequencies_hz.start() - zone.frequencies_hz.end();
            let narrower_hz = width_hz(&zone.frequencies_hz).min(width_hz(&lobe.frequencies_hz));
            let are_broad = zone.kind == ZoneKind::Broad && lobe.kind == ZoneKind::Broad;
            are_broad && zone.times_s == lobe.times_s && null_hz <= WIDEST_NULL * narrower_hz
        };
        match zones.iter_mut().rfind(goes_on) {
            Some(zone) => add_lobe(zone, &lobe),
            None => zones.push(lobe),
        }
    }
    zones
}

/// Makes one zone of a strong hump and the weak ones that lie in pairs about it, as those of a keyed carrier do. The zones
/// are in order of frequency.
fn with_side_lobes_joined(mut zones: Vec<Zone>) -> Vec<Zone> {
    let mut strongest_first = Vec::from_iter(0..zones.len());
    strongest_first.sort_by(|&a, &b| zones[b].cn0_hz.total_cmp(&zones[a].cn0_hz));
    let mut is_joined = vec![false; zones.len()];
    let apart = zones.clone();
    for main in strongest_first {
        if is_joined[main] || apart[main].kind != ZoneKind::Broad {
            continue;
        }
        for lobe in side_lobes(&apart, &apart[main], &is_joined) {
            add_lobe(&mut zones[main], &apart[lobe]);
            is_joined[lobe] = true;
        }
    }
    let left = zones.into_iter().zip(is_joined).filter_map(|(zone, is_joined)| (!is_joined).then_some(zone));
    let mut zones = Vec::from_iter(left);
    zones.sort_by(|a, b| a.frequencies_hz.start().total_cmp(b.frequencies_hz.start()));
    zones
}

/// The indices of a hump's side lobes. They are all the weak humps out to its last pair, if most of those are in pairs.
fn side_lobes(zones: &[Zone], main: &Zone, is_joined: &[bool]) -> Vec<usize> {
    /// A side lobe has at most this share of the main one's power, and lies within this many of its widths.
    const STRONGEST: f64 = 0.1;
    const FARTHEST: f64 = 16.0;
    /// One pair is too often chance.
    const FEWEST_PAIRS: usize = 2;
    const LEAST_SHARE_IN_PAIRS: f64 = 2.0 / 3.0;

    let centre_hz = middle_hz(main);
    let reach_hz = FARTHEST * width_hz(&main.frequencies_hz);
    let first_from = |hz: f64| zones.partition_point(|zone| *zone.frequencies_hz.start() < hz);
    let may_be_lobe = |&index: &usize| {
        let zone = &zones[index];
        let is_weak = zone.cn0_hz <= STRONGEST * main.cn0_hz;
        !is_joined[index] && zone.kind == ZoneKind::Broad && zone.times_s == main.times_s && is_weak
    };
    let near = first_from(centre_hz - reach_hz)..first_from(centre_hz + reach_hz);
    let mut lobes = Vec::from_iter(near.filter(may_be_lobe));

    let has_mirror =
        |lobe: &usize| lobes.iter().any(|&other| are_mirrors(&zones[*lobe], &zones[other], centre_hz));
    let paired = Vec::from_iter(lobes.iter().copied().filter(has_mirror));
    if paired.len() < 2 * FEWEST_PAIRS {
        return Vec::new();
    }
    lobes.retain(|lobe| (paired[0]..=paired[paired.len() - 1]).contains(lobe));
    let is_symmetric = paired.len() as f64 >= LEAST_SHARE_IN_PAIRS * lobes.len() as f64;
    if is_symmetric { lobes } else { Vec::new() }
}

fn are_mirrors(a: &Zone, b: &Zone, centre_hz: f64) -> bool {
    /// The stronger has at most this many times the other's power.
    const LOPSIDED: f64 = 3.0;
    /// Their distances from the centre differ by at most this share of the wider one's width.
    const MISPLACED: f64 = 1.0 / 3.0;
    let offset_hz = |zone: &Zone| middle_hz(zone) - centre_hz;
    let wider_hz = width_hz(&a.frequencies_hz).max(width_hz(&b.frequencies_hz));
    let is_opposite = (offset_hz(a) + offset_hz(b)).abs() <= MISPLACED * wider_hz;
    is_opposite && (LOPSIDED.recip()..LOPSIDED).contains(&(a.cn0_hz / b.cn0_hz))
}

fn middle_hz(zone: &Zone) -> f64 {
    zone.frequencies_hz.start().midpoint(*zone.frequencies_hz.end())
}

fn add_lobe(zone: &mut Zone, lobe: &Zone) {
    zone.frequencies_hz = hull(&zone.frequencies_hz, &lobe.frequencies_hz);
    zone.cn0_hz += lobe.cn0_hz;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::noise::noise;

    fn hump(middle_hz: f64, cn0_hz: f64) -> Zone {
        Zone {
            kind: ZoneKind::Broad,
            frequencies_hz: middle_hz - 20.0..=middle_hz + 20.0,
            times_s: 0.0..1.0,
            cn0_hz,
        }
    }

    #[test]
    fn weak_pairs_join_the_hump_between_them_and_a_neighbour_stays_apart() {
        let mut humps = Vec::from([-300.0, -210.0, -100.0, 105.0, 295.0, 500.0].map(|hz| hump(hz, 5.0)));
        humps.push(hump(0.0, 100.0));
        let whole = Zone { frequencies_hz: -320.0..=315.0, ..hump(0.0, 125.0) };
        assert_eq!(joined_zones(humps), [whole, hump(500.0, 5.0)]);
    }

    #[test]
    fn stations_of_like_strength_on_a_raster_stay_apart() {
        let stations = (-3..=3).map(|step| hump(100.0 * f64::from(step), if step == 0 { 20.0 } else { 5.0 }));
        assert_eq!(joined_zones(stations.collect()).len(), 7);
    }

    #[test]
    fn weak_humps_at_random_seldom_join_a_strong_one() {
        let are_joined = |&seed: &u64| {
            let weak = noise(seed).take(8).map(|value| hump(800.0 * value.re, 1.0 + 3.0 * value.im.abs()));
            let zones = joined_zones(weak.chain([hump(0.0, 1000.0)]).collect());
            zones.iter().any(|zone| zone.cn0_hz >= 1000.0 && width_hz(&zone.frequencies_hz) > 200.0)
        };
        let count = (0..400).filter(are_joined).count();
        assert!(count < 12, "{count}");
    }
}
