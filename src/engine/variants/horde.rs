//! Horde: White has a mass of pawns and no king. It wins by mate, and loses with its last unit.

use crate::engine::rules::Rules;
use crate::engine::{Bitboard, Board, Color, Ending, Move, Outcome, Position, Role, SetupError, UncheckedPosition};

const HORDE: Bitboard = Bitboard(0x0000_0066_ffff_ffff);

pub(super) const RULES: Rules =
    Rules { has_long_first_rank: true, initial, check_setup, play, ending, cannot_win, ..Rules::STANDARD };

fn initial() -> Board {
    let mut board = Board::standard();
    for role in Role::ALL {
        board.toggle(Color::White, role, board.pieces(Color::White, role));
    }
    board.toggle(Color::White, Role::Pawn, HORDE);
    board
}

fn check_setup(setup: &UncheckedPosition) -> Result<(), SetupError> {
    SetupError::unless(setup.board.king(Color::White).is_none(), "White has a king; the horde has none")?;
    SetupError::unless(setup.board.king(Color::Black).is_some(), "Black has no king; in Horde it needs one")?;
    setup.check_kings(Color::Black, 1..=1)?;
    setup.check_pawns(Bitboard::rank(7) | Bitboard::rank(0) & setup.board.side(Color::Black))
}

/// Two steps from the first rank cannot be answered en passant.
fn play(position: &mut Position, played: Move) {
    position.play_usual(&RULES, played);
    position.passed_square.take_if(|_| played.from.rank() == 0);
}

fn ending(position: &Position) -> Option<Outcome> {
    position.board.side(Color::White).is_empty().then_some(Outcome::win(Color::Black, Ending::AllPiecesLost))
}

fn cannot_win(position: &Position, color: Color) -> bool {
    match color {
        Color::White => !can_mate(&position.board) || is_stalemate_forced(position),
        // The game ends by itself once neither side can win. Lichess plays on while any black unit but the king can
        // move, and a relay of its games must be able to follow.
        Color::Black => is_stalemate_forced(position) && !position.any_legal_move(|legal| legal.role != Role::King),
    }
}

/// Whether Black is to move, and each of its moves stalemates White.
fn is_stalemate_forced(position: &Position) -> bool {
    let avoids_stalemate = |legal| {
        let after = position.after(legal);
        after.board.side(Color::White).is_empty() || after.has_legal_move()
    };
    position.turn == Color::Black && !position.any_legal_move(avoids_stalemate) && position.has_legal_move()
}

/// With no king to help, a small horde mates only in a corner that Black's own units close, and only if none of those
/// can take the checker or step in between. A pawn can promote to whatever is needed.
fn can_mate(board: &Board) -> bool {
    let (white, black) = (board.side(Color::White), board.side(Color::Black) & !board.all(Role::King));
    let shade = if (board.pieces(Color::White, Role::Bishop) & !Bitboard::DARK).is_any() {
        !Bitboard::DARK
    } else {
        Bitboard::DARK
    };
    // Pawns, knights, rooks, queens, and bishops on the shade of White's and on the other.
    let census = |side: Bitboard| {
        let [pawns, knights, bishops, rooks, queens, _] = board.roles.map(|role| role & side);
        [pawns, knights, rooks, queens, bishops & shade, bishops & !shade].map(Bitboard::len)
    };
    let [pawns, knights, rooks, queens, same, other] = census(black);
    let all = black.len();
    let bishops = same + other;
    let doubled = same.max(other);
    let queen_mates = pawns + rooks > 0 || doubled > 1;
    let kinds_among = |counts: [usize; 3]| counts.into_iter().filter(|count| *count > 0).count();
    // All three neighbours of the corner must be blocked, and only one of them by a bishop of a given shade.
    let knight_mates = all >= 3
        && (knights + pawns > 1 || kinds_among([rooks, knights + pawns, bishops]) > 1)
        && (doubled < 2 || all - doubled >= 2);
    let [white_pawns, white_knights, white_rooks, white_queens, first, second] = census(white);
    // A third bishop on one shade covers nothing new.
    match [white_pawns, white_knights, white_rooks, white_queens, first.min(2), second.min(2)] {
        [0, 0, 0, 0, 0, 0] => false,
        [1, 0, 0, 0, 0, 0] => queen_mates || knight_mates,
        [0, 1, 0, 0, 0, 0] => knight_mates,
        [0, 0, 1, 0, 0, 0] => pawns > 1 || kinds_among([pawns, knights, rooks]) > 1,
        [0, 0, 0, 1, 0, 0] => queen_mates,
        [0, 0, 0, 0, 1, 0] => other + pawns > 1,
        [0, 2, 0, 0, 0, 0] => pawns + knights + bishops > 0,
        [0, 1, 0, 0, 1, 0] => pawns + other > 0 || all - same >= 2,
        [0, 0, 1, 0, 1, 0] => all > same,
        [0, 0, 0, 0, 1, 1] => pawns + bishops > 0 || knights > 0 && rooks + queens > 0,
        [0, 0, 0, 0, 2, 0] => pawns + knights + other > 1,
        [0, 1, 0, 0, 2, 0] => all > 0,
        _ => true,
    }
}
