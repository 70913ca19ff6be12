//! `chess-client ticket`, and tickets as its token.

use super::Site;
use crate::client::{run, run_at};
use crate::support::tickets::TOKEN;

fn issue(site: &Site, line: &str) -> String {
    let ran = run_at(&site.server, &format!("--token {TOKEN} ticket {line}"));
    assert_eq!((ran.status, ran.out.lines().count()), (0, 1), "{}", ran.err);
    ran.out.trim_end().to_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn commands_work_as_far_as_the_ticket_allows() {
    let site = Site::start(&[]);
    site.play_out("g", "").await;
    let white = issue(&site, "g --seat white --lifetime 2h --may abort,takeback");
    let black = issue(&site, "g --seat black");
    let [of_ann, of_bob] = ["ann", "bob"].map(|person| issue(&site, &format!("h --seat white --subject {person}")));
    let delayed = issue(&site, "g --seat spectator --delay 15m");
    for (bearer, line, status, said) in [
        (white.as_str(), "move g e4", 0, "Played e4"),
        (&white, "move g e5", 1, "WRONG_TURN"),
        (&white, "move g e5 --player black", 3, "BEYOND_TICKET"),
        (&black, "move g e5", 0, "Played e5"),
        (&white, "offer g takeback", 0, "revision 4"),
        (&black, "accept g takeback", 3, "`takeback` in `may`"),
        (&black, "offer g draw", 0, "revision 5"),
        (&white, "decline g draw", 0, "revision 6"),
        (&black, "list", 3, "ListGames needs a token"),
        (&black, "end g --reason resignation", 0, "White wins: resignation"),
        (&white, "log g", 0, "ticket:black"),
        (&white, "export g", 0, "1. e4 e5 1-0"),
        (&delayed, "log g", 0, ""),
        (&delayed, "status g", 2, "there is no game"),
        (&white, "check-in g", 0, "Checked in; the game is at revision 7."),
        (TOKEN, "overrule g --result 0-1", 0, "Black wins: adjudication"),
        (TOKEN, "overrule g --result 0-1", 0, "Nothing to change"),
        (TOKEN, "log g", 0, "overruled; Black wins"),
        (TOKEN, "start h --clock 5+0 --leave-time 30s", 0, "White to move"),
        (TOKEN, "label h ticket.white=ann --expect-absent ticket.white", 0, "Labels changed"),
        (TOKEN, "label h ticket.white=bob --expect ticket.white=cy", 1, "LABEL_MISMATCH"),
        (&of_bob, "move h e4", 3, "SEAT_TAKEN"),
        (TOKEN, "status h", 0, "counts as having left from"),
        (&of_ann, "move h e4", 0, "Played e4"),
        (TOKEN, "log h", 0, "ticket:white (ann)"),
        (TOKEN, "ticket g --seat white --delay 5s", 2, "only a spectator's"),
    ] {
        let ran = run_at(&site.server, &format!("--token {bearer} {line}"));
        let all = ran.out + &ran.err;
        assert!(ran.status == status && all.contains(said) && all.is_empty() == said.is_empty(), "{line}: {all}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_console_takes_its_game_and_its_side_from_the_ticket() {
    let site = Site::start(&[]);
    site.play_out("g", "e4").await;
    let play = |ticket: &str, input: &str| {
        let ran = run(&["--server", &site.server.address, "--token", ticket, "play"], input);
        assert_eq!((ran.status, ran.err.as_str()), (0, ""));
        ran.out
    };
    let as_black = play(&issue(&site, "g --seat black"), "e5\nundo\ndraw\nend\n");
    assert!(as_black.contains("resign the game") && !as_black.contains("end the game"), "{as_black}");
    for part in ["White to move", "`takeback` in `may`", "Black offers a draw", "play --game g --as black"] {
        assert!(as_black.contains(part), "{part}: {as_black}");
    }
    assert!(play(&issue(&site, "g --seat spectator"), "Nf3\nstatus\n").contains("cannot change the game"));
    assert!(play(&issue(&site, "g --seat white"), "accept\n").contains("agreement"));
}
