//! A `chess-server` process.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use chess_rules::proto::rules_service_client::RulesServiceClient;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::PATIENCE;
use super::calls::Games;

pub const GAME_SERVICE: &str = "chessrules.v1.GameService";

pub struct Server {
    child: Child,
    pub address: String,
    log: Arc<Mutex<Vec<String>>>,
}

pub fn connect(address: &str) -> Channel {
    Endpoint::from_shared(format!("http://{address}")).unwrap().connect_lazy()
}

impl Server {
    /// On a free port and in memory, unless `flags` say otherwise.
    pub fn command(flags: &[&str]) -> Command {
        let mut command = super::command(&super::built_program("chess-server"));
        command.env("CHESS_LISTEN", "127.0.0.1:0").env("CHESS_STORE", "memory").args(flags);
        command
    }

    pub fn start(flags: &[&str]) -> Self {
        Self::spawn(&mut Self::command(flags))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let (server, rest) = Self::spawn_unread(command);
        let log = server.log.clone();
        std::thread::spawn(move || rest.lines().map_while(Result::ok).for_each(|line| log.lock().unwrap().push(line)));
        server
    }

    /// Reads standard error only as far as the address, and gives the rest.
    pub fn spawn_unread(command: &mut Command) -> (Self, impl BufRead + Send + use<>) {
        Self::try_spawn(command).unwrap_or_else(|said| panic!("the server did not start: {said}"))
    }

    pub fn try_spawn(command: &mut Command) -> Result<(Self, impl BufRead + Send + use<>), String> {
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut rest = BufReader::new(child.stderr.take().unwrap());
        let mut server = Self { child, address: String::new(), log: Arc::default() };
        for line in rest.by_ref().lines().map(Result::unwrap) {
            let address = line
                .split_once("address")
                .filter(|(before, _)| before.contains("listening"))
                .and_then(|(_, after)| after.split('"').find(|part| part.len() > 5));
            server.address = address.unwrap_or_default().to_owned();
            server.log.lock().unwrap().push(line);
            if !server.address.is_empty() {
                return Ok((server, rest));
            }
        }
        Err(server.log_text())
    }

    /// What a server that must not start says.
    pub fn refusal(command: &mut Command) -> String {
        let child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut server = Self { child, address: String::new(), log: Arc::default() };
        let mut said = String::new();
        let status = server.wait();
        server.child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)), "{status}: {said}");
        said
    }

    pub fn channel(&self) -> Channel {
        connect(&self.address)
    }

    pub fn rules(&self) -> RulesServiceClient<Channel> {
        RulesServiceClient::new(self.channel())
    }

    pub fn games(&self) -> Games {
        Games(self.channel())
    }

    pub async fn is_serving(&self, service: &str) -> bool {
        let checked = HealthClient::new(self.channel()).check(HealthCheckRequest { service: service.to_owned() }).await;
        checked.unwrap().into_inner().status() == ServingStatus::Serving
    }

    pub fn log_text(&self) -> String {
        self.log.lock().unwrap().join("\n")
    }

    pub fn log(&self) -> Vec<Value> {
        self.log.lock().unwrap().iter().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// Its lines with this message.
    pub fn lines(&self, message: &str) -> Vec<Value> {
        self.log().into_iter().filter(|line| line["message"] == message).collect()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status;
            }
            assert!(Instant::now() < deadline, "the server did not exit");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// SIGTERM, which must end in status 0.
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.wait().success());
    }
}

/// `kill -9`.
impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The whole response to one HTTP/1.1 request.
pub fn http(address: &str, line: &str, headers: &[&str], body: &[u8]) -> String {
    let mut stream = std::net::TcpStream::connect(address).unwrap();
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let head = format!(
        "{line} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut response = Vec::new();
    let _ = stream.read_to_end(&mut response);
    String::from_utf8_lossy(&response).into_owned()
}

/// The value of one series at a `--metrics-listen` address.
pub fn metric(address: &str, series: &str) -> f64 {
    let page = http(address, "GET /metrics", &[], &[]);
    page.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or(0.0)
}
