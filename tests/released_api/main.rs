//! A program written against each released Rust API. The check is that they compile.
//!
//! `frozen` is the latest release's, and each earlier one is named after its commit.

#[allow(unused, deprecated, unreachable_patterns, clippy::all, reason = "it is generated, and never runs")]
mod frozen;
#[allow(unused, deprecated, unreachable_patterns, clippy::all, reason = "it is generated, and never runs")]
mod frozen_40af558;

fn main() {}
