//! A broadcast's file, and the client that relays it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use tempfile::TempDir;

use crate::client::{Ran, run_at};
use crate::support::server::Server;
use crate::support::{command, eventually};

pub struct Source {
    pub path: PathBuf,
    _folder: TempDir,
}

impl Source {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("round.pgn"), _folder: folder }
    }

    /// Replaces the file in one step, with one that has long stood still.
    pub fn write(&self, text: &str) {
        let next = self.path.with_extension("next");
        std::fs::write(&next, text).unwrap();
        File::options().write(true).open(&next).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        std::fs::rename(&next, &self.path).unwrap();
    }

    /// Writes the file, and has a new client relay it once.
    pub fn relay(&self, server: &Server, text: &str, prefix: &str) -> Ran {
        self.write(text);
        run_at(server, &format!("relay {} --prefix {prefix}", self.path.display()))
    }
}

/// `chess-client relay --every`, while it runs.
pub struct Follower {
    child: Child,
    said: Arc<Mutex<String>>,
}

impl Follower {
    pub fn start(address: &str, file: &Path) -> Self {
        let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
        client.args(["--server", address, "relay", "--prefix", "r", "--every", "20ms"]).arg(file);
        let mut child = client.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let said = Arc::<Mutex<String>>::default();
        let heard = said.clone();
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(|line| heard.lock().unwrap().push_str(&line)));
        Self { child, said }
    }

    /// Waits until it has said this since the last wait.
    pub async fn until_it_says(&self, words: &str) {
        eventually(async || self.said.lock().unwrap().contains(words)).await;
        self.said.lock().unwrap().clear();
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
