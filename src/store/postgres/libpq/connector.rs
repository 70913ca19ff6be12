//! Tries each host in turn, until one takes writes.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use rand::seq::SliceRandom;
use tokio::time::timeout;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, Connection, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::files;
use super::parameters::Parameters;
use super::tls::Tls;
use crate::store::{Result, StoreError, TIMEOUT};

/// Short enough to reach a second host within the store's time-out.
const CONNECT_TIME: Duration = Duration::from_secs(2);
/// Where builds of libpq look for the socket.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// A new connection. It does nothing until `connection` is polled.
pub(in crate::store::postgres) struct Link {
    pub(in crate::store::postgres) client: Client,
    pub(in crate::store::postgres) connection:
        Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>,
    /// Its place in the list of hosts.
    pub(in crate::store::postgres) host: usize,
}

struct Host {
    /// A name, an address, or the folder of a Unix socket.
    name: String,
    /// What its line in the password file starts with.
    name_in_passfile: String,
    address: Option<IpAddr>,
    port: u16,
}

impl Host {
    fn is_socket(&self) -> bool {
        self.address.is_none() && self.name.starts_with('/')
    }
}

pub(in crate::store::postgres) struct Connector {
    hosts: Vec<Host>,
    /// The host to try first: the one that last worked.
    first: AtomicUsize,
    shared: Config,
    password_file: Option<PathBuf>,
    connect_time: Duration,
    tls: Tls,
}

impl Connector {
    pub(in crate::store::postgres) fn new(url: &str) -> std::result::Result<Self, String> {
        let parameters = Parameters::read(url)?;
        let hosts = hosts(&parameters)?;
        let password_file = parameters.get("passfile").map(PathBuf::from).or_else(|| files::at_home(".pgpass"));
        Ok(Self {
            tls: Tls::new(&parameters, !hosts.iter().all(Host::is_socket))?,
            hosts,
            first: AtomicUsize::new(0),
            shared: shared_config(&parameters)?,
            password_file: password_file.filter(|_| parameters.bytes("password").is_none()),
            connect_time: match parameters.number::<i32>("connect_timeout")? {
                Some(seconds @ 1..) => Duration::from_secs(seconds as u64),
                _ => CONNECT_TIME,
            },
        })
    }

    /// Takes a standby or a read-only session too.
    pub(in crate::store::postgres) fn for_reading_only(mut self) -> Self {
        self.shared.target_session_attrs(TargetSessionAttrs::Any);
        self
    }

    /// Errors give a host's number, not its name: that could be part of a badly written password.
    pub(in crate::store::postgres) async fn connect(&self) -> Result<Link> {
        let first = self.first.load(Relaxed);
        let count = self.hosts.len();
        let mut errors = Vec::new();
        for (place, host) in self.hosts.iter().enumerate().cycle().skip(first).take(count) {
            match self.connect_to_host(place, host).await {
                Ok(link) => {
                    self.first.store(place, Relaxed);
                    return Ok(link);
                }
                Err(error) if count == 1 => return Err(error),
                Err(error) => errors.push((place + 1, error)),
            }
        }
        let causes =
            errors.iter().map(|(number, error)| format!("host {number}: {error}")).collect::<Vec<_>>().join("; ");
        let all_refuse = errors.iter().all(|(_, error)| matches!(error, StoreError::Refused(_)));
        Err(if all_refuse { StoreError::Refused(causes) } else { StoreError::Unavailable(causes) })
    }

    /// A host has stopped answering, so the next one is tried first.
    pub(in crate::store::postgres) fn pass_over(&self, host: usize) {
        let _ = self.first.compare_exchange(host, (host + 1) % self.hosts.len(), Relaxed, Relaxed);
    }

    async fn connect_to_host(&self, place: usize, host: &Host) -> Result<Link> {
        let too_slow = |_| StoreError::Unavailable(format!("it did not let us in within {:?}", self.connect_time));
        let addresses = match host.address {
            None if !host.is_socket() => {
                let found = timeout(self.connect_time, tokio::net::lookup_host((&*host.name, host.port))).await;
                let found = found.map_err(too_slow)?.map_err(|error| StoreError::Unavailable(error.to_string()))?;
                found.map(|address| Some(address.ip())).collect()
            }
            address => vec![address],
        };
        let mut error = StoreError::Unavailable("its name has no address".to_owned());
        for address in addresses {
            match timeout(self.connect_time, self.shake_hands(place, host, address)).await.map_err(too_slow).flatten() {
                Ok(link) => return Ok(link),
                // A refusal says more than a closed port at the name's next address.
                Err(_) if matches!(error, StoreError::Refused(_)) => {}
                Err(latest) => error = latest,
            }
        }
        Err(error)
    }

