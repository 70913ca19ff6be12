//! A ticket as the claims of a JWT. No error repeats a claim's value.

use std::time::Duration;

use serde_json::{Value, json};

use crate::rpc::{CallError, MAX_DELAY, Privilege, Result, Seat, Ticket, is_game_id, is_subject};

pub(super) const AUDIENCE: &str = "chessrules";
/// A day more than `CreateTicket` gives, for a backend whose clock is ahead or whose year is a leap year.
const LONGEST_LIFE: Duration = Duration::from_hours(366 * 24);

pub(super) fn write(ticket: &Ticket) -> Value {
    let exp = ticket.expire_time.as_secs();
    let mut claims = json!({ "aud": AUDIENCE, "game": ticket.game_id, "seat": ticket.seat.name(), "exp": exp });
    if !ticket.subject.is_empty() {
        claims["sub"] = ticket.subject.as_str().into();
    }
    if !ticket.delay.is_zero() {
        claims["delay"] = ticket.delay.as_secs().into();
    }
    if !ticket.may.is_empty() {
        claims["may"] = ticket.may.iter().map(|privilege| privilege.name()).collect();
    }
    claims
}

/// Reads claims whose signature and audience have been verified. `now` is since 1970.
pub(super) fn read(claims: &Value, now: Duration) -> Result<Ticket> {
    let game_id = required(claims, "game", "a game's id", |game| game.as_str().filter(|id| is_game_id(id)))?;
    let seat = required(claims, "seat", "white, black or spectator", |name| {
        Seat::ALL.into_iter().find(|seat| name == seat.name())
    })?;
    let expire_time = required(claims, "exp", "a number of seconds since 1970", read_time)?;
    let not_before = optional(claims, "nbf", "a number of seconds since 1970", read_time)?.unwrap_or_default();
    let subject =
        optional(claims, "sub", "a number, or text of up to 256 bytes with no control character", read_subject)?;
    let delay = optional(claims, "delay", "whole seconds, up to 3600", read_delay)?.unwrap_or_default();
    let may = optional(claims, "may", "a list of abort, berserk and takeback", read_privileges)?.unwrap_or_default();

    if seat != Seat::Spectator && !delay.is_zero() {
        return Err(CallError::bad_token("only a spectator's ticket can have the claim `delay`"));
    } else if expire_time.saturating_sub(now) > LONGEST_LIFE {
        return Err(CallError::bad_token(
            "the ticket's `exp` is more than 366 days ahead; it must be in seconds since 1970, and not milliseconds",
        ));
    } else if now < not_before {
        return Err(CallError::bad_token("the ticket's `nbf` is still to come"));
    }
    Ok(Ticket { game_id: game_id.to_owned(), seat, subject: subject.unwrap_or_default(), delay, may, expire_time })
}

fn optional<'a, T>(
    claims: &'a Value,
    name: &str,
    form: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>> {
    let wrong = || CallError::bad_token(format_args!("the ticket's claim `{name}` is not {form}"));
    // Many libraries write `null` for a field that is not set.
    claims.get(name).filter(|value| !value.is_null()).map(|value| read(value).ok_or_else(wrong)).transpose()
}

fn required<'a, T>(claims: &'a Value, name: &str, form: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Result<T> {
    let missing = || CallError::bad_token(format_args!("the ticket lacks the claim `{name}`"));
    optional(claims, name, form, read)?.ok_or_else(missing)
}

/// A JWT's times may have a fraction.
fn read_time(seconds: &Value) -> Option<Duration> {
    Some(Duration::try_from_secs_f64(seconds.as_f64()?.max(0.0)).unwrap_or(Duration::MAX))
}

/// A user's id is often a number. One with a fraction, or too large to be exact, could be taken for another's.
fn read_subject(subject: &Value) -> Option<String> {
    match subject {
        Value::Number(number) => number.as_i128().map(|whole| whole.to_string()),
        text => text.as_str().filter(|text| is_subject(text)).map(str::to_owned),
    }
}

fn read_delay(seconds: &Value) -> Option<Duration> {
    let delay = Duration::try_from_secs_f64(seconds.as_f64()?).ok()?;
    (delay <= MAX_DELAY && delay.subsec_nanos() == 0).then_some(delay)
}

fn read_privileges(names: &Value) -> Option<Vec<Privilege>> {
    let named = |name: &Value| Privilege::ALL.into_iter().find(|privilege| name == privilege.name());
    names.as_array()?.iter().map(named).collect()
}
