//! The options that say where and how any search runs.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::interrupt::Interrupt;
use super::output_check::{self, OutputCheck};
use super::{UsageError, cores, output, values};
use crate::compute::cpu::InstructionSet;
use crate::compute::profile::{Profile, Profiling};
use crate::formats::file;
use crate::{Backend, DeviceChoice, Error, OpenClOptions, Options};

#[derive(Args, Default)]
#[command(next_help_heading = "Search options")]
pub struct BackendArgs {
    /// Where to search
    #[arg(long, value_enum, default_value_t)]
    pub backend: BackendName,
    /// The OpenCL devices, by their numbers in `multibeam devices`, or all GPUs
    #[arg(long, value_name = "N[,N...]|all", value_parser = device_choice)]
    device: Option<DeviceChoice>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Run only on these cores
    #[arg(long, value_name = "0-3,8", value_parser = values::numbers)]
    cpus: Option<values::Numbers>,
    /// Limit the CPU code to this instruction set [default: the widest]
    #[arg(long, value_enum, value_name = "SET", env = "MULTIBEAM_SIMD")]
    simd: Option<SimdName>,
    /// Print the time of each stage; with =FILE, also write a Chrome trace
    #[arg(long, value_name = "FILE", require_equals = true)]
    pub profile: Option<Option<PathBuf>>,
    /// Keep each kernel launch on a device under this many milliseconds [default: 15]
    #[arg(long, value_name = "MS", value_parser = values::milliseconds)]
    max_launch_ms: Option<Duration>,
    /// The most memory to allocate on a device, in MiB [default: 448, or what one pair needs; for tones, up to 60% of it]
    #[arg(long, value_name = "MIB")]
    device_memory: Option<NonZeroUsize>,
    /// Stay within the limits that every OpenCL 1.2 GPU guarantees
    #[arg(long)]
    portable: bool,
    /// Where compiled kernels are kept [default: ~/.cache/multibeam]
    #[arg(long, value_name = "DIR", env = "MULTIBEAM_KERNEL_CACHE")]
    pub kernel_cache: Option<PathBuf>,
    /// Write the source of each kernel that is used
    #[arg(long, value_name = "DIR")]
    dump_kernels: Option<PathBuf>,
    /// Use the kernels in DIR, as dumped and then edited, instead of the built-in ones
    #[arg(long, value_name = "DIR")]
    load_kernels: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum BackendName {
    /// The best GPU, and otherwise the CPU
    #[default]
    Auto,
    /// Our own SIMD code, on all cores
    Cpu,
    /// The best GPU, and otherwise any OpenCL device
    Opencl,
}

#[derive(Clone, Copy, ValueEnum)]
enum SimdName {
    /// x86 with AVX-512. Before Ice Lake only the long transforms use it, and the rest is AVX2
    Avx512,
    /// x86 with AVX2 and FMA
    Avx2,
    /// x86 with SSE4.2
    Sse42,
    /// Every 64-bit Arm processor
    Neon,
    /// Whatever the compiler may assume of the target: SSE2 on x86-64
    Baseline,
}

impl From<SimdName> for InstructionSet {
    fn from(name: SimdName) -> Self {
        match name {
            SimdName::Avx512 => Self::Avx512,
            SimdName::Avx2 => Self::Avx2,
            SimdName::Sse42 => Self::Sse42,
            SimdName::Neon => Self::Neon,
            SimdName::Baseline => Self::Baseline,
        }
    }
}

pub fn device_choice(text: &str) -> Result<DeviceChoice, &'static str> {
    if text == "all" {
        return Ok(DeviceChoice::All);
    }
    values::numbers(text)
        .map(DeviceChoice::Numbered)
        .map_err(|_| "give numbers with commas between them, or \"all\"")
}

