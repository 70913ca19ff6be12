//! Mounts both services beside another on a stock tonic server: `cargo run --example embed [ADDRESS [STORE]]`.

use chess_rules::proto::game_service_server::GameServiceServer;
use chess_rules::proto::rules_service_server::RulesServiceServer;
use chess_rules::server::{Games, Rules};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let address = arguments.next().unwrap_or_else(|| "127.0.0.1:50051".to_owned());
    let store = arguments.next().unwrap_or_else(|| "games.db".to_owned());

    // tonic's health service stands for one of your own.
    let (_reporter, own_service) = tonic_health::server::health_reporter();
    let router = Server::builder()
        .add_service(own_service)
        .add_service(RulesServiceServer::new(Rules::default()))
        .add_service(GameServiceServer::new(Games::open(&store).await?));

    // Anyone who can reach this port may change any game. docs/rust.md lists the guards that are yours to add.
    let incoming = TcpIncoming::bind(address.parse()?)?.with_nodelay(Some(true));
    println!("listening on {}", incoming.local_addr()?);
    router.serve_with_incoming(incoming).await?;
    Ok(())
}
