use crate::engine::{Board, Square};

/// The console's eight rows: rank 8 first, **Black in capitals**, a dot for an empty square.
pub fn diagram(board: &Board) -> [String; 8] {
    let cell = |square| {
        board.piece_at(square).map_or('.', |piece| {
            let capital = char::from(piece.role.letter());
            piece.color.pick(capital.to_ascii_lowercase(), capital)
        })
    };
    [7, 6, 5, 4, 3, 2, 1, 0].map(|rank| (0..8).map(|file| cell(Square::at(file, rank))).collect())
}
