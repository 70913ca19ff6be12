//! Finds out who is calling, by a token or a ticket, and whether they may make the call.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use http::header::AUTHORIZATION;
use tokio::time::sleep;

use super::claims;
use super::reload::Reloaded;
use super::ticket_keys::{self, TicketKey, TicketKeys};
use super::tokens::{self, Token, Tokens};
use crate::limits::{Caller, SeatUsage, SpectatorConnection, Strangers, WatchPlace, WatchPlaces};
use crate::rpc::{CallError, Method, Result, Seat, Ticket, TicketSigner};
use crate::server::settings::Settings;
use crate::telemetry::Limit;

const LONG_EXPIRED: Duration = Duration::from_hours(24);

/// The tokens and the ticket keys of a server that has any.
pub(in crate::server) struct Access {
    tokens: Arc<Reloaded<Tokens>>,
    ticket_keys: Option<Arc<Reloaded<TicketKeys>>>,
    strangers: Strangers,
}

/// What a call shows, and where.
pub(in crate::server) enum Bearer<'a> {
    InHeaders(&'a HeaderMap),
    /// Browsers and proxies keep URLs, so only a spectator's ticket is taken from one.
    InUrl(Vec<u8>),
}

/// A token or a ticket that has been found to be genuine.
pub(in crate::server) enum Credential {
    Token(Token),
    Ticket(Box<Holder>),
}

pub(in crate::server) struct Holder {
    ticket: Arc<Ticket>,
    key: Arc<TicketKey>,
    is_from_url: bool,
    usage: Arc<SeatUsage>,
}

impl Access {
    /// `None` if the server has no tokens file, and so lets everyone in.
    pub(in crate::server) fn load(settings: &Settings) -> std::result::Result<Option<Self>, String> {
        let Some(tokens_file) = settings.tokens_file.clone() else {
            return match settings.ticket_keys_file {
                Some(_) => Err("--ticket-keys-file needs --tokens-file; without it, nobody needs a ticket".to_owned()),
                None => Ok(None),
            };
        };
        Ok(Some(Self {
            tokens: tokens::load(tokens_file)?,
            ticket_keys: settings.ticket_keys_file.clone().map(ticket_keys::load).transpose()?,
            strangers: Strangers::default(),
        }))
    }

    pub(in crate::server) fn takes_tickets(&self) -> bool {
        self.ticket_keys.is_some()
    }

    pub(in crate::server) fn ticket_signer(&self) -> Option<TicketSigner> {
        let keys = self.ticket_keys.clone()?;
        Some(Arc::new(move |ticket| keys.current().sign(ticket)))
    }

    pub(in crate::server) fn authenticate(&self, bearer: &Bearer<'_>) -> Result<Credential> {
        match bearer {
            Bearer::InUrl(ticket) => self.verify_ticket(ticket, true),
            Bearer::InHeaders(headers) => {
                let text = bearer_text(headers)?;
                // Tokens come first, since nothing stops one from looking like a ticket.
                match self.tokens.current().find(text) {
                    Some(token) => Ok(Credential::Token(token)),
                    None if self.takes_tickets() => self.verify_ticket(text, false),
                    None => Err(tokens::unknown_token()),
                }
            }
        }
    }

    fn verify_ticket(&self, text: &[u8], is_from_url: bool) -> Result<Credential> {
        let keys = self.ticket_keys.as_ref().ok_or_else(|| CallError::bad_token("this server has no ticket keys"))?;
        let (claims, key) = keys.current().verify(text)?;
        let ticket = Arc::new(claims::read(&claims, wall_time())?);
        // A game's spectators are one crowd, whoever they are.
        let person = if ticket.seat == Seat::Spectator { "" } else { &ticket.subject };
        let usage = self.strangers.seat(&ticket.game_id, ticket.seat.name(), person);
        Ok(Credential::Ticket(Box::new(Holder { ticket, key, is_from_url, usage })))
    }

