//! Finds the move that a text means in a position.

use super::move_reader::{Mover, WrittenMove, parse_plain, split_hint};
use super::move_text::MoveText;
use crate::engine::{
    Bitboard, Move, Position, Promotion, Reason, Rejection, Role, Rules, Square, Wing, between, reach,
};

/// Reads a move in UCI, SAN or long algebraic, and judges it in `position`.
///
/// The move may have its number before it, and emphasis, quotation marks or a full stop round it: `8... O-O`, `**Bb5**.`
///
/// ```
/// use chess_rules::engine::{Position, Reason, Ruleset};
/// use chess_rules::notation::parse_move;
///
/// let position = Position::initial(Ruleset::Standard);
/// assert_eq!(parse_move(&position, "Nf3")?, parse_move(&position, "g1f3")?);
/// assert_eq!(parse_move(&position, "Bc4").unwrap_err().reason, Reason::PathBlocked);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn parse_move(position: &Position, text: &str) -> Result<Move, Rejection> {
    MoveText::parse(text)?.resolve(position)
}

/// The move, if `text` is plain SAN that only one piece fits, and it is legal. Otherwise ask [`parse_move`].
///
/// It builds no `Rejection`, so its values stay in registers. That is what makes reading PGN fast.
#[inline(always)]
pub(super) fn plain_san(position: &Position, text: &[u8]) -> Option<Move> {
    let Some(WrittenMove::San { mover, sources, target, promotion }) = parse_plain(text) else {
        return (text == b"O-O" && position.ruleset().is_fide()).then(|| position.judge_castling(Wing::King).ok())?;
    };
    let (role, candidates) = candidates(position, &Rules::STANDARD, mover, sources, target);
    // SAN does not disambiguate from a slider whose path is blocked.
    let is_free = |source: &Square| (between(*source, target) & position.board().occupied()).is_empty();
    let candidates = if candidates.has_several() { candidates.filter(is_free).collect() } else { candidates };
    let only = candidates.first().filter(|_| !candidates.has_several() && position.ruleset().is_fide())?;
    position.judge_by(&Rules::STANDARD, role, only, target, promotion).ok()
}

impl WrittenMove {
    #[inline]
    pub(super) fn resolve(self, position: &Position) -> Result<Move, Rejection> {
        position.unless_over(match self {
            Self::Drop(role, Some(target)) => return position.judge_drop(role, target),
            Self::Drop(..) if position.rules().has_pockets => return Err(Rejection::new(Reason::OffBoard)),
            Self::Drop(..) => return Err(Rejection::new(Reason::Malformed)),
            Self::Castling(wing) => position.judge_castling(wing),
            Self::Coordinates { source, target, promotion } => position.judge_squares(source, target, promotion),
            Self::San { mover, sources, target, promotion } => {
                let (role, candidates) = candidates(position, position.rules(), mover, sources, target);
                match candidates.first() {
                    Some(only) if !candidates.has_several() && matches!(mover, Mover::Piece(_)) => {
                        position.judge_piece(role, only, target, promotion)
                    }
                    _ => {
                        let verdict = choose(position, role, sources, candidates, target, promotion);
                        match mover {
                            _ if matches!(promotion, Promotion::Named(_)) => verdict,
                            Mover::PawnUnlessForeign(letter) => {
                                unless_foreign(position, foreign_roles(letter), Bitboard::FULL, target, verdict)
                            }
                            Mover::PawnUnlessKnight(hint) => unless_knight(position, hint, target, verdict),
                            _ => verdict,
                        }
                    }
                }
            }
        })
    }
}