impl BackendArgs {
    /// Checks the options, and moves the process to its cores. Call it before any thread starts.
    pub fn apply(&self) -> Result<Options> {
        if let Some(cpus) = &self.cpus {
            cores::restrict_to(cpus)?;
        }
        let on_cpu = self.backend == BackendName::Cpu;
        ensure!(
            !on_cpu || self.device.is_none(),
            UsageError("--device names an OpenCL device, so it cannot go with --backend cpu".into())
        );
        if let Some(folder) = &self.load_kernels {
            ensure!(
                folder.is_dir(),
                UsageError(format!("--load-kernels: {} is not a folder", folder.display()))
            );
        }
        let backend = match self.backend {
            // There are no kernels to dump or load on the CPU.
            BackendName::Auto if self.dump_kernels.is_none() && self.load_kernels.is_none() => Backend::Auto,
            BackendName::Auto | BackendName::Opencl => Backend::OpenCl,
            BackendName::Cpu => Backend::Cpu,
        };
        let profiling = match self.profile {
            None => Profiling::Off,
            Some(None) => Profiling::Totals,
            Some(Some(_)) => Profiling::Trace,
        };
        let opencl = OpenClOptions {
            devices: self.device.clone().unwrap_or(DeviceChoice::Best),
            max_launch_time: self.max_launch_ms.unwrap_or(OpenClOptions::default().max_launch_time),
            max_memory_bytes: self.device_memory.map(|mib| mib.get().saturating_mul(1 << 20)),
            portable: self.portable,
            cache: self.kernel_cache.clone().or_else(default_cache),
            dump_kernels: self.dump_kernels.clone(),
            load_kernels: self.load_kernels.clone(),
        };
        let threads = self.threads;
        let instruction_set = self.simd.map(Into::into);
        Ok(Options {
            backend,
            threads,
            instruction_set,
            profiling,
            opencl,
            temporary_folder: Some(std::env::temp_dir()),
            ..Options::default()
        })
    }

    /// Checks the outputs that these options name. Call it before the command's own outputs are added.
    pub fn check_outputs(&self, check: &mut OutputCheck) -> Result<()> {
        if let Some(folder) = self.dump_kernels.as_ref().filter(|_| self.backend != BackendName::Cpu) {
            output_check::make_folder(folder)?;
            file::check_writable(&folder.join("kernel.cl"))?;
            for path in kernel_files(folder) {
                check.add_output(&path, "a dumped kernel", None)?;
            }
        }
        // These come second, because a kernel that is loaded and dumped in one folder is written as it was.
        if let Some(folder) = &self.load_kernels {
            for path in kernel_files(folder) {
                check.add_input(&path);
            }
        }
        if let Some(path) = self.trace_path() {
            check.add_output(path, "the trace", None)?;
        }
        Ok(())
    }

    /// Writes the trace, if one was asked for.
    pub fn write_trace(&self, profile: &Profile, interrupt: &Interrupt) -> Result<(), Error> {
        let Some(path) = self.trace_path() else { return Ok(()) };
        interrupt.wait_on(&[path], || profile.write_trace(path))
    }

    pub fn trace_path(&self) -> Option<&Path> {
        self.profile.as_ref()?.as_deref()
    }

    /// The same options for another `multibeam` process.
    pub fn to_arguments(&self) -> Vec<OsString> {
        let number = |number: Option<usize>| number.map(|number| OsString::from(number.to_string()));
        let path = |path: &Option<PathBuf>| path.clone().map(OsString::from);
        let devices = self.device.as_ref().map(|choice| match choice {
            DeviceChoice::Numbered(numbers) => output::list(numbers),
            _ => "all".to_owned(),
        });
        let milliseconds = |time: Duration| OsString::from((time.as_secs_f64() * 1e3).to_string());
        // Each flag is passed if it has a value, which may be empty.
        let flags = [
            ("--backend=", value_name(self.backend)),
            ("--device=", devices.map(OsString::from)),
            ("--max-launch-ms=", self.max_launch_ms.map(milliseconds)),
            ("--device-memory=", number(self.device_memory.map(NonZeroUsize::get))),
            ("--simd=", self.simd.and_then(value_name)),
            ("--cpus=", self.cpus.as_ref().map(|cores| output::list(cores).into())),
            ("--threads=", number(self.threads.map(NonZeroUsize::get))),
            ("--profile=", self.trace_path().map(OsString::from)),
            ("--kernel-cache=", path(&self.kernel_cache)),
            ("--dump-kernels=", path(&self.dump_kernels)),
            ("--load-kernels=", path(&self.load_kernels)),
            ("--profile", (self.profile == Some(None)).then(OsString::new)),
            ("--portable", self.portable.then(OsString::new)),
        ];
        let with_value =
            |(flag, value): (&str, Option<OsString>)| Some(OsString::from_iter([flag.into(), value?]));
        flags.into_iter().filter_map(with_value).collect()
    }
}

/// What the user types for one of a flag's values.
fn value_name(value: impl ValueEnum) -> Option<OsString> {
    Some(value.to_possible_value()?.get_name().into())
}

/// The `.cl` files in a folder. There are none if it cannot be read.
fn kernel_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "cl"))
}

fn default_cache() -> Option<PathBuf> {
    let variable = if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" };
    let configured = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let caches = match configured {
        Some(folder) => folder,
        None => env::home_dir()?.join(".cache"),
    };
    Some(caches.join("multibeam"))
}
