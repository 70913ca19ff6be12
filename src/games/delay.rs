//! What a delayed spectator may be shown. Delays are measured in the unstepped time, so that no step of the wall clock
//! shortens one.

use std::time::Duration;

use super::model::stored::details::Details;
use super::{Error, GameKeeper, Key, Result, Snapshot, micros};
use crate::store::{self, RevisionRow, Store};

pub(super) fn unstepped_time(row: &RevisionRow) -> i64 {
    row.time.saturating_sub(Details::read(&row.details, false).map_or(0, |details| details.skew))
}

/// The unstepped time of the latest revision that is old enough to be shown.
pub(super) async fn shown_until(store: &Store, delay: Duration) -> store::Result<i64> {
    if delay.is_zero() {
        return Ok(i64::MAX);
    }
    Ok(store.unstepped_now().await? - micros(delay))
}

/// The store's time, less the delay. Should the wall clock have stepped since `revision`, it goes on from that one's.
pub(super) async fn time_to_show(store: &Store, revision: &Snapshot, delay: Duration) -> store::Result<i64> {
    if delay.is_zero() {
        return store.now().await;
    }
    Ok(shown_until(store, delay).await? + revision.change.skew)
}

/// The last revision that is old enough to be shown, or 0 if none is. `latest` is the game's latest.
pub(super) async fn last_shown(store: &Store, key: Key, latest: i32, delay: Duration) -> store::Result<i32> {
    if delay.is_zero() {
        return Ok(latest);
    }
    // A game's times never fall, so the range can be halved. `shown` is old enough, and `hidden` is not.
    let shown_until = shown_until(store, delay).await?;
    let mut shown = 0;
    let mut hidden = latest + 1;
    while hidden - shown > 1 {
        let middle = shown.midpoint(hidden);
        let row = store.revisions(key, middle - 1, 1).await?.pop();
        if row.is_some_and(|row| unstepped_time(&row) <= shown_until) {
            shown = middle;
        } else {
            hidden = middle;
        }
    }
    Ok(shown)
}

impl GameKeeper {
    /// The game at its last revision that is `delay` old. Until it has one, it is not found.
    pub(super) async fn delayed(&self, key: Key, latest: Snapshot, delay: Duration) -> Result<Snapshot> {
        match last_shown(&self.store, key, latest.revision, delay).await? {
            0 => Err(Error::NotFound),
            shown => self.earlier_revision(key, &latest, shown).await,
        }
    }

    /// The time to send with `game` to someone who is `delay` behind.
    pub(crate) async fn time_to_show(&self, game: &Snapshot, delay: Duration) -> Result<i64> {
        Ok(time_to_show(&self.store, game, delay).await?)
    }
}
