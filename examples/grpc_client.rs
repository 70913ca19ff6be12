//! A client on the `proto` feature alone: `cargo run --example grpc_client --no-default-features --features proto`.

use std::error::Error;
use std::time::Duration;

use chess_rules::proto::game_service_client::GameServiceClient;
use chess_rules::proto::rules_service_client::RulesServiceClient;
use chess_rules::proto::{Move, MoveRequest, StartRequest, TimeControl, TimeStage, ValidateMoveRequest, WatchRequest};
use tonic::transport::Endpoint;
use tonic::{Code, Response, Status};

fn text(text: &str) -> Option<Move> {
    Some(Move { text: text.to_owned(), ..Default::default() })
}

/// Only for requests that are safe to repeat. A broken connection or a time-out has a `source`.
async fn retrying<T>(call: impl AsyncFn() -> Result<Response<T>, Status>) -> Result<T, Status> {
    for attempt in 0..5 {
        match call().await {
            Err(status)
                if matches!(status.code(), Code::Unavailable | Code::ResourceExhausted)
                    || status.source().is_some() =>
            {
                tokio::time::sleep(Duration::from_millis(100 << attempt)).await;
            }
            done => return done.map(Response::into_inner),
        }
    }
    call().await.map(Response::into_inner)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let server = std::env::var("CHESS_SERVER").unwrap_or_else(|_| "127.0.0.1:50051".to_owned());
    let endpoint = Endpoint::from_shared(format!("http://{}", server.trim_start_matches("http://")))?;
    let channel = endpoint.timeout(Duration::from_secs(10)).connect().await?;
    let games = || GameServiceClient::new(channel.clone());

    let request = ValidateMoveRequest { r#move: text("g1f3"), ..Default::default() };
    let verdict = RulesServiceClient::new(channel.clone()).validate_move(request).await?.into_inner();
    println!("g1f3 is legal: {}", verdict.legal);

    // Our own id makes Start safe to retry, and expected_revision does the same for Move.
    let game_id = format!("example-{:x}", rand::random::<u128>());
    let start = StartRequest { game_id: game_id.clone(), ..Default::default() };
    let mut game = retrying(async || games().start(start.clone()).await).await?.game.unwrap_or_default();
    for attempt in ["f3", "e5", "Bc4", "g4", "Qh4"] {
        let request = MoveRequest {
            game_id: game_id.clone(),
            r#move: text(attempt),
            expected_revision: game.revision,
            ..Default::default()
        };
        match retrying(async || games().r#move(request.clone()).await).await {
            Ok(response) => game = response.game.unwrap_or_default(),
            Err(refused) if refused.code() == Code::FailedPrecondition => {
                let reason = refused.metadata().get("chess-reason").and_then(|reason| reason.to_str().ok());
                println!("{attempt} is refused, {}: {}", reason.unwrap_or_default(), refused.message());
            }
            Err(other) => return Err(other.into()),
        }
    }

    // A watch resumes after the last revision that its caller has.
    let mut revisions =
        games().watch(WatchRequest { game_id, after_revision: 3, ..Default::default() }).await?.into_inner();
    while let Some(game) = revisions.message().await?.and_then(|response| response.game) {
        println!("revision {}: {}", game.revision, game.last_move.unwrap_or_default().san);
    }

    // Each side has one second, and the server ends the game by itself.
    let stage = TimeStage { time: Some(Duration::from_secs(1).try_into()?), ..Default::default() };
    let time_control = Some(TimeControl { stages: vec![stage], ..Default::default() });
    let game_id = format!("{}-timed", start.game_id);
    let timed = StartRequest { game_id: game_id.clone(), time_control, ..Default::default() };
    retrying(async || games().start(timed.clone()).await).await?;
    let mut revisions =
        games().watch(WatchRequest { game_id, after_revision: 1, ..Default::default() }).await?.into_inner();
    let outcome = revisions.message().await?.and_then(|response| response.game?.outcome).unwrap_or_default();
    println!("timed game: {:?} by {:?}", outcome.result(), outcome.ending());
    Ok(())
}
