//! The 960 initial positions, in Scharnagl's numbering.

use super::{Bitboard, Board, Color, Position, Role, Ruleset, Square};

pub(crate) const CHESS960_SETUPS: u16 = 960;
const STANDARD: u16 = 518;
/// Which two of the five files still free take the knights.
const KNIGHTS: [(usize, usize); 10] = [(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4)];

const fn back_rank(number: u16) -> [Role; 8] {
    /// Puts `role` on the free file that has `skip` free files before it. A pawn marks a free file.
    const fn place(rank: &mut [Role; 8], mut skip: usize, role: Role) {
        let mut file = 0;
        while skip > 0 || !matches!(rank[file], Role::Pawn) {
            skip -= matches!(rank[file], Role::Pawn) as usize;
            file += 1;
        }
        rank[file] = role;
    }

    let number = (number % CHESS960_SETUPS) as usize;
    let mut rank = [Role::Pawn; 8];
    rank[number % 4 * 2 + 1] = Role::Bishop;
    rank[number / 4 % 4 * 2] = Role::Bishop;
    place(&mut rank, number / 16 % 6, Role::Queen);
    let (first, second) = KNIGHTS[number / 96];
    place(&mut rank, second, Role::Knight);
    place(&mut rank, first, Role::Knight);
    place(&mut rank, 0, Role::Rook);
    place(&mut rank, 0, Role::King);
    place(&mut rank, 0, Role::Rook);
    rank
}

impl Board {
    pub(super) fn standard() -> Self {
        Self::initial(const { back_rank(STANDARD) })
    }

    fn initial(back_rank: [Role; 8]) -> Self {
        let mut board = Self::default();
        for color in Color::BOTH {
            board.toggle(color, Role::Pawn, Bitboard::rank(color.rank(1)));
            for (file, role) in (0..).zip(back_rank) {
                board.toggle(color, role, Square::at(file, color.rank(0)).into());
            }
        }
        board
    }

    /// Whether this is one of the 959 initial set-ups that standard chess does not have.
    #[inline]
    pub(super) fn is_other_chess960_setup(&self) -> bool {
        if self.occupied() != Bitboard(0xffff_0000_0000_ffff) {
            return false;
        }
        let role = |file| self.piece_at(Square::at(file as u8, 0)).map_or(Role::Pawn, |piece| piece.role);
        let rank: [Role; 8] = std::array::from_fn(role);
        rank != const { back_rank(STANDARD) }
            && *self == Self::initial(rank)
            && (0..CHESS960_SETUPS).any(|number| back_rank(number) == rank)
    }
}

impl Position {
    /// The usual initial position.
    ///
    /// ```
    /// use chess_rules::engine::{Color, Position, Ruleset};
    ///
    /// let position = Position::initial(Ruleset::Standard);
    /// assert_eq!(position.turn(), Color::White);
    /// assert_eq!(position.count_legal_moves(), 20);
    /// ```
    pub fn initial(ruleset: Ruleset) -> Self {
        Self::set_up(ruleset, (ruleset.rules().initial)())
    }

    /// The Chess960 initial position with this number, 0 to 959. Number 518 is the usual one.
    ///
    /// ```
    /// use chess_rules::engine::Position;
    /// use chess_rules::notation::fen;
    ///
    /// assert!(fen(&Position::chess960(0).unwrap()).starts_with("bbqnnrkr/"));
    /// assert_eq!(Position::chess960(960), None);
    /// ```
    pub fn chess960(number: u16) -> Option<Self> {
        (number < CHESS960_SETUPS).then(|| Self::set_up(Ruleset::Chess960, Board::initial(back_rank(number))))
    }

    fn set_up(ruleset: Ruleset, board: Board) -> Self {
        let castling_rooks = if ruleset.rules().has_castling { board.all(Role::Rook) } else { Bitboard::EMPTY };
        Self { castling_rooks, ..Self::of(ruleset, board) }
    }
}
