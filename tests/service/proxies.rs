//! The server behind nginx, with nothing configured but where to send the calls.

use std::process::Child;

use tempfile::TempDir;

use crate::hang_ups::{WATCH_PROTOCOLS, watch};
use crate::support::calls::{move_in, new_game};
use crate::support::server::Server;
use crate::support::{command, eventually, free_port};

struct Nginx {
    process: Child,
    address: String,
    _folder: TempDir,
}

impl Nginx {
    async fn in_front_of(server: &Server) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        // Its own folders for temporary files need not exist, or be ours to write to.
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|name| format!("{name}_temp_path .;"));
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log off; {} server {{ listen {address}; location / {{ proxy_pass http://{}; }} }} }}",
            temporary.concat(),
            server.address
        );
        std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let process =
            command("nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()).spawn().unwrap();
        let nginx = Self { process, address, _folder: folder };
        eventually(async || std::net::TcpStream::connect(&nginx.address).is_ok()).await;
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_watch_shows_each_move_at_once_through_nginx() {
    let server = Server::start(&[]);
    let nginx = Nginx::in_front_of(&server).await;
    server.games().start(new_game("g")).await.unwrap();
    // Each text is in no earlier message, since it is a part of the FEN after its move.
    for (protocol, (text, seen)) in
        WATCH_PROTOCOLS.into_iter().zip([("e4", "/4P3/"), ("c5", "/2p5/"), ("Nf3", "/5N2/")])
    {
        let mut watcher = watch(&nginx.address, protocol, false).await;
        watcher.expect("RNBQKBNR").await;
        server.games().play(move_in("g", text, 0)).await.unwrap();
        watcher.expect(seen).await;
    }
}
