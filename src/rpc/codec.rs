//! prost behind tonic, with small first buffers, and room for messages that stay encoded.

use std::marker::PhantomData;

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use tonic::Status;
use tonic::codec::{BufferSettings, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::Result;

/// tonic allocates this much twice a call; its default of 8 KiB is far more than most calls need.
const FIRST_BUFFER_BYTES: usize = 256;
const STREAM_FLUSH_BYTES: usize = 32 << 10;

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

impl<T: Message + Default> Incoming for T {
    fn read(message: Bytes) -> Result<Self> {
        Ok(Self::decode(message)?)
    }
}

/// A long reply that was encoded item by item on the pool, so that its items never existed all at once.
pub(crate) struct Encoded(pub(super) Vec<u8>);

impl Outgoing for Encoded {
    fn write(self, out: &mut impl BufMut) {
        out.put_slice(&self.0);
    }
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
