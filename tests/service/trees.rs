//! Whole PGN games in and out, and the names of openings.

use chess_rules::proto::*;
use futures_util::{TryStreamExt, stream};
use tonic::Code;

use crate::support::calls::{Reply, assert_fault, new_game, words};
use crate::support::server::Server;

const GAME: &str =
    "[White \"Home\"]\n[Event \"Club\"]\n\n{Start} 1. e4! {[%clk 0:02:59.5]} (1. d4 --) c5 2. Nf3 d6 0-1\n";

async fn read(server: &Server, data: impl Into<bytes::Bytes>, encoding: &str) -> Reply<Vec<PgnReport>> {
    let (data, encoding): (bytes::Bytes, _) = (data.into(), encoding.to_owned());
    let first =
        StreamPgnRequest { data: data.slice(..1), include_tree: true, encoding: encoding.clone(), faults_only: false };
    let chunks = [first, StreamPgnRequest { data: data.slice(1..), ..Default::default() }];
    let replies = server.rules().stream_pgn(stream::iter(chunks)).await?.into_inner();
    let streamed: Reply<Vec<_>> = replies.map_ok(|reply| reply.game.unwrap()).try_collect().await;
    let request = ValidatePgnRequest { pgn: Some(validate_pgn_request::Pgn::Data(data)), include_tree: true, encoding };
    let whole = server.rules().validate_pgn(request).await.map(|reply| reply.into_inner().games);
    assert_eq!(whole.as_ref().ok(), streamed.as_ref().ok());
    whole
}

async fn format(server: &Server, games: Vec<PgnGame>) -> Reply<String> {
    Ok(server.rules().format_pgn(FormatPgnRequest { games }).await?.into_inner().pgn)
}

fn node(parent: i32, san: &str) -> PgnNode {
    PgnNode { parent, san: san.to_owned(), ..Default::default() }
}

#[tokio::test]
async fn a_tree_goes_in_and_out() {
    let server = Server::start(&[]);
    let report = read(&server, GAME, "").await.unwrap().remove(0);
    let result = report.result();
    let tree = report.tree.unwrap();
    assert_eq!((result, tree.result()), (GameResult::BlackWins, GameResult::BlackWins));
    assert_eq!((tree.tags[0].name.as_str(), tree.comment.as_str()), ("White", "Start"));
    let moves: Vec<_> = tree.nodes.iter().map(|node| format!("{} {} {}", node.parent, node.uci, node.san)).collect();
    assert_eq!(moves, ["0 e2e4 e4", "0 d2d4 d4", "2 0000 --", "1 c7c5 c5", "4 g1f3 Nf3", "5 d7d6 d6"]);
    assert_eq!((&tree.nodes[0].nags[..], tree.nodes[0].clock.unwrap().to_string()), (&[1][..], "179.500s".to_owned()));
    assert_eq!((&tree.nodes[5].fen, tree.opening.as_ref().unwrap().eco.as_str()), (&report.fen, "B50"));

    let written = format(&server, vec![tree.clone()]).await.unwrap();
    let movetext = "{ Start } 1. e4 $1 { [%clk 0:02:59.5] } ( 1. d4 -- ) 1... c5 2. Nf3 d6 0-1\n\n";
    assert!(written.starts_with("[Event \"Club\"]\n[Site \"?\"]") && written.ends_with(movetext), "{written}");
    assert_eq!(read(&server, written, "").await.unwrap()[0].tree.as_ref().unwrap().nodes, tree.nodes);
}

