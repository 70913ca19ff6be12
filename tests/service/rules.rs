//! `RulesService`, but for PGN.

use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, validation, words};
use crate::support::server::Server;

#[tokio::test]
async fn a_legal_move_is_described_in_full() {
    let server = Server::start(&[]);
    let played = async |fen, text| {
        server.rules().validate_move(validation(fen, text)).await.unwrap().into_inner().played.unwrap()
    };
    let castling = played("5k2/8/8/8/8/8/8/4K2R w K", "e1h1").await;
    assert_eq!(
        (castling.uci.as_str(), castling.san.as_str(), castling.target.as_str(), castling.check),
        ("e1g1", "O-O+", "g1", true)
    );
    assert_eq!(
        castling.castling,
        Some(Castling { king_target: "g1".into(), rook_source: "h1".into(), rook_target: "f1".into() })
    );
    let passing = played("4k3/8/8/8/3pP3/8/8/4K3 b - e3", "dxe3").await;
    assert_eq!((passing.color(), passing.captured(), passing.en_passant), (Color::Black, PieceType::Pawn, true));
    let promoting = played("3r3k/4P3/8/8/8/8/8/K7 w", "e7d8n").await;
    assert_eq!(
        (promoting.piece(), promoting.captured(), promoting.promotion()),
        (PieceType::Pawn, PieceType::Rook, PieceType::Knight)
    );
}

#[tokio::test]
async fn a_wrong_request_names_its_field() {
    let server = Server::start(&[]);
    let with_move = |source: &str, target: &str, text: &str, promotion| ValidateMoveRequest {
        r#move: Some(Move { source: source.into(), target: target.into(), text: text.into(), promotion, drop: 0 }),
        ..Default::default()
    };
    for (request, reason, named) in [
        (ValidateMoveRequest::default(), "INVALID_FIELD", "move"),
        (with_move("e2", "e4", "e4", 0), "INVALID_FIELD", "not both"),
        (with_move("e2", "", "", 0), "INVALID_FIELD", "move.target"),
        (with_move("e2", "e4", "", 77), "INVALID_FIELD", "move.promotion"),
        (with_move("", "", "e8=Q", PieceType::Rook.into()), "INVALID_FIELD", "move.promotion"),
        (ValidateMoveRequest { ruleset: 99, ..validation("", "e4") }, "INVALID_FIELD", "ruleset"),
        (validation("8/8 w", "e4"), "INVALID_FEN", "fen"),
        (validation(&"8".repeat(1025), "e4"), "LIMIT_EXCEEDED", "1024"),
        (validation("4k3/8/8/8/8/8/8/4K3 w - - 0 1000001", "e4"), "LIMIT_EXCEEDED", "000"),
        (ValidateMoveRequest { history: words("e4 e5 Ke3"), ..validation("", "e4") }, "INVALID_HISTORY", "history[2]"),
        (
            ValidateMoveRequest { history: vec!["\x1b".repeat(100_000)], ..validation("", "e4") },
            "INVALID_HISTORY",
            "MALFORMED",
        ),
        (
            ValidateMoveRequest { history: vec![String::new(); 20_001], ..validation("", "e4") },
            "LIMIT_EXCEEDED",
            "20000",
        ),
    ] {
        let reply = server.rules().validate_move(request).await;
        let message = reply.as_ref().unwrap_err().message();
        assert!(message.contains(named) && message.len() < 400 && !message.contains(char::is_control), "{message}");
        assert_fault(reply, Code::InvalidArgument, reason);
    }
}

#[tokio::test]
async fn a_bad_batch_item_fails_alone() {
    let server = Server::start(&[]);
    let batch = async |requests| server.rules().batch_validate_moves(BatchValidateMovesRequest { requests }).await;
    let long = ValidateMoveRequest { history: vec![String::new(); 20_001], ..validation("", "e4") };
    let replied = ValidateMoveRequest { history: words("e4"), ..validation("", "e5") };
    let requests = vec![
        replied,
        validation("x", "e4"),
        validation("", "e5"),
        long,
        ValidateMoveRequest::default(),
        validation("", "e4"),
    ];
    let summary = |result: BatchResult| match result.result.unwrap() {
        batch_result::Result::Response(response) => response.legal.to_string(),
        batch_result::Result::Error(error) => error.reason,
    };
    let results: Vec<_> = batch(requests).await.unwrap().into_inner().results.into_iter().map(summary).collect();
    assert_eq!(results, words("true INVALID_FEN false LIMIT_EXCEEDED INVALID_FIELD true"));

    let wordy = ValidateMoveRequest { history: vec!["\u{1}".repeat(700)], ..validation("", "e4") };
    assert_eq!(batch(vec![wordy; 5000]).await.unwrap().into_inner().results.len(), 5000);
    assert_fault(batch(vec![ValidateMoveRequest::default(); 5001]).await, Code::InvalidArgument, "LIMIT_EXCEEDED");
}

