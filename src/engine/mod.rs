//! The rules of chess: positions, legality, outcomes, helpmates, the score and two puzzles.
//!
//! Nothing here reads or writes FEN, SAN or PGN; [`notation`](crate::notation) does.
//!
//! ```
//! use chess_rules::engine::{Position, Reason, Ruleset, Square};
//!
//! let square = |name| Square::from_name(name).unwrap();
//! let position = Position::initial(Ruleset::Standard);
//! let refusal = position.judge(square("a1"), square("a5"), None).unwrap_err();
//! assert_eq!(refusal.reason, Reason::PathBlocked);
//! assert_eq!(refusal.squares.first(), Some(square("a2")));
//! ```

mod attacks;
mod bitboard;
mod board;
mod castling;
mod check;
mod chess960;
mod game;
mod generate;
mod helpmate;
mod judge;
mod key;
mod material;
mod moves;
mod outcome;
mod piece;
mod play;
mod position;
mod puzzles;
mod rejection;
mod rules;
mod ruleset;
mod setup;
mod sink;
mod square;
mod variants;
mod wing;

pub use bitboard::Bitboard;
pub use board::Board;
pub use game::Game;
pub use helpmate::{Helpmate, HelpmateSearch};
pub use moves::Move;
pub use outcome::{Ending, GameResult, Outcome};
pub use piece::{Color, Piece, Role};
pub use position::Position;
pub use puzzles::{KingAndStone, Step};
pub(crate) use rejection::Exposure;
pub use rejection::{Reason, Rejection};
pub use ruleset::Ruleset;
pub use square::Square;
pub use wing::{Castling, Wing};

pub(crate) use attacks::{between, reach};
#[cfg(feature = "server")]
pub(crate) use chess960::CHESS960_SETUPS;
#[cfg(feature = "server")]
pub(crate) use helpmate::{Glance, glance};
pub(crate) use judge::Promotion;
pub(crate) use rules::{Repetition, Rules};
pub(crate) use setup::{CastlingClaim, SetupError, UncheckedPosition};
pub(crate) use variants::CHECKS_TO_WIN;
