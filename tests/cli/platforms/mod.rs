//! The binaries for Windows and for Arm, under Wine and qemu. `tools/platforms` builds them and runs these tests.

mod same_results;
mod windows_worker;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use crate::support::{Folder, Ran, in_repository};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Platform {
    Native,
    Windows,
    Arm,
}

/// The folder of the Windows programs, and of Wine's own files.
static WINE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("wine");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(built("x86_64-pc-windows-gnu", "multibeam.exe"), folder.join("multibeam.exe")).unwrap();
    for (source, options) in
        [("process_prng.c", "-shared -o bcryptprimitives.dll"), ("stand_in.c", "-o stand_in.exe")]
    {
        let mut compiler = Command::new("x86_64-w64-mingw32-gcc");
        compiler.arg(in_repository("tests/cli/platforms").join(source)).args(["-Wall", "-Werror"]);
        Ran::of(compiler.args(options.split(' ')).current_dir(&folder)).exits(0);
    }
    // Wine's services would otherwise start with the first program, and hold its output open. They stay for as
    // long as programs keep coming within a minute of each other.
    fs::create_dir_all(folder.join("prefix")).unwrap();
    let mut boot = Command::new("sh");
    boot.args(["-c", "wineserver --persistent=60; wine wineboot --init"]).envs(wine_settings(&folder));
    assert!(boot.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
    folder
});

fn wine_settings(folder: &Path) -> [(&'static str, PathBuf); 3] {
    // The overrides keep it from offering to download .NET and a browser engine.
    [
        ("WINEPREFIX", folder.join("prefix")),
        ("WINEDEBUG", "-all".into()),
        ("WINEDLLOVERRIDES", "mscoree,mshtml=".into()),
    ]
}

fn built(target: &str, name: &str) -> PathBuf {
    let profile = env::var("MULTIBEAM_CROSS_PROFILE").expect("tools/platforms runs these tests");
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(target).join(profile).join(name)
}

/// One of the Windows programs, with these arguments.
fn under_wine(folder: &Folder, program: &str, arguments: &str) -> Command {
    let mut command = Command::new("wine");
    command.arg(WINE.join(program)).args(arguments.split_whitespace()).envs(wine_settings(&WINE));
    command.current_dir(folder.path(""));
    command
}

impl Platform {
    fn command(self, folder: &Folder, arguments: &str) -> Command {
        match self {
            Self::Native => folder.command(arguments),
            Self::Windows => under_wine(folder, "multibeam.exe", arguments),
            Self::Arm => {
                // This is the core of a Raspberry Pi 4.
                let mut command = Command::new("qemu-aarch64");
                command.args(["-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu"]);
                command.arg(built("aarch64-unknown-linux-gnu", "multibeam"));
                command.args(arguments.split_whitespace()).current_dir(folder.path(""));
                command
            }
        }
    }

    #[track_caller]
    fn succeeds(self, folder: &Folder, arguments: &str) -> Ran {
        Ran::of(&mut self.command(folder, arguments)).exits(0)
    }
}
