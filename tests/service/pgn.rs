//! `ValidatePgn`, `StreamPgn` and `ExportPgn`.

use chess_rules::proto::*;
use futures_util::{TryStreamExt, stream};
use tonic::Code;

use crate::support::calls::{Reply, assert_fault, end_of, new_game};
use crate::support::server::Server;

async fn validate(server: &Server, text: &str) -> Reply<Vec<PgnReport>> {
    let request = ValidatePgnRequest { pgn: Some(validate_pgn_request::Pgn::Text(text.into())), ..Default::default() };
    Ok(server.rules().validate_pgn(request).await?.into_inner().games)
}

async fn stream_in_chunks(server: &Server, text: &str, bytes: usize) -> Vec<PgnReport> {
    let chunks: Vec<_> = text
        .as_bytes()
        .chunks(bytes)
        .map(|chunk| StreamPgnRequest { data: chunk.to_vec().into(), ..Default::default() })
        .collect();
    let replies = server.rules().stream_pgn(stream::iter(chunks)).await.unwrap().into_inner();
    replies.map_ok(|reply| reply.game.unwrap()).try_collect().await.unwrap()
}

#[tokio::test]
async fn both_calls_give_the_same_reports() {
    let server = Server::start(&[]);
    let file = "[White \"Réti\"]\n1. f3 e5 2. g4 Qh4# 1-0\n\n[White \"b\"]\n1. e4 e5 2. Bb2 *\n1. d4\n";
    let reports = validate(&server, file).await.unwrap();
    assert_eq!(
        reports.iter().map(|game| (game.index, game.line, game.valid)).collect::<Vec<_>>(),
        [(0, 1, true), (1, 4, false), (2, 6, true)]
    );
    assert_eq!((reports[0].outcome.unwrap().ending(), reports[0].warnings.len()), (Ending::Checkmate, 1));
    let error = reports[1].error.clone().unwrap();
    assert_eq!((error.line, error.column, error.ply, error.token.as_str()), (5, 13, 3, "Bb2"));
    assert_eq!(error.rejection.unwrap().reason(), RejectionReason::OwnPieceOnTarget);
    for bytes in [1, 7, 1000] {
        assert_eq!(stream_in_chunks(&server, file, bytes).await, reports);
    }
    let request = StreamPgnRequest { data: file.into(), faults_only: true, ..Default::default() };
    let replies = server.rules().stream_pgn(stream::iter([request])).await.unwrap().into_inner();
    let brief: Vec<_> = replies.map_ok(|reply| reply.game.unwrap()).try_collect().await.unwrap();
    let faults = |PgnReport { index, line, valid, error, warnings, .. }| PgnReport {
        index,
        line,
        valid,
        error,
        warnings,
        ..Default::default()
    };
    assert_eq!(brief, reports.into_iter().map(faults).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_stream_that_is_read_on_two_threads_gives_the_same_reports() {
    use rand::seq::IndexedRandom;
    let server = Server::start(&["--threads", "2"]);
    let mut rng = crate::support::positions::seeded(1);
    // Each makes the start of the next game look like something else, or something else like a start.
    let movetexts = [
        "1. e4 e5 1-0",
        "1. e4 e5",
        "1. e4 * {on the line}",
        "1. e4 *\n\nI won 1-0",
        "1. e4 {quoting\n\n[Event \"inner\"]\n\n1. d4 *\n\n[Event \"too\"]} e5 *",
        "1. e4 {never closed *",
        "1. e4 (1. d4 *",
        "1. e4 Ké2 * ; é",
        "",
    ];
    for _ in 0..20 {
        let game = |round| {
            format!(
                "[Event \"{round}\"]\n[Site \"{}\"]\n\n{}\n\n",
                "é".repeat(200),
                movetexts.choose(&mut rng).unwrap()
            )
        };
        let file: String = (0..700).map(game).collect::<String>().replace('\n', "\r\n");
        let alone = validate(&server, &file).await.unwrap();
        assert!(
            stream_in_chunks(&server, &file, 33_333).await == alone
                && stream_in_chunks(&server, &file, 1 << 20).await == alone
        );
    }
}

#[tokio::test]
async fn a_report_is_sent_as_its_game_ends() {
    let server = Server::start(&[]);
    let first = stream::iter([StreamPgnRequest { data: "1. e4 e5 1-0\n".into(), ..Default::default() }]);
    let mut replies =
        server.rules().stream_pgn(futures_util::StreamExt::chain(first, stream::pending())).await.unwrap().into_inner();
    let reply = tokio::time::timeout(crate::support::PATIENCE, replies.message()).await.unwrap().unwrap();
    assert_eq!(reply.unwrap().game.unwrap().moves, ["e2e4", "e7e5"]);
}

#[tokio::test]
async fn what_does_not_fit_one_reply_is_pointed_to_the_stream() {
    let server = Server::start(&[]);
    assert_eq!(validate(&server, &"1. e4 *\n".repeat(1000)).await.unwrap().len(), 1000);
    let long_games = format!("{}*\n", "Nf3 Nf6 Ng1 Ng8 ".repeat(5000)).repeat(40);
    for (file, games) in [("1. e4 *\n".repeat(1001), 1001), (long_games, 40)] {
        let refused = validate(&server, &file).await;
        assert!(refused.as_ref().unwrap_err().message().contains("StreamPgn"));
        assert_fault(refused, Code::InvalidArgument, "LIMIT_EXCEEDED");
        assert_eq!(stream_in_chunks(&server, &file, 4_000_000).await.len(), games);
    }
}

#[tokio::test]
async fn an_export_reads_back_in_every_ruleset_and_labels_stay_text() {
    let server = Server::start(&[]);
    let forging = r#"x"] [Result "1-0"] \"#;
    let labels = [("White", forging), ("Result", "1-0"), ("Fen", "x"), ("VARIANT", "Atomic"), ("lower", "x")];
    for (ruleset, moves, reason, player, termination) in [
        (Ruleset::Standard, "e4 e5", EndReason::Timeout, Color::White, "time forfeit"),
        (Ruleset::Standard, "e4", EndReason::Stop, Color::Unspecified, "unterminated"),
        (Ruleset::Chess960, "e4 e5", EndReason::Resignation, Color::White, "normal"),
        (
            Ruleset::KingCapture,
            "e4 d5 exd5 Kd7 d6 Kc6 dxc7 Kb5 cxd8",
            EndReason::Stop,
            Color::Unspecified,
            "adjudication",
        ),
    ] {
        let labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let id = server
            .games()
            .play_out(StartRequest { ruleset: ruleset.into(), labels, ..new_game("") }, moves)
            .await
            .game_id;
        let game = server.games().end(end_of(&id, reason, player)).await.unwrap().game.unwrap();
        let reports = validate(&server, &server.games().export(&id).await.unwrap()).await.unwrap();
        let [report] = reports.as_slice() else { panic!("{reports:?}") };
        assert_eq!(
            (report.valid, report.warnings.len(), report.ruleset(), &report.fen),
            (true, 0, ruleset, &game.board.unwrap().fen)
        );
        assert_eq!((report.tags["White"].as_str(), report.tags["Termination"].as_str()), (forging, termination));
        assert!(!["Fen", "VARIANT", "lower"].iter().any(|name| report.tags.contains_key(*name)));
    }
}
