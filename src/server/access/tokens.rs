//! Named callers and their scopes. No error repeats any part of a line, which might be a token.

use std::path::PathBuf;
use std::sync::Arc;

use subtle::ConstantTimeEq;

use super::reload::Reloaded;
use crate::limits::Caller;
use crate::rpc::{CallError, Scope};
use crate::text::{is_blank, printable};
use crate::tls::pem::{fault, read_text};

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

pub(super) struct Tokens(Vec<TokenLine>);

pub(super) fn load(file: PathBuf) -> Result<Arc<Reloaded<Tokens>>, String> {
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
    let words = words_of(line, 2);
    let (name, scopes, token) = match words.as_slice() {
        [] => return Ok(None),
        [name, scopes @ .., token] if !scopes.is_empty() && Scope::parse_list(token).is_none() => {
            (*name, scopes.join(" "), token)
        }
        _ => return Err(FORM),
    };
    let scopes = Scope::parse_list(&scopes)
        .ok_or("a line is NAME SCOPES TOKEN, with SCOPES a comma list of rules, read, write, admin, tickets")?;
    check_name(name)?;
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("a token is ASCII letters, digits and marks, which a header can carry");
    }
    Ok(Some(TokenLine { caller: Caller::named(name), scopes, digest: digest(token.as_bytes()) }))
}

/// A line's words, up to a comment. The word at `secret_place` is never taken for one, since a secret may start with #.
pub(super) fn words_of(line: &str, secret_place: usize) -> Vec<&str> {
    let words = line.split(is_blank).filter(|word| !word.is_empty()).enumerate();
    words.take_while(|(place, word)| *place == secret_place || !word.starts_with('#')).map(|(_, word)| word).collect()
}

pub(super) fn check_name(name: &str) -> Result<(), &'static str> {
    if name.len() > MAX_NAME_BYTES || printable(name) != name {
        return Err("a name is up to 128 bytes, with no control characters");
    }
    Ok(())
}

/// A token that the file had when its call began.
pub(in crate::server) struct Token {
    pub(super) caller: Caller,
    digest: Digest,
}

impl Tokens {
    pub(super) fn find(&self, text: &[u8]) -> Option<Token> {
        let line = self.line_of(&digest(text))?;
        Some(Token { caller: line.caller.clone(), digest: line.digest })
    }

    pub(super) fn check_scope(&self, token: &Token, needed: Option<Scope>) -> Result<(), CallError> {
        let line = self.line_of(&token.digest).ok_or_else(unknown_token)?;
        match needed {
            Some(scope) if !line.scopes.contains(&scope) => Err(CallError::missing_scope(scope.name())),
            _ => Ok(()),
        }
    }

    /// Every line is compared, so that the time taken does not tell which one matched.
    fn line_of(&self, digest: &Digest) -> Option<&TokenLine> {
        let mut found = None;
        for line in &self.0 {
            if line.digest.ct_eq(digest).into() {
                found = Some(line);
            }
        }
        found
    }
}

pub(super) fn unknown_token() -> CallError {
    CallError::bad_token("the token is not known")
}
