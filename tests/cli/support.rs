//! What the tests share.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

/// An empty folder to run commands in.
pub struct Folder(TempDir);

/// The exit status and output of a command that has run.
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    /// A folder with copies of these samples, and of their results as `NAME.expected`.
    pub fn with(samples: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for name in samples {
            let sample = in_repository("workunits").join(name);
            fs::copy(sample.with_extension("wu"), folder.path(&format!("{name}.wu"))).unwrap();
            fs::copy(sample.with_extension("result"), folder.path(&format!("{name}.expected"))).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// The name and content of every regular file, hidden ones too.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.is_file()).map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    /// Runs a shell script, in which `$0` is `multibeam`.
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(
            Command::new("sh")
                .args(["-c", script, env!("CARGO_BIN_EXE_multibeam")])
                .current_dir(self.0.path()),
        )
    }

    /// The rows of a query on an SQLite file, as Python's own copy of SQLite reads them.
    #[track_caller]
    pub fn query(&self, file: &str, query: &str) -> Value {
        let script = "import json, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
print(json.dumps(database.execute(sys.argv[2]).fetchall(), default=list))";
        Ran::of(Command::new("python3").args(["-c", script, file, query]).current_dir(self.0.path()))
            .exits(0)
            .json()
    }

    /// `multibeam` with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_multibeam"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("MULTIBEAM_KERNEL_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernels"));
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Like [`Self::command`], but OpenCL devices pose as GPUs, and have the fault that the environment
    /// variables in `fault` describe. See `faulty_opencl.c`.
    pub fn command_on_gpu(&self, arguments: &str, fault: &str) -> Command {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        let library = LIBRARY.get_or_init(|| {
            let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("faulty_opencl.so");
            let mut compiler = Command::new("cc");
            compiler.arg(in_repository("tests/cli/faulty_opencl.c")).arg("-o").arg(&library);
            Ran::of(
                compiler.args("-Wall -Werror -shared -fPIC -Wl,--no-as-needed -l:libOpenCL.so.1".split(' ')),
            )
            .exits(0);
            library
        });
        let mut command = self.command(arguments);
        command.env("OPENCL_DYLIB_PATH", library);
        command.envs(fault.split_whitespace().map(|setting| setting.split_once('=').unwrap()));
        command
    }

    /// Writes the workunit `name`: a copy of a sample with `times` as many chirp rates, so that its search
    /// takes longer.
    pub fn lengthen(&self, sample: &str, times: u32, name: &str) {
        let resolution = (0.1665 / f64::from(times)).to_string();
        let text = with_field(&self.read(&format!("{sample}.wu")), "chirp_resolution", &resolution);
        self.write(name, with_field(&text, "max_signals", "100000"));
    }

    /// Runs as on a machine with no OpenCL driver.
    pub fn run_without_driver(&self, arguments: &str) -> Ran {
        fs::create_dir_all(self.path("no-vendors")).unwrap();
        Ran::of(
            self.command(arguments)
                .env("OCL_ICD_VENDORS", self.path("no-vendors"))
                .env_remove("OCL_ICD_FILENAMES"),
        )
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output holds this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in:\n{}", self.stdout);
        self
    }

    /// Asserts that standard error holds this text.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Polls until there is a value. The limit only keeps a broken program from hanging the tests.
#[track_caller]
pub fn eventually<T>(mut value: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = value() {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(900), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The pair that a checkpoint would be resumed from, or 0 if there is none.
pub fn pairs_saved(checkpoint: &Path) -> u64 {
    let Ok(text) = fs::read_to_string(checkpoint) else { return 0 };
    serde_json::from_str::<Value>(text.lines().last().unwrap()).unwrap()["pairs_done"].as_u64().unwrap()
}

/// The text with the content of its first `<name>` element replaced.
pub fn with_field(text: &str, name: &str, value: &str) -> String {
    let (before, rest) = text.split_once(&format!("<{name}>")).unwrap();
    let (_, after) = rest.split_once(&format!("</{name}>")).unwrap();
    format!("{before}<{name}>{value}</{name}>{after}")
}

/// The folder of workunits with reference results, if the environment names one.
pub fn corpus() -> Option<PathBuf> {
    env::var_os("MULTIBEAM_CORPUS").map(PathBuf::from)
}

/// Whether there is an OpenCL device. A run with the corpus is a full one, and fails without.
pub fn has_opencl() -> bool {
    let devices = Folder::with(&[]).run("devices --json").exits(0).json();
    let Some(cause) = devices["problem"].as_str() else {
        compile_common_kernels();
        return true;
    };
    assert!(corpus().is_none(), "{cause}");
    skip(cause);
    false
}

/// Fills the caches with the kernels that most tests need. PoCL takes half a minute to compile them, and each
/// test that started meanwhile would compile them again.
fn compile_common_kernels() {
    static COMPILED: Once = Once::new();
    COMPILED.call_once(|| {
        // A failure is left for the tests to report.
        Folder::with(&["quiet"]).run("run quiet.wu --backend opencl");
    });
}

/// Prints that a test is skipped. It bypasses the test harness, which would hide the output of a test that
/// passes.
pub fn skip(cause: &str) {
    let line = format!("SKIPPED {}: {cause}\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Whether the slow tests that repeat one check many times are to repeat it less.
pub fn is_quick_run() -> bool {
    env::var_os("MULTIBEAM_QUICK").is_some()
}
