//! `chess-server copy`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use chess_rules::proto::*;
use rustix::process::{Pid, Signal, kill_process};

use super::seeded_games::SeededGame;
use super::view::View;
use super::{Packer, multiply, until_all_are_packed};
use crate::credits::serve_after_outage;
use crate::support::calls::{move_in, new_game};
use crate::support::clocks::{Act, timed, white_has};
use crate::support::eventually;
use crate::support::feed::{after, outlines};
use crate::support::postgres::outsider;
use crate::support::server::Server;
use crate::support::store::Store;

crate::on_both_stores!(
    everything_goes_on_in_a_copy_and_in_a_copy_of_that,
    a_running_clock_is_given_the_time_back,
    an_interrupted_copy_leaves_no_games,
    a_source_that_changes_is_refused,
    stores_that_do_not_suit_are_refused_untouched,
    games_with_large_tags_are_copied_whole
);

fn command(from: &str, to: &str) -> std::process::Command {
    Server::command(&["copy", "--from", from, "--to", to])
}

/// Gives what it printed, and then its progress.
fn copy(from: &Store, to: &Store) -> String {
    let output = command(&from.location(), &to.location()).output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{said}");
    said
}

async fn everything_goes_on_in_a_copy_and_in_a_copy_of_that(middle: Store) {
    let first = Store::sqlite();
    let mut packer = Packer::start(&first, &[]);
    let games = packer.server.games();
    for seed in 0..4 {
        let mut game = SeededGame::start(&games, seed, 20, seed % 2 == 0).await;
        game.play(&games, 15).await;
        game.finish(&games).await;
    }
    let pgn = format!("[White \"Réti ♞\"] [Long \"{}\"] 1. e4 1-0", "x".repeat(300));
    games.start(StartRequest { pgn, ..new_game("imported") }).await.unwrap();
    games.relay("relayed", "1. e4 1-0", "").await.unwrap();
    games.relay("relayed", "1. d4 *", "").await.unwrap();
    games.acts(&games.play_out(timed("paused", white_has(60_000)), "e4").await, &[Act::Pause]).await;
    games.play_out(new_game("active"), "e4").await;
    // It has the highest key, which the feed goes on naming.
    games.play_out(new_game("deleted"), "e4").await;
    games.delete("deleted").await.unwrap();
    until_all_are_packed(&first).await;
    let view = View::of(&games).await;
    let cursor = games.bookmark().await;
    packer.server.stop();

    // A target may have been used, as long as it has no games now.
    let mut earlier = middle.serve(&[]);
    earlier.games().play_out(new_game("trial"), "e4").await;
    earlier.games().delete("trial").await.unwrap();
    earlier.stop();

    let bytes = std::fs::read(first.location()).unwrap();
    let said = copy(&first, &middle);
    assert!(said.starts_with("copied 8 games") && said.contains("chess_segments: 6 of 6 rows"), "{said}");
    assert!(std::fs::read(first.location()).unwrap() == bytes);
    let last = Store::sqlite();
    copy(&middle, &last);
    for store in [middle, last] {
        let server = store.serve(&[]);
        let games = server.games();
        View::of(&games).await.assert_same_as(&view);
        games.play(move_in("active", "e5", 2)).await.unwrap();
        games.play_out(new_game("new"), "").await;
        assert_eq!(outlines(&games.events(after(&cursor)).await.unwrap()), ["CHANGED active 3", "STARTED new 1"]);
        assert_eq!(store.integer("SELECT key FROM chess_games WHERE id = 'new'"), 10);
    }
}

async fn a_running_clock_is_given_the_time_back(target: Store) {
    let source = Store::sqlite();
    let mut server = source.serve(&[]);
    server.games().play_out(timed("long", white_has(37_000)), "").await;
    server.games().play_out(timed("short", white_has(2000)), "").await;
    server.stop();
    copy(&source, &target);
    let server = serve_after_outage(&target);
    let games = server.games();
    assert!((25_000..=37_000).contains(&games.time_left("long").await));
    games.play(move_in("long", "e4", 0)).await.unwrap();
    assert_eq!(games.to_the_end("short").await.pop().unwrap().outcome.unwrap().ending(), Ending::Timeout);
}

const MANY: usize = 5000;

async fn many_games() -> (Store, Server) {
    let store = Store::sqlite();
    let server = store.serve(&[]);
    server.games().play_out(new_game("1"), "e4 e5 Bc4 Nc6 Qh5 Nf6").await;
    multiply(&store, MANY);
    (store, server)
}

/// A copy that has written the games and is stopped before it has all their revisions.
fn half_done(from: &Store, to: &Store) -> (Child, impl Iterator<Item = String>) {
    let mut child = command(&from.location(), &to.location()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line == format!("chess_games: {MANY} of {MANY} rows")));
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    (child, progress)
}

