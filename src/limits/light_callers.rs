//! Tells a [`FairQueue`](super::FairQueue) whether holding a busy caller to its share would help anyone.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::caller::{Caller, CallerId};

/// How long a light caller is remembered after its last call.
pub(super) const REMEMBERED_FOR: Duration = Duration::from_secs(5);

/// The callers that have lately asked for less than their share.
///
/// Holding a busy caller to its share keeps the wait short for light ones. It also keeps the store's commits small,
/// which costs speed on a slow disk. So a queue that has a `LightCallers` enforces shares only while one is about.
///
/// Two are enough to remember: whoever asks, at least one of them is somebody else.
#[derive(Default)]
pub(crate) struct LightCallers(Mutex<[Option<Sighting>; 2]>);

#[derive(Clone, Copy)]
struct Sighting {
    caller: CallerId,
    time: Instant,
}

impl LightCallers {
    pub(super) fn record(&self, caller: CallerId) {
        let [latest, previous] = &mut *self.0.lock();
        if latest.is_some_and(|latest| latest.caller != caller) {
            *previous = *latest;
        }
        *latest = Some(Sighting { caller, time: Instant::now() });
    }

    pub(crate) fn any_besides(&self, caller: &Caller) -> bool {
        self.any_other_than(caller.id())
    }

    pub(super) fn any_other_than(&self, caller: CallerId) -> bool {
        self.0.lock().iter().flatten().any(|seen| seen.caller != caller && seen.time.elapsed() < REMEMBERED_FOR)
    }
}
