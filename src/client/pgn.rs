//! `pgn`: streams files to the server, and prints their faults as a compiler would.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use tokio::sync::mpsc;

use super::wording::counted;
use super::{Client, Result, Verdict, lines};
use crate::proto::{PgnReport, StreamPgnRequest};

const CHUNKS_AHEAD: usize = 4;

#[derive(Default)]
struct Totals {
    valid: u64,
    invalid: u64,
    warnings: usize,
}

pub(super) async fn check(client: &Client, files: &[PathBuf]) -> Result {
    let mut totals = Totals::default();
    let unread = lines::for_each_file(files, async |file| check_file(client, file, &mut totals).await).await?;
    let Totals { valid, invalid, warnings } = totals;
    let (games, warnings) = (counted(valid + invalid, "game"), counted(warnings as u64, "warning"));
    client.out.text(&format!("{games}: {valid} valid, {invalid} invalid, {warnings}"))?;
    unread.all_read()?;
    Ok(if invalid == 0 { Verdict::Yes } else { Verdict::No })
}

async fn check_file(client: &Client, file: &Path, totals: &mut Totals) -> Result<()> {
    let (name, source) = (lines::name(file), lines::open(file)?);
    let progress = lines::progress_bar(file).with_message(name.clone());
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

fn send(mut source: impl Read, chunks: &mpsc::Sender<StreamPgnRequest>) -> io::Result<()> {
    let mut buffer = vec![0; lines::CHUNK_BYTES];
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
