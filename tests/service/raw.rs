//! gRPC over bare HTTP/2, for what a well-behaved client would not send.

use bytes::Bytes;
use h2::SendStream;
use h2::client::{ResponseFuture, SendRequest};
use http::HeaderMap;
use prost_reflect::DescriptorPool;

pub const VALIDATE: &str = "/chessrules.v1.RulesService/ValidateMove";

/// The path of every RPC in the schema.
pub fn every_rpc() -> Vec<String> {
    let schema = DescriptorPool::decode(chess_rules::proto::FILE_DESCRIPTOR_SET).unwrap();
    let paths = |service: prost_reflect::ServiceDescriptor| {
        service.methods().map(|method| format!("/{}/{}", service.full_name(), method.name())).collect::<Vec<_>>()
    };
    schema.services().flat_map(paths).collect()
}

pub fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

pub struct Raw(SendRequest<Bytes>);

impl Raw {
    pub async fn connect(address: &str) -> Self {
        Self::with_window(address, 65_535).await
    }

    /// The server may send only so many bytes of each reply, until they are released.
    pub async fn with_window(address: &str, bytes: u32) -> Self {
        let socket = tokio::net::TcpStream::connect(address).await.unwrap();
        let (requests, connection) =
            h2::client::Builder::new().initial_window_size(bytes).handshake(socket).await.unwrap();
        tokio::spawn(connection);
        Self(requests)
    }

    /// Makes a whole call with a token or a ticket.
    pub async fn post_as(&self, bearer: &str, path: &str, content_type: &str, body: Vec<u8>) -> ResponseFuture {
        let request = http::Request::post(format!("http://localhost{path}")).header("content-type", content_type);
        let request = request.header("accept", content_type).header("authorization", format!("Bearer {bearer}"));
        let (response, mut request) =
            self.0.clone().ready().await.unwrap().send_request(request.body(()).unwrap(), false).unwrap();
        let _ = request.send_data(body.into(), true);
        response
    }

    pub async fn open(&self, path: &str, headers: &[(&str, &str)]) -> (ResponseFuture, SendStream<Bytes>) {
        let request = http::Request::post(format!("http://localhost{path}")).header("content-type", "application/grpc");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.0.clone().ready().await.unwrap().send_request(request.body(()).unwrap(), false).unwrap()
    }

    /// Any request at all.
    pub async fn send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> http::Response<h2::RecvStream> {
        let request = http::Request::builder().method(method).uri(format!("http://localhost{path}"));
        let request = request.header("content-type", content_type).body(()).unwrap();
        let (response, mut request) = self.0.clone().ready().await.unwrap().send_request(request, false).unwrap();
        let _ = request.send_data(body.into(), true);
        response.await.unwrap()
    }

    /// See [`ending`].
    pub async fn call(&self, path: &str, headers: &[(&str, &str)], body: Vec<u8>) -> String {
        let (response, mut request) = self.open(path, headers).await;
        let _ = request.send_data(body.into(), true);
        ending(response).await
    }
}

/// The status code and the reason, such as `3 INVALID_FIELD`; or `0`.
pub async fn ending(response: ResponseFuture) -> String {
    let (head, mut body) = response.await.unwrap().into_parts();
    let read = |trailers: &HeaderMap| {
        let values = ["grpc-status", "chess-reason"].into_iter().filter_map(|name| trailers.get(name)?.to_str().ok());
        values.collect::<Vec<_>>().join(" ")
    };
    if head.headers.contains_key("grpc-status") {
        return read(&head.headers);
    }
    while let Some(data) = body.data().await {
        body.flow_control().release_capacity(data.unwrap().len()).unwrap();
    }
    read(&body.trailers().await.unwrap().unwrap())
}
