//! The `console` blocks of the README and of the client's page, typed into a shell in order.

use std::path::Path;

use crate::support::command;
use crate::support::server::Server;

#[test]
fn each_command_prints_what_the_readme_shows() {
    type_commands(|typed| !typed.starts_with("grpcurl"));
}

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_prints_what_the_readme_shows() {
    type_commands(|typed| typed.starts_with("grpcurl"));
}

fn type_commands(is_wanted: fn(&str) -> bool) {
    let server = Server::start(&[]);
    let programs = Path::new(env!("CARGO_BIN_EXE_chess-client")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let readme = concat!(include_str!("../../README.md"), include_str!("../../docs/client.md"));
    let readme = readme.replace("localhost:50051", &server.address);
    let blocks = readme.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    let mut exchanges: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert_eq!(exchanges.len(), readme.matches("\n$ ").count());
    exchanges.retain(|exchange| is_wanted(exchange));
    assert!(!exchanges.is_empty());
    for (typed, shown) in exchanges.into_iter().map(|exchange| exchange.split_once('\n').unwrap()) {
        let mut shell = command("sh");
        shell
            .args(["-c", &format!("{typed} 2>&1")])
            .env("PATH", &path)
            .env("CHESS_SERVER", &server.address)
            .env("no_proxy", "*");
        let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        assert_eq!(without_times_and_trace_ids(printed.trim_end()), without_times_and_trace_ids(shown), "{typed}");
    }
}

fn without_times_and_trace_ids(text: &str) -> String {
    let mask = |piece| match str::trim_end(piece) {
        word if humantime::parse_rfc3339(word).is_ok() => piece.replace(word, "TIME"),
        word if word.len() == 32 && u128::from_str_radix(word, 16).is_ok() => piece.replace(word, "TRACE"),
        _ => piece.to_owned(),
    };
    text.split_inclusive([' ', '\n']).map(mask).collect()
}
