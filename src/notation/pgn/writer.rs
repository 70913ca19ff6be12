//! Writes PGN export format.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::clock;
use super::result::{self, RESULT_TEXT, Score};
use super::tags::ROSTER;
use crate::engine::{Color, Ending, GameResult, Move, Outcome, Position, Ruleset};
use crate::notation::fen;
use crate::notation::move_writer::append_san;

const LINE_WIDTH: usize = 79;
/// Room is made for so much at once, since growing a text bit by bit would copy it several times.
const USUAL_TAG_BYTES: usize = 32;
const USUAL_MOVE_BYTES: usize = 7;
const USUAL_CLOCK_BYTES: usize = 23;
const UNKNOWN_DATE: &str = "????.??.??";
/// Keeps what was given as the `Date`, when that is no date.
pub(crate) const DATE_TEXT: &str = "DateText";
/// The game decides these, so a caller's tag cannot, in any letter case.
const DERIVED: [&str; 5] = ["Result", "FEN", "SetUp", "Variant", "Termination"];

/// Writes one game: `moves` played from `initial`, ended by `outcome` or still going on.
///
/// Of `tags`, those are written whose name matches `[A-Z][A-Za-z0-9_]*` and is not `Result`, `FEN`,
/// `SetUp`, `Variant` or `Termination`. Of two with one name, the later counts. A `Date` is written as `YYYY.MM.DD`;
/// one that cannot be read so goes into `DateText`.
///
/// ```
/// use chess_rules::engine::{Position, Ruleset};
/// use chess_rules::notation::parse_move;
/// use chess_rules::notation::pgn::write_game;
///
/// let initial = Position::initial(Ruleset::Standard);
/// let pgn = write_game([("White", "Home")], &initial, &[parse_move(&initial, "e4")?], None);
/// assert!(pgn.contains("[White \"Home\"]") && pgn.ends_with("1. e4 *\n\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_game<'a>(
    tags: impl IntoIterator<Item = (&'a str, &'a str)>,
    initial: &Position,
    moves: &[Move],
    outcome: Option<Outcome>,
) -> String {
    write_game_with(tags, initial, moves, outcome, &StoredDetails::default())
}

/// What a stored game knows beyond its tags and moves.
#[derive(Default)]
pub(crate) struct StoredDetails<'a> {
    /// Tags that are written whatever their names are, and replace any others of the same name.
    pub(crate) tags: Vec<(&'a str, &'a str)>,
    /// The mover's time after each move.
    pub(crate) clocks: &'a [Option<Duration>],
    /// Movetext without its result, to write in place of the moves and their clocks.
    pub(crate) annotations: Option<&'a str>,
}

pub(crate) fn write_game_with<'a>(
    tags: impl IntoIterator<Item = (&'a str, &'a str)>,
    initial: &Position,
    moves: &[Move],
    outcome: Option<Outcome>,
    details: &StoredDetails<'_>,
) -> String {
    let result = outcome.map_or(GameResult::NoResult, |outcome| outcome.result);
    let is_awarded = outcome == Some(Outcome { result: GameResult::NoResult, ending: Ending::Recorded });
    let mut tags: TagSet = tags.into_iter().filter(|(name, _)| is_free_name(name)).map(borrowed).collect();
    mend_date(&mut tags);
    let score = if is_awarded { take_awarded_score(&mut tags) } else { Score::Usual(result) };
    tags.insert("Result", score.text().into());
    tags.extend(usual_termination(outcome).map(|termination| borrowed(("Termination", termination))));
    tags.extend(details.tags.iter().copied().map(borrowed));
    add_setup(&mut tags, initial, false);

    let mut pgn = write_tags(tags);
    match details.annotations {
        Some(movetext) => LineWrapper::after(&mut pgn, movetext).close(result::text(result)),
        None => write_movetext(&mut pgn, *initial, moves, details.clocks, result::text(result)),
    }
    pgn
}

/// The score of an import that is over with neither a win nor a draw. Unless `ResultText` has another, it is `0-0`.
fn take_awarded_score(tags: &mut TagSet<'_>) -> Score {
    let kept = tags.get(RESULT_TEXT).and_then(|text| Score::read(text)).filter(|score| score.is_awarded());
    if kept.is_some() {
        tags.remove(RESULT_TEXT);
    }
    kept.unwrap_or(Score::DOUBLE_FORFEIT)
}

pub(super) type TagSet<'a> = BTreeMap<&'a str, Cow<'a, str>>;

pub(super) const fn borrowed<'a>((name, value): (&'a str, &'a str)) -> (&'a str, Cow<'a, str>) {
    (name, Cow::Borrowed(value))
}

pub(super) fn add_setup(tags: &mut TagSet<'_>, initial: &Position, needs_fen: bool) {
    let ruleset = initial.ruleset();
    tags.extend(variant(ruleset).map(|variant| borrowed(("Variant", variant))));
    if needs_fen || ruleset == Ruleset::Chess960 || *initial != Position::initial(ruleset) {
        tags.extend([borrowed(("SetUp", "1")), ("FEN", fen(initial).into())]);
    }
}

pub(super) fn mend_date(tags: &mut TagSet<'_>) {
    let Some(given) = tags.remove("Date") else { return };
    match date(&given) {
        Some(date) => _ = tags.insert("Date", date.into()),
        None => _ = tags.entry(DATE_TEXT).or_insert(given),
    }
}

