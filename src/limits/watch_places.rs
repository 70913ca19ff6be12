//! Shares `--max-watchers` among tokens, players and spectators.
//!
//! A token may take any free place. Holders must leave an eighth of all places free, and spectators get at most half.
//! Spectators also get at most half of the connections, so that they cannot keep players and backends out.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::crowds::{Crowds, Membership};
use super::{Caller, SeatUsage};
use crate::telemetry::{Limit, METRICS};

pub(crate) struct WatchPlaces {
    free: Arc<Semaphore>,
    kept_for_tokens: usize,
    free_for_spectators: Arc<Semaphore>,
    free_spectator_connections: Arc<Semaphore>,
    spectators: Arc<Crowds<SpectatorPermits>>,
    spectator_connections: Arc<Crowds<OwnedSemaphorePermit>>,
}

struct SpectatorPermits {
    among_all: OwnedSemaphorePermit,
    _among_spectators: OwnedSemaphorePermit,
}

type ConnectionPlace = Membership<OwnedSemaphorePermit>;

/// A connection's place among those that spectators may have. It is held while the connection has a spectator's watch,
/// and counts for the crowd of the first.
#[derive(Default)]
pub(crate) struct SpectatorConnection(Mutex<Weak<ConnectionPlace>>);

/// Permission to keep one watch or feed open.
pub(crate) struct WatchPlace(Occupant);

enum Occupant {
    Token { _among_all: OwnedSemaphorePermit },
    Player { _among_all: OwnedSemaphorePermit, _of_seat: OwnedSemaphorePermit },
    Spectator { watch: Membership<SpectatorPermits>, _connection: Arc<ConnectionPlace> },
}

fn take(semaphore: &Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    semaphore.clone().try_acquire_owned().ok()
}

impl WatchPlaces {
    pub(crate) fn new(max_watchers: usize, max_connections: usize) -> Self {
        Self {
            free: Arc::new(Semaphore::new(max_watchers)),
            kept_for_tokens: max_watchers.div_ceil(8),
            free_for_spectators: Arc::new(Semaphore::new(max_watchers / 2)),
            free_spectator_connections: Arc::new(Semaphore::new(max_connections / 2)),
            spectators: Crowds::new(),
            spectator_connections: Crowds::new(),
        }
    }

    /// For a token, or for anyone on a server that needs none.
    pub(crate) fn for_token(&self) -> Result<WatchPlace, Limit> {
        Ok(WatchPlace::new(Occupant::Token { _among_all: take(&self.free).ok_or(Limit::Watchers)? }))
    }

    pub(crate) fn for_player(&self, seat: &SeatUsage) -> Result<WatchPlace, Limit> {
        let of_seat = take(&seat.player_watches).ok_or(Limit::SeatWatches)?;
        let of_a_spectator = || self.spectators.displace_for(&seat.caller).map(|permits| permits.among_all);
        let among_all = self.take_for_holder().or_else(of_a_spectator).ok_or(Limit::Watchers)?;
        Ok(WatchPlace::new(Occupant::Player { _among_all: among_all, _of_seat: of_seat }))
    }

    /// `crowd` is all the spectators of the game.
    pub(crate) fn for_spectator(&self, crowd: &Caller, connection: &SpectatorConnection) -> Result<WatchPlace, Limit> {
        let connection = self.place_of(connection, crowd).ok_or(Limit::Spectators)?;
        let free_permits = || {
            let among_spectators = take(&self.free_for_spectators)?;
            Some(SpectatorPermits { among_all: self.take_for_holder()?, _among_spectators: among_spectators })
        };
        let permits = free_permits().or_else(|| self.spectators.displace_for(crowd)).ok_or(Limit::Spectators)?;
        // A connection that is displaced takes its spectators' watches with it.
        let watch = self.spectators.join(crowd, permits, connection.displaced.child_token());
        Ok(WatchPlace::new(Occupant::Spectator { watch, _connection: connection }))
    }

    fn take_for_holder(&self) -> Option<OwnedSemaphorePermit> {
        if self.free.available_permits() > self.kept_for_tokens { take(&self.free) } else { None }
    }

    fn place_of(&self, connection: &SpectatorConnection, crowd: &Caller) -> Option<Arc<ConnectionPlace>> {
        let held = &mut *connection.0.lock();
        if let Some(place) = held.upgrade() {
            return Some(place).filter(|place| !place.displaced.is_cancelled());
        }
        let permit =
            take(&self.free_spectator_connections).or_else(|| self.spectator_connections.displace_for(crowd))?;
        let place = Arc::new(self.spectator_connections.join(crowd, permit, Default::default()));
        *held = Arc::downgrade(&place);
        Some(place)
    }
}

impl SpectatorConnection {
    /// Whether the connection has a place, and so may stay open for its spectators.
    pub(crate) fn has_place(&self) -> bool {
        self.0.lock().upgrade().is_some_and(|place| !place.displaced.is_cancelled())
    }
}

impl WatchPlace {
    fn new(occupant: Occupant) -> Self {
        METRICS.watchers.inc();
        Self(occupant)
    }

    /// Waits until the place has gone to somebody else, which happens only to a spectator.
    pub(crate) async fn until_displaced(&self) {
        match &self.0 {
            Occupant::Spectator { watch, .. } => watch.displaced.cancelled().await,
            _ => std::future::pending().await,
        }
    }
}

impl Drop for WatchPlace {
    fn drop(&mut self) {
        METRICS.watchers.dec();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn is_displaced(place: &WatchPlace) -> bool {
        place.until_displaced().now_or_never().is_some()
    }

    #[test]
    fn a_connection_takes_one_place_for_as_long_as_it_has_a_spectators_watch() {
        let places = WatchPlaces::new(6, 2);
        let crowd = Caller::holders_of("spectator");
        let first = SpectatorConnection::default();
        let second = SpectatorConnection::default();
        let mut watches: Vec<_> = (0..2).map(|_| places.for_spectator(&crowd, &first).unwrap()).collect();
        assert!(places.for_spectator(&crowd, &second).is_err());
        watches.push(places.for_spectator(&crowd, &first).unwrap());
        assert!(places.for_spectator(&crowd, &first).is_err());
        watches.truncate(1);
        assert!(places.for_spectator(&crowd, &second).is_err());
        watches.clear();
        assert!(places.for_spectator(&crowd, &second).is_ok());
    }

    #[test]
    fn a_crowd_yields_its_newest_until_the_other_is_as_large() {
        // In the first it is the watches that run out, and in the second the connections.
        for places in [WatchPlaces::new(14, 1000), WatchPlaces::new(1000, 14)] {
            let fill = |crowd: Caller| -> Vec<_> {
                std::iter::from_fn(|| places.for_spectator(&crowd, &SpectatorConnection::default()).ok()).collect()
            };
            let first = fill(Caller::holders_of("spectator"));
            let second = fill(Caller::holders_of("spectator"));
            assert_eq!(
                first.iter().map(is_displaced).collect::<Vec<_>>(),
                [false, false, false, false, true, true, true]
            );
            assert_eq!(second.iter().map(is_displaced).collect::<Vec<_>>(), [false; 3]);
        }
    }
}
