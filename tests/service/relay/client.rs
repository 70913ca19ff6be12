//! `chess-client relay`.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use crate::access::{file_of, path};
use crate::client::run_at;
use crate::support::calls::{Games, new_game};
use crate::support::clocks::millis;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{command, eventually, free_port};

const ROUND: &str = "[White \"Home\"]\n[Result \"*\"]\n\n1. e4 {[%clk 1:30:00]} e5 *\n\n\
                     [White \"Away\"]\n[Result \"1-0\"]\n\n1. d4 {[%clk 1:29:58.5]} d5 2. c4 {Sharp.} 1-0\n";

/// `chess-client relay --every`, while it runs.
struct Follower {
    child: Child,
    said: Arc<Mutex<String>>,
}

impl Follower {
    fn start(address: &str, file: &Path) -> Self {
        let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
        client.args(["--server", address, "relay", "--prefix", "r", "--every", "20ms"]).arg(file);
        let mut child = client.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let said = Arc::<Mutex<String>>::default();
        let heard = said.clone();
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(|line| heard.lock().unwrap().push_str(&line)));
        Self { child, said }
    }

    /// Waits until it has said this since the last wait.
    async fn until_it_says(&self, words: &str) {
        eventually(async || self.said.lock().unwrap().contains(words)).await;
        self.said.lock().unwrap().clear();
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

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
        (ROUND, "--prefix taken", 1, "taken-1: GAME_EXISTS"),
        (&format!("[FEN \"8/8\"]\n*\n\n{ROUND}"), "--prefix broken", 1, "3 games: 2 changed, 0 unchanged, 1 refused"),
        ("1. e4 *\n\n1. d4", "--prefix cut", 1, ":3:1: warning: the last game does not end with a result"),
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
    let file = file_of(ROUND);
    let relay = || run_at(&server, &format!("relay {} --prefix r", path(&file)));
    assert_eq!(relay().status, 0);
    for length in (0..ROUND.len()).filter(|length| length % 3 == 0 || ROUND.len() - length < 8) {
        std::fs::write(&file, &ROUND[..length]).unwrap();
        relay();
    }
    for id in ["r-1", "r-2"] {
        assert_eq!(server.games().timeline(id).await.len(), 1);
    }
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
