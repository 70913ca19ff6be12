//! The commands that run once and exit, a file for each family.

pub(super) mod cleaning;
pub(super) mod cursor_file;
pub(super) mod export;
pub(super) mod feed;
pub(super) mod games;
pub(super) mod import;
pub(super) mod offers;
pub(super) mod pgn;
pub(super) mod refusals;
pub(super) mod relay;
pub(super) mod rules;
pub(super) mod stone;
pub(super) mod timeline;
