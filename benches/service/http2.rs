//! The little of HTTP/2 that the load generator and the feed's reader need.

use bytes::{BufMut, BytesMut};

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PING: u8 = 6;
pub const WINDOW_UPDATE: u8 = 8;
pub const END_STREAM: u8 = 1;
pub const ACK: u8 = 1;
pub const END_HEADERS: u8 = 4;
pub const INITIAL_WINDOW_SIZE: u16 = 4;
pub const DEFAULT_WINDOW: i64 = 65_535;
pub const OUR_WINDOW: u32 = 1 << 30;
pub const FRAME_BYTES: usize = 16_384;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Grpc,
    GzippedGrpc,
    /// Connect's unary form, with no frames.
    Json,
}

pub fn put_frame(out: &mut BytesMut, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    out.put_uint(payload.len() as u64, 3);
    out.put_slice(&[kind, flags]);
    out.put_u32(stream);
    out.put_slice(payload);
}

/// What a client sends first. It opens both of its windows wide.
pub fn preface() -> BytesMut {
    let mut out = BytesMut::from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    put_frame(&mut out, SETTINGS, 0, 0, &[&INITIAL_WINDOW_SIZE.to_be_bytes()[..], &OUR_WINDOW.to_be_bytes()].concat());
    put_frame(&mut out, WINDOW_UPDATE, 0, 0, &OUR_WINDOW.to_be_bytes());
    out
}

/// The headers of a connection's first call.
pub fn header_block(method: &str, content: Content) -> Vec<u8> {
    // HPACK: POST and http from the static table, then four fields that enter the dynamic one.
    let mut header_block = vec![0x83, 0x86];
    let path = format!("/chessrules.v1.{method}");
    for (name, value) in [
        (":path", path.as_str()),
        (":authority", "localhost"),
        ("content-type", if content == Content::Json { "application/json" } else { "application/grpc" }),
        if content == Content::GzippedGrpc { ("grpc-encoding", "gzip") } else { ("te", "trailers") },
    ] {
        header_block
            .extend([&[0x40, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat());
    }
    header_block
}

/// Adds a header that enters no table, as a proxy would send it for many different callers.
pub fn add_authorization(header_block: &mut Vec<u8>, bearer: &str) {
    // HPACK: a literal whose name is entry 23 of the static table. A length of 127 or more goes on as a varint.
    let length = "Bearer ".len() + bearer.len();
    header_block.extend([0x0f, 23 - 0x0f, length.min(127) as u8]);
    if let Some(rest) = length.checked_sub(127) {
        prost::encoding::encode_varint(rest as u64, header_block);
    }
    header_block.extend(b"Bearer ");
    header_block.extend(bearer.as_bytes());
}
