//! What a ticket says, and what it lets its holder ask for. `server/access/` signs and verifies them.

mod confine;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::{CallError, Result};
use crate::engine::Color;
use crate::text::printable;
pub(super) use confine::{TicketRequest, confine};

pub(crate) const MAX_DELAY: Duration = Duration::from_hours(1);
/// Holders are strangers, and none of their calls needs more.
pub(crate) const MAX_TICKET_MESSAGE_BYTES: usize = 16 << 10;
const MAX_SUBJECT_BYTES: usize = 256;

pub(crate) fn is_subject(text: &str) -> bool {
    text.len() <= MAX_SUBJECT_BYTES && !text.contains(char::is_control)
}

/// Permission for one seat at one game.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub(crate) game_id: String,
    pub(crate) seat: Seat,
    /// The person. It is empty if the ticket names none.
    pub(crate) subject: String,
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

impl Ticket {
    pub(crate) fn subject_for_log(&self) -> Option<String> {
        (!self.subject.is_empty()).then(|| printable(&self.subject))
    }
}

impl Seat {
    pub(crate) const ALL: [Self; 3] = [Self::Player(Color::White), Self::Player(Color::Black), Self::Spectator];

    pub(crate) const fn side(self) -> Option<Color> {
        if let Self::Player(side) = self { Some(side) } else { None }
    }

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
            Self::Players if ticket.seat == Seat::Spectator => {
                Err(CallError::beyond_ticket("authorization", "a spectator's ticket cannot change the game"))
            }
            _ => Ok(()),
        }
    }
}
