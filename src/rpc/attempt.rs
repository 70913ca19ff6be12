//! What a request for a change asks for. `games/attempt.rs` reads it from each kind of request.

use std::sync::{Arc, OnceLock};

use crate::engine::Color;

#[derive(Default)]
pub(crate) struct Attempt {
    /// `None` if no game could have the id that was sent.
    pub(super) game_id: Option<String>,
    pub(super) player: Option<Color>,
    pub(super) expected_revision: i32,
    pub(super) text: String,
}

/// Whoever reads a call's request puts what it asks for here.
pub(crate) type AttemptSlot = Arc<OnceLock<Attempt>>;
