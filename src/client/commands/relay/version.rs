//! The games in one version of the file.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::identity::Identity;
use super::{matching, source};
use crate::client::arguments::RelayArgs;
use crate::notation::pgn::{Fault, Reader, Report, Step};

/// What one version of the file holds.
pub(super) struct Version {
    pub(super) boards: Vec<FileGame>,
    /// Text that is no game, such as an error page. Each has an error, and none takes a place in the file.
    pub(super) other_text: Vec<FileGame>,
    /// Of the file's bytes.
    pub(super) digest: u64,
}

/// One game of the file.
pub(super) struct FileGame {
    /// As far as it is legal. It has an error only if it cannot be relayed at all.
    pub(super) game: Report,
    /// The illegal move or unknown token at which it is cut short.
    pub(super) bad_move: Option<Fault>,
    pub(super) identity: Identity,
    /// Its place in its round.
    pub(super) place: usize,
    /// Two boards that have the same are relayed and reported alike, wherever they stand in their files.
    pub(super) fingerprint: u64,
    pub(super) ending: Ending,
}

/// How a board's text ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// With a result, a `*` or the next game.
    Whole,
    /// It may have been cut short, but what it has is safe to send.
    Open,
    /// It may have been cut inside a move or among its tags, or before the moves that lead to its `Result`.
    Unsafe,
}

impl Version {
    pub(super) fn of(bytes: &[u8], options: &RelayArgs) -> Self {
        let mut reader = options.encoding.as_deref().and_then(Reader::for_encoding).unwrap_or_default().with_clocks();
        let mut boards = Vec::new();
        let mut other_text = Vec::new();
        for step in reader.steps_through(bytes) {
            let Ok(Step::Game(mut game)) = step else { continue };
            // Amid a page's other text, a word such as `h3` is no game, even though it is a legal move.
            let is_amid_text = boards.is_empty() && !other_text.is_empty();
            if is_amid_text && game.tags.iter().len() == 0 && game.error.is_some() {
                other_text.push(FileGame::new(game, None, options));
                continue;
            }
            let kind = if game.is_no_game() { &mut other_text } else { &mut boards };
            let bad_move = game.cut_at_bad_move();
            kind.push(FileGame::new(game, bad_move, options));
        }
        let places = matching::places(boards.iter().map(|board| &board.identity));
        boards.iter_mut().zip(places).for_each(|(board, place)| board.place = place);
        if let Some(last) = boards.last_mut().filter(|last| !last.game.is_closed) {
            let is_safe = reader.ends_in_whole_word() && !last.identity.moves.is_empty() && !last.identity.is_over;
            last.ending = if is_safe { Ending::Open } else { Ending::Unsafe };
        }
        Self { boards, other_text, digest: source::digest(bytes) }
    }

    /// The last game, if it can be sent only once it has stood still.
    pub(super) fn unsafe_game(&self) -> Option<&Identity> {
        self.boards.last().filter(|last| last.ending == Ending::Unsafe).map(|last| &last.identity)
    }
}

impl FileGame {
    fn new(game: Report, bad_move: Option<Fault>, options: &RelayArgs) -> Self {
        let identity = Identity::of_file(&game, &options.label);
        let complaint = game.error.as_ref().or(bad_move.as_ref()).map(|fault| &fault.message);
        let mut hasher = DefaultHasher::new();
        (&game.moves, &game.clocks, game.result_to_store(), complaint).hash(&mut hasher);
        game.tags.iter().for_each(|tag| tag.hash(&mut hasher));
        let ending = if game.breaks_off { Ending::Open } else { Ending::Whole };
        Self { game, bad_move, identity, place: 0, fingerprint: hasher.finish(), ending }
    }
}
