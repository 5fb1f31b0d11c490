//! `multibeam run`

use std::process::{Command, Stdio};
use std::time::Duration;

use quick_xml::events::Event;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Folder, Ran, has_opencl, with_field};

#[test]
fn the_demo_shows_all_five_kinds() {
    let ran = Folder::with(&[]).run_without_driver("demo").exits(0).prints("Wrote demo.result");
    for kind in ["spike", "autocorr", "gaussian", "pulse", "triplet"] {
        assert!(ran.stdout.lines().any(|line| line.starts_with(kind)), "no {kind} in:\n{}", ran.stdout);
    }
}

#[test]
fn the_demo_can_run_again_but_replaces_no_other_file() {
    let folder = Folder::with(&["demo"]);
    folder.run("demo --backend cpu").exits(0);
    assert_eq!(folder.read("demo.result"), folder.read("demo.expected"));
    folder.write("demo.wu", "mine");
    folder.run("demo").exits(2).complains("is not ours");
    assert_eq!(folder.read("demo.wu"), "mine");
}

#[test]
fn samples_give_the_same_bytes_on_any_number_of_threads() {
    let names = ["demo", "overflow", "quiet", "stare"];
    let folder = Folder::with(&names);
    for threads in [1, 5] {
        folder.run(&format!("run . -o {threads} --backend cpu --threads {threads}")).exits(0);
        for name in names {
            assert_eq!(
                folder.read(&format!("{threads}/{name}.result")),
                folder.read(&format!("{name}.expected"))
            );
        }
    }
}

#[test]
fn a_huge_number_of_threads_gives_the_same_bytes() {
    let folder = Folder::with(&["demo"]);
    for threads in [100_000, usize::MAX] {
        let ran = folder.run(&format!("run demo.wu -o {threads} --backend cpu --threads {threads}")).exits(0);
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
        assert_eq!(folder.read(&threads.to_string()), folder.read("demo.expected"));
    }
}

#[test]
fn the_demos_result_has_the_same_hash_on_every_machine() {
    let folder = Folder::with(&["demo"]);
    folder.run("run demo.wu").exits(0);
    assert_eq!(
        format!("{:x}", Sha256::digest(folder.read("demo.result"))),
        "c240db9d046ccaa03e5350249f285bbaf2ca94dcecd957cf8a23be00d8002588"
    );
}

#[test]
fn a_result_is_well_formed_with_short_lines_whatever_the_name() {
    let folder = Folder::with(&["demo"]);
    folder.write("odd.wu", with_field(&folder.read("demo.wu"), "name", "R&D &lt;é&gt;"));
    assert_eq!(folder.run("run odd.wu --json").exits(0).json()["name"], "R&D <é>");
    let text = folder.read("odd.result");
    assert!(text.contains("<name>R&amp;D &lt;é&gt;</name>") && text.lines().all(|line| line.len() < 250));
    let mut reader = quick_xml::Reader::from_str(&text);
    let mut attributes = 0;
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) => attributes += tag.attributes().collect::<Result<Vec<_>, _>>().unwrap().len(),
            Event::Eof => break,
            _ => {}
        }
    }
    assert!(attributes > 0);
}

#[test]
fn an_overflow_is_a_success_with_no_bests_and_no_version() {
    let folder = Folder::with(&["overflow"]);
    folder.run("run overflow.wu").exits(0).prints("overflow at 30 signals");
    let text = folder.read("overflow.result");
    assert!(!text.contains("<best_") && !text.contains("setiathome_version"));
}

#[test]
fn chirp_limits_shorten_the_search_and_show_in_the_header() {
    let folder = Folder::with(&["demo"]);
    let whole = folder.run("inspect demo.expected --json").json();
    let short = folder.run("run demo.wu --chirp-limits 1,1 --json").exits(0).json();
    let is_inside = |signal: &&Value| signal["chirp_hz_per_s"].as_f64().unwrap().abs() <= 1.0;
    let inside = whole["signals"].as_array().unwrap().iter().filter(is_inside).count();
    assert!(inside > 0 && inside < whole["signals"].as_array().unwrap().len());
    assert_eq!(short["signals"].as_array().unwrap().len(), inside);
    assert_eq!(folder.read("demo.result").matches("<chirp_limit>1</chirp_limit>").count(), 2);
    folder.run("run demo.wu --chirp-limits 1").exits(2).complains("has 2 limits, not 1");
}

#[test]
fn a_capped_run_is_partial_and_never_agrees() {
    let folder = Folder::with(&["quiet"]);
    for pairs in [0, 7, 1_000_000] {
        folder.run(&format!("run quiet.wu --max-icfft {pairs}")).exits(0).prints("partial");
        let text = folder.read("quiet.result");
        assert!(
            text.contains(&format!("<partial_icfft>{pairs}</partial_icfft>"))
                && !text.contains("setiathome_version")
        );
        folder.run("compare quiet.result quiet.result").exits(1).prints("partial");
    }
}

