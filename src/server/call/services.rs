//! The two ways into the services. Both end in the methods of tonic's generated traits.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use tonic::body::Body;

use crate::rpc::{Call, Messages, Method, Reply, ReplySource, Result};

pub(in crate::server) trait Services: Send + Sync {
    /// For gRPC and gRPC-Web: the generated server that has this method.
    fn serve_grpc(&self, method: &Method, request: Request<Body>) -> GrpcResponse;

    /// For Connect and the pages, which write the replies themselves.
    fn handle(&self, call: Call, input: HandlerInput) -> BoxFuture<'_, Result<HandlerOutput>>;
}

pub(in crate::server) type GrpcResponse = BoxFuture<'static, std::result::Result<Response<Body>, Infallible>>;

/// A call's request, in protobuf whichever format it came in.
pub(in crate::server) enum HandlerInput {
    Message(Bytes),
    Stream(Messages<Bytes>),
}

pub(in crate::server) enum HandlerOutput {
    Reply(Box<dyn Reply>),
    Stream(ReplySource),
}
