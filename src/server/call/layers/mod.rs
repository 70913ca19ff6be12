//! The layers of the stack, a file each. A layer is an async function of a call and of the service below it.

pub(super) mod access;
pub(super) mod budget;
pub(super) mod deadline;
pub(super) mod long_work;
pub(super) mod meter;
pub(super) mod panics;

use std::task::{Context, Poll};

use tower::{Layer, Service};

use crate::rpc::{CallError, Result};

/// The rest of the stack, which answers a `Call` with an `Answer`. It holds no state, and is always ready.
pub(super) trait Next<Call, Answer>:
    Service<Box<Call>, Response = Answer, Error = CallError, Future: Send + 'static> + Copy + Send + 'static
{
}

impl<S, Call, Answer> Next<Call, Answer> for S where
    S: Service<Box<Call>, Response = Answer, Error = CallError, Future: Send + 'static> + Copy + Send + 'static
{
}

/// Makes a tower layer of such a function.
pub(super) fn around<F: Copy, S>(step: F) -> impl Layer<S, Service = Around<F, S>> {
    tower::layer::layer_fn(move |next| Around { step, next })
}

#[derive(Clone, Copy)]
pub(super) struct Around<F, S> {
    step: F,
    next: S,
}

impl<F, S, Call, Answer, Answering> Service<Call> for Around<F, S>
where
    F: Fn(Call, S) -> Answering,
    S: Copy,
    Answering: Future<Output = Result<Answer>>,
{
    type Response = Answer;
    type Error = CallError;
    type Future = Answering;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: Call) -> Answering {
        (self.step)(call, self.next)
    }
}