#[tokio::test]
async fn analysis_shows_checks_pins_attackers_and_scores() {
    let server = Server::start(&[]);
    let analyze = async |fen: &str, square: &str| {
        let request = AnalyzePositionRequest { fen: fen.into(), square: square.into(), ..Default::default() };
        server.rules().analyze_position(request).await.map(|reply| reply.into_inner())
    };
    let pins = analyze("4k3/4r3/8/8/1b6/5n2/3PR3/4K3 w", "D2").await.unwrap();
    assert_eq!((pins.checkers, pins.pinned), (words("f3"), words("d2 e2 e7")));
    assert_eq!(pins.attackers.into_iter().map(|piece| piece.square).collect::<Vec<_>>(), words("e1 e2 f3 b4"));
    assert!(pins.board.unwrap().in_check);

    for (fen, scores) in [("", (38.0, 38.0)), ("1kr5/p1pb4/1p2q3/8/5NQ1/5P1P/5PP1/4RK2", (19.5, 20.0))] {
        let reply = analyze(fen, "").await.unwrap();
        assert_eq!((reply.white_score.unwrap().points, reply.black_score.unwrap().points), scores);
    }
    assert_eq!(analyze("QQQQQQBk/Q5RB/Q6Q/Q6Q/Q6Q/Q6Q/Q6Q/KQQQQQQQ w", "").await.unwrap().legal_moves.len(), 271);
    assert_fault(analyze("", "i9").await, Code::InvalidArgument, "INVALID_FIELD");
}

#[tokio::test]
async fn safe_squares() {
    let server = Server::start(&[]);
    let count = async |bishops, fen: &str, attacker: Color| {
        let request = CountSafeSquaresRequest { bishops: words(bishops), fen: fen.into(), attacker: attacker.into() };
        server.rules().count_safe_squares(request).await.map(|reply| reply.into_inner())
    };
    let lone = count("D5", "", Color::Unspecified).await.unwrap();
    assert_eq!((lone.count, lone.squares.len(), &lone.squares[..2]), (50, 50, &words("a1 b1")[..]));
    assert_eq!(count("D5 E8 G2", "", Color::Unspecified).await.unwrap().count, 42);
    // Of 62 empty squares the rook attacks nine, being blocked on a4, and the knight four others.
    for (attacker, safe) in [(Color::Unspecified, 49), (Color::White, 53), (Color::Black, 58)] {
        assert_eq!(count("", "8/8/8/8/n7/8/8/R7", attacker).await.unwrap().count, safe);
    }
    for (bishops, fen) in [("", ""), ("D5 d5", ""), ("I9", ""), ("D5", "8/8/8/8/8/8/8/8")] {
        assert_fault(count(bishops, fen, Color::Unspecified).await, Code::InvalidArgument, "INVALID_FIELD");
    }
}

#[tokio::test]
async fn king_and_stone() {
    let server = Server::start(&[]);
    let push = async |pair: &str, steps: &str| {
        let request = PushStoneRequest { king: pair[..2].into(), stone: pair[3..].into(), steps: words(steps) };
        server.rules().push_stone(request).await.map(|reply| reply.into_inner())
    };
    for (pair, steps, ends) in [
        ("A1 A2", "B L LB RB LT", "a1 a2"),
        ("A1 H8", "T", "a2 h8"),
        ("A1 A2", "T", "a2 a3"),
        ("A1 A2", "t r", "b2 a3"),
        ("A8 B7", &"RB ".repeat(18), "g2 h1"),
        ("C1 B1", "L T LB", "b2 a1"),
    ] {
        let reply = push(pair, steps).await.unwrap();
        assert_eq!(format!("{} {}", reply.king, reply.stone), ends);
    }
    assert_eq!(push("A1 A2", "B T L").await.unwrap().skipped, [0, 2]);
    assert_eq!(push("A1 A2", &"B ".repeat(100_000)).await.unwrap().skipped.len(), 100_000);
    assert_fault(push("A1 A2", &"B ".repeat(100_001)).await, Code::InvalidArgument, "LIMIT_EXCEEDED");
    assert_fault(push("A1 a1", "T").await, Code::InvalidArgument, "INVALID_FIELD");
    assert_fault(push("A1 A2", "UP").await, Code::InvalidArgument, "INVALID_FIELD");
}
