//! Limits for the holders of tickets, who may be anyone. They are kept for each seat of each game, so they hold however
//! many tickets and connections a holder has.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::{Caller, locked};
use crate::telemetry::Limit;

const PLAYER_RATE: Rate = Rate { calls_a_second: 20, burst: 100 };
const SPECTATORS_RATE: Rate = Rate { calls_a_second: 200, burst: 200 };
const PLAYER_WATCHES: usize = 8;
/// Idle seats are not looked for until there are at least this many seats.
const LEAST_SEATS_TO_SWEEP: usize = 1024;

#[derive(Clone, Copy)]
struct Rate {
    calls_a_second: u32,
    burst: u32,
}

pub(crate) struct Strangers {
    seats: Mutex<Seats>,
    spectator_watches: Arc<Semaphore>,
    spectator_connections: Arc<Semaphore>,
}

#[derive(Default)]
struct Seats {
    by_game_and_name: HashMap<(String, &'static str), Arc<SeatUsage>>,
    after_last_sweep: usize,
}

/// What one player's seat, or all the spectators of one game, have in use. They are one caller.
pub(crate) struct SeatUsage {
    pub(crate) caller: Caller,
    /// Each call puts this off by its share of a second. Once it has passed, a whole burst is allowed again.
    rested_at: Mutex<Instant>,
    player_watches: Arc<Semaphore>,
}

/// A connection's place among those that spectators may have. It is held while the connection has a spectator's watch.
#[derive(Default)]
pub(crate) struct SpectatorPlace(Mutex<Weak<OwnedSemaphorePermit>>);

/// Permission to keep one watch open.
pub(crate) struct WatchPermit {
    _watch: OwnedSemaphorePermit,
    _connection: Option<Arc<OwnedSemaphorePermit>>,
}

impl Strangers {
    /// Spectators get half of each of the server's limits, so that they cannot keep players and backends out.
    pub(crate) fn new(max_watchers: usize, max_connections: usize) -> Self {
        Self {
            seats: Mutex::default(),
            spectator_watches: Arc::new(Semaphore::new(max_watchers / 2)),
            spectator_connections: Arc::new(Semaphore::new(max_connections / 2)),
        }
    }

    pub(crate) fn seat(&self, game_id: &str, name: &'static str) -> Arc<SeatUsage> {
        let key = (game_id.to_owned(), name);
        let seats = &mut *locked(&self.seats);
        if seats.by_game_and_name.len() >= LEAST_SEATS_TO_SWEEP.max(2 * seats.after_last_sweep) {
            seats.forget_idle();
        }
        seats.by_game_and_name.entry(key).or_insert_with(|| Arc::new(SeatUsage::new(name))).clone()
    }

    pub(crate) fn open_spectators_watch(&self, place: &SpectatorPlace) -> Result<WatchPermit, Limit> {
        let watch = self.spectator_watches.clone().try_acquire_owned().map_err(|_| Limit::Spectators)?;
        let place = &mut *locked(&place.0);
        let connection = match place.upgrade() {
            Some(held) => held,
            None => Arc::new(self.spectator_connections.clone().try_acquire_owned().map_err(|_| Limit::Spectators)?),
        };
        *place = Arc::downgrade(&connection);
        Ok(WatchPermit { _watch: watch, _connection: Some(connection) })
    }
}

impl Seats {
    /// Drops the seats that are no different from new ones.
    fn forget_idle(&mut self) {
        let now = Instant::now();
        self.by_game_and_name.retain(|_, seat| Arc::strong_count(seat) > 1 || *locked(&seat.rested_at) > now);
        self.after_last_sweep = self.by_game_and_name.len();
    }
}

impl SeatUsage {
    fn new(name: &str) -> Self {
        Self {
            caller: Caller::named(&format!("ticket:{name}")),
            rested_at: Mutex::new(Instant::now()),
            player_watches: Arc::new(Semaphore::new(PLAYER_WATCHES)),
        }
    }

    pub(crate) fn count_players_call(&self) -> Result<(), Limit> {
        self.count_call(PLAYER_RATE)
    }

    pub(crate) fn count_spectators_call(&self) -> Result<(), Limit> {
        self.count_call(SPECTATORS_RATE)
    }

    pub(crate) fn open_players_watch(&self) -> Result<WatchPermit, Limit> {
        let watch = self.player_watches.clone().try_acquire_owned().map_err(|_| Limit::SeatWatches)?;
        Ok(WatchPermit { _watch: watch, _connection: None })
    }

    /// A call that is refused does not count, so a holder who keeps trying still gets the full rate.
    fn count_call(&self, rate: Rate) -> Result<(), Limit> {
        let interval = Duration::from_secs(1) / rate.calls_a_second;
        let now = Instant::now();
        let rested_at = &mut *locked(&self.rested_at);
        let with_this_call = now.max(*rested_at) + interval;
        if with_this_call > now + interval * rate.burst {
            return Err(Limit::SeatCalls);
        }
        *rested_at = with_this_call;
        Ok(())
    }
}

impl SpectatorPlace {
    pub(crate) fn is_held(&self) -> bool {
        locked(&self.0).strong_count() > 0
    }
}

#[cfg(test)]
mod tests;
