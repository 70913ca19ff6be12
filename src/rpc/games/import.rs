//! Reads the one game of a `Start` or a `Relay` from PGN, and sorts its tags into labels and the rest.

use super::input::check_label;
use super::pgn::{TIME_CONTROL, is_odd_tag};
use crate::clock::Clock;
use crate::games::{Beginning, Import, Labels, MAX_LABELS};
use crate::notation::pgn::{Fault, RESULT_TEXT, Reader, Report, is_derived_name};
use crate::rpc::input::for_each_game;
use crate::rpc::{CallError, Result};

/// Reads a game that must be valid.
pub(super) async fn valid_game(pgn: &str) -> Result<Report> {
    only_game(pgn, |_| {}).await
}

/// Reads a game as far as its first illegal move or unknown token, and gives that fault too.
pub(super) async fn game_as_far_as_legal(pgn: &str) -> Result<(Report, Option<Fault>)> {
    let mut bad_move = None;
    let game = only_game(pgn, |game| bad_move = game.cut_at_bad_move()).await?;
    Ok((game, bad_move))
}

/// `mend` may take a fault away before the game is judged.
async fn only_game(pgn: &str, mut mend: impl FnMut(&mut Report)) -> Result<Report> {
    let wrong = |line, column, cause: &str, rejection| {
        CallError::invalid_history(format_args!("pgn: line {line}, column {column}: {cause}"), rejection)
    };
    let mut only = None;
    let take = |mut game: Report| {
        if only.is_some() {
            return Err(wrong(game.line, game.column, "a second game starts here; the call takes one", None));
        }
        mend(&mut game);
        if let Some(fault) = &game.error {
            return Err(wrong(fault.line, fault.column, &fault.message, fault.rejection));
        }
        only = Some(game);
        Ok(())
    };
    for_each_game(Reader::new().with_clocks(), pgn.as_bytes(), take).await?;
    only.ok_or_else(|| wrong(1, 1, "there is no game", None))
}

/// What is stored of a valid game. Its tags are added to `labels` for as long as there is room.
pub(super) fn import(game: Report, labels: &mut Labels, is_timed: bool) -> Result<(Beginning, Import)> {
    let mut import = Import { termination: game.tags.get("Termination").map(tidy), ..Import::default() };
    let mut kept_tags = Labels::new();
    for (name, value) in distinct_tags(&game) {
        if is_derived_name(name) || is_timed && name == TIME_CONTROL || labels.contains_key(name) {
            continue;
        }
        let value = tidy(value);
        if labels.len() >= MAX_LABELS || check_label("pgn", name, &value).is_err() {
            kept_tags.insert(name.to_owned(), value);
            continue;
        }
        import.odd_tags.extend(is_odd_tag(name, &value).then(|| name.to_owned()));
        labels.insert(name.to_owned(), value);
    }
    import.has_kept_tags = !kept_tags.is_empty();
    let result = game.result_to_store();
    let beginning = Beginning {
        initial: game.initial.ok_or_else(|| CallError::bug("a valid game has no initial position"))?,
        is_random: false,
        history: game.moves,
        clocks: game.clocks.into_iter().map(|clock| clock.map(|time| time.min(Clock::MOST_TIME))).collect(),
        result,
        kept_tags,
    };
    Ok((beginning, import))
}

/// The tags in the file's order, and then `ResultText` if the result needs it. Of two tags with one name, the later
/// value counts, in the earlier one's place.
fn distinct_tags(game: &Report) -> Vec<(&str, &str)> {
    let mut tags: Vec<(&str, &str)> = Vec::new();
    for (name, value) in game.tags.iter() {
        match tags.iter_mut().find(|(earlier, _)| *earlier == name) {
            Some((_, earlier_value)) => *earlier_value = value,
            None => tags.push((name, value)),
        }
    }
    if tags.iter().all(|(name, _)| *name != RESULT_TEXT) {
        tags.extend(game.result_text().map(|text| (RESULT_TEXT, text)));
    }
    tags
}

fn tidy(value: &str) -> String {
    value.replace(char::is_control, " ").trim().to_owned()
}
