//! Polyglot's 781 random numbers. Each is the key of a board that has one feature and nothing else.

use polyglot_book_rs::hash::polyglot_hash;
use polyglot_book_rs::types::Piece::{self, *};
use polyglot_book_rs::types::SimpleBoard;

const PIECES: [[Piece; 6]; 2] =
    [[WPawn, WKnight, WBishop, WRook, WQueen, WKing], [BPawn, BKnight, BBishop, BRook, BQueen, BKing]];

fn key_with(feature: impl FnOnce(&mut SimpleBoard)) -> u64 {
    let mut board = SimpleBoard { squares: [Empty; 64], white_to_move: false, castling: 0, en_passant: None };
    feature(&mut board);
    polyglot_hash(&board)
}

pub fn constants() -> String {
    let on_each_square =
        |piece| -> [u64; 64] { std::array::from_fn(|square| key_with(|board| board.squares[square] = piece)) };
    let pieces = PIECES.map(|side| side.map(on_each_square));
    let castling = [[1, 2], [4, 8]].map(|side| side.map(|right| key_with(|board| board.castling = right)));
    let en_passant: [u64; 8] = std::array::from_fn(|file| key_with(|board| board.en_passant = Some(file as u8)));
    let white_to_move = key_with(|board| board.white_to_move = true);
    format!(
        "static PIECES: [[[u64; 64]; 6]; 2] = {pieces:?};
         const CASTLING: [[u64; 2]; 2] = {castling:?};
         const EN_PASSANT: [u64; 8] = {en_passant:?};
         const WHITE_TO_MOVE: u64 = {white_to_move};"
    )
}
