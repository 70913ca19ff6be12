//! Schedules the search: first a few greedy games, and then every reachable position, with detours towards particular
//! mates.

use std::ops::Range;

use super::aim::Aim;
use super::explore::Explorer;
use super::guide::Guide;
use super::playout::{self, play_out};
use super::verdict::Helpmate;
use crate::engine::{Bitboard, Color, Move, Position};

// Work is counted in positions, and never in time, so that the same question always gets the same answer.
const SLICE: u64 = 1_000;
const PROOF_WORK: u64 = 50_000;
const PLAYOUTS: u64 = 3;
const FIRST_DETOUR: u64 = 100;
const SHORTEST_DETOUR: u64 = 3_000;
const LONGEST_DETOUR: u64 = 30_000;

/// [`Position::find_helpmate`] in slices, for a caller who has other things to do. It holds at most 64 MiB.
///
/// A verdict that one effort reaches is the same, line and all, at every higher one.
pub struct HelpmateSearch {
    root: Position,
    winner: Color,
    most_work: u64,
    work: u64,
    playouts: Range<u64>,
    /// The one search that can end in a proof, since it starts at the root and leaves nothing out.
    main: Option<Explorer>,
    /// How often the main search has begun. When its memory is full it begins again, in another order.
    attempts: u64,
    detour: Option<Detour>,
    detours: u64,
    next_detour: u64,
    /// Where detours from the root have tried to mate the king.
    tried: Bitboard,
}

struct Detour {
    /// The moves from the root to the position where the detour starts.
    approach: Vec<Move>,
    explorer: Explorer,
    until: u64,
}

impl HelpmateSearch {
    /// A search for `winner`'s mate among `effort` thousand positions.
    pub fn new(position: &Position, winner: Color, effort: u32) -> Self {
        Self {
            root: *position,
            winner,
            most_work: u64::from(effort) * 1000,
            work: 0,
            playouts: 0..PLAYOUTS,
            main: None,
            attempts: 0,
            detour: None,
            detours: 0,
            next_detour: PLAYOUTS * playout::WORK + FIRST_DETOUR,
            tried: Bitboard::EMPTY,
        }
    }

    /// The fixed check's search, which spends little on finding a mate.
    pub(crate) fn for_proof(position: &Position, winner: Color) -> Self {
        Self { most_work: PROOF_WORK, playouts: 0..1, next_detour: u64::MAX, ..Self::new(position, winner, 0) }
    }

    /// Works for a fraction of a millisecond, as a rule. The search is over once this gives a verdict.
    pub fn advance(&mut self) -> Option<Helpmate> {
        let root = &self.root;
        if !root.ruleset.is_fide() {
            return Some(Helpmate::Unknown);
        } else if root.turn != self.winner && root.is_checkmate() {
            return Some(Helpmate::Possible(Vec::new()));
        } else if root.cannot_mate(self.winner) {
            return Some(Helpmate::Impossible);
        }
        let until = self.work + SLICE;
        while self.work < until {
            match if self.work < self.most_work { self.step() } else { Some(Helpmate::Unknown) } {
                Some(Helpmate::Possible(line)) if !self.is_mating(&line) => return Some(Helpmate::Unknown),
                Some(verdict) => return Some(verdict),
                None => {}
            }
        }
        None
    }

    pub(super) fn finish(mut self) -> Helpmate {
        loop {
            if let Some(verdict) = self.advance() {
                return verdict;
            }
        }
    }

    /// Plays a line through again with the judge, which shares no code with the search but the playing of a move.
    fn is_mating(&self, line: &[Move]) -> bool {
        let end = line.iter().try_fold(self.root, |position, played| {
            let judged = position.judge(played.from, played.to, played.promotion);
            (judged == Ok(*played)).then(|| position.after(*played))
        });
        end.is_some_and(|end| end.turn != self.winner && end.is_checkmate())
    }

    fn step(&mut self) -> Option<Helpmate> {
        if let Some(seed) = self.playouts.next() {
            self.work += playout::WORK;
            return play_out(&self.root, self.winner, seed).map(Helpmate::Possible);
        } else if let Some(detour) = &mut self.detour {
            match detour.explorer.step(&mut self.work) {
                Some(Helpmate::Possible(rest)) => {
                    return Some(Helpmate::Possible([&detour.approach[..], &rest].concat()));
                }
                None if self.work < detour.until => {}
                _ => self.detour = None,
            }
        } else if self.work >= self.next_detour {
            self.begin_detour();
        } else if let Some(main) = self.main.as_mut().filter(|main| !main.is_full()) {
            return main.step(&mut self.work);
        } else {
            let guide = Guide::new(self.winner, self.attempts, None);
            self.main = Some(match self.main.take() {
                Some(full) => full.again(guide),
                None => Explorer::new(&self.root, self.winner, guide),
            });
            self.attempts += 1;
        }
        None
    }

    /// Starts a detour. They alternate between the root, where each aims at another square for the losing king, and the
    /// position that the main search has reached. They soon get only a small share of the work, because a proof needs
    /// the rest.
    fn begin_detour(&mut self) {
        let front = self.main.as_ref().filter(|_| self.detours % 2 == 1).and_then(Explorer::front);
        let is_from_root = front.is_none();
        let (start, approach) = front.unwrap_or((self.root, Vec::new()));
        let length = (SHORTEST_DETOUR + self.work / 50).min(LONGEST_DETOUR);
        let aim =
            Aim::choose(&start, self.winner, if is_from_root { self.tried } else { Bitboard::EMPTY }, &mut self.work);
        self.next_detour = self.work + (self.work / 2).min(4 * length) + if aim.is_some() { length } else { 0 };
        self.detours += 1;
        self.detour = aim.map(|aim| {
            self.tried |= if is_from_root { aim.king.into() } else { Bitboard::EMPTY };
            let explorer = Explorer::new(&start, self.winner, Guide::new(self.winner, 0, Some(aim)));
            Detour { approach, explorer, until: self.work + length }
        });
    }
}
