//! `CreateTicket`.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use super::{CallLog, input};
use crate::engine::Color;
use crate::games::micros;
use crate::proto::{self, CreateTicketRequest, CreateTicketResponse};
use crate::rpc::input::known;
use crate::rpc::tickets::{MAX_DELAY, Privilege, Seat, Ticket, TicketSigner, is_subject};
use crate::rpc::times::{read_duration, timestamp};
use crate::rpc::{CallError, Result};

const DEFAULT_LIFETIME: Duration = Duration::from_hours(24);
const LIFETIMES: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(365 * 24);

pub(super) async fn create(
    signer: Option<TicketSigner>,
    log: CallLog,
    request: CreateTicketRequest,
) -> Result<CreateTicketResponse> {
    let work = async |_: &mut CallLog| {
        let sign = signer.ok_or_else(CallError::no_ticket_key)?;
        let ticket = read(&request)?;
        Ok(CreateTicketResponse { ticket: sign(&ticket)?, expire_time: Some(timestamp(micros(ticket.expire_time))) })
    };
    log.follow(&request.game_id, work).await
}

fn read(request: &CreateTicketRequest) -> Result<Ticket> {
    let game_id = input::game_id(&request.game_id)?.to_owned();
    let seat = match known("seat", request.seat)? {
        proto::Seat::Unspecified => return Err(CallError::invalid("seat", "give WHITE, BLACK or SPECTATOR")),
        proto::Seat::White => Seat::Player(Color::White),
        proto::Seat::Black => Seat::Player(Color::Black),
        proto::Seat::Spectator => Seat::Spectator,
    };
    if !is_subject(&request.subject) {
        return Err(CallError::invalid("subject", "give up to 256 bytes, with no control character"));
    }
    Ok(Ticket {
        game_id,
        seat,
        subject: request.subject.clone(),
        delay: delay(request, seat)?,
        may: privileges(request, seat)?,
        expire_time: expire_time(request)?,
    })
}

fn delay(request: &CreateTicketRequest, seat: Seat) -> Result<Duration> {
    let delay = read_duration("delay", request.delay)?.unwrap_or_default();
    if seat != Seat::Spectator && !delay.is_zero() {
        return Err(CallError::invalid("delay", "only a spectator's ticket takes one"));
    } else if delay > MAX_DELAY || delay.subsec_nanos() != 0 {
        return Err(CallError::invalid("delay", "give whole seconds, and at most an hour"));
    }
    Ok(delay)
}

fn privileges(request: &CreateTicketRequest, seat: Seat) -> Result<Vec<Privilege>> {
    if seat == Seat::Spectator && !request.may.is_empty() {
        return Err(CallError::invalid("may", "only a player's ticket takes it"));
    }
    let mut may = Vec::new();
    for (place, number) in request.may.iter().enumerate() {
        let field = format!("may[{place}]");
        let privilege = match known(&field, *number)? {
            proto::Privilege::Unspecified => return Err(CallError::invalid(field, "it is unspecified")),
            proto::Privilege::Abort => Privilege::Abort,
            proto::Privilege::Berserk => Privilege::Berserk,
            proto::Privilege::Takeback => Privilege::Takeback,
        };
        if !may.contains(&privilege) {
            may.push(privilege);
        }
    }
    Ok(may)
}

/// Some JWT libraries read only whole seconds. The time is rounded up, so that a ticket lasts for all of its lifetime.
fn expire_time(request: &CreateTicketRequest) -> Result<Duration> {
    let lifetime = read_duration("lifetime", request.lifetime)?.unwrap_or(DEFAULT_LIFETIME);
    if !LIFETIMES.contains(&lifetime) {
        return Err(CallError::invalid("lifetime", "give from a second to 365 days"));
    }
    let exact = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + lifetime;
    Ok(Duration::from_secs(exact.as_secs() + u64::from(exact.subsec_nanos() > 0)))
}
