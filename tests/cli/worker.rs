//! `multibeam` with no subcommand, standalone and under a mock client.

use std::fs;
use std::process::Command;

use crate::slot::{Running, STATUS, Slot};
use crate::support::{Folder, Ran, eventually, has_opencl, pairs_saved};

#[test]
fn standalone_it_stands_in_for_the_stock_application() {
    let folder = Folder::with(&["demo"]);
    folder.write("work_unit.sah", folder.read("demo.wu"));
    folder.write("init_data.xml", "<app_init_data><app_name>setiathome_v8</app_name></app_init_data>");
    let ran = folder.run("--nographics -v 0 -sbs 256 -tune 1 64 1 4 -use_sleep --backend cpu").exits(0);
    assert_eq!((ran.stdout, ran.stderr), Default::default());
    assert_eq!(folder.read("result.sah"), folder.read("demo.expected"));
    let log = folder.read("stderr.txt");
    let spikes = folder.read("result.sah").matches("<spike>").count();
    let lines =
        ["ignores -sbs -tune -use_sleep\n", "Work Unit Info:", "range is :  0.110000\n", "Flopcounter: "];
    for line in lines.into_iter().chain([&*format!("Spike count:    {spikes}\nAutocorr count: ")]) {
        assert!(log.contains(line), "no {line:?} in:\n{log}");
    }
    assert!(log.ends_with("called boinc_finish(0)\n") && !log.contains("result_overflow"));
    assert_eq!(folder.read("boinc_finish_called"), "0\n");
    assert!(!folder.path("state.sah").exists() && !folder.path("boinc_lockfile").exists());
}

#[test]
fn outside_a_slot_it_says_so_and_leaves_nothing() {
    let folder = Folder::with(&[]);
    folder.run("").exits(2).complains("work_unit.sah").complains("--help");
    folder.run("--no-such-flag").exits(2).complains("--no-such-flag");
    folder.run("-version").exits(0).prints("multibeam");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 0);
    folder.write("work_unit.sah", "");
    folder.run("").exits(2).complains("the file is empty");
}

#[test]
fn an_overflow_goes_through_the_soft_links_and_is_announced() {
    let slot = Slot::new(
        "overflow",
        None,
        "<wu_cpu_time>500</wu_cpu_time><fraction_done_end>0.5</fraction_done_end>",
    );
    assert_eq!(slot.run_to_end(&mut slot.folder.command("--nthreads 3")), 0);
    assert_eq!(slot.folder.read("project/out"), slot.folder.read("overflow.expected"));
    assert!(slot.folder.read("result.sah").starts_with("<soft_link>"));
    assert!(slot.log().contains("result_overflow") && slot.log().contains("3 threads"));
    let [cpu_s, checkpoint_cpu_s, fraction] = slot.last_status();
    assert!(cpu_s > 500.0 && checkpoint_cpu_s == 500.0 && fraction == 0.5);
}

#[test]
fn it_suspends_resumes_and_quits_with_its_work_saved() {
    let slot = Slot::endless("<ncpus>2.000000</ncpus>");
    let worker = slot.start();
    let [_, checkpoint_cpu_s, first] = slot.wait_for_progress();
    assert!(checkpoint_cpu_s == 0.0 && slot.log().contains("2 threads"));
    slot.order("suspend");
    worker.comes_to_rest();
    slot.order("resume");
    eventually(|| slot.receive().filter(|[.., fraction]| *fraction > first));
    slot.order("suspend");
    slot.order("quit");
    worker.exits(0);
    slot.assert_is_unfinished();
    let saved = pairs_saved(&slot.folder.path("state.sah"));
    let worker = slot.start();
    assert!(slot.wait_for_progress()[2] > first);
    assert!(
        slot.log().contains(&format!("resuming from pair {saved} ")) && slot.log().contains("Restarted at")
    );
    slot.order("abort");
    worker.exits(194);
    slot.assert_is_unfinished();
}

#[test]
fn after_a_quit_the_client_hears_of_the_checkpoint_while_the_worker_lives() {
    let slot = Slot::endless("");
    let mut worker = slot.start();
    slot.wait_for_progress();
    // As is usual, an older status is still unread when the order comes.
    eventually(|| (slot.channel(STATUS)[0] != 0).then_some(()));
    slot.order("quit");
    eventually(|| slot.folder.path("state.sah").exists().then_some(()));
    eventually(|| {
        assert!(worker.0.try_wait().unwrap().is_none(), "it ended unheard");
        slot.receive().filter(|status| status[1] > 0.0)
    });
    worker.exits(0);
}

#[test]
fn a_task_that_had_finished_when_it_was_told_to_quit_is_not_searched_again() {
    let slot = Slot::new("quiet", None, "");
    let searches_after_a_run = || {
        assert_eq!(slot.run_to_end(&mut slot.folder.command("")), 0);
        assert!(slot.folder.path("boinc_finish_called").exists());
        assert_eq!(slot.folder.read("project/out"), slot.folder.read("quiet.expected"));
        slot.log().matches("Work Unit Info").count()
    };
    assert_eq!([searches_after_a_run(), searches_after_a_run()], [1, 1]);
    slot.folder.write("project/out", &slot.folder.read("project/out")[..2000]);
    assert_eq!(searches_after_a_run(), 2);
}

#[test]
fn a_result_goes_through_a_symbolic_link_to_a_file_that_is_not_there_yet() {
    let slot = Slot::new("quiet", None, "");
    slot.folder.shell("ln -sf project/out result.sah && ln -sf project/in work_unit.sah").exits(0);
    assert_eq!(slot.run_to_end(&mut slot.folder.command("")), 0);
    assert_eq!(slot.folder.read("project/out"), slot.folder.read("quiet.expected"));
}

