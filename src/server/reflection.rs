//! Server reflection, in v1 and in v1alpha, whose messages are the same.
//!
//! tonic-reflection ends the stream at the first question that it cannot answer. The protocol wants an
//! `error_response` instead, so each question is put to the library on a stream of its own.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use tonic::codegen::BoxStream;
use tonic::{Request, Streaming};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::v1::server_reflection_server::{ServerReflection, ServerReflectionServer};
use tonic_reflection::pb::v1::{ErrorResponse, ServerReflectionRequest, ServerReflectionResponse};

use crate::rpc::schema::SCHEMAS;
use crate::rpc::{self, Answer, CallError, Messages, ReplySource, streaming};

type Answering = BoxFuture<'static, rpc::Result<ServerReflectionResponse>>;

/// It holds a closure, because the library's service has a type that cannot be named.
pub(super) struct Reflection(Arc<dyn Fn(ServerReflectionRequest) -> Answering + Send + Sync>);

impl Reflection {
    pub(super) fn new() -> Result<Self, String> {
        let mut builder = tonic_reflection::server::Builder::configure().include_reflection_service(false);
        for schema in SCHEMAS {
            builder = builder.register_encoded_file_descriptor_set(schema);
        }
        let library = builder.build_v1().map_err(|error| format!("cannot read the built-in schema: {error}"))?;
        Ok(Self(Arc::new(move |question| answer(library.clone(), question).boxed())))
    }

    pub(super) fn answer_each(
        &self,
        questions: Messages<ServerReflectionRequest>,
    ) -> ReplySource<ServerReflectionResponse> {
        let answer = self.0.clone();
        questions.and_then(move |question| answer(question)).boxed().into()
    }
}

#[tonic::async_trait]
impl ServerReflection for Reflection {
    type ServerReflectionInfoStream = BoxStream<ServerReflectionResponse>;

    async fn server_reflection_info(
        &self,
        questions: Request<Streaming<ServerReflectionRequest>>,
    ) -> Answer<Self::ServerReflectionInfoStream> {
        streaming(Ok(self.answer_each(questions.into_inner().err_into().boxed())), false)
    }
}

async fn answer(
    library: ServerReflectionServer<impl ServerReflection>,
    question: ServerReflectionRequest,
) -> rpc::Result<ServerReflectionResponse> {
    let mut client = ServerReflectionClient::new(library);
    let mut answers = client.server_reflection_info(stream::iter([question.clone()])).await.map_err(CallError::bug)?;
    let error = match answers.get_mut().message().await {
        Ok(answer) => return answer.ok_or_else(|| CallError::bug("reflection gave no answer")),
        Err(status) => ErrorResponse { error_code: status.code().into(), error_message: status.message().to_owned() },
    };
    Ok(ServerReflectionResponse {
        valid_host: question.host.clone(),
        original_request: Some(question),
        message_response: Some(MessageResponse::ErrorResponse(error)),
    })
}
