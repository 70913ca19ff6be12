//! Plays chess and asks about it, through a chess-server.

use std::io::Write;
use std::process::ExitCode;

use chess_rules::client::{self, Arguments};
use chess_rules::server::Local;
use clap::Parser;
use hyper_util::rt::TokioIo;
use tonic::transport::{Channel, Endpoint};

const SERVER_FAULT: u8 = 3;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "chess-client: cannot start: {error}");
        SERVER_FAULT.into()
    })
}

fn run(arguments: Arguments) -> std::io::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let status = runtime.block_on(async {
        let local = if arguments.is_local() { Some(local_channel().await?) } else { None };
        Ok(client::run(arguments, local).await)
    });
    // A thread may still be waiting for standard input.
    runtime.shutdown_background();
    status
}

async fn local_channel() -> std::io::Result<Channel> {
    let server = Local::start().await.map_err(std::io::Error::other)?;
    let connect = move |_| std::future::ready(std::io::Result::Ok(TokioIo::new(server.connect())));
    Ok(Endpoint::from_static("http://local").connect_with_connector_lazy(tower::service_fn(connect)))
}
