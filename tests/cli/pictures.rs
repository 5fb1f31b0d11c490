//! The pictures on a report's page show what their rows say.

use std::path::Path;

use regex_lite::Regex;
use serde_json::Value;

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
                == [("triplet", 3), ("autocorr", 1)].iter().find(|own| own.0 == kind).map_or(0, |own| own.1),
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
    let drawn: Vec<_> = rows.iter().zip(sections).filter(|(row, _)| row["kind"] != "spike").collect();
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
