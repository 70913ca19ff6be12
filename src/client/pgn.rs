//! `pgn`: streams files to the server, and prints their faults as a compiler would.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::mpsc;

use super::{Client, Failure, Result, Verdict, lines};
use crate::proto::{PgnReport, StreamPgnRequest};

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 4;

#[derive(Default)]
struct Totals {
    valid: u64,
    invalid: u64,
    warnings: usize,
}

pub(super) async fn check(client: &Client, files: &[PathBuf]) -> Result {
    let (mut totals, mut unread) = (Totals::default(), 0);
    for file in files {
        match check_file(client, file, &mut totals).await {
            Err(failure @ Failure::Input(_)) => {
                failure.report();
                unread += 1;
            }
            done => done?,
        }
    }
    let Totals { valid, invalid, warnings } = totals;
    let (games, warnings) = (counted(valid + invalid, "game"), counted(warnings as u64, "warning"));
    client.out.text(&format!("{games}: {valid} valid, {invalid} invalid, {warnings}"))?;
    match (unread, invalid) {
        (0, 0) => Ok(Verdict::Yes),
        (0, _) => Ok(Verdict::No),
        _ => Err(Failure::Input(format!("{} could not be read", counted(unread, "file")))),
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

async fn check_file(client: &Client, file: &Path, totals: &mut Totals) -> Result<()> {
    let (name, source) = (lines::name(file), lines::open(file)?);
    let progress = progress_bar(file).with_message(name.clone());
    let (chunks, mut outgoing) = mpsc::channel(CHUNKS_AHEAD);
    let tracked = progress.wrap_read(source);
    let reading = tokio::task::spawn_blocking(move || send(tracked, &chunks));

    let requests = futures_util::stream::poll_fn(move |cx| outgoing.poll_recv(cx));
    let mut reports = client.server.rules().stream_pgn(requests).await?.into_inner();
    while let Some(response) = reports.message().await? {
        let Some(game) = &response.game else { continue };
        *if game.valid { &mut totals.valid } else { &mut totals.invalid } += 1;
        totals.warnings += game.warnings.len();
        let print = || client.out.response(&response, || faults(&name, game));
        if client.out.is_json() || !game.valid || !game.warnings.is_empty() {
            progress.suspend(print)?;
        }
    }
    reading.await.map_err(io::Error::other).flatten().map_err(|error| lines::unreadable(file, error))
}

/// It draws on standard error, and only on a terminal.
fn progress_bar(file: &Path) -> ProgressBar {
    let (bar, template) = match file.metadata().ok().filter(|found| found.is_file() && !lines::is_standard_input(file))
    {
        Some(found) => (ProgressBar::new(found.len()), "{msg} {wide_bar} {bytes}/{total_bytes} {eta}"),
        None => (ProgressBar::no_length(), "{msg} {bytes}"),
    };
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

fn send(mut source: impl Read, chunks: &mpsc::Sender<StreamPgnRequest>) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let data = Bytes::copy_from_slice(lines::read_some(&mut source, &mut buffer)?);
        if data.is_empty() || chunks.blocking_send(StreamPgnRequest { data }).is_err() {
            return Ok(());
        }
    }
}

fn faults(file: &str, game: &PgnReport) -> String {
    let warning = |text: &String| {
        let located = text.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
        match located {
            Some((place, message)) => format!("{file}:{}: warning: {message}", place.replace(", column ", ":")),
            None => format!("{file}:{}:1: warning: {text}", game.line),
        }
    };
    let error = game.error.iter().map(|error| format!("{file}:{}:{}: {}", error.line, error.column, error.message));
    game.warnings.iter().map(warning).chain(error).collect::<Vec<_>>().join("\n")
}
