//! The `multibeam` command.

fn main() -> std::process::ExitCode {
    multibeam::cli::main()
}
