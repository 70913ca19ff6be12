//! Everything that changes a game, from judging a request to its commit. Start at `apply.rs`.

pub(super) mod apply;
pub(super) mod check_in;
pub(super) mod commit;
pub(super) mod import;
pub(super) mod labels;
pub(super) mod overrule;
pub(super) mod recent;
pub(super) mod referee;
pub(super) mod relay;
pub(super) mod report;
pub(super) mod start;
