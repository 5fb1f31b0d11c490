//! The pictures on a report's page show what their rows say.

use std::f64::consts::TAU;
use std::path::Path;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use regex_lite::Regex;
use serde_json::{Value, json};

use crate::support::{Folder, Ran, corpus, in_repository, number, skip};

/// The numbers that a pattern's groups capture, for each of its matches.
fn numbers(pattern: &str, text: &str) -> Vec<Vec<f64>> {
    let groups = |found: regex_lite::Captures| {
        found.iter().skip(1).map(|group| group.unwrap().as_str().parse().unwrap()).collect()
    };
    Regex::new(pattern).unwrap().captures_iter(text).map(groups).collect()
}

/// The points of the first line of this class, in pixels from the top left.
fn line(class: &str, figure: &str) -> Vec<Vec<f64>> {
    let points = figure.split(&format!(r#"class="{class}" points=""#)).nth(1).unwrap_or("");
    numbers(r"([-\d.]+),([-\d.]+)", points.split('"').next().unwrap())
}

/// What is wrong with a hit's first figure, if anything.
fn fault(row: &Value, figure: &str) -> Option<String> {
    let kind = row["kind"].as_str().unwrap();
    let power = number(&row["peak_power"]);
    let Some(peak) = numbers(r"The peak is (\d+\.\d+)", figure).pop() else {
        return Some("has no peak".to_owned());
    };
    let data = line("data", figure);
    let level = line("level", figure).pop().map(|point| point[1]);
    let rings = numbers(r#"class="ring" cx="([-\d.]+)" cy="([-\d.]+)""#, figure);
    // Neighbouring points are drawn as one step, at the highest of them.
    let is_on_a_step = |ring: &Vec<f64>| {
        data.chunks(2).any(|step| {
            (step[0][0] - 0.15..step[1][0] + 0.15).contains(&ring[0]) && step[0][1] <= ring[1] + 0.15
        })
    };
    let is_over = |height: f64| level.is_some_and(|level| height <= level + 0.15);
    let checks = [
        ((peak[0] - power).abs() <= 0.006 + 2e-3 * power, "has another peak"),
        (kind != "pulse" || data.iter().any(|point| is_over(point[1])), "stays under its threshold"),
        (
            rings.len()
                == [("triplet", 3), ("autocorr", 1), ("spike", 1)]
                    .iter()
                    .find(|own| own.0 == kind)
                    .map_or(0, |own| own.1),
            "lacks rings",
        ),
        (rings.iter().all(|ring| is_over(ring[1]) && is_on_a_step(ring)), "has a ring on noise"),
    ];
    checks.into_iter().find(|(holds, _)| !holds).map(|(_, fault)| format!("{fault}: {peak:?}"))
}

/// Checks every hit of a folder's results, and returns how many have a figure to check.
fn check(results: &Path) -> usize {
    let folder = Folder::with(&[]);
    let rows = Ran::of(folder.command("report --json").arg(results)).exits(0).json();
    Ran::of(folder.command("report --pictures 100000").arg(results).arg("--workunits").arg(results)).exits(0);
    let page = folder.read("report.html");
    let rows = rows.as_array().unwrap();
    let sections: Vec<&str> = page.split("<section id").skip(1).collect();
    assert_eq!(sections.len(), rows.len());
    let drawn: Vec<_> = rows.iter().zip(sections).collect();
    let describe = |(row, section): &(&Value, &str)| {
        let fault = fault(row, section.split("</figure>").next().unwrap())?;
        Some(format!(
            "{} {} of {}, of power {}, {fault}",
            row["kind"], row["hit"], row["result"], row["peak_power"]
        ))
    };
    let faults: Vec<String> = drawn.iter().filter_map(describe).collect();
    assert!(faults.is_empty(), "{} of {}:\n{}", faults.len(), drawn.len(), faults.join("\n"));
    drawn.len()
}

#[test]
fn each_picture_has_its_rows_peak_and_its_rings_on_the_bursts() {
    assert!(check(&in_repository("workunits")) > 4);
    let Some(corpus) = corpus() else { return skip("MULTIBEAM_CORPUS is not set") };
    assert!(["edge", "short", "full"].map(|name| check(&corpus.join(name))).iter().sum::<usize>() > 500);
}

/// The points in the upper half of the profile of a page's first tone. Each is in pixels right of the track.
fn profile_top(folder: &Folder) -> Vec<f64> {
    folder.run("report sky.db").exits(0);
    let page = folder.read("report.html");
    let profile = line("data", page.split("<section id").nth(1).unwrap());
    profile.iter().filter(|point| point[1] < 95.0).map(|point| point[0] - 140.0).collect()
}

#[test]
fn a_tones_waterfall_follows_its_track() {
    let folder = Folder::with(&[]);
    // The tone's drift goes from −0.3 to 0.3 Hz/s.
    let hz_at = |time_s: f64| 1000.0 + 0.005 * (time_s - 30.0).powi(2);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut turns = 0.0;
    let mut bytes = Vec::new();
    for index in 0..8000 * 60 {
        turns += hz_at(f64::from(index) / 8000.0) / 8000.0;
        for part in [(TAU * turns).cos(), (TAU * turns).sin()] {
            let noise = f64::from(random.next_u32() % 101) - 50.0;
            bytes.push((noise + 5.0 * part).round() as i8 as u8);
        }
    }
    folder.write("x.cs8", bytes);
    folder.run("tones x.cs8 --rate 8k --center 1420M -o sky.db --false-alarms 1e-4").exits(0);

    let kept = profile_top(&folder);
    // Without the one that it keeps, it is drawn from the recording, along whatever track it has.
    folder.query("sky.db", "DELETE FROM waterfalls");

    let top_along = |times_s: &[f64]| {
        let knots_hz = json!(Vec::from_iter(times_s.iter().map(|&time_s| 1420e6 + hz_at(time_s))));
        let track = format!("track_from_s = 0, track_to_s = 60, knots_hz = '{knots_hz}'");
        folder.query("sky.db", &format!("UPDATE signals SET {track}"));
        profile_top(&folder)
    };
    let is_on_track = |top: &[f64]| !top.is_empty() && top.iter().all(|pixels| pixels.abs() < 10.0);
    let straight = top_along(&[0.0, 60.0]);
    let bent = top_along(&[0.0, 30.0, 60.0]);
    assert!(is_on_track(&kept), "{kept:?}");
    assert!(is_on_track(&bent) && !is_on_track(&straight), "{bent:?} and {straight:?}");
    assert!(folder.read("report.html").contains("Its track, and dashed its best straight line."));
}
