//! Builds kernels, once for each process, and keeps their binaries on disk for the next.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use opencl3::context::Context;
use opencl3::program::Program;

use super::cache::Entry;
use super::{DeviceInfo, OpenClOptions};
use crate::compute::threads::lock;
use crate::error::Error;
use crate::formats::file;
use crate::v8::screen::opencl::source::Source;

const BUILD_OPTIONS: &str = "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w";

/// A kernel that is ready to be launched.
pub(crate) struct Built {
    pub name: &'static str,
    pub threads: usize,
    pub program: Program,
    /// Whether it has passed the known-answer test.
    proven: AtomicBool,
    entry: Option<Entry>,
}

impl Built {
    pub fn is_proven(&self) -> bool {
        self.proven.load(Ordering::Relaxed)
    }

    pub fn mark_proven(&self) {
        if !self.proven.swap(true, Ordering::Relaxed) {
            self.entry.iter().for_each(Entry::mark_proven);
        }
    }
}

pub(crate) struct Compiler {
    /// Everything but the source that a binary depends on.
    target: String,
    options: OpenClOptions,
    built: Mutex<HashMap<String, Arc<Built>>>,
}

impl Compiler {
    pub fn new(info: &DeviceInfo, options: &OpenClOptions) -> Self {
        let target = format!("{}\n{}\n{}\n{BUILD_OPTIONS}\n", info.platform, info.name, info.driver);
        Self { target, options: options.clone(), built: Mutex::default() }
    }

    pub fn builds(&self, context: &Context, text: &str) -> bool {
        program(context, "probe", text, self.entry("probe", text).as_ref()).is_ok()
    }

    pub fn build(&self, context: &Context, source: &Source) -> Result<Arc<Built>, Error> {
        if let Some(kernel) = lock(&self.built).get(&source.text) {
            return Ok(Arc::clone(kernel));
        }
        let text = self.final_text(source)?;
        let entry = self.entry(&source.label, &text);
        let program = program(context, &source.label, &text, entry.as_ref())
            .map_err(|log| Error::Device(format!("the kernel {} did not build: {log}", source.label)))?;
        let proven = entry.as_ref().is_some_and(Entry::is_proven).into();
        let kernel = Arc::new(Built { name: source.name, threads: source.threads, program, proven, entry });
        lock(&self.built).insert(source.text.clone(), Arc::clone(&kernel));
        Ok(kernel)
    }

    /// Drops every kernel that has been built, from memory and from the cache.
    pub fn forget(&self) {
        lock(&self.built).drain().for_each(|(_, kernel)| kernel.entry.iter().for_each(Entry::remove));
    }

    fn entry(&self, label: &str, text: &str) -> Option<Entry> {
        Some(Entry::new(self.options.cache.as_ref()?, label, &format!("{}{text}", self.target)))
    }

    /// The source, or the user's edit of it. Either is dumped if that was asked for.
    fn final_text(&self, source: &Source) -> Result<String, Error> {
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

fn program(context: &Context, label: &str, text: &str, entry: Option<&Entry>) -> Result<Program, String> {
    let from_binary =
        |binary: Vec<u8>| Program::create_and_build_from_binary(context, &[&binary], BUILD_OPTIONS).ok();
    if let Some(program) = entry.and_then(Entry::read).and_then(from_binary) {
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
