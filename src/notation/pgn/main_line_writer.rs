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

/// What the id of an imported game is a hash of.
///
/// A game must get the same id from every release, or a second import of its file would store it again. So this is the
/// game as the first imports read it: they kept no clocks, knew only results in figures, and began a new game
/// wherever the first tag was repeated.
pub(crate) struct ImportIdentity {
    pub(crate) index: u64,
    pub(crate) pgn: String,
}

/// Gives the games of one file their identities.
#[derive(Default)]
pub(crate) struct ImportIdentities {
    /// How often a game has repeated its first tag so far.
    repeats: u64,
}

impl ImportIdentities {
    /// It must be given every game, in order. `None` if the game's tags give no position.
    pub(crate) fn next(&mut self, game: &Report) -> Option<ImportIdentity> {
        let names = || game.tags.iter().map(|(name, _)| name);
        let first_name = names().next();
        let mut last_repeat = 0;
        for (place, _) in names().enumerate().skip(1).filter(|(_, name)| Some(*name) == first_name) {
            self.repeats += 1;
            last_repeat = place;
        }
        let mut pgn = write_tags(game.tags.iter().skip(last_repeat));
        write_movetext(&mut pgn, game.initial?, &game.moves, &[], closing_in_figures(game));
        Some(ImportIdentity { index: game.index + self.repeats, pgn })
    }
}

/// The game's result for a reader that skips one in signs or in a word.
fn closing_in_figures(game: &Report) -> &'static str {
    let result = if game.is_result_named {
        game.tags.get("Result").and_then(|value| Score::read(value.trim())).map(Score::result)
    } else {
        game.result
    };
    result::text(result.unwrap_or(GameResult::NoResult))
}

fn write_tags<'a>(tags: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut pgn = String::new();
    tags.for_each(|(name, value)| write_tag(&mut pgn, name, value));
    pgn + "\n"
}
