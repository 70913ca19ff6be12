//! prost behind tonic, but counting before it decodes: 4 MiB of empty list items would become 200 MiB.

use std::marker::PhantomData;

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use prost::encoding::{DecodeContext, decode_key, skip_field};
use tonic::Status;
use tonic::codec::{BufferSettings, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::{Fault, Result};
use crate::notation::MAX_PLIES;
use crate::proto;

/// tonic allocates this much twice a call; its default of 8 KiB is far more than most calls need.
const FIRST_BUFFER_BYTES: usize = 256;
const STREAM_FLUSH_BYTES: usize = 32 << 10;

/// A repeated field: its number, its name, and the most items that it may have.
pub(super) struct List(pub(super) u32, pub(super) &'static str, pub(super) usize);

impl List {
    pub(super) fn check(&self, mut message: &[u8]) -> Result<()> {
        let Self(number, name, most) = *self;
        // An item takes two bytes at least.
        if message.len() <= 2 * most {
            return Ok(());
        }
        let mut items = 0;
        while message.has_remaining() {
            let (field, wire_type) = decode_key(&mut message)?;
            skip_field(wire_type, field, &mut message, DecodeContext::default())?;
            items += usize::from(field == number);
            if items > most {
                return Err(Fault::over_limit(name, format_args!("it has more items than the limit of {most}")));
            }
        }
        Ok(())
    }
}

pub(crate) trait Incoming: Sized {
    fn read(message: Bytes) -> Result<Self>;
}

pub(crate) trait Outgoing {
    fn write(self, out: &mut impl BufMut);
}

impl<T: Message> Outgoing for T {
    fn write(self, out: &mut impl BufMut) {
        self.encode_raw(out);
    }
}

pub(super) const HISTORY: List = List(3, "history", MAX_PLIES);
const MAX_LABELS: usize = 32;

macro_rules! incoming {
    ($($request:ident: [$($list:expr),*],)+) => {$(
        impl Incoming for proto::$request {
            fn read(message: Bytes) -> Result<Self> {
                $($list.check(&message)?;)*
                Ok(Self::decode(message)?)
            }
        }
    )+};
}

incoming! {
    ValidateMoveRequest: [HISTORY],
    AnalyzePositionRequest: [HISTORY],
    CountSafeSquaresRequest: [List(1, "bishops", 64)],
    PushStoneRequest: [List(3, "steps", 100_000)],
    ValidatePgnRequest: [],
    StreamPgnRequest: [],
    StartRequest: [List(4, "history", MAX_PLIES), List(6, "labels", MAX_LABELS)],
    MoveRequest: [],
    StatusRequest: [],
    EndRequest: [],
    WatchRequest: [],
    ListGamesRequest: [List(2, "labels", MAX_LABELS)],
    ExportPgnRequest: [],
    DeleteRequest: [],
}

pub(crate) struct Codec<Reply, Request>(PhantomData<fn(Reply) -> Request>);

impl<Reply, Request> Default for Codec<Reply, Request> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Reply: Outgoing + Send + 'static, Request: Incoming + Send + 'static> tonic::codec::Codec
    for Codec<Reply, Request>
{
    type Encode = Reply;
    type Decode = Request;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self::default()
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Reply: Outgoing, Request> Encoder for Codec<Reply, Request> {
    type Item = Reply;
    type Error = Status;

    fn encode(&mut self, reply: Reply, out: &mut EncodeBuf<'_>) -> std::result::Result<(), Status> {
        reply.write(out);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        BufferSettings::new(FIRST_BUFFER_BYTES, STREAM_FLUSH_BYTES)
    }
}

impl<Reply, Request: Incoming> Decoder for Codec<Reply, Request> {
    type Item = Request;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> std::result::Result<Option<Request>, Status> {
        Ok(Some(Request::read(message.copy_to_bytes(message.remaining()))?))
    }

    fn buffer_settings(&self) -> BufferSettings {
        BufferSettings::new(FIRST_BUFFER_BYTES, STREAM_FLUSH_BYTES)
    }
}
