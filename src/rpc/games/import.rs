//! Turns a game that has been read from PGN into what is stored of it, and sorts its tags into labels and the rest.

use std::time::Duration;

use compact_str::CompactString;

use super::input::check_label;
use super::pgn::{TIME_CONTROL, is_odd_tag};
use crate::clock::Clock;
use crate::engine::Position;
use crate::games::{Beginning, Import, Labels, MAX_LABELS};
use crate::notation::pgn::{Fault, RESULT_TEXT, Reader, Report, TREE_TOO_LARGE, annotations_of, is_derived_name};
use crate::rpc::input::for_each_game;
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Result};

/// An export must fit a reply with all the labels that its game may be given.
const MAX_EXPORT_BYTES: usize = MAX_MESSAGE_BYTES - (32 << 10);
/// What the longest game's moves and clocks take. A game that is not over may still get them.
const ROOM_TO_PLAY_ON: usize = 768 << 10;

/// A valid game, with no more of its tree than is stored.
pub(super) struct ValidGame {
    pub(super) report: Report,
    initial: Position,
    annotations: Option<String>,
}

impl ValidGame {
    /// It keeps annotations if `report` has a tree.
    pub(super) fn new(mut report: Report) -> std::result::Result<Self, Box<Fault>> {
        let too_large =
            |report: &Report| report.fault("with its annotations, the game's export would pass the limit of 4 MiB");
        let initial = match (report.error.take(), report.initial) {
            (Some(fault), _) if fault.message == TREE_TOO_LARGE => return Err(Box::new(too_large(&report))),
            (Some(fault), _) => return Err(Box::new(fault)),
            (None, initial) => initial.ok_or_else(|| report.fault("the tags give no position"))?,
        };
        let tree = report.tree.take();
        if let Some(tree) = &tree {
            report.clocks = tree.nodes().iter().filter(|node| node.is_main_line()).map(|node| node.clock()).collect();
        }
        report.clocks.iter_mut().flatten().for_each(|time: &mut Duration| *time = Clock::MOST_TIME.min(*time));
        let annotations = tree.and_then(|tree| annotations_of(&tree, &report.clocks));

        // Escapes can double a tag's value.
        let tags: usize = report.tags.iter().map(|(name, value)| name.len() + 2 * value.len() + 6).sum();
        let room = if report.result_to_store().is_none() { ROOM_TO_PLAY_ON } else { 0 };
        if annotations.as_ref().is_some_and(|text| text.len() + tags + room > MAX_EXPORT_BYTES) {
            return Err(Box::new(too_large(&report)));
        }
        Ok(Self { report, initial, annotations })
    }
}

fn invalid(fault: &Fault) -> CallError {
    CallError::invalid_history(format_args!("pgn: {fault}"), fault.rejection)
}

/// Reads a game that must be valid, with its annotations.
pub(super) async fn valid_game(pgn: &str) -> Result<ValidGame> {
    only_game(Reader::new().with_trees_if_annotated(), pgn, |_| {}).await
}

/// Reads a game's main line as far as its first illegal move or unknown token, and gives that fault too.
pub(super) async fn game_as_far_as_legal(pgn: &str) -> Result<(ValidGame, Option<Fault>)> {
    let mut bad_move = None;
    let game = only_game(Reader::new().with_clocks(), pgn, |game| bad_move = game.cut_at_bad_move()).await?;
    Ok((game, bad_move))
}

/// `mend` may take a fault away before the game is judged.
async fn only_game(reader: Reader, pgn: &str, mut mend: impl FnMut(&mut Report)) -> Result<ValidGame> {
    let mut only = None;
    let take = |mut game: Report| {
        if only.is_some() {
            return Err(invalid(&game.fault("a second game starts here; the call takes one")));
        }
        mend(&mut game);
        only = Some(ValidGame::new(game).map_err(|fault| invalid(&fault))?);
        Ok(())
    };
    for_each_game(reader, pgn.as_bytes(), take).await?;
    only.ok_or_else(|| CallError::invalid_history("pgn: line 1, column 1: there is no game", None))
}

/// What is stored of a valid game. Its tags are added to `labels` for as long as there is room.
pub(super) fn import(game: ValidGame, labels: &mut Labels, is_timed: bool) -> (Beginning, Import) {
    let ValidGame { report: game, initial, annotations } = game;
    let mut import =
        Import { termination: game.tags.get("Termination").map(|value| tidy(value).into()), ..Import::default() };
    let mut kept_tags = Labels::new();
    for (name, value) in distinct_tags(&game) {
        if is_derived_name(name) || is_timed && name == TIME_CONTROL || labels.contains_key(name) {
            continue;
        }
        let value = tidy(value);
        if labels.len() >= MAX_LABELS || check_label("pgn", name, &value).is_err() {
            kept_tags.insert(name.into(), value);
            continue;
        }
        import.odd_tags.extend(is_odd_tag(name, &value).then(|| name.to_owned()));
        labels.insert(name.into(), value);
    }
    import.has_kept_tags = !kept_tags.is_empty();
    let result = game.result_to_store();
    (
        Beginning {
            initial,
            is_random: false,
            history: game.moves,
            clocks: game.clocks,
            result,
            kept_tags,
            annotations,
        },
        import,
    )
}

/// The tags in the file's order, and then `ResultText` if the result needs it. Of two tags with one name, the later
/// value counts, in the earlier one's place.
fn distinct_tags(game: &Report) -> Vec<(&str, &str)> {
    let mut tags: Vec<(&str, &str)> = Vec::with_capacity(game.tags.iter().len());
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

fn tidy(value: &str) -> CompactString {
    let is_blank = |letter: char| letter.is_whitespace() || letter.is_control();
    let value = value.trim_matches(is_blank);
    if value.contains(char::is_control) { value.replace(char::is_control, " ").into() } else { value.into() }
}
