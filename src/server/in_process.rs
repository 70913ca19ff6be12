use std::sync::Arc;
use std::time::Duration;

use tokio::io::DuplexStream;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::Error;
use super::call::{Admission, Pipeline};
use super::health::Health;
use super::services;
use super::settings::{DEFAULT_MAX_REQUEST_BYTES, DEFAULT_MAX_STREAMS, DEFAULT_MAX_WATCHERS, DEFAULT_STORE_LIMITS};
use super::transport::Connections;
use crate::games::Games;
use crate::limits::ThreadPool;
use crate::store::{Pooling, StoreAddress, StoreSettings};
use crate::telemetry::Tracer;

const PIPE_BYTES: usize = 256 << 10;

/// A server inside this process, on the current tokio runtime. It opens no port, and keeps its games in memory.
#[derive(Clone)]
pub struct Local {
    connections: Arc<Connections>,
    _clocks: Arc<AbortOnDropHandle<()>>,
}

impl Local {
    /// Starts one with no games.
    pub async fn start() -> Result<Self, Error> {
        let (pipeline, games) = Self::pipeline().await?;
        Ok(Self::behind(pipeline, games))
    }

    async fn pipeline() -> Result<(Pipeline, Arc<Games>), String> {
        let store =
            StoreSettings { address: StoreAddress::Memory, postgres_connections: 0, postgres_pooling: Pooling::Auto };
        let pool = ThreadPool::new(Handle::current(), Duration::MAX);
        let games =
            Arc::new(Games::open(store, DEFAULT_MAX_WATCHERS, pool.clone()).await.map_err(|error| error.to_string())?);
        let health = Health::start(games.clone()).await;
        let routes = services::routes(games.clone(), health, &pool, DEFAULT_STORE_LIMITS, TaskTracker::new())?;
        let stopping = CancellationToken::new();
        Ok((Pipeline { routes, tokens: None, pool, tracer: Tracer::default(), stopping }, games))
    }

    fn behind(pipeline: Pipeline, games: Arc<Games>) -> Self {
        Self {
            connections: Arc::new(Connections::plain(pipeline, DEFAULT_MAX_REQUEST_BYTES, DEFAULT_MAX_STREAMS)),
            _clocks: Arc::new(AbortOnDropHandle::new(tokio::spawn(async move { games.keep_time().await }))),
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

    /// No input is known to cause a panic, so one is planted behind the pipeline.
    #[tokio::test]
    async fn a_panic_fails_its_own_call_only() {
        let (mut pipeline, games) = Local::pipeline().await.unwrap();
        let rules = pipeline.routes.rules;
        pipeline.routes.rules = Box::new(move |request| match request.uri().path().rsplit('/').next() {
            Some("ValidatePgn") => Box::pin(async { panic!("planted in a call") }),
            Some("StreamPgn") => {
                let frames = stream::poll_fn(
                    |_| -> std::task::Poll<Option<Result<http_body::Frame<bytes::Bytes>, tonic::Status>>> {
                        panic!("planted in a stream")
                    },
                );
                Box::pin(async {
                    Ok(http::Response::new(tonic::body::Body::new(http_body_util::StreamBody::new(frames))))
                })
            }
            _ => rules(request),
        });
        let mut only_connection = Some(TokioIo::new(Local::behind(pipeline, games).connect()));
        let connector = tower::service_fn(move |_| std::future::ready(only_connection.take().ok_or("it reconnected")));
        let mut client = RulesServiceClient::new(
            Endpoint::from_static("http://local").connect_with_connector(connector).await.unwrap(),
        );

        for encoding in [String::new(), " ".repeat(100_000)] {
            let error = client.validate_pgn(ValidatePgnRequest { encoding, ..Default::default() }).await.unwrap_err();
            assert_eq!(error.code(), Code::Internal);
        }
        let mut reports = client.stream_pgn(stream::empty::<StreamPgnRequest>()).await.unwrap().into_inner();
        assert_eq!(reports.message().await.unwrap_err().code(), Code::Internal);
        let analysis = client.analyze_position(AnalyzePositionRequest::default()).await.unwrap();
        assert_eq!(analysis.into_inner().legal_moves.len(), 20);
    }
}
