//! The turns that this server may flag.
//!
//! A turn can be over on the clock by the time that it can first be seen, if the change that began it was held up. The
//! server that made the change then [gives the time back](super::hold_ups). To let it, no other flags a turn until it has
//! known of it for a second. Turns that are about to run out are looked up ahead, so that their flags are not late.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::games::Key;

const NOTICE: Duration = Duration::from_secs(1);
/// The notice, the pause between two looks, and the time from a deadline until its flag, with some to spare.
pub(in crate::games) const LOOK_AHEAD: Duration = Duration::from_millis(1600);
const MEMORY: Duration = Duration::from_secs(5);

/// When each revision of a game may be flagged.
#[derive(Default)]
pub(in crate::games) struct KnownTurns(Mutex<HashMap<(Key, i32), Instant>>);

impl KnownTurns {
    /// Notes that the revision has been seen in the store. Returns whether it may be flagged by now.
    pub(in crate::games) fn see(&self, key: Key, revision: i32) -> bool {
        let now = Instant::now();
        *self.0.lock().entry((key, revision)).or_insert(now + NOTICE) <= now
    }

    /// This server has made the revision, and knows that nothing is to be given back.
    pub(in crate::games) fn vouch_for(&self, key: Key, revision: i32) {
        self.0.lock().insert((key, revision), Instant::now());
    }

    pub(in crate::games) fn forget_old(&self) {
        let now = Instant::now();
        self.0.lock().retain(|_, flaggable| now < *flaggable + MEMORY);
    }
}
