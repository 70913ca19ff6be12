//! Spans, as a real collector gets them.

use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::{Span, span::SpanKind};
use prost::Message;
use tokio::net::TcpListener;

use crate::access::{file_of, path, with_header};
use crate::certificates::Authority;
use crate::support::calls::new_game;
use crate::support::server::Server;
use crate::support::{eventually, free_port};
use crate::telemetry::{PARENT, TRACE, play_traced};

#[derive(Clone, Default)]
pub struct Collector(Arc<Mutex<Vec<Span>>>);

impl Collector {
    fn keep(&self, request: ExportTraceServiceRequest) {
        for group in request.resource_spans {
            // Each span gets its resource's attributes too.
            for mut span in group.scope_spans.into_iter().flat_map(|scope| scope.spans) {
                span.attributes.extend(group.resource.clone().unwrap().attributes);
                self.0.lock().unwrap().push(span);
            }
        }
    }

    /// The spans of calls, without their children.
    fn calls(&self) -> Vec<Span> {
        self.0.lock().unwrap().iter().filter(|span| span.kind() == SpanKind::Server).cloned().collect()
    }

    pub fn trace(&self, trace_id: &str) -> Vec<Span> {
        self.0.lock().unwrap().iter().filter(|span| hex(&span.trace_id) == trace_id).cloned().collect()
    }

    /// Gives its endpoint.
    pub async fn listen(self, protocol: &str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        if protocol == "grpc" {
            let incoming = tonic::transport::server::TcpIncoming::from(listener);
            tokio::spawn(
                tonic::transport::Server::builder().serve_with_incoming(TraceServiceServer::new(self), incoming),
            );
            return endpoint;
        }
        let service = hyper::service::service_fn(move |request: http::Request<hyper::body::Incoming>| {
            let collector = self.clone();
            async move {
                assert_eq!(request.uri().path().trim_start_matches("/tenant:4317"), "/v1/traces");
                collector.keep(Message::decode(request.collect().await?.to_bytes()).unwrap());
                hyper::Result::Ok(http::Response::new(String::new()))
            }
        });
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(hyper_util::rt::TokioIo::new(stream), service.clone()),
                );
            }
        });
        endpoint
    }
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> tonic::Result<tonic::Response<ExportTraceServiceResponse>> {
        self.keep(request.into_inner());
        Ok(ExportTraceServiceResponse::default().into())
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn attributes(span: &Span, keys: &str) -> String {
    let value =
        |key| match span.attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
            Some(Value::StringValue(text)) => text,
            Some(Value::IntValue(number)) => format!("#{number}"),
            _ => "-".to_owned(),
        };
    keys.split(' ').map(value).collect::<Vec<_>>().join(" ")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_collector_gets_the_spans_under_the_callers_trace() {
    for (protocol, named) in [("grpc", "grpc"), ("http", "http/protobuf"), ("http", "")] {
        let collector = Collector::default();
        let endpoint = collector.clone().listen(protocol).await;
        let variables = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.as_str()),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", named),
            ("OTEL_BSP_SCHEDULE_DELAY", "50"),
        ];
        let _server = play_traced(&variables).await;
        eventually(async || collector.calls().len() == 6).await;
        let mut spans = collector.calls();
        spans.sort_by_key(|span| span.start_time_unix_nano);
        for span in &spans {
            assert_eq!(
                (hex(&span.trace_id).as_str(), hex(&span.parent_span_id).as_str(), span.kind()),
                (TRACE, PARENT, SpanKind::Server)
            );
            assert_eq!(
                attributes(span, "rpc.system rpc.system.name rpc.service rpc.method caller service.name"),
                format!("grpc grpc {} lobby chess-server", span.name.replace('/', " "))
            );
            assert_eq!(span.status.as_ref().map_or(0, |status| status.code), 0, "a refused move is no server error");
            assert_eq!(
                span.attributes.iter().map(|pair| &pair.key).collect::<std::collections::HashSet<_>>().len(),
                span.attributes.len()
            );
        }
        let summaries: Vec<_> = spans
            .iter()
            .map(|span| attributes(span, "rpc.method game_id revision uci reason rpc.grpc.status_code"))
            .collect();
        let expected = [
            "Start g #1 - - #0",
            "Move g #2 e2e4 - #0",
            "Move g #2 e2e4 - #0",
            "Move g #2 - PATH_BLOCKED #9",
            "ValidateMove - - - - #0",
            "End g #3 - - #0",
        ];
        assert_eq!(summaries, expected);
        let mut children = collector.trace(TRACE);
        children.retain(|span| span.parent_span_id == spans[3].span_id);
        let children: Vec<_> =
            children.iter().map(|span| format!("{} {}", span.name, attributes(span, "operation"))).collect();
        assert_eq!(children, ["queue -", "store read"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn stopping_sends_the_last_spans_unless_the_sdk_is_disabled() {
    for (disabled, spans) in [("false", 6), ("true", 0)] {
        let collector = Collector::default();
        let endpoint = collector.clone().listen("grpc").await;
        let protocol = ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
        play_traced(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint), protocol, ("OTEL_SDK_DISABLED", disabled)])
            .await
            .stop();
        assert_eq!(collector.calls().len(), spans);
    }
}

/// Makes one call that fails, and gives its span.
async fn span_of_a_call(collector: &Collector, variables: &[(&str, &str)]) -> Span {
    let server =
        Server::spawn(Server::command(&[]).env("OTEL_BSP_SCHEDULE_DELAY", "20").envs(variables.iter().copied()));
    server.games().status("g").await.unwrap_err();
    eventually(async || !collector.calls().is_empty()).await;
    let call = collector.calls().remove(0);
    collector.0.lock().unwrap().clear();
    call
}

#[tokio::test(flavor = "multi_thread")]
async fn the_operators_attributes_stand_and_the_stable_ones_are_there() {
    let collector = Collector::default();
    let endpoint = collector.clone().listen("grpc").await;
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.as_str()),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.version=2026.12,other.service.name=x"),
        ("OTEL_SEMCONV_STABILITY_OPT_IN", "http, rpc/dup"),
    ];
    let span = span_of_a_call(&collector, &variables).await;
    assert_eq!(
        attributes(&span, "service.name service.version rpc.method rpc.response.status_code error.type"),
        "chess-server 2026.12 chessrules.v1.GameService/Status NOT_FOUND -"
    );
}

