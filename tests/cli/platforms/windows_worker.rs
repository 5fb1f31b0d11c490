//! The Windows worker under a mock client. The named mapping is backed by a file, through which the test speaks.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::Platform::Windows;
use super::under_wine;
use crate::slot::{Running, Slot};
use crate::support::{Folder, Ran, eventually, pairs_saved};

/// Starts `stand_in.c`, and gives its Windows process ID.
fn stand_in(folder: &Folder, arguments: &str) -> (Running, u32) {
    let mut command = under_wine(folder, "stand_in.exe", arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    (Running(child), line.trim().parse().unwrap())
}

/// Makes a slot into a Windows client's. `prefix` is the mapping's namespace, and `init` is added to `init_data.xml`.
fn client_of(slot: &Slot, prefix: &str, init: &str) -> Running {
    static CLIENTS: AtomicUsize = AtomicUsize::new(0);
    let name = format!("boinc_{}_{}", std::process::id(), CLIENTS.fetch_add(1, Ordering::Relaxed));
    let (client, pid) = stand_in(&slot.folder, &format!("map boinc_mmap_file {prefix}shm_{name}"));
    let own = format!("<comm_obj_name>{name}</comm_obj_name>\r\n<client_pid>{pid}</client_pid>\r\n{init}");
    // The folder's name is in a Windows code page.
    slot.folder
        .write("init_data.xml", [own.as_bytes(), b"<project_dir>C:\\J\xfcrgen</project_dir>\r\n"].concat());
    slot.folder.write("work_unit.sah", "<soft_link>project/in</soft_link>\r\n");
    slot.folder.write("result.sah", "<soft_link>project/out</soft_link>\r\n");
    client
}

fn worker(slot: &Slot) -> Command {
    Windows.command(&slot.folder, "")
}

#[test]
#[ignore = "tools/platforms runs it"]
fn it_reports_its_status_and_finishes_through_opencl() {
    let slot = Slot::new("quiet", None, "");
    let _client = client_of(&slot, "Global\\", "<wu_cpu_time>500</wu_cpu_time>");
    slot.folder.write("stderr.txt", "an earlier run\n");
    assert_eq!(slot.run_to_end(worker(&slot).args(["--backend", "opencl"])), 0);
    assert_eq!(slot.folder.read("project/out"), slot.folder.read("quiet.expected"));
    let log = slot.log();
    let [cpu_s, checkpoint_cpu_s, fraction] = slot.last_status();
    assert!(cpu_s > 500.0 && checkpoint_cpu_s == 500.0 && fraction == 1.0, "{:?}", slot.last_status());
    assert!(
        log.starts_with("an earlier run\n")
            && log.contains("on OpenCL")
            && log.ends_with("boinc_finish(0)\n")
    );
    assert_eq!(slot.folder.read("boinc_finish_called"), "0\n");
    assert!(
        slot.folder.path("project/multibeam_kernels").is_dir()
            && !slot.folder.path("boinc_lockfile").exists()
    );
}

#[test]
#[ignore = "tools/platforms runs it"]
fn it_suspends_resumes_quits_and_aborts() {
    let slot = Slot::endless("");
    let _client = client_of(&slot, "", "");
    let running = slot.start_with(&mut worker(&slot));
    let first = slot.wait_for_progress()[2];
    slot.order("suspend");
    running.comes_to_rest();
    slot.order("resume");
    eventually(|| slot.receive().filter(|[.., fraction]| *fraction > first));
    slot.order("quit");
    running.exits(0);
    slot.assert_is_unfinished();
    let saved = pairs_saved(&slot.folder.path("state.sah"));
    let running = slot.start_with(&mut worker(&slot));
    assert!(
        slot.wait_for_progress()[2] > first && slot.log().contains(&format!("resuming from pair {saved} "))
    );
    slot.order("abort");
    running.exits(194);
    slot.assert_is_unfinished();
}

#[test]
#[ignore = "tools/platforms runs it"]
fn it_leaves_when_its_client_dies() {
    let slot = Slot::endless("");
    let client = client_of(&slot, "", "");
    let running = slot.start_with(&mut worker(&slot));
    slot.wait_for_progress();
    drop(client);
    running.exits(0);
    slot.assert_is_unfinished();
    assert!(slot.log().contains("the client is gone") && pairs_saved(&slot.folder.path("state.sah")) > 0);
}

#[test]
#[ignore = "tools/platforms runs it"]
fn a_held_lock_means_a_temporary_exit() {
    let slot = Slot::endless("");
    let _client = client_of(&slot, "", "");
    let _first = slot.start_with(&mut worker(&slot));
    slot.wait_for_progress();
    slot.order("suspend");
    Ran::of(&mut worker(&slot)).exits(0);
    assert!(slot.folder.read("boinc_temporary_exit").starts_with("600\nanother process"));
}

#[test]
#[ignore = "tools/platforms runs it"]
fn after_a_kill_it_resumes_and_gives_the_same_result() {
    let slot = Slot::new("stare", Some(60), "");
    let _client = client_of(&slot, "", "<checkpoint_period>0.01</checkpoint_period>");
    let running = slot.start_with(&mut worker(&slot));
    eventually(|| (pairs_saved(&slot.folder.path("state.sah")) > 0).then_some(()));
    drop(running);
    assert!(slot.folder.path("boinc_lockfile").exists() && !slot.folder.path("project/out").exists());
    assert_eq!(slot.run_to_end(&mut worker(&slot)), 0);
    slot.folder.run("run project/in --backend cpu -o expected").exits(0);
    assert!(
        slot.log().contains("resuming from pair")
            && slot.folder.read("project/out") == slot.folder.read("expected")
    );
}

#[test]
#[ignore = "tools/platforms runs it"]
fn it_waits_for_a_file_that_a_virus_scanner_holds() {
    let slot = Slot::new("quiet", None, "");
    let _client = client_of(&slot, "", "");
    slot.folder.write("project/out", "");
    let scanner = stand_in(&slot.folder, "hold project/out").0;
    assert_eq!(slot.run_to_end(&mut worker(&slot)), 0);
    assert!(slot.folder.read("boinc_temporary_exit").starts_with("300\ncannot write"), "{}", slot.log());
    // Now the scanner lets go once the whole result is waiting under another name.
    let running = slot.start_with(&mut worker(&slot));
    let size = slot.folder.read("quiet.expected").len() as u64;
    let files = || slot.folder.path("project").read_dir().unwrap().flatten();
    eventually(|| files().find(|file| file.metadata().is_ok_and(|found| found.len() == size)));
    std::thread::sleep(Duration::from_millis(200));
    drop(scanner);
    running.exits(0);
    assert_eq!(slot.folder.read("project/out"), slot.folder.read("quiet.expected"));
}

#[test]
#[ignore = "tools/platforms runs it"]
fn with_no_mapping_it_runs_standalone() {
    let slot = Slot::new("quiet", None, "<comm_obj_name>absent</comm_obj_name>");
    Ran::of(worker(&slot).args(["--max-icfft", "5"])).exits(0);
    assert!(slot.folder.read("project/out").contains("partial") && slot.receive().is_none());
}
