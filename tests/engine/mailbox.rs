//! King capture, beside a reference that is too simple to be wrong.

use std::collections::BTreeSet;

use chess_rules::engine::{Color, Ending, Game, Position, Ruleset};
use chess_rules::notation::{fen, uci};

use crate::positions::mixed_positions;

/// FEN letters by rank and file, with `.` for no piece.
type Mailbox = [[u8; 8]; 8];

fn mailbox(position: &Position) -> Mailbox {
    let cells =
        |letter: u8| if letter.is_ascii_digit() { vec![b'.'; usize::from(letter - b'0')] } else { vec![letter] };
    let text = fen(position);
    let rows = text
        .split(' ')
        .next()
        .unwrap()
        .rsplit('/')
        .map(|row| row.bytes().flat_map(cells).collect::<Vec<_>>().try_into().unwrap());
    rows.collect::<Vec<_>>().try_into().unwrap()
}

fn can_move(board: &Mailbox, is_white: bool, (file, rank): (i32, i32), (to_file, to_rank): (i32, i32)) -> bool {
    let at = |file: i32, rank: i32| board[rank as usize][file as usize];
    let is_own = |letter: u8| letter != b'.' && letter.is_ascii_uppercase() == is_white;
    let piece = at(file, rank);
    let victim = at(to_file, to_rank);
    let files = to_file - file;
    let ranks = to_rank - rank;
    if !is_own(piece) || is_own(victim) {
        return false;
    }
    let distance = files.abs().max(ranks.abs());
    let is_clear = || (1..distance).all(|step| at(file + step * files.signum(), rank + step * ranks.signum()) == b'.');
    let is_straight = files == 0 || ranks == 0;
    let is_diagonal = files.abs() == ranks.abs();
    let (ahead, home) = if is_white { (1, 1) } else { (-1, 6) };
    match piece.to_ascii_uppercase() {
        b'K' => distance == 1,
        b'N' => (files * ranks).abs() == 2,
        b'R' => is_straight && is_clear(),
        b'B' => is_diagonal && is_clear(),
        b'Q' => (is_straight || is_diagonal) && is_clear(),
        _ if victim != b'.' => files.abs() == 1 && ranks == ahead,
        _ => files == 0 && (ranks == ahead || ranks == 2 * ahead && rank == home && is_clear()),
    }
}

#[test]
fn king_capture_agrees_with_a_naive_mailbox() {
    let squares = || (0..64).map(|index| (index % 8, index / 8));
    let name = |(file, rank): (i32, i32)| format!("{}{}", (b'a' + file as u8) as char, rank + 1);
    for position in mixed_positions(Ruleset::KingCapture, 4000) {
        let board = mailbox(&position);
        let is_white = position.turn() == Color::White;
        let has = |king| board.as_flattened().contains(&king);
        let pairs = squares().flat_map(|source| squares().map(move |target| (source, target)));
        let pairs =
            pairs.filter(|(source, target)| has(b'K') == has(b'k') && can_move(&board, is_white, *source, *target));
        let expected: BTreeSet<String> = pairs.map(|(source, target)| name(source) + &name(target)).collect();
        let legal = position.legal_moves();
        assert_eq!(
            legal.iter().map(|legal| uci(Ruleset::KingCapture, *legal)).collect::<BTreeSet<_>>(),
            expected,
            "{}",
            fen(&position)
        );

        let ending = (has(b'K') != has(b'k'))
            .then_some(Ending::KingCaptured)
            .or(expected.is_empty().then_some(Ending::Stalemate));
        assert_eq!(Game::new(position).outcome().map(|outcome| outcome.ending), ending);
        for played in legal {
            let mut after = position;
            let mut expected = board;
            after.play(played);
            let source = played.source();
            let target = played.target(Ruleset::KingCapture);
            expected[usize::from(target.rank())][usize::from(target.file())] =
                std::mem::replace(&mut expected[usize::from(source.rank())][usize::from(source.file())], b'.');
            assert_eq!(mailbox(&after), expected);
        }
    }
}
