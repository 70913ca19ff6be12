//! A game's refused calls, and which of them it keeps. The messages here are part of the store's format.

use std::collections::{HashMap, HashSet};

use prost::Message;

use crate::games::{Error, Result};
use crate::store::compression::{compress, decompress};

pub(super) const FIRST_OF_A_CALLER: usize = 20;
pub(super) const LAST_OF_A_CALLER: usize = 80;
const MOST_OF_A_GAME: usize = 2000;
const SPECTATORS: &str = "ticket:spectator";

/// A call that would have changed a game, and ended in an error. The schema's `Refusal` explains the fields.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct RefusedCall {
    /// In microseconds since 1970.
    #[prost(int64, tag = "1")]
    pub(crate) time: i64,
    #[prost(string, tag = "2")]
    pub(crate) method: String,
    #[prost(string, tag = "3")]
    pub(crate) caller: String,
    #[prost(string, tag = "4")]
    pub(crate) subject: String,
    /// A side's stored name, or empty.
    #[prost(string, tag = "5")]
    pub(crate) player: String,
    #[prost(int32, tag = "6")]
    pub(crate) expected_revision: i32,
    #[prost(string, tag = "7")]
    pub(crate) attempt: String,
    #[prost(string, tag = "8")]
    pub(crate) reason: String,
    #[prost(string, tag = "9")]
    pub(crate) message: String,
    #[prost(uint64, optional, tag = "10")]
    pub(crate) late_millis: Option<u64>,
    #[prost(string, tag = "11")]
    pub(crate) trace_id: String,
    #[prost(string, tag = "12")]
    pub(crate) server: String,
    #[prost(string, repeated, tag = "13")]
    pub(crate) squares: Vec<String>,
    /// A random number, by which the call is known if a write that may have failed is made again.
    #[prost(fixed64, tag = "14")]
    pub(crate) mark: u64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Record {
    /// The oldest first.
    #[prost(message, repeated, tag = "1")]
    pub(crate) calls: Vec<RefusedCall>,
    /// How many more there have been.
    #[prost(int64, tag = "2")]
    pub(crate) omitted: i64,
}

impl RefusedCall {
    /// Whose share of the record it takes. A game's spectators are one crowd, whoever they are.
    pub(super) fn sender(&self) -> (&str, &str) {
        (&self.caller, if self.caller == SPECTATORS { "" } else { &self.subject })
    }
}

impl Record {
    pub(super) fn read(stored: Option<&[u8]>) -> Result<Self> {
        let Some(stored) = stored else { return Ok(Self::default()) };
        Self::decode(decompress(stored)?.as_slice()).map_err(|_| Error::Damaged)
    }

    /// A record with no calls has no bytes.
    pub(super) fn write(&self) -> Result<Vec<u8>> {
        Ok(if self.calls.is_empty() { Vec::new() } else { compress(&self.encode_to_vec())? })
    }

    /// Adds the calls of `new`, forgets those from before `earliest`, and leaves out what there is no room for.
    pub(super) fn merge(&mut self, new: Self, earliest: i64) {
        let known: HashSet<u64> = self.calls.iter().map(|call| call.mark).collect();
        self.calls.extend(new.calls.into_iter().filter(|call| !known.contains(&call.mark)));
        self.calls.retain(|call| call.time >= earliest);
        self.calls.sort_by_key(|call| call.time);

        let unwanted = self.places_without_room();
        self.omitted = self.omitted.saturating_add(new.omitted + unwanted.len() as i64);
        let calls = std::mem::take(&mut self.calls).into_iter().enumerate();
        self.calls = calls.filter(|(place, _)| !unwanted.contains(place)).map(|(_, call)| call).collect();
    }

    fn places_without_room(&self) -> HashSet<usize> {
        let mut by_sender = HashMap::<_, Vec<usize>>::new();
        for (place, call) in self.calls.iter().enumerate() {
            by_sender.entry(call.sender()).or_default().push(place);
        }
        let mut senders: Vec<_> = by_sender.into_values().collect();
        let mut unwanted = HashSet::new();
        for places in senders.iter_mut().filter(|places| places.len() > FIRST_OF_A_CALLER + LAST_OF_A_CALLER) {
            unwanted.extend(places.drain(FIRST_OF_A_CALLER..places.len() - LAST_OF_A_CALLER));
        }
        // The sender that has been quiet longest comes first.
        senders.sort_by_key(|places| places.last().copied());
        let excess = (self.calls.len() - unwanted.len()).saturating_sub(MOST_OF_A_GAME);
        unwanted.extend(senders.into_iter().flatten().take(excess));
        unwanted
    }
}
