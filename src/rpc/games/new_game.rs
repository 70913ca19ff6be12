//! Checks a `StartRequest` or a `RelayRequest`, and makes the game that it asks for.

use std::sync::Arc;

use super::import;
use super::input::{game_id, labels};
use crate::engine::{CHESS960_SETUPS, Move, Position, Ruleset};
use crate::games::{Beginning, GameOptions, Labels, NewGame};
use crate::notation::pgn::Fault;
use crate::proto;
use crate::rpc::times;
use crate::rpc::{CallError, Result, input};

/// The game, and the warnings about its PGN.
pub(super) async fn new_game(mut request: proto::StartRequest) -> Result<(NewGame, Vec<String>)> {
    game_id(&request.game_id)?;
    let control = request.time_control.as_ref().map(times::read_control).transpose()?.map(Arc::new);
    if request.clock_paused && control.is_none() {
        return Err(CallError::invalid("clock_paused", "it needs a time_control"));
    }
    let mut labels = labels(std::mem::take(&mut request.labels))?;
    let mut warnings = Vec::new();
    let (beginning, import) = if request.pgn.is_empty() {
        (beginning(&request)?, None)
    } else if request.ruleset != 0
        || !request.fen.is_empty()
        || !request.history.is_empty()
        || request.chess960_number.is_some()
    {
        return Err(CallError::invalid("pgn", "it stands in place of ruleset, fen, history and chess960_number"));
    } else {
        let game = Box::pin(import::valid_game(&request.pgn)).await?;
        warnings.extend(game.report.warnings.iter().map(ToString::to_string));
        let (beginning, import) = import::import(game, &mut labels, control.is_some());
        (beginning, Some(import))
    };
    if beginning.result.is_some() && control.is_some() {
        return Err(CallError::invalid("time_control", "the pgn has a result, so the game is over"));
    }
    if request.end_when_dead && !beginning.initial.ruleset().is_fide() {
        return Err(CallError::invalid("end_when_dead", "it needs the ruleset STANDARD or CHESS960"));
    }
    let setup = GameOptions::played(control, request.clock_paused, request.end_when_dead, import);
    Ok((NewGame::new(request.game_id, beginning, labels, setup), warnings))
}

/// A game of `ImportPgn`'s.
pub(super) fn imported_game(game: import::ValidGame, mut labels: Labels) -> NewGame {
    let (beginning, import) = import::import(game, &mut labels, false);
    NewGame::new(new_id(), beginning, labels, GameOptions::played(None, false, false, Some(import)))
}

/// Ids are ordered by time, so that a group of new games touches one page of the index.
pub(super) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// The game as this version of its PGN has it, and the illegal move or unknown token at which that was cut short.
pub(super) async fn relayed_game(request: proto::RelayRequest) -> Result<(NewGame, Option<Fault>)> {
    game_id(&request.game_id)?;
    let mut labels = labels(request.labels)?;
    let (game, bad_move) = import::game_as_far_as_legal(&request.pgn).await?;
    let (beginning, import) = import::import(game, &mut labels, false);
    let setup = GameOptions::relayed(import);
    Ok((NewGame::new(request.game_id, beginning, labels, setup), bad_move))
}

fn beginning(request: &proto::StartRequest) -> Result<Beginning> {
    let ruleset = input::ruleset(request.ruleset)?;
    let is_random = ruleset == Ruleset::Chess960
        && request.chess960_number.is_none()
        && request.fen.is_empty()
        && request.history.is_empty();
    let number = request.chess960_number.or_else(|| is_random.then(|| rand::random_range(0..CHESS960_SETUPS).into()));
    let wrong_number = |cause: &str| CallError::invalid("chess960_number", cause);
    let initial = match number {
        None => input::position(ruleset, &request.fen)?,
        Some(_) if ruleset != Ruleset::Chess960 => return Err(wrong_number("it needs the ruleset CHESS960")),
        Some(_) if !request.fen.is_empty() => return Err(wrong_number("give a number or a fen, not both")),
        Some(number) => (number.try_into().ok().and_then(Position::chess960))
            .ok_or_else(|| wrong_number(&format!("{number} is not from 0 to 959")))?,
    };
    let history = history(initial, &request.history)?;
    Ok(Beginning {
        initial,
        is_random,
        history,
        clocks: Vec::new(),
        result: None,
        kept_tags: Labels::new(),
        annotations: None,
    })
}

fn history(mut position: Position, texts: &[String]) -> Result<Vec<Move>> {
    let play = |(index, text): (usize, &String)| {
        input::history_move(&position, index, text).inspect(|played| position.play(*played))
    };
    texts.iter().enumerate().map(play).collect()
}
