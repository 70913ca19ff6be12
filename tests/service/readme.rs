//! The `console` blocks of the README and of the client's page, typed into a shell in order.

use std::path::Path;

use crate::support::command;
use crate::support::server::Server;

#[test]
fn each_command_prints_what_the_readme_shows() {
    let server = Server::start(&[]);
    let programs = Path::new(env!("CARGO_BIN_EXE_chess-client")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let readme = concat!(include_str!("../../README.md"), include_str!("../../docs/client.md"));
    let readme = readme.replace("localhost:50051", &server.address);
    let blocks = readme.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    let exchanges: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert_eq!(exchanges.len(), readme.matches("\n$ ").count());
    for (typed, shown) in exchanges.into_iter().map(|exchange| exchange.split_once('\n').unwrap()) {
        let mut shell = command("sh");
        shell
            .args(["-c", &format!("{typed} 2>&1")])
            .env("PATH", &path)
            .env("CHESS_SERVER", &server.address)
            .env("no_proxy", "*");
        assert_eq!(String::from_utf8(shell.output().unwrap().stdout).unwrap().trim_end(), shown, "{typed}");
    }
}
