//! Which stored game `chess-client relay` takes each board for.

use std::collections::BTreeMap;

use chess_rules::proto::*;

use super::source::Source;
use crate::support::calls::Games;
use crate::support::server::Server;

/// A file from boards like `1.2 Ann Bo e4 e5 *`, which are parted by `|`: the round, the players and the movetext. Each
/// board's `Site` has its own text, by which its stored game is found.
fn file(boards: &str) -> String {
    let game = |board: &str| {
        let [round, white, black, movetext] = board.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{board}") };
        format!("[Site \"{board}\"]\n[Round \"{round}\"]\n[White \"{white}\"]\n[Black \"{black}\"]\n\n{movetext}\n\n")
    };
    boards.split(" | ").map(game).collect()
}

/// The number of the stored game that shows each board, such as `2 1 3`.
async fn numbers(games: &Games, prefix: &str, boards: &str) -> String {
    let all = games.list(ListGamesRequest { page_size: 500, ..Default::default() }).await.unwrap().games;
    let own =
        all.iter().filter_map(|game| Some((&*game.labels["Site"], game.game_id.strip_prefix(&format!("{prefix}-"))?)));
    let by_board: BTreeMap<_, _> = own.collect();
    boards.split(" | ").map(|board| by_board.get(board).copied().unwrap_or("none")).collect::<Vec<_>>().join(" ")
}

/// Relays the boards `before` and then those `after`, each with a new client, and checks the numbers of the latter.
async fn assert_numbers(cases: &[(&str, &str, &str)]) {
    let server = Server::start(&[]);
    let source = Source::new();
    for (place, (before, after, expected)) in cases.iter().enumerate() {
        let prefix = format!("case{place}");
        for boards in [before, after] {
            let ran = source.relay(&server, &file(boards), &prefix);
            assert_eq!(ran.status, 0, "{boards}: {}{}", ran.out, ran.err);
        }
        assert_eq!(numbers(&server.games(), &prefix, after).await, *expected, "{before}, and then {after}");
    }
}

#[tokio::test]
async fn a_game_keeps_its_id_through_moves_in_the_file_and_corrections() {
    assert_numbers(&[
        ("1.1 Ann Bo e4 * | 1.2 Cy Di e4 *", "1.1 Cy Di e4 c5 * | 1.2 Ann Bo e4 e5 *", "2 1"),
        ("1 Ann Bo e4 1-0 | 1 Cy Di d4 *", "1 CY di c4 *", "2"),
        ("1 Ann Bo e4 e5 1-0", "1 Ann Bo d4 *", "1"),
        // One name, with moves, without, and in a forfeit.
        ("1 Ann Bo e4 e5 * | 1 Cy Di * | 1 Ed Fay 1-0", "1 Ed Faye 1-0 | 1 Cyd Di * | 1 Ann Bob e4 c5 *", "3 2 1"),
        ("1 Ann Bo e4 * | 1 Cy Di d4 *", "1 Ann Di e4 * | 1 Cy Bo d4 *", "1 2"),
        ("1 Ann Bo e4 e5 1-0 | 1 Cy Di *", "1 Di Cy * | 1 Bo Ann e4 e5 1-0", "2 1"),
        // Both names.
        ("1 Ann Bo e4 1-0 | 1 Cy Di d4 *", "1 ? ? d4 d5 * | 1 ? ? e4 1-0", "2 1"),
        ("1 Ann Bo 0-1 | 1 Cy Di *", "1 ? ? 0-1 | 1 ? ? *", "1 2"),
        ("1 Ann Bo e4 e5 * | 1 Cy Di d4 *", "1 Cyd Dina d4 * | 1 Anna Bob e4 e5 Nf3 *", "2 1"),
        ("? ? ? * | ? ? ? 1-0", "1 Ann Bo e4 * | 1 Cy Di 1-0", "1 2"),
        // The round.
        ("1 Ann Bo e4 *", "2 Ann Bo e4 e5 *", "1"),
        ("? Ann Bo e4 e5 *", "2 Ann Bo e4 *", "1"),
        // Only the moves tell these apart, and then only the place.
        ("? Ann Bo e4 1-0 | ? Ann Bo d4 *", "? Ann Bo d4 d5 *", "2"),
        ("? ? ? e4 * | ? ? ? e4 e5 Nf3 *", "? ? ? e4 e5 Nf3 Nc6 * | ? ? ? e4 c5 *", "2 1"),
        ("? ? ? e4 * | ? ? ? e4 e5 *", "? ? ? e4 e5 * | ? ? ? e4 e5 Nf3 *", "1 2"),
        ("? ? ? e4 * | ? ? ? d4 *", "? ? ? c4 * | ? ? ? Nf3 *", "1 2"),
    ])
    .await;
}