/// Gives the address of a proxy that speaks TLS in front of `endpoint`.
async fn behind_tls(endpoint: &str, authority: &Authority) -> String {
    use rustls::pki_types::pem::PemObject;
    let (certificate, key) = authority.issue("127.0.0.1");
    #[allow(deprecated)]
    let builder = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let chain = vec![PemObject::from_pem_slice(certificate.as_bytes()).unwrap()];
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let mut config = builder.with_single_cert(chain, PemObject::from_pem_slice(key.as_bytes()).unwrap()).unwrap();
    config.alpn_protocols = vec![b"http/1.1".to_vec(), b"h2".to_vec()];
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let target = endpoint.replace("http://", "");
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let accepting = acceptor.accept(stream);
            let target = target.clone();
            tokio::spawn(async move {
                let mut inner = tokio::net::TcpStream::connect(target).await?;
                tokio::io::copy_bidirectional(&mut accepting.await?, &mut inner).await
            });
        }
    });
    address
}

#[tokio::test(flavor = "multi_thread")]
async fn a_collector_may_have_its_own_ca_and_its_endpoint_no_scheme() {
    let authority = Authority::new("ours");
    let file = file_of(authority.pem());
    for (protocol, named) in [("grpc", "grpc"), ("http", "")] {
        let collector = Collector::default();
        let plain = collector.clone().listen(protocol).await;
        let guarded = behind_tls(&plain, &authority).await;
        for (endpoint, certificate) in
            [(plain.replace("http://", ""), ""), (format!("https://{guarded}"), path(&file)), (guarded, path(&file))]
        {
            let variables = [
                ("OTEL_EXPORTER_OTLP_ENDPOINT", &*endpoint),
                ("OTEL_EXPORTER_OTLP_PROTOCOL", named),
                ("OTEL_EXPORTER_OTLP_CERTIFICATE", certificate),
            ];
            assert_eq!(span_of_a_call(&collector, &variables).await.name, "chessrules.v1.GameService/Status");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_port_tells_that_a_collector_speaks_grpc() {
    let collector = Collector::default();
    let endpoint = collector.clone().listen("http").await + "/tenant:4317";
    let span = span_of_a_call(&collector, &[("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint)]).await;
    assert_eq!(span.name, "chessrules.v1.GameService/Status");
}

#[tokio::test(flavor = "multi_thread")]
async fn spans_go_through_the_proxy_that_the_environment_names() {
    // The collector stands in for the proxy. Nothing listens at the endpoint itself.
    let collector = Collector::default();
    let proxy = collector.clone().listen("http").await;
    let endpoint = format!("http://127.0.0.1:{}", free_port());
    let variables = [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.as_str()),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
        ("HTTP_PROXY", &proxy),
        ("NO_PROXY", "none.invalid"),
    ];
    assert_eq!(span_of_a_call(&collector, &variables).await.name, "chessrules.v1.GameService/Status");
}

#[tokio::test]
async fn only_a_well_formed_traceparent_is_followed() {
    let server = Server::start(&[]);
    let short = &TRACE[1..];
    let signed = format!("+{}", &TRACE[1..]);
    for (header, named, is_followed) in [
        (format!("00-{TRACE}-{PARENT}-01"), TRACE, true),
        (format!("01-{TRACE}-{PARENT}-01-later"), TRACE, true),
        ("00-abc-1-1".to_owned(), "00000abc", false),
        (format!("00-{short}-{PARENT}-01"), short, false),
        (format!("00-{signed}-{PARENT}-01"), short, false),
        (format!("00-{TRACE}-{PARENT}-1"), TRACE, false),
        (format!("00-{TRACE}-{PARENT}-01-"), TRACE, false),
    ] {
        let started = server.games().stub().start(with_header(new_game(""), "traceparent", &header)).await.unwrap();
        let trace_id = started.into_inner().game.unwrap().last_change.unwrap().trace_id;
        assert_eq!(trace_id.ends_with(named), is_followed, "{header}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flag_has_a_span_of_its_own_under_its_revisions_trace_id() {
    use crate::support::clocks::{change, timed, white_has};
    let collector = Collector::default();
    let endpoint = collector.clone().listen("http").await;
    let mut server = Server::spawn(Server::command(&[]).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint));
    server.games().start(timed("g", white_has(1))).await.unwrap();
    let flagged = server.games().to_the_end("g").await.pop().unwrap();
    server.stop();
    let spans = collector.0.lock().unwrap();
    let flag = spans.iter().find(|span| span.name == "flag").unwrap();
    assert_eq!(attributes(flag, "game_id revision change ending"), "g #2 END TIMEOUT");
    assert_eq!(
        format!("{:032x}", u128::from_be_bytes(flag.trace_id[..].try_into().unwrap())),
        change(&flagged).trace_id
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_span_of_an_expired_tickets_move_names_its_game_and_the_server() {
    use crate::support::tickets::{AccessFiles, claims, signed};
    let collector = Collector::default();
    let files = AccessFiles::new();
    let mut command = Server::command(&["--server-name", "east"]);
    let mut server = Server::spawn(
        command.args(files.flags()).env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.clone().listen("http").await),
    );
    let lapsed = signed(&claims("g", "white", serde_json::json!({ "exp": crate::support::clocks::now() / 1000 - 5 })));
    let request =
        with_header(crate::support::calls::move_in("g", "e4", 1), "authorization", &format!("Bearer {lapsed}"));
    server.games().stub().r#move(request).await.unwrap_err();
    server.stop();
    assert_eq!(attributes(&collector.calls()[0], "game_id server reason"), "g east TICKET_EXPIRED");
}
