//! Limits for the holders of tickets, who may be anyone. They are kept for each person in each seat of each game, so they
//! hold however many tickets and connections a holder has, and someone who was unseated cannot use up their successor's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until};

use super::Caller;
use crate::telemetry::Limit;

const PLAYER_RATE: Rate = Rate { calls_a_second: 20, burst: 100 };
const SPECTATORS_RATE: Rate = Rate { calls_a_second: 200, burst: 200 };
/// A crowd of 10,000 gets in within five seconds.
const SPECTATOR_WATCHES_RATE: Rate = Rate { calls_a_second: 2000, burst: 200 };
const PLAYER_WATCHES: usize = 8;
/// Idle seats are not looked for until there are at least this many seats.
const LEAST_SEATS_TO_SWEEP: usize = 1024;

#[derive(Clone, Copy)]
struct Rate {
    calls_a_second: u32,
    burst: u32,
}

#[derive(Default)]
pub(crate) struct Strangers {
    seats: Mutex<Seats>,
}

#[derive(Default)]
struct Seats {
    /// By the game, the seat's name and the person.
    usage: HashMap<(String, &'static str, String), Arc<SeatUsage>>,
    after_last_sweep: usize,
}

/// What one player's seat, or all the spectators of one game, have in use. They are one caller.
pub(crate) struct SeatUsage {
    pub(crate) caller: Caller,
    calls: Mutex<Allowance>,
    /// Watches that are over their rate wait for this lock in turn.
    spectator_watches: tokio::sync::Mutex<Allowance>,
    pub(super) player_watches: Arc<Semaphore>,
}

/// What is left of a [`Rate`].
struct Allowance {
    /// Each call puts this off by its share of a second. Once it has passed, a whole burst is allowed again.
    full_at: Instant,
}

impl Allowance {
    /// Counts a call, or else says when one will be allowed. A call that is refused does not count, so a holder who
    /// keeps trying still gets the full rate.
    fn take(&mut self, rate: Rate) -> Result<(), Instant> {
        let interval = Duration::from_secs(1) / rate.calls_a_second;
        let now = Instant::now();
        let with_this_call = now.max(self.full_at) + interval;
        let too_early = (with_this_call - now).saturating_sub(interval * rate.burst);
        if !too_early.is_zero() {
            return Err(now + too_early);
        }
        self.full_at = with_this_call;
        Ok(())
    }
}

impl Strangers {
    pub(crate) fn seat(&self, game_id: &str, name: &'static str, person: &str) -> Arc<SeatUsage> {
        let key = (game_id.to_owned(), name, person.to_owned());
        let seats = &mut *self.seats.lock();
        if seats.usage.len() >= LEAST_SEATS_TO_SWEEP.max(2 * seats.after_last_sweep) {
            seats.forget_idle();
        }
        seats.usage.entry(key).or_insert_with(|| Arc::new(SeatUsage::new(name))).clone()
    }
}

impl Seats {
    /// Drops the seats that are no different from new ones.
    fn forget_idle(&mut self) {
        let now = Instant::now();
        self.usage.retain(|_, seat| Arc::strong_count(seat) > 1 || seat.calls.lock().full_at > now);
        self.after_last_sweep = self.usage.len();
    }
}

impl SeatUsage {
    fn new(name: &str) -> Self {
        Self {
            caller: Caller::holders_of(name),
            calls: Mutex::new(Allowance { full_at: Instant::now() }),
            spectator_watches: tokio::sync::Mutex::new(Allowance { full_at: Instant::now() }),
            player_watches: Arc::new(Semaphore::new(PLAYER_WATCHES)),
        }
    }

    pub(crate) fn count_players_call(&self) -> Result<(), Limit> {
        self.count_call(PLAYER_RATE)
    }

    pub(crate) fn count_spectators_call(&self) -> Result<(), Limit> {
        self.count_call(SPECTATORS_RATE)
    }

    /// Waits until one more spectator's watch is within the rate. A real crowd arrives all at once, so it is made to
    /// queue, and is not refused.
    pub(crate) async fn pace_spectators_watch(&self) {
        let mut allowance = self.spectator_watches.lock().await;
        while let Err(allowed_at) = allowance.take(SPECTATOR_WATCHES_RATE) {
            sleep_until(allowed_at).await;
        }
    }

    fn count_call(&self, rate: Rate) -> Result<(), Limit> {
        self.calls.lock().take(rate).map_err(|_| Limit::SeatCalls)
    }
}

#[cfg(test)]
mod tests;