#[test]
fn a_profile_counts_every_pair_and_its_trace_loads() {
    let folder = Folder::with(&["quiet"]);
    folder.run("run quiet.wu --backend cpu --profile").exits(0).prints("dechirp").prints("confirmations");
    let ran =
        folder.run("run quiet.wu --backend cpu --max-icfft 20 --profile=trace.json --json").exits(0).json();
    let transforms =
        ran["profile"]["stages"].as_array().unwrap().iter().filter(|time| time["stage"] == "spike");
    assert_eq!(transforms.map(|time| time["calls"].as_u64().unwrap()).sum::<u64>(), 20);
    assert!(ran["profile"]["confirmations"]["spike"]["confirmed"].as_u64() > Some(0));
    let trace: Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert_eq!(events.iter().filter(|event| event["name"] == "spike" && event["ph"] == "X").count(), 20);
}

fn assert_ctrl_c_leaves_the_result_alone(backend: &str) {
    let folder = Folder::with(&["quiet"]);
    folder.write("long.wu", with_field(&folder.read("quiet.wu"), "chirp_resolution", "0.00005"));
    folder.run("run quiet.wu").exits(0);
    std::fs::create_dir(folder.path("out")).unwrap();
    folder.write("out/long.result", "earlier");
    let mut command = folder.command(&format!("run quiet.wu long.wu -o out --backend {backend}"));
    let mut search = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // The first result shows that the handler is in place and the long search is next.
    while !folder.path("out/quiet.result").exists() && search.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    std::thread::sleep(Duration::from_millis(500));
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", search.id())).status().unwrap();
    assert_eq!(search.wait().unwrap().code(), Some(130));
    assert_eq!(folder.read("out/long.result"), "earlier");
}

#[test]
fn ctrl_c_on_the_cpu_exits_130_and_leaves_the_result_alone() {
    assert_ctrl_c_leaves_the_result_alone("cpu");
}

#[test]
fn ctrl_c_on_a_device_exits_130_and_leaves_the_result_alone() {
    if has_opencl() {
        assert_ctrl_c_leaves_the_result_alone("opencl");
    }
}

#[test]
fn an_instruction_set_is_chosen_by_flag_or_variable() {
    let folder = Folder::with(&["quiet"]);
    folder.run("run quiet.wu --backend cpu --simd baseline").exits(0).prints("CPU, baseline");
    Ran::of(folder.command("run quiet.wu --backend cpu").env("MULTIBEAM_SIMD", "baseline"))
        .prints("CPU, baseline");
    let foreign = if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" };
    folder.run(&format!("run quiet.wu --simd {foreign}")).exits(3).complains("this processor has no");
}

#[cfg(target_os = "linux")]
#[test]
fn cpus_confines_every_thread_even_a_drivers() {
    let folder = Folder::with(&["quiet"]);
    folder.write("long.wu", with_field(&folder.read("quiet.wu"), "chirp_resolution", "0.00005"));
    let allowed = |status: std::path::PathBuf| {
        let status = std::fs::read_to_string(status).ok()?;
        Some(status.split_once("Cpus_allowed_list:")?.1.split_whitespace().next()?.to_owned())
    };
    let core = allowed("/proc/self/status".into()).unwrap().rsplit(['-', ',']).next().unwrap().to_owned();
    folder.run(&format!("run quiet.wu --backend cpu --cpus {core}")).exits(0).prints("1 thread.");
    folder.run("run quiet.wu --cpus 1023").exits(2).complains("core 1023");
    for backend in ["cpu"].into_iter().chain(has_opencl().then_some("opencl")) {
        let mut command = folder.command(&format!(
            "run quiet.wu long.wu -o {backend} --backend {backend} --cpus {core} --threads 3"
        ));
        let mut search = command.stdout(Stdio::null()).spawn().unwrap();
        while !folder.path(&format!("{backend}/quiet.result")).exists()
            && search.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        let threads = std::fs::read_dir(format!("/proc/{}/task", search.id())).unwrap();
        let lists: Vec<String> =
            threads.filter_map(|thread| allowed(thread.ok()?.path().join("status"))).collect();
        search.kill().unwrap();
        search.wait().unwrap();
        assert!(!lists.is_empty() && lists.iter().all(|list| *list == core), "{backend}: {lists:?}");
    }
}

#[test]
fn a_result_never_replaces_a_workunit_or_another_result() {
    let folder = Folder::with(&["quiet"]);
    let workunit = folder.read("quiet.wu");
    folder.write("quiet.sah", &workunit);
    folder.run("run quiet.wu -o ./quiet.wu").exits(2).complains("is taken by quiet.wu");
    folder.run("run quiet.wu quiet.sah").exits(2).complains("quiet.result");
    folder.run("run quiet.wu -o missing/quiet.result").exits(2).complains("folder does not exist");
    assert_eq!(folder.read("quiet.wu"), workunit);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with(&["quiet"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(folder.command("run quiet.wu").stdout(writer).status().unwrap().success());
    assert_eq!(folder.read("quiet.result"), folder.read("quiet.expected"));
}
