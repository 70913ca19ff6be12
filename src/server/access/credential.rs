//! Finds out who is calling, by a token or a ticket, and whether they may make the call.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use http::header::AUTHORIZATION;

use super::claims;
use super::reload::Reloaded;
use super::ticket_keys::{self, TicketKey, TicketKeys};
use super::tokens::{self, Token, Tokens};
use crate::limits::{Caller, SeatUsage, SpectatorPlace, Strangers, WatchPermit};
use crate::rpc::{CallError, Method, Result, Seat, Shape, Ticket, TicketSigner};
use crate::server::settings::Settings;
use crate::telemetry::Limit;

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
    _watch_permit: Option<WatchPermit>,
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
            strangers: Strangers::new(settings.max_watchers, settings.max_connections),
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
        let usage = self.strangers.seat(&ticket.game_id, ticket.seat.name());
        Ok(Credential::Ticket(Box::new(Holder { ticket, key, is_from_url, usage, _watch_permit: None })))
    }

    /// Whether the credential allows `method`, by the files and the time as they are now. A stream asks again before
    /// it sends anything, so that removing a token or a key ends it.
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

    /// Counts a call against the limits for strangers. A watch counts until its credential is dropped.
    pub(in crate::server) fn count_call(
        &self,
        credential: &mut Credential,
        method: &Method,
        place: &SpectatorPlace,
    ) -> std::result::Result<(), Limit> {
        let Credential::Ticket(holder) = credential else { return Ok(()) };
        let is_watch = method.shape == Shape::StreamsReplies;
        match holder.ticket.seat {
            Seat::Spectator if is_watch => holder._watch_permit = Some(self.strangers.open_spectators_watch(place)?),
            Seat::Spectator => holder.usage.count_spectators_call()?,
            Seat::Player(_) => {
                holder.usage.count_players_call()?;
                holder._watch_permit = is_watch.then(|| holder.usage.open_players_watch()).transpose()?;
            }
        }
        Ok(())
    }
}

impl Credential {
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

    /// `None` for a token, which does not expire.
    pub(in crate::server) fn time_left(&self) -> Option<Duration> {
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
