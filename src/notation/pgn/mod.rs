//! PGN: an incremental reader that checks every move, and a writer of export format.
//!
//! ```
//! use chess_rules::notation::pgn::Reader;
//!
//! let mut reader = Reader::new();
//! reader.push(b"1. e4 e5\n2. Ke3 *");
//! reader.finish();
//! let fault = reader.next_game().unwrap().error.unwrap();
//! assert_eq!((fault.line, fault.column, fault.ply), (2, 4, 3));
//! ```

mod comment;
mod game_builder;
mod lexer;
mod movetext;
mod reader;
mod report;
mod source;
mod symbol;
mod tag_pair;
mod tags;
mod writer;

pub use reader::Reader;
pub use report::{Fault, Report};
pub use tags::Tags;
pub use writer::write_game;

#[cfg(feature = "cli")]
pub(crate) use writer::write_main_line;
#[cfg(feature = "server")]
pub(crate) use writer::{Extras, is_derived_name, is_free_name, write_game_with};
