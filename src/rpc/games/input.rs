//! Checks the fields that only stored games have.

use crate::engine::{CHESS960_SETUPS, Move, Position, Ruleset};
use crate::games::{Author, EndRequest, Key, Labels, NewGame, State};
use crate::proto::{self, EndReason, GameState};
use crate::rpc::{CallError, Result, input};
use crate::text::quoted;

pub(super) const MAX_ID_BYTES: usize = 128;
const MAX_LABEL_KEY_BYTES: usize = 64;
const MAX_LABEL_VALUE_BYTES: usize = 256;
const DEFAULT_PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 500;
const ID_CHARACTERS: &str = "A-Z a-z 0-9 . _ : -";
const PAGE_TOKEN_PREFIX: &str = "before-";

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._:-".contains(&byte))
}

pub(super) fn game_id(id: &str) -> Result<&str> {
    if id.len() <= MAX_ID_BYTES && is_name(id) {
        return Ok(id);
    }
    Err(CallError::invalid("game_id", format_args!("{} is not 1 to {MAX_ID_BYTES} of {ID_CHARACTERS}", quoted(id))))
}

pub(super) fn expected_revision(revision: i32) -> Result<Option<i32>> {
    Ok(Some(input::not_negative("expected_revision", revision)?).filter(|revision| *revision != 0))
}

pub(super) fn labels(labels: Labels) -> Result<Labels> {
    for (key, value) in &labels {
        let field = || format!("labels[{}]", quoted(key));
        if key.len() > MAX_LABEL_KEY_BYTES {
            return Err(CallError::over_limit(
                field(),
                format_args!("the key is longer than the limit of {MAX_LABEL_KEY_BYTES}"),
            ));
        } else if !is_name(key) {
            return Err(CallError::invalid(
                field(),
                format_args!("a key is 1 to {MAX_LABEL_KEY_BYTES} of {ID_CHARACTERS}"),
            ));
        } else if value.len() > MAX_LABEL_VALUE_BYTES {
            let cause = format_args!("the value is {} bytes long; the limit is {MAX_LABEL_VALUE_BYTES}", value.len());
            return Err(CallError::over_limit(field(), cause));
        } else if value.contains(char::is_control) {
            return Err(CallError::invalid(field(), "the value has a control character"));
        }
    }
    Ok(labels)
}

pub(super) fn new_game(request: proto::StartRequest, author: Author) -> Result<NewGame> {
    game_id(&request.game_id)?;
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
    let labels = labels(request.labels)?;
    Ok(NewGame::new(request.game_id, initial, is_random, &history(initial, &request.history)?, labels, author))
}

fn history(mut position: Position, texts: &[String]) -> Result<Vec<Move>> {
    let play = |(index, text): (usize, &String)| {
        input::history_move(&position, index, text).inspect(|played| position.play(*played))
    };
    texts.iter().enumerate().map(play).collect()
}

pub(super) fn end_request(request: &proto::EndRequest) -> Result<EndRequest> {
    let player = input::color("player", request.player)?;
    let needed = |reason: &str| player.ok_or_else(|| CallError::invalid("player", format_args!("{reason} needs it")));
    Ok(match input::known("reason", request.reason)? {
        EndReason::Unspecified | EndReason::Stop if player.is_some() => {
            return Err(CallError::invalid(
                "player",
                "STOP takes none; to resign, set reason to END_REASON_RESIGNATION",
            ));
        }
        EndReason::Unspecified | EndReason::Stop => EndRequest::Stop,
        EndReason::Agreement => EndRequest::Agreement,
        EndReason::Resignation => EndRequest::Resignation(needed("RESIGNATION")?),
        EndReason::DrawClaim => EndRequest::DrawClaim(needed("DRAW_CLAIM")?),
        EndReason::Timeout => EndRequest::Timeout(needed("TIMEOUT")?),
    })
}

pub(super) fn state(number: i32) -> Result<Option<State>> {
    Ok(match input::known("state", number)? {
        GameState::Unspecified => None,
        GameState::Active => Some(State::Active),
        GameState::Over => Some(State::Over),
    })
}

pub(super) fn page_size(size: i32) -> Result<usize> {
    Ok(match input::not_negative("page_size", size)? {
        0 => DEFAULT_PAGE_SIZE,
        size => MAX_PAGE_SIZE.min(size as usize),
    })
}

pub(super) fn page_token(below: Key) -> String {
    format!("{PAGE_TOKEN_PREFIX}{below}")
}

pub(super) fn page_start(token: &str) -> Result<Option<Key>> {
    let key = token.strip_prefix(PAGE_TOKEN_PREFIX).and_then(|key| key.parse().ok()).filter(|key| *key > 0);
    if key.is_none() && !token.is_empty() {
        return Err(CallError::invalid(
            "page_token",
            format_args!("{} is not a next_page_token of ListGames", quoted(token)),
        ));
    }
    Ok(key)
}
