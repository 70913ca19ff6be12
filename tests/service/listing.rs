use chess_rules::proto::*;
use tonic::Code;

use crate::support::calls::{assert_fault, new_game, words};
use crate::support::store::Store;

crate::on_both_stores!(filters_combine, paging_misses_and_repeats_nothing_while_games_come_and_go, a_page_fits_a_reply);

async fn filters_combine(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let label = |key: &str, value: usize| (key.to_owned(), format!("{value}%'"));
    for number in 0..60 {
        let history = if number % 5 == 0 { words("f3 e5 g4 Qh4") } else { Vec::new() };
        let labels = [label("two", number % 2), label("three", number % 3)].into();
        games.start(StartRequest { history, labels, ..new_game(&number.to_string()) }).await.unwrap();
    }
    let check = async |state: GameState, labels: &[(String, String)], matches: fn(&usize) -> bool| {
        let request = ListGamesRequest {
            state: state.into(),
            labels: labels.iter().cloned().collect(),
            page_size: 4,
            ..Default::default()
        };
        assert_eq!(
            games.list_all(request).await,
            (0..60).rev().filter(matches).map(|id| id.to_string()).collect::<Vec<_>>()
        );
    };
    check(GameState::Unspecified, &[], |_| true).await;
    check(GameState::Over, &[], |id| id % 5 == 0).await;
    check(GameState::Active, &[label("two", 0), label("three", 0)], |id| id % 6 == 0 && id % 5 != 0).await;
    check(GameState::Unspecified, &[label("two", 0), label("four", 0)], |_| false).await;

    let page = games.list(ListGamesRequest::default()).await.unwrap();
    assert!(page.games.len() == 50 && page.games.iter().all(|game| game.legal_moves.is_empty()));
    for wrong in [
        ListGamesRequest { page_token: "1 OR 1".into(), ..Default::default() },
        ListGamesRequest { page_size: -1, ..Default::default() },
    ] {
        assert_fault(games.list(wrong).await, Code::InvalidArgument, "INVALID_FIELD");
    }
}

async fn paging_misses_and_repeats_nothing_while_games_come_and_go(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    for id in 0..20 {
        games.start(new_game(&id.to_string())).await.unwrap();
    }
    let mut request = ListGamesRequest { page_size: 3, ..Default::default() };
    let mut seen = Vec::new();
    while seen.is_empty() || !request.page_token.is_empty() {
        let page = games.list(request.clone()).await.unwrap();
        seen.extend(page.games.iter().map(|game| game.game_id.parse::<u32>().unwrap()));
        let last = &page.games.last().unwrap().game_id;
        games.delete(last).await.unwrap();
        games.start(new_game(last)).await.unwrap();
        request.page_token = page.next_page_token;
    }
    assert_eq!(seen, (0..20).rev().collect::<Vec<_>>());
    assert_fault(games.delete("unknown").await, Code::NotFound, "GAME_NOT_FOUND");
}

async fn a_page_fits_a_reply(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let request =
        StartRequest { labels: (0..32).map(|key| (format!("{key:064}"), "v".repeat(256))).collect(), ..new_game("") };
    futures_util::future::try_join_all((0..420).map(|_| games.start(request.clone()))).await.unwrap();
    let ids = games.list_all(ListGamesRequest { page_size: 9999, ..Default::default() }).await;
    assert_eq!((ids.len(), ids.iter().collect::<std::collections::HashSet<_>>().len()), (420, 420));
}
