//! The worker's command line. It takes our search options, and the flags of the applications that it
//! replaces.

use std::ffi::OsString;
use std::num::NonZeroUsize;

use clap::Parser;

use crate::cli::search_args::SearchArgs;

/// A flag of the *stock application*, SETI@home's own program. It takes any number of dashes.
struct StockFlag {
    name: &'static str,
    shortest_abbreviation: &'static str,
    /// Our equivalent, if the flag has an effect.
    ours: Option<&'static str>,
}

const STOCK: [StockFlag; 6] = [
    StockFlag { name: "version", shortest_abbreviation: "vers", ours: Some("--version") },
    StockFlag { name: "verbose", shortest_abbreviation: "verb", ours: Some("--verbose") },
    StockFlag { name: "standalone", shortest_abbreviation: "st", ours: Some("--standalone") },
    StockFlag { name: "nographics", shortest_abbreviation: "nog", ours: None },
    StockFlag { name: "notranspose", shortest_abbreviation: "not", ours: None },
    StockFlag { name: "default_functions", shortest_abbreviation: "def", ours: None },
];

/// The tuning flags of the old OpenCL application, by how many values they take.
const TUNING: [(usize, &str); 3] = [
    (
        0,
        "hp high_perf low_perf high_prec_timer cpu_lock no_cpu_lock gpu_lock use_sleep no_use_sleep \
         no_caching no_defaults_scaling",
    ),
    (
        1,
        "sbs tt period_iterations_num spike_fft_thresh pref_wg_size pref_wg_num_per_cu instances_per_device \
         total_GPU_instances_num cpu_lock_fixed_cpu use_sleep_ex sleep_quantum sleep_margin oclfft_tune_gr \
         oclfft_tune_lr oclfft_tune_wg oclfft_tune_ls oclfft_tune_bn oclfft_tune_cw",
    ),
    (4, "tune"),
];

/// Be a BOINC worker: search work_unit.sah into result.sah, in the current folder
#[derive(Parser)]
#[command(name = "multibeam", version, args_override_self = true)]
pub struct Flags {
    /// Log details to stderr.txt
    #[arg(long)]
    pub verbose: bool,
    /// Do not look for a client
    #[arg(long)]
    pub standalone: bool,
    /// The threads that the client has set aside
    #[arg(long, value_name = "N")]
    pub nthreads: Option<NonZeroUsize>,
    /// Search on the Nth GPU, counted from 0; also written -device N
    #[arg(long, value_name = "N")]
    pub gpu: Option<usize>,
    #[command(flatten)]
    pub search: SearchArgs,
    #[arg(skip)]
    ignored: Vec<String>,
}

impl Flags {
    /// Parses the arguments, and ends the process if they are not understood.
    pub fn read(arguments: &[OsString]) -> Self {
        let Translation { ours, ignored } = translate(arguments);
        let command_line = [OsString::from("multibeam")].into_iter().chain(ours);
        Self { ignored, ..Self::parse_from(command_line) }
    }

    pub fn mention_ignored(&self) {
        if !self.ignored.is_empty() {
            log::info!("multibeam tunes itself, and ignores {}", self.ignored.join(" "));
        }
    }
}

/// A command line in our own flags.
struct Translation {
    ours: Vec<OsString>,
    /// The tuning flags that were dropped.
    ignored: Vec<String>,
}

/// Rewrites the older applications' flags as ours.
fn translate(arguments: &[OsString]) -> Translation {
    let mut ours = Vec::new();
    let mut ignored = Vec::new();
    let mut rest = arguments.iter().peekable();
    while let Some(argument) = rest.next() {
        let flag = argument.to_str().filter(|text| text.starts_with('-')).unwrap_or_default();
        let name = flag.trim_start_matches('-');
        let stock = STOCK
            .iter()
            .find(|stock| name.starts_with(stock.shortest_abbreviation) && stock.name.starts_with(name));
        let tuning = TUNING.iter().find(|(_, names)| names.split(' ').any(|known| known == name));
        if let Some(stock) = stock {
            ours.extend(stock.ours.map(OsString::from));
        } else if let Some(&(value_count, _)) = tuning {
            for _ in 0..value_count {
                rest.next();
            }
            ignored.push(flag.to_owned());
        } else if name == "v" {
            let level = rest.peek().and_then(|level| level.to_str()?.parse::<u32>().ok());
            if level.is_some() {
                rest.next();
            }
            // Levels up to 1 were those applications' usual output.
            if level.is_none_or(|level| level > 1) {
                ours.push("--verbose".into());
            }
        } else if flag == "-device" {
            ours.push("--gpu".into());
        } else {
            ours.push(argument.clone());
        }
    }
    Translation { ours, ignored }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_flags_are_translated_or_dropped_with_their_values() {
        let line = "-device 1 ---nog -st -v 0 -tune 1 64 1 4 -sbs 256 -use_sleep --threads 2 -verb --device-memory 9";
        let Translation { ours, ignored } =
            translate(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        assert_eq!(ours.join(" ".as_ref()), "--gpu 1 --standalone --threads 2 --verbose --device-memory 9");
        assert_eq!(ignored, ["-tune", "-sbs", "-use_sleep"]);
    }
}
