//! A long request is work for the thread pool, where it cannot hold up the small calls of a connection's thread.

use std::mem::take;

use futures_util::future::poll_immediate;

use super::Next;
use crate::rpc::{Cost, Result, Shape};
use crate::server::call::request::SHORT_REQUEST_BYTES;
use crate::server::call::services::HandlerInput;
use crate::server::call::stages::{Output, ReceivedCall};

pub(in crate::server::call) async fn move_to_pool(
    mut call: Box<ReceivedCall>,
    mut next: impl Next<ReceivedCall, Output>,
) -> Result<Output> {
    let method = call.context.method;
    let mut is_long = false;
    if let HandlerInput::Message(message) = &mut call.input {
        is_long = message.len() > SHORT_REQUEST_BYTES;
        call.context.encoded_list = method.is_decoded_by_handler.then(|| take(message));
    }
    if is_long { Box::pin(on_pool(call, next)).await } else { next.call(call).await }
}

async fn on_pool(mut call: Box<ReceivedCall>, mut next: impl Next<ReceivedCall, Output>) -> Result<Output> {
    let method = call.context.method;
    let caller = call.context.caller.clone();
    let peer = call.replier.peer.clone();
    if method.cost == Cost::BySize && method.shape == Shape::Unary {
        // It is nothing but work for the processor. It goes as one job, so that it queues there only once.
        call.replier.queues_as = None;
        return peer.server.pool.run(&caller, next.call(call)).await?;
    }
    // This handler will wait, and must not keep a permit meanwhile. Only its first poll goes, which decodes the request.
    call.context.begins_on_pool = true;
    let mut answering = Box::pin(next.call(call));
    let first_poll = async move { (poll_immediate(&mut answering).await, answering) };
    match peer.server.pool.run(&caller, first_poll).await? {
        (Some(output), _) => output,
        (None, answering) => answering.await,
    }
}
