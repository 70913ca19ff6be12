//! What every call goes through: its token, the limits, its deadline, its meter, and a net for panics.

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
use super::deadline;
use super::meter::Meter;
use super::request::{PREFIX_BYTES, RequestBody};
use super::response::{self, ResponseBody, StreamLimits};
use super::routes::Routes;
use crate::rpc::{CallError, Method, Pool, Service, Shape};
use crate::server::access::Reloaded;
use crate::server::access::tokens::{Pass, Tokens};
use crate::telemetry::{Limit, Tracer};
use crate::text::printable;

/// A longer request is answered on the pool. One of this size can already be a batch of a thousand items.
const SHORT_REQUEST_BYTES: usize = 2 << 10;

pub(in crate::server) struct Pipeline {
    pub(in crate::server) routes: Routes,
    pub(in crate::server) tokens: Option<Arc<Reloaded<Tokens>>>,
    pub(in crate::server) pool: Pool,
    pub(in crate::server) tracer: Tracer,
    pub(in crate::server) stopping: CancellationToken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Admission {
    Admitted,
    OverLimit,
}

/// The pipeline, as one connection meets it.
pub(in crate::server) struct Peer {
    pub(in crate::server) pipeline: Arc<Pipeline>,
    pub(in crate::server) account: Arc<Account>,
    pub(in crate::server) admission: Admission,
}

enum Answer {
    Whole(Response<ResponseBody>),
    Stream(Response<Body>, Claim, Option<Pass>),
}

impl Peer {
    pub(in crate::server) async fn call(self: Arc<Self>, request: Request<Body>) -> Response<ResponseBody> {
        let Some(method) = Method::at(request.uri().path()) else {
            let message = format!("there is no method {}", printable(request.uri().path()));
            return Meter::of_unknown_method()
                .finish(response::refusal(CallError::of_protocol(Code::Unimplemented, message)));
        };
        let mut meter = Meter::begin(method, request.headers(), &self.pipeline.tracer);
        let deadline = deadline::read(request.headers(), meter.started());
        let answering = AssertUnwindSafe(self.answer(method, request, &mut meter, deadline)).catch_unwind();
        let answered = match deadline {
            None => answering.await,
            Some(deadline) => timeout_at(deadline, answering).await.unwrap_or_else(|_| Ok(Err(deadline::passed()))),
        };
        match answered.unwrap_or_else(|_| Err(CallError::panicked())) {
            Ok(Answer::Whole(response)) => meter.finish(response),
            Ok(Answer::Stream(response, claim, pass)) => {
                response::stream(response, claim, meter, StreamLimits::new(&self.pipeline.stopping, deadline, pass))
            }
            Err(error) => meter.finish(response::refusal(error)),
        }
    }

    async fn answer(
        &self,
        method: &'static Method,
        request: Request<Body>,
        meter: &mut Meter,
        deadline: Option<Instant>,
    ) -> Result<Answer, CallError> {
        if self.admission == Admission::OverLimit {
            return Err(CallError::overloaded(Limit::Connections));
        }
        let (mut head, body) = request.into_parts();
        let pass = self
            .pipeline
            .tokens
            .as_ref()
            .zip(method.scope)
            .map(|(tokens, scope)| Pass::read(tokens, scope, &head.headers));
        let pass = pass.transpose()?;
        if let Some(pass) = &pass {
            pass.check(|caller| meter.name_caller(caller))?;
        }
        if method.service == Service::Games {
            head.extensions.insert(meter.hand_over(method));
        }

        let mut claim = self.account.claim(method.is_open());
        claim.hold(0)?;
        if method.shape == Shape::StreamsBoth {
            let messages = Body::new(RequestBody::stream(body, claim, method.max_message_bytes()));
            let Ok(response) = self.pipeline.routes.call(method.service, Request::from_parts(head, messages)).await;
            return Ok(Answer::Stream(response, self.account.claim(method.is_open()), pass));
        }
        let (message, mut claim) = RequestBody::single(body, claim, method.max_message_bytes()).await?;
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(deadline::passed());
        }
        let is_short = message.len() <= SHORT_REQUEST_BYTES;
        let routed =
            self.pipeline.routes.call(method.service, Request::from_parts(head, Body::new(Full::new(message.clone()))));
        let answering = async move {
            method.check_lists(message.get(PREFIX_BYTES..).unwrap_or_default())?;
            let Ok(response) = routed.await;
            Ok(response)
        };
        match method.shape {
            Shape::Unary if is_short => whole(method, answering, claim).await,
            Shape::Unary => self.pipeline.pool.run(Box::pin(whole(method, answering, claim))).await,
            Shape::StreamsReplies | Shape::StreamsBoth => {
                let response = if is_short { answering.await } else { self.pipeline.pool.run(answering).await }?;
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
async fn whole(
    method: &Method,
    answering: impl Future<Output = Result<Response<Body>, CallError>>,
    mut claim: Claim,
) -> Result<Answer, CallError> {
    let (head, body) = answering.await?.into_parts();
    let (message, trailers) = response::drain(body).await;
    // A change that is made must be acknowledged, and its reply is small.
    if !method.changes_games() {
        claim.hold_reply(message.len())?;
    }
    Ok(Answer::Whole(Response::from_parts(head, ResponseBody::whole(message, trailers, claim))))
}
