//! `chess-client play` and `pgn --clean` on pseudo-terminals.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::access::{file_of, path};
use crate::client::run_at;
use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::{PATIENCE, command, free_port};

const LEFT: &str = "\x1b[D";
const UP: &str = "\x1b[A";

struct Terminal {
    child: Child,
    keyboard: File,
    screen: Receiver<Vec<u8>>,
    unread: Vec<u8>,
}

impl Terminal {
    fn open(server: &Server, flags: &str, no_color: &str) -> Self {
        let arguments = ["--server", &server.address, "play"].into_iter().chain(flags.split_whitespace());
        Self::run(&arguments.collect::<Vec<_>>(), no_color)
    }

    fn run(arguments: &[&str], no_color: &str) -> Self {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap());
        grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
        tcsetwinsize(&keyboard, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let name = ptsname(&keyboard, Vec::new()).unwrap();
        let device = || File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
        let mut client = command(env!("CARGO_BIN_EXE_chess-client"));
        client.args(arguments);
        client.env("TERM", "xterm").env("NO_COLOR", no_color).stdin(device()).stdout(device()).stderr(device());
        let (shown, screen) = channel();
        let mut output = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let _ = shown.send(buffer[..length].to_vec());
            }
        });
        Self { child: client.spawn().unwrap(), keyboard, screen, unread: Vec::new() }
    }

    /// Gives what came before `wanted`.
    #[track_caller]
    fn expect(&mut self, wanted: &str) -> String {
        let deadline = std::time::Instant::now() + PATIENCE;
        loop {
            if let Some(place) = memchr::memmem::find(&self.unread, wanted.as_bytes()) {
                let seen: Vec<u8> = self.unread.drain(..place + wanted.len()).take(place).collect();
                return String::from_utf8(seen).unwrap();
            }
            let more = self.screen.recv_timeout(deadline.saturating_duration_since(std::time::Instant::now()));
            let Ok(more) = more else { panic!("no {wanted:?} in {:?}", String::from_utf8_lossy(&self.unread)) };
            self.unread.extend(more);
        }
    }

    fn is_editing(&self) -> bool {
        !tcgetattr(&self.keyboard).unwrap().local_modes.contains(LocalModes::ICANON)
    }

    /// Once the console is ready for it.
    fn press(&mut self, keys: &str) -> &mut Self {
        let deadline = std::time::Instant::now() + PATIENCE;
        while !self.is_editing() {
            assert!(std::time::Instant::now() < deadline, "no prompt came");
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn lines_are_edited_recalled_and_pasted() {
    let server = Server::start(&[]);
    let mut terminal = Terminal::open(&server, "--ruleset standard", "1");
    terminal.press("start\re4\r").expect("4  .  .  .  . [p] .  .  . ");
    terminal.expect("2  p  p  p  p [.] p  p  p ");
    terminal.expect("   a  b  c  d  e  f  g  h\r\nBlack to move.");
    terminal.press(&format!("N6{LEFT}f\r")).expect("[N]");
    terminal.press("undo\r").expect("Black to move.");
    let shown = terminal.press(&format!("{UP}{UP}\r")).expect("White to move.");
    assert!(shown.contains("[N]") && !shown.contains(";5;"), "{shown:?}");
    // Ctrl-C.
    terminal.press("\x03").expect("To resume: chess-client play --game ");
    assert!(terminal.child.wait().unwrap().success() && !terminal.is_editing());
}

#[test]
fn cleaned_pgn_cannot_reorder_a_terminal_and_a_pipe_gets_it_as_it_was() {
    let file = file_of("[White \"a\u{202e}b\"]\n1. e4 {c\u{2066}d} *");
    let arguments = ["--local", "pgn", "--clean", path(&file)];
    let shown = Terminal::run(&arguments, "1").expect("wrote 1 game");
    assert!(shown.is_ascii() && shown.contains("a\\u{202e}b") && shown.contains("c\\u{2066}d"), "{shown:?}");
    let piped = crate::client::run(&arguments, "").out;
    assert!(piped.contains("a\u{202e}b") && piped.contains("c\u{2066}d"), "{piped:?}");
}

#[test]
fn a_change_of_labels_is_told_without_a_board_and_play_goes_on() {
    let server = Server::start(&[]);
    run_at(&server, "start g");
    let mut white = Terminal::open(&server, "--game g --as white", "1");
    white.press("e4\r").expect("Black to move.");
    run_at(&server, "label g Round=1");
    white.expect("The game's labels have changed.");
    run_at(&server, "move g e5");
    let between = white.expect("Black played e5.");
    assert!(!between.contains("to move"), "{between:?}");
    white.expect("White to move.");
    run_at(&server, "label g Round=2");
    white.press("Nf3\r").expect("[n]");
}

#[test]
fn two_people_play_on_a_clock_through_a_restart() {
    let store = Store::sqlite();
    let address = format!("127.0.0.1:{}", free_port());
    let mut server = store.serve(&["--listen", &address]);
    let mut white = Terminal::open(&server, "--as white --ruleset standard --clock 10+0", "");
    white.press("start\r").expect("Your opponent runs: chess-client play ");
    let mut black = Terminal::open(&server, &white.expect("\r\n"), "1");
    white.expect("\x1b[48;5;");
    black.expect("1  r  n  b  k  q  b  n  r ");
    black.expect("   h  g  f  e  d  c  b  a");
    // The clock runs by itself.
    black.expect("\x1b[2KClock: White 9:");
    black.press("e5\r").expect("WRONG_TURN");

    // What is half typed stays on the screen, below the opponent's move.
    black.press("e").expect("e");
    white.press("e4\r");
    black.expect("White played e4.");
    black.expect("> e");
    black.press("5\r");
    white.expect("Black played e5.");

    server.stop();
    white.expect("cannot be reached");
    let _server = store.serve(&["--listen", &address]);
    white.expect("The server is back.");
    black.press("undo\r");
    white.expect("Black asks for a takeback.");
    white.press("undo\r");
    black.expect("White accepts a takeback to ply 1.");
    black.press("c5\r");
    white.expect("Black played c5.");
    white.press("draw\r");
    black.expect("Type draw to accept");
    black.press("decline\r");
    white.expect("Black declines a draw.");
    black.press("resign\r");
    white.expect("White wins: resignation.");
    white.press("quit\r");
    assert!(white.child.wait().unwrap().success());
}
