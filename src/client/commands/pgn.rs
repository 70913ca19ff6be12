//! `pgn`: streams files to the server, and prints their faults as a compiler would.

use std::io::{self, IsTerminal, Read};
use std::path::Path;

use bytes::Bytes;
use indicatif::ProgressBar;
use tokio::sync::mpsc;

use super::cleaning::Cleaner;
use crate::client::arguments::PgnArgs;
use crate::client::wording::counted;
use crate::client::{Client, Failure, Result, Verdict, lines};
use crate::proto::{PgnReport, StreamPgnRequest};

const CHUNKS_AHEAD: usize = 2;

struct FileChecker<'a> {
    client: &'a Client,
    options: &'a PgnArgs,
    cleaner: Option<Cleaner<'a>>,
    valid: u64,
    invalid: u64,
    warnings: usize,
}

pub(in crate::client) async fn check(client: &Client, options: &PgnArgs) -> Result {
    let cleaner = options.clean.then(|| Cleaner::new(client, &options.cleaning, &options.files)).transpose()?;
    let mut check = FileChecker { client, options, cleaner, valid: 0, invalid: 0, warnings: 0 };
    let unread = lines::for_each_file(&options.files, async |file| check.file(file).await).await?;
    let FileChecker { valid, invalid, warnings, .. } = check;
    let games = counted(valid + invalid, "game");
    let warnings = counted(warnings as u64, "warning");
    check.say(&format!("{games}: {valid} valid, {invalid} invalid, {warnings}"))?;
    let is_all_written = check.cleaner.map_or(Ok(true), Cleaner::finish)?;
    unread.all_read()?;
    match valid + invalid {
        0 => Err(Failure::Input("there is no game to check".to_owned())),
        _ if invalid == 0 && is_all_written => Ok(Verdict::Yes),
        _ => Ok(Verdict::No),
    }
}

impl FileChecker<'_> {
    /// Prints a message. With `--clean` it goes to standard error, because the games may go to standard output.
    fn say(&self, lines: &str) -> Result<()> {
        if self.cleaner.is_none() {
            return self.client.out.text(lines);
        }
        lines.lines().for_each(|line| self.client.out.aside(line));
        Ok(())
    }

    async fn file(&mut self, file: &Path) -> Result<()> {
        let name = lines::name(file);
        let source = lines::open(file)?;
        let out = &self.client.out;
        // A progress bar would be drawn into the games.
        let shows_games = self.options.clean && self.options.cleaning.output.is_none() && io::stdout().is_terminal();
        let progress =
            if shows_games { ProgressBar::hidden() } else { lines::progress_bar(file).with_message(name.clone()) };
        let (chunks, mut outgoing) = mpsc::channel(CHUNKS_AHEAD);
        let tracked = progress.wrap_read(source);
        let encoding = self.options.encoding.clone().unwrap_or_default();
        let include_tree = self.cleaner.is_some();
        let faults_only = self.cleaner.is_none() && !out.is_json();
        let first = StreamPgnRequest { include_tree, faults_only, encoding, data: Bytes::new() };
        let reading = tokio::task::spawn_blocking(move || send(tracked, first, &chunks));

        let requests = futures_util::stream::poll_fn(move |cx| outgoing.poll_recv(cx));
        let mut reports = self.client.server.rules().stream_pgn(requests).await?.into_inner();
        let games_before = self.valid + self.invalid;
        while let Some(response) = reports.message().await? {
            let Some(game) = &response.game else { continue };
            if game.valid {
                self.valid += 1;
            } else {
                self.invalid += 1;
            }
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
