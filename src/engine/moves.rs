use super::{Castling, Role, Ruleset, Square, Wing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum MoveKind {
    Plain,
    EnPassant,
    /// `to` is the square of the rook.
    Castling,
    /// `from` is `to`.
    Drop,
}

/// A legal move. Only a [`Position`](super::Position) makes one, and it is legal only there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(align(8))]
pub struct Move {
    pub(super) role: Role,
    pub(super) from: Square,
    pub(super) to: Square,
    pub(super) captured: Option<Role>,
    pub(super) promotion: Option<Role>,
    pub(super) kind: MoveKind,
}

impl Move {
    pub(super) const fn plain(role: Role, from: Square, to: Square, captured: Option<Role>) -> Self {
        Self { role, from, to, captured, promotion: None, kind: MoveKind::Plain }
    }

    pub(super) const fn en_passant(from: Square, to: Square) -> Self {
        Self { kind: MoveKind::EnPassant, ..Self::plain(Role::Pawn, from, to, Some(Role::Pawn)) }
    }

    pub(super) const fn castle(king: Square, rook: Square) -> Self {
        Self { kind: MoveKind::Castling, ..Self::plain(Role::King, king, rook, None) }
    }

    pub(super) const fn drop(role: Role, to: Square) -> Self {
        Self { kind: MoveKind::Drop, ..Self::plain(role, to, to, None) }
    }

    /// What moves; the king, when castling.
    pub const fn role(self) -> Role {
        self.role
    }

    /// The square that the piece leaves. A drop has its target here.
    pub const fn source(self) -> Square {
        self.from
    }

    /// The square that the piece goes to. For castling it is the square that `ruleset` prints: the
    /// rook's source in Chess960, and otherwise the king's target.
    pub fn target(self, ruleset: Ruleset) -> Square {
        match self.castling() {
            Some(castling) if ruleset.castles_by_two_steps() => castling.king_target,
            _ => self.to,
        }
    }

    /// What is taken.
    pub const fn captured(self) -> Option<Role> {
        self.captured
    }

    /// What the pawn becomes.
    pub const fn promotion(self) -> Option<Role> {
        self.promotion
    }

    /// Whether a pawn captures en passant.
    pub fn is_en_passant(self) -> bool {
        self.kind == MoveKind::EnPassant
    }

    /// Whether the piece comes from a pocket, in Crazyhouse.
    pub fn is_drop(self) -> bool {
        self.kind == MoveKind::Drop
    }

    /// Where king and rook go, if the move castles.
    #[inline]
    pub fn castling(self) -> Option<Castling> {
        (self.kind == MoveKind::Castling).then(|| Castling::new(Wing::of(self.from, self.to), self.to))
    }

    /// The square whose piece, if any, is taken.
    pub(super) fn capture_square(self) -> Square {
        if self.is_en_passant() { Square::at(self.to.file(), self.from.rank()) } else { self.to }
    }
}