async fn an_interrupted_copy_leaves_no_games(target: Store) {
    let (source, mut server) = many_games().await;
    server.stop();
    let (mut child, _progress) = half_done(&source, &target);
    child.kill().unwrap();
    child.wait().unwrap();
    let mut server = target.serve(&[]);
    assert!(server.games().list_all(ListGamesRequest::default()).await.is_empty());
    server.stop();
    assert!(copy(&source, &target).starts_with(&format!("copied {MANY} games")));
    assert_eq!(target.serve(&[]).games().moves(&MANY.to_string()).await.len(), 6);
}

async fn a_source_that_changes_is_refused(target: Store) {
    let (source, server) = many_games().await;
    let (mut child, progress) = half_done(&source, &target);
    server.games().play(move_in("1", "Qxf7#", 0)).await.unwrap();
    kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    assert!(progress.last().unwrap().contains("stop its servers"));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(target.serve(&[]).games().list_all(ListGamesRequest::default()).await.is_empty());
}

/// Their tags come to several pages.
async fn games_with_large_tags_are_copied_whole(target: Store) {
    let source = Store::sqlite();
    let mut server = source.serve(&[]);
    let mut exports = Vec::new();
    for number in 0..12 {
        let tags: String = (0..120).map(|tag| format!("[Tag{tag} \"{number}{}\"]\n", "x".repeat(4000))).collect();
        let id = number.to_string();
        server.games().start(StartRequest { pgn: tags + "1. e4 1-0", ..new_game(&id) }).await.unwrap();
        exports.push((server.games().export(&id).await.unwrap(), id));
    }
    server.stop();
    copy(&source, &target);
    let server = target.serve(&[]);
    for (pgn, id) in exports {
        assert!(pgn.len() > 480_000 && server.games().export(&id).await.unwrap() == pgn);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs"]
async fn a_source_may_be_read_only_and_have_time_limits_but_must_show_its_key_sequence() {
    let source = Store::postgres();
    let Store::Postgres(cluster) = &source else { unreachable!() };
    let mut server = source.serve(&[]);
    for id in ["kept", "deleted"] {
        server.games().play_out(new_game(id), "e4").await;
    }
    server.games().delete("deleted").await.unwrap();
    server.stop();
    cluster.sql(
        "CREATE ROLE reader LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
         ALTER ROLE reader SET default_transaction_read_only = on",
    );
    let url = cluster.url().replace("postgres@", "reader@");
    let target = Store::sqlite();
    let said = Server::refusal(&mut command(&url, &target.location()));
    assert!(said.contains("chess_games_key_seq") && said.contains("needs SELECT"), "{said}");

    cluster.sql("GRANT SELECT ON chess_games_key_seq TO reader");
    if cluster.sql("SELECT count(*) FROM pg_settings WHERE name = 'transaction_timeout'") == "1" {
        cluster.sql("ALTER ROLE reader SET transaction_timeout = '1s'");
    }
    let locker = outsider(&cluster.url()).await;
    locker.batch_execute("BEGIN; LOCK chess_batches").await.unwrap();
    let copying = command(&url, &target.location()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let is_held =
        "SELECT count(*) FROM pg_stat_activity WHERE usename = 'reader' AND xact_start < now() - interval '1.5 s'";
    eventually(async || cluster.sql(is_held) == "1").await;
    locker.batch_execute("ROLLBACK").await.unwrap();
    let output = copying.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    target.serve(&[]).games().start(new_game("new")).await.unwrap();
    assert_eq!(target.integer("SELECT key FROM chess_games WHERE id = 'new'"), 3);
}

async fn stores_that_do_not_suit_are_refused_untouched(old: Store) {
    old.restore(2);
    let current = Store::sqlite();
    current.restore(4);
    let unused = Store::sqlite();
    let text = crate::access::file_of("1. e4 e5 *\n");
    let [old_store, current, unused_file] = [&old, &current, &unused].map(Store::location);
    for (from, to, named) in [
        (&*old_store, &*unused_file, "format 2"),
        (&current, &old_store, "has games"),
        (&current, &current, "has games"),
        (&unused_file, &old_store, "no such file"),
        (crate::access::path(&text), &unused_file, "not a chess-rules database"),
        (&current, crate::access::path(&text), "not a chess-rules database"),
        ("memory", &unused_file, "--from memory"),
        (&current, "memory", "--to memory"),
        (&current, "mysql://me:hunter2@127.0.0.1/db", "--to"),
    ] {
        let said = Server::refusal(&mut command(from, to));
        assert!(said.contains(named) && !said.contains("hunter2"), "{from} to {to}: {said}");
    }
    let said = Server::refusal(&mut Server::command(&["copy", "postgres://me:hunter2@127.0.0.1/db"]));
    assert!(said.contains("--from") && !said.contains("hunter2"), "{said}");
    assert!(!std::path::Path::new(&unused_file).exists());
    assert!(old.integer("SELECT count(ended) FROM chess_games") > 0, "it still has format 2");
}
