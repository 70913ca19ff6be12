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

mod annotations;
mod clock;
mod comment;
mod game_builder;
mod game_start;
mod lexer;
mod main_line_notes;
#[cfg(feature = "cli")]
mod main_line_writer;
mod markup;
mod movetext;
mod numbering;
mod plain_line;
mod prose;
mod reader;
mod report;
mod result;
mod result_check;
mod source;
mod stride;
mod swallowed;
mod symbol;
mod tag_pair;
mod tags;
mod tree;
mod tree_builder;
mod tree_writer;
mod writer;

// Public only so that they can be fuzzed.
#[doc(hidden)]
pub use annotations::{annotations_after_play, annotations_of};
pub use reader::Reader;
pub use report::{Fault, Report};
pub use tags::{SetupFault, Tags, initial_position};
pub use tree::{Node, Tree, TreeError};
pub use tree_writer::write_tree;
pub use writer::write_game;

#[cfg(feature = "cli")]
pub(crate) use main_line_writer::write_main_line;
#[cfg(feature = "server")]
pub(crate) use {
    game_builder::TREE_TOO_LARGE,
    reader::fork::Fork,
    reader::steps::{SLICE_BYTES, Step},
    result::RESULT_TEXT,
    tag_pair::is_name as is_tag_name,
    tags::MAX_TAGS,
    writer::{DATE_TEXT, StoredDetails, date, is_derived_name, is_free_name, usual_termination, write_game_with},
};
