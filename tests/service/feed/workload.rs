//! Writers and readers that hop between servers, and record what they see.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use chess_rules::proto::*;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use tokio::task::JoinSet;
use tokio::time::{Interval, MissedTickBehavior};
use tonic::Code;

use super::history::{Call, CatchUp, Event, History, Reading};
use super::model;
use crate::support::calls::{Games, Reply, end_of, is_transient, move_in, new_game, retrying};
use crate::support::clocks::Act;
use crate::support::feed::{after, from_start, next_message};
use crate::support::positions::seeded;
use crate::support::server::Server;
use crate::support::{PATIENCE, eventually};

const WRITERS: u64 = 8;
/// The first stays on a server for as long as it can, and the others hop.
const READERS: usize = 4;
const MOVES: [&str; 10] = ["e4", "e5", "Nf3", "Nc6", "Bb5", "a6", "Ba4", "Nf6", "O-O", "Be7"];
/// Each writer and reader makes at most one call in this time, which bounds the history of a long fault.
const CALL_INTERVAL: Duration = Duration::from_millis(10);

struct Shared {
    servers: Vec<Games>,
    history: Mutex<History>,
    failed_calls: AtomicUsize,
    writers_must_stop: AtomicBool,
}

pub struct Workload {
    shared: Arc<Shared>,
    writers: JoinSet<()>,
    readers: JoinSet<()>,
    stop_readers: tokio::sync::watch::Sender<bool>,
}

impl Workload {
    /// The ids of its games begin with `name`.
    pub fn start(name: &str, servers: &[Server]) -> Self {
        let shared = Arc::new(Shared {
            servers: servers.iter().map(Server::games).collect(),
            history: Mutex::new(History { readings: vec![Reading::default(); READERS], ..History::default() }),
            failed_calls: AtomicUsize::new(0),
            writers_must_stop: AtomicBool::new(false),
        });
        let stop_readers = tokio::sync::watch::Sender::new(false);
        let writers = (0..WRITERS).map(|seed| write(shared.clone(), format!("{name}-{seed}"), seed)).collect();
        let readers = (0..READERS).map(|number| read(shared.clone(), number, stop_readers.subscribe())).collect();
        Self { shared, writers, readers, stop_readers }
    }

    /// Records that a call for this event begins. It is for changes that a test makes by itself.
    pub fn begin_call(&self, event: &Event) {
        self.shared.begin_call(event);
    }

    pub fn acknowledge(&self, event: &Event) {
        self.shared.acknowledge(event);
    }

    /// Makes one change through `games`, and records it.
    pub async fn change(&self, games: &Games, event: &Event) {
        self.begin_call(event);
        retrying(|| make(games, event, MOVES[0])).await.unwrap();
        self.acknowledge(event);
    }

    pub fn failed_calls(&self) -> usize {
        self.shared.failed_calls.load(Relaxed)
    }

    /// Waits until so many more changes have been acknowledged, and every reader has had one that began after now.
    pub async fn advance(&self, changes: usize) {
        let now = Instant::now();
        let before = self.shared.history().acknowledged();
        // In steps, so that a slow machine is not taken for a hang.
        for goal in (before..before + changes).step_by(100).chain([before + changes]) {
            eventually(async || self.shared.history().acknowledged() >= goal).await;
        }
        eventually(async || {
            let history = self.shared.history();
            let is_new = |event: &Event| history.calls.get(event).is_some_and(|call| call.began > now);
            let has_heard = |reading: &Reading| reading.received.last().is_some_and(|last| is_new(&last.event));
            history.readings.iter().all(has_heard)
        })
        .await;
    }

    pub async fn stop_writers(&mut self) {
        self.shared.writers_must_stop.store(true, Relaxed);
        std::mem::take(&mut self.writers).join_all().await;
    }

    /// Stops the writers, and lets each reader read to the end. One more reading is made afterwards, in one call.
    pub async fn finish(mut self) -> History {
        self.stop_writers().await;
        self.stop_readers.send_replace(true);
        tokio::time::timeout(PATIENCE, self.readers.join_all()).await.expect("a reader never reached the end");
        let mut history = self.shared.history().clone();
        history.readings.push(whole_feed(&self.shared.servers[0]).await);
        history
    }

    /// Finishes, and checks the history against the model. No acknowledged change may have been lost.
    pub async fn verify(self) -> History {
        // By then, a call that failed has been committed or never will be.
        self.advance(100).await;
        let games = self.shared.servers[0].clone();
        let history = self.finish().await;
        let fates = history.fates(&games, |call| call.acknowledged.is_some()).await;
        assert_eq!(model::check(&history, &fates), Ok(()));
        history
    }
}

pub async fn whole_feed(games: &Games) -> Reading {
    Reading::of(retrying(|| games.events(WatchGamesRequest { brief: true, ..from_start() })).await.unwrap())
}

impl Shared {
    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap()
    }

    fn begin_call(&self, event: &Event) {
        self.history().calls.insert(event.clone(), Call { began: Instant::now(), acknowledged: None });
    }

    fn acknowledge(&self, event: &Event) {
        self.history().calls.get_mut(event).unwrap().acknowledged = Some(Instant::now());
    }
}

