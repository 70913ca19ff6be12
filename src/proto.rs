//! The messages and gRPC stubs of `chessrules.v1`, generated from `proto/`.
//!
//! The schema grows: build messages with `..Default::default()`, and match enums with a `_` arm.
#![allow(missing_docs)]

include!(concat!(env!("OUT_DIR"), "/chessrules.v1.rs"));
include!(concat!(env!("OUT_DIR"), "/servers/chessrules.v1.rs"));

/// The schema with its imports and comments, as an encoded `FileDescriptorSet`.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.binpb"));
