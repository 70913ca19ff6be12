//! A game is known by what it is.

use chess_rules::proto::ImportStatus::{Different, Known, Refused, Stored};
use chess_rules::proto::*;

use super::{export, ids, import, statuses, try_import};
use crate::importing::import as start_with;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    only_what_tells_games_apart_makes_a_new_one,
    an_erased_name_stays_erased,
    the_imports_of_format_2_are_known,
    the_imports_of_format_3_are_known
);

async fn only_what_tells_games_apart_makes_a_new_one(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let pgn = "[White \"Home\"][Date \"2020.01.01\"][ECO \"C20\"] 1. e4 {[%clk 0:01:00]} e5 {Solid} 1-0\n\n";
    games.start(start_with("started", pgn)).await.unwrap();
    let [first, double, invalid] = &import(&games, format!("{pgn}{pgn}1. e5 *")).await[..] else { panic!() };
    assert_eq!([first, double, invalid].map(ImportedGame::status), [Stored, Known, Refused]);
    assert_eq!((&double.game_id, double.line, invalid.game_id.as_str()), (&first.game_id, 3, ""));

    for (old, new, status, differs) in [
        ("[ECO", "[Site \"?\"][Black \"\"][Time \"??:??:??\"][ECO", Known, ""),
        ("1. e4", "1.e2e4\r\n", Known, ""),
        ("[%clk 0", "[%clk\r\n0", Known, ""),
        ("C20", "C21", Different, "its tags"),
        ("0:01:00", "0:01:01", Different, "clocks"),
        ("Solid", "Dull", Different, "its annotations"),
        ("e5", "e5 (c5)", Different, "its annotations"),
        ("1-0", "0-1", Different, "result"),
        ("e5", "e6", Stored, ""),
        ("Home", "home", Stored, ""),
        ("2020.01.01", "2020.01.??", Stored, ""),
        ("[ECO", "[board \"?\"][ECO", Stored, ""),
        ("[ECO", "[Annotator \"Other\"][ECO", Stored, ""),
        ("[ECO", "[Variant \"Three-check\"][ECO", Stored, ""),
        ("[ECO", "[FEN \"rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBN1 w Qkq - 0 1\"][ECO", Stored, ""),
    ] {
        let [game] = &import(&games, pgn.replace(old, new)).await[..] else { panic!("{new}") };
        assert_eq!((game.status(), game.game_id == first.game_id), (status, status != Stored), "{new}: {game:?}");
        assert_eq!(game.warnings.iter().any(|warning| warning.contains(differs)), status == Different, "{game:?}");
    }
    for (labels, status) in [("club=a", Stored), ("club=a", Known), ("club=b", Stored), ("Club=a", Different)] {
        assert_eq!(statuses(&try_import(&games, pgn, labels).await.unwrap()), [status], "{labels}");
    }
    let wrapped = "[White \"Away\"] { } 1. e4 {[%clk\n0:01:00]} 1-0\n\n";
    assert_eq!(statuses(&import(&games, [wrapped, &wrapped.replace("k\n", "k ")].concat()).await), [Stored, Known]);
    let repertoire = "1. e4 {A} *\n\n1. e4 {B} *\n\n1. e4 {A} (1. d4) *\n\n1. e4 *\n\n1. e4! {A} *\n\n1. e4 {A} *";
    assert_eq!(statuses(&import(&games, repertoire).await), [Stored, Stored, Stored, Stored, Different, Known]);
}

async fn an_erased_name_stays_erased(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let pgn = "[White \"Secret\"] 1. e4 1-0";
    let id = ids(&import(&games, pgn).await).remove(0);
    games.set_labels(&id, "White=Anonymous", "").await.unwrap();
    let again = import(&games, pgn).await;
    assert_eq!((statuses(&again), ids(&again)), (vec![Different], vec![id.clone()]));
    assert!(!export(&games).await[0].pgn.contains("Secret"));
    games.delete(&id).await.unwrap();
    assert_eq!(statuses(&import(&games, pgn).await), [Stored]);
}

/// An earlier release's `chess-client import` stored a game as its `Start` did, but under an id of this kind.
fn as_if_by_the_client(store: &Store, id: &str, digit: &str) -> String {
    let new_id = format!("pgn-{}", digit.repeat(32));
    store.execute(&format!("UPDATE chess_games SET id = '{new_id}' WHERE id = '{id}'"));
    new_id
}

async fn the_imports_of_format_2_are_known(store: Store) {
    store.restore(2);
    let id = as_if_by_the_client(&store, "imported", "a");
    let server = store.serve(&[]);
    let pgn = "[Termination \"a b\"] [odd \"c\"] 1. e4 1-0\n\n";
    let file = [pgn, &pgn.replace("e4", "e4 {[%clk 0:01:00]}"), &pgn.replace("e4", "e4 {Best}")].concat();
    let imported = import(&server.games(), file).await;
    assert_eq!((statuses(&imported), ids(&imported)), (vec![Known, Different, Different], vec![id; 3]));
}

async fn the_imports_of_format_3_are_known(store: Store) {
    store.restore(3);
    let id = as_if_by_the_client(&store, "with-clocks", "b");
    let server = store.serve(&[]);
    let games = server.games();
    let pgn = "[C++ \"kept\"] 1. e4 {[%clk 0:02:59.9]} e5 2. Nf3 {[%clk 0:02:58]} 1-0\n\n";
    let imported = import(&games, [pgn, &pgn.replace("e5", "e5 (c5)")].concat()).await;
    assert_eq!((statuses(&imported), ids(&imported)), (vec![Known, Different], vec![id; 2]));
    // That one was made by `Start`.
    assert_eq!(statuses(&import(&games, "[Termination \"a b\"] [odd \"c\"] 1. e4 1-0").await), [Stored]);
}

#[tokio::test]
async fn bad_options_are_refused_and_a_code_page_is_read() {
    let server = Server::start(&[]);
    let games = server.games();
    let refused = try_import(&games, "1. e4 *", "no/key=x").await;
    crate::support::calls::assert_fault(refused, tonic::Code::InvalidArgument, "INVALID_FIELD");
    let file = crate::access::file_of(b"[White \"\xd5\xee\xe4\"] 1. e4 *");
    crate::client::run_at(&server, &format!("import {} --encoding windows-1251", crate::access::path(&file)));
    assert!(export(&games).await[0].pgn.contains("Ход"));
}
