//! The HTTP client of the OTLP exporter: one HTTP/1.1 connection to the collector, kept open between exports.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use opentelemetry_http::{HttpClient, HttpError};
use rustls::ClientConfig;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Mutex;
use tokio_rustls::TlsConnector;
use tower::ServiceExt;

const MAX_RESPONSE_BYTES: usize = 4 << 20;

type Connection = SendRequest<Full<Bytes>>;

#[derive(Debug)]
pub(super) struct CollectorClient {
    endpoint: Uri,
    /// From `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`.
    proxy: Option<Intercept>,
    tls: Arc<ClientConfig>,
    timeout: Duration,
    idle_connection: Mutex<Option<Connection>>,
}

impl CollectorClient {
    pub(super) fn new(endpoint: Uri, tls: ClientConfig, timeout: Duration) -> Self {
        let proxy = Matcher::from_env().intercept(&endpoint);
        Self { endpoint, proxy, tls: Arc::new(tls), timeout, idle_connection: Mutex::default() }
    }

    fn uses_tls(&self) -> bool {
        self.endpoint.scheme_str() == Some("https")
    }

    async fn connect(&self) -> Result<Connection, HttpError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let socket = match &self.proxy {
            None => tcp.oneshot(self.endpoint.clone()).await?,
            Some(proxy) if !self.uses_tls() => tcp.oneshot(proxy.uri().clone()).await?,
            Some(proxy) => {
                let tunnel = Tunnel::new(proxy.uri().clone(), tcp);
                let tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                tunnel.oneshot(self.endpoint.clone()).await?
            }
        };
        if !self.uses_tls() {
            return handshake(socket.into_inner()).await;
        }
        let name = self.endpoint.host().unwrap_or_default().trim_matches(['[', ']']).to_owned().try_into()?;
        handshake(TlsConnector::from(self.tls.clone()).connect(name, socket.into_inner()).await?).await
    }

    /// A proxy is sent the whole URL. The collector itself is sent only the path.
    fn address(&self, request: &mut Request<Bytes>) -> Result<(), HttpError> {
        let authority = self.endpoint.authority().map_or("", |authority| authority.as_str());
        let host = authority.rsplit('@').next().unwrap_or_default();
        request.headers_mut().entry(HOST).or_insert(host.try_into()?);
        match &self.proxy {
            Some(proxy) if !self.uses_tls() => {
                request.headers_mut().extend(proxy.basic_auth().map(|auth| (PROXY_AUTHORIZATION, auth.clone())));
            }
            _ => *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default(),
        }
        Ok(())
    }

    async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.address(&mut request)?;
        // The connection is put back only after a whole exchange, so one that has failed or timed out is never reused.
        let mut idle = self.idle_connection.lock().await;
        let mut connection = match idle.take() {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        if connection.ready().await.is_err() {
            // The collector has closed it meanwhile.
            connection = self.connect().await?;
        }
        let (head, body) = connection.send_request(request.map(Full::new)).await?.into_parts();
        let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await?.to_bytes();
        *idle = Some(connection);
        Ok(Response::from_parts(head, body))
    }
}

async fn handshake(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Connection, HttpError> {
    let (connection, driver) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(driver);
    Ok(connection)
}

#[async_trait::async_trait]
impl HttpClient for CollectorClient {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        tokio::time::timeout(self.timeout, self.send(request)).await?
    }
}
