//! The back ends' ladders against the plain one, and what flattening makes of noise that is not the usual.

use std::sync::Arc;

use fearless_simd::Level;

use super::flat::Flat;
use super::flatten::flatten;
use super::glance::Glance;
use super::screen::Screen;
use super::window::Raw;
use crate::compute::cpu::InstructionSet;
use crate::compute::noise::noise;
use crate::tones::confirm::TrackFinder;
use crate::tones::grid::{Grid, Ladder, MAX_RUNGS, TrackBlock};
use crate::tones::scores::Scores;
use crate::tones::watch::Watch;

const AVERAGED: usize = 8;

fn grid(length: usize, spectra: usize, widths: usize) -> Grid {
    let ladder = Ladder {
        bin_hz: 1.0,
        rows_in_spectrum: 1,
        widest_line: 8,
        averaged: AVERAGED as f64,
        spreads: [1.0; MAX_RUNGS],
    };
    let reach_cells = (spectra - 1) << (widths - 1);
    Grid {
        spectrum_s: 8.0,
        length,
        spectra,
        polarisations: 1,
        fastest_rate: 0,
        reach_cells,
        bulge_bins: 0.0,
        widths,
        ladder: Some(ladder),
    }
}

fn raw_noise(grid: Grid) -> Raw {
    let mut powers = noise(3).map(|value| value.norm_sqr() as f32);
    let mean = |_| powers.by_ref().take(AVERAGED).sum::<f32>() / AVERAGED as f32;
    let values = (0..grid.spectra * grid.length).map(mean).collect();
    Raw { grid, values, recorded: 0..grid.length, spikes: Vec::new(), has_true_zeros: false }
}

fn is_plain(raw: &Raw) -> bool {
    Glance::default().flatten(Level::new(), raw, |_, _| {})
}

fn ladder_of(flat: &Flat) -> Ladder {
    flat.grid.ladder.unwrap()
}

#[test]
fn every_instruction_set_gives_the_plain_scores_on_every_rung() {
    for (spectra, widths) in [(2, 4), (16, 6), (41, 3)] {
        let grid = grid(2048, spectra, widths);
        let flat = Arc::new(flatten(Level::new(), &raw_noise(grid)).flat);
        let finder = TrackFinder::new(grid, &Scores::new(grid, 1e6, 0.1));
        let blocks: Vec<TrackBlock> = grid.blocks(0).collect();
        let plain = finder.best_tracks(&flat, &blocks, &Watch::silent()).unwrap();
        for set in InstructionSet::available() {
            let mut screen = Screen::new(grid, &finder.scores, set.features().unwrap().simd, None).unwrap();
            let scores = screen.scores_of(&flat, &finder.scores, &Watch::silent()).unwrap();
            for (track, score) in plain.iter().zip(scores) {
                let is_near = (score - track.score).abs() < finder.tolerance(track.block.width) / 2.0;
                assert!(is_near, "{set}, {spectra} spectra, {:?}: {score}, not {}", track.block, track.score);
            }
        }
    }
}

#[test]
fn a_glance_passes_only_the_usual_noise() {
    let usual = raw_noise(grid(4096, 16, 4));
    assert!(is_plain(&usual));
    let changes: [fn(&mut [f32]); 4] = [
        |values| values[9000] = 0.0,
        |values| values[9000] = 20.0,
        |values| values.iter_mut().skip(700).step_by(4096).for_each(|value| *value += 1.2),
        |values| values.iter_mut().for_each(|value| *value += 0.1),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let mut raw = usual.clone();
        change(&mut raw.values);
        assert!(!is_plain(&raw), "change {index}");
    }
}

#[test]
fn the_usual_noise_keeps_its_grid_under_any_level() {
    let mut raw = raw_noise(grid(8192, 16, 6));
    for (index, value) in raw.values.iter_mut().enumerate() {
        let bin = index % 8192;
        let step = if bin < 3333 { 1.0 } else { 4.0 };
        *value *= 1e9 * step * (1.0 + bin as f32 / 8192.0) * (1 + index / 8192 % 3) as f32;
    }
    let flat = flatten(Level::new(), &raw).flat;
    assert_eq!(flat.grid, raw.grid);
    let beside_step: f32 = (0..16).flat_map(|spectrum| &flat.row(0, spectrum)[3333..3365]).sum();
    assert!((beside_step / 512.0).abs() < 0.05, "{beside_step}");
}

#[test]
fn a_few_lines_and_their_valleys_leave_the_noise_as_it_is() {
    let mut raw = raw_noise(grid(8192, 16, 6));
    for row in raw.values.chunks_mut(8192) {
        row[..2000].iter_mut().step_by(40).for_each(|value| *value += 1.8);
        for (bin, value) in row[5000..5200].iter_mut().enumerate() {
            *value += if bin % 8 < 5 { 100.0 } else { 0.0 };
        }
    }
    assert_eq!(flatten(Level::new(), &raw).flat.grid, raw.grid);
}

#[test]
fn bursts_lengthen_the_tail_and_tie_the_bins_together() {
    let mut raw = raw_noise(grid(8192, 16, 6));
    // A burst that lasts for an eighth of one transform is alike in eight bins.
    for (values, burst) in raw.values.chunks_mut(8).zip(noise(4)) {
        values.iter_mut().for_each(|value| *value += 3.0 * burst.norm_sqr() as f32);
    }
    let ladder = ladder_of(&flatten(Level::new(), &raw).flat);
    assert!(ladder.averaged < 1.5, "{ladder:?}");
    assert!((6.0..10.0).contains(&ladder.spreads[5]) && ladder.spreads[0] < 1.2, "{ladder:?}");
}
