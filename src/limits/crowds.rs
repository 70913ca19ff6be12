//! Places that the spectators of many games share. A crowd may use every free one, and yields to smaller crowds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Caller;
use super::caller::CallerId;

/// Who has each place. A place is a `P`, such as a semaphore's permit, and is free again when that is dropped.
pub(super) struct Crowds<P>(Mutex<Members<P>>);

struct Members<P> {
    /// Each crowd's members by their numbers, so the newest is last.
    by_crowd: HashMap<CallerId, BTreeMap<u64, Member<P>>>,
    by_size: BTreeSet<(usize, CallerId)>,
    last_number: u64,
}

struct Member<P> {
    place: P,
    displaced: CancellationToken,
}

/// Holds one place, until it is dropped or displaced.
pub(super) struct Membership<P> {
    crowds: Arc<Crowds<P>>,
    crowd: CallerId,
    number: u64,
    /// Cancelled when the place has gone to somebody else.
    pub(super) displaced: CancellationToken,
}

impl<P> Crowds<P> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Members { by_crowd: HashMap::new(), by_size: BTreeSet::new(), last_number: 0 })))
    }

    pub(super) fn join(self: &Arc<Self>, crowd: &Caller, place: P, displaced: CancellationToken) -> Membership<P> {
        let members = &mut *self.0.lock();
        members.last_number += 1;
        let number = members.last_number;
        members.change(crowd.id(), |own| own.insert(number, Member { place, displaced: displaced.clone() }));
        Membership { crowds: self.clone(), crowd: crowd.id(), number, displaced }
    }

    /// Takes the place of the largest crowd's newest member, unless `newcomer`'s crowd would then be the larger one.
    pub(super) fn displace_for(&self, newcomer: &Caller) -> Option<P> {
        let members = &mut *self.0.lock();
        let own_size = members.by_crowd.get(&newcomer.id()).map_or(0, BTreeMap::len);
        let (_, largest) = *members.by_size.last().filter(|(size, _)| *size > own_size + 1)?;
        let (_, newest) = members.change(largest, BTreeMap::pop_last)?;
        newest.displaced.cancel();
        Some(newest.place)
    }
}

impl<P> Members<P> {
    /// Changes one crowd, and keeps the order of sizes right.
    fn change<T>(&mut self, crowd: CallerId, change: impl FnOnce(&mut BTreeMap<u64, Member<P>>) -> T) -> T {
        let own = self.by_crowd.entry(crowd).or_default();
        self.by_size.remove(&(own.len(), crowd));
        let result = change(own);
        if own.is_empty() {
            self.by_crowd.remove(&crowd);
        } else {
            self.by_size.insert((own.len(), crowd));
        }
        result
    }
}

impl<P> Drop for Membership<P> {
    fn drop(&mut self) {
        self.crowds.0.lock().change(self.crowd, |own| own.remove(&self.number));
    }
}