    async fn shake_hands(&self, place: usize, host: &Host, address: Option<IpAddr>) -> Result<Link> {
        let mut config = self.shared.clone();
        config.host(&host.name).port(host.port);
        address.map(|address| config.hostaddr(address));
        if let Some(password) = self.password_file.as_ref().and_then(|file| {
            let user = config.get_user()?;
            files::password(
                file,
                [&host.name_in_passfile, &host.port.to_string(), config.get_dbname().unwrap_or(user), user],
            )
        }) {
            config.password(password);
        }
        let mut errors = Vec::new();
        for &mode in if host.is_socket() { &[SslMode::Disable] } else { self.tls.attempts } {
            match config.ssl_mode(mode).connect(self.tls.connect.clone()).await {
                Ok((client, connection)) => {
                    return Ok(Link { client, connection, host: place });
                }
                Err(error) => errors.push(StoreError::from(error)),
            }
        }
        errors.dedup_by_key(|error| error.to_string());
        Err(errors.into_iter().reduce(StoreError::then).unwrap_or_else(StoreError::timed_out))
    }
}

/// It is compiled into libpq. The packages that choose the first also create it.
fn default_socket_folder() -> &'static str {
    let [packaged, upstream] = SOCKET_FOLDERS;
    if Path::new(packaged).is_dir() { packaged } else { upstream }
}

fn hosts(parameters: &Parameters) -> std::result::Result<Vec<Host>, String> {
    let mut names = parameters.list("host");
    let addresses = parameters.list("hostaddr");
    let ports = parameters.list("port");
    let is_unnamed = names.is_empty() && addresses.is_empty();
    if names.is_empty() {
        names = if addresses.is_empty() { SOCKET_FOLDERS.to_vec() } else { addresses.clone() };
    }
    if !addresses.is_empty() && addresses.len() != names.len() || ports.len() > 1 && ports.len() != names.len() {
        return Err("host, hostaddr and port do not list equally many".to_owned());
    }
    let host = |(place, name): (usize, &&str)| {
        let address = addresses.get(place).filter(|address| !address.is_empty());
        let port = ports.get(place).or(ports.first()).filter(|port| !port.is_empty());
        let given = [name, address.unwrap_or(&"")].into_iter().find(|name| !name.is_empty()).copied();
        // libpq calls its default socket folder `localhost` in the password file, and any other folder by its path.
        let name_in_passfile = given.filter(|name| !is_unnamed && *name != default_socket_folder());
        Ok(Host {
            name: given.unwrap_or_else(|| default_socket_folder()).to_owned(),
            name_in_passfile: name_in_passfile.unwrap_or("localhost").to_owned(),
            address: address.map(|address| address.parse()).transpose().map_err(|_| "hostaddr is no IP address")?,
            port: port
                .map_or(Ok(5432), |port| port.parse())
                .map_err(|_| "the URL's port is no number; percent-encode any @ : / ? & in the password")?,
        })
    };
    let mut hosts = names.iter().enumerate().map(host).collect::<std::result::Result<Vec<_>, String>>()?;
    if parameters.choice("load_balance_hosts", &[("disable", false), ("random", true)])? == Some(true) {
        hosts.shuffle(&mut rand::rng());
    }
    Ok(hosts)
}

/// What is the same for every host.
fn shared_config(parameters: &Parameters) -> std::result::Result<Config, String> {
    let mut config = Config::new();
    let user = parameters.get("user").map(str::to_owned).or_else(|| whoami::username().ok());
    config.user(user.ok_or("the URL names no user, and this process has no name")?);
    parameters.bytes("password").map(|password| config.password(password));
    parameters.get("dbname").map(|name| config.dbname(name));
    parameters.get("options").map(|options| config.options(options));
    let name = parameters.get("application_name").or(parameters.get("fallback_application_name"));
    config.application_name(name.unwrap_or("chess-server"));

    let wants_writer = [
        ("any", true),
        ("read-write", true),
        ("primary", true),
        ("prefer-standby", false),
        ("standby", false),
        ("read-only", false),
    ];
    if parameters.choice("target_session_attrs", &wants_writer)? == Some(false) {
        tracing::warn!("target_session_attrs is overruled: this server needs the host that takes writes");
    }
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);

    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    parameters.choice("channel_binding", &bindings)?.map(|binding| config.channel_binding(binding));
    let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
    parameters.choice("sslnegotiation", &negotiations)?.map(|negotiation| config.ssl_negotiation(negotiation));

    // As in libpq, 0 leaves a setting to the default.
    let positive = |name| parameters.number::<u32>(name).map(|number| number.filter(|number| *number > 0));
    let seconds = |seconds: u32| Duration::from_secs(seconds.into());
    config.keepalives(parameters.number::<i32>("keepalives")? != Some(0));
    config.keepalives_idle(seconds(positive("keepalives_idle")?.unwrap_or(30)));
    positive("keepalives_interval")?.map(|interval| config.keepalives_interval(seconds(interval)));
    positive("keepalives_count")?.or(positive("keepalives_retries")?).map(|count| config.keepalives_retries(count));
    config.tcp_user_timeout(
        positive("tcp_user_timeout")?.map_or(2 * TIMEOUT, |millis| Duration::from_millis(millis.into())),
    );
    Ok(config)
}
