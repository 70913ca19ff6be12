//! Starts the servers in `benches/peers`.

use std::process::{Child, Command};

use crate::support::{eventually, free_port};

pub struct Peer {
    child: Child,
    pub address: String,
}

impl Peer {
    /// `python`, `node`, or a kind in `peers/rust.rs`.
    pub fn start(kind: &str) -> Self {
        let (program, arguments) = match kind {
            "python" => (
                std::env::var("PEER_PYTHON").expect("use benches/run").into(),
                vec!["benches/peers/python_chess_server.py"],
            ),
            "node" => ("node".into(), vec!["benches/peers/chess_js_server.mjs"]),
            "stock" => (std::env::current_exe().unwrap(), vec!["peer", kind]),
            _ => (std::env::var("TUNED_PEERS").expect("use benches/run").into(), vec!["peer", kind]),
        };
        let address = format!("127.0.0.1:{}", free_port());
        let peer = Self { child: Command::new(program).args(arguments).arg(&address).spawn().unwrap(), address };
        crate::block_on(eventually(async || std::net::TcpStream::connect(&peer.address).is_ok()));
        peer
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
