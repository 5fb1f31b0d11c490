//! `tools/slurm`, on a real Slurm.

use std::process::Command;

use crate::support::{Folder, Ran, corpus, in_repository, skip};

#[test]
fn a_job_array_searches_each_workunit_once() {
    if Command::new("sbatch").arg("--usage").output().is_err() && corpus().is_none() {
        return skip("there is no Slurm");
    }
    let names = ["demo", "overflow", "quiet", "stare"];
    let folder = Folder::with(&names);
    let submit = r#"submit() { sbatch --wait --array="$1" "$0" . "the results" --backend cpu; }
        ! submit 0,2 && submit 1-3"#;
    let mut cluster = Command::new(in_repository("tools/slurm/one-node"));
    cluster.args(["sh", "-c", submit]).arg(in_repository("tools/slurm/search.sbatch"));
    Ran::of(cluster.env("MULTIBEAM", env!("CARGO_BIN_EXE_multibeam")).current_dir(folder.path(""))).exits(0);
    for name in names {
        assert_eq!(
            folder.read(&format!("the results/{name}.result")),
            folder.read(&format!("{name}.expected"))
        );
    }
    let files = folder.path("").read_dir().unwrap().map(|file| file.unwrap().path());
    let logs: String = files
        .filter(|path| path.extension().is_some_and(|ending| ending == "log"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    assert_eq!(["Wrote", "skipped 0", "no gaps"].map(|text| logs.matches(text).count()), [4, 3, 2], "{logs}");
}