#[test]
fn the_client_hears_of_a_checkpoint_and_a_signal_does_not_fail_the_task() {
    let slot = Slot::endless("<checkpoint_period>0.25</checkpoint_period>");
    let worker = slot.start();
    let [cpu_s, checkpoint_cpu_s, _] = eventually(|| slot.receive().filter(|status| status[1] > 0.0));
    assert!(checkpoint_cpu_s <= cpu_s && slot.folder.path("state.sah").exists());
    Ran::of(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", worker.0.id()))).exits(0);
    worker.exits(0);
    slot.assert_is_unfinished();
}

#[test]
#[ignore = "slow"]
fn it_leaves_when_its_client_dies_or_falls_silent() {
    let client = Running(Command::new("sleep").arg("1000").spawn().unwrap());
    let slots = [format!("<client_pid>{}</client_pid>", client.0.id()), String::new()]
        .map(|init| Slot::endless(&init));
    let workers = slots.each_ref().map(Slot::start);
    for slot in &slots {
        slot.wait_for_progress();
        slot.order("suspend");
    }
    drop(client);
    for (slot, worker) in slots.iter().zip(workers) {
        worker.exits(0);
        slot.assert_is_unfinished();
        assert!(slot.log().contains("the client is gone"));
    }
}

#[test]
fn a_second_worker_in_one_slot_makes_a_temporary_exit() {
    let slot = Slot::endless(&format!("<client_pid>{}</client_pid>", std::process::id()));
    let _first = slot.start();
    slot.wait_for_progress();
    slot.order("suspend");
    slot.folder.run("").exits(0);
    assert!(slot.folder.read("boinc_temporary_exit").starts_with("600\nanother process"));
    assert!(slot.folder.path("boinc_lockfile").exists());
}

#[test]
fn system_v_shared_memory_works_too() {
    let folder = Folder::with(&["quiet"]);
    let key = 0x4d00_0000 + std::process::id() as i32;
    folder.write("work_unit.sah", folder.read("quiet.wu"));
    folder.write("init_data.xml", format!("<shm_key>{key}</shm_key>"));
    // SAFETY: the segment is this long, and is read once nothing else has it attached.
    let status = unsafe {
        let id = libc::shmget(key, 8192, libc::IPC_CREAT | libc::IPC_EXCL | 0o600);
        assert!(id >= 0);
        let address = libc::shmat(id, std::ptr::null(), 0);
        folder.run("").exits(0);
        libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
        std::ffi::CStr::from_ptr(address.cast::<libc::c_char>().add(STATUS as usize)).to_string_lossy()
    };
    assert!(status.starts_with("\u{1}<current_cpu_time>"), "{status:?}");
    assert_eq!(folder.read("result.sah"), folder.read("quiet.expected"));
}

#[test]
fn flags_that_cut_the_search_short_are_refused_under_a_client() {
    let slot = Slot::new("quiet", None, "");
    for flags in ["--max-icfft 5", "--chirp-limits 1,1"] {
        assert_eq!(slot.run_to_end(&mut slot.folder.command(flags)), 2);
        slot.assert_is_unfinished();
    }
    slot.folder.run("-standalone --max-icfft 5").exits(0);
    assert!(
        slot.folder.read("project/out").contains("partial")
            && !slot.folder.path("boinc_finish_called").exists()
    );
}

#[test]
fn it_takes_the_gpu_that_it_is_given_and_no_other() {
    if !has_opencl() {
        return;
    }
    let devices = Folder::with(&[]).run("devices --json").json();
    let vendor = match devices["devices"][0]["vendor"].as_str().unwrap().to_owned() {
        vendor if vendor.contains("Intel") => "intel_gpu".to_owned(),
        vendor if vendor.contains("AMD") || vendor.contains("Advanced Micro") => "ATI".to_owned(),
        vendor if vendor.contains("NVIDIA") => "NVIDIA".to_owned(),
        vendor => vendor,
    };
    let given = |vendor: &str, index| {
        format!("<gpu_type>{vendor}</gpu_type><gpu_opencl_dev_index>{index}</gpu_opencl_dev_index>")
    };
    let cases = [
        (String::new(), "", Ok("on CPU")),
        (given(&vendor, 0), "", Ok("on OpenCL")),
        (given(&vendor, 9), "", Err("GPU number 9")),
        (given("other", 0), "", Err("no other GPU")),
        (given(&vendor, 0), "FAULT=launch", Err("launching")),
    ];
    for (init, fault, expected) in cases {
        let slot = Slot::new("quiet", None, &init);
        assert_eq!(slot.run_to_end(&mut slot.folder.command_on_gpu("", fault)), 0);
        match expected {
            Ok(backend) => {
                assert!(slot.log().contains(backend), "{}", slot.log());
                assert_eq!(slot.folder.read("project/out"), slot.folder.read("quiet.expected"));
            }
            Err(cause) => {
                let exit = slot.folder.read("boinc_temporary_exit");
                assert!(exit.starts_with("300\n") && exit.contains(cause), "{exit}");
                slot.assert_is_unfinished();
            }
        }
    }
}

#[test]
fn it_makes_the_survey_that_the_header_asks_for() {
    let slot = Slot::new("overflow", None, "");
    let survey = "<survey><min_drift>0</min_drift></survey></workunit_header>";
    slot.folder.write("project/in", slot.folder.read("overflow.wu").replace("</workunit_header>", survey));
    assert_eq!(slot.run_to_end(&mut slot.folder.command("")), 0);
    slot.folder.run("run overflow.wu --survey -o by-flag").exits(0);
    slot.folder.run("compare project/out by-flag").exits(0);
    assert!(!slot.log().contains("result_overflow") && slot.folder.path("boinc_finish_called").exists());
}
