//! `pgn`: streams files to the server, and prints their faults as a compiler would.

use std::io::{self, IsTerminal};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;

use super::cleaning::Cleaner;
use crate::client::arguments::PgnArgs;
use crate::client::pgn_files::{self, Chunks, PgnFile};
use crate::client::wording::counted;
use crate::client::{Client, Failure, Result, Verdict};
use crate::proto::{PgnError, StreamPgnRequest};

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
    let unread = pgn_files::for_each(&options.files, async |file| check.file(file).await).await?;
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

    async fn file(&mut self, file: &PgnFile) -> Result<()> {
        let name = &file.name;
        let out = &self.client.out;
        // A progress bar would be drawn into the games.
        let shows_games = self.options.clean && self.options.cleaning.output.is_none() && io::stdout().is_terminal();
        let progress = if shows_games { ProgressBar::hidden() } else { file.progress_bar() };
        let Chunks { mut chunks, reading } = file.read(progress.clone());
        let encoding = self.options.encoding.clone().unwrap_or_default();
        let include_tree = self.cleaner.is_some();
        let faults_only = self.cleaner.is_none() && !out.is_json();
        let mut first = StreamPgnRequest { include_tree, faults_only, encoding, data: Bytes::new() };
        // A file that cannot be read at all is reported before any call.
        let start = chunks.recv().await;
        if start.is_none() {
            return pgn_files::finished(reading).await.and_then(|()| self.warn_of_no_game(name));
        }

        let data = stream::iter(start).chain(stream::poll_fn(move |cx| chunks.poll_recv(cx)));
        let requests = data.map(move |data| StreamPgnRequest { data, ..std::mem::take(&mut first) });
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
                progress.suspend(|| self.say(&faults(name, game.line, &game.warnings, game.error.as_ref())))?;
            }
            if let Some((cleaner, game)) = self.cleaner.as_mut().zip(response.game) {
                cleaner.add(name, game).await?;
            }
        }
        if let Some(cleaner) = &mut self.cleaner {
            cleaner.write_waiting(name).await?;
        }
        pgn_files::finished(reading).await?;
        if self.valid + self.invalid == games_before { self.warn_of_no_game(name) } else { Ok(()) }
    }

    /// If it is the only file, the command's own error says so.
    fn warn_of_no_game(&self, name: &str) -> Result<()> {
        if self.options.files.len() > 1 {
            self.say(&format!("{name}:1:1: warning: the file has no game"))
        } else {
            Ok(())
        }
    }
}

/// A line for each fault of the game that begins at `line`.
pub(super) fn faults(file: &str, line: i64, warnings: &[String], error: Option<&PgnError>) -> String {
    let warning = |text: &String| {
        let located = text.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
        match located {
            Some((place, message)) => format!("{file}:{}: warning: {message}", place.replace(", column ", ":")),
            None => format!("{file}:{line}:1: warning: {text}"),
        }
    };
    let error = error.map(|error| format!("{file}:{}:{}: {}", error.line, error.column, error.message));
    warnings.iter().map(warning).chain(error).collect::<Vec<_>>().join("\n")
}
