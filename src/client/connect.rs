//! The channel to the server, and the stubs on it.

use std::sync::Arc;
use std::time::Duration;

use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use tonic_health::pb::health_client::HealthClient;

use super::arguments::ConnectionArgs;
use super::tickets::HeldTicket;
use super::{Failure, Result};
use crate::proto::game_service_client::GameServiceClient;
use crate::proto::rules_service_client::RulesServiceClient;
use crate::text::{is_blank, printable};
use crate::tls::pem;
use crate::tls::trust::{Check, Trust};

const CONNECT_TIME: Duration = Duration::from_secs(5);
/// How long to wait for a reply to begin. The store gives up after 5 s, and a change both reads and writes.
const CALL_TIME: Duration = Duration::from_secs(20);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(20);

type Authorized = InterceptedService<Channel, Bearer>;

#[derive(Clone)]
pub(super) struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> std::result::Result<Request<()>, Status> {
        if let Some(header) = &self.0 {
            request.metadata_mut().insert("authorization", header.clone());
        }
        Ok(request)
    }
}

pub(super) struct Server {
    channel: Authorized,
    /// The server's URL, or `None` for a server in this process.
    pub(super) url: Option<String>,
    /// Set if the token is a ticket.
    pub(super) ticket: Option<HeldTicket>,
}

impl Server {
    /// Prepares the channel, which connects when the first call is made.
    pub(super) fn new(options: &ConnectionArgs, local: Option<Channel>) -> Result<Self> {
        let token =
            options.token.as_deref().map(|token| token.trim_matches(is_blank)).filter(|token| !token.is_empty());
        let header = token.map(|token| format!("Bearer {token}").parse()).transpose();
        let bearer = Bearer(
            header.map_err(|_| Failure::Input("--token: it has characters that a header cannot carry".to_owned()))?,
        );
        let (channel, url) = match local {
            Some(channel) => (channel, None),
            None => {
                let endpoint = endpoint(options).map_err(Failure::Input)?;
                (endpoint.connect_lazy(), Some(endpoint.uri().to_string().trim_end_matches('/').to_owned()))
            }
        };
        Ok(Self { channel: InterceptedService::new(channel, bearer), url, ticket: token.and_then(HeldTicket::read) })
    }

    pub(super) fn rules(&self) -> RulesServiceClient<Authorized> {
        RulesServiceClient::new(self.channel.clone())
    }

    pub(super) fn games(&self) -> GameServiceClient<Authorized> {
        GameServiceClient::new(self.channel.clone())
    }

    pub(super) fn health(&self) -> HealthClient<Authorized> {
        HealthClient::new(self.channel.clone())
    }
}

fn endpoint(options: &ConnectionArgs) -> std::result::Result<Endpoint, String> {
    let wrong = || format!("--server {}: it is not a URL such as http://127.0.0.1:50051", printable(&options.server));
    let (scheme, address) = options.server.trim().split_once("://").unwrap_or(("http", options.server.trim()));
    // Whoever gives a certificate must not have their token sent in the clear.
    let has_tls_flags = options.tls_ca.is_some() || options.tls_cert.is_some() || options.tls_key.is_some();
    let uses_tls = match scheme {
        "https" => true,
        "http" => has_tls_flags,
        _ => return Err(wrong()),
    };
    let endpoint = Endpoint::from_shared(format!("{}://{address}", if uses_tls { "https" } else { "http" }))
        .map_err(|_| wrong())?;
    let endpoint =
        endpoint.connect_timeout(CONNECT_TIME).timeout(CALL_TIME).http2_keep_alive_interval(KEEPALIVE_INTERVAL);
    if !uses_tls {
        return Ok(endpoint);
    }
    let trust = match &options.tls_ca {
        Some(file) => Trust::file("--tls-ca", file, Check::IssuerAndName)?,
        None => Trust::system(),
    };
    let identity =
        pem::Identity::read(("--tls-cert", options.tls_cert.as_deref()), ("--tls-key", options.tls_key.as_deref()))?;
    endpoint
        .tls_config_with_verifier(pem::tonic_config(identity), Arc::new(trust))
        .map_err(|error| format!("cannot set up TLS: {}", super::failure::root_cause(&error)))
}
