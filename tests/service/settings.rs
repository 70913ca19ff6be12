//! A wrong setting stops start-up with a sentence that names it, and holds no secret.

use crate::access::{file_of, path};
use crate::certificates::Authority;
use crate::support::server::Server;

#[test]
fn a_wrong_setting_is_named() {
    let authority = Authority::new("ours");
    let certificate = file_of(authority.issue("a").0);
    let other_key = file_of(authority.issue("b").1);
    let junk = file_of("hunter2");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    let folder = tempfile::tempdir().unwrap();
    for (flags, named) in [
        (&["--listen", "nonsense"][..], "--listen"),
        (&["--listen", &taken], "in use"),
        (&["--listen", "0.0.0.0:0"], "--allow-anonymous"),
        (&["--listen", "[::]:0"], "--allow-anonymous"),
        (&["--metrics-listen", &taken], "--metrics-listen"),
        (&["--store", ""], "--store"),
        (&["--store", "no/such/folder/games.db"], "--store"),
        (&["--store", "mysql://me:hunter2@127.0.0.1/db"], "--store"),
        (&["--store", "postgres://me:hunter2@127.0.0.1:port/db"], "--store"),
        (&["postgres://me:hunter2@127.0.0.1/db"], "--store"),
        (&["--retain", "soon"], "--retain"),
        (&["--max-watchers", "0"], "--max-watchers"),
        (&["--cors-origin", "app.example/page"], "--cors-origin"),
        (&["--tokens-file", "missing"], "--tokens-file missing"),
        (&["--tls-cert", path(&certificate)], "--tls-key"),
        (&["--tls-cert", path(&junk), "--tls-key", path(&other_key)], "--tls-cert"),
        (&["--tls-cert", path(&certificate), "--tls-key", path(&junk)], "--tls-key"),
        (&["--tls-cert", path(&certificate), "--tls-key", path(&other_key)], "not the key"),
    ] {
        let said = Server::refusal(Server::command(flags).env_remove("CHESS_STORE").current_dir(&folder));
        assert!(said.contains(named) && !said.contains("hunter2"), "{flags:?}: {said}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "a refused start-up left a file");
}

#[test]
fn a_wrong_tokens_file_names_its_line() {
    for line in [
        "b hunter2",
        "b hunter2 read",
        "b read write",
        "b reed hunter2",
        "b read hunter2 more",
        "b write hunter2",
        "b\x1b read x",
    ] {
        let tokens = file_of(format!("a read hunter2\n{line}\n"));
        let said = Server::refusal(&mut Server::command(&["--tokens-file", path(&tokens)]));
        assert!(said.contains("line 2") && !said.contains("hunter2"), "{line}: {said}");
    }
}

#[test]
fn help_shows_every_flags_variable_and_no_secret() {
    let output =
        Server::command(&["--help"]).env("CHESS_STORE", "postgres://me:hunter2@127.0.0.1/db").output().unwrap();
    let help = String::from_utf8(output.stdout).unwrap();
    assert!(!help.contains("hunter2"));
    let flags: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next()).collect();
    assert!(flags.len() > 15);
    for flag in flags {
        assert!(help.contains(&format!("CHESS_{}", flag.to_uppercase().replace('-', "_"))), "{flag}");
        assert!(include_str!("../../docs/operations.md").contains(&format!("`--{flag}")), "the docs lack --{flag}");
    }
}
