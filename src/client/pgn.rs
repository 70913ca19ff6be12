//! `pgn`: streams files to the server, and prints their faults as a compiler would.

use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::mpsc;

use super::arguments::Pgn;
use super::cleaning::Cleaner;
use super::wording::counted;
use super::{Client, Failure, Result, Verdict, lines};
use crate::proto::{PgnError, PgnReport, StreamPgnRequest, StreamPgnResponse};

const CHUNKS_AHEAD: usize = 4;

/// A `StreamPgnResponse` with its faults alone. Decoding the moves would take longer than the server takes to check them.
#[derive(prost::Message)]
struct Brief {
    #[prost(message, tag = 1)]
    game: Option<BriefReport>,
}

#[derive(prost::Message)]
struct BriefReport {
    #[prost(int64, tag = 2)]
    line: i64,
    #[prost(bool, tag = 5)]
    valid: bool,
    #[prost(message, tag = 10)]
    error: Option<PgnError>,
    #[prost(string, repeated, tag = 11)]
    warnings: Vec<String>,
}

impl From<Brief> for StreamPgnResponse {
    fn from(Brief { game }: Brief) -> Self {
        let whole = |BriefReport { line, valid, error, warnings }| PgnReport {
            line,
            valid,
            error,
            warnings,
            ..Default::default()
        };
        Self { game: game.map(whole) }
    }
}

struct Check<'a> {
    client: &'a Client,
    options: &'a Pgn,
    cleaner: Option<Cleaner<'a>>,
    valid: u64,
    invalid: u64,
    warnings: usize,
}

pub(super) async fn check(client: &Client, options: &Pgn) -> Result {
    let cleaner = options.clean.then(|| Cleaner::new(client, &options.cleaning, &options.files)).transpose()?;
    let mut check = Check { client, options, cleaner, valid: 0, invalid: 0, warnings: 0 };
    let unread = lines::for_each_file(&options.files, async |file| check.file(file).await).await?;
    let Check { valid, invalid, warnings, .. } = check;
    let (games, warnings) = (counted(valid + invalid, "game"), counted(warnings as u64, "warning"));
    check.say(&format!("{games}: {valid} valid, {invalid} invalid, {warnings}"))?;
    let is_all_written = check.cleaner.map_or(Ok(true), Cleaner::finish)?;
    unread.all_read()?;
    match valid + invalid {
        0 => Err(Failure::Input("there is no game to check".to_owned())),
        _ if invalid == 0 && is_all_written => Ok(Verdict::Yes),
        _ => Ok(Verdict::No),
    }
}

impl Check<'_> {
    /// Standard output may be taken by the games.
    fn say(&self, lines: &str) -> Result<()> {
        if self.cleaner.is_none() {
            return self.client.out.text(lines);
        }
        lines.lines().for_each(|line| self.client.out.aside(line));
        Ok(())
    }

    async fn file(&mut self, file: &Path) -> Result<()> {
        let (name, source, out) = (lines::name(file), lines::open(file)?, &self.client.out);
        let progress = lines::progress_bar(file).with_message(name.clone());
        let ((chunks, mut outgoing), tracked) = (mpsc::channel(CHUNKS_AHEAD), progress.wrap_read(source));
        let encoding = self.options.encoding.clone().unwrap_or_default();
        let first = StreamPgnRequest { include_tree: self.cleaner.is_some(), encoding, data: Bytes::new() };
        let reading = tokio::task::spawn_blocking(move || send(tracked, first, &chunks));

        let requests = futures_util::stream::poll_fn(move |cx| outgoing.poll_recv(cx));
        let mut reports = match out.is_json() || self.cleaner.is_some() {
            true => self.client.server.stream_pgn(requests).await?.left_stream(),
            false => {
                self.client.server.stream_pgn::<Brief>(requests).await?.map_ok(StreamPgnResponse::from).right_stream()
            }
        };
        let games_before = self.valid + self.invalid;
        while let Some(response) = reports.try_next().await? {
            let Some(game) = &response.game else { continue };
            *if game.valid { &mut self.valid } else { &mut self.invalid } += 1;
            self.warnings += game.warnings.len();
            if out.is_json() && self.cleaner.is_none() {
                progress.suspend(|| out.response(&response, String::new))?;
            } else if !game.valid || !game.warnings.is_empty() {
                progress.suspend(|| self.say(&faults(&name, game)))?;
            }
            if let Some((cleaner, game)) = self.cleaner.as_mut().zip(response.game) {
                cleaner.add(&name, game).await?;
            }
        }
        if let Some(cleaner) = &mut self.cleaner {
            cleaner.write_waiting(&name).await?;
        }
        reading.await.map_err(io::Error::other).flatten().map_err(|error| lines::unreadable(file, error))?;
        if self.valid + self.invalid == games_before && self.options.files.len() > 1 {
            self.say(&format!("{name}:1:1: warning: the file has no game"))?;
        }
        Ok(())
    }
}

fn send(mut source: impl Read, mut next: StreamPgnRequest, chunks: &mpsc::Sender<StreamPgnRequest>) -> io::Result<()> {
    let mut buffer = vec![0; lines::CHUNK_BYTES];
    loop {
        next.data = Bytes::copy_from_slice(lines::read_some(&mut source, &mut buffer)?);
        if next.data.is_empty() || chunks.blocking_send(std::mem::take(&mut next)).is_err() {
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
