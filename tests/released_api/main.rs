//! A program written against the released Rust API. The check is that it compiles.

#[allow(unused, deprecated, unreachable_patterns, clippy::all, reason = "it is generated, and never runs")]
mod frozen;

fn main() {}
