//! `RenderBoard`, and `chess-client picture`.

use chess_rules::proto::*;
use tonic::Code;

use crate::client::run;
use crate::support::calls::{assert_fault, words};
use crate::support::server::Server;

#[tokio::test]
async fn a_picture_shows_and_says_what_was_asked_for() {
    let server = Server::start(&[]);
    let render = async |request| server.rules().render_board(request).await.map(|reply| reply.into_inner().svg);
    let request = RenderBoardRequest {
        ruleset: Ruleset::Crazyhouse.into(),
        history: words("e4 d5 exd5 Qxd5 Nc3 Qe5"),
        marks: words("E2"),
        arrows: words("g1e2 a1a1"),
        ..Default::default()
    };
    let svg = render(request.clone()).await.unwrap();
    for said in ["White to move, in check.", "king e1", "Black's pocket: pawn.", "d5 to e5", "Marked: e2.", "g1 to e2"]
    {
        assert!(svg.contains(said), "{said}: {svg}");
    }
    assert_eq!(svg.matches("scale(1)").count(), 30);
    assert!(["href", "url(", "<script", "<style"].iter().all(|unwanted| !svg.contains(unwanted)));
    let flipped = render(RenderBoardRequest { flipped: true, ..request.clone() }).await.unwrap();
    assert!(svg.contains(r#"<circle cx="450" cy="750""#) && flipped.contains(r#"<circle cx="350" cy="50""#));

    for (marks, arrows, reason) in [
        (words("<b>"), vec![], "INVALID_FIELD"),
        (vec![], words("e2"), "INVALID_FIELD"),
        (vec![], words("aé2e4"), "INVALID_FIELD"),
        (words(&"e4 ".repeat(65)), vec![], "LIMIT_EXCEEDED"),
        (vec![], words(&"e2e4 ".repeat(65)), "LIMIT_EXCEEDED"),
    ] {
        assert_fault(
            render(RenderBoardRequest { marks, arrows, ..request.clone() }).await,
            Code::InvalidArgument,
            reason,
        );
    }
    let line = "--local --ruleset crazyhouse picture --marks e2 --arrows g1e2,a1a1 --after";
    let ran = run(&line.split(' ').chain(["1. e4 d5 2. exd5 Qxd5 3. Nc3 Qe5+"]).collect::<Vec<_>>(), "");
    assert_eq!((ran.status, ran.out), (0, svg));
}