fn pace() -> Interval {
    let mut interval = tokio::time::interval(CALL_INTERVAL);
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    interval
}

/// The changes of one game. It has moves and changes of labels, and then it may end, and be labelled, overruled and deleted.
fn plan(id: &str, rng: &mut impl Rng) -> Vec<Event> {
    let last = rng.random_range(2..=MOVES.len() as i32);
    let mut events = vec![Event::new(id, EventKind::Started, 1)];
    for revision in 2..last {
        let kind = if rng.random_bool(0.2) { EventKind::Labelled } else { EventKind::Changed };
        events.push(Event::new(id, kind, revision));
    }
    if rng.random_bool(0.8) {
        events.push(Event::new(id, EventKind::Ended, last));
        events.extend(rng.random_bool(0.3).then(|| Event::new(id, EventKind::Labelled, last)));
        events.extend(rng.random_bool(0.3).then(|| Event::new(id, EventKind::Overruled, last + 1)));
    }
    events.extend(rng.random_bool(0.15).then(|| Event::deletion(id)));
    events
}

/// Makes the call that leads to `event`. It is safe to retry.
async fn make(games: &Games, event: &Event, next_move: &str) -> Reply<()> {
    let id = &event.game_id;
    let game = match event.kind {
        EventKind::Started => games.start(new_game(id)).await?.game,
        EventKind::Changed => games.play(move_in(id, next_move, event.revision.unwrap() - 1)).await?.game,
        EventKind::Ended => games.end(end_of(id, EndReason::Resignation, Color::White)).await?.game,
        EventKind::Overruled => {
            Some(games.act(id, event.revision.unwrap() - 1, Act::Overrule(GameResult::Draw)).await?.0)
        }
        EventKind::Labelled => games.set_labels(id, &format!("{}=set", event.label_key()), "").await?.game,
        _ => match games.delete(id).await {
            Err(status) if status.code() != Code::NotFound => return Err(status),
            _ => None,
        },
    };
    assert_eq!(game.map(|game| game.revision), event.revision, "{event:?}");
    Ok(())
}

async fn write(shared: Arc<Shared>, name: String, seed: u64) {
    let mut rng = seeded(seed);
    let mut pace = pace();
    'games: for number in 0.. {
        let mut ply = 0;
        let mut has_failed = false;
        for event in plan(&format!("{name}-{number}"), &mut rng) {
            if shared.writers_must_stop.load(Relaxed) {
                return;
            }
            // A `Start` that failed may still be on its way, and would bring a deleted game back.
            if has_failed && event.kind == EventKind::Deleted {
                break;
            }
            pace.tick().await;
            shared.begin_call(&event);
            while let Err(status) = make(shared.servers.choose(&mut rng).unwrap(), &event, MOVES[ply]).await {
                assert!(is_transient(&status), "{event:?}: {status:?}");
                shared.failed_calls.fetch_add(1, Relaxed);
                has_failed = true;
                // Some games are given up, so that the history has changes whose callers never heard of them.
                if rng.random_bool(0.3) {
                    continue 'games;
                }
                pace.tick().await;
            }
            shared.acknowledge(&event);
            ply += usize::from(event.kind == EventKind::Changed);
        }
    }
}

struct Reader {
    shared: Arc<Shared>,
    number: usize,
    /// Of the last message, which may have been a bookmark.
    cursor: Option<String>,
}

impl Reader {
    /// One call, which it leaves after `most` messages.
    async fn follow(&mut self, games: &Games, until_current: bool, most: usize) -> Reply<()> {
        let start = self.cursor.as_deref().map_or_else(from_start, after);
        let began = Instant::now();
        let mut feed = games.feed(WatchGamesRequest { until_current, brief: true, ..start }).await?;
        for _ in 0..most {
            let message = next_message(&mut feed).await?;
            let reading = &mut self.shared.history().readings[self.number];
            let Some(message) = message else {
                assert!(until_current, "a feed closed by itself");
                reading.catch_ups.push(CatchUp { began, events: reading.received.len() });
                break;
            };
            self.cursor = Some(message.cursor.clone());
            reading.add(message);
        }
        Ok(())
    }
}

async fn read(shared: Arc<Shared>, number: usize, mut must_stop: tokio::sync::watch::Receiver<bool>) {
    let mut rng = seeded(WRITERS + number as u64);
    let mut pace = pace();
    let mut reader = Reader { shared: shared.clone(), number, cursor: None };
    loop {
        pace.tick().await;
        let games = shared.servers.choose(&mut rng).unwrap();
        let is_last_call = *must_stop.borrow();
        let until_current = is_last_call || number > 0 && rng.random_bool(0.3);
        let most = if until_current || number == 0 { usize::MAX } else { rng.random_range(1..60) };
        let outcome = tokio::select! {
            outcome = reader.follow(games, until_current, most) => outcome,
            _ = must_stop.changed(), if !is_last_call => continue,
        };
        match outcome {
            Ok(()) if is_last_call => return,
            Ok(()) => {}
            Err(status) => assert!(is_transient(&status), "reader {number}: {status:?}"),
        }
    }
}
