//! Crazyhouse: what you capture goes into your pocket, and instead of moving you may drop it on an empty square.

use std::ops::ControlFlow;

use crate::engine::rules::{Repetition, Rules};
use crate::engine::sink::Sink;
use crate::engine::{Bitboard, Move, Position, Reason, Rejection, Role, SetupError, UncheckedPosition, attacks};

pub(super) const RULES: Rules = Rules {
    has_pockets: true,
    has_fifty_moves: false,
    has_material_before_stalemate: true,
    // A capture or a pawn's move can be undone by drops.
    repetition: Repetition::SinceStart,
    check_setup,
    generate,
    permit,
    play,
    cannot_win: |position, _| has_one_minor_at_most(position),
    ..Rules::STANDARD
};

fn check_setup(setup: &UncheckedPosition) -> Result<(), SetupError> {
    setup.check_usual()?;
    let unpromotable = setup.board.all(Role::Pawn) | setup.board.all(Role::King);
    SetupError::unless((setup.promoted & unpromotable).is_empty(), "a pawn or a king is marked with ~ as promoted")?;
    let pocketed: usize = setup.pockets.as_flattened().iter().copied().map(usize::from).sum();
    SetupError::unless(
        pocketed + setup.board.occupied().len() <= 64,
        "the board and the pockets hold more than 64 pieces",
    )
}

fn generate(position: &Position, sink: &mut dyn Sink) -> ControlFlow<()> {
    position.generate_usual(&RULES, sink)?;
    let pocket = position.pockets[position.turn as usize];
    let Some(king) = position.board.king(position.turn).filter(|_| pocket != [0; 5]) else {
        return ControlFlow::Continue(());
    };
    let blocks = position.checkers().fold(Bitboard::FULL, |blocks, checker| blocks & attacks::between(king, checker));
    let targets = blocks & !position.board.occupied();
    Role::ALL.into_iter().zip(pocket).filter(|(_, held)| *held > 0).try_for_each(|(role, _)| {
        sink.drops(role, if role == Role::Pawn { targets & !Bitboard::BACK_RANKS } else { targets })
    })
}

fn permit(position: &Position, played: Move) -> Result<(), Rejection> {
    if played.is_drop() {
        if position.in_pocket(position.turn, played.role) == 0 {
            return Err(Rejection::new(Reason::NotInPocket));
        }
        Rejection::if_any(Reason::DropOnPiece, position.board.occupied() & played.to)?;
        if played.role == Role::Pawn && Bitboard::BACK_RANKS.contains(played.to) {
            return Err(Rejection::new(Reason::PawnDropRank));
        }
    }
    position.keep_king_safe(played)
}

fn play(position: &mut Position, played: Move) {
    let mover = position.turn;
    let Move { role, from, to, .. } = played;
    let mut change_pocket = |role: Role, change| {
        if let Some(held) = position.pockets[mover as usize].get_mut(role as usize) {
            *held = held.saturating_add_signed(change);
        }
    };
    if played.is_drop() {
        change_pocket(role, -1);
        position.pass();
        position.board.toggle(mover, role, to.into());
        position.halfmove_clock *= u32::from(role != Role::Pawn);
        return;
    }
    if let Some(victim) = played.captured {
        change_pocket(if position.promoted.contains(to) { Role::Pawn } else { victim }, 1);
    }
    let is_promoted = played.promotion.is_some() || position.promoted.contains(from);
    position.promoted &= !(Bitboard::of(from) | to);
    position.promoted |= if is_promoted { to.into() } else { Bitboard::EMPTY };
    position.play_usual(&RULES, played);
}

/// Any piece may change sides, so the test is the same for both.
fn has_one_minor_at_most(position: &Position) -> bool {
    let board = &position.board;
    let [white, black] = position.pockets;
    let on_board = board.occupied() & !board.all(Role::King);
    let minors = (board.all(Role::Knight) | board.all(Role::Bishop)) & !position.promoted;
    let [pawns, knights, bishops, rooks, queens] = std::array::from_fn(|role| usize::from(white[role] + black[role]));
    on_board == minors && pawns + rooks + queens == 0 && minors.len() + knights + bishops <= 1
}
