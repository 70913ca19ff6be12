//! Health and reflection, as their specifications have them.

use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::support::calls::{assert_fault, new_game};
use crate::support::server::Server;

#[tokio::test]
async fn health_is_answered_past_the_limit_on_connections() {
    let server = Server::start(&["--max-connections", "1"]);
    let only = server.games();
    only.start(new_game("g")).await.unwrap();
    let _hanging_about: Vec<_> = (0..200).map(|_| std::net::TcpStream::connect(&server.address).unwrap()).collect();
    assert!(server.is_serving("").await);
    assert_fault(server.games().status("g").await, Code::ResourceExhausted, "OVERLOADED");
}

#[tokio::test]
async fn a_watch_of_an_unknown_service_says_so_and_stays_open() {
    let mut server = Server::start(&[]);
    let mut health = HealthClient::new(server.channel());
    let request = HealthCheckRequest { service: "no".into() };
    assert_fault(health.check(request.clone()).await, Code::NotFound, "NOT_FOUND");
    let mut watch = health.watch(request).await.unwrap().into_inner();
    assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::ServiceUnknown);
    server.signal(rustix::process::Signal::TERM);
    assert_fault(watch.message().await, Code::Unavailable, "SHUTTING_DOWN");
    server.wait();
}

macro_rules! reflection_answers_an_unknown_symbol_and_goes_on {
    ($($version:ident),+) => {$(
        #[tokio::test]
        async fn $version() {
            use tonic_reflection::pb::$version::server_reflection_request::MessageRequest;
            use tonic_reflection::pb::$version::server_reflection_response::MessageResponse;
            use tonic_reflection::pb::$version::{ServerReflectionRequest, server_reflection_client};

            let server = super::Server::start(&[]);
            let questions = ["no.Such", "chessrules.v1.Game"].map(|symbol| ServerReflectionRequest {
                host: String::new(),
                message_request: Some(MessageRequest::FileContainingSymbol(symbol.into())),
            });
            let mut client = server_reflection_client::ServerReflectionClient::new(server.channel());
            let mut answers = client.server_reflection_info(futures_util::stream::iter(questions)).await.unwrap();
            let mut next = async || answers.get_mut().message().await.unwrap().unwrap().message_response.unwrap();
            assert!(matches!(next().await, MessageResponse::ErrorResponse(error) if error.error_code == 5));
            assert!(matches!(next().await, MessageResponse::FileDescriptorResponse(_)));
        }
    )+};
}

mod reflection_answers_an_unknown_symbol_and_goes_on {
    reflection_answers_an_unknown_symbol_and_goes_on!(v1, v1alpha);
}
