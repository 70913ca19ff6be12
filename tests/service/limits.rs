//! Sizes, deadlines and shedding.

use chess_rules::proto::*;
use futures_util::StreamExt;
use prost::Message;
use tonic::Code;

use crate::raw::{Raw, VALIDATE, ending, every_rpc, framed};
use crate::support::calls::{assert_fault, move_in, new_game, validation};
use crate::support::server::{Server, metric};
use crate::support::store::Store;
use crate::support::{eventually, free_port};

const MIB: usize = 1 << 20;

#[tokio::test]
async fn what_is_no_proper_request_gets_the_specs_code_and_a_reason() {
    let server = Server::start(&[]);
    let raw = Raw::connect(&server.address).await;
    let too_long = [&[0][..], &(4 * MIB as u32 + 1).to_be_bytes()].concat();
    for rpc in every_rpc() {
        assert_eq!(raw.call(&rpc, &[], too_long.clone()).await, "8 MESSAGE_TOO_LARGE", "{rpc}");
        assert_eq!(raw.call(&rpc, &[], framed(&[0xff; 9])).await, "3 INVALID_FIELD", "{rpc}");
        assert_eq!(raw.call(&rpc, &[], framed(&[0; 9])[..8].to_vec()).await, "3 INVALID_FIELD", "{rpc}");
    }
    let request = framed(&validation("", "e4").encode_to_vec());
    assert_eq!(raw.call(VALIDATE, &[], request.repeat(2)).await, "12 UNIMPLEMENTED");
    assert_eq!(raw.call(VALIDATE, &[("grpc-encoding", "snappy")], request.clone()).await, "12 UNIMPLEMENTED");
    assert_eq!(raw.call("/chessrules.v1.RulesService/Nothing", &[], request).await, "12 UNIMPLEMENTED");

    let largest = ValidatePgnRequest {
        pgn: Some(validate_pgn_request::Pgn::Text(" ".repeat(4 * MIB - 5))),
        ..Default::default()
    };
    assert_eq!(largest.encoded_len(), 4 * MIB);
    assert!(server.rules().validate_pgn(largest).await.is_ok());
}

#[tokio::test]
async fn a_request_may_arrive_a_byte_at_a_time() {
    let server = Server::start(&[]);
    let (response, mut request) = Raw::connect(&server.address).await.open(VALIDATE, &[]).await;
    for byte in framed(&validation("", "e4").encode_to_vec()) {
        request.send_data(vec![byte].into(), false).unwrap();
    }
    request.send_data(Vec::new().into(), true).unwrap();
    assert_eq!(ending(response).await, "0");
}

#[tokio::test]
async fn a_passed_deadline_is_deadline_exceeded() {
    let server = Server::start(&[]);
    server.games().start(new_game("g")).await.unwrap();
    let raw = Raw::connect(&server.address).await;
    let soon = [("grpc-timeout", "50m")];
    let (response, _unfinished) = raw.open(VALIDATE, &soon).await;
    assert_eq!(ending(response).await, "4 DEADLINE_EXCEEDED");
    let watch = WatchRequest { game_id: "g".into(), ..Default::default() };
    assert_eq!(
        raw.call("/chessrules.v1.GameService/Watch", &soon, framed(&watch.encode_to_vec())).await,
        "4 DEADLINE_EXCEEDED"
    );
}

#[tokio::test]
async fn watchers_and_connections_are_shed_until_one_leaves() {
    let metrics = format!("127.0.0.1:{}", free_port());
    let server = Server::start(&["--max-watchers", "1", "--max-connections", "1", "--metrics-listen", &metrics]);
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    let watch = games.watch("g", 0, false).await.unwrap();
    assert_fault(games.watch("g", 0, false).await, Code::ResourceExhausted, "OVERLOADED");
    assert_fault(server.games().status("g").await, Code::ResourceExhausted, "OVERLOADED");
    for series in ["chess_watchers", "chess_shed_total{limit=\"watchers\"}", "chess_shed_total{limit=\"connections\"}"]
    {
        assert_eq!(metric(&metrics, series), 1.0, "{series}");
    }
    drop(watch);
    eventually(async || games.watch("g", 0, false).await.is_ok()).await;
    drop(games);
    eventually(async || server.games().status("g").await.is_ok()).await;
}

#[tokio::test]
async fn unfinished_requests_shut_out_large_calls_only_and_only_while_they_last() {
    let server = Server::start(&["--max-request-bytes", &(4 * MIB).to_string()]);
    let large = async || {
        server
            .rules()
            .validate_pgn(ValidatePgnRequest {
                pgn: Some(validate_pgn_request::Pgn::Text(" ".repeat(MIB))),
                ..Default::default()
            })
            .await
    };
    let raw = Raw::connect(&server.address).await;
    let mut unfinished = None;
    let mut answer = None;
    // A large call can overtake the last bytes of the unfinished request. The server then sheds that request instead,
    // so each attempt sends its own.
    eventually(async || {
        let (response, mut request) = raw.open(VALIDATE, &[]).await;
        request.send_data(framed(&vec![0; 4 * MIB])[..3 * MIB].to_vec().into(), false).unwrap();
        // The window is 512 KiB, so room for more shows that the server has taken nearly all.
        request.reserve_capacity(1);
        std::future::poll_fn(|cx| request.poll_capacity(cx)).await;
        unfinished = Some((response, request));
        answer.insert(large().await).is_err()
    })
    .await;
    assert_fault(answer.unwrap(), Code::ResourceExhausted, "OVERLOADED");
    assert!(server.rules().validate_move(validation("", "e4")).await.is_ok());
    drop(unfinished);
    eventually(async || large().await.is_ok()).await;
}

#[tokio::test]
async fn waiting_writes_are_shed_and_a_cancelled_one_is_made_whole() {
    let store = Store::sqlite();
    let server = store.serve(&["--max-waiting-writes", "1"]);
    let games = server.games();
    games.start(new_game("g")).await.unwrap();
    let lock = rusqlite::Connection::open(store.location()).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let is_shed = async || games.play(move_in("unknown", "e4", 0)).await.unwrap_err().code() == Code::ResourceExhausted;
    tokio::select! {
        played = crate::support::calls::retrying(|| games.play(move_in("g", "e4", 1))) => panic!("{played:?}"),
        () = eventually(is_shed) => {}
    }
    lock.execute_batch("ROLLBACK").unwrap();
    eventually(async || server.log_text().contains("move played")).await;
    assert_eq!(games.moves("g").await, ["e2e4"]);
}

#[tokio::test]
async fn a_caller_whose_long_requests_would_wait_too_long_is_shed_and_nobody_else() {
    let server = Server::start(&["--max-queue-time", "1ns", "--threads", "1"]);
    // Long work with a short answer, so that the caller outruns the server.
    let pgn = validate_pgn_request::Pgn::Text(format!("1. e4 {}*", "(d4)".repeat(50_000)));
    let flooding = server.rules();
    let request = ValidatePgnRequest { pgn: Some(pgn), ..Default::default() };
    let call = async |mut rules: rules_service_client::RulesServiceClient<_>| rules.validate_pgn(request.clone()).await;
    let flood = |at_once| futures_util::stream::iter(0..60).map(|_| call(flooding.clone())).buffer_unordered(at_once);
    assert!(flood(17).all(async |reply| reply.is_ok()).await);
    let mut replies = flood(40).filter_map(|reply| std::future::ready(reply.err()));
    assert!(replies.next().await.unwrap().message().contains("--max-queue-time"));
    assert!(flooding.clone().validate_move(validation("", "e4")).await.is_ok() && call(server.rules()).await.is_ok());
}
