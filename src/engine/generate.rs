//! Generates legal moves. Variants call the same parts, and combine them in their own way.

use std::ops::ControlFlow;

use super::position::Threats;
use super::rules::Rules;
use super::sink::{Each, First, MoveCounter, Sink};
use super::{Bitboard, Castling, GameResult, Move, Outcome, Position, Role, Square, Wing, attacks};

impl Position {
    /// Every legal move. There are none once a variant's own ending has come; a draw by rule leaves them legal.
    ///
    /// ```
    /// use chess_rules::engine::Ruleset;
    /// use chess_rules::notation::{parse_fen, san};
    ///
    /// let position = parse_fen(Ruleset::Standard, "7k/8/8/8/8/8/8/K5R1 b")?;
    /// let moves: Vec<String> = position.legal_moves().into_iter().map(|legal| san(&position, legal)).collect();
    /// assert_eq!(moves, ["Kh7"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn legal_moves(&self) -> Vec<Move> {
        let mut moves = Vec::with_capacity(64);
        self.for_each_legal_move(|legal| moves.push(legal));
        moves
    }

    /// Calls `visit` with every legal move, without allocating.
    ///
    /// ```
    /// use chess_rules::engine::{Position, Role, Ruleset};
    ///
    /// let mut knight_moves = 0;
    /// Position::initial(Ruleset::Standard).for_each_legal_move(|legal| {
    ///     knight_moves += usize::from(legal.role() == Role::Knight);
    /// });
    /// assert_eq!(knight_moves, 4);
    /// ```
    pub fn for_each_legal_move(&self, mut visit: impl FnMut(Move)) {
        self.any_legal_move(|legal| {
            visit(legal);
            false
        });
    }

    /// Stops at the first legal move that `is_wanted`.
    #[inline(always)]
    pub(super) fn any_legal_move(&self, mut is_wanted: impl FnMut(Move) -> bool) -> bool {
        let visit = |legal| if is_wanted(legal) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        if self.ruleset.is_fide() {
            let mut each = Each { board: &self.board, promotions: Rules::STANDARD.promotions, visit };
            return self.generate_usual(&Rules::STANDARD, &mut each).is_break();
        }
        self.generate_variant(&mut Each { board: &self.board, promotions: self.rules().promotions, visit }).is_break()
    }

    /// How many legal moves there are.
    pub fn count_legal_moves(&self) -> usize {
        if self.ruleset.is_fide() {
            let mut count = MoveCounter::new(Rules::STANDARD.promotions);
            let _ = self.generate_usual(&Rules::STANDARD, &mut count);
            return count.total();
        }
        let mut count = MoveCounter::new(self.rules().promotions);
        let _ = self.generate_variant(&mut count);
        count.total()
    }

    pub(crate) fn has_legal_move(&self) -> bool {
        if self.ruleset.is_fide() {
            self.generate_usual(&Rules::STANDARD, &mut First)
        } else {
            self.generate_variant(&mut First)
        }
        .is_break()
    }

    pub(super) fn is_checkmate(&self) -> bool {
        self.checkers().is_any() && !self.has_legal_move()
    }

    /// Whether the game is won on the board, given whether the side to move `is_in_check`.
    #[inline]
    pub(crate) fn has_winner(&self, is_in_check: bool) -> bool {
        let is_win = |outcome: Outcome| matches!(outcome.result, GameResult::Win(_));
        let no_move_decides = is_in_check || !self.ruleset.is_fide() && is_win((self.rules().stalemate)(self));
        self.variant_ending().map_or_else(|| no_move_decides && !self.has_legal_move(), is_win)
    }

    #[inline(never)]
    fn generate_variant(&self, sink: &mut dyn Sink) -> ControlFlow<()> {
        if self.variant_ending().is_some() { ControlFlow::Continue(()) } else { (self.rules().generate)(self, sink) }
    }

    /// Generates the moves of standard chess, without those that the flags of `rules` turn off.
    #[inline(always)]
    pub(super) fn generate_usual(&self, rules: &Rules, sink: &mut (impl Sink + ?Sized)) -> ControlFlow<()> {
        let royal = self.royal_king(rules, self.turn);
        let threats = royal.map_or_else(Threats::default, |king| self.threats(self.turn, king));
        self.generate_units(rules, royal, threats, Bitboard::FULL, sink)?;
        // En passant is tried even in double check, since in a composed position one such capture can answer both
        // checks.
        self.en_passant_captures(rules).try_for_each(|capture| sink.special(capture))?;
        match royal {
            Some(king) => self.generate_royal(rules, king, Bitboard::FULL, sink),
            None => self.generate_plain_kings(Bitboard::FULL, sink),
        }
    }

    /// Generates the moves of every unit but the king that end `within` these squares and leave `king` safe from its
    /// `threats`. En passant is left out.
    #[inline(always)]
    pub(super) fn generate_units(
        &self,
        rules: &Rules,
        king: Option<Square>,
        Threats { checkers, pinned }: Threats,
        within: Bitboard,
        sink: &mut (impl Sink + ?Sized),
    ) -> ControlFlow<()> {
        if checkers.has_several() {
            return ControlFlow::Continue(());
        }
        // Without a king nothing is pinned or gives check, so any square will do.
        let king = king.unwrap_or(Square::from_index(0));
        let ours = self.board.side(self.turn);
        let allowed = within & checkers.first().map_or(!ours, |checker| attacks::between(king, checker) | checker);
        self.generate_pawns(rules, sink, king, pinned, allowed)?;
        for source in ours & self.board.all(Role::Knight) & !pinned {
            sink.piece(Role::Knight, source, attacks::knight(source) & allowed)?;
        }
        self.generate_sliders(sink, king, pinned, allowed)
    }

    #[inline(always)]
    fn generate_pawns(
        &self,
        rules: &Rules,
        sink: &mut (impl Sink + ?Sized),
        king: Square,
        pinned: Bitboard,
        allowed: Bitboard,
    ) -> ControlFlow<()> {
        let turn = self.turn;
        let forward = self.turn.forward();
        let empty = !self.board.occupied();
        let pawns = self.board.pieces(turn, Role::Pawn) & !Bitboard::rank(turn.rank(7));
        let free_along = |line: Bitboard| pawns & (!pinned | line);

        let one_step = free_along(Bitboard::file(king.file())).shift(forward) & empty;
        let two_steps = (one_step & rules.passing_ranks(turn)).shift(forward) & empty;
        sink.pawns(forward, one_step & allowed)?;
        sink.pawns(2 * forward, two_steps & allowed)?;

        let victims = self.board.side(!turn) & allowed;
        let rising = attacks::rising(king);
        let falling = attacks::falling(king);
        let westward = free_along(turn.pick(falling, rising)) & !Bitboard::file(0);
        let eastward = free_along(turn.pick(rising, falling)) & !Bitboard::file(7);
        sink.pawns(forward - 1, westward.shift(forward - 1) & victims)?;
        sink.pawns(forward + 1, eastward.shift(forward + 1) & victims)
    }

    #[inline(always)]
    fn generate_sliders(
        &self,
        sink: &mut (impl Sink + ?Sized),
        king: Square,
        pinned: Bitboard,
        allowed: Bitboard,
    ) -> ControlFlow<()> {
        let board = &self.board;
        let ours = self.board.side(self.turn);
        let occupied = self.board.occupied();
        let queen_or = |role, source| if board.all(Role::Queen).contains(source) { Role::Queen } else { role };
        // A pinned slider stays on the king's lines of its own kind, and it can reach only one of them.
        let diagonal = attacks::diagonal(king);
        let straight = attacks::straight(king);
        let within = |lines, source| if pinned.contains(source) { allowed & lines } else { allowed };
        for source in ours & board.diagonal_sliders() & (!pinned | diagonal) {
            sink.piece(
                queen_or(Role::Bishop, source),
                source,
                attacks::bishop(source, occupied) & within(diagonal, source),
            )?;
        }
        for source in ours & board.straight_sliders() & (!pinned | straight) {
            sink.piece(
                queen_or(Role::Rook, source),
                source,
                attacks::rook(source, occupied) & within(straight, source),
            )?;
        }
        ControlFlow::Continue(())
    }

    /// Generates castling, and the steps that end `within` these squares, for a king that must stay out of check.
    #[inline(always)]
    pub(super) fn generate_royal(
        &self,
        rules: &Rules,
        king: Square,
        within: Bitboard,
        sink: &mut (impl Sink + ?Sized),
    ) -> ControlFlow<()> {
        let ours = self.board.side(self.turn);
        let without_king = self.board.occupied() ^ king;
        let steps = attacks::king(king) & !ours & within;
        let sanctuary = (rules.sanctuary)(self, self.turn);
        let mut rooks = Bitboard::EMPTY;
        let mut asked = steps;
        for rook in self.castling_rooks & ours {
            let castling = Castling::new(Wing::of(king, rook), rook);
            if (castling.path(king) & self.board.occupied()).is_empty() {
                rooks |= rook;
                asked |= castling.king_path(king) | king;
            }
        }
        if asked.is_empty() {
            return ControlFlow::Continue(());
        }
        let attacked = self.board.attacked_among(asked, !self.turn, without_king) & !sanctuary;
        sink.piece(Role::King, king, steps & !attacked)?;
        // Castling can uncover an attack only from a slider on the king's own rank.
        let has_shields = (self.board.straight_sliders() & !ours & Bitboard::rank(king.rank())).is_any();
        for rook in rooks {
            let is_safe = || ((Castling::new(Wing::of(king, rook), rook).king_path(king) | king) & attacked).is_empty();
            let may_castle = if has_shields { self.castle(king, rook, sanctuary).is_ok() } else { is_safe() };
            if may_castle {
                sink.special(Move::castle(king, rook))?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Generates the steps that end `within` these squares, for kings that can be captured like any other piece.
    #[inline(always)]
    pub(super) fn generate_plain_kings(&self, within: Bitboard, sink: &mut (impl Sink + ?Sized)) -> ControlFlow<()> {
        let allowed = within & !self.board.side(self.turn);
        self.board
            .pieces(self.turn, Role::King)
            .try_for_each(|source| sink.piece(Role::King, source, attacks::king(source) & allowed))
    }
}
