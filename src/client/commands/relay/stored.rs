//! The stored games whose ids have the relay's prefix.
//!
//! The client keeps nothing of its own between runs. It learns them from the server, so a restart or a second client
//! gives each board the same id.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use futures_util::{StreamExt, stream};
use tonic::Status;

use super::identity::{Identity, Pairing, uci};
use super::matching::{self, Candidate};
use super::version::FileGame;
use crate::client::Client;
use crate::client::failure::reason;
use crate::client::retry::retrying_to_status;
use crate::proto::{Game, Label, ListGamesRequest, StatusRequest};

/// No call lists games by id, so numbers are tried in blocks of this many, and then the blocks beside any that has one.
const BLOCK: u64 = 32;
/// The most `any_labels` that `ListGames` takes, and the longest value that a label can have.
const MOST_NAMES: usize = 32;
const MOST_NAME_BYTES: usize = 256;
const LISTED_GAMES: i32 = 200;
/// Few enough to leave room in the caller's share of the server's queue.
pub(super) const CALLS_AT_ONCE: usize = 64;

pub(super) struct StoredGames<'a> {
    client: &'a Client,
    prefix: &'a str,
    relayed: BTreeMap<u64, StoredGame>,
    /// The numbers of games that cannot be relayed to, because `Start` made them or they are damaged.
    others: BTreeSet<u64>,
    has_been_read: bool,
    /// Whether a read has found a revision that was not known, since [`Self::take_news`].
    has_news: bool,
}

pub(super) struct StoredGame {
    pub(super) identity: Identity,
    revision: i32,
    /// Whether `identity` has the moves. They cost the most to read, and are seldom needed.
    has_moves: bool,
    /// Which of its moves have a clock, if they were read from the server.
    has_clocks: Vec<bool>,
    /// Its place in its round when it was last in the file.
    place: Option<usize>,
    /// The fingerprint of the board that it is known to be in line with.
    relayed_as: Option<u64>,
}

impl StoredGame {
    /// Whether the board has all of its moves, their clocks, and a result if it has one.
    pub(super) fn loses_nothing_to(&self, board: &FileGame) -> bool {
        let mut clocks = self.has_clocks.iter().zip(&board.game.clocks);
        let keeps_clocks = clocks.all(|(had_clock, clock)| !had_clock || clock.is_some());
        let keeps_result = !self.identity.is_over || board.identity.is_over;
        board.identity.moves.starts_with(&self.identity.moves) && keeps_clocks && keeps_result
    }
}

impl<'a> StoredGames<'a> {
    pub(super) const fn new(client: &'a Client, prefix: &'a str) -> Self {
        Self {
            client,
            prefix,
            relayed: BTreeMap::new(),
            others: BTreeSet::new(),
            has_been_read: false,
            has_news: false,
        }
    }

    pub(super) const fn has_been_read(&self) -> bool {
        self.has_been_read
    }

    pub(super) const fn take_news(&mut self) -> bool {
        std::mem::replace(&mut self.has_news, false)
    }

    /// The game's revision when it was last seen, or 0 if it never was.
    pub(super) fn revision(&self, number: u64) -> i32 {
        self.get(number).map_or(0, |game| game.revision)
    }

    pub(super) fn id(&self, number: u64) -> String {
        format!("{}-{number}", self.prefix)
    }

    pub(super) fn get(&self, number: u64) -> Option<&StoredGame> {
        self.relayed.get(&number)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, &Identity)> {
        self.relayed.iter().map(|(number, game)| (*number, &game.identity))
    }

    pub(super) fn is_free(&self, number: u64) -> bool {
        !self.relayed.contains_key(&number) && !self.others.contains(&number)
    }

    /// The first free number above those of the relayed games.
    pub(super) fn next_number(&self) -> u64 {
        let mut number = self.relayed.keys().next_back().map_or(1, |highest| highest + 1);
        while !self.is_free(number) {
            number += 1;
        }
        number
    }

