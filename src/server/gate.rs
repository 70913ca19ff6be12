//! What every call goes through: its token, the limits, its deadline, its record, and a net for panics.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use http::{Request, Response};
use http_body_util::Full;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tonic::Code;
use tonic::body::Body;

use super::budget::{Account, Claim};
use super::connection::Admission;
use super::deadline;
use super::intake::Intake;
use super::methods::{Method, Service, Shape};
use super::reload::Reloaded;
use super::reply::{self, Reply, StreamLimits};
use super::routes::{Answering, Routes};
use super::telemetry::{Record, Tracer};
use super::tokens::{Pass, Tokens};
use crate::metrics::Limit;
use crate::rpc::{Fault, Pool};
use crate::text::printable;

/// A longer request is answered on the pool. One of this size can already be a batch of a thousand items.
const SHORT_REQUEST_BYTES: usize = 2 << 10;

pub(super) struct Gate {
    pub(super) routes: Routes,
    pub(super) tokens: Option<Arc<Reloaded<Tokens>>>,
    pub(super) pool: Pool,
    pub(super) tracer: Tracer,
    pub(super) stopping: CancellationToken,
}

/// The gate, as one connection meets it.
pub(super) struct Peer {
    pub(super) gate: Arc<Gate>,
    pub(super) account: Arc<Account>,
    pub(super) admission: Admission,
}

enum Answer {
    Whole(Response<Reply>),
    Stream(Response<Body>, Claim, Option<Pass>),
}

impl Peer {
    pub(super) async fn call(self: Arc<Self>, request: Request<Body>) -> Response<Reply> {
        let Some(method) = Method::at(request.uri().path()) else {
            let message = format!("there is no method {}", printable(request.uri().path()));
            return Record::of_unknown_method()
                .finish(reply::refusal(Fault::of_protocol(Code::Unimplemented, message)));
        };
        let mut record = Record::begin(method, request.headers(), &self.gate.tracer);
        let deadline = deadline::read(request.headers(), record.started());
        let answering = AssertUnwindSafe(self.answer(method, request, &mut record, deadline)).catch_unwind();
        let answered = match deadline {
            None => answering.await,
            Some(deadline) => timeout_at(deadline, answering).await.unwrap_or_else(|_| Ok(Err(deadline::passed()))),
        };
        match answered.unwrap_or_else(|_| Err(Fault::panicked())) {
            Ok(Answer::Whole(response)) => record.finish(response),
            Ok(Answer::Stream(response, claim, pass)) => {
                reply::stream(response, claim, record, StreamLimits::new(&self.gate.stopping, deadline, pass))
            }
            Err(fault) => record.finish(reply::refusal(fault)),
        }
    }

    async fn answer(
        &self,
        method: &'static Method,
        request: Request<Body>,
        record: &mut Record,
        deadline: Option<Instant>,
    ) -> Result<Answer, Fault> {
        if self.admission == Admission::OverLimit {
            return Err(Fault::overloaded(Limit::Connections));
        }
        let (mut head, body) = request.into_parts();
        let pass =
            self.gate.tokens.as_ref().zip(method.scope).map(|(tokens, scope)| Pass::read(tokens, scope, &head.headers));
        let pass = pass.transpose()?;
        if let Some(pass) = &pass {
            pass.check(|caller| record.name_caller(caller))?;
        }
        if method.service == Service::Games {
            head.extensions.insert(record.hand_over(method));
        }

        let mut claim = self.account.claim(method.is_open());
        claim.hold(0)?;
        if method.shape == Shape::StreamsBoth {
            let messages = Body::new(Intake::stream(body, claim, method.max_message_bytes()));
            let Ok(response) = self.gate.routes.call(method.service, Request::from_parts(head, messages)).await;
            return Ok(Answer::Stream(response, self.account.claim(method.is_open()), pass));
        }
        let (message, mut claim) = Intake::single(body, claim, method.max_message_bytes()).await?;
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(deadline::passed());
        }
        let is_short = message.len() <= SHORT_REQUEST_BYTES;
        let answering = self.gate.routes.call(method.service, Request::from_parts(head, Body::new(Full::new(message))));
        match method.shape {
            Shape::Unary if is_short => whole(method, answering, claim).await,
            Shape::Unary => self.gate.pool.run(Box::pin(whole(method, answering, claim))).await,
            Shape::StreamsReplies | Shape::StreamsBoth => {
                let answering = async { answering.await.map_err(|never| match never {}) };
                let response = if is_short { answering.await } else { self.gate.pool.run(answering).await }?;
                // Watchers have a limit of their own.
                if method.service == Service::Games {
                    claim.release();
                }
                Ok(Answer::Stream(response, claim, pass))
            }
        }
    }
}

/// Also encodes the reply, which tonic would leave to the connection's thread.
async fn whole(method: &Method, answering: Answering, mut claim: Claim) -> Result<Answer, Fault> {
    let Ok(response) = answering.await;
    let (head, body) = response.into_parts();
    let (message, trailers) = reply::drain(body).await;
    // A change that is made must be acknowledged, and its reply is small.
    if !method.changes_games() {
        claim.hold_reply(message.len())?;
    }
    Ok(Answer::Whole(Response::from_parts(head, Reply::whole(message, trailers, claim))))
}
