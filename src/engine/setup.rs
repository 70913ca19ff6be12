//! Checks the fields of a FEN, and makes a [`Position`] of them.

use std::ops::RangeInclusive;

use super::position::Pockets;
use super::{Bitboard, Board, Color, Position, Role, Ruleset, Square, Wing};

/// The castling rights that a set-up claims for one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CastlingClaim {
    pub(crate) king_wing: bool,
    pub(crate) queen_wing: bool,
    /// Rooks named by their file, one bit a file.
    pub(crate) files: u8,
}

impl CastlingClaim {
    fn as_standard_files(self) -> u8 {
        self.files | u8::from(self.king_wing) << 7 | u8::from(self.queen_wing)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct UncheckedPosition {
    pub(crate) board: Board,
    pub(crate) turn: Color,
    pub(crate) castling: [CastlingClaim; 2],
    pub(crate) en_passant: Option<Square>,
    pub(crate) halfmove_clock: u32,
    pub(crate) move_number: u32,
    pub(crate) promoted: Bitboard,
    pub(crate) pockets: Pockets,
    /// The checks that each side has given.
    pub(crate) checks: [u8; 2],
}

/// Why a game cannot be played from a set-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SetupError {
    KingCount(Color, usize),
    PawnOnBackRank(Square),
    WaitingSideInCheck(Color, Square),
    /// Standard chess has no castling rook on this file.
    Chess960RookFile(Square),
    Chess960Setup,
    /// Either of those two in a variant, which no ruleset plays with Chess960's castling.
    Chess960CastlingInVariant,
    TwoRightsOnOneWing(Color),
    /// The set-up breaks a rule of its variant, which this sentence explains.
    Senseless(&'static str),
}

impl SetupError {
    pub(super) fn unless(holds: bool, sentence: &'static str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Senseless(sentence)) }
    }

    /// Standard chess can be told to use the ruleset Chess960, but a variant cannot.
    fn about_chess960(self, ruleset: Ruleset) -> Self {
        if ruleset == Ruleset::Standard { self } else { Self::Chess960CastlingInVariant }
    }
}

impl UncheckedPosition {
    #[inline]
    pub(crate) fn check(&self, ruleset: Ruleset) -> Result<Position, SetupError> {
        let board = &self.board;
        let rules = ruleset.rules();
        if ruleset.is_fide() { self.check_usual() } else { (rules.check_setup)(self) }?;
        let mut position = Position {
            promoted: self.promoted,
            pockets: self.pockets,
            checks: self.checks,
            halfmove_clock: self.halfmove_clock,
            move_number: self.move_number.max(1),
            turn: self.turn,
            ..Position::of(ruleset, *board)
        };
        let attackers = |king| board.attackers_through(king, self.turn, board.occupied()).first();
        if let Some(attacker) = position.exposed_king(!self.turn).and_then(attackers) {
            return Err(SetupError::WaitingSideInCheck(!self.turn, attacker));
        }
        if rules.has_castling && self.castling != [CastlingClaim::default(); 2] {
            for color in Color::BOTH {
                position.castling_rooks |= self.castling_rooks(&position, color)?;
            }
        }
        position.passed_square =
            self.en_passant.filter(|passed| rules.has_en_passant && self.pawn_just_passed(*passed));
        position.passed_square = position.en_passant_square();
        Ok(position)
    }

    #[inline]
    pub(super) fn check_usual(&self) -> Result<(), SetupError> {
        Color::BOTH.into_iter().try_for_each(|color| self.check_kings(color, 1..=1))?;
        self.check_pawns(Bitboard::BACK_RANKS)
    }

    #[inline]
    pub(super) fn check_kings(&self, color: Color, allowed: RangeInclusive<usize>) -> Result<(), SetupError> {
        let kings = self.board.pieces(color, Role::King);
        // Counting squares is slow without a special instruction.
        let count = if kings.has_several() { kings.len() } else { usize::from(kings.is_any()) };
        if allowed.contains(&count) { Ok(()) } else { Err(SetupError::KingCount(color, count)) }
    }

    #[inline]
    pub(super) fn check_pawns(&self, forbidden: Bitboard) -> Result<(), SetupError> {
        (self.board.all(Role::Pawn) & forbidden).first().map_or(Ok(()), |pawn| Err(SetupError::PawnOnBackRank(pawn)))
    }

    /// As [`check`](Self::check), for a caller who may have forgotten to ask for Chess960.
    #[inline]
    pub(crate) fn check_input(&self, ruleset: Ruleset) -> Result<Position, SetupError> {
        let position = self.check(ruleset)?;
        if ruleset.castles_by_two_steps() && self.board.is_other_chess960_setup() && self.claimed_rights() > 0 {
            // Standard play can get here too, when a rook and a knight change places.
            let is_from_play = self.halfmove_clock > 0 && self.claimed_rights() == position.castling_rooks.len();
            return if is_from_play { Ok(position) } else { Err(SetupError::Chess960Setup.about_chess960(ruleset)) };
        }
        Ok(position)
    }

    fn claimed_rights(&self) -> usize {
        self.castling.iter().map(|claim| claim.as_standard_files().count_ones() as usize).sum()
    }

    fn pawn_just_passed(&self, passed: Square) -> bool {
        let forward = self.turn.forward();
        self.board.pieces(!self.turn, Role::Pawn).contains(passed.offset(-forward))
            && (self.board.occupied() & (Bitboard::of(passed) | passed.offset(forward))).is_empty()
    }

    /// The rooks that keep their claimed castling right, because they and their king stand on their starting squares.
    #[inline]
    fn castling_rooks(&self, position: &Position, color: Color) -> Result<Bitboard, SetupError> {
        let claim = self.castling[color as usize];
        let home = color.rank(0);
        let on_files = |files: u8| Bitboard(u64::from(files) << (home * 8));
        let rooks = self.board.pieces(color, Role::Rook);
        let Some(king) = self.board.king(color) else { return Ok(Bitboard::EMPTY) };

        if position.ruleset != Ruleset::Chess960 {
            if let Some(inner) = on_files(claim.files & 0b0111_1110).first() {
                return Err(SetupError::Chess960RookFile(inner).about_chess960(position.ruleset));
            }
            let corners = on_files(claim.as_standard_files());
            return Ok(if king == Square::at(4, home) { corners & rooks } else { Bitboard::EMPTY });
        }
        if king.rank() != home {
            return Ok(Bitboard::EMPTY);
        }
        let mut claimed = on_files(claim.files) & rooks;
        for (wing, outer_is_claimed) in [(Wing::King, claim.king_wing), (Wing::Queen, claim.queen_wing)] {
            if let Some(outer) = position.outer_rook(color, wing).filter(|_| outer_is_claimed) {
                claimed |= outer;
            }
            if (claimed & wing.beside(king)).has_several() {
                return Err(SetupError::TwoRightsOnOneWing(color));
            }
        }
        Ok(claimed)
    }
}
