//! A FEN, taken apart so that a move can be made in it.
//!
//! It knows no rules. A move only lifts a letter from one square and puts it on another, which is right for most moves.
//! What else they did, such as a rook's part in castling, is stored as corrections.

use std::fmt::Write;

use super::moves::{Move, SQUARES};

const EMPTY: u8 = 0;
/// Added to the letter of a piece that has a `~` after it.
const PROMOTED: u8 = 0x80;
const INITIAL_RANKS: [&[u8; 8]; 8] =
    [b"rnbqkbnr", b"pppppppp", &[EMPTY; 8], &[EMPTY; 8], &[EMPTY; 8], &[EMPTY; 8], b"PPPPPPPP", b"RNBQKBNR"];

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Diagram {
    pub(super) letters: [u8; SQUARES as usize],
    /// Crazyhouse's, with their brackets.
    pub(super) pockets: String,
    /// The fields between the side to move and the counters: castling, en passant, and Three-check's checks.
    pub(super) rights: String,
    pub(super) counters: Counters,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Counters {
    pub(super) is_black_to_move: bool,
    pub(super) halfmoves: u64,
    pub(super) move_number: u64,
}

/// The usual initial position.
impl Default for Diagram {
    fn default() -> Self {
        Self {
            letters: std::array::from_fn(|square| INITIAL_RANKS[square / 8][square % 8]),
            pockets: String::new(),
            rights: "KQkq -".to_owned(),
            counters: Counters { is_black_to_move: false, halfmoves: 0, move_number: 1 },
        }
    }
}

impl Diagram {
    pub(super) fn parse(fen: &str) -> Option<Self> {
        let fields: Vec<_> = fen.split(' ').collect();
        let [board, turn, rights @ .., halfmoves, move_number] = fields.as_slice() else { return None };
        let (placement, pockets) = board.split_at(board.find('[').unwrap_or(board.len()));
        Some(Self {
            letters: parse_placement(placement)?,
            pockets: pockets.to_owned(),
            rights: rights.join(" "),
            counters: Counters {
                is_black_to_move: *turn == "b",
                halfmoves: halfmoves.parse().ok()?,
                move_number: move_number.parse().ok()?,
            },
        })
    }

    pub(super) fn print(&self) -> String {
        let mut fen = String::with_capacity(96);
        for rank in self.letters.chunks(8) {
            fen.extend((!fen.is_empty()).then_some('/'));
            for run in rank.chunk_by(|one, next| *one == EMPTY && *next == EMPTY) {
                match *run {
                    [letter] if letter & PROMOTED != 0 => fen.extend([char::from(letter & !PROMOTED), '~']),
                    [letter] if letter != EMPTY => fen.push(char::from(letter)),
                    _ => fen.push(char::from(b'0' + run.len() as u8)),
                }
            }
        }
        let Self { pockets, rights, .. } = self;
        let Counters { is_black_to_move, halfmoves, move_number } = self.counters;
        let turn = if is_black_to_move { 'b' } else { 'w' };
        let _ = write!(fen, "{pockets} {turn} {rights} {halfmoves} {move_number}");
        fen
    }

    pub(super) fn play(&mut self, played: Move) {
        let Counters { is_black_to_move, halfmoves, move_number } = self.counters;
        let of_mover =
            |letter: u8| if is_black_to_move { letter.to_ascii_lowercase() } else { letter.to_ascii_uppercase() };
        let moved = match self.letters.get_mut(usize::from(played.source)) {
            Some(source) => std::mem::replace(source, EMPTY),
            None => of_mover(played.source),
        };
        let placed = played.promotion.map_or(moved, of_mover);
        let captured = std::mem::replace(&mut self.letters[usize::from(played.target % SQUARES)], placed);
        let is_quiet = captured == EMPTY && !moved.eq_ignore_ascii_case(&b'p');
        self.counters = Counters {
            is_black_to_move: !is_black_to_move,
            halfmoves: if is_quiet { halfmoves.wrapping_add(1) } else { 0 },
            move_number: move_number.wrapping_add(is_black_to_move.into()),
        };
    }
}

fn parse_placement(placement: &str) -> Option<[u8; SQUARES as usize]> {
    let mut letters = Vec::with_capacity(SQUARES.into());
    for byte in placement.bytes() {
        match byte {
            b'/' => {}
            b'1'..=b'8' => letters.extend(std::iter::repeat_n(EMPTY, usize::from(byte - b'0'))),
            b'~' => *letters.last_mut()? |= PROMOTED,
            letter => letters.push(letter),
        }
    }
    letters.try_into().ok()
}
