//! `chess-client feed`.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;
use tempfile::TempDir;

use crate::access::{file_of, path};
use crate::client::run_at;
use crate::support::calls::new_game;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{PATIENCE, command, eventually, free_port};

/// A `feed` that goes on running. Dropping it is `kill -9`.
struct Follower {
    child: Child,
    lines: Receiver<String>,
    remarks: Receiver<String>,
}

fn lines_of(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = channel();
    std::thread::spawn(move || {
        BufReader::new(pipe).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    lines
}

impl Follower {
    fn start(server: &Server, flags: &str) -> Self {
        let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
        client.args(["--server", &server.address, "feed"]).args(flags.split(' '));
        let mut child = client.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = lines_of(child.stdout.take().unwrap());
        let remarks = lines_of(child.stderr.take().unwrap());
        Self { child, lines, remarks }
    }

    #[track_caller]
    fn next_event(&self) -> String {
        kind_and_game(&self.lines.recv_timeout(PATIENCE).unwrap())
    }

    #[track_caller]
    fn expect_remark(&self, wanted: &str) {
        let remark = self.remarks.recv_timeout(PATIENCE).unwrap();
        assert!(remark.contains(wanted), "{remark}");
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn kind_and_game(line: &str) -> String {
    line.split_whitespace().skip(1).take(2).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn run_all(server: &Server, lines: &[&str]) {
    for line in lines {
        let ran = run_at(server, line);
        assert_eq!(ran.status, 0, "{line}: {}", ran.err);
    }
}

/// What `feed --until-current` prints.
#[track_caller]
fn output(server: &Server, flags: &str) -> String {
    let ran = run_at(server, &format!("feed --until-current {flags}"));
    assert_eq!((ran.status, ran.err.as_str()), (0, ""), "{flags}");
    ran.out
}

#[track_caller]
fn events(server: &Server, flags: &str) -> String {
    output(server, flags).lines().map(kind_and_game).collect::<Vec<_>>().join(", ")
}

/// A cursor file that does not exist yet, and the folder that must outlive it.
fn new_cursor_file() -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("cursor").to_str().unwrap().to_owned();
    (folder, file)
}

#[test]
fn each_event_is_one_line_and_bookmarks_are_none() {
    let server = Server::start(&[]);
    assert_eq!(output(&server, "--from-start") + &output(&server, "--from-start --json"), "");
    run_all(&server, &["start g --label White=a\u{202e}b", "move g e4", "label g Round=1"]);
    run_all(&server, &["end g --reason resignation --player black", "label g --remove Round"]);

    let text = output(&server, "--from-start");
    let is_time = |column: &str| column.parse::<prost_types::Timestamp>().is_ok();
    let columns = |line: &str| {
        let columns = line.split("  ").map(str::trim).filter(|column| !column.is_empty());
        columns.skip(1).map(|column| if is_time(column) { "TIME" } else { column }).collect::<Vec<_>>().join(" | ")
    };
    assert_eq!(
        text.lines().map(columns).collect::<Vec<_>>(),
        [
            r"started | g | revision 1 | TIME | start | White=a\u{202e}b",
            r"changed | g | revision 2 | TIME | White e4 (e2e4)",
            r"labelled | g | revision 3 | White=a\u{202e}b",
            r"ended | g | revision 4 | TIME | end for Black; White wins: resignation | White=a\u{202e}b",
            r"labelled | g | revision 4 | White=a\u{202e}b",
        ]
    );

    let cursors: Vec<_> = text.lines().map(|line| line.split(' ').next().unwrap()).collect();
    for (flags, has_rows) in [("--from-start --json", true), ("--from-start --json --brief", false)] {
        let json: Vec<Value> = output(&server, flags).lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(json.iter().map(|event| event["cursor"].as_str().unwrap()).collect::<Vec<_>>(), cursors);
        assert_eq!(json[3]["kind"], "EVENT_KIND_ENDED");
        assert_eq!(json[3]["game"]["board"]["rows"].is_array(), has_rows);
    }
    assert_eq!(events(&server, &format!("--after-cursor {}", cursors[2])), "ended g, labelled g");

    run_all(&server, &["delete g"]);
    assert_eq!(columns(output(&server, &format!("--after-cursor {}", cursors[4])).trim_end()), "deleted | g");
}

#[test]
fn kinds_and_labels_filter() {
    let server = Server::start(&[]);
    run_all(&server, &["start a --label White=Tal --label Round=1", "start b --label Black=Tal", "start c"]);
    run_all(&server, &["move a e4", "end b", "label c Round=2"]);
    for (filters, expected) in [
        ("--kinds ended,LABELLED", "ended b, labelled c"),
        ("--kinds changed --kinds ended", "changed a, ended b"),
        ("--label White=Tal --label Round=1", "started a, changed a, labelled c"),
        ("--any-label White=Tal --any-label Black=Tal --kinds started", "started a, started b"),
    ] {
        assert_eq!(events(&server, &format!("--from-start {filters}")), expected, "{filters}");
    }
}

#[test]
fn a_cursor_file_goes_on_where_it_stopped_however_it_was_saved() {
    let server = Server::start(&[]);
    let (_folder, file) = new_cursor_file();
    let flags = format!("--from-start --cursor-file {file}");
    run_all(&server, &["start a"]);
    assert_eq!(events(&server, &flags), "started a");
    assert_eq!(events(&server, &flags), "");
    let cursor = std::fs::read_to_string(&file).unwrap().trim().to_owned();
    run_all(&server, &["start b"]);

    let marked = format!("\u{feff}{cursor}\r\n");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [cursor.clone().into_bytes(), format!("\n  {cursor}\t\n\n").into_bytes(), marked.into_bytes(), utf16] {
        std::fs::write(&file, saved).unwrap();
        assert_eq!(events(&server, &flags), "started b");
    }
    assert_eq!(events(&server, &format!("--after-cursor {cursor} --cursor-file {file}")), "");
    std::fs::write(&file, "\u{feff}\r\n").unwrap();
    assert_eq!(events(&server, &flags), "started a, started b");
}

#[test]
fn a_bookmark_moves_the_cursor_file_past_events_that_were_filtered_out() {
    let server = Server::start(&[]);
    let (folder, file) = new_cursor_file();
    let link = folder.path().join("link");
    std::fs::write(&file, "").unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    run_all(&server, &["start a"]);
    assert_eq!(events(&server, &format!("--from-start --kinds ended --cursor-file {}", link.display())), "");
    run_all(&server, &["start b"]);
    assert_eq!(events(&server, &format!("--from-start --cursor-file {file}")), "started b");
}

#[test]
fn an_event_that_could_not_be_printed_comes_again() {
    let server = Server::start(&[]);
    let (_folder, file) = new_cursor_file();
    run_all(&server, &["start a"]);
    let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
    client.args(["--server", &server.address, "feed", "--from-start", "--until-current", "--cursor-file", &file]);
    let (unread, pipe) = std::io::pipe().unwrap();
    drop(unread);
    // Another test's child can hold the pipe open for a moment, between its fork and its exec.
    while std::io::Write::write(&mut &pipe, b"\n").is_ok() {
        std::thread::yield_now();
    }
    assert_eq!(client.stdout(pipe).status().unwrap().code(), Some(141));
    assert_eq!(events(&server, &format!("--cursor-file {file}")), "started a");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_loses_no_line_and_repeats_at_most_one() {
    let server = Server::start(&[]);
    let (_folder, file) = new_cursor_file();
    let flags = format!("--from-start --cursor-file {file}");
    let mut expected = Vec::new();
    let mut printed: Vec<String> = Vec::new();
    let mut add_run = |run: Vec<String>| {
        let is_repeat = !run.is_empty() && run.first() == printed.last();
        printed.extend(run.into_iter().skip(usize::from(is_repeat)));
    };
    for round in 0..8 {
        for number in 0..40 {
            let id = format!("{round}-{number}");
            server.games().start(new_game(&id)).await.unwrap();
            expected.push(format!("started {id}"));
        }
        let mut follower = Follower::start(&server, &flags);
        let mut run: Vec<_> = (0..=round).map(|_| follower.next_event()).collect();
        follower.child.kill().unwrap();
        follower.child.wait().unwrap();
        run.extend(follower.lines.iter().map(|line| kind_and_game(&line)));
        add_run(run);
    }
    add_run(output(&server, &flags).lines().map(kind_and_game).collect());
    assert_eq!(printed, expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_misses_nothing_while_the_server_stops_or_crashes() {
    let store = Store::sqlite();
    let address = format!("127.0.0.1:{}", free_port());
    let (_folder, file) = new_cursor_file();
    let mut server = store.serve(&["--listen", &address]);
    let from_now = Follower::start(&server, &format!("--cursor-file {file}"));
    eventually(async || Path::new(&file).exists()).await;

    // The first break comes before any event, so only a bookmark says where to go on.
    server.stop();
    from_now.expect_remark("trying again");
    run_all(&store.serve(&[]), &["start g"]);
    let server = store.serve(&["--listen", &address]);
    from_now.expect_remark("is back");
    let from_start = Follower::start(&server, "--from-start");
    let followers = [from_now, from_start];
    followers.iter().for_each(|follower| assert_eq!(follower.next_event(), "started g"));

    drop(server);
    run_all(&store.serve(&[]), &["move g e4"]);
    let server = store.serve(&["--listen", &address]);
    run_all(&server, &["end g"]);
    for follower in &followers {
        assert_eq!([follower.next_event(), follower.next_event()], ["changed g", "ended g"]);
    }
}

#[test]
fn it_stops_if_the_server_comes_back_with_another_store_or_refuses_the_token() {
    let tokens = file_of("lobby read secret");
    for (flags, said, status) in [(&[][..], "CURSOR_LOST", 1), (&["--tokens-file", path(&tokens)], "BAD_TOKEN", 3)] {
        let address = format!("127.0.0.1:{}", free_port());
        let server = Server::start(&["--listen", &address]);
        run_all(&server, &["start g"]);
        let mut follower = Follower::start(&server, "--from-start");
        assert_eq!(follower.next_event(), "started g");
        drop(server);
        follower.expect_remark("trying again");
        let _server = Server::start(&[&["--listen", &address], flags].concat());
        follower.expect_remark(said);
        assert_eq!(follower.child.wait().unwrap().code(), Some(status));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expired_cursor_fails_and_stays_in_its_file() {
    let server = Server::start(&["--feed-retain", "1s"]);
    let (_folder, file) = new_cursor_file();
    output(&server, &format!("--cursor-file {file}"));
    let saved = std::fs::read_to_string(&file).unwrap();
    run_all(&server, &["start a", "start b"]);
    let resume = format!("feed --until-current --after-cursor {}", saved.trim());
    eventually(async || run_at(&server, &resume).status != 0).await;

    let ran = run_at(&server, &format!("feed --from-start --cursor-file {file}"));
    assert!(ran.err.contains("CURSOR_EXPIRED") && ran.err.contains("remove the cursor file"), "{}", ran.err);
    assert_eq!((ran.status, ran.out.as_str()), (1, ""));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), saved);
}

#[test]
fn bad_input_is_named_before_any_event_and_no_file_is_harmed() {
    let server = Server::start(&[]);
    run_all(&server, &["start g"]);
    let (folder, _) = new_cursor_file();
    let folder = folder.path().display();
    let notes = file_of("1. e4 e5");
    let long = file_of("x".repeat(5000));
    for (flags, named) in [
        (format!("--from-start --cursor-file {}", path(&notes)), format!("{}: INVALID_FIELD", path(&notes))),
        (format!("--from-start --cursor-file {}", path(&long)), "too long".to_owned()),
        (format!("--from-start --cursor-file {folder}"), "not a regular file".to_owned()),
        (format!("--from-start --cursor-file {folder}/missing/cursor"), "cannot be written".to_owned()),
        ("--after-cursor -nonsense".to_owned(), "INVALID_FIELD".to_owned()),
        ("--after-cursor=".to_owned(), "it is empty".to_owned()),
        ("--after-cursor x --from-start".to_owned(), "cannot be used with".to_owned()),
        ("--label White=Tal --label White=Keres".to_owned(), "use --any-label".to_owned()),
        ("--kinds bookmark".to_owned(), "started, changed, ended".to_owned()),
        ("--ruleset atomic".to_owned(), "cannot filter by ruleset".to_owned()),
    ] {
        let ran = run_at(&server, &format!("feed --until-current {flags}"));
        assert!(ran.status == 2 && ran.out.is_empty() && ran.err.contains(&named), "{flags}: {}{}", ran.out, ran.err);
    }
    assert_eq!(std::fs::read_to_string(path(&notes)).unwrap(), "1. e4 e5");
}
