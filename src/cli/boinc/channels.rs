//! Messages to and from the client, through shared memory.

use std::sync::atomic::{AtomicU8, Ordering};

use super::init_data::InitData;
use super::os;

const CHANNEL_BYTES: usize = 1024;
const SEGMENT_BYTES: usize = 8 * CHANNEL_BYTES;

/// The memory that is shared with the client: eight channels, each a flag that is set while a message
/// is unread, then the message and a NUL. It stays mapped until the process ends.
pub struct Channels(&'static [AtomicU8; SEGMENT_BYTES]);

/// One channel's bytes.
struct Channel<'a> {
    flag: &'a AtomicU8,
    text: &'a [AtomicU8],
}

impl Channels {
    pub fn attach(init: &InitData) -> Option<Self> {
        let address = os::map_shared(init, SEGMENT_BYTES)?;
        // SAFETY: the mapping is that long and never undone, and atomics allow the client's writes.
        Some(Self(unsafe { address.cast().as_ref() }))
    }

    /// Takes the unread message from a channel, if there is one.
    pub fn receive(&self, channel: usize) -> Option<String> {
        let Channel { flag, text } = self.channel(channel);
        if flag.load(Ordering::Acquire) == 0 {
            return None;
        }
        let bytes = text.iter().map(|byte| byte.load(Ordering::Relaxed)).take_while(|&byte| byte != 0);
        let message = bytes.map(char::from).collect();
        flag.store(0, Ordering::Release);
        Some(message)
    }

    pub fn is_unread(&self, channel: usize) -> bool {
        self.channel(channel).flag.load(Ordering::Acquire) != 0
    }

    /// Puts a message in a channel. Returns false, and sends nothing, if the last message is still unread.
    pub fn send(&self, channel: usize, message: &str) -> bool {
        let Channel { flag, text } = self.channel(channel);
        if flag.load(Ordering::Acquire) != 0 {
            return false;
        }
        let bytes = message.bytes().take(text.len() - 1).chain([0]);
        for (cell, byte) in text.iter().zip(bytes) {
            cell.store(byte, Ordering::Relaxed);
        }
        flag.store(1, Ordering::Release);
        true
    }

    fn channel(&self, channel: usize) -> Channel<'_> {
        let bytes = &self.0[channel * CHANNEL_BYTES..][..CHANNEL_BYTES];
        Channel { flag: &bytes[0], text: &bytes[1..] }
    }
}
