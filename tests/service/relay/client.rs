//! `chess-client relay`.

use super::source::{Follower, Source};
use crate::access::{file_of, path};
use crate::client::run_at;
use crate::support::calls::{Games, new_game};
use crate::support::clocks::millis;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{eventually, free_port};

const ROUND: &str = "[White \"Home\"]\n[Result \"*\"]\n\n1. e4 {[%clk 1:30:00]} e5 *\n\n\
                     [White \"Away\"]\n[Result \"1-0\"]\n\n1. d4 {[%clk 1:29:58.5]} d5 2. c4 {Sharp.} 1-0\n";

async fn until_ply(games: &Games, id: &str, ply: usize) {
    eventually(async || games.status(id).await.is_ok_and(|status| status.moves.len() == ply)).await;
}

#[tokio::test]
async fn each_game_is_sent_under_its_number_and_faults_are_located() {
    let server = Server::start(&[]);
    let games = server.games();
    let relay = |text: &str, flags: &str| {
        let file = file_of(text);
        run_at(&server, &format!("relay {} {flags}", path(&file)))
    };
    for summary in ["2 games: 2 changed, 0 unchanged, 0 refused", "2 games: 0 changed, 2 unchanged, 0 refused"] {
        let ran = relay(ROUND, "--prefix r --label round=1");
        assert!(ran.status == 0 && ran.out.contains(summary), "{}{}", ran.out, ran.err);
    }
    let second = games.status("r-2").await.unwrap();
    assert_eq!((millis(second.moves[0].clock), &*second.game.unwrap().labels["round"]), (5_398_500, "1"));

    let corrected = relay(&ROUND.replace("d5 2. c4", "Nf6 2. Kd4 Kd5"), "--prefix r --label round=1");
    let line = "r-2  revision 2  relayed to ply 2, Black Nf6, after taking back 2 moves; White wins: as recorded";
    assert!(corrected.status == 0 && corrected.out.contains(line), "{}", corrected.out);
    assert!(corrected.err.contains(":9:33: warning: r-2 is relayed only up to here"), "{}", corrected.err);
    let json = relay("1. e4 Ke3 *", "--prefix json --json").out;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["error"]["token"], "Ke3");

    games.start(new_game("taken-1")).await.unwrap();
    for (text, flags, status, said) in [
        (ROUND, "--prefix taken", 0, "taken-3  revision 1"),
        (&format!("[FEN \"8/8\"]\n*\n\n{ROUND}"), "--prefix broken", 1, "3 games: 2 changed, 0 unchanged, 1 refused"),
        ("1. e4 *\n\n1. d4 {", "--prefix cut", 1, ":3:1: warning: the game does not end with a result"),
        ("1. e4 *\n\n1. d4", "--prefix cut", 0, "cut-2  revision 1"),
        ("", "--prefix r", 2, "no game"),
        (ROUND, "--prefix a/b", 2, "game_id"),
        (ROUND, "--prefix=", 2, "--prefix"),
        (ROUND, "--prefix r --every 0s", 2, "more than zero"),
    ] {
        let ran = relay(text, flags);
        assert!(ran.status == status && format!("{}{}", ran.out, ran.err).contains(said), "{}{}", ran.out, ran.err);
    }
    assert_eq!(games.moves("broken-3").await, ["d2d4", "d7d5", "c2c4"]);
    assert_eq!(run_at(&server, "relay missing.pgn --prefix r").status, 2);
}

#[tokio::test]
async fn a_file_that_is_cut_anywhere_takes_nothing_back() {
    let server = Server::start(&[]);
    let source = Source::new();
    let round = ROUND.replace("[Result \"1-0\"]", "[Black \"Guest\"]\n[Round \"2\"]\n[Result \"1-0\"]");
    assert_eq!(source.relay(&server, &round, "r").status, 0);
    for length in (0..round.len()).filter(|length| length % 3 == 0 || round.len() - length < 8) {
        source.relay(&server, &round[..length], "r");
    }
    assert_eq!(server.games().list_all(Default::default()).await, ["r-2", "r-1"]);
    for id in ["r-1", "r-2"] {
        assert_eq!(server.games().timeline(id).await.len(), 1);
    }
}

