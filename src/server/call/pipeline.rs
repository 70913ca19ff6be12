//! What every call goes through: its token, the limits, its deadline, its meter, and a net for panics.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, poll_immediate};
use http::request::Parts;
use http::{HeaderMap, Request, Response, Uri};
use http_body_util::Full;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use tonic::Code;
use tonic::body::Body;

use super::meter::Meter;
use super::request::{RequestBody, Requests};
use super::response::{self, ResponseBody, StreamLimits, Whole};
use super::routes::{Answering, Routes};
use super::translator::{SHORT_REQUEST_BYTES, Translator};
use super::wire::Wire;
use super::{deadline, dress, frames, query};
use crate::limits::{Account, Caller, Purpose, Reservation, ThreadPool};
use crate::rpc::{CallError, Cost, Method, Service, Shape, Upload, direct_handler};
use crate::server::access::Reloaded;
use crate::server::access::tokens::{Pass, Tokens};
use crate::telemetry::{Limit, Tracer};
use crate::text::printable;

const SMALL_REPLY_BYTES: usize = 240;

pub(in crate::server) struct Pipeline {
    pub(in crate::server) routes: Routes,
    pub(in crate::server) tokens: Option<Arc<Reloaded<Tokens>>>,
    pub(in crate::server) pool: ThreadPool,
    pub(in crate::server) tracer: Tracer,
    pub(in crate::server) stopping: CancellationToken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::server) enum Admission {
    Admitted,
    /// Past `--max-connections`. Health is still answered, or a busy server would be taken for a dead one.
    OverLimit,
    /// On `--health-listen`.
    HealthOnly,
}

/// The pipeline, as one connection meets it.
pub(in crate::server) struct Peer {
    pub(in crate::server) pipeline: Arc<Pipeline>,
    pub(in crate::server) account: Arc<Account>,
    pub(in crate::server) admission: Admission,
    /// Stands for whoever calls without a token.
    pub(in crate::server) caller: Caller,
}

enum Answer {
    Whole(Whole),
    Stream(Response<Body>, Reservation, Option<Pass>),
}

impl Peer {
    pub(in crate::server) async fn call(self: Arc<Self>, request: Request<Body>, wire: Wire) -> Response<ResponseBody> {
        let is_served = |method: &&Method| self.admission != Admission::HealthOnly || method.service == Service::Health;
        let Some(method) = wire.method(request.uri().path()).filter(is_served) else {
            let message = format!("there is no method {}", printable(request.uri().path()));
            let refusal = response::refusal(CallError::of_protocol(Code::Unimplemented, message));
            return dress::not_found(wire, Meter::of_unknown_method().finish(refusal));
        };
        let mut meter = Meter::begin(method, request.headers(), &self.pipeline.tracer);
        let deadline = deadline::read(wire, request.headers(), meter.started());
        let answered = {
            // Pinned at once, because each wrapper would copy this large future.
            let answering = pin!(self.answer(method, wire, request, &mut meter, deadline));
            let answering = AssertUnwindSafe(answering).catch_unwind();
            match deadline {
                None => answering.await,
                Some(deadline) => timeout_at(deadline, answering).await.unwrap_or_else(|_| Ok(Err(deadline::passed()))),
            }
        };
        let response = match answered.unwrap_or_else(|_| Err(CallError::panicked())) {
            Ok(Answer::Whole(whole)) => meter.finish(whole.into()),
            Ok(Answer::Stream(response, claim, pass)) => response::stream(
                response,
                wire,
                claim,
                meter,
                StreamLimits::new(&self.pipeline.stopping, deadline, pass),
            ),
            Err(error) => meter.finish(response::refusal(error)),
        };
        dress::for_wire(wire, response)
    }

