//! Finds the games whose time is up, by the index of deadlines. Every server does, and the first commit stands.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use tokio::time::sleep;

use super::credit::true_flag_time;
use super::known_turns::LOOK_AHEAD;
use crate::games::model::snapshot::{micros, moment};
use crate::games::sweeps::{LowWater, Scan, Sweep};
use crate::games::{Error, GameKeeper, Key, Result, Snapshot};
use crate::store::Postponement;
use crate::text::printable;

/// No flag is due sooner than this after the change that set it, so no server needs to be told of a new deadline.
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// Flags that are due within this are committed together.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const DAMAGED_PAUSE: Duration = Duration::from_secs(60);
/// A flag that finds too many others waiting for a search is put off by this much, so that it keeps no other flag out.
const OVERLOADED_PAUSE: Duration = Duration::from_secs(10);
const PAGE: usize = 128;
const LOOK_AHEAD_PAGE: usize = 1024;
const MOST_AT_ONCE: usize = 4096;
/// Flags that wait for a search may take up only half of the places.
pub(in crate::games) const MOST_SEARCHES: usize = MOST_AT_ONCE / 2;

/// The games that are being dealt with. Each is written by a task of its own, since one may wait for a lock.
struct InProgress {
    sweep: Arc<Sweep>,
    keys: HashSet<Key>,
    tasks: JoinSet<Vec<Key>>,
}

impl InProgress {
    /// `game_id` is given if the work is for one game.
    fn start(
        &mut self,
        keys: Vec<Key>,
        game_id: Option<String>,
        work: impl Future<Output = Result<()>> + Send + 'static,
    ) {
        self.keys.extend(&keys);
        let sweep = self.sweep.clone();
        self.tasks.spawn(async move {
            if let Err(error) = work.await {
                sweep.report(game_id.as_deref(), &error);
                sleep(LONGEST_PAUSE).await;
            }
            keys
        });
    }

    fn forget_finished(&mut self) {
        for key in std::iter::from_fn(|| self.tasks.try_join_next()).flatten().flatten() {
            self.keys.remove(&key);
        }
    }
}

impl GameKeeper {
    /// Runs until it is dropped.
    pub(crate) async fn keep_time(self: &Arc<Self>) {
        let sweep = Arc::new(Sweep::new("flag", LONGEST_PAUSE));
        let flags = async {
            let mut in_progress = InProgress { sweep: sweep.clone(), keys: HashSet::new(), tasks: JoinSet::new() };
            let mut low_water = LowWater::new();
            loop {
                sweep.run(self.sweep_deadlines(&mut low_water, &mut in_progress)).await;
            }
        };
        let looking_ahead = async {
            loop {
                sweep.run(self.look_ahead()).await;
            }
        };
        tokio::join!(self.pulse.keep(&self.store), flags, looking_ahead);
    }

    async fn sweep_deadlines(
        self: &Arc<Self>,
        low_water: &mut LowWater,
        in_progress: &mut InProgress,
    ) -> Result<Duration> {
        in_progress.forget_finished();
        let now = self.store.now().await?;
        let mut scan = low_water.begin();
        let pause = self.handle_all_due(now, &mut scan, in_progress).await?;
        low_water.finish(scan, now);
        Ok(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
    }

    /// Gets to know the turns that are about to run out.
    async fn look_ahead(&self) -> Result<Duration> {
        self.known_turns.forget_old();
        let now = self.store.now().await?;
        let mut after = (now, Key::MIN);
        loop {
            let page = self.store.deadlines(after, now + micros(LOOK_AHEAD), LOOK_AHEAD_PAGE).await?;
            let Some(last) = page.last() else { return Ok(LONGEST_PAUSE) };
            after = *last;
            let keys: Vec<_> = page.iter().map(|(_, key)| *key).collect();
            for (key, revision) in self.store.latest_numbers(&keys).await? {
                self.known_turns.see(key, revision);
            }
            if page.len() < LOOK_AHEAD_PAGE {
                return Ok(LONGEST_PAUSE);
            }
        }
    }

    /// Deals with the games that are due at `now`, and returns how soon to look again.
    async fn handle_all_due(
        self: &Arc<Self>,
        now: i64,
        scan: &mut Scan,
        in_progress: &mut InProgress,
    ) -> Result<Duration> {
        let mut after = scan.start();
        let mut has_due = false;
        loop {
            let page = scan.read(self.store.deadlines(after, now + micros(LONGEST_PAUSE), PAGE)).await?;
            scan.found(page.first().map(|(due, _)| *due));
            if in_progress.keys.len() >= MOST_AT_ONCE {
                return Ok(SHORTEST_PAUSE);
            }
            let (due, later) = page.split_at(page.partition_point(|(due, _)| *due <= now));
            let keys: Vec<_> = due.iter().map(|(_, key)| *key).filter(|key| !in_progress.keys.contains(key)).collect();
            if !keys.is_empty() {
                self.handle_due(&keys, in_progress).await?;
            }
            has_due |= !due.is_empty();
            match (due.last(), later.first()) {
                (Some(last), None) if due.len() == PAGE => after = *last,
                // A deadline that is being put off may come to lie close ahead, so look again soon.
                _ if has_due => return Ok(SHORTEST_PAUSE),
                (_, Some((next, _))) => return Ok(moment(next - self.store.now().await?)),
                (_, None) => return Ok(moment(now + micros(LONGEST_PAUSE) - self.store.now().await?)),
            }
        }
    }

    /// Starts on the flags of those games whose time is up, and puts off the deadlines of the others.
    async fn handle_due(self: &Arc<Self>, keys: &[Key], in_progress: &mut InProgress) -> Result<()> {
        let now = self.pulse.at(&self.store, Instant::now()).await?;
        let mut later = Vec::new();
        for found in self.store.latest_of(keys).await? {
            let key = found.key;
            let game_id = found.id.clone();
            let games = self.clone();
            match Snapshot::of(found).map(|game| (true_flag_time(&game, &now), game)) {
                Ok((Some(due), game)) if due > now.time => {
                    later.push(Postponement { key, revision: game.revision, due })
                }
                Ok((Some(_), game)) => {
                    in_progress.start(vec![key], Some(game_id), async move { games.flag_or_postpone(key, &game).await })
                }
                // It has just been paused or ended.
                Ok((None, _)) => {}
                Err(_) => {
                    tracing::warn!(game_id = printable(&game_id), "cannot keep the clock of a damaged game");
                    in_progress.start(vec![key], None, async {
                        sleep(DAMAGED_PAUSE).await;
                        Ok(())
                    });
                }
            }
        }
        if !later.is_empty() {
            let store = self.store.clone();
            in_progress.start(later.iter().map(|game| game.key).collect(), None, async move {
                Ok(store.postpone(later).await?)
            });
        }
        Ok(())
    }

    async fn flag_or_postpone(&self, key: Key, game: &Snapshot) -> Result<()> {
        match self.flag_if_due(key, game, false).await {
            Err(Error::Overloaded(_)) => {
                let due = self.now().await? + micros(OVERLOADED_PAUSE);
                Ok(self.store.postpone(vec![Postponement { key, revision: game.revision, due }]).await?)
            }
            flagged => flagged.map(drop),
        }
    }
}
