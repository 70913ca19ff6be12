//! The refused calls that a server has not written yet, in bounded memory.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use prost::Message;

use super::record::{FIRST_OF_A_CALLER, LAST_OF_A_CALLER, RefusedCall};
use crate::telemetry::METRICS;

const MOST_BYTES: usize = 16 << 20;
/// Once the backlog is half full, a caller keeps only its first and last few, so that floods leave room for the rest.
const FIRST_WHEN_CROWDED: usize = 4;
const LAST_WHEN_CROWDED: usize = 4;
/// Roughly what a call takes beyond its fields: its allocations, and its game's and its sender's entries.
const OVERHEAD_BYTES: usize = 512;

#[derive(Default)]
pub(super) struct Backlog {
    games: HashMap<String, GameBacklog>,
    bytes: usize,
}

#[derive(Clone, Default)]
pub(super) struct GameBacklog {
    by_sender: HashMap<(String, String), VecDeque<WaitingCall>>,
    pub(super) omitted: i64,
}

#[derive(Clone)]
pub(super) struct WaitingCall {
    /// The call has no `time` yet, because the store's time may not be known while the store is away.
    pub(super) arrived: Instant,
    pub(super) call: Box<RefusedCall>,
}

impl WaitingCall {
    fn held_bytes(&self) -> usize {
        size_of::<RefusedCall>() + OVERHEAD_BYTES + self.call.encoded_len()
    }
}

impl GameBacklog {
    pub(super) fn into_calls(self) -> impl Iterator<Item = WaitingCall> {
        self.by_sender.into_values().flatten()
    }
}

pub(super) fn count_dropped(calls: usize) {
    METRICS.dropped.with_label_values(&["refusal"]).inc_by(calls as u64);
}

impl Backlog {
    /// Returns whether there was room for it beside its sender's other calls.
    pub(super) fn add(&mut self, game_id: &str, waiting: WaitingCall) -> bool {
        let (caller, subject) = waiting.call.sender();
        let sender = (caller.to_owned(), subject.to_owned());
        let own = self.games.get(game_id).and_then(|game| game.by_sender.get(&sender));
        let count = own.map_or(0, VecDeque::len);

        // The game's record would not keep the first of these either, so only the others count as dropped.
        let displaced = if count >= FIRST_OF_A_CALLER + LAST_OF_A_CALLER {
            Some(FIRST_OF_A_CALLER)
        } else if self.bytes > MOST_BYTES / 2 && count >= FIRST_WHEN_CROWDED + LAST_WHEN_CROWDED {
            count_dropped(1);
            Some(count - LAST_WHEN_CROWDED)
        } else if self.bytes > MOST_BYTES {
            count_dropped(1);
            self.games.get_mut(game_id).into_iter().for_each(|game| game.omitted += 1);
            return false;
        } else {
            None
        };

        self.bytes += waiting.held_bytes();
        let game = self.games.entry(game_id.to_owned()).or_default();
        let own = game.by_sender.entry(sender).or_default();
        own.push_back(waiting);
        if let Some(displaced) = displaced.and_then(|place| own.remove(place)) {
            self.bytes -= displaced.held_bytes();
            game.omitted += 1;
        }
        displaced.is_none()
    }

    /// Has the game's record written again, though nothing may be added to it.
    pub(super) fn touch(&mut self, game_id: String) {
        self.games.entry(game_id).or_default();
    }

    /// Adds what has come in since.
    pub(super) fn absorb(&mut self, later: Self) {
        if self.games.is_empty() {
            *self = later;
            return;
        }
        for (game_id, game) in later.games {
            let omitted = game.omitted;
            for waiting in game.into_calls() {
                self.add(&game_id, waiting);
            }
            self.games.get_mut(&game_id).into_iter().for_each(|own| own.omitted += omitted);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.games.is_empty()
    }

    pub(super) fn game_ids(&self) -> Vec<String> {
        self.games.keys().cloned().collect()
    }

    pub(super) fn of_game(&self, game_id: &str) -> GameBacklog {
        self.games.get(game_id).cloned().unwrap_or_default()
    }

    /// Returns how many calls the game had.
    pub(super) fn remove(&mut self, game_id: &str) -> usize {
        let calls = self.games.remove(game_id).into_iter().flat_map(GameBacklog::into_calls);
        calls.inspect(|waiting| self.bytes -= waiting.held_bytes()).count()
    }
}
