//! Imports and exports that are cut short, or that meet.

use std::process::Stdio;

use chess_rules::proto::*;

use super::{export, export_pages, ids, import, oldest_first, rounds, statuses};
use crate::access::{file_of, path};
use crate::support::store::Store;
use crate::support::{command, eventually, free_port};

crate::on_both_stores!(
    a_kill_in_mid_import_loses_nothing_and_doubles_nothing,
    imports_that_race_store_each_game_once,
    an_export_resumes_from_any_message
);

fn round_of(game: &ExportedGame) -> usize {
    game.pgn.split_once("[Round \"").unwrap().1.split_once('"').unwrap().0.parse().unwrap()
}

async fn a_kill_in_mid_import_loses_nothing_and_doubles_nothing(store: Store) {
    const GAMES: usize = 20_000;
    let address = format!("127.0.0.1:{}", free_port());
    let file = file_of(rounds(0..GAMES));
    let told = tempfile::NamedTempFile::new().unwrap();
    let server = store.serve(&["--listen", &address]);
    let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
    client.args(["--server", &address, "--json", "import", path(&file)]).stderr(Stdio::null());
    let mut client = client.stdout(told.reopen().unwrap()).spawn().unwrap();
    eventually(async || told.as_file().metadata().unwrap().len() > 0).await;
    drop(server);
    assert!(store.integer("SELECT count(*) FROM chess_games") < GAMES as i64, "the kill came too late");

    let server = store.serve(&["--listen", &address]);
    assert!(client.wait().unwrap().success());
    let id_in = |line: &str| line.parse::<serde_json::Value>().unwrap()["gameId"].as_str().unwrap().to_owned();
    let told: Vec<_> = std::fs::read_to_string(told).unwrap().lines().map(id_in).collect();
    let exported = export(&server.games()).await;
    assert!(exported.iter().map(round_of).eq(0..GAMES));
    assert!(exported.iter().map(|game| &game.game_id).eq(&told));
}

async fn imports_that_race_store_each_game_once(store: Store) {
    const GAMES: usize = 3000;
    let servers = [store.serve(&[]), store.serve(&[])];
    let [one, other] = servers.each_ref().map(|server| server.games());
    let file = rounds(0..GAMES);
    let backwards: String = (0..GAMES).rev().map(|round| rounds(round..round + 1)).collect();
    let (first, second, mut third) =
        tokio::join!(import(&one, &file), import(&other, &file), import(&other, &backwards));
    third.reverse();
    assert!(ids(&first) == ids(&second) && ids(&first) == ids(&third));
    let all = statuses(&[first, second, third].concat());
    let count = |wanted| all.iter().filter(|status| **status == wanted).count();
    assert_eq!([ImportStatus::Stored, ImportStatus::Known].map(count), [GAMES, 2 * GAMES]);
    assert_eq!(export(&one).await.len(), GAMES);
}

async fn an_export_resumes_from_any_message(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    import(&games, rounds(0..3000)).await;
    for oldest_first in [true, false] {
        let filter = ListGamesRequest { oldest_first, ..Default::default() };
        let rounds_in =
            |pages: &[ExportGamesResponse]| pages.iter().flat_map(|page| &page.games).map(round_of).collect::<Vec<_>>();
        let pages = export_pages(&games, filter.clone(), false).await;
        let mut expected: Vec<_> = (0..3000).collect();
        expected.sort_by_key(|round| if oldest_first { *round } else { 3000 - round });
        assert_eq!(rounds_in(&pages), expected);
        assert!(pages.len() > 2 && pages.last().unwrap().next_page_token.is_empty());
        for done in 1..pages.len() {
            let rest = ListGamesRequest { page_token: pages[done - 1].next_page_token.clone(), ..filter.clone() };
            assert_eq!(rounds_in(&export_pages(&games, rest, false).await), rounds_in(&pages[done..]));
        }
    }
    let page_token = games.list(ListGamesRequest::default()).await.unwrap().next_page_token;
    let refused = games.list(ListGamesRequest { page_token, ..oldest_first() }).await;
    assert_eq!(refused.unwrap_err().code(), tonic::Code::InvalidArgument, "a token is for one order");
}
