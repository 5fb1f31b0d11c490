//! Messages to and from the client, through shared memory.

use std::sync::atomic::{AtomicU8, Ordering};

use super::init_data::InitData;
use super::os;

const CHANNEL_BYTES: usize = 1024;
const SEGMENT_BYTES: usize = 8 * CHANNEL_BYTES;

/// The memory that is shared with the client: eight channels, each a flag that is set while a message
/// is unread, then the message and a NUL. It stays mapped until the process ends.
pub struct Channels(&'static [AtomicU8; SEGMENT_BYTES]);

impl Channels {
    pub fn attach(init: &InitData) -> Option<Self> {
        let address = os::map_shared(init, SEGMENT_BYTES)?;
        // SAFETY: the mapping is that long and never undone, and atomics allow the client's writes.
        Some(Self(unsafe { address.cast().as_ref() }))
    }

    /// Takes the unread message from a channel, if there is one.
    pub fn receive(&self, channel: usize) -> Option<String> {
        let (flag, text) = self.channel(channel);
        (flag.load(Ordering::Acquire) != 0).then(|| {
            let bytes = text.iter().map(|byte| byte.load(Ordering::Relaxed)).take_while(|&byte| byte != 0);
            let message = bytes.map(char::from).collect();
            flag.store(0, Ordering::Release);
            message
        })
    }

    pub fn is_unread(&self, channel: usize) -> bool {
        self.channel(channel).0.load(Ordering::Acquire) != 0
    }

    /// Puts a message in a channel. Returns false, and sends nothing, if the last message is still unread.
    pub fn send(&self, channel: usize, message: &str) -> bool {
        let (flag, text) = self.channel(channel);
        let is_free = flag.load(Ordering::Acquire) == 0;
        if is_free {
            let bytes = message.bytes().take(text.len() - 1).chain([0]);
            text.iter().zip(bytes).for_each(|(cell, byte)| cell.store(byte, Ordering::Relaxed));
            flag.store(1, Ordering::Release);
        }
        is_free
    }

    fn channel(&self, channel: usize) -> (&AtomicU8, &[AtomicU8]) {
        let bytes = &self.0[channel * CHANNEL_BYTES..][..CHANNEL_BYTES];
        (&bytes[0], &bytes[1..])
    }
}