/// Rewrites a date as `YYYY.MM.DD`, if it starts with its year. In any other order, the day and the month could be
/// confused.
pub(crate) fn date(text: &str) -> Option<String> {
    let mut parts = text.trim().splitn(3, ['.', '-', '/']);
    let mut next = |width: usize, range: RangeInclusive<u16>| match parts.next().unwrap_or_default() {
        unknown if unknown.bytes().all(|byte| byte == b'?') => Some("?".repeat(width)),
        // As in `19??`.
        part if part.len() == width && part.contains('?') && part.trim_end_matches('?').parse::<u16>().is_ok() => {
            Some(part.to_owned())
        }
        part => {
            part.parse().ok().filter(|number| range.contains(number)).map(|number: u16| format!("{number:0width$}"))
        }
    };
    Some(format!("{}.{}.{}", next(4, 1000..=9999)?, next(2, 1..=12)?, next(2, 1..=31)?))
}

/// Writes the seven tags of the roster, then the rest by name, and then a blank line.
pub(super) fn write_tags(mut tags: TagSet<'_>) -> String {
    let mut pgn = String::with_capacity(USUAL_TAG_BYTES * (ROSTER.len() + tags.len()));
    for name in ROSTER {
        write_tag(
            &mut pgn,
            name,
            tags.remove(name).as_deref().unwrap_or(if name == "Date" { UNKNOWN_DATE } else { "?" }),
        );
    }
    tags.iter().for_each(|(name, value)| write_tag(&mut pgn, name, value));
    pgn + "\n"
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

pub(crate) fn usual_termination(outcome: Option<Outcome>) -> Option<&'static str> {
    Some(match outcome.map(|outcome| outcome.ending) {
        None | Some(Ending::Stopped) => "unterminated",
        Some(Ending::Timeout) => "time forfeit",
        Some(Ending::Points | Ending::Adjudication) => "adjudication",
        Some(Ending::Aborted | Ending::Desertion) => "abandoned",
        Some(Ending::Forfeit) => "rules infraction",
        // How it ended is not known.
        Some(Ending::Recorded) => return None,
        Some(_) => "normal",
    })
}

pub(super) fn write_tag(pgn: &mut String, name: &str, value: &str) {
    pgn.extend(["[", name, " \""]);
    for letter in value.chars() {
        match letter {
            '\\' | '"' => pgn.extend(['\\', letter]),
            _ if letter.is_control() => pgn.push(' '),
            _ => pgn.push(letter),
        }
    }
    pgn.push_str("\"]\n");
}

/// Writes tokens, and starts a new line when the next one would not fit.
pub(super) struct LineWrapper<'a> {
    pgn: &'a mut String,
    line_start: usize,
}

impl<'a> LineWrapper<'a> {
    pub(super) const fn new(pgn: &'a mut String) -> Self {
        Self { line_start: pgn.len(), pgn }
    }

    /// Goes on after lines that are wrapped already.
    fn after(pgn: &'a mut String, lines: &str) -> Self {
        let line_start = pgn.len() + lines.rfind('\n').map_or(0, |end| end + 1);
        pgn.push_str(lines);
        Self { pgn, line_start }
    }

    pub(super) fn write(&mut self, token: &str) {
        self.write_with(|pgn| pgn.push_str(token));
    }

    /// `append` writes the token in place. Only then is it known whether the space before it must be a line break.
    fn write_with(&mut self, append: impl FnOnce(&mut String)) {
        let space = self.pgn.len();
        if space == self.line_start {
            return append(self.pgn);
        }
        self.pgn.push(' ');
        append(self.pgn);
        if self.pgn.len() - self.line_start > LINE_WIDTH {
            self.pgn.replace_range(space..=space, "\n");
            self.line_start = space + 1;
        }
    }

    /// Black's move has its number only after an interruption.
    pub(super) fn write_move(
        &mut self,
        position: &Position,
        is_interrupted: bool,
        append_san: impl FnOnce(&mut String),
    ) {
        self.write_with(|pgn| {
            if is_interrupted || position.turn() == Color::White {
                append_move_number(pgn, position);
                pgn.push(' ');
            }
            append_san(pgn);
        });
    }

    pub(super) fn write_move_number(&mut self, position: &Position) {
        self.write_with(|pgn| append_move_number(pgn, position));
    }

    pub(super) fn close(mut self, result: &str) {
        self.write(result);
        self.pgn.push_str("\n\n");
    }
}

fn append_move_number(pgn: &mut String, position: &Position) {
    pgn.push_str(itoa::Buffer::new().format(position.move_number()));
    pgn.push_str(position.turn().pick(".", "..."));
}

pub(super) fn write_movetext(
    pgn: &mut String,
    mut position: Position,
    moves: &[Move],
    clocks: &[Option<Duration>],
    result: &str,
) {
    let clock_after = |ply: usize| clocks.get(ply).copied().flatten();
    pgn.reserve(USUAL_MOVE_BYTES * moves.len() + USUAL_CLOCK_BYTES * clocks.iter().flatten().count());
    let mut lines = LineWrapper::new(pgn);
    for (ply, &played) in moves.iter().enumerate() {
        let before = position;
        let is_interrupted = ply == 0 || clock_after(ply - 1).is_some();
        lines.write_move(&before, is_interrupted, |pgn| position = append_san(pgn, &before, played).0);
        if let Some(time) = clock_after(ply) {
            lines.write_with(|pgn| {
                pgn.push_str("{ ");
                clock::append_command(pgn, time);
                pgn.push_str(" }");
            });
        }
    }
    lines.close(result);
}
