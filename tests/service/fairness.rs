//! One caller's greed is not another's problem. How little it slows them is for the benchmark to say.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use chess_rules::proto::*;
use futures_util::{StreamExt, stream};
use prost::Message;
use tokio::task::JoinSet;
use tonic::Code;

use crate::access::{file_of, path, with_header};
use crate::raw::{Raw, VALIDATE, framed};
use crate::support::calls::{assert_fault, new_game};
use crate::support::eventually;
use crate::support::server::Server;
use crate::support::store::Store;

const MIB: usize = 1 << 20;

fn blank_pgn(bytes: usize) -> ValidatePgnRequest {
    ValidatePgnRequest { pgn: Some(validate_pgn_request::Pgn::Text(" ".repeat(bytes))), ..Default::default() }
}

/// The greedy caller has a connection for each call, so only its token tells that it is one.
#[tokio::test(flavor = "multi_thread")]
async fn the_greediest_writer_is_shed_first() {
    let store = Store::sqlite();
    let tokens = file_of("greedy write one\ngreedy write two\npolite write three");
    let server = store.serve(&["--tokens-file", path(&tokens), "--max-waiting-writes", "8"]);
    let shed = Arc::new(AtomicUsize::new(0));
    let is_over = Arc::new(AtomicBool::new(false));
    let flood = |token| {
        let mut games = server.games().stub();
        let shed = shed.clone();
        let is_over = is_over.clone();
        async move {
            while !is_over.load(Relaxed) {
                if let Err(status) = games.start(with_header(new_game(""), "authorization", token)).await {
                    assert!(status.message().contains("--max-waiting-writes"), "{status:?}");
                    shed.fetch_add(1, Relaxed);
                }
            }
        }
    };
    let greedy: JoinSet<_> = ["Bearer one", "Bearer two"].repeat(20).into_iter().map(flood).collect();
    eventually(async || shed.load(Relaxed) > 0).await;
    let mut polite = server.games().stub();
    for _ in 0..50 {
        polite.start(with_header(new_game(""), "authorization", "Bearer three")).await.unwrap();
    }
    is_over.store(true, Relaxed);
    greedy.join_all().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_newcomer_gets_in_even_while_the_store_is_stuck() {
    let store = Store::sqlite();
    let server = store.serve(&["--max-waiting-writes", "8"]);
    let greedy = server.games();
    let lock = rusqlite::Connection::open(store.location()).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let start = |games: crate::support::calls::Games| async move { games.start(new_game("")).await };
    let mut waiting: JoinSet<_> = (0..9).map(|_| start(greedy.clone())).collect();
    assert_fault(waiting.join_next().await.unwrap().unwrap(), Code::ResourceExhausted, "OVERLOADED");
    let polite = tokio::spawn(start(server.games()));
    assert_fault(waiting.join_next().await.unwrap().unwrap(), Code::ResourceExhausted, "OVERLOADED");
    lock.execute_batch("ROLLBACK").unwrap();
    polite.await.unwrap().unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_polite_caller_does_not_wait_behind_a_greedy_ones_queue() {
    let server = Server::start(&[]);
    let greedy = server.games();
    let polite = server.games();
    futures_util::future::try_join_all((0..200).map(|_| greedy.start(new_game("")))).await.unwrap();
    let answered = Arc::new(AtomicUsize::new(0));
    let page = ListGamesRequest { page_size: 200, ..Default::default() };
    let list = |_| {
        let greedy = greedy.clone();
        let answered = answered.clone();
        let page = page.clone();
        async move { greedy.list(page).await.map(|_| answered.fetch_add(1, Relaxed)) }
    };
    let _waiting: JoinSet<_> = (0..1000).map(list).collect();
    eventually(async || answered.load(Relaxed) > 20).await;
    polite.list(page.clone()).await.unwrap();
    assert!(answered.load(Relaxed) < 500);
}

#[tokio::test]
async fn a_caller_who_hoards_bytes_leaves_room_for_another() {
    let server = Server::start(&[]);
    let raw = Raw::connect(&server.address).await;
    let mut hoard = Vec::new();
    for _ in 0..16 {
        let (response, mut request) = raw.open(VALIDATE, &[]).await;
        request.send_data(framed(&vec![0; 4 * MIB])[..4 * MIB].to_vec().into(), false).unwrap();
        request.reserve_capacity(1);
        std::future::poll_fn(|cx| request.poll_capacity(cx)).await;
        hoard.push((response, request));
    }
    server.rules().validate_pgn(blank_pgn(4 * MIB - 5)).await.unwrap();
    let own = framed(&blank_pgn(4 * MIB - 5).encode_to_vec());
    assert_eq!(raw.call("/chessrules.v1.RulesService/ValidatePgn", &[], own).await, "8 OVERLOADED");
}

#[tokio::test]
async fn idle_streams_hold_next_to_nothing() {
    let server = Server::start(&[]);
    let chunk = StreamPgnRequest { data: (" ".repeat(4 * MIB - 20) + "1. e4 * 1. d4").into(), ..Default::default() };
    let mut idle = Vec::new();
    for _ in 0..30 {
        let chunks = stream::iter([chunk.clone()]).chain(stream::pending());
        let mut reports = server.rules().stream_pgn(chunks).await.unwrap().into_inner();
        assert!(reports.message().await.unwrap().unwrap().game.unwrap().valid);
        idle.push(reports);
    }
    server.rules().validate_pgn(blank_pgn(4 * MIB - 5)).await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL's programs"]
async fn a_large_read_that_is_shed_names_its_own_limit() {
    let cluster = crate::support::postgres::Cluster::start();
    let server = Server::start(&["--store", &cluster.url(), "--max-large-reads", "1"]);
    let games = server.games();
    let other = crate::support::postgres::outsider(&cluster.url()).await;
    games.start(new_game("g")).await.unwrap();
    other.batch_execute("BEGIN; LOCK chess_games").await.unwrap();
    let exports = futures_util::future::join_all((0..3).map(|_| games.export("g"))).await;
    let shed = exports.into_iter().find(|export| export.as_ref().unwrap_err().message().contains("--max-large-reads"));
    assert_fault(shed.unwrap(), Code::ResourceExhausted, "OVERLOADED");
}
