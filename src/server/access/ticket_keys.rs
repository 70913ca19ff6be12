//! The keys that sign and verify tickets. No error repeats any part of a line, or of a ticket.

use std::path::PathBuf;
use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::Value;

use super::claims::{self, AUDIENCE};
use super::hmac_provider;
use super::reload::Reloaded;
use super::tokens::{check_name, words_of};
use crate::rpc::{CallError, Ticket};
use crate::tls::pem::{fault, read_text};

const FLAG: &str = "--ticket-keys-file";
/// HS256's own size. Anyone who has a ticket can try secrets against it, so a shorter one could be guessed.
const LEAST_SECRET_BYTES: usize = 32;

pub(super) struct TicketKey {
    name: String,
    signing: EncodingKey,
    verifying: DecodingKey,
}

pub(super) struct TicketKeys {
    /// The first one signs.
    keys: Vec<Arc<TicketKey>>,
    validation: Validation,
}

pub(super) fn load(file: PathBuf) -> Result<Arc<Reloaded<TicketKeys>>, String> {
    hmac_provider::install();
    Reloaded::start("ticket keys", vec![file.clone()], move || {
        parse(&read_text(FLAG, &file)?).map_err(|cause| fault(FLAG, &file, cause))
    })
}

fn parse(text: &str) -> Result<TicketKeys, String> {
    let mut keys: Vec<Arc<TicketKey>> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some(key) = parse_line(line).map_err(|cause| format!("line {number}: {cause}"))? else { continue };
        if keys.iter().any(|earlier| earlier.name == key.name) {
            return Err(format!("line {number}: an earlier line has the same name"));
        }
        keys.push(Arc::new(key));
    }
    let mut validation = Validation::new(Algorithm::HS256);
    // Some libraries choose among these by the length of the secret.
    validation.algorithms = vec![Algorithm::HS256, Algorithm::HS384, Algorithm::HS512];
    validation.set_audience(&[AUDIENCE]);
    validation.set_required_spec_claims(&["aud"]);
    // The library rounds times to seconds, which would be a leeway. `claims` reads them exactly.
    validation.validate_exp = false;
    Ok(TicketKeys { keys, validation })
}

fn parse_line(line: &str) -> Result<Option<TicketKey>, &'static str> {
    const TOO_SHORT: &str = "a secret is 32 bytes or more; make one with `openssl rand -hex 32`";
    let (name, secret) = match words_of(line, 1)[..] {
        [] => return Ok(None),
        [name, secret] => (name, secret.as_bytes()),
        _ => return Err("a line is NAME SECRET, with no space in either"),
    };
    check_name(name)?;
    if secret.len() < LEAST_SECRET_BYTES {
        return Err(TOO_SHORT);
    }
    Ok(Some(TicketKey {
        name: name.to_owned(),
        signing: EncodingKey::from_secret(secret).map_err(|_| TOO_SHORT)?,
        verifying: DecodingKey::from_secret(secret).map_err(|_| TOO_SHORT)?,
    }))
}

impl TicketKeys {
    pub(super) fn sign(&self, ticket: &Ticket) -> Result<String, CallError> {
        let key = self.keys.first().ok_or_else(CallError::no_ticket_key)?;
        let header = Header { kid: Some(key.name.clone()), ..Header::new(Algorithm::HS256) };
        jsonwebtoken::encode(&header, &claims::write(ticket), &key.signing).map_err(CallError::bug)
    }

    /// The ticket's claims, and the key that signed them.
    pub(super) fn verify(&self, ticket: &[u8]) -> Result<(Value, Arc<TicketKey>), CallError> {
        const NO_TICKET: &str = "it is neither a known token nor a ticket, which is a JWT in HS256, HS384 or HS512";
        let header = jsonwebtoken::decode_header(ticket).map_err(|_| CallError::bad_token(NO_TICKET))?;
        let key = self.keys.iter().find(|key| header.kid.as_ref() == Some(&key.name)).ok_or_else(unknown_key)?;
        let verified = jsonwebtoken::decode(ticket, &key.verifying, &self.validation).map_err(|error| {
            CallError::bad_token(match error.kind() {
                ErrorKind::InvalidSignature => "the ticket was not signed by the key that its `kid` names",
                ErrorKind::InvalidAudience | ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_) => {
                    "the ticket's claim `aud` is not chessrules, or a list with it"
                }
                _ => NO_TICKET,
            })
        })?;
        Ok((verified.claims, key.clone()))
    }

    /// Fails if `key`, which an earlier version of the file had, has been removed or changed.
    pub(super) fn check_key(&self, key: &TicketKey) -> Result<(), CallError> {
        let is_same =
            |kept: &Arc<TicketKey>| kept.name == key.name && kept.signing.as_bytes() == key.signing.as_bytes();
        if self.keys.iter().any(is_same) { Ok(()) } else { Err(unknown_key()) }
    }
}

fn unknown_key() -> CallError {
    CallError::bad_token("the ticket's `kid` names no key that this server has")
}
