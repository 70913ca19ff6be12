//! gRPC-Web and CORS.

use prost::Message;

use crate::raw::{Raw, VALIDATE, framed};
use crate::support::calls::{new_game, validation};
use crate::support::server::{Server, http};

const WEB: &str = "content-type: application/grpc-web+proto";

#[tokio::test]
async fn only_the_listed_origins_get_in() {
    let server = Server::start(&["--cors-origin", "https://App.example/", "--cors-origin", "http://localhost:8080"]);
    let (line, body) = (format!("POST {VALIDATE}"), framed(&validation("", "g1f3").encode_to_vec()));
    let allowed = http(&server.address, &line, &[WEB, "origin: https://app.example"], &body);
    for part in [
        "Nf3",
        "grpc-status:0",
        "access-control-allow-origin: https://app.example",
        "grpc-status-details-bin,chess-reason",
    ] {
        assert!(allowed.contains(part), "{part}: {allowed}");
    }
    let asking = [
        "origin: http://localhost:8080",
        "access-control-request-method: POST",
        "access-control-request-headers: authorization",
    ];
    assert!(
        http(&server.address, &format!("OPTIONS {VALIDATE}"), &asking, &[])
            .contains("access-control-allow-headers: authorization")
    );
    assert!(http(&server.address, &line, &[WEB], &body).contains("Nf3"));

    let (start, body) = ("/chessrules.v1.GameService/Start", framed(&new_game("g").encode_to_vec()));
    for origin in ["https://app.example.evil.example", "http://app.example", "null"] {
        let refused = http(&server.address, &format!("POST {start}"), &[WEB, &format!("origin: {origin}")], &body);
        assert!(refused.starts_with("HTTP/1.1 403") && !refused.contains("access-control"), "{refused}");
        assert_eq!(
            Raw::connect(&server.address).await.call(start, &[("origin", origin)], body.clone()).await,
            "7 ORIGIN_NOT_ALLOWED"
        );
    }
    assert!(server.games().status("g").await.is_err());
    assert!(http(&server.address, "GET /", &[], &[]).contains("This is chess-server"));
}
