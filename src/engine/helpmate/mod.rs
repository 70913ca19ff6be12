//! Whether a side can still mate by any series of legal moves (FIDE 5.2.2 and 6.9).
//!
//! The idea of proving it from where the units can ever go is Miguel Ambrona's. `docs/helpmates.md` has the method.

mod aim;
mod explore;
mod glance;
mod guide;
mod playout;
mod proof;
mod regions;
mod search;
mod steps;
mod verdict;
mod visited;

#[cfg(feature = "server")]
pub(crate) use glance::{Glance, glance};
pub use search::HelpmateSearch;
pub use verdict::Helpmate;

use super::{Color, Position};

impl Position {
    /// Searches for a series of legal moves that ends in `winner`'s mate, among `effort` thousand positions.
    ///
    /// Draws by repetition and move count are left out of account. Outside standard chess and Chess960 the answer is
    /// always `Unknown`.
    ///
    /// ```
    /// use chess_rules::engine::{Color, Helpmate, Ruleset};
    /// use chess_rules::notation::parse_fen;
    ///
    /// let wall = parse_fen(Ruleset::Standard, "2b1k3/8/8/1p1p1p1p/1P1P1P1P/8/8/2B1K3 w")?;
    /// assert_eq!(wall.find_helpmate(Color::White, 200), Helpmate::Impossible);
    /// let knights = parse_fen(Ruleset::Standard, "4k1n1/8/8/8/8/8/8/1N2K3 w")?;
    /// assert!(matches!(knights.find_helpmate(Color::White, 200), Helpmate::Possible(_)));
    /// # Ok::<(), chess_rules::notation::FenError>(())
    /// ```
    pub fn find_helpmate(&self, winner: Color, effort: u32) -> Helpmate {
        HelpmateSearch::new(self, winner, effort).finish()
    }

    /// Whether a fixed, small effort proves that `color` cannot win, however the opponent helps. It decides whether a
    /// flag fall or a resignation is a draw. Variants go by [`cannot_mate`](Self::cannot_mate) alone. It takes a
    /// microsecond or two, and about 20 ms at worst.
    pub fn is_unwinnable_for(&self, color: Color) -> bool {
        match glance::glance(self, color) {
            glance::Glance::Unwinnable => true,
            glance::Glance::Alive => false,
            glance::Glance::Doubtful => HelpmateSearch::for_proof(self, color).finish() == Helpmate::Impossible,
        }
    }
}
