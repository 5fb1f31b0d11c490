//! `tools/slurm`, on a real Slurm.

use std::process::Command;

use crate::support::{Folder, Ran, corpus, in_repository, skip};

#[test]
fn a_job_array_searches_each_workunit_and_each_band_once() {
    if Command::new("sbatch").arg("--usage").output().is_err() && corpus().is_none() {
        return skip("there is no Slurm");
    }
    let names = ["demo", "overflow", "quiet", "stare"];
    let folder = Folder::with(&names);
    folder.run("synth -o sky.wav --rate 200k --seconds 10 --inject tone:offset=70000,cn0=30").exits(0);
    let submit = r#"submit() { sbatch --wait --array="$1" "$0" . "the results" --backend cpu; }
        ! submit 0,2 && submit 1-3 && sbatch --wait --array=1-2 "$0" --tones sky.wav "the hits" --false-alarms 1e-4"#;
    let mut cluster = Command::new(in_repository("tools/slurm/one-node"));
    cluster.args(["sh", "-c", submit]).arg(in_repository("tools/slurm/search.sbatch"));
    Ran::of(cluster.env("MULTIBEAM", env!("CARGO_BIN_EXE_multibeam")).current_dir(folder.path(""))).exits(0);
    for name in names {
        assert_eq!(
            folder.read(&format!("the results/{name}.result")),
            folder.read(&format!("{name}.expected"))
        );
    }
    let hits = |share: usize| {
        folder.read(&format!("the hits/sky.wav.{share}-of-2.json")).matches("cn0_hz\":").count()
    };
    assert_eq!(hits(1), hits(0) + 1, "only the upper half holds a tone");
    let joined =
        folder.shell(r#""$0" collect "the hits" -o sky.db >&2 && "$0" report sky.db --json"#).exits(0).json();
    assert_eq!(joined.as_array().unwrap().len(), 1);
    let files = folder.path("").read_dir().unwrap().map(|file| file.unwrap().path());
    let logs: String = files
        .filter(|path| path.extension().is_some_and(|ending| ending == "log"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    assert_eq!(["Wrote", "skipped 0", "no gaps"].map(|text| logs.matches(text).count()), [4, 3, 2], "{logs}");
}
