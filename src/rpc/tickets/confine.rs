//! Holds a request to its ticket's game, seat and privileges, before its handler sees it.

use bytes::Bytes;
use prost::Message;

use super::{Privilege, Seat, Ticket};
use crate::proto::{self, ClockAction, EndReason, OfferKind};
use crate::rpc::output::number;
use crate::rpc::{CallError, Result};

/// A request that a ticket's holder may send.
pub(in crate::rpc) trait TicketRequest: Message + Default {
    fn game_id(&self) -> &str;

    /// The field that names the side that the request acts for, if it takes one.
    fn player_field(&mut self) -> Option<&mut i32> {
        None
    }

    /// Refuses what the request asks for, if that needs more than a seat.
    fn check_action(&self, _ticket: &Ticket) -> Result<()> {
        Ok(())
    }
}

/// Checks an encoded `Q`. Gives it back with its `player` set to the seat.
pub(in crate::rpc) fn confine<Q: TicketRequest>(ticket: &Ticket, message: Bytes) -> Result<Bytes> {
    let mut request = Q::decode(message)?;
    if request.game_id() != ticket.game_id {
        return Err(CallError::beyond_ticket("game_id", format_args!("the ticket is for \"{}\"", ticket.game_id)));
    }
    request.check_action(ticket)?;
    if let (Some(player), Seat::Player(side)) = (request.player_field(), ticket.seat) {
        let own = number(Some(side));
        if *player != 0 && *player != own {
            return Err(CallError::beyond_ticket("player", format_args!("the ticket is for {}", ticket.seat.name())));
        }
        *player = own;
    }
    Ok(request.encode_to_vec().into())
}

fn require(ticket: &Ticket, field: &str, privilege: Privilege) -> Result<()> {
    if ticket.may.contains(&privilege) {
        return Ok(());
    }
    Err(CallError::beyond_ticket(field, format_args!("it needs a ticket with `{}` in `may`", privilege.name())))
}

fn check_offer(ticket: &Ticket, kind: OfferKind) -> Result<()> {
    match kind {
        OfferKind::Draw => Ok(()),
        OfferKind::Takeback => require(ticket, "kind", Privilege::Takeback),
        OfferKind::Unspecified => Err(CallError::beyond_ticket("kind", "a ticket allows only DRAW and TAKEBACK")),
    }
}

impl TicketRequest for proto::WatchRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }
}

impl TicketRequest for proto::StatusRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }
}

impl TicketRequest for proto::ExportPgnRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }
}

impl TicketRequest for proto::MoveRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }

    fn player_field(&mut self) -> Option<&mut i32> {
        Some(&mut self.player)
    }
}

impl TicketRequest for proto::CheckInRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }

    fn player_field(&mut self) -> Option<&mut i32> {
        Some(&mut self.player)
    }
}

impl TicketRequest for proto::OfferRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }

    fn player_field(&mut self) -> Option<&mut i32> {
        Some(&mut self.player)
    }

    fn check_action(&self, ticket: &Ticket) -> Result<()> {
        check_offer(ticket, self.kind())
    }
}

impl TicketRequest for proto::AnswerOfferRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }

    fn player_field(&mut self) -> Option<&mut i32> {
        Some(&mut self.player)
    }

    fn check_action(&self, ticket: &Ticket) -> Result<()> {
        check_offer(ticket, self.kind())
    }
}

impl TicketRequest for proto::EndRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }

    fn player_field(&mut self) -> Option<&mut i32> {
        // An abort is nobody's, so its `player` must stay unset.
        let is_plain_abort = self.reason() == EndReason::Abort && self.player == 0;
        // A claim of desertion names the opponent.
        let is_claim = self.reason() == EndReason::Desertion;
        (!is_plain_abort && !is_claim).then_some(&mut self.player)
    }

    fn check_action(&self, ticket: &Ticket) -> Result<()> {
        match self.reason() {
            EndReason::Resignation | EndReason::DrawClaim => Ok(()),
            EndReason::Abort => require(ticket, "reason", Privilege::Abort),
            EndReason::Desertion if self.player == number(ticket.seat.side().map(|side| !side)) => Ok(()),
            EndReason::Desertion => Err(CallError::beyond_ticket("player", "with DESERTION, it must be the opponent")),
            _ => Err(CallError::beyond_ticket(
                "reason",
                "a ticket allows only RESIGNATION, DRAW_CLAIM, DESERTION and ABORT",
            )),
        }
    }
}

impl TicketRequest for proto::AdjustClockRequest {
    fn game_id(&self) -> &str {
        &self.game_id
    }

    fn player_field(&mut self) -> Option<&mut i32> {
        Some(&mut self.player)
    }

    fn check_action(&self, ticket: &Ticket) -> Result<()> {
        match self.action() {
            ClockAction::Berserk => require(ticket, "action", Privilege::Berserk),
            _ => Err(CallError::beyond_ticket("action", "a ticket allows only BERSERK")),
        }
    }
}
