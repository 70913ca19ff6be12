//! A sender that has been overtaken takes nothing back.

use std::process::Stdio;

use chess_rules::proto::RelayRequest;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tonic::Code;

use super::source::Source;
use crate::support::calls::assert_fault;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{PATIENCE, command};

crate::on_both_stores!(a_game_is_changed_only_at_the_revision_that_is_named);

fn version(moves: &str) -> String {
    format!("[White \"Home\"]\n[Black \"Away\"]\n\n{moves} *\n")
}

async fn a_game_is_changed_only_at_the_revision_that_is_named(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let relay = async |pgn: String, revision| {
        let request = RelayRequest { game_id: "g".into(), pgn, if_revision: Some(revision), ..Default::default() };
        games.stub().relay(request).await.map(|reply| reply.into_inner().changed)
    };
    assert!(relay(version("1. e4"), 0).await.unwrap());
    assert!(relay(version("1. e4 e5"), 1).await.unwrap());
    let of_others = "[White \"Host\"]\n[Black \"Guest\"]\n\n1. d4 *";
    for revision in [0, 1, 3] {
        assert!(!relay(version("1. e4 e5"), revision).await.unwrap());
        assert_fault(relay(version("1. e4"), revision).await, Code::Aborted, "REVISION_MISMATCH");
        assert_fault(relay(of_others.into(), revision).await, Code::Aborted, "REVISION_MISMATCH");
    }
    assert_fault(relay(of_others.into(), 2).await, Code::AlreadyExists, "GAME_EXISTS");
    assert_fault(relay(version("1. e4"), -1).await, Code::InvalidArgument, "INVALID_FIELD");
    assert_eq!(games.moves("g").await, ["e2e4", "e7e5"]);
    assert!(relay(version("1. e4"), 2).await.unwrap());
}

/// Joins the listener's first caller to the server, but holds back its first bytes that have `text` in them until
/// `meanwhile` has run.
async fn forward_holding(listener: TcpListener, server: &Server, text: &str, meanwhile: impl FnOnce()) {
    let (mut caller, _) = listener.accept().await.unwrap();
    let mut server = TcpStream::connect(&server.address).await.unwrap();
    // Large enough that no read cuts the text in two.
    let mut sent = Vec::with_capacity(1 << 20);
    let mut answered = Vec::new();
    while !String::from_utf8_lossy(&sent).contains(text) {
        server.write_all(&sent).await.unwrap();
        sent.clear();
        tokio::select! {
            read = caller.read_buf(&mut sent) => assert!(read.unwrap() > 0, "{text} was never sent"),
            _ = server.read_buf(&mut answered) => caller.write_all(&std::mem::take(&mut answered)).await.unwrap(),
        }
    }
    meanwhile();
    server.write_all(&sent).await.unwrap();
    // The caller may end its connection with a reset.
    let _ = copy_bidirectional(&mut caller, &mut server).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_client_takes_nothing_back() {
    // It is overtaken while it reads the stored games, or while its version is on the way.
    for held in ["r-1", "Nf3"] {
        for (stored, plies) in [(None, &[4][..]), (Some("1. e4"), &[1, 4])] {
            let server = Server::start(&[]);
            let source = Source::new();
            let relay = |moves| assert_eq!(source.relay(&server, &version(moves), "r").status, 0);
            stored.into_iter().for_each(relay);
            source.write(&version("1. e4 e5 2. Nf3"));

            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
            client.args(["--server", &listener.local_addr().unwrap().to_string(), "relay", "--prefix", "r"]);
            let mut slow = client.arg(&source.path).stdout(Stdio::null()).spawn().unwrap();
            let overtaking = forward_holding(listener, &server, held, || relay("1. e4 e5 2. Nf3 Nc6"));
            timeout(PATIENCE, overtaking).await.unwrap();
            assert!(slow.wait().unwrap().success());

            let story: Vec<_> = server.games().timeline("r-1").await.iter().map(|game| game.ply).collect();
            assert_eq!(story, plies, "{held}");
        }
    }
}