/// The pieces that fit the text and have the shape to get to `target`, and the role that the text names.
#[inline(always)]
fn candidates(position: &Position, rules: &Rules, mover: Mover, sources: Bitboard, target: Square) -> (Role, Bitboard) {
    let turn = position.turn();
    let pieces = |role| position.board().pieces(turn, role) & sources;
    let b_pawn = || pieces(Role::Pawn) & reach(!turn, Role::Pawn, target) & Bitboard::file(1);
    let (role, others) = match mover {
        Mover::Piece(Role::Pawn) | Mover::PawnUnlessForeign(_) | Mover::PawnUnlessKnight(_) => {
            (Role::Pawn, pieces(Role::Pawn) & position.advance_sources(rules, target))
        }
        Mover::Piece(role) => (role, Bitboard::EMPTY),
        Mover::PawnElseBishop if b_pawn().is_any() => return (Role::Pawn, b_pawn()),
        Mover::PawnElseBishop => (Role::Bishop, Bitboard::EMPTY),
        Mover::PawnOrBishop => (Role::Bishop, b_pawn()),
    };
    (role, pieces(role) & reach(!turn, role, target) | others)
}

/// The one legal move among `candidates`, or else the refusal that got furthest.
fn choose(
    position: &Position,
    named: Role,
    sources: Bitboard,
    candidates: Bitboard,
    target: Square,
    promotion: Promotion,
) -> Result<Move, Rejection> {
    let refusal = |reason, squares| Rejection {
        role: Some(named),
        target: Some(target),
        ..Rejection::at(reason, squares).with_turn(position.turn())
    };
    let fitting = position.board().pieces(position.turn(), named) & sources;
    let source = fitting.first().filter(|_| !fitting.has_several());
    let mut verdict = Err(Rejection { source, ..refusal(Reason::NoMatchingPiece, Bitboard::EMPTY) });
    let mut legal_sources = Bitboard::EMPTY;
    for source in candidates {
        let role = position.board().role_at(source).unwrap_or(named);
        match (position.judge_piece(role, source, target, promotion), verdict) {
            (Ok(legal), _) => {
                legal_sources |= source;
                verdict = Ok(legal);
            }
            (Err(this), Err(best)) if this.reason.rank() > best.reason.rank() => verdict = Err(this),
            (Err(_), _) => {}
        }
    }
    if legal_sources.has_several() { Err(refusal(Reason::Ambiguous, legal_sources)) } else { verdict }
}

/// The pieces whose letter, in some language, is also that of a file.
const fn foreign_roles(letter: u8) -> &'static [Role] {
    match letter {
        // Alfil and alfiere; fou and futó; goniec.
        b'A' | b'F' | b'G' => &[Role::Bishop],
        // Cavalier, caballo and cavallo.
        b'C' => &[Role::Knight],
        // Dame and dama.
        b'D' => &[Role::Queen],
        // Hetman; huszár; hrókur.
        b'H' => &[Role::Queen, Role::Knight, Role::Rook],
        _ => &[],
    }
}

/// Refuses a pawn's move that starts with `P`, if a knight that fits the `hint` could make it.
#[cold]
fn unless_knight(
    position: &Position,
    hint: Option<u8>,
    target: Square,
    verdict: Result<Move, Rejection>,
) -> Result<Move, Rejection> {
    let (file, ranks) = split_hint(hint.as_slice())?;
    let sources = file.unwrap_or(Bitboard::FULL) & ranks;
    match unless_foreign(position, &[Role::Knight], sources, target, verdict) {
        // With a source, the explanation would blame the letter of the pawn's file, which is not in this text.
        Err(both) if verdict.is_ok() => Err(Rejection { source: None, ..both }),
        other => other,
    }
}

/// Refuses a pawn's move if its letter is the initial of one of `roles` in another language, and such a piece on one of
/// `sources` could make the move.
#[cold]
fn unless_foreign(
    position: &Position,
    roles: &[Role],
    sources: Bitboard,
    target: Square,
    verdict: Result<Move, Rejection>,
) -> Result<Move, Rejection> {
    let turn = position.turn();
    for &role in roles {
        let can_move = |source: &Square| position.judge_piece(role, *source, target, Promotion::None).is_ok();
        let pieces: Bitboard = (position.board().pieces(turn, role) & sources).filter(can_move).collect();
        if pieces.is_any() {
            let both = |pawn: Move| Rejection {
                source: Some(pawn.source()),
                target: Some(target),
                ..Rejection::at(Reason::Ambiguous, pieces | pawn.source()).with_turn(turn)
            };
            return Err(Rejection { foreign_role: Some(role), ..verdict.map_or_else(|refusal| refusal, both) });
        }
    }
    verdict
}
