//! Named callers and their scopes. No error repeats any part of a line, which might be a token.

use std::path::PathBuf;
use std::sync::Arc;

use http::HeaderMap;
use http::header::AUTHORIZATION;
use subtle::ConstantTimeEq;

use super::reload::Reloaded;
use crate::limits::Caller;
use crate::pem::{fault, read_text};
use crate::rpc::{CallError, Scope};
use crate::text::{is_blank, printable};

const FLAG: &str = "--tokens-file";
const MAX_NAME_BYTES: usize = 128;

/// Digests all have one length, so comparing them shows nothing of a token's.
type Digest = [u64; 4];

fn digest(token: &[u8]) -> Digest {
    let hash = ring::digest::digest(&ring::digest::SHA256, token);
    let (words, _) = hash.as_ref().as_chunks();
    std::array::from_fn(|place| words.get(place).copied().map_or(0, u64::from_le_bytes))
}

struct TokenLine {
    caller: Caller,
    scopes: Vec<Scope>,
    digest: Digest,
}

pub(in crate::server) struct Tokens(Vec<TokenLine>);

pub(in crate::server) fn load(file: PathBuf) -> Result<Arc<Reloaded<Tokens>>, String> {
    Reloaded::start("tokens", vec![file.clone()], move || {
        parse(&read_text(FLAG, &file)?).map_err(|cause| fault(FLAG, &file, cause))
    })
}

fn parse(text: &str) -> Result<Tokens, String> {
    let mut entries: Vec<TokenLine> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some(mut entry) = parse_line(line).map_err(|cause| format!("line {number}: {cause}"))? else { continue };
        if entries.iter().any(|earlier| earlier.digest == entry.digest) {
            return Err(format!("line {number}: an earlier line has the same token"));
        }
        // Two tokens of one name are one caller, with one share.
        if let Some(earlier) = entries.iter().find(|earlier| earlier.caller.name() == entry.caller.name()) {
            entry.caller = earlier.caller.clone();
        }
        entries.push(entry);
    }
    Ok(Tokens(entries))
}

fn parse_line(line: &str) -> Result<Option<TokenLine>, &'static str> {
    const FORM: &str = "a line is NAME SCOPES TOKEN";
    let words = line.split(is_blank).filter(|word| !word.is_empty()).enumerate();
    // A token may start with #.
    let words: Vec<&str> =
        words.take_while(|(place, word)| *place == 2 || !word.starts_with('#')).map(|(_, word)| word).collect();
    let (name, scopes, token) = match words.as_slice() {
        [] => return Ok(None),
        [name, scopes @ .., token] if !scopes.is_empty() && Scope::parse_list(token).is_none() => {
            (*name, scopes.join(" "), token)
        }
        _ => return Err(FORM),
    };
    let scopes = Scope::parse_list(&scopes)
        .ok_or("a line is NAME SCOPES TOKEN, with SCOPES a comma list of rules, read, write, admin")?;
    if name.len() > MAX_NAME_BYTES || printable(name) != name {
        return Err("a name is up to 128 bytes, with no control characters");
    } else if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("a token is ASCII letters, digits and marks, which a header can carry");
    }
    Ok(Some(TokenLine { caller: Caller::named(name), scopes, digest: digest(token.as_bytes()) }))
}

/// The token that a call has shown, and the scope that the call needs.
pub(in crate::server) struct Credential {
    tokens: Arc<Reloaded<Tokens>>,
    scope: Scope,
    digest: Digest,
}

/// What the tokens file says of a credential.
pub(in crate::server) struct Grant {
    pub(in crate::server) caller: Caller,
    missing_scope: Option<Scope>,
}

impl Credential {
    pub(in crate::server) fn read(
        tokens: &Arc<Reloaded<Tokens>>,
        scope: Scope,
        headers: &HeaderMap,
    ) -> Result<Self, CallError> {
        let header = headers.get(AUTHORIZATION).and_then(|header| header.as_bytes().split_at_checked("Bearer ".len()));
        let (_, token) = (header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer ")))
            .ok_or_else(|| CallError::bad_token("this server needs the header `authorization: Bearer TOKEN`"))?;
        Ok(Self { tokens: tokens.clone(), scope, digest: digest(token.trim_ascii()) })
    }

    /// Finds the token in the file as it is now.
    pub(in crate::server) fn look_up(&self) -> Result<Grant, CallError> {
        let tokens = self.tokens.current();
        // Every line is compared, so that the time taken does not tell which one matched.
        let mut found = None;
        for line in &tokens.0 {
            if line.digest.ct_eq(&self.digest).into() {
                found = Some(line);
            }
        }
        let line = found.ok_or_else(|| CallError::bad_token("the token is not known"))?;
        let missing_scope = (!line.scopes.contains(&self.scope)).then_some(self.scope);
        Ok(Grant { caller: line.caller.clone(), missing_scope })
    }
}

impl Grant {
    pub(in crate::server) fn check_scope(&self) -> Result<(), CallError> {
        self.missing_scope.map_or(Ok(()), |scope| Err(CallError::missing_scope(scope.name())))
    }
}
