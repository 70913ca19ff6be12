use std::sync::Arc;
use std::time::Duration;

use tokio::io::DuplexStream;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::Error;
use super::call::{Admission, ServerContext};
use super::health::Health;
use super::protocols::Origins;
use super::services;
use super::settings::{DEFAULT_CONNECTION_LIMITS, DEFAULT_MAX_WATCHERS, DEFAULT_STORE_LIMITS};
use super::transport::Connections;
use crate::games::Games;
use crate::limits::{ThreadPool, WatchPlaces};
use crate::store::{Pooling, StoreAddress, StoreSettings};
use crate::telemetry::Tracer;

const PIPE_BYTES: usize = 256 << 10;

/// A server inside this process, on the current tokio runtime. It opens no port, and keeps its games in memory.
#[derive(Clone)]
pub struct Local {
    connections: Arc<Connections>,
    _upkeep: Arc<AbortOnDropHandle<()>>,
}

impl Local {
    /// Starts one with no games.
    pub async fn start() -> Result<Self, Error> {
        let (server, games) = Self::server().await?;
        Ok(Self::serving(server, games))
    }

    async fn server() -> Result<(ServerContext, Arc<Games>), String> {
        let store = StoreSettings {
            address: StoreAddress::Memory,
            postgres_connections: 0,
            postgres_pooling: Pooling::Auto,
            forgets_traces: false,
        };
        let pool = ThreadPool::new(Handle::current(), Duration::MAX);
        let games = Arc::new(Games::open(store, pool.clone()).await.map_err(|error| error.to_string())?);
        let health = Health::start(games.clone()).await;
        let dispatch = Box::new(services::dispatcher(
            games.clone(),
            health,
            &pool,
            DEFAULT_STORE_LIMITS,
            TaskTracker::new(),
            None,
        )?);
        let stopping = CancellationToken::new();
        // With no tickets there are no spectators, so they need no connections.
        let watch_places = WatchPlaces::new(DEFAULT_MAX_WATCHERS, 0);
        Ok((ServerContext { dispatch, access: None, watch_places, pool, tracer: Tracer::default(), stopping }, games))
    }

    fn serving(server: ServerContext, games: Arc<Games>) -> Self {
        let upkeep = async move {
            tokio::join!(games.keep_time(), games.feed().keep_moving());
        };
        Self {
            connections: Arc::new(Connections::new(server, Origins::new(&[], false), None, DEFAULT_CONNECTION_LIMITS)),
            _upkeep: Arc::new(AbortOnDropHandle::new(tokio::spawn(upkeep))),
        }
    }

    /// A new connection, which speaks HTTP/2 with no TLS.
    pub fn connect(&self) -> DuplexStream {
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let server = self.clone();
        tokio::spawn(async move {
            server.connections.serve(ours, Admission::Admitted).await;
            // The whole of it is kept until here, so that clocks go on while a connection is open.
            drop(server);
        });
        theirs
    }
}

#[cfg(test)]
mod tests {
    use futures_util::stream;
    use hyper_util::rt::TokioIo;
    use tonic::Code;
    use tonic::transport::Endpoint;

    use super::*;
    use crate::proto::rules_service_client::RulesServiceClient;
    use crate::proto::{AnalyzePositionRequest, StreamPgnRequest, ValidatePgnRequest};
    use crate::rpc::{HandlerOutput, ReplySource};

    /// No input is known to cause a panic, so some are planted behind the pipeline.
    #[tokio::test]
    async fn a_panic_fails_its_own_call_only_and_is_logged() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt().json().flatten_event(true).with_writer(log.reopen().unwrap());
        let _logging = tracing::subscriber::set_default(subscriber.finish());

        let (mut server, games) = Local::server().await.unwrap();
        let dispatch = server.dispatch;
        server.dispatch = Box::new(move |call, input| match call.method.short_name() {
            "ValidatePgn" => Ok(Box::pin(async { panic!("planted in a call") })),
            "StreamPgn" => {
                let replies = stream::poll_fn(|_| panic!("planted in a stream"));
                Ok(Box::pin(async {
                    Ok(HandlerOutput::Stream(ReplySource { replies: Box::pin(replies), loss: None }))
                }))
            }
            _ => dispatch(call, input),
        });
        let mut only_connection = Some(TokioIo::new(Local::serving(server, games).connect()));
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