    async fn answer(
        &self,
        method: &'static Method,
        wire: Wire,
        request: Request<Body>,
        meter: &mut Meter,
        deadline: Option<Instant>,
    ) -> Result<Answer, CallError> {
        if self.admission == Admission::OverLimit && method.service != Service::Health {
            return Err(Limit::Connections.into());
        }
        let (mut head, body) = request.into_parts();
        let pass = self.pipeline.check_token(method, &head.headers, meter)?;
        let caller = meter.caller().unwrap_or(&self.caller).clone();
        let mut claim = self.account.reserve(caller.clone(), purpose_of(method));
        claim.grow_to(0)?;
        let (translator, pool) = (Translator::negotiate(method, wire, &mut head.headers)?, &self.pipeline.pool);
        if method.shape == Shape::StreamsBoth {
            let requests = Requests::new(body, claim, translator, pool.clone(), caller.clone());
            let response = Box::pin(self.pipeline.route_stream(method, head, requests, caller.clone())).await;
            let response = translator.write_stream(response, pool, &caller);
            return Ok(Answer::Stream(response, self.account.reserve(caller, Purpose::Reply), pass));
        }

        let (mut message, mut claim) = match wire.is_get() {
            true => (query::request(wire, method, &head)?, claim),
            false => RequestBody::single(body, claim, translator, pool, &caller).await?,
        };
        claim.grow_to(message.len())?;
        if let Some(path) = wire.page_path() {
            head.uri = Uri::from_static(path);
        }
        if !translator.reads_as_it_is(&message) {
            (message, claim) = Box::pin(translator.read(message, claim, pool, &caller)).await?;
        }
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(deadline::passed());
        }
        let is_long = message.len() > SHORT_REQUEST_BYTES;
        if let Some(handle) = direct_handler(method).filter(|_| !is_long) {
            check_lists(method, &message)?;
            let mut reply = frames::open(frames::PLAIN, SMALL_REPLY_BYTES);
            handle(frames::message(&message), &mut reply)?;
            let whole = charged(method, Whole::success(frames::close(reply), claim))?;
            return translated(whole, translator, pool, &caller).await;
        }
        if method.service == Service::Games {
            head.extensions.insert(meter.hand_over(method, caller.clone(), is_long));
        } else if method.cost == Cost::Search {
            head.extensions.insert(caller.clone());
        }
        let response = if is_long {
            let answering = Box::pin(self.pipeline.route_long(method, head, message));
            if method.cost == Cost::BySize && method.shape == Shape::Unary {
                let work = Box::pin(async move { whole(method, answering.await?, claim).await });
                return translated(pool.run(&caller, work).await??, translator, pool, &caller).await;
            }
            self.pipeline.decode_on_pool(&caller, answering).await??
        } else {
            check_lists(method, &message)?;
            let Ok(response) = self.pipeline.route(method, head, message).await;
            response
        };
        if method.shape == Shape::Unary {
            return translated(whole(method, response, claim).await?, translator, pool, &caller).await;
        }
        // Watchers have a limit of their own.
        if method.service == Service::Games {
            claim.release();
        }
        Ok(Answer::Stream(translator.write_stream(response, pool, &caller), claim, pass))
    }
}

fn check_lists(method: &Method, message: &[u8]) -> Result<(), CallError> {
    method.check_lists(frames::message(message))
}

fn purpose_of(method: &Method) -> Purpose {
    match method.shape {
        _ if method.is_open() => Purpose::Probe,
        Shape::StreamsBoth => Purpose::Upload,
        _ => Purpose::Request,
    }
}

impl Pipeline {
    fn check_token(&self, method: &Method, headers: &HeaderMap, meter: &mut Meter) -> Result<Option<Pass>, CallError> {
        let Some((tokens, scope)) = self.tokens.as_ref().zip(method.scope) else { return Ok(None) };
        let pass = Pass::read(tokens, scope, headers)?;
        pass.check(|caller| meter.name_caller(caller))?;
        Ok(Some(pass))
    }

    fn route(&self, method: &Method, head: Parts, message: Bytes) -> Answering {
        self.routes.call(method.service, Request::from_parts(head, Body::new(Full::new(message))))
    }

    /// Even counting its lists is work for the pool.
    fn route_long(
        &self,
        method: &'static Method,
        head: Parts,
        message: Bytes,
    ) -> impl Future<Output = Result<Response<Body>, CallError>> + use<> {
        let routed = self.route(method, head, message.clone());
        async move {
            check_lists(method, &message)?;
            drop(message);
            let Ok(response) = routed.await;
            Ok(response)
        }
    }

    async fn route_stream(
        &self,
        method: &Method,
        mut head: Parts,
        requests: Requests,
        caller: Caller,
    ) -> Response<Body> {
        let body = if method.is_open() {
            requests.into_body()
        } else {
            head.extensions.insert(Upload::new(caller, requests));
            Body::empty()
        };
        let Ok(response) = self.routes.call(method.service, Request::from_parts(head, body)).await;
        response
    }

    /// tonic decodes a request when its call is first polled. The rest of the call waits for the store, and must not
    /// keep a turn on the pool meanwhile.
    async fn decode_on_pool<T: Send + 'static>(
        &self,
        caller: &Caller,
        mut call: BoxFuture<'static, T>,
    ) -> Result<T, CallError> {
        let first_poll = async move { (poll_immediate(&mut call).await, call) };
        Ok(match self.pool.run(caller, first_poll).await? {
            (Some(done), _) => done,
            (None, call) => call.await,
        })
    }
}

/// Also encodes the reply, which tonic would leave to the connection's thread.
async fn whole(method: &Method, response: Response<Body>, claim: Reservation) -> Result<Whole, CallError> {
    let (head, body) = response.into_parts();
    let (message, trailers) = response::drain(body).await;
    charged(method, Whole { head, message, trailers, claim })
}

fn charged(method: &Method, mut whole: Whole) -> Result<Whole, CallError> {
    // A change that is made must be acknowledged, and its reply is small.
    if !method.changes_games() {
        whole.claim.switch_to_reply(whole.message.len())?;
    }
    Ok(whole)
}

async fn translated(
    mut whole: Whole,
    translator: Translator,
    pool: &ThreadPool,
    caller: &Caller,
) -> Result<Answer, CallError> {
    if translator.writes_as_it_is() {
        return Ok(Answer::Whole(whole));
    }
    let (message, is_compressed) = Box::pin(translator.write(std::mem::take(&mut whole.message), pool, caller)).await?;
    if is_compressed {
        translator.announce_gzip(&mut whole.head.headers);
    }
    charged(translator.method, Whole { message, ..whole }).map(Answer::Whole)
}
