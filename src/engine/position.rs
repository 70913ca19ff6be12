use std::hash::{Hash, Hasher};

use super::{Bitboard, Board, Color, Role, Ruleset, Square, attacks};

/// How many pieces each side holds in Crazyhouse, indexed by colour and then by role. A pocket never holds a king.
pub(crate) type Pockets = [[u8; 5]; 2];

/// A playable position under one ruleset. It knows no history: [`Game`](super::Game) does.
///
/// Two positions are equal if they have the same ruleset and the same FEN. So the move counters count, and an en passant
/// square counts only if the capture is legal. To find transpositions or repetitions, which ignore the counters, compare
/// [`key`](Self::key)s or use a [`Game`](super::Game).
///
/// ```
/// use chess_rules::engine::{Position, Ruleset};
/// use chess_rules::notation::{parse_fen, parse_move};
///
/// let mut played = Position::initial(Ruleset::Standard);
/// played.play(parse_move(&played, "e4")?);
/// let read = parse_fen(Ruleset::Standard, "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1")?;
/// assert_eq!(played, read);
///
/// let later = parse_fen(Ruleset::Standard, "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 4 3")?;
/// assert_ne!(played, later);
/// assert_eq!(played.key(), later.key());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub(super) board: Board,
    /// The rooks that may still castle.
    pub(super) castling_rooks: Bitboard,
    pub(super) promoted: Bitboard,
    pub(super) pockets: Pockets,
    pub(super) checks: [u8; 2],
    pub(super) halfmove_clock: u32,
    pub(super) move_number: u32,
    /// The square that a pawn has just passed over. It is kept even if a capture there would expose the king, so that
    /// such a capture is refused as `KingInCheck` and not as `NothingToCapture`.
    pub(super) passed_square: Option<Square>,
    pub(super) turn: Color,
    pub(super) ruleset: Ruleset,
}

impl Position {
    /// A position with White to move, no castling or en passant rights, and its counters at the start.
    #[inline]
    pub(super) const fn of(ruleset: Ruleset, board: Board) -> Self {
        Self {
            board,
            castling_rooks: Bitboard::EMPTY,
            promoted: Bitboard::EMPTY,
            pockets: [[0; 5]; 2],
            checks: [0; 2],
            halfmove_clock: 0,
            move_number: 1,
            passed_square: None,
            turn: Color::White,
            ruleset,
        }
    }

    /// The rules in force.
    pub const fn ruleset(&self) -> Ruleset {
        self.ruleset
    }

    /// The pieces.
    pub const fn board(&self) -> &Board {
        &self.board
    }

    /// The side to move.
    pub const fn turn(&self) -> Color {
        self.turn
    }

    /// The plies since the last capture or pawn move.
    pub const fn halfmove_clock(&self) -> u32 {
        self.halfmove_clock
    }

    /// The number of the move to be played, from 1.
    pub const fn move_number(&self) -> u32 {
        self.move_number
    }

    /// In Crazyhouse, how many pieces of a kind `color` holds, ready to drop.
    pub fn in_pocket(&self, color: Color, role: Role) -> usize {
        self.pockets[color as usize].get(role as usize).copied().map_or(0, usize::from)
    }

    /// In Crazyhouse, the pieces that were pawns, and go into a pocket as pawns.
    pub const fn promoted(&self) -> Bitboard {
        self.promoted
    }

    /// In Three-check, how many checks `color` has given.
    pub const fn checks_given(&self, color: Color) -> u8 {
        self.checks[color as usize]
    }

    #[inline(always)]
    pub(super) fn threats(&self, color: Color, king: Square) -> Threats {
        let board = &self.board;
        let enemies = self.board.side(!color);
        let leapers =
            attacks::knight(king) & board.all(Role::Knight) | attacks::pawn(color, king) & board.all(Role::Pawn);
        let sliders =
            attacks::diagonal(king) & board.diagonal_sliders() | attacks::straight(king) & board.straight_sliders();
        let mut threats = Threats { checkers: leapers & enemies, pinned: Bitboard::EMPTY };
        for slider in sliders & enemies {
            let blockers = attacks::between(king, slider) & board.occupied();
            if blockers.is_empty() {
                threats.checkers |= slider;
            } else if !blockers.has_several() {
                threats.pinned |= blockers & !enemies;
            }
        }
        threats
    }

    /// Whether the two count as the same position under the repetition rules.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        self.board == other.board
            && self.turn == other.turn
            && self.castling_rooks == other.castling_rooks
            && (self.promoted, self.pockets, self.checks) == (other.promoted, other.pockets, other.checks)
            && self.en_passant_square() == other.en_passant_square()
    }
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.ruleset == other.ruleset
            && self.halfmove_clock == other.halfmove_clock
            && self.move_number == other.move_number
            && self.repeats(other)
    }
}

impl Eq for Position {}

impl Hash for Position {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.ruleset, self.halfmove_clock, self.move_number, self.key()).hash(state);
    }
}

/// The pieces that give check to one king, and those that are pinned to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Threats {
    pub(super) checkers: Bitboard,
    pub(super) pinned: Bitboard,
}
