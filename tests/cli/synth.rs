//! `multibeam synth`

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Folder, Ran};

#[test]
fn the_samples_are_what_their_script_makes() {
    let folder = Folder::with(&[]);
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut script = Command::new(root.join("tools/make-samples"));
    Ran::of(script.arg(env!("CARGO_BIN_EXE_multibeam")).arg(folder.path(""))).exits(0);
    for name in ["demo.wu", "overflow.wu", "quiet.wu", "stare.wu"] {
        assert!(
            folder.read(name) == fs::read_to_string(root.join("workunits").join(name)).unwrap(),
            "{name}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn an_injected_tone_comes_back_where_it_was_put_at_every_width() {
    let folder = Folder::with(&[]);
    for (bits, drift) in [(2, 4.0), (4, -4.0), (8, 4.0), (16, -4.0)] {
        let spike = format!("spike:offset=-300,drift={drift},time=5,power=400 --max-signals 100000");
        folder
            .run(&format!(
                "synth -o tone.wu --samples 262144 --bits {bits} --chirp-limits 5,5 --inject {spike}"
            ))
            .exits(0);
        let best = &folder.run("run tone.wu --backend cpu --json").exits(0).json()["bests"][0];
        let off_by = |key: &str, wanted: f64| (best[key].as_f64().unwrap() - wanted).abs();
        // A bin is 0.3 Hz wide, and the middle of the second spectrum is at 5.03 s.
        assert!(off_by("detection_freq_hz", 1420e6 - 300.0 + drift * 5.03) < 0.3, "{best}");
        assert!(off_by("chirp_hz_per_s", drift) < 0.2, "{best}");
        assert!(off_by("time_jd", 2_460_000.5 + 5.03 / 86400.0) < 0.01 / 86400.0, "{best}");
    }
}

#[test]
fn the_seed_chooses_the_noise() {
    let folder = Folder::with(&[]);
    let made = |seed| {
        folder.run(&format!("synth -o noise.wu --samples 4096 --seed {seed}")).exits(0);
        folder.read("noise.wu")
    };
    assert!(made(1) == made(1) && made(1) != made(2));
}

#[test]
fn the_longest_workunit_can_be_searched_to_the_usual_chirp_limits() {
    let folder = Folder::with(&[]);
    folder.run("synth -o long.wu --samples 16777216").exits(0);
    let plan = folder.run("inspect long.wu --json").exits(0).json();
    assert_eq!(plan["chirp_limits_hz_per_s"], serde_json::json!([30.0, 100.0]));
    assert!(plan["pairs"].as_u64().unwrap() > 5_000_000, "{plan}");
}

#[test]
fn a_recipe_that_makes_no_sense_is_refused() {
    let folder = Folder::with(&[]);
    let cases = [
        ("--samples 5000", "power of two"),
        ("--bits 3", "2, 4, 8 or 16"),
        ("--inject comet", "the kinds are"),
        ("--inject spike:colour=1", "none of"),
        ("--inject pulse:period=0", "the pulse's period"),
        ("--inject spike:time=500", "the spike's time"),
    ];
    for (options, cause) in cases {
        folder.run(&format!("synth -o never.wu {options}")).exits(2).complains(cause);
    }
    assert!(!folder.path("never.wu").exists());
}
