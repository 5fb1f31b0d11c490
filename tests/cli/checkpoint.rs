//! Checkpoints: no way of stopping a search loses its work or changes its result.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use crate::support::{Folder, Ran, corpus, eventually, has_opencl, is_quick_run, pairs_saved, skip};

const RUN: &str = "run long.wu -o found --backend cpu --checkpoint saved --checkpoint-period";

/// A folder with `long.wu`, its result `undisturbed`, and the checkpoint that Ctrl-C left part-way.
fn interrupted() -> Folder {
    let folder = Folder::with(&["demo"]);
    folder.lengthen("demo", 8, "long.wu");
    folder.run("run long.wu -o undisturbed --backend cpu").exits(0);
    let mut search =
        folder.command(&format!("{RUN} 0.01 --threads 1")).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| (pairs_saved(&folder.path("saved")) > 100).then_some(()));
    Ran::of(Command::new("sh").arg("-c").arg(format!("kill -INT {}", search.id()))).exits(0);
    assert_eq!(search.wait().unwrap().code(), Some(130));
    folder
}

fn assert_is_undisturbed(folder: &Folder, name: &str) {
    assert!(folder.read(name) == folder.read("undisturbed"));
}

#[test]
fn a_search_goes_on_from_its_checkpoint_and_then_removes_it() {
    let folder = interrupted();
    let saved = pairs_saved(&folder.path("saved"));
    folder.write("saved", folder.read("saved").replace('\n', "\r\n"));
    // The dense search has one call of this stage for each pair.
    let ran = folder.run(&format!("{RUN} 60 --dense --profile --json")).exits(0);
    let stages = ran.complains(&format!("resuming from pair {saved} of")).json()["profile"]["stages"].take();
    let searched = stages.as_array().unwrap().iter().filter(|time| time["stage"] == "spike");
    let searched: u64 = searched.map(|time| time["calls"].as_u64().unwrap()).sum();
    assert_eq!(folder.run("inspect long.wu --json").json()["pairs"], saved + searched);
    assert_is_undisturbed(&folder, "found");
    assert!(!folder.path("saved").exists());
}

#[test]
#[ignore = "slow"]
fn a_damaged_or_foreign_checkpoint_means_a_logged_start_from_zero() {
    let folder = interrupted();
    let saved = folder.read("saved");
    let spoilt = [
        (saved[..saved.len() / 2].to_owned(), "is damaged"),
        (saved.replace("\"pairs_done\":", "\"pairs_done\":1"), "is damaged"),
        ("<ncfft>5</ncfft>\n".to_owned(), "is not one of ours"),
    ];
    for (content, cause) in spoilt {
        folder.write("saved", content);
        folder.run(&format!("{RUN} 60")).exits(0).complains("starting from pair 0").complains(cause);
        assert_is_undisturbed(&folder, "found");
    }
    for other in ["demo.wu", "long.wu --max-icfft 200", "long.wu --chirp-limits 0.1,0.1"] {
        folder.write("saved", &saved);
        folder
            .run(&format!("run {other} --backend cpu --checkpoint saved"))
            .exits(0)
            .complains("belongs to another");
    }
}

#[test]
#[ignore = "slow"]
fn a_full_disk_is_a_clear_error_and_the_last_checkpoint_survives() {
    if !Command::new("unshare")
        .args(["--map-root-user", "--mount", "true"])
        .status()
        .is_ok_and(|ended| ended.success())
    {
        assert!(corpus().is_none(), "a full run needs namespaces");
        return skip("there are no namespaces to mount a small disk in");
    }
    let folder = interrupted();
    let saved = folder.read("saved");
    // First the next checkpoint has no room, and then the result.
    for (period, file) in [(0, "disk/saved"), (9999, "disk/found")] {
        let script = format!(
            "mkdir -p disk && mount -t tmpfs -o size=4m none disk && cp saved disk && echo earlier > disk/found
             cat /dev/zero > disk/filler 2> /dev/null
             \"$0\" run long.wu -o disk/found --backend cpu --checkpoint disk/saved --checkpoint-period {period}
             status=$?; cp disk/saved survivor; cat disk/found; ls -A disk; exit $status"
        );
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_multibeam")]);
        let ran = Ran::of(command.current_dir(folder.path(""))).exits(3);
        let ran = ran.complains(&format!("cannot write {file}: No space left"));
        assert_eq!(ran.stdout, "earlier\nfiller\nfound\nsaved\n");
        assert!(folder.read("survivor") == saved);
    }
}

#[test]
fn a_checkpoint_needs_a_file_of_its_own() {
    let folder = Folder::with(&["quiet", "stare"]);
    for file in ["./quiet.wu", "./quiet.result", "."] {
        folder.run(&format!("run quiet.wu --checkpoint {file}")).exits(2).complains("a file of its own");
    }
    folder.run("run quiet.wu stare.wu --checkpoint saved").exits(2).complains("one workunit");
}

#[test]
#[ignore = "slow"]
fn many_kills_change_no_byte() {
    let wanted_kills = if is_quick_run() { 25 } else { 100 };
    let folder = Folder::with(&["demo"]);
    folder.lengthen("demo", if is_quick_run() { 8 } else { 16 }, "work_unit.sah");
    folder.write("init_data.xml", "<checkpoint_period>0.002</checkpoint_period>");
    folder.run("run work_unit.sah -o undisturbed --backend cpu").exits(0);
    let pairs = folder.run("inspect work_unit.sah --json").json()["pairs"].as_u64().unwrap();
    let backends = if has_opencl() { ["cpu", "cpu", "opencl"] } else { ["cpu"; 3] };
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let mut kills = 0;
    let mut below = |limit: u64| random.next_u64() % limit;
    let saved = || pairs_saved(&folder.path("state.sah"));
    loop {
        let backend = backends[below(3) as usize];
        let start = saved();
        let threads = 1 + below(4);
        let mut worker = folder.command(&format!("--backend {backend} --threads {threads}")).spawn().unwrap();
        let goal = start + below(pairs * 5 / (4 * wanted_kills as u64));
        // One run in six is killed while it starts up.
        if below(6) == 0 {
            std::thread::sleep(Duration::from_millis(below(60)));
        } else {
            eventually(|| (saved() > goal || worker.try_wait().unwrap().is_some()).then_some(()));
            std::thread::sleep(Duration::from_micros(below(4000)));
        }
        worker.kill().unwrap();
        let ended = worker.wait().unwrap();
        let is_over = fs::remove_file(folder.path("boinc_finish_called")).is_ok();
        assert!(ended.code().is_none() || is_over, "{}", folder.read("stderr.txt"));
        let end = if is_over { pairs } else { saved() };
        assert!((start..start + pairs / 4).contains(&end), "a run went from {start} to {end} of {pairs}");
        kills += usize::from(!is_over);
        if is_over {
            assert_is_undisturbed(&folder, "result.sah");
            fs::remove_file(folder.path("result.sah")).unwrap();
            if kills >= wanted_kills {
                break;
            }
            fs::remove_file(folder.path("state.sah")).ok();
        }
    }
    let log = folder.read("stderr.txt");
    assert!(
        log.matches("resuming from pair").count() > wanted_kills / 2 && !log.contains("wrong answer"),
        "{log}"
    );
}
