//! The codec of the generated servers. Unlike tonic's own, it counts a request's lists before it decodes them, and gives
//! `INVALID_FIELD` for bytes that are no message.

use std::marker::PhantomData;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use prost::{Message, Name};
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::{Messages, Method, Result};

/// Most messages fit. tonic's default of 8 KiB would be kept by every idle watcher.
const BUFFER_BYTES: usize = 512;
/// tonic hands over each reply by itself, so that the budget of replies can hold a stream back between any two.
const YIELD_BYTES: usize = 0;

/// Writes replies of the type `R`, and reads requests of the type `Q`.
pub(crate) struct RequestCodec<R, Q>(PhantomData<fn(R) -> Q>);

impl<R, Q> Default for RequestCodec<R, Q> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

pub(crate) fn decode<Q: Name + Default>(message: Bytes) -> Result<Q> {
    Method::taking::<Q>()?.check_before_decoding::<Q>(&message)?;
    Ok(Q::decode(message)?)
}

pub(crate) fn decode_all<Q: Name + Default + 'static>(messages: Messages<Bytes>) -> Messages<Q> {
    messages.and_then(|message| async { decode(message) }).boxed()
}

/// For messages that have no lists to count.
pub(crate) fn decode_each<Q: Message + Default + 'static>(messages: Messages<Bytes>) -> Messages<Q> {
    messages.and_then(|message| async { Ok(Q::decode(message)?) }).boxed()
}

/// The requests of a stream, in the extensions of a call whose own stream is empty. tonic's would keep a buffer as long as
/// its longest request, even while it is idle.
#[derive(Clone)]
pub(crate) struct EncodedStream(Arc<Mutex<Option<Messages<Bytes>>>>);

impl EncodedStream {
    pub(crate) fn new(messages: Messages<Bytes>) -> Self {
        Self(Arc::new(Mutex::new(Some(messages))))
    }

    pub(super) fn take(&self) -> Option<Messages<Bytes>> {
        self.0.lock().take()
    }
}

impl<R: Message + 'static, Q: Name + Default + 'static> Codec for RequestCodec<R, Q> {
    type Encode = R;
    type Decode = Q;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self::default()
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<R, Q: Name + Default> Decoder for RequestCodec<R, Q> {
    type Item = Q;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> std::result::Result<Option<Q>, Status> {
        Ok(Some(decode(message.copy_to_bytes(message.remaining()))?))
    }

    fn buffer_settings(&self) -> BufferSettings {
        BufferSettings::new(BUFFER_BYTES, YIELD_BYTES)
    }
}

impl<R: Message, Q> Encoder for RequestCodec<R, Q> {
    type Item = R;
    type Error = Status;

    fn encode(&mut self, reply: R, out: &mut EncodeBuf<'_>) -> std::result::Result<(), Status> {
        // prost writes a byte at a time, which tonic's buffer takes far more slowly than a `Vec` does.
        let mut bytes = Vec::with_capacity(2 * BUFFER_BYTES);
        reply.encode_raw(&mut bytes);
        bytes::BufMut::put_slice(out, &bytes);
        Ok(())
    }

    fn buffer_settings(&self) -> BufferSettings {
        BufferSettings::new(BUFFER_BYTES, YIELD_BYTES)
    }
}
