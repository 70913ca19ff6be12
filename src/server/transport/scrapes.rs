//! Answers Prometheus at `/metrics`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::listener::next_connection;
use crate::games::GameKeeper;

const SCRAPES_AT_ONCE: usize = 64;
const SCRAPE_TIME: Duration = Duration::from_secs(10);
/// A scrape waits this long for the store to be measured. Later scrapes reuse the figures for the same time.
const MEASURE_TIME: Duration = Duration::from_secs(1);

pub(in crate::server) async fn serve_metrics(
    listener: TcpListener,
    games: Arc<GameKeeper>,
    page: impl Fn() -> String + Clone + Send + Sync + 'static,
) {
    let mut scrapes = JoinSet::new();
    let mut measured = None::<Instant>;
    loop {
        while scrapes.len() >= SCRAPES_AT_ONCE {
            scrapes.join_next().await;
        }
        let stream = TokioIo::new(next_connection(&listener).await);
        let page = page.clone();
        if measured.is_none_or(|measured| measured.elapsed() > MEASURE_TIME) {
            let _ = tokio::time::timeout(MEASURE_TIME, games.measure_store()).await;
            measured = Some(Instant::now());
        }
        let service = hyper::service::service_fn(move |request: Request<_>| {
            std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), &page)))
        });
        scrapes.spawn(tokio::time::timeout(
            SCRAPE_TIME,
            http1::Builder::new().keep_alive(false).serve_connection(stream, service),
        ));
    }
}

fn answer(path: &str, page: impl Fn() -> String) -> Response<String> {
    let (status, text) = match path {
        "/metrics" => (StatusCode::OK, page()),
        _ => (StatusCode::NOT_FOUND, "The metrics are at /metrics.\n".to_owned()),
    };
    let mut response = Response::new(text);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(prometheus::TEXT_FORMAT));
    response
}
