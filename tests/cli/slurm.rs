//! `tools/slurm`, on a real Slurm.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Ran, corpus, in_repository, skip};

/// Whether Slurm is installed. A run with the corpus is a full one, and fails without.
fn has_slurm() -> bool {
    if Command::new("sbatch").arg("--usage").output().is_ok() {
        return true;
    }
    assert!(corpus().is_none(), "a full run needs Slurm");
    skip("there is no Slurm");
    false
}

/// Runs a shell script beside a one-node Slurm. `$0` is `search.sbatch`, whose tasks call `program`.
fn on_cluster(folder: &Folder, program: &Path, script: &str) -> Ran {
    let mut cluster = Command::new(in_repository("tools/slurm/one-node"));
    cluster.args(["sh", "-c", script]).arg(in_repository("tools/slurm/search.sbatch"));
    Ran::of(cluster.env("MULTIBEAM", program).current_dir(folder.path("")))
}

/// The text of every task's log.
fn logs(folder: &Folder) -> String {
    let files = folder.path("").read_dir().unwrap().map(|file| file.unwrap().path());
    files
        .filter(|path| path.extension().is_some_and(|ending| ending == "log"))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
#[ignore = "slow"]
fn a_job_array_searches_each_workunit_and_each_band_once() {
    if !has_slurm() {
        return;
    }
    let names = ["demo", "overflow", "quiet", "stare"];
    let folder = Folder::with(&names);
    folder.run("synth -o sky.wav --rate 200k --seconds 10 --inject tone:offset=70000,cn0=30").exits(0);
    let submit = r#"submit() { sbatch --wait --array="$1" "$0" . "the results" --backend cpu; }
        ! submit 0,2 && submit 1-3 && sbatch --wait --array=1-2 "$0" --tones sky.wav "the hits" --false-alarms 1e-4"#;
    on_cluster(&folder, Path::new(env!("CARGO_BIN_EXE_multibeam")), submit).exits(0);
    for name in names {
        assert_eq!(
            folder.read(&format!("the results/{name}.result")),
            folder.read(&format!("{name}.expected"))
        );
    }
    let hits = |share: usize| {
        let found: Value =
            serde_json::from_str(&folder.read(&format!("the hits/sky.wav.{share}-of-2.json"))).unwrap();
        found["hits"].as_array().unwrap().len()
    };
    assert_eq!([hits(0), hits(1)], [0, 1], "only the upper half holds a tone");
    let joined =
        folder.shell(r#""$0" collect "the hits" -o sky.db >&2 && "$0" report sky.db --json"#).exits(0).json();
    assert_eq!(joined.as_array().unwrap().len(), 1);
    let logs = logs(&folder);
    assert_eq!(["Wrote", "skipped 0", "no gaps"].map(|text| logs.matches(text).count()), [4, 3, 2], "{logs}");
}

#[test]
#[ignore = "slow"]
fn a_requeued_task_adds_to_its_log() {
    if !has_slurm() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    // The first try waits to be requeued, and the second searches.
    let program = format!(
        r#"#!/bin/sh
        [ -z "$SLURM_RESTART_COUNT" ] || exec "{}" "$@"
        echo "the first try"
        touch started
        exec sleep 900"#,
        env!("CARGO_BIN_EXE_multibeam")
    );
    folder.write("program", program);
    fs::set_permissions(folder.path("program"), Permissions::from_mode(0o755)).unwrap();
    // Slurm holds a requeued task back for two minutes, unless it is given another start time. A start in
    // the very second of the requeue would be refused.
    let script = r#"set -e
        wait_until() { timeout 300 sh -c "until $1; do sleep 0.2; done"; }
        job=$(sbatch --parsable --array=0 "$0" . results --backend cpu)
        wait_until "[ -e started ]"
        scontrol requeue "$job"
        wait_until "squeue --noheader --format=%T | grep -q PENDING"
        scontrol update JobId="$job" StartTime=now+2
        wait_until "! squeue --noheader | grep -q ."
    "#;
    on_cluster(&folder, &folder.path("program"), script).exits(0);
    assert_eq!(folder.read("results/quiet.result"), folder.read("quiet.expected"));
    let log = logs(&folder);
    assert!(log.starts_with("the first try\n") && log.contains("searched 1"), "{log}");
}
