//! Pipes as inputs and outputs.

use std::fs;
use std::process::Stdio;

use crate::support::{Folder, eventually};

#[test]
fn a_workunit_may_come_from_a_pipe_and_a_recording_is_told_that_it_may_not() {
    let folder = Folder::with(&["quiet"]);
    folder.run("synth -o x.wav --seconds 1").exits(0);
    folder.shell(r#"gzip < quiet.wu | "$0" inspect /dev/stdin"#).exits(0).prints("65536 of 2 bits");
    for command in ["inspect", "split --dry-run", "split --dry-run --format cu8 --rate 1M --center 1G"] {
        let ran = folder.shell(&format!(r#"cat x.wav | "$0" {command} /dev/stdin"#));
        ran.exits(2).complains("a recording must be a regular file");
    }
    folder
        .shell(r#""$0" synth -o x.sigmf-meta --seconds 1 && rm x.sigmf-data && mkfifo x.sigmf-data"#)
        .exits(0);
    folder.run("inspect x.sigmf-meta").exits(2).complains("data file: is a pipe");
}

#[test]
fn ctrl_c_ends_a_wait_on_a_fifo() {
    let folder = Folder::with(&["quiet"]);
    folder.shell("mkfifo fifo fifo.cs8").exits(0);
    for command in [
        "run fifo --backend cpu",
        "run fifo --backend cpu --threads 1",
        "run quiet.wu fifo --backend cpu",
        "run quiet.wu --backend cpu -o fifo",
        "run quiet.wu --backend cpu --profile=fifo",
        "report fifo",
        "report quiet.expected -o fifo",
        "synth -o fifo.cs8",
    ] {
        let mut waiter = folder.command(command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let id = waiter.id();
        let is_in_open = |task: fs::DirEntry| {
            let place = fs::read_to_string(task.path().join("wchan")).unwrap_or_default();
            ["wait_for_partner", "fifo_open"].contains(&place.as_str())
        };
        eventually(|| {
            fs::read_dir(format!("/proc/{id}/task")).unwrap().flatten().any(is_in_open).then_some(())
        });
        folder.shell(&format!("kill -INT {id}")).exits(0);
        // A signal that comes before the handlers are in place ends the process by itself, with no status.
        let status = eventually(|| waiter.try_wait().unwrap());
        assert!([Some(130), None].contains(&status.code()), "{command}: {status}");
    }
}
