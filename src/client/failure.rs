//! Why a command could not run, and the exit status that says so.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use tonic::{Code, Status};

use crate::text::printable;

const REFUSED: u8 = 1;
const BAD_INPUT: u8 = 2;
const SERVER_FAULT: u8 = 3;
/// The exit status that a shell shows for a program whose output pipe has been closed.
const BROKEN_PIPE: u8 = 141;

pub(super) enum Failure {
    /// The server understood a change or a cursor, and said no.
    Refused {
        reason: String,
        message: String,
    },
    Input(String),
    /// The token or the ticket does not allow the call. Trying again will not help.
    Denied(String),
    Unreachable(String),
    /// The server was reached, but the TLS handshake with it failed.
    Tls(String),
    Server(String),
    Output(io::Error),
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

/// What went wrong with a call, in the words of the server or else of the connection.
pub(super) fn cause(status: &Status) -> String {
    status.source().map_or_else(|| status.message().to_owned(), root_cause)
}

/// `io::Error` hides the error that it wraps from `source`.
fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.find_map(|cause| cause.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref())
}

/// The reason that the server gave, such as `GAME_NOT_FOUND`.
pub(super) fn reason(status: &Status) -> Option<&str> {
    status.metadata().get("chess-reason")?.to_str().ok()
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        // Every answer of a chess-server has a reason.
        let Some(reason) = reason(&status) else {
            if let Some(error) = tls_error(&status) {
                return Self::Tls(error.to_string());
            }
            return Self::Unreachable(cause(&status));
        };
        let refused = || Self::Refused { reason: reason.to_owned(), message: status.message().to_owned() };
        let sentence = format!("{reason}: {}", status.message());
        match (status.code(), reason) {
            (Code::FailedPrecondition | Code::Aborted, _) | (_, "MALFORMED" | "OFF_BOARD") => refused(),
            (Code::InvalidArgument | Code::NotFound | Code::AlreadyExists, _) | (_, "MESSAGE_TOO_LARGE") => {
                Self::Input(sentence)
            }
            (Code::PermissionDenied, _) | (_, "TICKET_EXPIRED") => Self::Denied(sentence),
            (Code::Unauthenticated, _) => Self::Denied(format!("{sentence}; give one with --token or CHESS_TOKEN")),
            _ => Self::Server(sentence),
        }
    }
}

impl Failure {
    /// Says which server could not be reached, and what to do about it.
    pub(super) fn at(self, url: Option<&str>) -> Self {
        Self::Server(match (&self, url) {
            (Self::Unreachable(cause), Some(url)) => format!(
                "no answer from a chess-server at {url} ({cause}). Start one with `chess-server` or \
                 `cargo run --release`, check --server and the --tls flags, or add --local to do without"
            ),
            (Self::Tls(cause), Some(url)) => format!(
                "TLS with the server at {url} failed ({cause}). --tls-ca must hold its certificate or that of its CA, \
                 and --server must use a name that the certificate has"
            ),
            _ => return self,
        })
    }

    pub(super) fn report(&self) -> ExitCode {
        let (status, sentence) = match self {
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return BROKEN_PIPE.into(),
            Self::Output(error) => (BAD_INPUT, format!("cannot write the output: {error}")),
            Self::Refused { reason, message } => (REFUSED, format!("{reason}: {message}")),
            Self::Input(sentence) => (BAD_INPUT, sentence.clone()),
            Self::Unreachable(sentence) | Self::Tls(sentence) | Self::Server(sentence) | Self::Denied(sentence) => {
                (SERVER_FAULT, sentence.clone())
            }
        };
        let _ = writeln!(io::stderr(), "chess-client: {}", printable(&sentence));
        status.into()
    }
}
