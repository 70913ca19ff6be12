//! Stores of every released format open whole, and others are refused untouched.

use std::path::{Path, PathBuf};

use chess_rules::proto::ListGamesRequest;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde_json::Value;

use crate::games::play_every_ending;
use crate::support::calls::{Games, move_in, new_game};
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    format_1_opens_whole,
    a_newer_format_is_refused_untouched,
    a_strangers_tables_are_refused_untouched
);

fn fixture(store: &Store, format: u32, ending: Option<&str>) -> PathBuf {
    let (kind, own_ending) = if matches!(store, Store::Sqlite(_)) { ("sqlite", "db") } else { ("postgres", "sql") };
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/fixtures/format-{format}-{kind}.{}", ending.unwrap_or(own_ending)))
}

/// Every revision of every game, then its moves. What a position implies is left out, to keep the file small.
async fn contents(games: &Games) -> Vec<Value> {
    let descriptor = DescriptorPool::decode(chess_rules::proto::FILE_DESCRIPTOR_SET)
        .unwrap()
        .get_message_by_name("chessrules.v1.Game")
        .unwrap();
    let mut lines = Vec::new();
    for id in games.list_all(ListGamesRequest::default()).await {
        for mut game in games.timeline(&id).await {
            game.legal_moves.clear();
            game.board = game.board.map(|board| chess_rules::proto::Board { fen: board.fen, ..Default::default() });
            lines.push(
                serde_json::to_value(DynamicMessage::decode(descriptor.clone(), &game.encode_to_vec()[..]).unwrap())
                    .unwrap(),
            );
        }
        lines.push(games.moves(&id).await.into());
    }
    lines
}

/// With `RECORD_FORMAT=n`, first writes the fixture of a new format n.
async fn record(store: &Store, format: u32) {
    let mut server = store.serve(&[]);
    play_every_ending(&server.games()).await;
    let chess960 = chess_rules::proto::Ruleset::Chess960.into();
    server.games().play_out(chess_rules::proto::StartRequest { ruleset: chess960, ..new_game("random") }, "").await;
    let history = crate::support::calls::words("Nf3 Nf6 Ng1 Ng8");
    server.games().play_out(chess_rules::proto::StartRequest { history, ..new_game("active") }, "Nf3 Nf6 Ng1").await;
    let lines: String = contents(&server.games()).await.iter().map(|line| format!("{line}\n")).collect();
    server.stop();
    std::fs::write(fixture(store, format, Some("jsonl")), lines).unwrap();
    match store {
        Store::Sqlite(_) => drop(std::fs::copy(store.location(), fixture(store, format, None)).unwrap()),
        Store::Postgres(cluster) => {
            let dump = cluster.client("pg_dump", &["--no-owner", "--clean", "--if-exists"]);
            // Only the newest psql knows these two commands.
            let portable =
                dump.lines().filter(|line| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict"));
            std::fs::write(fixture(store, format, None), portable.map(|line| format!("{line}\n")).collect::<String>())
                .unwrap();
        }
    }
}

async fn opens_whole(store: Store, format: u32) {
    if std::env::var("RECORD_FORMAT") == Ok(format.to_string()) {
        record(&store, format).await;
    }
    let file = fixture(&store, format, None);
    match &store {
        Store::Sqlite(_) => drop(std::fs::copy(file, store.location()).unwrap()),
        Store::Postgres(cluster) => {
            drop(cluster.client("psql", &["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", file.to_str().unwrap()]))
        }
    }
    let server = store.serve(&[]);
    let games = server.games();
    let recorded = std::fs::read_to_string(fixture(&store, format, Some("jsonl"))).unwrap();
    assert_eq!(contents(&games).await, recorded.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>());

    // Repetitions, retries and new games go on from there.
    assert!(games.play(move_in("active", "Nf3", 1)).await.unwrap().replayed);
    assert_eq!(games.play(move_in("active", "Ng8", 4)).await.unwrap().game.unwrap().claimable_draws.len(), 1);
    games.play_out(new_game("new"), "e4").await;
    assert_eq!(games.list_all(ListGamesRequest::default()).await[0], "new");
}

async fn format_1_opens_whole(store: Store) {
    opens_whole(store, 1).await;
}

fn assert_refused_untouched(store: &Store, named: &str) {
    let state = || match store {
        Store::Sqlite(folder) => {
            folder.path().read_dir().unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect()
        }
        Store::Postgres(cluster) => cluster
            .client("pg_dump", &[])
            .lines()
            .filter(|line| !line.contains("restrict "))
            .collect::<String>()
            .into_bytes(),
    };
    let before: Vec<u8> = state();
    let said = Server::refusal(&mut Server::command(&["--store", &store.location()]));
    assert!(said.contains("--store") && said.contains(named), "{said}");
    assert!(state() == before);
}

async fn a_newer_format_is_refused_untouched(store: Store) {
    store.serve(&[]).stop();
    store.execute(if matches!(store, Store::Sqlite(_)) {
        "PRAGMA user_version = 99"
    } else {
        "UPDATE chess_format SET version = 99"
    });
    assert_refused_untouched(&store, "format 99");
}

async fn a_strangers_tables_are_refused_untouched(store: Store) {
    store.execute("CREATE TABLE chess_games (theirs TEXT)");
    assert_refused_untouched(&store, "left as it is");
}

#[test]
fn a_file_that_is_no_database_is_refused_untouched() {
    for content in ["x", "1. e4 e5 *\n", &"long ".repeat(2000)] {
        let store = Store::sqlite();
        std::fs::write(store.location(), content).unwrap();
        assert_refused_untouched(&store, "not a chess-rules database");
    }
}