    pub(super) fn is_in_line_with(&self, number: u64, board: &FileGame) -> bool {
        self.get(number).is_some_and(|game| game.relayed_as == Some(board.fingerprint))
    }

    /// Once a version has been sent, the server may have it even if no answer comes.
    pub(super) fn doubt(&mut self, number: u64) {
        if let Some(game) = self.relayed.get_mut(&number) {
            game.relayed_as = None;
            game.has_moves = false;
        }
    }

    /// Takes in the server's answer to a board.
    pub(super) fn record(&mut self, number: u64, game: &Game, board: &FileGame) {
        let identity = Identity::of_stored(game, board.identity.moves.clone());
        let relayed_as = Some(board.fingerprint);
        let place = Some(board.place);
        let revision = game.revision;
        let stored = StoredGame { identity, revision, has_moves: true, has_clocks: Vec::new(), place, relayed_as };
        self.relayed.insert(number, stored);
    }

    /// For each board, the number of its stored game, if it has one.
    pub(super) async fn match_boards(&mut self, boards: &[FileGame]) -> Result<Vec<Option<u64>>, Status> {
        if !self.has_been_read {
            self.discover(boards).await?;
        }
        if !self.are_known_by_tags(boards) {
            // Another client may have moved the active games on.
            let unsure = self.relayed.iter().filter(|(_, game)| !game.has_moves || !game.identity.is_over);
            self.read(unsure.map(|(number, _)| *number).collect(), true).await?;
        }
        let by_number = matching::places(self.relayed.values().map(|game| &game.identity));
        let games = self.relayed.iter().zip(by_number).map(|((&number, game), by_number)| Candidate {
            number,
            identity: &game.identity,
            place: game.place.unwrap_or(by_number),
        });
        let identities: Vec<_> = boards.iter().map(|board| &board.identity).collect();
        let numbers = matching::match_boards(&identities, games.collect());
        for (number, board) in numbers.iter().zip(boards) {
            if let Some(game) = number.and_then(|number| self.relayed.get_mut(&number)) {
                game.place = Some(board.place);
            }
        }
        Ok(numbers)
    }

    /// Whether each board that can be sent shares its round and players with one stored game, and with no other board.
    fn are_known_by_tags(&self, boards: &[FileGame]) -> bool {
        let in_store = counts(self.relayed.values().map(|game| &game.identity.pairing));
        let in_file = counts(boards.iter().map(|board| &board.identity.pairing));
        let mut pairings =
            boards.iter().filter(|board| board.game.error.is_none()).map(|board| &board.identity.pairing);
        pairings
            .all(|pairing| pairing.has_name() && in_store.get(pairing) == Some(&1) && in_file.get(pairing) == Some(&1))
    }

    /// Reads a game again, and says whether its number has passed to another game meanwhile.
    pub(super) async fn has_changed_hands(&mut self, number: u64) -> Result<bool, Status> {
        let holder = |all: &Self| (all.is_free(number), all.get(number).map(|game| game.identity.pairing.clone()));
        let before = holder(self);
        self.read(vec![number], true).await?;
        Ok(holder(self) != before)
    }

    /// Finds the games. The numbers of deleted ones may leave gaps among them.
    pub(super) async fn discover(&mut self, boards: &[FileGame]) -> Result<(), Status> {
        let listed = self.numbers_by_name(boards).await?;
        let seeds = (0..=boards.len() as u64).chain(listed).chain(self.relayed.keys().copied());
        let mut blocks: BTreeSet<u64> = seeds.map(|number| number / BLOCK).collect();
        let mut tried = BTreeSet::new();
        while !blocks.is_empty() {
            self.read(blocks.iter().copied().flat_map(numbers_in).collect(), false).await?;
            tried.extend(&blocks);
            let used = blocks.into_iter().filter(|block| numbers_in(*block).any(|number| !self.is_free(number)));
            let beside = used.flat_map(|block| [block.saturating_sub(1), block + 1]);
            blocks = beside.filter(|block| !tried.contains(block)).collect();
        }
        // Another client stores its games in order, so it may have filled a gap after that was read.
        let end = self.next_number();
        let gaps = tried.into_iter().flat_map(numbers_in).filter(|number| *number < end && self.is_free(*number));
        self.read(gaps.collect(), false).await?;
        self.has_been_read = true;
        Ok(())
    }

