//! Racing Kings: the first king on the eighth rank wins, and no move may give check.

use std::ops::ControlFlow;

use crate::engine::rules::Rules;
use crate::engine::sink::{Sieve, Sink};
use crate::engine::{
    Bitboard, Board, Color, Ending, Move, Outcome, Position, Reason, Rejection, Role, SetupError, Square,
    UncheckedPosition, attacks,
};

const GOAL: Bitboard = Bitboard::rank(7);

pub(super) const RULES: Rules = Rules {
    has_castling: false,
    initial,
    check_setup,
    generate,
    permit,
    ending,
    cannot_win: |_, _| false,
    ..Rules::STANDARD
};

fn initial() -> Board {
    let mut board = Board::default();
    for (rank, outermost) in [(0, Role::Queen), (1, Role::King)] {
        for (file, role) in (0..).zip([outermost, Role::Rook, Role::Bishop, Role::Knight]) {
            board.toggle(Color::Black, role, Square::at(file, rank).into());
            board.toggle(Color::White, role, Square::at(7 - file, rank).into());
        }
    }
    board
}

fn check_setup(setup: &UncheckedPosition) -> Result<(), SetupError> {
    let board = &setup.board;
    SetupError::unless(board.all(Role::Pawn).is_empty(), "there is a pawn; Racing Kings has none")?;
    setup.check_usual()?;
    let is_within_start = |color| {
        let most = [(Role::Queen, 1), (Role::Rook, 2), (Role::Bishop, 2), (Role::Knight, 2)];
        most.into_iter().all(|(role, most)| board.pieces(color, role).len() <= most)
    };
    SetupError::unless(
        Color::BOTH.into_iter().all(is_within_start),
        "a side has more of a piece than Racing Kings starts with",
    )?;
    let is_safe = |king| board.attackers_through(king, !setup.turn, board.occupied()).is_empty();
    SetupError::unless(
        board.king(setup.turn).is_some_and(is_safe),
        "the side to move is in check; in Racing Kings no move gives check",
    )?;
    let is_overrun = setup.turn == Color::Black && (board.all(Role::King) & !GOAL).is_empty();
    SetupError::unless(!is_overrun, "both kings are on rank 8 with Black to move, but Black's arrival ends the race")
}

fn generate(position: &Position, sink: &mut dyn Sink) -> ControlFlow<()> {
    let board = &position.board;
    let turn = position.turn;
    let Some(rival) = board.king(!turn) else { return ControlFlow::Continue(()) };
    let [diagonal, straight] = [attacks::bishop(rival, board.occupied()), attacks::rook(rival, board.occupied())];
    let checks = [Bitboard::EMPTY, attacks::knight(rival), diagonal, straight, diagonal | straight, Bitboard::EMPTY];
    let keep = |role: Role, source, targets: Bitboard| {
        let quiet = targets & !checks[role as usize];
        // Only a piece on an open line from the enemy king can uncover a check.
        if !(diagonal | straight).contains(source) {
            return quiet;
        }
        let hidden = board.attackers_through(rival, turn, board.occupied() ^ source);
        hidden.fold(quiet, |quiet, slider| quiet & attacks::between(rival, slider))
    };
    position.generate_usual(&RULES, &mut Sieve { sink, keep })
}

fn permit(position: &Position, played: Move) -> Result<(), Rejection> {
    // A king gives no check. If it steps beside the other king, that is refused below as moving into check.
    let after = position.after(played);
    Rejection::if_any(Reason::GivesCheck, after.checkers() & !after.board.all(Role::King))?;
    position.keep_king_safe(played)
}

fn ending(position: &Position) -> Option<Outcome> {
    let board = &position.board;
    let [white, black] = Color::BOTH.map(|color| (board.pieces(color, Role::King) & GOAL).is_any());
    // White moved first, so Black has one move to draw level.
    let can_catch_up = || {
        let mut steps =
            board.king(Color::Black).map_or(Bitboard::EMPTY, attacks::king) & GOAL & !board.side(Color::Black);
        position.turn == Color::Black
            && steps.any(|step| board.attackers_through(step, Color::White, board.occupied()).is_empty())
    };
    match (white, black) {
        (false, false) => None,
        (true, false) => (!can_catch_up()).then_some(Outcome::win(Color::White, Ending::RaceFinished)),
        (false, true) => Some(Outcome::win(Color::Black, Ending::RaceFinished)),
        (true, true) => Some(Outcome::draw(Ending::RaceFinished)),
    }
}
