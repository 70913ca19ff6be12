//! What a game is: one revision of it, the change that made that, what can be asked of it, its offers and its moves. Start at `snapshot.rs`.

pub(super) mod change;
pub(super) mod main_line;
pub(super) mod offers;
pub(super) mod repetition_window;
pub(super) mod request;
pub(super) mod seats;
pub(super) mod snapshot;
pub(super) mod stored;
