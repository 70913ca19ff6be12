//! The offers that stand in a game, and those that have been declined since its last move.

use crate::engine::Color;
use crate::games::OfferKind;

#[derive(Clone, Copy, Default)]
pub(crate) struct Offers {
    /// The side whose draw offer stands.
    pub(crate) draw: Option<Color>,
    /// The side whose takeback offer stands.
    pub(crate) takeback: Option<Color>,
    /// By the side that made the offer, and then by its kind.
    declined: [[bool; 2]; 2],
}

impl Offers {
    pub(in crate::games) const fn of(&mut self, kind: OfferKind) -> &mut Option<Color> {
        match kind {
            OfferKind::Draw => &mut self.draw,
            OfferKind::Takeback => &mut self.takeback,
        }
    }

    pub(in crate::games) const fn decline(&mut self, maker: Color, kind: OfferKind) {
        *self.of(kind) = None;
        self.note_declined(maker, kind);
    }

    /// Ends both offers with no answer, as a takeback does.
    pub(in crate::games) const fn end_standing(&mut self) {
        self.draw = None;
        self.takeback = None;
    }

    pub(in crate::games) const fn note_declined(&mut self, maker: Color, kind: OfferKind) {
        self.declined[maker as usize][kind as usize] = true;
    }

    pub(in crate::games) const fn was_declined(&self, maker: Color, kind: OfferKind) -> bool {
        self.declined[maker as usize][kind as usize]
    }

    /// The maker and the kind of each offer that has been declined.
    pub(in crate::games) fn declined(&self) -> impl Iterator<Item = (Color, OfferKind)> {
        let of_side = |maker| [(maker, OfferKind::Draw), (maker, OfferKind::Takeback)];
        let all = [Color::White, Color::Black].into_iter().flat_map(of_side);
        all.filter(|(maker, kind)| self.was_declined(*maker, *kind))
    }
}
