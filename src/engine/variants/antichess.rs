//! Antichess: you must capture if you can, and you win when you have no piece or no move. The king is just a piece.

use std::ops::ControlFlow;

use super::blockade::is_blockade;
use crate::engine::position::Threats;
use crate::engine::rules::Rules;
use crate::engine::sink::{First, Sink};
use crate::engine::{
    Bitboard, Color, Ending, Move, Outcome, Position, Reason, Rejection, Role, SetupError, UncheckedPosition, attacks,
};

pub(super) const RULES: Rules = Rules {
    has_check: false,
    has_castling: false,
    promotions: &[Role::Queen, Role::Rook, Role::Bishop, Role::Knight, Role::King],
    check_setup,
    generate,
    permit,
    ending,
    stalemate: |position| Outcome::win(position.turn, Ending::Stalemate),
    cannot_win,
    ..Rules::STANDARD
};

fn check_setup(setup: &UncheckedPosition) -> Result<(), SetupError> {
    SetupError::unless(setup.board.occupied().is_any(), "the board is empty")?;
    setup.check_pawns(Bitboard::BACK_RANKS)
}

fn generate(position: &Position, sink: &mut dyn Sink) -> ControlFlow<()> {
    generate_within(
        position,
        if can_capture(position) { position.board.side(!position.turn) } else { Bitboard::FULL },
        sink,
    )
}

#[inline(always)]
fn generate_within(position: &Position, within: Bitboard, sink: &mut (impl Sink + ?Sized)) -> ControlFlow<()> {
    position.generate_units(&RULES, None, Threats::default(), within, sink)?;
    position.en_passant_captures(&RULES).try_for_each(|capture| sink.special(capture))?;
    position.generate_plain_kings(within, sink)
}

fn can_capture(position: &Position) -> bool {
    generate_within(position, position.board.side(!position.turn), &mut First).is_break()
}

fn permit(position: &Position, played: Move) -> Result<(), Rejection> {
    if played.captured.is_some() || !can_capture(position) {
        return Ok(());
    }
    let board = &position.board;
    let turn = position.turn;
    let by_passing = position.passed_square.map_or(Bitboard::EMPTY, |passed| attacks::pawn(!turn, passed));
    let captors = board.side(!turn).fold(by_passing & board.pieces(turn, Role::Pawn), |captors, victim| {
        captors | board.attackers_through(victim, turn, board.occupied())
    });
    Err(Rejection::at(Reason::MustCapture, captors))
}

fn ending(position: &Position) -> Option<Outcome> {
    position.board.side(position.turn).is_empty().then_some(Outcome::win(position.turn, Ending::AllPiecesLost))
}

fn cannot_win(position: &Position, color: Color) -> bool {
    let board = &position.board;
    let occupied = position.board.occupied();
    let (ours, theirs) = (board.side(color), board.side(!color));
    if ours.is_empty() || theirs.is_empty() {
        ours.is_any()
    } else if occupied == board.all(Role::Bishop) {
        [Bitboard::DARK, !Bitboard::DARK]
            .into_iter()
            .any(|shade| (ours & shade).is_any() && (theirs & shade).is_empty())
    } else if occupied == board.all(Role::Knight) && occupied.len() == 2 {
        // A knight changes its shade with each move, so only one of the two can ever take the other.
        let mover_would_take = (occupied & Bitboard::DARK).len() == 1;
        mover_would_take == (color == position.turn)
    } else {
        // With no captures, the only way to win is to have no move. A bishop that can move can always move back.
        let can_move = |bishop| (attacks::bishop(bishop, occupied) & !occupied).is_any();
        is_blockade(position, Bitboard::EMPTY) && board.pieces(color, Role::Bishop).any(can_move)
    }
}
