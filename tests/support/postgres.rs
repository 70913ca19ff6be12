//! A throwaway PostgreSQL cluster on loopback.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// PostgreSQL will not run as root.
const NOBODY: u32 = 65_534;

pub struct Cluster {
    folder: TempDir,
    pub port: u16,
}

/// From `POSTGRES_BIN`, Debian's folder, or the path.
fn program(name: &str) -> PathBuf {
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

    fn hand_over(&self, path: &Path) {
        if is_root() {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }

    fn as_owner(&self, name: &str) -> Command {
        let mut command = super::command(program(name).to_str().unwrap());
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
        succeed(self.as_owner("pg_ctl").args(["start", "--wait", "--log=log"]));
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
