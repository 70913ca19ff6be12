//! What the writers and the readers of a feed saw, and what the store holds of it in the end.

use std::collections::HashMap;
use std::time::Instant;

use chess_rules::proto::{EventKind, Game, WatchGamesResponse};
use tonic::Code;

use crate::support::calls::{Games, retrying};
use crate::support::feed::is_bookmark;

/// It names one change, since no writer makes two that would have the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub game_id: String,
    pub kind: EventKind,
    /// `None` in a deletion.
    pub revision: Option<i32>,
}

impl Event {
    pub fn new(game_id: &str, kind: EventKind, revision: i32) -> Self {
        Self { game_id: game_id.to_owned(), kind, revision: Some(revision) }
    }

    pub fn deletion(game_id: &str) -> Self {
        Self { game_id: game_id.to_owned(), kind: EventKind::Deleted, revision: None }
    }

    /// The key that a `LABELLED` change sets. A finished game gets no revision, so only this shows that it was made.
    pub fn label_key(&self) -> String {
        format!("revision-{}", self.revision.unwrap())
    }
}

/// A writer's call, together with its retries.
#[derive(Clone, Copy)]
pub struct Call {
    pub began: Instant,
    /// `None` if the writer was never told whether the change was made.
    pub acknowledged: Option<Instant>,
}

#[derive(Clone)]
pub struct Received {
    pub event: Event,
    pub cursor: String,
    pub time: Instant,
}

/// A call with `until_current` that closed OK.
#[derive(Clone, Copy)]
pub struct CatchUp {
    pub began: Instant,
    /// How many events its reader had when it closed.
    pub events: usize,
}

/// All that one reader got, from the start of the feed, over any number of calls.
#[derive(Clone, Default)]
pub struct Reading {
    pub received: Vec<Received>,
    pub catch_ups: Vec<CatchUp>,
}

impl Reading {
    pub fn add(&mut self, message: WatchGamesResponse) {
        if !is_bookmark(&message) {
            let revision = message.game.as_ref().map(|game| game.revision);
            let event = Event { kind: message.kind(), game_id: message.game_id, revision };
            self.received.push(Received { event, cursor: message.cursor, time: Instant::now() });
        }
    }

    pub fn of(messages: Vec<WatchGamesResponse>) -> Self {
        let mut reading = Self::default();
        messages.into_iter().for_each(|message| reading.add(message));
        reading
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.received.iter().map(|received| &received.event)
    }
}

/// Whether a call's change is in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Committed,
    Absent,
    /// The game is gone, and nothing shows whether it was deleted or lost.
    Unknown,
}

pub type Fates = HashMap<Event, Fate>;

#[derive(Clone, Default)]
pub struct History {
    pub calls: HashMap<Event, Call>,
    pub readings: Vec<Reading>,
}

impl History {
    pub fn acknowledged(&self) -> usize {
        self.calls.values().filter(|call| call.acknowledged.is_some()).count()
    }

    pub fn has_deletion_of(&self, game_id: &str) -> bool {
        self.calls.contains_key(&Event::deletion(game_id))
    }

    /// A change is committed if `is_sure` says so of its call. For the others the store is asked, and never the feed.
    pub async fn fates(&self, games: &Games, is_sure: impl Fn(&Call) -> bool) -> Fates {
        let mut fates = Fates::new();
        for (event, call) in &self.calls {
            let fate = if is_sure(call) {
                Fate::Committed
            } else if let Some(game) = stored_game(games, &event.game_id).await {
                fate_in(&game, event)
            } else if !self.has_deletion_of(&event.game_id) {
                Fate::Absent
            } else if is_sure(&self.calls[&Event::new(&event.game_id, EventKind::Started, 1)]) {
                // The game was there, so its deletion was committed, and so was everything before that.
                Fate::Committed
            } else {
                Fate::Unknown
            };
            fates.insert(event.clone(), fate);
        }
        fates
    }
}

async fn stored_game(games: &Games, id: &str) -> Option<Game> {
    match retrying(|| games.status(id)).await {
        Err(status) if status.code() == Code::NotFound => None,
        reply => reply.unwrap().game,
    }
}

fn fate_in(game: &Game, event: &Event) -> Fate {
    let is_there = match event.kind {
        EventKind::Labelled => game.labels.contains_key(&event.label_key()),
        _ => event.revision.is_some_and(|revision| revision <= game.revision),
    };
    if is_there { Fate::Committed } else { Fate::Absent }
}