    /// The numbers of some games that the file's players have played. They lead past the gap that deleted rounds leave.
    async fn numbers_by_name(&self, boards: &[FileGame]) -> Result<Vec<u64>, Status> {
        let names = boards.iter().filter(|board| board.identity.pairing.has_name());
        let names = names.filter_map(|board| board.game.tags.get("White")).map(str::trim);
        let names = names.filter(|name| name.len() <= MOST_NAME_BYTES && !name.contains(char::is_control));
        let label = |name: &str| Label { key: "White".to_owned(), value: name.to_owned() };
        let any_labels = names.take(MOST_NAMES).map(label).collect();
        let request = ListGamesRequest { any_labels, page_size: LISTED_GAMES, brief: true, ..Default::default() };
        let page = retrying_to_status(async || self.client.server.games().list_games(request.clone()).await).await?;
        let number = |game: &Game| game.game_id.strip_prefix(self.prefix)?.strip_prefix('-')?.parse::<u32>().ok();
        Ok(page.games.iter().filter(|game| game.relayed).filter_map(number).map(u64::from).collect())
    }

    async fn read(&mut self, numbers: Vec<u64>, include_moves: bool) -> Result<(), Status> {
        let client = self.client;
        let ids: Vec<_> = numbers.into_iter().map(|number| (number, self.id(number))).collect();
        let status = |(number, game_id)| async move {
            let request = StatusRequest { game_id, include_moves, ..Default::default() };
            (number, retrying_to_status(async || client.server.games().status(request.clone()).await).await)
        };
        let mut replies = stream::iter(ids).map(status).buffer_unordered(CALLS_AT_ONCE);
        while let Some((number, reply)) = replies.next().await {
            let (game, moves) = match reply {
                Ok(reply) => (reply.game.filter(|game| game.relayed), reply.moves),
                Err(status) if reason(&status) == Some("DATA_LOSS") => (None, Vec::new()),
                Err(status) if reason(&status) == Some("GAME_NOT_FOUND") => {
                    self.relayed.remove(&number);
                    self.others.remove(&number);
                    continue;
                }
                Err(status) => return Err(status),
            };
            let before = self.relayed.remove(&number);
            let Some(game) = game else {
                self.others.insert(number);
                continue;
            };
            let revision = game.revision;
            self.has_news |= before.as_ref().is_none_or(|before| before.revision != revision);
            let identity = Identity::of_stored(&game, moves.iter().map(|played| uci(&played.uci)).collect());
            let before = before.filter(|before| before.identity.pairing == identity.pairing);
            let (place, relayed_as) = before.map(|before| (before.place, before.relayed_as)).unwrap_or_default();
            let has_clocks = moves.iter().map(|played| played.clock.is_some()).collect();
            let stored = StoredGame { identity, revision, has_moves: include_moves, has_clocks, place, relayed_as };
            self.relayed.insert(number, stored);
        }
        Ok(())
    }
}

/// No game has the number 0.
fn numbers_in(block: u64) -> Range<u64> {
    (block * BLOCK).max(1)..(block + 1) * BLOCK
}

fn counts<'a>(pairings: impl Iterator<Item = &'a Pairing>) -> HashMap<&'a Pairing, usize> {
    let mut counts = HashMap::new();
    pairings.for_each(|pairing| *counts.entry(pairing).or_default() += 1);
    counts
}
