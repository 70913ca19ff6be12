//! Any RPC in any protocol, with its messages as JSON values.

use std::sync::LazyLock;

use bytes::{Buf, BytesMut};
use http::HeaderMap;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MethodDescriptor};
use serde_json::Value;
use tokio::time::timeout;

use crate::raw::framed;
use crate::support::PATIENCE;
use crate::support::server::Server;

pub static SCHEMA: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(chess_rules::proto::FILE_DESCRIPTOR_SET).unwrap());

pub fn rpcs() -> Vec<MethodDescriptor> {
    SCHEMA.services().flat_map(|service| service.methods().collect::<Vec<_>>()).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Grpc,
    GrpcWeb,
    ConnectJson,
    ConnectProtobuf,
    /// A Connect GET, `/events` or `/feed`, with the bearer in its header. An RPC that has none of these is posted.
    Get,
}

pub const PROTOCOLS: [Protocol; 5] =
    [Protocol::Grpc, Protocol::GrpcWeb, Protocol::ConnectJson, Protocol::ConnectProtobuf, Protocol::Get];

/// All that a call has sent.
#[derive(Debug, Default)]
pub struct Answer {
    pub replies: Vec<Value>,
    /// The error's reason, or `OK`.
    pub reason: String,
    pub sentence: String,
}

impl Answer {
    #[track_caller]
    pub fn reply(mut self) -> Value {
        assert_eq!(self.reason, "OK", "{}", self.sentence);
        self.replies.pop().unwrap()
    }

    pub fn revisions(&self) -> Vec<i64> {
        self.replies.iter().map(|reply| reply["game"]["revision"].as_i64().unwrap()).collect()
    }

    fn fail(&mut self, error: &Value) {
        self.reason = error["details"][0]["debug"]["reason"].as_str().unwrap().to_owned();
        self.sentence = error["message"].as_str().unwrap().to_owned();
    }

    fn read_status(&mut self, status: &HeaderMap) {
        let text = |name| status.get(name).map(|value| value.to_str().unwrap());
        if let Some(reason) = text("chess-reason") {
            self.reason = reason.to_owned();
            self.sentence = percent_decode_str(text("grpc-message").unwrap()).decode_utf8_lossy().into_owned();
        }
    }
}

/// A call whose response has begun.
pub struct OpenCall {
    rpc: MethodDescriptor,
    response: http::Response<h2::RecvStream>,
}

impl Protocol {
    pub async fn call(self, server: &Server, bearer: &str, rpc: &str, request: Value) -> Answer {
        self.open(server, &[("authorization", &format!("Bearer {bearer}"))], rpc, request).await.finish().await
    }

