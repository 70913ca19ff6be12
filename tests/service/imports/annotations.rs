//! Nothing of a game is lost.

use chess_rules::proto::*;
use rand::RngExt;
use rand::seq::SliceRandom;
use tonic::Code;

use super::{annotated_games, export, export_pages, ids, import, oldest_first, statuses};
use crate::access::{file_of, path};
use crate::archive::until_all_are_packed;
use crate::client::run;
use crate::importing::import as start_with;
use crate::support::calls::{Games, assert_fault};
use crate::support::clocks::Act;
use crate::support::positions::seeded;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    a_file_comes_out_as_it_went_in_and_is_stored_once,
    the_moves_that_still_stand_keep_their_annotations,
    damaged_annotations_are_named_and_the_rest_exported
);

/// The moves and annotations of a game in export format, without its result.
fn movetext(pgn: &str) -> Vec<&str> {
    let mut words: Vec<_> = pgn.split_once("\n\n").unwrap().1.split_whitespace().collect();
    words.pop();
    words
}

/// The valid games of a file, as `pgn --clean` writes them.
fn cleaned(file: &[u8]) -> Vec<String> {
    let file = file_of(file);
    let written = run(&["--local", "pgn", "--clean", "--drop-invalid", path(&file)], "").out;
    format!("\n\n{written}").split("\n\n[Event ").skip(1).map(|rest| format!("[Event {rest}\n\n")).collect()
}

/// `IMPORT_PGN` names a folder of real files, to use in place of the seeded one.
async fn a_file_comes_out_as_it_went_in_and_is_stored_once(store: Store) {
    let files: Vec<Vec<u8>> = match std::env::var_os("IMPORT_PGN") {
        Some(folder) => {
            std::fs::read_dir(folder).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect()
        }
        None => vec![annotated_games(400).concat().into_bytes()],
    };
    let server = store.serve(&[]);
    let games = server.games();
    let mut rng = seeded(1);
    for file in files {
        let earlier = export(&games).await.len();
        let mut imported = import(&games, &file).await;
        imported.retain(|game| game.status() != ImportStatus::Refused);
        let mut clean = cleaned(&file);
        assert_eq!(imported.len(), clean.len());
        let stored: Vec<_> =
            imported.iter().zip(&clean).filter(|(game, _)| game.status() == ImportStatus::Stored).collect();
        let exported = export(&games).await.split_off(earlier);
        assert_eq!(exported.len(), stored.len());
        for (exported, (imported, clean)) in exported.iter().zip(stored) {
            assert_eq!((&exported.game_id, movetext(&exported.pgn)), (&imported.game_id, movetext(clean)));
            assert_eq!(games.export(&exported.game_id).await.unwrap(), exported.pgn);
        }

        assert!(!statuses(&import(&games, &file).await).contains(&ImportStatus::Stored));
        let again = import(&games, exported.iter().map(|game| game.pgn.as_str()).collect::<String>()).await;
        assert!(again.iter().all(|game| game.status() == ImportStatus::Known), "{again:?}");
        for _ in 0..3 {
            clean.shuffle(&mut rng);
            import(&games, clean[rng.random_range(0..=clean.len())..].concat()).await;
        }
        assert_eq!(export(&games).await.split_off(earlier), exported);
    }
    assert!(store.integer("SELECT count(*) FROM chess_games") > 0);
}

async fn moves_of(games: &Games, id: &str) -> String {
    movetext(&games.export(id).await.unwrap()).join(" ")
}

async fn the_moves_that_still_stand_keep_their_annotations(store: Store) {
    let server = store.serve(&["--pack-after", "0s"]);
    let games = server.games();
    let pgn = "{Before} 1. e4! {One} (1. d4 {Other} d5) 1... e5 {Two} (1... c5) 2. Nf3 {Three} *";
    let first = "{ Before } 1. e4 $1 { One } ( 1. d4 { Other } 1... d5 )";
    games.start(start_with("started", pgn)).await.unwrap();
    for id in ["started", &import(&games, pgn).await[0].game_id] {
        let game = games.acts(&games.status(id).await.unwrap().game.unwrap(), &[Act::Move("Nc6")]).await;
        assert_eq!(
            moves_of(&games, id).await,
            format!("{first} 1... e5 {{ Two }} ( 1... c5 ) 2. Nf3 {{ Three }} 2... Nc6")
        );
        // The same move, played again, is no longer the one that was annotated.
        games
            .acts(&game, &[Act::TakeBack(3), Act::Move("e5"), Act::End(EndReason::Agreement, Color::Unspecified)])
            .await;
        assert_eq!(moves_of(&games, id).await, format!("{first} 1... e5"));
        until_all_are_packed(&store).await;
        assert_eq!(moves_of(&games, id).await, format!("{first} 1... e5"));
    }
    assert!(games.start(start_with("started", "1. e4 e5 2. Nf3 {Other words} *")).await.unwrap().replayed);
    games.relay("relayed", pgn, "").await.unwrap();
    assert_eq!(moves_of(&games, "relayed").await, "1. e4 e5 2. Nf3");

    games.delete("started").await.unwrap();
    assert_eq!(store.integer("SELECT count(*) FROM chess_annotations"), 1);
}

async fn damaged_annotations_are_named_and_the_rest_exported(store: Store) {
    let server = store.serve(&[]);
    let games = server.games();
    let file = super::rounds(0..3);
    let imported = import(&games, &file).await;
    store.execute("UPDATE chess_annotations SET bytes = substr(bytes, 1, 12) WHERE game = 2");
    assert_fault(games.export(&imported[1].game_id).await, Code::DataLoss, "DATA_LOSS");
    let [page] = &export_pages(&games, oldest_first(), false).await[..] else { panic!() };
    assert_eq!((page.games.len(), &page.damaged_game_ids[..]), (2, &ids(&imported)[1..2]));
    assert_eq!(statuses(&import(&games, &file).await)[1], ImportStatus::Different);
    let ran = run(&["--server", &server.address, "export"], "");
    assert!(ran.status == 1 && ran.err.contains(&imported[1].game_id), "{}", ran.err);
}

#[tokio::test]
async fn what_would_not_fit_a_reply_is_refused_or_comes_without_positions() {
    let server = Server::start(&[]);
    let games = server.games();
    let commented = |bytes: usize| {
        let comment = format!("{{{}}}", "word ".repeat(bytes / 5 / 100));
        format!("[White \"{bytes}\"] {} 1-0\n\n", format!("Nf3 {comment} Nf6 Ng1 Ng8 ").repeat(100))
    };
    let long = format!("[White \"long\"] {} {{{}}} 1-0\n\n", "Nf3 Nf6 Ng1 Ng8 ".repeat(4900), "word ".repeat(600_000));
    let imported = import(&games, [commented(4_300_000), commented(3_900_000), long, commented(1000)].concat()).await;
    use ImportStatus::{Refused, Stored};
    assert_eq!(statuses(&imported), [Refused, Stored, Stored, Stored], "{imported:?}");
    assert!(imported[0].error.as_ref().unwrap().message.contains("4 MiB"));

    let pages = export_pages(&games, oldest_first(), true).await;
    let plies: Vec<_> = pages.iter().flat_map(|page| &page.games).map(|game| game.moves.len()).collect();
    assert_eq!(plies, [400, 0, 400]);
    assert_eq!(pages.iter().flat_map(|page| &page.too_large_game_ids).collect::<Vec<_>>(), [&imported[2].game_id]);
}
