//! Builds kernels, once for each process, and keeps their binaries on disk for the next.

use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use flate2::Crc;
use opencl3::context::Context;
use opencl3::program::Program;

use super::source::Source;
use super::{DeviceInfo, OpenClOptions};
use crate::error::Error;
use crate::file;

const BUILD_OPTIONS: &str = "-cl-std=CL1.2 -cl-mad-enable -cl-denorms-are-zero -w";

/// A kernel that is ready to be launched.
pub(super) struct Built {
    pub name: &'static str,
    pub threads: usize,
    pub program: Program,
}

pub(super) struct Compiler {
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
        self.program(context, "probe", text).is_ok()
    }

    pub fn build(&self, context: &Context, source: &Source) -> Result<Arc<Built>, Error> {
        let built = || self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = built().get(&source.text) {
            return Ok(Arc::clone(kernel));
        }
        let program = self
            .program(context, &source.label, &self.final_text(source)?)
            .map_err(|log| Error::Device(format!("the kernel {} did not build: {log}", source.label)))?;
        let kernel = Arc::new(Built { name: source.name, threads: source.threads, program });
        built().insert(source.text.clone(), Arc::clone(&kernel));
        Ok(kernel)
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
            store(&folder.join(&name), text.as_bytes())?;
        }
        Ok(text)
    }

    fn program(&self, context: &Context, label: &str, text: &str) -> Result<Program, String> {
        let key = format!("{}{text}", self.target);
        let entry = self.options.cache.as_ref().map(|folder| Entry::new(folder, label, &key));
        let binary = entry.as_ref().and_then(Entry::read);
        let from_binary =
            |binary: Vec<u8>| Program::create_and_build_from_binary(context, &[&binary], BUILD_OPTIONS).ok();
        if let Some(program) = binary.and_then(from_binary) {
            return Ok(program);
        }
        let start = Instant::now();
        let program = Program::create_and_build_from_source(context, text, BUILD_OPTIONS)?;
        log::debug!("compiled {label} in {:.2?}", start.elapsed());
        if let Some(entry) = entry
            && let Some(binary) = program.get_binaries().unwrap_or_default().first()
            && let Err(error) = entry.write(binary)
        {
            log::debug!("{label} is not cached: {error}");
        }
        Ok(program)
    }
}

/// A cache file: a CRC-32 of the binary, the whole key, then the binary. Drivers crash on damaged
/// binaries, so none reaches them unchecked.
struct Entry<'a> {
    path: PathBuf,
    key: &'a str,
}

impl<'a> Entry<'a> {
    fn new(folder: &Path, label: &str, key: &'a str) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        Self { path: folder.join(format!("{label}-{:016x}.bin", hasher.finish())), key }
    }

    fn read(&self) -> Option<Vec<u8>> {
        let content = fs::read(&self.path).ok()?;
        let (stored, rest) = content.split_first_chunk()?;
        let binary = rest.strip_prefix(self.key.as_bytes())?;
        (*stored == checksum(binary)).then(|| binary.to_vec())
    }

    fn write(&self, binary: &[u8]) -> Result<(), Error> {
        store(&self.path, &[&checksum(binary), self.key.as_bytes(), binary].concat())
    }
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

fn store(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(|source| Error::Write { path: folder.to_owned(), source })?;
    file::replace(path, content)
}
