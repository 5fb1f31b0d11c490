//! No output destroys data, and a bad one is found before the work.

use std::process::Stdio;

use crate::support::{Folder, eventually, in_repository, with_field};

/// A folder with small workunits `0.wu` and `1.wu` and their results, and `long.wu`, whose search never ends
/// within a test.
fn with_data() -> Folder {
    let folder = Folder::with(&["quiet"]);
    folder.write("long.wu", with_field(&folder.read("quiet.wu"), "chirp_resolution", "0.00005"));
    for seed in 0..2 {
        folder.run(&format!("synth -o {seed}.wu --samples 4096 --seed {seed}")).exits(0);
        folder.run(&format!("run {seed}.wu --backend cpu")).exits(0);
    }
    folder
}

#[track_caller]
fn assert_refused(folder: &Folder, command: &str, cause: &str) {
    let before = folder.files();
    folder.run(command).exits(2).complains(cause);
    assert!(folder.files() == before, "{command} changed a file");
}

#[test]
fn no_output_replaces_another_kind_of_data_under_any_name() {
    let folder = with_data();
    for name in ["x.wav", "x.raw", "x.cu8", "x.sigmf-meta"] {
        folder.run(&format!("synth -o {name} --seconds 0.2")).exits(0);
    }
    std::fs::copy(in_repository("tests/stored/1/search.checkpoint"), folder.path("saved")).unwrap();
    folder
        .shell("ln -s 1.wu soft && ln 1.wu hard && gzip < 1.wu > packed && mv x.wav wav && mv x.raw raw")
        .exits(0);
    folder.shell("cp x.cu8 capture.bin").exits(0);
    let victims: [(&str, &[&str]); 4] = [
        ("workunit", &["1.wu", "soft", "hard", "packed"]),
        ("result", &["1.result"]),
        ("recording", &["wav", "raw", "x.cu8", "x.sigmf-meta", "x.sigmf-data", "capture.bin"]),
        ("checkpoint", &["saved"]),
    ];
    let writers = [
        ("report 0.result -o ", ""),
        ("run long.wu -o ", "result"),
        ("run long.wu --checkpoint ", "checkpoint"),
        ("run long.wu --profile=", ""),
        ("validate long.wu --profile=", ""),
        ("bench long.wu --profile=", ""),
    ];
    for (kind, names) in victims {
        for (command, _) in writers.iter().filter(|(_, written)| *written != kind) {
            for name in names {
                assert_refused(&folder, &format!("{command}{name}"), kind);
            }
        }
    }
    folder.shell("cp 1.wu y.sigmf-meta && mkdir kernels && ln -s ../1.wu kernels/scan.cl").exits(0);
    assert_refused(&folder, "synth -o 1.result", "is a result");
    assert_refused(&folder, "synth -o y.sigmf-data", "is a workunit");
    assert_refused(&folder, "run long.wu --dump-kernels kernels", "is a workunit");
    assert_refused(&folder, "run -o 0.wu 1.wu long.wu", "a folder is needed");
}

#[test]
fn split_replaces_no_result() {
    let folder = with_data();
    let prepare = r#""$0" synth -o x.wav --seconds 0.2 && "$0" split x.wav -o out && tee out/* < 0.result"#;
    folder.shell(prepare).exits(0);
    let paths: Vec<_> = folder.path("out").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    folder.run("split x.wav -o out");
    assert!(paths.len() > 1);
    assert!(paths.iter().all(|path| std::fs::read_to_string(path).unwrap() == folder.read("0.result")));
}

#[test]
fn no_output_is_an_input_or_another_output() {
    let folder = with_data();
    folder
        .shell("ln -s . here && ln -s new dangling && ln 0.result hard && mkdir kernels && : > kernels/a.cl")
        .exits(0);
    for command in [
        "run long.wu --profile=here/long.wu",
        "run long.wu -o new --checkpoint here/new",
        "run long.wu -o dangling --checkpoint new",
        "run long.wu --profile=long.result",
        "run long.wu --profile=new --checkpoint dangling",
        "run long.wu --load-kernels kernels --profile=kernels/a.cl",
        "run 0.result -o hard",
        "run long.wu --checkpoint /dev/stdout",
    ] {
        assert_refused(&folder, command, "needs a file of its own");
    }
    folder.run("run 0.wu --backend cpu -o /dev/null --profile=/dev/null").exits(0);
    folder.run("run 0.wu --backend cpu -o dangling").exits(0);
    assert_eq!(folder.read("new"), folder.read("0.result"));
}

#[test]
fn the_worker_keeps_its_workunit_but_replaces_a_damaged_checkpoint() {
    let folder = with_data();
    let workunit = folder.read("0.wu");
    folder.write("work_unit.sah", &workunit);
    folder.run("--backend cpu --profile=work_unit.sah").exits(2).complains("one of the inputs");
    folder.write("result.sah", "<soft_link>1.wu</soft_link>");
    folder.run("--backend cpu").exits(2).complains("is a workunit");
    for name in ["result.sah", "state.sah"] {
        folder.write(name, [0; 100]);
    }
    folder.run("--backend cpu").exits(0);
    assert_eq!(
        [folder.read("work_unit.sah"), folder.read("result.sah")],
        [workunit, folder.read("0.result")]
    );
}

#[test]
fn an_output_that_cannot_be_written_is_found_before_the_search() {
    let folder = with_data();
    for flag in ["-o ", "--checkpoint ", "--profile="] {
        folder.run(&format!("run long.wu {flag}missing/new")).exits(2).complains("folder does not exist");
        // Not even the superuser can make a file in /sys.
        for path in ["/sys/new".to_owned(), "x".repeat(300)] {
            let ran = folder.run(&format!("run long.wu --backend cpu --max-icfft 1 {flag}{path}"));
            assert_eq!(ran.exits(3).complains(&format!("cannot write {path}")).stdout, "");
            assert!(!folder.path("long.result").exists());
            folder.run(&format!("run long.wu {flag}{path}")).exits(3);
        }
    }
}

#[test]
fn a_log_behind_a_descriptor_is_added_to() {
    let folder = with_data();
    let run = r#""$0" run 0.wu --backend cpu -o"#;
    let result = folder.read("0.result");
    folder
        .shell(&format!("{run} /dev/stdout > log && {run} /dev/stdout >> log && {run} /dev/fd/3 3>> log"))
        .exits(0);
    let log = folder.read("log");
    assert!(log.starts_with(&result));
    assert_eq!([log.matches(&result).count(), log.matches("Wrote /dev/stdout").count()], [3, 2]);
    folder.shell(&format!("{run} /dev/stdout >> 0.wu")).exits(2).complains("one of the inputs");
}

#[test]
fn a_kill_during_a_write_leaves_no_file() {
    let folder = Folder::with(&[]);
    let mut writer = folder.command("synth -o x.cs8 --seconds 100000").stdout(Stdio::null()).spawn().unwrap();
    let has_draft = || {
        let mut files = std::fs::read_dir(format!("/proc/{}/fd", writer.id())).unwrap().flatten();
        let is_here = |link: &_| std::fs::read_link(link).is_ok_and(|path| path.starts_with(folder.path("")));
        files.any(|file| is_here(&file.path()) && file.path().metadata().is_ok_and(|found| found.len() > 0))
    };
    eventually(|| has_draft().then_some(()));
    writer.kill().unwrap();
    writer.wait().unwrap();
    assert_eq!(folder.files().len(), 0);
}
