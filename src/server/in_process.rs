use std::sync::Arc;

use tokio::io::DuplexStream;
use tokio_util::sync::CancellationToken;

use super::Error;
use super::call::{Admission, ServerContext};
use super::health::Health;
use super::protocols::Origins;
use super::services::Services;
use super::settings::{DEFAULT_CONNECTION_LIMITS, DEFAULT_MAX_WATCHERS};
use super::transport::Connections;
use crate::games::RefusalInbox;
use crate::limits::{ThreadPool, WatchPlaces};
use crate::rpc::{Games, Rules};
use crate::telemetry::Tracer;

const PIPE_BYTES: usize = 256 << 10;

/// A server inside this process, on the current tokio runtime. It opens no port, and keeps its games in memory.
#[derive(Clone)]
pub struct Local {
    connections: Arc<Connections>,
}

impl Local {
    /// Starts one with no games.
    pub async fn start() -> Result<Self, Error> {
        let games = Games::open("memory").await?;
        let health = Health::start(games.keeper()).await;
        let refusals = games.keeper().refusal_inbox();
        Ok(Self::serving(Services::new(Rules::default(), games, health)?, refusals))
    }

    fn serving(services: Box<dyn super::call::Services>, refusals: Arc<RefusalInbox>) -> Self {
        let server = ServerContext {
            services,
            access: None,
            // With no tickets there are no spectators, so they need no connections.
            watch_places: WatchPlaces::new(DEFAULT_MAX_WATCHERS, 0),
            pool: ThreadPool::of_host(),
            refusals,
            trace_url: None,
            tracer: Tracer::default(),
            stopping: CancellationToken::new(),
        };
        let connections = Connections::new(server, Origins::new(&[], false, false), None, DEFAULT_CONNECTION_LIMITS);
        Self { connections: Arc::new(connections) }
    }

    /// A new connection, which speaks HTTP/2 with no TLS.
    pub fn connect(&self) -> DuplexStream {
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let connections = self.connections.clone();
        tokio::spawn(async move { connections.serve(ours, Admission::Admitted).await });
        theirs
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::BoxFuture;
    use futures_util::stream;
    use hyper_util::rt::TokioIo;
    use tonic::codegen::BoxStream;
    use tonic::transport::Endpoint;
    use tonic::{Code, Request, Response, Streaming};
    use tower::Service;

    use super::*;
    use crate::proto::rules_service_client::RulesServiceClient;
    use crate::proto::rules_service_server::{RulesService, RulesServiceServer};
    use crate::proto::*;
    use crate::rpc::{Answer, Call, Method};
    use crate::server::call::{self, GrpcResponse, HandlerInput, HandlerOutput};

    struct Panicking;

    #[tonic::async_trait]
    impl RulesService for Panicking {
        async fn validate_pgn(&self, _: Request<ValidatePgnRequest>) -> Answer<ValidatePgnResponse> {
            panic!("planted in a call")
        }

        async fn stream_pgn(&self, _: Request<Streaming<StreamPgnRequest>>) -> Answer<BoxStream<StreamPgnResponse>> {
            Ok(Response::new(Box::pin(stream::poll_fn(|_| panic!("planted in a stream")))))
        }

        async fn analyze_position(&self, request: Request<AnalyzePositionRequest>) -> Answer<AnalyzePositionResponse> {
            Rules::default().analyze_position(request).await
        }
    }

    impl call::Services for Panicking {
        fn serve_grpc(&self, _: &Method, request: http::Request<tonic::body::Body>) -> GrpcResponse {
            RulesServiceServer::new(Self).call(request)
        }

        fn handle(&self, _: Call, _: HandlerInput) -> BoxFuture<'_, crate::rpc::Result<HandlerOutput>> {
            unreachable!("the test speaks only gRPC")
        }
    }

    /// No input is known to cause a panic, so some are planted behind the layers.
    #[tokio::test]
    async fn a_panic_fails_its_own_call_only_and_is_logged() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt().json().flatten_event(true).with_writer(log.reopen().unwrap());
        let _logging = tracing::subscriber::set_default(subscriber.finish());

        let mut only_connection =
            Some(TokioIo::new(Local::serving(Box::new(Panicking), RefusalInbox::new()).connect()));
        let connector = tower::service_fn(move |_| std::future::ready(only_connection.take().ok_or("it reconnected")));
        let mut client = RulesServiceClient::new(
            Endpoint::from_static("http://local").connect_with_connector(connector).await.unwrap(),
        );

        // The long request panics on the thread pool.
        for encoding in [String::new(), " ".repeat(100_000)] {
            let error = client.validate_pgn(ValidatePgnRequest { encoding, ..Default::default() }).await.unwrap_err();
            assert_eq!(error.code(), Code::Internal);
            assert!(!error.message().contains("planted"));
        }
        let mut reports = client.stream_pgn(stream::empty::<StreamPgnRequest>()).await.unwrap().into_inner();
        assert_eq!(reports.message().await.unwrap_err().code(), Code::Internal);
        let analysis = client.analyze_position(AnalyzePositionRequest::default()).await.unwrap();
        assert_eq!(analysis.into_inner().legal_moves.len(), 20);

        let summary = |line: &str| {
            let line: serde_json::Value = serde_json::from_str(line).unwrap();
            ["level", "method", "cause"].map(|field| line[field].as_str().unwrap().to_owned()).join(" ")
        };
        let logged: Vec<String> = std::fs::read_to_string(log.path()).unwrap().lines().map(summary).collect();
        let in_a_call = "ERROR ValidatePgn panic: planted in a call";
        assert_eq!(logged, [in_a_call, in_a_call, "ERROR StreamPgn panic: planted in a stream"]);
    }
}
