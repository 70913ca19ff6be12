//! Turns a call's messages into plain protobuf on their way in, and back on their way out.

use bytes::Bytes;
use futures_util::stream;
use http::{HeaderMap, HeaderValue};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use prost::Message;
use tonic::body::Body;
use tonic::{Code, Status};
use tonic_health::pb::HealthCheckResponse;

use super::frames::{self, COMPRESSED, PLAIN, PREFIX_BYTES};
use super::gzip;
use super::wire::{Protocol, Wire};
use crate::limits::{Caller, Reservation, ThreadPool};
use crate::proto::{RenderBoardResponse, WatchResponse};
use crate::rpc::{CallError, Method, Shape};

/// A longer request is work for the pool. One of this size can already be a batch of a thousand items.
pub(super) const SHORT_REQUEST_BYTES: usize = 2 << 10;
/// A longer reply is translated on the pool.
const SHORT_REPLY_BYTES: usize = 4 << 10;
/// A shorter reply fits a packet as it is.
const LEAST_BYTES_TO_GZIP: usize = 1 << 10;

type Result<T> = std::result::Result<T, CallError>;

#[derive(Clone, Copy)]
pub(super) struct Translator {
    pub(super) method: &'static Method,
    pub(super) wire: Wire,
    /// Whether requests may be compressed.
    pub(super) reads_gzip: bool,
    writes_gzip: bool,
}

impl Translator {
    /// Takes the encoding out of `headers`, since tonic sees only plain messages.
    #[inline]
    pub(super) fn negotiate(method: &'static Method, wire: Wire, headers: &mut HeaderMap) -> Result<Self> {
        let is_gzip = match headers.remove(wire.encoding_header()).filter(|_| !wire.is_get()) {
            Some(name) if name.as_bytes().eq_ignore_ascii_case(b"gzip") => true,
            Some(name) if !name.as_bytes().eq_ignore_ascii_case(b"identity") => {
                return Err(CallError::unknown_encoding(
                    wire.encoding_header(),
                    &String::from_utf8_lossy(name.as_bytes()),
                ));
            }
            _ => false,
        };
        // gRPC clients accept gzip whether or not it would pay. Each event of a watch should leave at once.
        let may_pay = (is_gzip || wire.protocol != Protocol::Grpc) && method.shape != Shape::StreamsReplies;
        let is_accepted = |name| if headers.contains_key(&name) { gzip::is_accepted(headers, &name) } else { is_gzip };
        Ok(Self {
            method,
            wire,
            reads_gzip: is_gzip || wire.is_get(),
            writes_gzip: may_pay && is_accepted(wire.accept_header()),
        })
    }

    pub(super) fn reads_as_it_is(self, frame: &[u8]) -> bool {
        !self.wire.is_json && frame.first() == Some(&PLAIN)
    }

    pub(super) fn writes_as_it_is(self) -> bool {
        self.wire.has_frames() && !self.wire.is_json && !self.writes_gzip
    }

    /// The claim comes back, raised to what was inflated.
    pub(super) async fn read(
        self,
        frame: Bytes,
        mut claim: Reservation,
        pool: &ThreadPool,
        caller: &Caller,
    ) -> Result<(Bytes, Reservation)> {
        let is_compressed = match frame.first() {
            Some(&PLAIN) => false,
            Some(&COMPRESSED) if self.reads_gzip => true,
            _ => {
                return Err(CallError::of_protocol(
                    Code::Internal,
                    "the message is compressed, and no header says how",
                ));
            }
        };
        if !is_compressed && frame.len() <= SHORT_REQUEST_BYTES {
            return Ok((self.to_binary(frame)?, claim));
        }
        let work = async move {
            let (mut frame, most) = (frame, self.method.max_message_bytes());
            if is_compressed {
                frame = frames::close(
                    gzip::inflate(frames::message(&frame), frames::open(PLAIN, 0), most, &mut claim).await?,
                );
            }
            Ok((self.to_binary(frame)?, claim))
        };
        pool.run(caller, Box::pin(work)).await?
    }

    fn to_binary(self, frame: Bytes) -> Result<Bytes> {
        if !self.wire.is_json {
            return Ok(frame);
        }
        let mut binary = frames::open(PLAIN, frame.len());
        self.method.json()?.read_request(frames::message(&frame), &mut binary)?;
        Ok(frames::close(binary))
    }

    /// `replies` are whole frames. It also says whether it has compressed any.
    pub(super) async fn write(self, replies: Bytes, pool: &ThreadPool, caller: &Caller) -> Result<(Bytes, bool)> {
        if replies.len() <= SHORT_REPLY_BYTES {
            return self.write_each(replies).await;
        }
        pool.run(caller, Box::pin(self.write_each(replies))).await?
    }

    async fn write_each(self, mut replies: Bytes) -> Result<(Bytes, bool)> {
        let (mut written, mut has_compressed) = (Vec::new(), false);
        while let Some(length) = frames::length(&replies) {
            let mut frame =
                self.render(frames::message(&replies.split_to(replies.len().min(PREFIX_BYTES + length))))?;
            if self.writes_gzip && frame.len() > LEAST_BYTES_TO_GZIP {
                frame = Box::pin(gzip::deflate(frames::message(&frame), frames::open(COMPRESSED, 0))).await?;
                has_compressed = true;
            }
            let piece = frames::close(frame).split_off(if self.wire.has_frames() { 0 } else { PREFIX_BYTES });
            if written.is_empty() && replies.is_empty() {
                return Ok((piece, has_compressed));
            }
            written.extend_from_slice(&piece);
        }
        Ok((written.into(), has_compressed))
    }

    /// An open frame, with the message as the caller wants it.
    fn render(self, message: &[u8]) -> Result<Vec<u8>> {
        let mut frame = frames::open(PLAIN, message.len() * if self.wire.is_json { 4 } else { 1 });
        match self.wire.protocol {
            Protocol::Picture => frame.extend(RenderBoardResponse::decode(message)?.svg.bytes()),
            Protocol::Probe(_) => {
                frame.extend(HealthCheckResponse::decode(message)?.status().as_str_name().bytes().chain(*b"\n"))
            }
            Protocol::Events => {
                let revision = WatchResponse::decode(message)?.game.map_or(0, |game| game.revision);
                frame.extend(format!("id: {revision}\ndata: ").bytes());
                self.method.json()?.write_reply(message, &mut frame)?;
                frame.extend(b"\n\n");
            }
            _ if self.wire.is_json => self.method.json()?.write_reply(message, &mut frame)?,
            _ => frame.extend_from_slice(message),
        }
        Ok(frame)
    }

    pub(super) fn announce_gzip(self, headers: &mut HeaderMap) {
        headers.insert(self.wire.encoding_header(), HeaderValue::from_static("gzip"));
    }

    pub(super) fn write_stream(
        self,
        mut response: http::Response<Body>,
        pool: &ThreadPool,
        caller: &Caller,
    ) -> http::Response<Body> {
        if self.writes_as_it_is() {
            return response;
        } else if self.writes_gzip {
            self.announce_gzip(response.headers_mut());
        }
        let next = move |(mut body, pool, caller): (Body, ThreadPool, Caller)| async move {
            let frame = match body.frame().await.transpose()?.map(Frame::into_data) {
                Some(Ok(replies)) => Frame::data(self.write(replies, &pool, &caller).await?.0),
                Some(Err(trailers)) => trailers,
                None => return Ok::<_, Status>(None),
            };
            Ok(Some((frame, (body, pool, caller))))
        };
        response.map(|body| Body::new(StreamBody::new(stream::try_unfold((body, pool.clone(), caller.clone()), next))))
    }
}
