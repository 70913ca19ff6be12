//! Writes a game that has been read, with only its main line, for the client to send on.

use super::Report;
use super::result::{self, Score};
use super::writer::{write_movetext, write_tag};
use crate::engine::GameResult;

/// The game with its main line and that line's clocks. `None` if its tags give no position.
pub(crate) fn write_main_line(game: &Report) -> Option<String> {
    let mut pgn = write_tags(game.tags.iter());
    write_movetext(&mut pgn, game.initial?, &game.moves, &game.clocks, closing(game));
    Some(pgn)
}

/// The end of the movetext that, with the game's own tags, is read as the game's result.
fn closing(game: &Report) -> &'static str {
    match game.result {
        _ if game.breaks_off => "",
        Some(GameResult::NoResult) if !game.tagged_score().is_some_and(Score::is_awarded) => "-:-",
        result => result::text(result.unwrap_or(GameResult::NoResult)),
    }
}

fn write_tags<'a>(tags: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut pgn = String::new();
    tags.for_each(|(name, value)| write_tag(&mut pgn, name, value));
    pgn + "\n"
}
