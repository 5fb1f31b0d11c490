//! A mock of a BOINC client's side of a slot.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::process::{Child, Command};
use std::time::Duration;

use crate::support::{Folder, eventually};

const CONTROL: u64 = 0;
pub const STATUS: u64 = 5120;

/// A slot as a client lays it out.
pub struct Slot {
    pub folder: Folder,
    shared: File,
}

/// Ends the process if a test does not.
pub struct Running(pub Child);

impl Slot {
    /// A slot that holds a sample workunit. `init` is added to `init_data.xml`.
    pub fn new(sample: &str, times_longer: Option<u32>, init: &str) -> Self {
        let folder = Folder::with(&[sample]);
        fs::create_dir(folder.path("project")).unwrap();
        match times_longer {
            Some(times) => folder.lengthen(sample, times, "project/in"),
            None => folder.write("project/in", folder.read(&format!("{sample}.wu"))),
        }
        folder.write("work_unit.sah", "<soft_link>project/in</soft_link>\n");
        folder.write("result.sah", "<soft_link>project/out</soft_link>\n");
        folder.write("boinc_mmap_file", [0; 8192]);
        folder.write("init_data.xml", format!("<app_init_data>{init}<shm_key>-1</shm_key></app_init_data>"));
        let shared = File::options().read(true).write(true).open(folder.path("boinc_mmap_file")).unwrap();
        Self { folder, shared }
    }

    /// A slot whose search takes far longer than any test waits.
    pub fn endless(init: &str) -> Self {
        Self::new("quiet", Some(20_000), init)
    }

    pub fn start(&self) -> Running {
        self.start_with(&mut self.folder.command(""))
    }

    pub fn start_with(&self, command: &mut Command) -> Running {
        self.shared.write_all_at(&[0; 8192], 0).unwrap();
        Running(command.spawn().unwrap())
    }

    /// Runs the worker to its end, and reads each status message as a client would. Returns the exit status.
    pub fn run_to_end(&self, command: &mut Command) -> i32 {
        let mut worker = Running(command.spawn().unwrap());
        eventually(|| {
            let ended = worker.0.try_wait().unwrap();
            if ended.is_none() {
                self.receive();
            }
            ended?.code()
        })
    }

    pub fn order(&self, order: &str) {
        self.shared.write_all_at(format!("<{order}/>\0").as_bytes(), CONTROL + 1).unwrap();
        self.shared.write_all_at(&[1], CONTROL).unwrap();
        eventually(|| (self.channel(CONTROL)[0] == 0).then_some(()));
    }

    pub fn channel(&self, offset: u64) -> [u8; 1024] {
        let mut bytes = [0; 1024];
        self.shared.read_exact_at(&mut bytes, offset).unwrap();
        bytes
    }

    pub fn receive(&self) -> Option<[f64; 3]> {
        (self.channel(STATUS)[0] != 0).then(|| {
            let status = self.last_status();
            self.shared.write_all_at(&[0], STATUS).unwrap();
            status
        })
    }

    /// The CPU time, that at the last checkpoint, and the fraction done.
    pub fn last_status(&self) -> [f64; 3] {
        let text = String::from_utf8_lossy(&self.channel(STATUS)).into_owned();
        ["<current_cpu_time>", "<checkpoint_cpu_time>", "<fraction_done>"]
            .map(|tag| text.split_once(tag).unwrap().1.split_once('<').unwrap().0.parse().unwrap())
    }

    pub fn wait_for_progress(&self) -> [f64; 3] {
        eventually(|| self.receive().filter(|[.., fraction]| *fraction > 0.0))
    }

    pub fn log(&self) -> String {
        self.folder.read("stderr.txt")
    }

    pub fn assert_is_unfinished(&self) {
        for name in ["boinc_finish_called", "project/out", "boinc_lockfile"] {
            assert!(!self.folder.path(name).exists(), "{name} exists:\n{}", self.log());
        }
    }
}

impl Running {
    pub fn exits(mut self, status: i32) {
        assert_eq!(eventually(|| self.0.try_wait().unwrap()).code(), Some(status));
    }

    /// Waits until half a second passes in which it does no work.
    pub fn comes_to_rest(&self) {
        eventually(|| {
            let before = self.cpu_ticks();
            std::thread::sleep(Duration::from_millis(500));
            (self.cpu_ticks() == before).then_some(())
        });
    }

    fn cpu_ticks(&self) -> u64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id())).unwrap();
        stat.rsplit_once(") ")
            .unwrap()
            .1
            .split(' ')
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap())
            .sum()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
