//! `brief`, and the keys of played moves' positions.

use chess_rules::proto::*;
use serde_json::Value;

use crate::curl::curl;
use crate::support::calls::{new_game, rest_of, words};
use crate::support::feed::from_start;
use crate::support::store::Store;

crate::on_both_stores!(brief_leaves_out_three_fields_and_no_other, a_move_has_a_position_key_where_it_has_a_fen);

fn in_brief(mut game: Game) -> Game {
    let board = game.board.as_mut().unwrap();
    assert!(board.rows.len() == 8 && board.pieces.len() == 32);
    board.rows.clear();
    board.pieces.clear();
    Game { legal_moves: Vec::new(), ..game }
}

async fn brief_leaves_out_three_fields_and_no_other(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    games.play_out(new_game("g"), "e4 f5 Qh5").await;
    let full = games.timeline("g").await;
    assert!(full.iter().all(|game| !game.legal_moves.is_empty()));
    let expected: Vec<_> = full.into_iter().map(in_brief).collect();

    let watch = WatchRequest { game_id: "g".into(), until_current: true, brief: true, ..Default::default() };
    assert_eq!(rest_of(games.stub().watch(watch).await.unwrap().into_inner()).await.unwrap(), expected);
    let listed = games.list(ListGamesRequest { brief: true, ..Default::default() }).await.unwrap();
    assert_eq!(listed.games, expected[3..]);
    let fed = games.events(WatchGamesRequest { brief: true, ..from_start() }).await.unwrap();
    assert_eq!(fed.into_iter().map(|event| event.game.unwrap()).collect::<Vec<_>>(), expected);

    for (query, is_full) in [("", true), ("&brief", false)] {
        let page = curl(&server, &format!("/events?game_id=g&after_revision=3&until_current{query}"), &[], None).text();
        let message: Value = page.lines().find_map(|line| line.strip_prefix("data: ")).unwrap().parse().unwrap();
        let game = &message["game"];
        assert!(game["board"]["fen"].is_string());
        for list in [&game["legalMoves"], &game["board"]["rows"], &game["board"]["pieces"]] {
            assert_eq!(!list[0].is_null(), is_full, "{query}: {list}");
        }
    }
}

async fn a_move_has_a_position_key_where_it_has_a_fen(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    // The moves allow a capture en passant, fill a pocket and give a check, all of which a key may show.
    let moves = words("e4 a6 e5 d5 exd6 Qxd6 Bb5");
    for ruleset in [Ruleset::Standard, Ruleset::Crazyhouse, Ruleset::ThreeCheck] {
        let start = StartRequest { ruleset: ruleset.into(), history: moves[..2].to_vec(), ..new_game("") };
        let game_id = games.play_out(start, &moves[2..].join(" ")).await.game_id;
        let without_fens = games.status(&game_id).await.unwrap().moves;
        assert!(without_fens.iter().all(|played| played.fen.is_empty() && played.position_key.is_empty()));

        let request = StatusRequest { game_id, include_positions: true, ..Default::default() };
        let played = games.stub().status(request).await.unwrap().into_inner().moves;
        assert_eq!(played.len(), moves.len());
        for PlayedMove { fen, position_key, .. } in played {
            let request = AnalyzePositionRequest { ruleset: ruleset.into(), fen, ..Default::default() };
            let board = server.rules().analyze_position(request).await.unwrap().into_inner().board.unwrap();
            assert_eq!(position_key, board.position_key, "{}", board.fen);
        }
    }
}
