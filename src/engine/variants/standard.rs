//! The FIDE Laws, which Chess960 shares.

use crate::engine::rules::{Repetition, Rules};
use crate::engine::{Bitboard, Board, Ending, Outcome, Position, Role, UncheckedPosition};

impl Rules {
    pub(crate) const STANDARD: Self = Self {
        has_check: true,
        has_castling: true,
        has_en_passant: true,
        has_long_first_rank: false,
        has_pockets: false,
        counts_checks: false,
        has_fifty_moves: true,
        is_scored: false,
        has_material_before_stalemate: false,
        repetition: Repetition::SinceCaptureOrPawnMove,
        promotions: &Role::PROMOTIONS,

        initial: Board::standard,
        check_setup: UncheckedPosition::check_usual,
        sanctuary: |_, _| Bitboard::EMPTY,
        generate: |position, sink| position.generate_usual(position.rules(), sink),
        permit: Position::keep_king_safe,
        play: |position, played| position.play_usual(position.rules(), played),
        blast: |_, _| Bitboard::EMPTY,
        ending: |_| None,
        stalemate: |_| Outcome::draw(Ending::Stalemate),
        cannot_win: Position::lacks_mating_material,
    };
}
