//! What a ticket says, and what it lets its holder ask for. `server/access/` signs and verifies them.

mod confine;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::{CallError, Result};
use crate::engine::Color;
pub(super) use confine::{TicketRequest, confine};

pub(crate) const MAX_DELAY: Duration = Duration::from_hours(1);
/// Holders are strangers, and none of their calls needs more.
pub(crate) const MAX_TICKET_MESSAGE_BYTES: usize = 16 << 10;

/// Permission for one seat at one game.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub(crate) game_id: String,
    pub(crate) seat: Seat,
    /// How far behind the game a spectator is kept.
    pub(crate) delay: Duration,
    pub(crate) may: Vec<Privilege>,
    /// Since 1970.
    pub(crate) expire_time: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seat {
    Player(Color),
    Spectator,
}

/// What a player may do only if the ticket says so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Privilege {
    Abort,
    Berserk,
    Takeback,
}

/// Makes a ticket's text, with the key that signs at the time of the call.
pub(crate) type TicketSigner = Arc<dyn Fn(&Ticket) -> Result<String> + Send + Sync>;

impl Seat {
    pub(crate) const ALL: [Self; 3] = [Self::Player(Color::White), Self::Player(Color::Black), Self::Spectator];

    /// As the claim `seat` has it.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Player(Color::White) => "white",
            Self::Player(Color::Black) => "black",
            Self::Spectator => "spectator",
        }
    }
}

impl Privilege {
    pub(crate) const ALL: [Self; 3] = [Self::Abort, Self::Berserk, Self::Takeback];

    /// As the claim `may` has it.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Abort => "abort",
            Self::Berserk => "berserk",
            Self::Takeback => "takeback",
        }
    }
}

/// Whose tickets an RPC is open to.
#[derive(Clone, Copy)]
pub(super) enum Holders {
    All,
    /// The RPC tells of the game as it is now, which a delayed spectator must not learn.
    Undelayed,
    Players,
}

/// An RPC's entry for tickets in the table of RPCs.
#[derive(Clone, Copy)]
pub(super) struct TicketRule {
    pub(super) holders: Holders,
    /// [`confine`], for the RPC's request.
    pub(super) confine: fn(&Ticket, Bytes) -> Result<Bytes>,
}

impl Holders {
    pub(super) fn check(self, ticket: &Ticket) -> Result<()> {
        match self {
            Self::Undelayed if !ticket.delay.is_zero() => {
                Err(CallError::beyond_ticket("authorization", "a ticket with a delay is for Watch and /events only"))
            }
            Self::Players if ticket.seat == Seat::Spectator => {
                Err(CallError::beyond_ticket("authorization", "a spectator's ticket cannot change the game"))
            }
            _ => Ok(()),
        }
    }
}
