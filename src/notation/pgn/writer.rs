//! Writes PGN export format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use super::symbol::result_text;
use super::tags::ROSTER;
use crate::engine::{Color, Ending, GameResult, Move, Outcome, Position, Ruleset};
use crate::notation::{fen, san};

const LINE_WIDTH: usize = 79;
/// The game decides these, so a caller's tag cannot, in any letter case.
const DERIVED: [&str; 5] = ["Result", "FEN", "SetUp", "Variant", "Termination"];

/// Writes one game: `moves` played from `initial`, ended by `outcome` or still going on.
///
/// Of `tags`, those are written whose name matches `[A-Z][A-Za-z0-9_]*` and is not `Result`, `FEN`,
/// `SetUp`, `Variant` or `Termination`. Of two with one name, the later counts.
pub fn write_game<'a>(
    tags: impl IntoIterator<Item = (&'a str, &'a str)>,
    initial: &Position,
    moves: &[Move],
    outcome: Option<Outcome>,
) -> String {
    write_game_with(tags, initial, moves, outcome, &Extras::default())
}

/// What a stored game knows beyond its tags and moves.
#[derive(Default)]
pub(crate) struct Extras<'a> {
    /// Written whatever their names, in place of any others.
    pub(crate) tags: Vec<(&'a str, &'a str)>,
    /// The mover's time after each move.
    pub(crate) clocks: &'a [Option<Duration>],
}

pub(crate) fn write_game_with<'a>(
    tags: impl IntoIterator<Item = (&'a str, &'a str)>,
    initial: &Position,
    moves: &[Move],
    outcome: Option<Outcome>,
    extras: &Extras<'_>,
) -> String {
    let result = result_text(outcome.map_or(GameResult::NoResult, |outcome| outcome.result));
    let (ruleset, initial_fen) = (initial.ruleset(), fen(initial));
    let mut tags: BTreeMap<&str, &str> = tags.into_iter().filter(|(name, _)| is_free_name(name)).collect();
    tags.insert("Result", result);
    tags.extend(termination(outcome).map(|termination| ("Termination", termination)));
    tags.extend(extras.tags.iter().copied());
    tags.extend(variant(ruleset).map(|variant| ("Variant", variant)));
    if ruleset == Ruleset::Chess960 || initial_fen != fen(&Position::initial(ruleset)) {
        tags.extend([("SetUp", "1"), ("FEN", initial_fen.as_str())]);
    }

    let mut pgn = String::new();
    for name in ROSTER {
        write_tag(&mut pgn, name, tags.remove(name).unwrap_or(if name == "Date" { "????.??.??" } else { "?" }));
    }
    tags.into_iter().for_each(|(name, value)| write_tag(&mut pgn, name, value));
    pgn.push('\n');
    write_movetext(&mut pgn, *initial, moves, extras.clocks, result);
    pgn
}

/// A game as it was read, but with its main line alone. `None` if its tags give no position.
#[cfg(feature = "cli")]
pub(crate) fn write_main_line(game: &super::Report) -> Option<String> {
    let mut pgn = String::new();
    game.tags.iter().for_each(|(name, value)| write_tag(&mut pgn, name, value));
    pgn.push('\n');
    write_movetext(&mut pgn, game.initial?, &game.moves, &[], result_text(game.result.unwrap_or(GameResult::NoResult)));
    Some(pgn)
}

pub(crate) fn is_derived_name(name: &str) -> bool {
    DERIVED.iter().any(|derived| derived.eq_ignore_ascii_case(name))
}

pub(crate) fn is_free_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !is_derived_name(name)
}

const fn variant(ruleset: Ruleset) -> Option<&'static str> {
    match ruleset {
        Ruleset::Standard => None,
        Ruleset::KingCapture => Some("King Capture"),
        Ruleset::Chess960 => Some("Chess960"),
        Ruleset::Crazyhouse => Some("Crazyhouse"),
        Ruleset::Atomic => Some("Atomic"),
        Ruleset::Antichess => Some("Antichess"),
        Ruleset::Horde => Some("Horde"),
        Ruleset::ThreeCheck => Some("Three-check"),
        Ruleset::KingOfTheHill => Some("King of the Hill"),
        Ruleset::RacingKings => Some("Racing Kings"),
    }
}

fn termination(outcome: Option<Outcome>) -> Option<&'static str> {
    Some(match outcome.map(|outcome| outcome.ending) {
        None | Some(Ending::Stopped) => "unterminated",
        Some(Ending::Timeout) => "time forfeit",
        Some(Ending::Points | Ending::Adjudication) => "adjudication",
        Some(Ending::Aborted) => "abandoned",
        Some(Ending::Forfeit) => "rules infraction",
        // How it ended is not known.
        Some(Ending::Recorded) => return None,
        Some(_) => "normal",
    })
}

fn write_tag(pgn: &mut String, name: &str, value: &str) {
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
    let _ = writeln!(pgn, "[{name} \"{escaped}\"]");
}

fn write_movetext(pgn: &mut String, mut position: Position, moves: &[Move], clocks: &[Option<Duration>], result: &str) {
    let clock_after = |ply: usize| clocks.get(ply).copied().flatten();
    let mut line_start = pgn.len();
    let mut write = |token: &str| {
        if pgn.len() - line_start + 1 + token.len() > LINE_WIDTH {
            pgn.push('\n');
            line_start = pgn.len();
        } else if pgn.len() > line_start {
            pgn.push(' ');
        }
        pgn.push_str(token);
    };
    for (ply, &played) in moves.iter().enumerate() {
        let (number, san) = (position.move_number(), san(&position, played));
        match position.turn() {
            Color::White => write(&format!("{number}. {san}")),
            Color::Black if ply == 0 || clock_after(ply - 1).is_some() => write(&format!("{number}... {san}")),
            Color::Black => write(&san),
        }
        if let Some(seconds) = clock_after(ply).map(|clock| clock.as_secs()) {
            write(&format!("{{ [%clk {}:{:02}:{:02}] }}", seconds / 3600, seconds / 60 % 60, seconds % 60));
        }
        position.play(played);
    }
    write(result);
    pgn.push_str("\n\n");
}
