//! Compiled kernels on disk. Many processes may share the folder, and none depends on it.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::formats::file;

/// One kernel for one device and driver.
///
/// Its `.bin` file holds a SHA-256 of the key and the binary, then the binary. Drivers crash on damaged
/// binaries, so none reaches them unchecked. An empty `.passed` file beside it says that it has passed
/// the known-answer test.
pub(crate) struct Entry {
    binary: PathBuf,
    key: Sha256,
}

impl Entry {
    /// `key` is everything that the binary depends on.
    pub fn new(folder: &Path, label: &str, key: &str) -> Self {
        let key = Sha256::new_with_prefix(key);
        let name = format!("{label}-{:.32x}.bin", key.clone().finalize());
        Self { binary: folder.join(name), key }
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        let content = fs::read(&self.binary).ok()?;
        let (stored, binary) = content.split_first_chunk()?;
        (*stored == self.checksum(binary)).then(|| binary.to_vec())
    }

    pub fn write(&self, binary: &[u8]) {
        self.remove();
        store(&self.binary, &[&self.checksum(binary), binary].concat());
    }

    pub fn is_proven(&self) -> bool {
        self.proof().exists()
    }

    pub fn mark_proven(&self) {
        store(&self.proof(), &[]);
    }

    pub fn remove(&self) {
        for path in [&self.proof(), &self.binary] {
            // It may never have been written.
            fs::remove_file(path).ok();
        }
    }

    fn proof(&self) -> PathBuf {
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
