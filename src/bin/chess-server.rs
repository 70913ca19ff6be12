//! Serves chess rules and games over gRPC and JSON.

use std::io::Write;
use std::process::ExitCode;

use chess_rules::server::{self, Settings};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let Err(error) = server::run(&Settings::from_command_line()) else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "chess-server: {error}");
    ExitCode::FAILURE
}
