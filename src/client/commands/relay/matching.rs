//! Finds the stored game that each board of the file is a version of.
//!
//! The rules are tried from the surest down, each on the boards and games that are still free. Where the evidence is
//! weak, a board is left to become a new game: a game too many can be deleted, but one that is overwritten is lost.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::identity::Effect::{self, Begins, Continues, Corrects, Replaces};
use super::identity::{Identity, Pairing, Uci};

/// A game is compared with this many boards on each side of it in the order of their moves, which are the most like it.
/// That keeps the work in proportion to the file, even if a thousand boards have the same names.
const NEIGHBOURS: usize = 8;
const EVERY_EFFECT: [Effect; 4] = [Continues, Begins, Corrects, Replaces];

/// What a rule needs a board and a game to have in common.
type Key<'a> = [Option<&'a str>; 3];

/// A stored game.
pub(super) struct Candidate<'a> {
    pub(super) number: u64,
    pub(super) identity: &'a Identity,
    /// Its place in its round, as [`places`] counts it.
    pub(super) place: usize,
}

/// Each game's place among those of its round, from 0.
pub(super) fn places<'a>(games: impl Iterator<Item = &'a Identity>) -> Vec<usize> {
    let mut counts = HashMap::new();
    let place = |game: &'a Identity| {
        let count = counts.entry(game.pairing.round()).or_insert(0);
        *count += 1;
        *count - 1
    };
    games.map(place).collect()
}

/// For each board, the number of its stored game, if it has one.
pub(super) fn match_boards<'a>(boards: &'a [&'a Identity], games: Vec<Candidate<'a>>) -> Vec<Option<u64>> {
    let mut matching = Matching::new(boards, games);
    matching.by_round_and_players();
    if matching.numbers.contains(&None) {
        let in_file = PlayersInFile::of(boards);
        matching.by_one_player(&in_file);
        matching.by_moves_and_place(&in_file);
    }
    matching.numbers
}

struct Matching<'a> {
    boards: &'a [&'a Identity],
    /// The boards by their round and their place in it.
    by_place: HashMap<(Option<&'a str>, usize), usize>,
    /// The longest come first. A short game is continued by many boards, and must not take that of a longer one.
    free_games: Vec<Candidate<'a>>,
    numbers: Vec<Option<u64>>,
}

