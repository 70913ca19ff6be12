//! `chess-client`'s commands.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::Value;

use crate::access::{file_of, path};
use crate::support::server::Server;
use crate::support::{command, free_port};

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn run(arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
    let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
    let mut child =
        client.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    Ran {
        status: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Arguments are split at spaces.
pub fn run_at(server: &Server, line: &str) -> Ran {
    run(&["--server", &server.address].into_iter().chain(line.split(' ')).collect::<Vec<_>>(), "")
}

#[test]
fn a_game_by_single_commands() {
    let server = Server::start(&[]);
    let id = run_at(&server, "start --label White=Home").out.lines().next().unwrap().to_owned();
    for (line, status, said) in [
        ("move ID b2 b3", 0, "Black to move"),
        ("move ID Nf6", 0, "Played Nf6"),
        ("move ID Nf6 --expected-revision 2", 0, "Already played"),
        ("move ID a1 a5", 1, "PATH_BLOCKED"),
        ("move ID hello", 1, "MALFORMED"),
        ("move unknown e4", 2, "GAME_NOT_FOUND"),
        ("status ID --moves", 0, "Moves: b3 Nf6"),
        ("list --state active --label White=Home", 0, "ID"),
        ("export ID --ruleset standard", 2, "filters an export of many games"),
        ("pgn - --ruleset atomic", 2, "--ruleset has no effect"),
        ("end ID --reason resignation", 2, "player"),
        ("end ID --reason resignation --player white", 0, "Black wins: resignation"),
        ("export ID", 0, "1. b3 Nf6 0-1"),
        ("log ID", 0, "Black Nf6 (g8f6)"),
        ("delete ID", 0, "Deleted"),
        ("status ID", 2, "GAME_NOT_FOUND"),
        ("health", 0, "SERVING"),
    ] {
        let ran = run_at(&server, &line.replace("ID", &id));
        assert!(
            ran.status == status && (ran.out.clone() + &ran.err).contains(&said.replace("ID", &id)),
            "{line}: {}{}",
            ran.out,
            ran.err
        );
    }
}

#[test]
fn labels_are_set_and_removed_and_the_log_says_so() {
    let server = Server::start(&[]);
    run_at(&server, "start g --label White=Tal --label Round=1");
    run_at(&server, "move g e4");
    for (line, said) in [
        ("label g Black=a=b --remove Round", "Labels changed; the game is at revision 3.\nBlack=a=b\nWhite=Tal\n"),
        ("label g Black=a=b --remove Round", "Nothing to change; the game is at revision 3.\nBlack=a=b\nWhite=Tal\n"),
        ("move g e5 --expected-revision 2", "Played e5; the game is at revision 4.\n"),
        ("end g", "Score: "),
        ("label g --remove White --remove Black", "Labels changed; the game is at revision 5.\n"),
    ] {
        let ran = run_at(&server, line);
        assert!(ran.status == 0 && ran.out.starts_with(said), "{line}: {}{}", ran.out, ran.err);
    }
    let log = run_at(&server, "log g").out;
    let actions: Vec<_> = log.lines().map(|line| line.trim_start().split("  ").nth(2).unwrap()).collect();
    assert_eq!(actions[..4], ["start", "White e4 (e2e4)", "labels changed", "Black e5 (e7e5)"]);
    assert!(!run_at(&server, "log g --json").out.contains("Tal"));

    for (line, named) in [
        ("label g", "KEY=VALUE"),
        ("label g White", "a label is KEY=VALUE"),
        ("label g White=Tal --remove White", "INVALID_FIELD"),
        ("label unknown White=Tal", "GAME_NOT_FOUND"),
    ] {
        let ran = run_at(&server, line);
        assert!(ran.status == 2 && ran.err.contains(named), "{line}: {}", ran.err);
    }
}

#[test]
fn two_values_for_one_label_are_refused_and_neither_is_dropped() {
    let server = Server::start(&[]);
    run_at(&server, "start g --label K=b --label K=b");
    for command in ["list", "export", "feed --until-current", "start other", "import -", "relay - --prefix p"] {
        let ran = run_at(&server, &format!("{command} --label K=a --label K=b"));
        assert!(ran.status == 2 && ran.out.is_empty() && ran.err.contains("two values"), "{command}: {}", ran.err);
    }
    assert!(run_at(&server, "label g K=a K=c").err.contains("two values"));
    assert!(run_at(&server, "list --label K=b").out.starts_with('g'));
}

#[test]
fn list_and_export_filter_by_ruleset_and_result() {
    let server = Server::start(&[]);
    for (id, ruleset, result) in [("a", "standard", "1-0"), ("b", "atomic", "1-0"), ("c", "atomic", "draw")] {
        run_at(&server, &format!("start {id} --ruleset {ruleset} --label Event={id}"));
        run_at(&server, &format!("end {id} --reason adjudication --result {result}"));
    }
    run_at(&server, "start d --label Event=d");
    for (filters, ids) in [
        ("--all", "dcba"),
        ("--ruleset standard", "da"),
        ("--ruleset atomic", "cb"),
        ("--result 1-0", "ba"),
        ("--ruleset atomic --result white-wins", "b"),
        ("--result 0-1", ""),
    ] {
        let listed = run_at(&server, &format!("list {filters}")).out;
        assert_eq!(listed.lines().map(|line| &line[..1]).collect::<String>(), ids, "{filters}");
        let exported = run_at(&server, &format!("export --newest-first {filters}")).out;
        let events = exported.split("[Event \"").skip(1).map(|rest| &rest[..1]);
        assert_eq!(events.collect::<String>(), ids, "{filters}");
    }
    for command in ["list --json", "log d --json"] {
        assert!(run_at(&server, command).out.contains("\"rows\""), "{command}");
        let brief = run_at(&server, &format!("{command} --brief")).out;
        assert!(brief.contains("\"fen\"") && !brief.contains("\"rows\""), "{brief}");
    }
}

#[test]
fn stateless_commands_need_no_server() {
    for (arguments, status, said) in [
        (&["validate", "--after", "1. e4 e5 2.Nf3", "Nc6"][..], 0, "legal: Nc6 (b8c6)\n"),
        (&["validate", "e2", "e5"], 1, "illegal: WRONG_SHAPE"),
        (&["validate", "--fen", "7k/4P3/8/8/8/8/8/K7 w", "e7", "e8", "q"], 0, "legal: e8=Q+"),
        (&["validate", "--ruleset", "king-capture", "--fen", "7k/4P3/8/8/8/8/8/K7 w", "e8"], 0, "legal: e8 "),
        (&["validate", "--fen", "x", "e4"], 2, ""),
        (&["analyze", "--square", "f3"], 0, "rnbqkbnr/pppppppp"),
        (&["safe-squares", "D5", "E8", "G2"], 0, "42\n"),
        (&["safe-squares", "A8", "--show"], 0, "56\nB.......\n.x......\n"),
        (&["safe-squares", "Z9"], 2, ""),
        (&["completions", "bash"], 0, "_chess"),
        (&["--version"], 0, "chess-client 0."),
    ] {
        let ran = run(&[&["--local"], arguments].concat(), "");
        assert!(ran.status == status && ran.out.starts_with(said), "{arguments:?}: {}{}", ran.out, ran.err);
    }
    let json: Value = run(&["validate", "Nf3", "--local", "--json"], "").out.parse().unwrap();
    assert_eq!((&json["legal"], &json["played"]["piece"]), (&true.into(), &"PIECE_TYPE_KNIGHT".into()));
}

#[test]
fn a_missing_server_or_a_refused_token_is_status_3() {
    for command in ["health", "play", "list", "feed"] {
        let ran = run(&["--server", &format!("127.0.0.1:{}", free_port()), command], "");
        assert!(
            ran.status == 3 && ran.err.contains("--local") && ran.err.contains("cargo run --release"),
            "{}",
            ran.err
        );
    }
    let tokens = file_of("lobby read secret");
    let server = Server::start(&["--tokens-file", path(&tokens)]);
    assert_eq!(
        ["list", "list --token secret", "start --token secret"].map(|line| run_at(&server, line).status),
        [3, 0, 3]
    );
}

#[test]
fn the_stone_puzzle_is_read_however_it_was_saved() {
    let utf16: Vec<u8> = "\u{feff}A1 A2 2\r\nT\r\nR\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "A1 A2 2\nT\nR\n",
        "\u{feff}a1\ta2  2\r\n t \r\n\r\nr",
        "A1 A2 2\rT\rR\r",
        "Puzzle 7\n\nA1 A2 2\nT R\n",
        "A1\nA2\n2\nT\nR",
    ];
    for input in texts.map(str::as_bytes).into_iter().chain([utf16.as_slice()]) {
        assert_eq!(run(&["--local", "stone"], input).out, "B2\nA3\n");
    }
    for (input, named) in [
        ("", "KING STONE N"),
        ("A1 A2\nT\n", "<stdin>:2"),
        ("A1 A2 3\nT\n", "ends after 1"),
        ("A1 A2 1\nT\nR\n", "<stdin>:3"),
        ("A1 A2 1\nUP\n", "\"UP\""),
        ("A1 A9 0\n", "stone"),
        ("A1 A2 99999999999999999999999\n", "100000"),
    ] {
        let ran = run(&["--local", "stone", "-"], input);
        assert!(ran.status == 2 && ran.err.contains(named), "{input:?}: {}", ran.err);
    }
}

#[test]
fn pgn_prints_faults_as_a_compiler_does() {
    let file = file_of("[Result \"1-0\"]\n1. e4 0-1\n\n[Event \"\x1b[2J\u{9b}\"]\n1. e4 \x1b[2J *\n");
    let ran = run(&["--local", "pgn", path(&file), "-"], "1. d4 *");
    let lines: Vec<_> = ran.out.lines().map(|line| line.trim_start_matches(path(&file))).collect();
    assert!(lines[0].starts_with(":2:7: warning: ") && lines[1].starts_with(":5:7: "), "{lines:?}");
    assert_eq!((ran.status, &lines[2..], ran.err.as_str()), (1, &["3 games: 2 valid, 1 invalid, 1 warning"][..], ""));
    let json = run(&["--local", "--json", "pgn", path(&file)], "").out;
    assert_eq!(json.lines().filter(|line| line.parse::<Value>().is_ok()).count(), 2);
    let tags = run(&["--local", "--json", "pgn", "-"], "[D \"\"][B \"\"][C \"\"][A \"\"] *").out;
    assert!(tags.contains(r#""tags":{"A":"","B":"","C":"","D":""}"#), "{tags}");
    assert!(!(json + &ran.out).contains(['\x1b', '\u{9b}']));
    for unreadable in ["missing.pgn", "."] {
        let ran = run(&["--local", "pgn", unreadable, "-"], "1. d4 *");
        assert!(
            ran.status == 2 && ran.err.contains(&format!("{unreadable}: ")) && ran.out.starts_with("1 game: 1 valid"),
            "{}",
            ran.err
        );
    }
}

#[test]
fn log_follows_a_game_through_a_restart_to_its_end() {
    let store = crate::support::store::Store::sqlite();
    let address = format!("127.0.0.1:{}", free_port());
    let mut server = store.serve(&["--listen", &address]);
    run_at(&server, "start g");
    let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
    let mut follower =
        client.args(["--server", &address, "log", "g", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains("start"));
    server.stop();
    let server = store.serve(&["--listen", &address]);
    run_at(&server, "move g e4");
    run_at(&server, "end g");
    assert_eq!(lines.map(|line| line.trim_start()[..1].to_owned()).collect::<Vec<_>>(), ["2", "3"]);
    assert!(follower.wait().unwrap().success());
}

#[test]
fn a_clock_is_given_as_players_say_it() {
    let server = Server::start(&[]);
    let control = |text| {
        let started = run_at(&server, &format!("start --json --clock {text}"));
        serde_json::from_str::<serde_json::Value>(&started.out)
            .map_or(started.err, |json| json["game"]["timeControl"].to_string())
    };
    for (text, meant) in [
        ("5+3", r#"{"stages":[{"increment":"3s","time":"300s"}]}"#),
        ("½+0", r#"{"stages":[{"increment":"0s","time":"30s"}]}"#),
        ("15d5", r#"{"stages":[{"delay":"5s","time":"900s"}]}"#),
        (
            "40/90+30:30+30",
            r#"{"stages":[{"increment":"30s","moves":40,"time":"5400s"},{"increment":"30s","time":"1800s"}]}"#,
        ),
        ("3days", r#"{"perMove":"259200s"}"#),
        (
            "1 --black-clock 2 --first-move-time 20s --max-lag 500ms",
            r#"{"blackStages":[{"time":"120s"}],"firstMoveTime":"20s","maxLag":"0.500s","stages":[{"time":"60s"}]}"#,
        ),
    ] {
        assert_eq!(control(text), meant);
    }
    for text in ["5m", "15d", "5+", "blitz", "inf", "1e30"] {
        assert!(control(text).contains("as in 5+3"), "{text}");
    }
    assert!(control("0+0").contains("needs some time"));
}

#[test]
fn a_timed_game_by_single_commands_and_its_log() {
    let server = Server::start(&[]);
    let steps = [
        ("start t --clock 5+3 --paused", "Clock: White 5:00.0, Black 5:00.0, paused.", "start"),
        ("clock t resume", "revision 2", "clock resumed"),
        ("move t e4 --lag 50ms", "Clock: White 5:0", "White e4 (e2e4)"),
        ("move t e5 --offer-draw", "Black offers a draw.", "Black e5 (e7e5), offering a draw"),
        ("decline t draw --player white", "revision 5", "White declines a draw"),
        ("offer t takeback --player black", "Black asks for a takeback.", "Black asks for a takeback"),
        ("accept t takeback --player white", "Black to move", "White accepts a takeback to ply 1"),
        ("clock t pause", "paused", "clock paused"),
        ("clock t add -30s --player black", "Black 4:", "-0:30.000 added for Black"),
        ("takeback t", "White 5:00.0, Black 5:00.0, paused", "takeback to ply 0"),
        ("end t --reason adjudication --result 1-0", "White wins: adjudication", "end; White wins: adjudication"),
    ];
    for (line, said, _) in steps {
        let ran = run_at(&server, line);
        assert!(ran.status == 0 && ran.out.contains(said), "{line}: {}{}", ran.out, ran.err);
    }
    let log = run_at(&server, "log t").out;
    assert_eq!(log.lines().count(), steps.len());
    for (line, (_, _, logged)) in log.lines().zip(steps) {
        assert!(line.contains(logged) && line.contains(", Black "), "{line}");
    }
    assert_eq!(run_at(&server, "offer t draw").status, 2);
}

#[test]
fn the_log_names_the_clock_as_the_caller_of_a_flag() {
    let server = Server::start(&[]);
    for (id, lines, caller) in [
        ("flag", &["start flag --clock 0.001+0"][..], "clock"),
        ("absent", &["start absent --clock 5+0 --first-move-time 50ms"], "clock"),
        ("aborted", &["start aborted --clock 5+0", "end aborted --reason abort"], "-"),
        ("untimed", &["start untimed", "end untimed --reason timeout --player white"], "-"),
    ] {
        lines.iter().for_each(|line| assert_eq!(run_at(&server, line).status, 0, "{line}"));
        let log = run_at(&server, &format!("log {id} --follow")).out;
        let callers: Vec<_> = log.lines().map(|line| line.rsplit("  ").nth(1).unwrap().trim()).collect();
        assert_eq!(callers, ["-", caller], "{log}");
    }
}
