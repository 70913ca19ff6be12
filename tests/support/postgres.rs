//! A throwaway PostgreSQL cluster on loopback.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// PostgreSQL will not run as root.
const NOBODY: u32 = 65_534;

pub struct Cluster {
    folder: TempDir,
    pub port: u16,
}

/// From `POSTGRES_BIN`, Debian's folder, or the path.
pub fn program(name: &str) -> PathBuf {
    let debian =
        || Path::new("/usr/lib/postgresql").read_dir().ok()?.flatten().map(|version| version.path().join("bin")).max();
    std::env::var_os("POSTGRES_BIN").map(PathBuf::from).or_else(debian).unwrap_or_default().join(name)
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn succeed(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("this needs PostgreSQL's programs; set POSTGRES_BIN: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Cluster {
    pub fn start() -> Self {
        let cluster = Self::create();
        cluster.resume();
        cluster
    }

    /// Not yet running.
    pub fn create() -> Self {
        let cluster = Self { folder: TempDir::new().unwrap(), port: super::free_port() };
        cluster.hand_over(cluster.folder.path());
        succeed(cluster.as_owner("initdb").args([
            "--no-sync",
            "--auth=trust",
            "--username=postgres",
            "--encoding=UTF8",
            "--no-locale",
        ]));
        cluster.configure(&format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''",
            cluster.port
        ));
        cluster
    }

    /// A running copy that follows this cluster.
    pub fn standby(&self) -> Self {
        let standby = Self { folder: TempDir::new().unwrap(), port: super::free_port() };
        standby.hand_over(standby.folder.path());
        let flags =
            ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--dbname", &self.url()];
        succeed(standby.as_owner("pg_basebackup").args(flags));
        standby.configure(&format!("port = {}", standby.port));
        standby.resume();
        standby
    }

    pub fn promote(&self) {
        succeed(self.as_owner("pg_ctl").args(["promote", "--wait"]));
    }

    /// Stops each of its processes, with their sockets open, until the result is dropped.
    pub fn freeze(&self) -> Frozen {
        let postmaster = std::fs::read_to_string(self.folder.path().join("data/postmaster.pid")).unwrap();
        let others = self.sql("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
        let pids = postmaster.lines().take(1).chain(others.lines());
        let frozen = Frozen(pids.filter_map(|pid| Pid::from_raw(pid.parse().unwrap())).collect());
        frozen.signal(Signal::STOP);
        frozen
    }

    /// Debian's pgbouncer in front of it, in transaction mode.
    pub fn pooler(&self, sessions: usize) -> Pooler {
        let port = super::free_port();
        let settings = self.folder.path().join("pgbouncer.ini");
        let text = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n\
             default_pool_size = {sessions}\n",
            self.port
        );
        std::fs::write(&settings, text).unwrap();
        let child = self.in_folder("pgbouncer").arg("--quiet").arg(settings).spawn().expect("this needs pgbouncer");
        let pooler = Pooler { child, url: format!("postgres://postgres@127.0.0.1:{port}/postgres") };
        let deadline = std::time::Instant::now() + super::PATIENCE;
        while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(std::time::Instant::now() < deadline, "pgbouncer did not start");
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        pooler
    }

    pub fn folder(&self) -> &str {
        self.folder.path().to_str().unwrap()
    }

    /// Changes a setting of the running cluster.
    pub fn set(&self, name: &str, value: &str) {
        self.configure(&format!("{name} = '{value}'"));
        self.sql("SELECT pg_reload_conf()");
        while self.sql(&format!("SHOW {name}")) != value {}
    }

    fn hand_over(&self, path: &Path) {
        if is_root() {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    fn as_owner(&self, name: &str) -> Command {
        self.in_folder(program(name).to_str().unwrap())
    }

    fn in_folder(&self, program: &str) -> Command {
        let mut command = super::command(program);
        command.env("PGDATA", self.folder.path().join("data")).current_dir(self.folder.path());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// It takes effect with the next start.
    pub fn configure(&self, settings: &str) {
        let mut file =
            std::fs::File::options().append(true).open(self.folder.path().join("data/postgresql.conf")).unwrap();
        writeln!(file, "{settings}").unwrap();
    }

    /// Writes a file into the data folder, for the database alone to read.
    pub fn add_file(&self, name: &str, content: &str) {
        let path = self.folder.path().join("data").join(name);
        std::fs::write(&path, content).unwrap();
        std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        self.hand_over(&path);
    }

    pub fn resume(&self) {
        self.resume_with(&[]);
    }

    /// Starts it with these environment variables.
    pub fn resume_with(&self, variables: &[(&str, String)]) {
        succeed(self.as_owner("pg_ctl").args(["start", "--wait", "--log=log"]).envs(variables.iter().cloned()));
    }

    pub fn log_text(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// Stops it with no checkpoint: what it has not written out is lost.
    pub fn crash(&self) {
        succeed(self.as_owner("pg_ctl").args(["stop", "--mode=immediate"]));
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// Runs one of PostgreSQL's client programs on the database.
    pub fn client(&self, name: &str, flags: &[&str]) -> String {
        succeed(super::command(program(name).to_str().unwrap()).args(flags).arg(self.url()))
    }

    pub fn sql(&self, sql: &str) -> String {
        self.client("psql", &["--no-psqlrc", "--tuples-only", "--no-align", "--command", sql]).trim().to_owned()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self
            .as_owner("pg_ctl")
            .args(["stop", "--mode=immediate"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
    }
}

pub struct Frozen(Vec<Pid>);

impl Frozen {
    fn signal(&self, signal: Signal) {
        // A backend may have ended by itself.
        self.0.iter().for_each(|pid| kill_process(*pid, signal).unwrap_or_default());
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.signal(Signal::CONT);
    }
}

pub struct Pooler {
    child: Child,
    pub url: String,
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Another program's connection.
pub async fn outsider(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
