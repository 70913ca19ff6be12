//! Text to values and back: FEN, UCI, SAN, PGN and the console diagram.
//!
//! Readers are lenient where a text has one meaning and refuse where it has two. Writers always
//! give the canonical form.
//!
//! ```
//! use chess_rules::engine::Ruleset;
//! use chess_rules::notation::{fen, parse_fen, parse_move, san, uci};
//!
//! let mut position = parse_fen(Ruleset::Standard, "4k3/8/8/8/8/8/8/4K2R w K")?;
//! let castling = parse_move(&position, "0-0")?;
//! assert_eq!(san(&position, castling), "O-O");
//! assert_eq!(uci(position.ruleset(), castling), "e1g1");
//! position.play(castling);
//! assert_eq!(fen(&position), "4k3/8/8/8/8/8/8/5RK1 b - - 1 1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod diagram;
mod explain;
mod fen_error;
mod fen_extras;
mod fen_reader;
mod fen_writer;
mod move_reader;
mod move_resolver;
mod move_text;
mod move_writer;
pub mod pgn;

pub use diagram::diagram;
pub use fen_error::FenError;
pub use fen_reader::{parse_board, parse_fen};
pub use fen_writer::fen;
pub use move_resolver::parse_move;
pub use move_writer::{san, uci};

#[cfg(feature = "server")]
pub(crate) use {
    fen_error::FenErrorKind,
    fen_reader::parse_own_fen,
    move_text::MoveText,
    move_writer::{append_uci, san_and_check},
};

/// The most plies in a game. The longest legal standard game has 17,697.
pub(crate) const MAX_PLIES: usize = 20_000;
