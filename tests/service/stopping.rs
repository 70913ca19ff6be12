use chess_rules::proto::StreamPgnRequest;
use prost::Message;
use rustix::process::Signal;
use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::raw::{Raw, VALIDATE, ending, framed};
use crate::support::calls::{assert_fault, new_game, next_of, validation};
use crate::support::server::Server;

#[tokio::test(flavor = "multi_thread")]
async fn a_signal_fails_health_ends_streams_and_finishes_calls() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = Server::start(&[]);
        server.games().start(new_game("g")).await.unwrap();
        let mut watch = server.games().watch("g", 1, false).await.unwrap();
        let mut reports =
            server.rules().stream_pgn(futures_util::stream::pending::<StreamPgnRequest>()).await.unwrap().into_inner();
        let mut health =
            HealthClient::new(server.channel()).watch(HealthCheckRequest::default()).await.unwrap().into_inner();
        assert_eq!(health.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
        let _silent = std::net::TcpStream::connect(&server.address).unwrap();
        let raw = Raw::connect(&server.address).await;
        let message = framed(&validation("", "e4").encode_to_vec());
        let (response, mut under_way) = raw.open(VALIDATE, &[]).await;
        assert_eq!(raw.call(VALIDATE, &[], message.clone()).await, "0");

        server.signal(signal);
        assert_eq!(health.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
        assert_fault(health.message().await, Code::Unavailable, "SHUTTING_DOWN");
        assert_fault(next_of(&mut watch).await, Code::Unavailable, "SHUTTING_DOWN");
        assert_fault(reports.message().await, Code::Unavailable, "SHUTTING_DOWN");
        under_way.send_data(message.into(), true).unwrap();
        assert_eq!(ending(response).await, "0");
        assert!(server.wait().success());
        assert!(!server.log_text().contains("cutting off"));
    }
}
