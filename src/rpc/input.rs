//! Converts the schema's values to our own, with errors that name the field.

use std::fmt::Display;

use super::{CallError, Result};
use crate::engine::{Color, Game, GameResult, Move, Position, Rejection, Role, Ruleset, Square};
use crate::notation::{MoveText, parse_fen, parse_move, pgn};
use crate::proto;
use crate::text::{is_blank, quoted};

pub(super) fn known<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E> {
    E::try_from(number)
        .map_err(|_| CallError::invalid(field, format_args!("{number} is not a value that this server knows")))
}

pub(super) fn ruleset(number: i32) -> Result<Ruleset> {
    Ok(match known("ruleset", number)? {
        proto::Ruleset::Unspecified | proto::Ruleset::Standard => Ruleset::Standard,
        proto::Ruleset::KingCapture => Ruleset::KingCapture,
        proto::Ruleset::Chess960 => Ruleset::Chess960,
        proto::Ruleset::Crazyhouse => Ruleset::Crazyhouse,
        proto::Ruleset::Atomic => Ruleset::Atomic,
        proto::Ruleset::Antichess => Ruleset::Antichess,
        proto::Ruleset::Horde => Ruleset::Horde,
        proto::Ruleset::ThreeCheck => Ruleset::ThreeCheck,
        proto::Ruleset::KingOfTheHill => Ruleset::KingOfTheHill,
        proto::Ruleset::RacingKings => Ruleset::RacingKings,
    })
}

pub(super) fn color(field: &str, number: i32) -> Result<Option<Color>> {
    Ok(match known(field, number)? {
        proto::Color::Unspecified => None,
        proto::Color::White => Some(Color::White),
        proto::Color::Black => Some(Color::Black),
    })
}

pub(super) fn result(field: &str, number: i32) -> Result<Option<GameResult>> {
    Ok(match known(field, number)? {
        proto::GameResult::Unspecified => None,
        proto::GameResult::WhiteWins => Some(GameResult::Win(Color::White)),
        proto::GameResult::BlackWins => Some(GameResult::Win(Color::Black)),
        proto::GameResult::Draw => Some(GameResult::Draw),
        proto::GameResult::NoResult => Some(GameResult::NoResult),
    })
}

pub(super) fn role(field: &str, number: i32) -> Result<Option<Role>> {
    Ok(match known(field, number)? {
        proto::PieceType::Unspecified => None,
        proto::PieceType::Pawn => Some(Role::Pawn),
        proto::PieceType::Knight => Some(Role::Knight),
        proto::PieceType::Bishop => Some(Role::Bishop),
        proto::PieceType::Rook => Some(Role::Rook),
        proto::PieceType::Queen => Some(Role::Queen),
        proto::PieceType::King => Some(Role::King),
    })
}

pub(super) fn square(field: impl Display, name: &str) -> Result<Square> {
    Square::from_name(name.trim_matches(is_blank))
        .ok_or_else(|| CallError::invalid(field, format_args!("{} is not a square from a1 to h8", quoted(name))))
}

pub(super) fn not_negative(field: &str, number: i32) -> Result<i32> {
    if number < 0 { Err(CallError::invalid(field, format_args!("{number} is negative"))) } else { Ok(number) }
}

pub(super) fn position(ruleset: Ruleset, fen: &str) -> Result<Position> {
    if fen.is_empty() { Ok(Position::initial(ruleset)) } else { Ok(parse_fen(ruleset, fen)?) }
}

/// The game that a request's three position fields describe.
#[inline]
pub(super) fn game(ruleset_number: i32, fen: &str, history: &[String]) -> Result<Game> {
    play_history(position(ruleset(ruleset_number)?, fen)?, history, |_| {})
}

/// Plays the history from `initial`, and calls `each` with every move.
#[inline]
pub(super) fn play_history(initial: Position, history: &[String], mut each: impl FnMut(Move)) -> Result<Game> {
    let mut game = Game::new(initial);
    for (index, text) in history.iter().enumerate() {
        let played = history_move(game.position(), index, text)?;
        each(played);
        game.play(played);
    }
    Ok(game)
}

pub(super) fn history_move(position: &Position, index: usize, text: &str) -> Result<Move> {
    parse_move(position, text).map_err(|rejection| {
        let ply = index + 1;
        let text = quoted(text);
        let reason = super::refusals::reason_name(rejection.reason);
        CallError::invalid_history(
            format_args!("history[{index}]: ply {ply}, {text}, is refused ({reason}): {rejection}"),
            Some(rejection),
        )
    })
}

/// The outer error is a wrong request; the inner one is text that is no move.
#[inline]
pub(super) fn move_text(wire: Option<&proto::Move>) -> Result<std::result::Result<MoveText, Rejection>> {
    let missing = || CallError::invalid("move", "it is missing; give source and target, or text");
    let proto::Move { source, target, promotion, text, drop } = wire.ok_or_else(missing)?;
    if let Some(dropped) = role("move.drop", *drop)? {
        return match (source.is_empty() && text.is_empty(), target.is_empty()) {
            (false, _) => Err(CallError::invalid("move.drop", "it goes with target alone, not with source or text")),
            (true, true) => Err(CallError::invalid("move.target", "it is missing, and drop is given")),
            (true, false) => Ok(MoveText::from_drop(dropped, target)),
        };
    }
    let mut parsed = match (source.is_empty(), target.is_empty(), text.is_empty()) {
        (true, true, false) => MoveText::parse(text),
        (false, false, true) => MoveText::from_squares(source, target),
        (true, true, true) => return Err(missing()),
        (_, _, false) => return Err(CallError::invalid("move", "give source and target, or text, not both")),
        (true, false, true) => return Err(CallError::invalid("move.source", "it is missing, and target is given")),
        (false, true, true) => return Err(CallError::invalid("move.target", "it is missing, and source is given")),
    };
    if let (Some(role), Ok(parsed)) = (role("move.promotion", *promotion)?, &mut parsed)
        && !parsed.offer_promotion(role)
    {
        return Err(CallError::invalid("move.promotion", "the move's text promotes to another piece"));
    }
    Ok(parsed)
}

pub(super) fn pgn_reader(encoding: &str, with_trees: bool) -> Result<pgn::Reader> {
    let unknown = || {
        let cause = format_args!("{} is no WHATWG label, such as windows-1251 or shift_jis", quoted(encoding));
        CallError::invalid("encoding", cause)
    };
    let reader = if encoding.is_empty() {
        pgn::Reader::new()
    } else {
        pgn::Reader::for_encoding(encoding).ok_or_else(unknown)?
    };
    Ok(if with_trees { reader.with_trees() } else { reader })
}

/// Gives each game of a whole text to `take`, and lets other work run between slices of a long one.
pub(super) async fn for_each_game(
    mut reader: pgn::Reader,
    text: &[u8],
    mut take: impl FnMut(pgn::Report) -> Result<()>,
) -> Result<()> {
    for step in reader.steps_through(text) {
        match step.map_err(CallError::bug)? {
            pgn::Step::Game(game) => take(game)?,
            pgn::Step::SliceRead if text.len() > pgn::SLICE_BYTES => tokio::task::yield_now().await,
            pgn::Step::SliceRead => {}
        }
    }
    Ok(())
}
