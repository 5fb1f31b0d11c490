//! Builds kernels, once for each process, and keeps their binaries on disk for later processes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use opencl3::context::Context;
use opencl3::program::Program;

use super::cache::CacheEntry;
use super::discovery::DeviceInfo;
use super::options::OpenClOptions;
use super::source::KernelSource;
use crate::compute::threads::lock;
use crate::error::Error;
use crate::formats::file;

const BUILD_OPTIONS: &str = "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w";

/// A kernel that is ready to be launched.
pub(crate) struct CompiledKernel {
    pub name: &'static str,
    pub(super) label: String,
    /// The work-items in each of its work-groups.
    pub threads: usize,
    pub(super) program: Program,
    passed: AtomicBool,
    entry: Option<CacheEntry>,
}

impl CompiledKernel {
    /// Whether the kernel has passed the known-answer test, in this process or in an earlier one.
    pub fn has_passed(&self) -> bool {
        self.passed.load(Ordering::Relaxed)
    }

    pub fn mark_passed(&self) {
        let had_passed = self.passed.swap(true, Ordering::Relaxed);
        if !had_passed && let Some(entry) = &self.entry {
            entry.mark_passed();
        }
    }
}

/// Builds the kernels of one device.
pub(super) struct Compiler {
    /// Everything but the source that a binary depends on.
    target: String,
    options: OpenClOptions,
    /// The kernels that have been built, by their names and source text. One source may hold several.
    built: Mutex<HashMap<(&'static str, String), Arc<CompiledKernel>>>,
}

impl Compiler {
    pub fn new(info: &DeviceInfo, options: &OpenClOptions) -> Self {
        let target = format!("{}\n{}\n{}\n{BUILD_OPTIONS}\n", info.platform, info.name, info.driver);
        Self { target, options: options.clone(), built: Mutex::default() }
    }

    /// Whether the device's compiler accepts this source.
    pub fn accepts(&self, context: &Context, text: &str) -> bool {
        load_or_compile(context, "probe", text, self.entry("probe", text).as_ref()).is_ok()
    }

    pub fn build(&self, context: &Context, source: &KernelSource) -> Result<Arc<CompiledKernel>, Error> {
        let key = (source.name, source.text.clone());
        if let Some(kernel) = lock(&self.built).get(&key) {
            return Ok(Arc::clone(kernel));
        }
        let text = self.final_text(source)?;
        let entry = self.entry(&source.label, &text);
        let program = load_or_compile(context, &source.label, &text, entry.as_ref())
            .map_err(|log| Error::Device(format!("the kernel {} did not build: {log}", source.label)))?;
        let passed = entry.as_ref().is_some_and(CacheEntry::has_passed).into();
        let kernel = Arc::new(CompiledKernel {
            name: source.name,
            label: source.label.clone(),
            threads: source.threads,
            program,
            passed,
            entry,
        });
        lock(&self.built).insert(key, Arc::clone(&kernel));
        Ok(kernel)
    }

    /// Drops every kernel that has been built, from memory and from the cache.
    pub fn forget(&self) {
        for (_, kernel) in lock(&self.built).drain() {
            if let Some(entry) = &kernel.entry {
                entry.remove();
            }
        }
    }

    fn entry(&self, label: &str, text: &str) -> Option<CacheEntry> {
        Some(CacheEntry::new(self.options.cache.as_ref()?, label, &format!("{}{text}", self.target)))
    }

    /// The text to compile: the user's edited copy if there is one, and otherwise the built-in source. It is
    /// also dumped if the options ask for that.
    fn final_text(&self, source: &KernelSource) -> Result<String, Error> {
        let name = format!("{}.cl", source.label);
        let edited =
            self.options.load_kernels.as_ref().map(|folder| folder.join(&name)).filter(|path| path.exists());
        let text = match edited {
            Some(path) => String::from_utf8_lossy(&file::read(&path)?).into_owned(),
            None => source.text.clone(),
        };
        if let Some(folder) = &self.options.dump_kernels {
            file::replace_in_new_folder(&folder.join(&name), text.as_bytes())?;
        }
        Ok(text)
    }
}

/// Loads a program from the cache, or else compiles and caches it. An error is the compiler's log.
fn load_or_compile(
    context: &Context,
    label: &str,
    text: &str,
    entry: Option<&CacheEntry>,
) -> Result<Program, String> {
    let from_binary =
        |binary: Vec<u8>| Program::create_and_build_from_binary(context, &[&binary], BUILD_OPTIONS).ok();
    if let Some(program) = entry.and_then(CacheEntry::read).and_then(from_binary) {
        return Ok(program);
    }
    let start = Instant::now();
    let program = Program::create_and_build_from_source(context, text, BUILD_OPTIONS)?;
    log::debug!("compiled {label} in {:.2?}", start.elapsed());
    if let Some(entry) = entry
        && let Some(binary) = program.get_binaries().unwrap_or_default().first()
    {
        entry.write(binary);
    }
    Ok(program)
}
