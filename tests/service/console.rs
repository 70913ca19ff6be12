//! `chess-client play`.

use crate::client::run;
use crate::support::server::Server;

const INITIAL: &str = "\nRNBQKBNR\nPPPPPPPP\n........\n........\n........\n........\npppppppp\nrnbqkbnr\n";

fn play(input: &str) -> String {
    let ran = run(&["--local", "play"], input);
    assert_eq!((ran.status, ran.err.as_str()), (0, ""));
    ran.out
}

fn boards(output: &str) -> usize {
    output.lines().filter(|line| line.len() == 8 && line.chars().all(|cell| "RNBQKPrnbqkp.".contains(cell))).count() / 8
}

#[track_caller]
fn assert_in_order(output: &str, parts: &[&str]) {
    parts.iter().fold(output, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place:\n{output}")).1
    });
}

#[test]
fn a_king_is_captured_and_only_status_and_end_are_left() {
    let output =
        play("start\nmove e2 e4\n  MOVE   F7  f6 \nmove Qh5\nmove a7a6\nmove h5 e8\nmove a6 a5\nstatus\nend\nstart\n");
    let ending = ["RNBQqBNR", "White wins: king captured", "The game is over", "White 38, Black 38", "White wins"];
    assert_in_order(
        &output,
        &[&["start", "move b2 b3", "status", "end", "king-capture", INITIAL][..], &ending].concat(),
    );
    assert_eq!(boards(&output), 6);
}

#[test]
fn a_mistake_is_explained_and_the_turn_does_not_pass() {
    let output = play(
        "\u{feff}status\r\nmove b2 b3\r\nstart\r\nstart\r\nhello\x1b[2J\r\nmove\r\nmove b2 b9\r\nmove b7 b6\r\nmove a1 a5\r\nmove b2 b3\r\n",
    );
    let reasons = [
        "not started",
        "not started",
        INITIAL,
        "already started",
        "not a command",
        "which move",
        "off the board",
        "WRONG_TURN",
        "blocked",
    ];
    assert_in_order(&output, &[&reasons[..], &["\n.p......\np.pppppp\n"]].concat());
    assert!(boards(&output) == 2 && !output.contains('\x1b'));
}

#[test]
fn end_decides_on_points_or_just_leaves() {
    assert_in_order(
        &play("start\nmove Nf3\nmove e5\nmove Nxe5\nstatus\nend"),
        &["White 38, Black 37", "White leads", "White wins: on points"],
    );
    assert_eq!(boards(&play("end\nstart\n")), 0);
    assert_in_order(
        &run(&["--local", "play", "--ruleset", "standard"], "start\nmove f3\nmove e5\nmove g4\nmove Qh4").out,
        &["standard", "Black wins: checkmate"],
    );
}

#[test]
fn the_end_of_input_leaves_a_game_to_resume() {
    let server = Server::start(&[]);
    let first = run(&["--server", &server.address, "play"], "start\nmove b2 b3\n");
    let id = first.out.split_whitespace().last().unwrap();
    let resumed = run(&["--server", &server.address, "play", "--game", id], "move b7 b6\nend\n");
    assert_in_order(&resumed.out, &["king-capture", "\np.pppppp\n", "Black to move", "\nP.PPPPPP\n", "Draw"]);
    assert_eq!(
        [first.status, resumed.status, run(&["--server", &server.address, "play", "--game", "unknown"], "").status],
        [0, 0, 2]
    );
}

#[test]
fn bare_moves_offers_and_claims() {
    let play = |input: &str| run(&["--local", "play", "--ruleset", "standard"], input.replace(", ", "\n")).out;
    for (input, parts) in [
        (
            "undo, start, undo, e4, e7 e5, UNDO, help",
            &["not started", "NOTHING_TO", "White to", "Black to", "quit "][..],
        ),
        ("start, e4, resign, e5, hello, draw", &["White wins: resignation", "is over", "not a command", "is over"]),
        ("start, draw, e4, e5, draw, decline, decline", &["TOO_EARLY", "White offers", "Black declines", "no offer"]),
        ("start, e4, e5, draw, Nf3, draw", &["White offers a draw", "Draw: agreement"]),
        (
            "start, claim, Nf3, Nf6, Ng1, Ng8, Nf3, Nf6, Ng1, Ng8, claim",
            &["NO_DRAW_TO_CLAIM", "can be claimed", "Draw: threefold repetition"],
        ),
    ] {
        assert_in_order(&play(input), parts);
    }
    assert!(!play("").contains("--ruleset standard") && self::play("").contains("play --ruleset standard"));
}

#[tokio::test]
async fn quit_keeps_the_game() {
    let server = Server::start(&[]);
    let ran = run(&["--server", &server.address, "play"], "start\ne4\nquit\ne5\n");
    let game = server.games().status(ran.out.split_whitespace().last().unwrap()).await.unwrap().game.unwrap();
    assert_eq!((ran.status, game.ply, game.outcome), (0, 1, None));
}