impl<'a> Matching<'a> {
    fn new(boards: &'a [&'a Identity], mut games: Vec<Candidate<'a>>) -> Self {
        games.sort_by_key(|game| Reverse(game.identity.moves.len()));
        let rounds = boards.iter().map(|board| board.pairing.round());
        let by_place = rounds.zip(places(boards.iter().copied())).zip(0..).collect();
        Self { boards, by_place, free_games: games, numbers: vec![None; boards.len()] }
    }

    fn by_round_and_players(&mut self) {
        let named = |round, [first, second]: [Option<&'a str>; 2]| first.or(second).map(|_| [round, first, second]);
        self.by_key(|game| named(game.round_tag.as_deref(), game.players()), &EVERY_EFFECT, |_, _, _| true);
        // The boards may have been numbered anew. But `1.3` after a finished `1.1` is the next game of a match.
        self.by_key(
            |game| named(game.round(), game.players()),
            &EVERY_EFFECT,
            |_, game, effect| effect != Replaces || !game.is_over,
        );
        // The colours have been swapped, or the round corrected.
        self.by_key(
            |game| named(None, game.pair()),
            &EVERY_EFFECT,
            |board, game, effect| {
                if board.pairing.is_of_other_round(&game.pairing) {
                    matches!(effect, Continues | Begins) && board.pairing.players() == game.pairing.players()
                } else {
                    effect != Replaces || !game.is_over && board.pairing.round_tag == game.pairing.round_tag
                }
            },
        );
    }

    /// One name has been corrected, added or erased.
    fn by_one_player(&mut self, in_file: &PlayersInFile<'_>) {
        for colour in 0..2 {
            let name = |game: &'a Pairing| game.players()[colour].map(|name| [Some(name), None, None]);
            self.by_key(name, &[Continues, Begins, Corrects], |board, game, effect| {
                // If both players are at other boards, they have been paired anew, unless the moves say otherwise.
                let is_paired_anew = effect != Continues && in_file.has_both(&game.pairing);
                may_be_renamed(board, game) && !in_file.has_pair(&game.pairing) && !is_paired_anew
            });
        }
    }

    fn by_moves_and_place(&mut self, in_file: &PlayersInFile<'_>) {
        let has_left = |game: &Identity| !in_file.has_pair(&game.pairing) && !in_file.has_both(&game.pairing);
        let tags_allow = |board: &Identity, game: &Identity| {
            !board.pairing.is_of_other_round(&game.pairing) && !board.pairing.has_other_player(&game.pairing)
        };
        let any = |_| Some([None; 3]);
        self.by_key(any, &[Continues], |board, game, _| may_be_renamed(board, game) && has_left(game));
        self.by_place(|board, game| tags_allow(board, game) && board.effect_on(game) != Replaces);
        self.by_key(any, &[Corrects], |board, game, _| tags_allow(board, game) && has_left(game));
        self.by_place(|board, game| {
            board.pairing == game.pairing || tags_allow(board, game) && !game.is_over && !board.moves.is_empty()
        });
    }

    /// Matches boards and games that have the same `key`, if the rule `allows` it. It tries each of `effects` in turn.
    fn by_key(
        &mut self,
        key: impl Fn(&'a Pairing) -> Option<Key<'a>>,
        effects: &[Effect],
        allows: impl Fn(&Identity, &Identity, Effect) -> bool,
    ) {
        let boards = self.boards;
        let entry = |index: usize| Some((key(&boards[index].pairing)?, &boards[index].moves[..], index));
        let free_boards = (0..boards.len()).filter(|index| self.numbers[*index].is_none());
        let mut sorted: BTreeSet<(Key<'a>, &'a [Uci], usize)> = free_boards.filter_map(entry).collect();
        for &effect in effects {
            if sorted.is_empty() {
                return;
            }
            self.claim(|game, at_its_place| {
                let stored = game.identity;
                let start = (key(&stored.pairing)?, &stored.moves[..], 0);
                let has_key = |other: &(Key<'a>, &'a [Uci], usize)| other.0 == start.0;
                let after = sorted.range(start..).copied().take_while(has_key).take(NEIGHBOURS);
                let before = sorted.range(..start).rev().copied().take_while(has_key).take(NEIGHBOURS);
                let near = after.chain(before).chain(at_its_place.and_then(entry).filter(has_key));
                let fits = |board: &Identity| board.effect_on(stored) == effect && allows(board, stored, effect);
                let best = near.filter(|(_, _, index)| fits(boards[*index])).max_by_key(|&(_, moves, index)| {
                    let is_at_its_place = Some(index) == at_its_place;
                    (boards[index].common_plies(stored), is_at_its_place, Reverse(moves.len()), Reverse(index))
                })?;
                sorted.remove(&best);
                Some(best.2)
            });
        }
    }

    fn by_place(&mut self, allows: impl Fn(&Identity, &Identity) -> bool) {
        let boards = self.boards;
        self.claim(|game, at_its_place| at_its_place.filter(|index| allows(boards[*index], game.identity)));
    }

    /// Lets each free game `choose` a free board. It is told the board at its own place, if that is free.
    fn claim(&mut self, mut choose: impl FnMut(&Candidate<'a>, Option<usize>) -> Option<usize>) {
        let Self { by_place, free_games, numbers, .. } = self;
        free_games.retain(|game| {
            let round = game.identity.pairing.round();
            let in_round = [round, None].into_iter().find_map(|round| by_place.get(&(round, game.place)).copied());
            // A game that was stored with no round may have been given one.
            let at_its_place = in_round.or(round.is_none().then_some(game.place));
            let chosen = choose(game, at_its_place.filter(|index| numbers.get(*index) == Some(&None)));
            if let Some(index) = chosen {
                numbers[index] = Some(game.number);
            }
            chosen.is_none()
        });
    }
}

/// Whether a board may be the game under other names. Other people who are still playing the moves of a finished game
/// are playing another game.
fn may_be_renamed(board: &Identity, game: &Identity) -> bool {
    let reopens = game.is_over && !board.is_over;
    !(board.pairing.is_of_other_round(&game.pairing) || reopens && board.pairing.has_other_player(&game.pairing))
}

/// Who plays in the file.
struct PlayersInFile<'a> {
    pairs: HashSet<[Option<&'a str>; 2]>,
    /// Each round with each of its players.
    by_round: HashSet<(Option<&'a str>, &'a str)>,
}

impl<'a> PlayersInFile<'a> {
    fn of(boards: &[&'a Identity]) -> Self {
        let pairings = || boards.iter().map(|board| &board.pairing);
        let players = |game: &'a Pairing| game.players().into_iter().flatten().map(|name| (game.round(), name));
        Self { pairs: pairings().map(Pairing::pair).collect(), by_round: pairings().flat_map(players).collect() }
    }

    /// Whether the game's players meet each other, in any round.
    fn has_pair(&self, game: &Pairing) -> bool {
        game.has_name() && self.pairs.contains(&game.pair())
    }

    /// Whether both of the game's players play in its round.
    fn has_both(&self, game: &Pairing) -> bool {
        game.players().into_iter().all(|name| name.is_some_and(|name| self.by_round.contains(&(game.round(), name))))
    }
}