#[tokio::test]
async fn what_cannot_be_written_is_named() {
    let server = Server::start(&[]);
    let of_nodes = |nodes: &[PgnNode]| PgnGame { nodes: nodes.to_vec(), ..Default::default() };
    let tagged = |name: &str, value: &str| PgnGame {
        tags: vec![PgnTag { name: name.to_owned(), value: value.to_owned() }],
        ..Default::default()
    };
    for (game, reason, named) in [
        (of_nodes(&[node(0, "e2-e4"), node(1, "e4")]), "INVALID_HISTORY", "games[1].nodes[1].san: node 2"),
        (of_nodes(&[node(1, "e4")]), "INVALID_HISTORY", "games[1].nodes[0].parent"),
        (of_nodes(&[node(-1, "e4")]), "INVALID_HISTORY", "has -1"),
        (of_nodes(&[node(0, "--")]), "INVALID_HISTORY", "null move"),
        (of_nodes(&[PgnNode { nags: vec![256], ..node(0, "e4") }]), "INVALID_FIELD", "nags"),
        (of_nodes(&vec![PgnNode::default(); 100_001]), "LIMIT_EXCEEDED", "games[1].nodes"),
        (tagged("A\"] [B", "x"), "INVALID_FIELD", "no name for a tag"),
        (tagged("FEN", "8/8"), "INVALID_FEN", "games[1].tags"),
        (tagged("Variant", "Duck"), "INVALID_FIELD", "Duck"),
        (tagged("Event", &"x".repeat(5000)), "LIMIT_EXCEEDED", "4096"),
    ] {
        let refused = format(&server, vec![PgnGame::default(), game]).await;
        assert!(refused.as_ref().unwrap_err().message().contains(named), "{refused:?}");
        assert_fault(refused, Code::InvalidArgument, reason);
    }
    let wordy = PgnGame { comment: "x".repeat(400), ..Default::default() };
    assert_fault(format(&server, vec![wordy; 9000]).await, Code::InvalidArgument, "LIMIT_EXCEEDED");
}

#[tokio::test]
async fn a_tree_that_fits_no_reply_makes_its_game_invalid_and_no_other() {
    let server = Server::start(&[]);
    for variations in [70_000, 200_000] {
        let games = read(&server, format!("1. e4 {}*\n\n1. d4 *", "(1. d4) ".repeat(variations)), "").await.unwrap();
        assert!(!games[0].valid && games[0].tree.is_none() && games[1].tree.is_some());
        assert!(games[0].error.as_ref().unwrap().message.contains("4 MiB"));
    }
}

#[tokio::test]
async fn a_code_page_is_named_and_never_guessed() {
    let server = Server::start(&[]);
    let file = &b"[White \"\xd2\xe0\xeb\xfc\"]\n1. e4 *"[..];
    for (encoding, name) in [("windows-1251", "Таль"), (" CP1251 ", "Таль"), ("", "Òàëü")] {
        assert_eq!(read(&server, file, encoding).await.unwrap()[0].tags["White"], name);
    }
    assert_fault(read(&server, file, "cyrillic?").await, Code::InvalidArgument, "INVALID_FIELD");
}

#[tokio::test]
async fn an_opening_is_named_by_any_move_order_in_standard_chess_only() {
    let server = Server::start(&[]);
    for (ruleset, moves, expected) in [
        (Ruleset::Standard, "", None),
        (Ruleset::Standard, "e4 e5 Nf3 Nc6 Bb5", Some("C60 Ruy Lopez")),
        (Ruleset::Standard, "Nf3 Nc6 e4 e5 Bb5 h5 h4 Rh6", Some("C60 Ruy Lopez")),
        (Ruleset::Atomic, "e4 e5", None),
    ] {
        let ruleset = ruleset.into();
        let history = words(moves);
        let request = AnalyzePositionRequest { ruleset, history: history.clone(), ..Default::default() };
        let analysis = server.rules().analyze_position(request).await.unwrap().into_inner();
        let game = server.games().start(StartRequest { ruleset, history, ..new_game("") }).await.unwrap().game.unwrap();
        let status = server.games().status(&game.game_id).await.unwrap();
        assert_eq!((&status.opening, &game.board), (&analysis.opening, &analysis.board));
        assert_eq!(status.opening.map(|opening| format!("{} {}", opening.eco, opening.name)).as_deref(), expected);
    }
    let request = AnalyzePositionRequest { history: words("e4 d5 e5 f5 Ke2 Kf7"), ..Default::default() };
    let board = server.rules().analyze_position(request).await.unwrap().into_inner().board.unwrap();
    assert_eq!(board.position_key, "00fdd303c946bdd9");
}

#[tokio::test]
async fn a_date_label_is_exported_as_a_date_or_beside_one() {
    let server = Server::start(&[]);
    for (label, date, text) in [("2026-3-7", "2026.03.07", None), ("yesterday", "20", Some("yesterday"))] {
        let start = StartRequest { labels: [("Date".to_owned(), label.to_owned())].into(), ..new_game("") };
        let id = server.games().start(start).await.unwrap().game.unwrap().game_id;
        let tags = read(&server, server.games().export(&id).await.unwrap(), "").await.unwrap().remove(0).tags;
        assert!(tags["Date"].starts_with(date) && tags["Date"].len() == 10, "{tags:?}");
        assert_eq!(tags.get("DateText").map(String::as_str), text);
    }
}