    /// Whether the credential allows `method`, by the files and the time as they are now.
    pub(in crate::server) fn authorize(&self, credential: &Credential, method: &Method) -> Result<()> {
        let holder = match credential {
            Credential::Token(token) => return self.tokens.current().check_scope(token, method.scope),
            Credential::Ticket(holder) => holder,
        };
        self.ticket_keys.iter().try_for_each(|keys| keys.current().check_key(&holder.key))?;
        if credential.time_left() == Some(Duration::ZERO) {
            return Err(CallError::ticket_expired());
        } else if holder.is_from_url && holder.ticket.seat != Seat::Spectator {
            return Err(CallError::beyond_ticket("ticket", "a player's ticket goes in a header, and never in a URL"));
        }
        method.check_holder(&holder.ticket)
    }

    /// Waits until the credential no longer allows `method`, and says why.
    pub(in crate::server) async fn until_revoked(&self, credential: &Credential, method: &Method) -> CallError {
        let mut tokens = self.tokens.reloads();
        let mut keys = self.ticket_keys.as_ref().map(|keys| keys.reloads());
        loop {
            if let Err(error) = self.authorize(credential, method) {
                return error;
            }
            match keys.as_mut().zip(credential.time_left()) {
                Some((keys, time_left)) => tokio::select! {
                    _ = keys.changed() => {}
                    () = sleep(time_left) => {}
                },
                None => _ = tokens.changed().await,
            }
        }
    }
}

impl Credential {
    /// Counts a call against its seat's rate, if it is a holder's. A spectator's watch is [paced](Self::pace_watch).
    pub(in crate::server) fn count_call(&self, method: &Method) -> std::result::Result<(), Limit> {
        let Self::Ticket(holder) = self else { return Ok(()) };
        match holder.ticket.seat {
            Seat::Spectator if method.follows_games() => Ok(()),
            Seat::Spectator => holder.usage.count_spectators_call(),
            Seat::Player(_) => holder.usage.count_players_call(),
        }
    }

    pub(in crate::server) fn take_watch_place(
        &self,
        places: &WatchPlaces,
        connection: &SpectatorConnection,
    ) -> std::result::Result<WatchPlace, Limit> {
        let Self::Ticket(holder) = self else { return places.for_token() };
        match holder.ticket.seat {
            Seat::Spectator => places.for_spectator(&holder.usage.caller, connection),
            Seat::Player(_) => places.for_player(&holder.usage),
        }
    }

    /// Waits for a spectator's turn to open a watch.
    pub(in crate::server) async fn pace_watch(&self) {
        if let Self::Ticket(holder) = self
            && holder.ticket.seat == Seat::Spectator
        {
            holder.usage.pace_spectators_watch().await;
        }
    }

    pub(in crate::server) fn caller(&self) -> &Caller {
        match self {
            Self::Token(token) => &token.caller,
            Self::Ticket(holder) => &holder.usage.caller,
        }
    }

    pub(in crate::server) fn ticket(&self) -> Option<&Arc<Ticket>> {
        match self {
            Self::Token(_) => None,
            Self::Ticket(holder) => Some(&holder.ticket),
        }
    }

    /// Whether it is a ticket that expired so long ago that its calls say nothing of a game's course.
    pub(in crate::server) fn is_long_expired(&self) -> bool {
        self.ticket().is_some_and(|ticket| wall_time().saturating_sub(ticket.expire_time) > LONG_EXPIRED)
    }

    /// `None` for a token, which does not expire.
    fn time_left(&self) -> Option<Duration> {
        self.ticket().map(|ticket| ticket.expire_time.saturating_sub(wall_time()))
    }
}

fn bearer_text(headers: &HeaderMap) -> Result<&[u8]> {
    let header = headers.get(AUTHORIZATION).and_then(|header| header.as_bytes().split_at_checked("Bearer ".len()));
    let (_, text) = (header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer ")))
        .ok_or_else(|| CallError::bad_token("this server needs the header `authorization: Bearer TOKEN`"))?;
    Ok(text.trim_ascii())
}

/// Tickets go by the wall clock, and not by the store's time, since a backend may have signed them by its own.
fn wall_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