#[tokio::test]
async fn another_game_takes_the_next_free_number() {
    assert_numbers(&[
        ("1 Ann Bo e4 * | 1 Cy Di d4 *", "1 Ed Fay * | 1 Cy Di d4 * | 1 Gus Hal c4 *", "3 2 4"),
        ("1 Ann Bo *", "1 Cy Di *", "2"),
        ("1 Ann Bo 1-0", "1 Cy Di 1-0", "2"),
        ("1 Ann Bo * | 1 Cy Di *", "1 Ann Di * | 1 Cy Bo *", "3 4"),
        // The next round, with its number and without.
        ("1.1 Ann Bo e4 1-0 | 1.2 Cy Di d4 *", "2.1 Ann Bo * | 2.2 Ed Di d4 *", "3 4"),
        ("1 Ann Bo 1-0", "2 Ann Bo e4 *", "2"),
        ("1 ? ? e4 *", "2 ? ? e4 e5 *", "2"),
        ("? Ann Bo e4 1-0 | ? Cy Di d4 0-1", "? Ann Cy e4 e5 * | ? ? ? *", "3 4"),
        // The next game of a match.
        ("1.1 Ann Bo e4 e5 1-0", "1.2 Bo Ann e4 *", "2"),
        ("1.1 Ann Bo e4 e5 1-0", "1.3 Ann Bo *", "2"),
        // The moves fit a game whose players are still there.
        ("1 Ann Bo e4 *", "1 Cy Di e4 e5 * | 1 Ann Bo d4 *", "2 1"),
        ("1 Ann Bo e4 *", "1 Cy Di e4 e5 * | 2 Ann Bo d4 *", "2 3"),
    ])
    .await;
}

fn round(number: usize, boards: usize) -> String {
    let board = |board| format!("{number}.{board} Home{board} Away{} e4 *", board + number);
    (1..=boards).map(board).collect::<Vec<_>>().join(" | ")
}

#[tokio::test]
async fn rounds_are_stored_in_order_and_found_again_beyond_deleted_ones() {
    const BOARDS: usize = 70;
    let server = Server::start(&[]);
    let games = server.games();
    let source = Source::new();
    for number in 1..=3 {
        assert_eq!(source.relay(&server, &file(&round(number, BOARDS)), "r").status, 0);
    }
    let newest_first: Vec<_> = (1..=3 * BOARDS).rev().map(|number| format!("r-{number}")).collect();
    assert_eq!(games.list_all(Default::default()).await, newest_first);
    let in_order: Vec<_> = (2 * BOARDS + 1..=3 * BOARDS).map(|number| number.to_string()).collect();
    assert_eq!(numbers(&games, "r", &round(3, BOARDS)).await, in_order.join(" "));

    for id in &newest_first[BOARDS..] {
        games.delete(id).await.unwrap();
    }
    let again = source.relay(&server, &file(&round(3, BOARDS)), "r");
    assert!(again.out.contains("0 changed, 70 unchanged"), "{}", again.out);
}

#[tokio::test]
async fn a_deleted_game_gets_the_id_of_its_place_again() {
    let server = Server::start(&[]);
    let source = Source::new();
    source.relay(&server, &file(&round(1, 3)), "r");
    server.games().delete("r-2").await.unwrap();
    source.relay(&server, &file(&round(1, 3)), "r");
    assert_eq!(numbers(&server.games(), "r", &round(1, 3)).await, "1 2 3");
}
