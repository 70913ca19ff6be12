//! Real processes on loopback, for the tests and the benchmarks.
#![allow(dead_code, reason = "each program that includes this uses its own part")]

pub mod calls;
pub mod clocks;
pub mod crowds;
pub mod feed;
pub mod positions;
pub mod postgres;
pub mod relay;
pub mod server;
pub mod store;
pub mod tickets;
pub mod wall_clock;

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

/// Far longer than anything takes: it only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The path of one of our programs. Cargo puts them one folder above the tests and benchmarks.
pub fn built_program(name: &str) -> String {
    let own_path = std::env::current_exe().unwrap();
    own_path.parent().unwrap().with_file_name(name).display().to_string()
}

/// A program that none of the developer's own settings reach.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars()
        .filter(|(name, _)| ["CHESS_", "OTEL_", "RUST_LOG", "PG"].iter().any(|own| name.starts_with(own)))
    {
        command.env_remove(name);
    }
    command
}

/// For a process that must come back on the same port. It is below the range that the system hands out.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let next = || 15_000 + ((std::process::id() * 101 + NEXT.fetch_add(1, Ordering::Relaxed)) % 15_000) as u16;
    std::iter::repeat_with(next).find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

#[track_caller]
pub fn eventually(mut holds: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    let deadline = Instant::now() + PATIENCE;
    let place = std::panic::Location::caller();
    async move {
        while !holds().await {
            assert!(Instant::now() < deadline, "{place}: it never came true");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}
