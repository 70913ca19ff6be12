//! The commands and the console. The server answers every chess question; the client only splits a relayed PGN file into games.

mod arguments;
mod choices;
mod clocks;
mod commands;
mod connect;
mod console;
mod failure;
mod labels;
mod lines;
mod output;
mod pgn_files;
mod retry;
mod tickets;
mod wording;

use std::process::ExitCode;
use std::time::Duration;

use clap::CommandFactory;
use tonic::transport::Channel;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;

pub use arguments::Arguments;
use arguments::Command;
use commands::{export, feed, games, import, offers, pgn, refusals, relay, rules, stone, timeline};
use connect::Server;
use failure::Failure;
use output::Output;

use crate::proto::Ruleset;

const HEALTH_TIME: Duration = Duration::from_secs(5);

type Result<T = Verdict> = std::result::Result<T, Failure>;

/// The answer of a command that ran, which decides its exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Yes,
    /// A refused move or an invalid game.
    No,
}

/// What every command works with.
struct Client {
    server: Server,
    out: Output,
    /// The `--ruleset`, if one was given.
    ruleset: Option<Ruleset>,
}

impl Client {
    fn ruleset(&self) -> i32 {
        self.ruleset.unwrap_or(Ruleset::Standard).into()
    }
}

/// Runs a command over `local`, or else over a connection to `--server`.
///
/// It reads and writes the standard streams as it waits, so the runtime needs a thread besides this one.
pub async fn run(arguments: Arguments, local: Option<Channel>) -> ExitCode {
    match dispatch(arguments, local).await {
        Ok(Verdict::Yes) => ExitCode::SUCCESS,
        Ok(Verdict::No) => ExitCode::FAILURE,
        Err(failure) => failure.report(),
    }
}

async fn dispatch(arguments: Arguments, local: Option<Channel>) -> Result {
    let client = Client {
        server: Server::new(&arguments.connection, local)?,
        out: Output::new(arguments.json),
        ruleset: arguments.ruleset.map(Into::into),
    };
    if client.ruleset.is_some() {
        check_ruleset_applies(&client, &arguments.command)?;
    }
    let done = match arguments.command {
        Command::Play(options) => console::play(&client, *options).await,
        Command::Start(start) => games::start(&client, *start).await,
        Command::Move(change) => games::play(&client, change).await,
        Command::Status { id, moves, positions } => games::status(&client, id, moves, positions).await,
        Command::Offer { change, kind } => offers::offer(&client, change, kind).await,
        Command::Accept { change, kind } => offers::answer(&client, change, kind, true).await,
        Command::Decline { change, kind } => offers::answer(&client, change, kind, false).await,
        Command::Takeback { change, plies } => offers::take_back(&client, change, plies).await,
        Command::Clock { change, action, time } => offers::adjust_clock(&client, change, action, time).await,
        Command::End(end) => games::end(&client, end).await,
        Command::CheckIn { id, player } => games::check_in(&client, id, player).await,
        Command::Overrule(overruling) => games::overrule(&client, overruling).await,
        Command::List(list) => games::list(&client, list).await,
        Command::Export(options) => export::export(&client, options).await,
        Command::Import { files, label, encoding } => {
            import::import(&client, &files, labels::to_set(label)?, encoding).await
        }
        Command::Relay(options) => relay::relay(&client, &options).await,
        Command::Label(change) => games::label(&client, change).await,
        Command::Ticket(options) => tickets::create(&client, options).await,
        Command::Delete { ids } => games::delete(&client, ids).await,
        Command::Log { id, follow, brief } => timeline::print(&client, id, follow, brief).await,
        Command::Refusals { id } => refusals::print(&client, id).await,
        Command::Feed(options) => feed::print(&client, options).await,
        Command::Validate { position, words } => rules::validate(&client, position, &words).await,
        Command::Analyze { position, square } => rules::analyze(&client, position, square).await,
        Command::CanMate { position, winner, effort } => rules::can_mate(&client, position, winner, effort).await,
        Command::SafeSquares(board) => rules::safe_squares(&client, board).await,
        Command::Stone { file } => stone::solve(&client, &file).await,
        Command::Pgn(options) => pgn::check(&client, &options).await,
        Command::Picture(picture) => rules::picture(&client, picture).await,
        Command::Health { service } => health(&client, service).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "chess-client", &mut script);
            Output::new(false).text(String::from_utf8_lossy(&script).trim_end()).map(|()| Verdict::Yes)
        }
    };
    done.map_err(|failure| failure.at(client.server.url.as_deref()))
}

/// `--ruleset` is a global flag, but it must not seem to work on the commands where a reader would expect it to.
fn check_ruleset_applies(client: &Client, command: &Command) -> Result<()> {
    match command {
        Command::Export(options) if options.id.is_some() => {
            Err(Failure::Input("--ruleset: it filters an export of many games; with an ID, leave it out".to_owned()))
        }
        Command::Feed(_) => {
            Err(Failure::Input("--ruleset: the feed cannot filter by ruleset; leave it out".to_owned()))
        }
        Command::Import { .. } | Command::Relay(_) | Command::Pgn(_) => {
            client.out.aside("warning: --ruleset has no effect here; each game's Variant tag gives its rules");
            Ok(())
        }
        _ => Ok(()),
    }
}

async fn health(client: &Client, service: String) -> Result {
    let checked = tokio::time::timeout(HEALTH_TIME, client.server.health().check(HealthCheckRequest { service })).await;
    let response = checked.map_err(|_| Failure::Unreachable("it did not answer in time".to_owned()))??.into_inner();
    client.out.named_response("grpc.health.v1.HealthCheckResponse", &response, || {
        response.status().as_str_name().to_owned()
    })?;
    match response.status() {
        ServingStatus::Serving => Ok(Verdict::Yes),
        _ => Err(Failure::Server("the server is not serving".to_owned())),
    }
}
