//! Server reflection, in v1 and in v1alpha, whose messages are the same.
//!
//! tonic-reflection ends the stream at the first question that it cannot answer. The protocol wants an
//! `error_response`, so each question is put to it on a stream of its own.

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http::Uri;
use tonic::body::Body;
use tonic::{Request, Response, Status, Streaming};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::v1::server_reflection_server::{ServerReflection, ServerReflectionServer};
use tonic_reflection::pb::v1::{ErrorResponse, ServerReflectionRequest, ServerReflectionResponse};

use super::call::{Route, route};
use crate::rpc::json::SCHEMAS;

const PATH: &str = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";

struct Reflection<S>(ServerReflectionServer<S>);

pub(super) fn service() -> Result<Route, String> {
    let builder = tonic_reflection::server::Builder::configure().include_reflection_service(false);
    let builder =
        SCHEMAS.into_iter().fold(builder, |builder, schema| builder.register_encoded_file_descriptor_set(schema));
    let library = builder.build_v1().map_err(|error| format!("cannot read the built-in schema: {error}"))?;
    let v1 = route(ServerReflectionServer::new(Reflection(library)));
    Ok(Box::new(move |mut request: http::Request<Body>| {
        *request.uri_mut() = Uri::from_static(PATH);
        v1(request)
    }))
}

#[tonic::async_trait]
impl<S: ServerReflection> ServerReflection for Reflection<S> {
    type ServerReflectionInfoStream = BoxStream<'static, Result<ServerReflectionResponse, Status>>;

    async fn server_reflection_info(
        &self,
        request: Request<Streaming<ServerReflectionRequest>>,
    ) -> Result<Response<Self::ServerReflectionInfoStream>, Status> {
        let library = self.0.clone();
        Ok(Response::new(request.into_inner().and_then(move |question| answer(library.clone(), question)).boxed()))
    }
}

async fn answer(
    library: ServerReflectionServer<impl ServerReflection>,
    question: ServerReflectionRequest,
) -> Result<ServerReflectionResponse, Status> {
    let mut answers =
        ServerReflectionClient::new(library).server_reflection_info(stream::iter([question.clone()])).await?;
    let refusal = match answers.get_mut().message().await {
        Ok(answer) => return answer.ok_or_else(|| Status::internal("reflection gave no answer")),
        Err(refusal) => {
            ErrorResponse { error_code: refusal.code().into(), error_message: refusal.message().to_owned() }
        }
    };
    Ok(ServerReflectionResponse {
        valid_host: question.host.clone(),
        original_request: Some(question),
        message_response: Some(MessageResponse::ErrorResponse(refusal)),
    })
}
