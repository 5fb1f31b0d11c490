//! Compiled kernels on disk. Many processes may share the folder, and all of them work without it.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::formats::file;

/// The files of one kernel, for one device and driver.
///
/// Its `.bin` file holds a SHA-256 of the key and the binary, then the binary. Drivers crash on damaged
/// binaries, so none reaches them unchecked. An empty `.passed` file beside it says that the kernel has
/// passed the known-answer test, in which its output on fixed data is compared with the host's.
pub(super) struct CacheEntry {
    binary: PathBuf,
    key: Sha256,
}

impl CacheEntry {
    /// `key` is everything that the binary depends on.
    pub fn new(folder: &Path, label: &str, key: &str) -> Self {
        let key = Sha256::new_with_prefix(key);
        let name = format!("{label}-{:.32x}.bin", key.clone().finalize());
        Self { binary: folder.join(name), key }
    }

    /// Returns the binary, or `None` if it is missing or damaged.
    pub fn read(&self) -> Option<Vec<u8>> {
        let content = fs::read(&self.binary).ok()?;
        let (stored, binary) = content.split_first_chunk()?;
        (*stored == self.checksum(binary)).then(|| binary.to_vec())
    }

    pub fn write(&self, binary: &[u8]) {
        self.remove();
        store(&self.binary, &[&self.checksum(binary), binary].concat());
    }

    pub fn has_passed(&self) -> bool {
        self.pass_marker().exists()
    }

    pub fn mark_passed(&self) {
        store(&self.pass_marker(), &[]);
    }

    pub fn remove(&self) {
        for path in [&self.pass_marker(), &self.binary] {
            // The file may never have been written.
            fs::remove_file(path).ok();
        }
    }

    fn pass_marker(&self) -> PathBuf {
        self.binary.with_extension("passed")
    }

    fn checksum(&self, binary: &[u8]) -> [u8; 32] {
        self.key.clone().chain_update(binary).finalize().into()
    }
}

fn store(path: &Path, content: &[u8]) {
    if let Err(error) = file::replace_in_new_folder(path, content) {
        log::debug!("not cached: {error}");
    }
}
