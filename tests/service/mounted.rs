//! Both services on a stock tonic server, as another program mounts them.

use chess_rules::proto::game_service_server::{GameService, GameServiceServer};
use chess_rules::proto::rules_service_client::RulesServiceClient;
use chess_rules::proto::rules_service_server::{RulesService, RulesServiceServer};
use chess_rules::proto::*;
use chess_rules::server::{self, Rules};
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Server};
use tonic::{Code, Request};

use crate::support::calls::{Games, assert_fault, move_in, new_game, validation};
use crate::support::clocks::{change, timed, white_has};
use crate::support::feed::{from_start, next_event};
use crate::support::server::connect;
use crate::support::store::Store;

async fn mount(store: &str) -> Channel {
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap().with_nodelay(Some(true));
    let channel = connect(&incoming.local_addr().unwrap().to_string());
    let router = Server::builder()
        .add_service(RulesServiceServer::new(Rules::default()))
        .add_service(GameServiceServer::new(server::Games::open(store).await.unwrap()));
    tokio::spawn(router.serve_with_incoming(incoming));
    channel
}

crate::on_both_stores!(flags_fall_and_the_feed_runs_and_chess_server_shares_the_store);
async fn flags_fall_and_the_feed_runs_and_chess_server_shares_the_store(store: Store) {
    let games = Games(mount(&store.location()).await);
    let mut feed = games.feed(from_start()).await.unwrap();
    games.play_out(timed("g", white_has(1500)), "e4 e5").await;
    assert_fault(games.play(move_in("g", "Bh8", 0)).await, Code::FailedPrecondition, "NO_MATCHING_PIECE");

    let last = games.to_the_end("g").await.pop().unwrap();
    assert_eq!(last.outcome.as_ref().unwrap().ending(), Ending::Timeout);
    while next_event(&mut feed).await.unwrap().kind() != EventKind::Ended {}
    let beside = store.serve(&[]);
    assert_eq!(beside.games().until_refusals("g", 1).await.refusals[0].attempt, "Bh8");
    assert_eq!(beside.games().status("g").await.unwrap().game.unwrap(), last);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_feed_goes_on_after_it_has_met_a_failure() {
    let store = Store::sqlite();
    let games = Games(mount(&store.location()).await);
    let mut feed = games.feed(from_start()).await.unwrap();
    store.execute("CREATE TRIGGER no BEFORE INSERT ON chess_batches BEGIN SELECT raise(ABORT, 'no'); END");
    games.start(new_game("g")).await.unwrap();
    // Long enough for the first try at publishing it.
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    store.execute("DROP TRIGGER no");
    assert_eq!(next_event(&mut feed).await.unwrap().game_id, "g");
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_are_counted_before_they_are_decoded() {
    let mut rules = RulesServiceClient::new(mount("memory").await);
    let with_history = |plies| ValidateMoveRequest { history: vec![String::new(); plies], ..validation("", "e4") };
    assert_fault(rules.validate_move(with_history(20_001)).await, Code::InvalidArgument, "LIMIT_EXCEEDED");

    let requests = vec![validation("", "e4"), with_history(20_001)];
    let results =
        rules.batch_validate_moves(BatchValidateMovesRequest { requests }).await.unwrap().into_inner().results;
    assert!(matches!(&results[0].result, Some(batch_result::Result::Response(verdict)) if verdict.legal));
    assert!(matches!(&results[1].result, Some(batch_result::Result::Error(error)) if error.reason == "LIMIT_EXCEEDED"));

    let requests = vec![with_history(20_000); 13];
    let too_much = rules.batch_validate_moves(BatchValidateMovesRequest { requests }).await;
    assert_fault(too_much, Code::InvalidArgument, "LIMIT_EXCEEDED");
}

#[tokio::test(flavor = "multi_thread")]
async fn pgn_is_streamed() {
    let chunks = ["1. e4 e", "5 * 1. Ke2 *"].map(|text| StreamPgnRequest { data: text.into(), ..Default::default() });
    let mut rules = RulesServiceClient::new(mount("memory").await);
    let mut reports = rules.stream_pgn(futures_util::stream::iter(chunks)).await.unwrap().into_inner();
    assert_eq!(reports.message().await.unwrap().unwrap().game.unwrap().moves, ["e2e4", "e7e5"]);
    assert!(!reports.message().await.unwrap().unwrap().game.unwrap().valid);
    assert_eq!(reports.message().await.unwrap(), None);
}

#[tokio::test]
async fn the_traits_can_be_called_with_no_server_and_a_trace_id_is_kept() {
    let verdict = Rules::default().validate_move(Request::new(validation("", "Bc4"))).await.unwrap().into_inner();
    assert_eq!(verdict.rejection.unwrap().reason(), RejectionReason::PathBlocked);

    let trace_id = "0af7651916cd43dd8448eb211c80319c";
    let mut request = Request::new(new_game("g"));
    request.metadata_mut().insert("traceparent", format!("00-{trace_id}-b7ad6b7169203331-01").parse().unwrap());
    let games = server::Games::open("memory").await.unwrap();
    let game = games.start(request).await.unwrap().into_inner().game.unwrap();
    assert_eq!(change(&game).trace_id, trace_id);
}

#[tokio::test]
async fn a_store_that_cannot_be_opened_is_named() {
    let error = server::Games::open("/no/such/folder/games.db").await.err().unwrap();
    assert!(error.to_string().starts_with("the store /no/such/folder/games.db: "), "{error}");
}
