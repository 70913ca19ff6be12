//! The five bytes that gRPC and Connect's streams put before each message: a flag, and then the message's length.

pub(in crate::server) const PREFIX_BYTES: usize = 5;

pub(in crate::server) const PLAIN: u8 = 0;
pub(super) const COMPRESSED: u8 = 1;
/// Marks the last message of a Connect stream, which says how the call ended.
pub(in crate::server) const END_OF_STREAM: u8 = 2;

pub(in crate::server) fn prefix(flag: u8, message_bytes: usize) -> [u8; PREFIX_BYTES] {
    let [a, b, c, d] = (message_bytes as u32).to_be_bytes();
    [flag, a, b, c, d]
}

/// `envelope` is the room for a prefix, and then the message.
pub(in crate::server) fn fill_in_prefix(flag: u8, envelope: &mut [u8]) {
    if let Some((room, message)) = envelope.split_first_chunk_mut() {
        *room = prefix(flag, message.len());
    }
}

/// The flag and the message's length.
pub(super) fn read_prefix(bytes: &[u8]) -> Option<(u8, usize)> {
    let [flag, length @ ..] = *bytes.first_chunk::<PREFIX_BYTES>()?;
    Some((flag, u32::from_be_bytes(length) as usize))
}