#[tokio::test]
async fn an_error_page_in_place_of_the_file_takes_nothing_back() {
    let server = Server::start(&[]);
    let source = Source::new();
    source.relay(&server, ROUND, "r");
    for page in [
        "502 Bad Gateway",
        "<html>\n<head><title>502 Bad Gateway</title></head>\n<body>\n<h1>502 Bad Gateway</h1>\n</body>\n</html>\n",
        "<!DOCTYPE html>\n<style>\n\n* {margin: 0}\nh3 {color: red} div\n[type=\"text\"] a {top: 0}\n</style>\n<p>1. Reload.</p>\n",
        "{\"error\": \"busy\"} Try again *\n",
    ] {
        let ran = source.relay(&server, page, "r");
        assert!(ran.status == 1 && ran.out.contains("INVALID_HISTORY"), "{page}{}{}", ran.out, ran.err);
        assert_eq!(server.games().list_all(Default::default()).await, ["r-2", "r-1"], "{page}");
    }
    assert!(source.relay(&server, ROUND, "r").out.contains("0 changed, 2 unchanged"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_last_game_with_no_closing_result_is_sent_while_it_goes_on() {
    let server = Server::start(&[]);
    let games = server.games();
    let source = Source::new();
    let write =
        |result: &str, moves: &str| source.write(&format!("[White \"Home\"]\n[Result \"{result}\"]\n\n{moves}"));
    write("*", "1. e4 e5\n");
    let follower = Follower::start(&server.address, &source.path);
    until_ply(&games, "r-1", 2).await;
    write("*", "1. e4 e5 2. Nf3");
    until_ply(&games, "r-1", 3).await;
    write("*", "1. e4 c5\n");
    follower.until_it_says("does not continue the stored game").await;
    write("1-0", "1. e4 e5 2. Nf3 Nc6\n");
    until_ply(&games, "r-1", 4).await;
    let story: Vec<_> = games.timeline("r-1").await.iter().map(|game| (game.ply, game.outcome.is_some())).collect();
    assert_eq!(story, [(2, false), (3, false), (4, true)]);
}

#[tokio::test]
async fn the_client_needs_to_read_as_well_as_write() {
    let tokens = file_of("writer write only-writes-0123456789\nrelay read,write reads-and-writes-0123456789\n");
    let server = Server::start(&["--tokens-file", path(&tokens)]);
    let file = file_of(ROUND);
    let relay = |token: &str| run_at(&server, &format!("relay {} --prefix r --token {token}", path(&file)));
    let denied = relay("only-writes-0123456789");
    assert!(
        denied.status == 3 && denied.err.contains("MISSING_SCOPE") && denied.err.contains("read"),
        "{}",
        denied.err
    );
    assert_eq!(relay("reads-and-writes-0123456789").status, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_is_followed_through_gaps_and_a_restart() {
    let store = Store::sqlite();
    let address = format!("127.0.0.1:{}", free_port());
    let mut server = store.serve(&["--listen", &address]);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("round.pgn");
    let follower = Follower::start(&address, &file);
    follower.until_it_says("trying again").await;
    std::fs::write(&file, ROUND).unwrap();
    until_ply(&server.games(), "r-2", 3).await;

    std::fs::remove_file(&file).unwrap();
    follower.until_it_says("trying again").await;
    let longer = ROUND.replace("e5 *", "e5 2. Nf3 *");
    std::fs::write(&file, longer.split_once(" d5").unwrap().0).unwrap();
    follower.until_it_says("so it is left out").await;
    until_ply(&server.games(), "r-1", 3).await;

    server.stop();
    std::fs::write(&file, longer.replace("Nf3", "Nf3 Nc6")).unwrap();
    follower.until_it_says("The server did not take every game").await;
    let server = store.serve(&["--listen", &address]);
    until_ply(&server.games(), "r-1", 4).await;
    assert_eq!(server.games().timeline("r-1").await.len(), 3);
    assert_eq!(server.games().timeline("r-2").await.len(), 1);
}
