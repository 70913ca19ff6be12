//! Every line of `tests/cases`, through a server.

use base64::prelude::{BASE64_STANDARD, Engine};
use chess_rules::notation::pgn::Reader;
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

#[tokio::test]
async fn typed() {
    check(include_str!("../cases/typed.jsonl")).await;
}

#[tokio::test]
async fn broken() {
    check(include_str!("../cases/broken.jsonl")).await;
}

async fn check(lines: &str) {
    let server = Server::start(&[]);
    for case in lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let actual = match text(&case["kind"]).as_str() {
            "move" => judge(&server, &case).await,
            "position" => analyze(&server, &case).await,
            "export" => export(&server, &case).await,
            _ => read_pgn(&server, &case).await,
        };
        assert!(includes(&actual, &case["expect"]), "{}: {actual} is not {}", case["id"], case["expect"]);
    }
}

/// Whether `actual` has all that is `expected`. Under `any_of`, one of several answers will do.
fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, field)| match key.as_str() {
            "why" => true,
            "any_of" => field.as_array().unwrap().iter().any(|answer| includes(actual, answer)),
            _ => includes(&actual[key], field),
        }),
        (Value::Array(items), Value::Array(expected)) => {
            items.len() == expected.len() && items.iter().zip(expected).all(|(item, expected)| includes(item, expected))
        }
        (Value::Number(actual), Value::Number(expected)) => actual.as_f64() == expected.as_f64(),
        _ => actual == expected,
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

fn result(number: i32) -> Option<&'static str> {
    match GameResult::try_from(number).unwrap() {
        GameResult::WhiteWins => Some("1-0"),
        GameResult::BlackWins => Some("0-1"),
        GameResult::Draw => Some("1/2-1/2"),
        _ => None,
    }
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
        result(outcome?.result)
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
        .validate_pgn(ValidatePgnRequest { pgn: Some(pgn), include_tree: case["tree"] == true, ..Default::default() })
        .await
        .unwrap()
        .into_inner();
    let node = |node: PgnNode| {
        let clock = node.clock.map(|time| std::time::Duration::try_from(time).unwrap().as_secs_f64());
        json!({ "san": node.san, "clock": clock })
    };
    let game = |game: PgnReport| {
        let error = game.error.unwrap_or_default();
        let nodes: Vec<_> = game.tree.unwrap_or_default().nodes.into_iter().map(node).collect();
        json!({
            "valid": game.valid, "plies": game.moves.len(), "fen": game.fen, "tags": game.tags,
            "line": error.line, "ply": error.ply, "warns": !game.warnings.is_empty(),
            "result": result(game.result), "nodes": nodes, "advises_chess960": error.message.contains("CHESS960"),
        })
    };
    json!({ "games": reply.games.into_iter().map(game).collect::<Vec<_>>() })
}

async fn export(server: &Server, case: &Value) -> Value {
    let stages = |list: &Value| {
        let time = |value: &Value| value.as_str().map(|time| time.parse().unwrap());
        let stage = |stage: &Value| TimeStage {
            time: time(&stage["time"]),
            increment: time(&stage["increment"]),
            delay: time(&stage["delay"]),
            ..Default::default()
        };
        list.as_array().into_iter().flatten().map(stage).collect()
    };
    let control = &case["start"]["time_control"];
    let time_control = TimeControl {
        stages: stages(&control["stages"]),
        black_stages: stages(&control["black_stages"]),
        ..Default::default()
    };
    let time_control = control.is_object().then_some(time_control);
    let request = StartRequest { time_control, pgn: text(&case["start"]["pgn"]), ..Default::default() };
    let game = server.games().start(request).await.unwrap().game.unwrap();
    let mut reader = Reader::new();
    reader.push(server.games().export(&game.game_id).await.unwrap().as_bytes());
    reader.finish();
    let exported = reader.next_game().unwrap();
    json!({ "tags": exported.tags.iter().collect::<std::collections::BTreeMap<_, _>>() })
}
