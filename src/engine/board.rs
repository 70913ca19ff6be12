use super::{Bitboard, Color, Piece, Role, Square, attacks};

/// Pieces on squares, in any arrangement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Board {
    pub(crate) colors: [Bitboard; 2],
    pub(crate) roles: [Bitboard; 6],
}

impl Board {
    /// Puts `piece` on `square`, in place of what stood there.
    pub fn put(&mut self, square: Square, piece: Piece) {
        if let Some(old) = self.piece_at(square) {
            self.toggle(old.color, old.role, square.into());
        }
        self.toggle(piece.color, piece.role, square.into());
    }

    #[inline]
    pub(super) fn toggle(&mut self, color: Color, role: Role, squares: Bitboard) {
        self.colors[color as usize] ^= squares;
        self.roles[role as usize] ^= squares;
    }

    /// The squares that hold a piece.
    #[inline]
    pub fn occupied(&self) -> Bitboard {
        self.colors[0] | self.colors[1]
    }

    #[inline]
    pub(crate) fn side(&self, color: Color) -> Bitboard {
        self.colors[color as usize]
    }

    #[inline]
    pub(crate) fn all(&self, role: Role) -> Bitboard {
        self.roles[role as usize]
    }

    /// The squares of one side's pieces of one kind.
    ///
    /// ```
    /// use chess_rules::engine::{Color, Position, Role, Ruleset};
    ///
    /// let rooks = Position::initial(Ruleset::Standard).board().pieces(Color::White, Role::Rook);
    /// assert_eq!(rooks.map(|square| square.to_string()).collect::<Vec<_>>(), ["a1", "h1"]);
    /// ```
    #[inline]
    pub fn pieces(&self, color: Color, role: Role) -> Bitboard {
        self.side(color) & self.all(role)
    }

    #[inline]
    pub(crate) fn king(&self, color: Color) -> Option<Square> {
        self.pieces(color, Role::King).first()
    }

    /// The three binary digits of each piece's [`Role`], lowest first, so that a look-up need not branch.
    #[inline]
    pub(crate) fn role_digits(&self) -> [Bitboard; 3] {
        let [_, knights, bishops, rooks, queens, kings] = self.roles;
        [knights | rooks | kings, bishops | rooks, queens | kings]
    }

    #[inline(always)]
    pub(crate) fn role_at(&self, square: Square) -> Option<Role> {
        if !self.occupied().contains(square) {
            return None;
        }
        let [ones, twos, fours] = self.role_digits().map(|digit| usize::from(digit.contains(square)));
        Role::ALL.get(ones + 2 * twos + 4 * fours).copied()
    }

    /// The piece on `square`, if any.
    ///
    /// ```
    /// use chess_rules::engine::{Color, Piece, Position, Role, Ruleset, Square};
    ///
    /// let position = Position::initial(Ruleset::Standard);
    /// let d8 = Square::from_name("d8").unwrap();
    /// assert_eq!(position.board().piece_at(d8), Some(Piece { color: Color::Black, role: Role::Queen }));
    /// ```
    #[inline]
    pub fn piece_at(&self, square: Square) -> Option<Piece> {
        let color = if self.side(Color::White).contains(square) { Color::White } else { Color::Black };
        self.role_at(square).map(|role| Piece { color, role })
    }

    #[inline]
    pub(super) fn diagonal_sliders(&self) -> Bitboard {
        self.all(Role::Bishop) | self.all(Role::Queen)
    }

    #[inline]
    pub(super) fn straight_sliders(&self) -> Bitboard {
        self.all(Role::Rook) | self.all(Role::Queen)
    }

    /// The pieces of both sides that attack `square`.
    pub fn attackers(&self, square: Square) -> Bitboard {
        let by = |color| self.attackers_through(square, color, self.occupied());
        by(Color::White) | by(Color::Black)
    }

    /// Those of `squares` that `color` attacks, if only the `occupied` squares block its sliders.
    #[inline(always)]
    pub(super) fn attacked_among(&self, squares: Bitboard, color: Color, occupied: Bitboard) -> Bitboard {
        let side = self.side(color);
        let pawns = self.pieces(color, Role::Pawn) & !Bitboard::rank(color.rank(7));
        let mut attacked = (pawns & !Bitboard::file(0)).shift(color.forward() - 1)
            | (pawns & !Bitboard::file(7)).shift(color.forward() + 1);
        (side & self.all(Role::King)).for_each(|king| attacked |= attacks::king(king));
        (side & self.all(Role::Knight)).for_each(|knight| attacked |= attacks::knight(knight));
        // Most sliders are on no line through any of the squares.
        let lines =
            |of: fn(Square) -> Bitboard| squares.fold(Bitboard::EMPTY, |lines, square| lines | of(square)) & side;
        (lines(attacks::diagonal) & self.diagonal_sliders())
            .for_each(|slider| attacked |= attacks::bishop(slider, occupied));
        (lines(attacks::straight) & self.straight_sliders())
            .for_each(|slider| attacked |= attacks::rook(slider, occupied));
        attacked & squares
    }

    /// The pieces of `color` that attack `square`, if only the `occupied` squares block its sliders.
    #[inline(always)]
    pub(super) fn attackers_through(&self, square: Square, color: Color, occupied: Bitboard) -> Bitboard {
        self.side(color)
            & (attacks::pawn(!color, square) & self.all(Role::Pawn)
                | attacks::knight(square) & self.all(Role::Knight)
                | attacks::king(square) & self.all(Role::King)
                | attacks::bishop(square, occupied) & self.diagonal_sliders()
                | attacks::rook(square, occupied) & self.straight_sliders())
    }
}
