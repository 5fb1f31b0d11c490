//! Writes the man pages and shell completions under a folder such as `/usr/share`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_complete::Shell;

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "multibeam"),
    (Shell::Fish, "fish/vendor_completions.d", "multibeam.fish"),
    (Shell::Zsh, "zsh/vendor-completions", "_multibeam"),
];

fn main() -> Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).context("name the folder")?);
    let folder = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(multibeam::cli::definition(), folder("man/man1")?)?;
    for (shell, place, name) in COMPLETIONS {
        let mut file = fs::File::create(folder(place)?.join(name))?;
        clap_complete::generate(shell, &mut multibeam::cli::definition(), "multibeam", &mut file);
    }
    Ok(())
}
