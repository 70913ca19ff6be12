//! Every line of `tests/cases`, through a server.

use base64::prelude::{BASE64_STANDARD, Engine};
use chess_rules::proto::*;
use serde_json::{Value, json};
use tonic::Code;

use crate::support::calls::{assert_fault, end_of, text_move};
use crate::support::server::Server;

#[tokio::test]
async fn reasons() {
    check(include_str!("../cases/reasons.jsonl")).await;
}

#[tokio::test]
async fn pitfalls() {
    check(include_str!("../cases/pitfalls.jsonl")).await;
}

#[tokio::test]
async fn pasted() {
    check(include_str!("../cases/pasted.jsonl")).await;
}

async fn check(lines: &str) {
    let server = Server::start(&[]);
    for case in lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let actual = match text(&case["kind"]).as_str() {
            "move" => judge(&server, &case).await,
            "position" => analyze(&server, &case).await,
            _ => read_pgn(&server, &case).await,
        };
        assert_includes(&actual, &case["expect"], &text(&case["id"]));
    }
}

fn assert_includes(actual: &Value, expected: &Value, place: &str) {
    match (actual, expected) {
        (_, Value::Object(fields)) => {
            for (key, field) in fields.iter().filter(|(key, _)| *key != "why") {
                assert_includes(
                    actual.get(key).unwrap_or_else(|| panic!("{place} lacks {key}")),
                    field,
                    &format!("{place}.{key}"),
                );
            }
        }
        (Value::Array(items), Value::Array(expected)) if items.len() == expected.len() => {
            items.iter().zip(expected).for_each(|(item, expected)| assert_includes(item, expected, place));
        }
        _ => assert_eq!(actual, expected, "{place}"),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn position(case: &Value) -> (i32, String, Vec<String>) {
    let ruleset = Ruleset::from_str_name(&format!("RULESET_{}", text(&case["ruleset"]).to_uppercase())).unwrap();
    (ruleset.into(), text(&case["fen"]), case["history"].as_array().into_iter().flatten().map(text).collect())
}

fn ending(ending: Ending) -> &'static str {
    ending.as_str_name().trim_start_matches("ENDING_")
}

async fn judge(server: &Server, case: &Value) -> Value {
    let (ruleset, fen, history) = position(case);
    let sent = &case["move"];
    let promotion = PieceType::from_str_name(&text(&sent["promotion"])).unwrap_or_default().into();
    let by_squares =
        Move { source: text(&sent["source"]), target: text(&sent["target"]), promotion, ..Default::default() };
    let r#move = sent.as_str().map_or(Some(by_squares), text_move);
    let reply =
        server.rules().validate_move(ValidateMoveRequest { ruleset, fen, history, r#move }).await.unwrap().into_inner();
    let rejection = reply.rejection.clone().unwrap_or_default();
    let played = reply.played.clone().unwrap_or_default();
    json!({
        "legal": reply.legal,
        "reason": rejection.reason().as_str_name().trim_start_matches("REJECTION_REASON_"),
        "squares": rejection.squares,
        "uci": played.uci,
        "san": played.san,
        "fen": reply.fen,
        "ending": reply.outcome.map(|outcome| ending(outcome.ending())),
        "claimable": reply.claimable_draws().map(ending).collect::<Vec<_>>(),
    })
}

async fn analyze(server: &Server, case: &Value) -> Value {
    let (ruleset, fen, history) = position(case);
    let reply = server
        .rules()
        .analyze_position(AnalyzePositionRequest { ruleset, fen: fen.clone(), history, ..Default::default() })
        .await;
    if reply.is_err() {
        assert_fault(reply, Code::InvalidArgument, "INVALID_FEN");
        return json!({ "valid": false });
    }
    let reply = reply.unwrap().into_inner();
    let flags = async |player, turn: &str| {
        // Only the side to move can run out of time.
        let fen = format!("{} {turn}", fen.split(' ').next().unwrap());
        let game = server.games().start(StartRequest { ruleset, fen, ..Default::default() }).await.ok()?.game?;
        let outcome = game.outcome.or(server
            .games()
            .end(end_of(&game.game_id, EndReason::Timeout, player))
            .await
            .ok()
            .and_then(|end| end.game?.outcome));
        Some(["", "1-0", "0-1", "1/2-1/2"][outcome?.result as usize])
    };
    json!({
        "valid": true,
        "fen": reply.board.unwrap().fen,
        "legal_moves": reply.legal_moves.len(),
        "ending": reply.outcome.map(|outcome| ending(outcome.ending())),
        "on_timeout": { "white_flags": flags(Color::White, "w").await, "black_flags": flags(Color::Black, "b").await },
    })
}

async fn read_pgn(server: &Server, case: &Value) -> Value {
    let pgn = match case["pgn_base64"].as_str() {
        Some(encoded) => validate_pgn_request::Pgn::Data(BASE64_STANDARD.decode(encoded).unwrap().into()),
        None => validate_pgn_request::Pgn::Text(text(&case["pgn"])),
    };
    let reply = server
        .rules()
        .validate_pgn(ValidatePgnRequest { pgn: Some(pgn), ..Default::default() })
        .await
        .unwrap()
        .into_inner();
    let game = |game: PgnReport| {
        let error = game.error.unwrap_or_default();
        json!({
            "valid": game.valid, "plies": game.moves.len(), "fen": game.fen, "tags": game.tags,
            "line": error.line, "ply": error.ply, "warns": !game.warnings.is_empty(),
        })
    };
    json!({ "games": reply.games.into_iter().map(game).collect::<Vec<_>>() })
}
