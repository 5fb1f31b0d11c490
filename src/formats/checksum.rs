//! Checksums, as stored files hold them.

use sha2::{Digest, Sha256};

/// Two hexadecimal digits for each byte.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A text that tells this content from any other: the first half of its SHA-256.
pub(crate) fn key_of(content: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(content)[..16])
}
