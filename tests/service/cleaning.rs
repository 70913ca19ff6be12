//! `chess-client pgn --clean` and `--encoding`.

use crate::access::{file_of, path};
use crate::client::{Ran, run};
use crate::support::command;

const FILE: &str = "[White \"a\"][ECO \"Z99\"] 1.e4 {best} (1.d4 {or} d5 (1...f5)) c5!? 1-0\n\n[White \"b\"]\n1.d4 d5 2.Ke3 *\n\
                    [Variant \"Duck\"]\n1.e4 *";

fn clean(flags: &str, input: impl AsRef<[u8]>) -> Ran {
    run(&"--local pgn --clean -".split(' ').chain(flags.split_whitespace()).collect::<Vec<_>>(), input)
}

#[test]
fn it_says_what_it_leaves_out() {
    for (flags, written, said) in [
        (
            "",
            "1. e4 { best } ( 1. d4 { or } 1... d5 ( 1... f5 ) ) 1... c5 $5 1-0\n",
            "wrote 2 games; left out 1 invalid game, the rest of 1 invalid game from the fault on\n",
        ),
        ("--drop-comments", "1. e4 ( 1. d4 d5 ( 1... f5 ) ) 1... c5 $5 1-0\n", "left out 2 comments, "),
        ("--drop-variations", "1. e4 { best } 1... c5 $5 1-0\n", "left out 2 variations, "),
        (
            "--drop-invalid --add-opening",
            "[ECO \"B20\"]\n[Opening \"Sicilian Defense\"]\n",
            "1 game; left out 2 invalid games",
        ),
    ] {
        let ran = clean(flags, FILE);
        assert!(ran.status == 1 && ran.out.contains(written), "{flags}: {}", ran.out);
        assert!(ran.err.contains(said) && ran.err.contains("<stdin>:4:11: "), "{flags}: {}", ran.err);
        let again = clean(flags, &ran.out);
        assert_eq!((again.status, again.out), (0, ran.out));
    }
}

#[test]
fn many_games_keep_their_order_around_one_that_cannot_be_written() {
    let crowded: String = (0..128).map(|number| format!("[Tag{number} \"x\"]\n")).collect();
    let game =
        |round| if round == 700 { crowded.clone() + "1. e4 *\n" } else { format!("[Round \"{round}\"]\n1. e4 *\n") };
    let file = file_of((0..1200).map(game).collect::<String>());
    let ran = run(&["--local", "pgn", "--clean", path(&file)], "");
    let rounds =
        ran.out.lines().filter_map(|line| line.strip_prefix("[Round \"")?.trim_end_matches("\"]").parse().ok());
    assert_eq!(rounds.collect::<Vec<i32>>(), (0..1200).filter(|round| *round != 700).collect::<Vec<_>>());
    assert!(ran.status == 1 && ran.err.contains(":1401:1: the game cannot be written"), "{}", ran.err);
}

#[test]
fn it_never_writes_over_its_input() {
    let file = file_of(FILE);
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link.pgn");
    let other = folder.path().join("other.pgn");
    std::os::unix::fs::symlink(&file, &link).unwrap();
    let cleaning = |input: &str| {
        let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
        client.args(["--local", "pgn", "--clean", input]);
        client
    };
    let opened = || std::fs::File::options().read(true).append(true).open(&file).unwrap();
    for ran in [
        cleaning(path(&file)).arg("--output").arg(&link).output(),
        cleaning(path(&file)).stdout(opened()).output(),
        cleaning("-").arg("--output").arg(&link).stdin(opened()).output(),
    ] {
        assert!(String::from_utf8(ran.unwrap().stderr).unwrap().contains("it is also the output"));
        assert_eq!(std::fs::read_to_string(&file).unwrap(), FILE);
    }
    cleaning(path(&file)).arg("--output").arg(&other).output().unwrap();
    assert_eq!(std::fs::read_to_string(other).unwrap(), clean("", FILE).out);
}

#[test]
fn a_code_page_is_read_and_no_game_is_a_failure() {
    assert!(clean("--encoding windows-1251", b"1. e4 {\xd5\xee\xe4} *").out.contains("{ Ход }"));
    assert_eq!(clean("--encoding klingon", "1. e4 *").status, 2);
    for empty in ["", " \n"] {
        let ran = run(&["--local", "pgn", "-"], empty);
        assert!(ran.status == 2 && ran.err.contains("no game"), "{}", ran.err);
    }
}
