//! `import`: streams files to the server, and tells what became of their games.

use std::collections::BTreeMap;
use std::future::pending;
use std::path::PathBuf;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use tokio::sync::oneshot;
use tonic::Status;

use super::pgn::faults;
use crate::client::pgn_files::{self, Chunks, PgnFile};
use crate::client::retry::Retries;
use crate::client::wording::counted;
use crate::client::{Client, Failure, Result, Verdict};
use crate::proto::{ImportPgnRequest, ImportStatus, ImportedGame};

struct Importer<'a> {
    client: &'a Client,
    /// The first message of each call, but for its data.
    options: ImportPgnRequest,
    imported: u64,
    known: u64,
    different: u64,
    refused: u64,
}

pub(in crate::client) async fn import(
    client: &Client,
    files: &[PathBuf],
    labels: BTreeMap<String, String>,
    encoding: Option<String>,
) -> Result {
    let options = ImportPgnRequest { labels, encoding: encoding.unwrap_or_default(), ..Default::default() };
    let mut importer = Importer { client, options, imported: 0, known: 0, different: 0, refused: 0 };
    let done = pgn_files::for_each(files, async |file| importer.import_file(file).await).await;
    let Importer { imported, known, different, refused, .. } = importer;
    let games = imported + known + refused;
    client
        .out
        .text(&format!("{}: {imported} imported, {known} already there, {refused} refused", counted(games, "game")))?;
    if different > 0 {
        client.out.text(&format!(
            "Of those that were there, {different} differed from the file, and were left as they are."
        ))?;
    }
    done?.all_read()?;
    if games == 0 {
        return Err(Failure::Input("there is no game to import".to_owned()));
    }
    Ok(if refused == 0 { Verdict::Yes } else { Verdict::No })
}

impl Importer<'_> {
    /// If the call breaks, the file is sent again from its start.
    async fn import_file(&mut self, file: &PgnFile) -> Result<()> {
        file.check().await?;
        let progress = file.progress_bar();
        let mut retries = Retries::default();
        let mut told = 0;
        loop {
            let told_before = told;
            let Err(status) = self.send(file, &progress, &mut told).await? else { return Ok(()) };
            if told > told_before {
                retries = Retries::default();
            }
            if !file.can_be_read_again() || !retries.wait_after(&status).await {
                return Err(status.into());
            }
        }
    }

    /// Makes one call. `told` counts the games that have been told of, which are not told of again.
    async fn send(
        &mut self,
        file: &PgnFile,
        progress: &ProgressBar,
        told: &mut i64,
    ) -> Result<std::result::Result<(), Status>> {
        let Chunks { mut chunks, reading } = file.read(progress.clone());
        // The request must not end unless the file was read to its end, or a game that was cut short would be stored.
        let (is_whole, wholeness) = oneshot::channel::<()>();
        let mut first = self.options.clone();
        let data = stream::poll_fn(move |cx| chunks.poll_recv(cx));
        let requests = data.map(move |data| ImportPgnRequest { data, ..std::mem::take(&mut first) });
        let requests = requests
            .chain(stream::once(wholeness).filter_map(async |said| if said.is_ok() { None } else { pending().await }));

        let reading = async {
            pgn_files::finished(reading).await?;
            let _ = is_whole.send(());
            pending().await
        };
        let calling = async {
            let mut replies = match self.client.server.games().import_pgn(requests).await {
                Ok(replies) => replies.into_inner(),
                Err(status) => return Ok(Err(status)),
            };
            loop {
                let games = match replies.message().await {
                    Ok(Some(reply)) => reply.games,
                    ended => return Ok(ended.map(drop)),
                };
                for game in games.iter().skip_while(|game| game.index < *told).collect::<Vec<_>>() {
                    self.tell(file, game, progress)?;
                    *told = game.index + 1;
                }
                progress.set_message(format!("{}: {}", file.name, counted(*told as u64, "game")));
            }
        };
        tokio::select! {
            biased;
            failure = reading => failure,
            called = calling => called,
        }
    }

    fn tell(&mut self, file: &PgnFile, game: &ImportedGame, progress: &ProgressBar) -> Result<()> {
        match game.status() {
            ImportStatus::Stored => self.imported += 1,
            ImportStatus::Refused => self.refused += 1,
            ImportStatus::Known | ImportStatus::Different | ImportStatus::Unspecified => self.known += 1,
        }
        self.different += u64::from(game.status() == ImportStatus::Different);
        let out = &self.client.out;
        if game.error.is_some() {
            progress.suspend(|| out.text(&faults(&file.name, game.line, &[], game.error.as_ref())))?;
        } else if !game.warnings.is_empty() {
            progress.suspend(|| {
                faults(&file.name, game.line, &game.warnings, None).lines().for_each(|line| out.aside(line))
            });
        }
        if out.is_json() { progress.suspend(|| out.response(game, String::new)) } else { Ok(()) }
    }
}
