//! The relations, between tones that are made up.

use std::ops::Range;

use super::{Sighting, sources};
use crate::compute::threads::Crew;
use crate::sky::Curve;
use crate::tones::tone::Tone;

const CHANNEL_HZ: f64 = 8000.0;

/// A sighting in the channel from 0 to 8 kHz, in an integration of 100 s.
fn seen(span_s: Range<f64>, cn0_hz: f64, hz_at: impl Fn(f64) -> f64) -> Sighting {
    let mut tone = Tone { times_s: 0.0..100.0, ..Tone::along(Curve::sampled(span_s.clone(), 3, hz_at)) };
    tone.set_cn0_hz(cn0_hz);
    Sighting { tone, center_hz: CHANNEL_HZ / 2.0, watched_s: span_s, may_be_offset: false }
}

fn steady(hz: f64, cn0_hz: f64) -> Sighting {
    seen(0.0..100.0, cn0_hz, |_| hz)
}

#[test]
fn the_pieces_of_a_curve_are_one_tone_and_a_line_that_crosses_it_is_another() {
    let hz_at = |time_s: f64| 3000.0 + 10.0 * time_s - 0.04 * time_s * time_s;
    let pieces = [0.0..40.0, 35.0..60.0, 70.0..100.0].map(|span_s| seen(span_s, 50.0, hz_at));
    let found =
        sources([&pieces[..], &[steady(hz_at(38.0), 10.0)]].concat(), CHANNEL_HZ, &Crew::new(2).unwrap());
    assert_eq!(found.len(), 2, "{found:?}");
    assert_eq!(found[0].track.span(), 0.0..100.0);
    assert!((found[0].track.bend() + 0.08).abs() < 1e-4 && (found[0].chirp_hz_per_s - 6.0).abs() < 0.01);
    assert!((found[0].cn0_hz - 45.0).abs() < 0.1 && (found[0].duty - 0.9).abs() < 0.01, "{found:?}");
}

#[test]
fn aliases_and_images_go_but_only_where_a_receiver_would_make_them() {
    let count =
        |sightings: &[Sighting]| sources(sightings.to_vec(), CHANNEL_HZ, &Crew::new(2).unwrap()).len();
    assert_eq!(count(&[steady(7500.0, 100.0), steady(15_500.0, 20.0)]), 1);
    assert_eq!(
        count(&[steady(4500.0, 100.0), steady(12_500.0, 20.0)]),
        2,
        "it is far from the channel's edges"
    );
    let rising = seen(0.0..100.0, 1e4, |time_s| 5000.0 + time_s);
    assert_eq!(count(&[rising.clone(), seen(0.0..100.0, 10.0, |time_s| 3000.0 - time_s)]), 1);
    assert_eq!(
        count(&[rising, seen(0.0..100.0, 5e3, |time_s| 3000.0 - time_s)]),
        2,
        "an image is far weaker"
    );
}

#[test]
fn a_carrier_lists_its_sidebands_and_a_comb_is_given_by_its_middle() {
    let carrier = [steady(1000.0, 20.0), steady(700.0, 4.0), steady(1300.0, 5.0)];
    let comb = (0..5).map(|tooth| steady(2030.0 + 47.0 * f64::from(tooth), 10.0 + 0.1 * f64::from(tooth)));
    let found = sources(carrier.into_iter().chain(comb).collect(), CHANNEL_HZ, &Crew::new(2).unwrap());
    assert_eq!(found.len(), 2, "{found:?}");
    assert!((found[0].freq_hz - 2124.0).abs() < 0.01 && (found[0].cn0_hz - 51.0).abs() < 0.01, "{found:?}");
    assert!((found[0].comb_spacing_hz.unwrap() - 47.0).abs() < 0.01 && found[0].sidebands.len() == 4);
    assert_eq!(Vec::from_iter(found[1].line_offsets_hz().map(f64::round)), [0.0, -300.0, 300.0]);
    assert_eq!(found[1].cn0_hz, 20.0);
}

#[test]
fn a_line_at_the_centre_is_a_tone_only_if_it_has_other_lines() {
    let centre = Sighting { may_be_offset: true, ..steady(4000.0, 1e5) };
    let found = sources(vec![centre.clone(), steady(4700.0, 20.0)], CHANNEL_HZ, &Crew::new(2).unwrap());
    assert_eq!(Vec::from_iter(found.iter().map(|tone| tone.freq_hz.round())), [4700.0]);

    // A keyed transmitter's teeth are clusters of lines, of which the strongest may be to one side.
    let teeth = [-2583.0, -1937.0, -1292.0, -646.0, 646.0, 1292.0, 1937.0, 2583.0];
    let teeth = teeth.map(|offset_hz| steady(4000.0 + offset_hz, 20.0));
    let found = sources([&teeth[..], &[centre]].concat(), CHANNEL_HZ, &Crew::new(2).unwrap());
    assert_eq!(found.len(), 1, "{found:?}");
    assert_eq!(found[0].freq_hz.round(), 4000.0);
    assert_eq!(found[0].sidebands.len(), 8);
}