    pub async fn open(self, server: &Server, headers: &[(&str, &str)], rpc: &str, request: Value) -> OpenCall {
        let rpc = rpcs().into_iter().find(|method| method.name() == rpc).unwrap();
        let (path, posted) = self.encode(&rpc, &request);
        let mut head = http::Request::builder().uri(format!("http://localhost{path}"));
        for (name, value) in headers {
            head = head.header(*name, *value);
        }
        if let Some((content_type, _)) = &posted {
            head = head.method("POST").header("content-type", *content_type);
        }

        let socket = tokio::net::TcpStream::connect(&server.address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let (requests, connection) = h2::client::handshake(socket).await.unwrap();
        tokio::spawn(connection);
        let (response, mut body) = requests.ready().await.unwrap().send_request(head.body(()).unwrap(), false).unwrap();
        let _ = body.send_data(posted.map(|(_, bytes)| bytes).unwrap_or_default().into(), true);
        OpenCall { rpc, response: response.await.unwrap() }
    }

    /// The path, and for a POST its content type and body.
    fn encode(self, rpc: &MethodDescriptor, request: &Value) -> (String, Option<(&'static str, Vec<u8>)>) {
        let path = format!("/{}/{}", rpc.parent_service().full_name(), rpc.name());
        let protobuf = DynamicMessage::deserialize(rpc.input(), request).unwrap().encode_to_vec();
        let json = request.to_string();
        let only_reads = rpc.options().get_field_by_name("idempotency_level").unwrap().as_enum_number() == Some(1);
        let parameter = |(name, value): (&String, &Value)| format!("{name}={}&", value.to_string().trim_matches('"'));
        let query: String = request.as_object().unwrap().iter().map(parameter).collect();
        let posted = match (self, rpc.name(), rpc.is_server_streaming()) {
            (Self::Get, "Watch", _) => return (format!("/events?{query}"), None),
            (Self::Get, "WatchGames", _) => return (format!("/feed?{query}"), None),
            (Self::Get, _, false) if only_reads => {
                return (
                    format!("{path}?encoding=json&message={}", utf8_percent_encode(&json, NON_ALPHANUMERIC)),
                    None,
                );
            }
            (Self::Grpc, ..) => ("application/grpc", framed(&protobuf)),
            (Self::GrpcWeb, ..) => ("application/grpc-web+proto", framed(&protobuf)),
            (Self::ConnectProtobuf, _, false) => ("application/proto", protobuf),
            (Self::ConnectProtobuf, _, true) => ("application/connect+proto", framed(&protobuf)),
            (Self::ConnectJson | Self::Get, _, false) => ("application/json", json.into()),
            (Self::ConnectJson | Self::Get, _, true) => ("application/connect+json", framed(json.as_bytes())),
        };
        (path, Some(posted))
    }
}

impl OpenCall {
    /// Reads the response to its end.
    pub async fn finish(self) -> Answer {
        let (head, mut stream) = self.response.into_parts();
        let mut body = BytesMut::new();
        while let Some(data) = timeout(PATIENCE, stream.data()).await.expect("the call went silent") {
            let data = data.unwrap();
            stream.flow_control().release_capacity(data.len()).unwrap();
            body.extend_from_slice(&data);
        }

        let content_type = head.headers["content-type"].to_str().unwrap();
        let read = |message: &[u8]| -> Value {
            if content_type.ends_with("json") {
                return serde_json::from_slice(message).unwrap();
            }
            serde_json::to_value(DynamicMessage::decode(self.rpc.output(), message).unwrap()).unwrap()
        };
        let mut answer = Answer { reason: "OK".to_owned(), ..Answer::default() };
        match content_type {
            "application/json" if head.status != 200 => answer.fail(&read(&body)),
            "application/json" | "application/proto" => answer.replies.push(read(&body)),
            "text/event-stream" => read_events(str::from_utf8(&body).unwrap(), &mut answer),
            _ => {
                answer.read_status(&head.headers);
                read_envelopes(body, read, &mut answer);
                stream.trailers().await.unwrap().inspect(|trailers| answer.read_status(trailers));
            }
        }
        answer
    }
}

fn read_events(events: &str, answer: &mut Answer) {
    for event in events.split("\n\n") {
        let Some((before, data)) = event.split_once("data: ") else { continue };
        let data = serde_json::from_str(data).unwrap();
        if before == "event: failure\n" { answer.fail(&data) } else { answer.replies.push(data) }
    }
}

fn read_envelopes(mut body: BytesMut, read: impl Fn(&[u8]) -> Value, answer: &mut Answer) {
    while body.has_remaining() {
        let flag = body.get_u8();
        let length = body.get_u32() as usize;
        let message = body.split_to(length);
        match flag {
            0 => answer.replies.push(read(&message)),
            // The end of a Connect stream.
            2 => serde_json::from_slice::<Value>(&message)
                .unwrap()
                .get("error")
                .into_iter()
                .for_each(|error| answer.fail(error)),
            // The trailers of gRPC-Web.
            _ => {
                let lines = str::from_utf8(&message).unwrap().lines().filter_map(|line| line.split_once(':'));
                answer
                    .read_status(&lines.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect());
            }
        }
    }
}
