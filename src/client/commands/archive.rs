//! `import` and `export`: many stored games from PGN, and to it.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use futures_util::future::OptionFuture;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;
use tonic::Code;

use crate::client::retry::{retrying, retrying_to_status};
use crate::client::wording::counted;
use crate::client::{Client, Failure, Result, Verdict, lines};
use crate::notation::pgn::{Fault, ImportIdentities, ImportIdentity, Reader, Report, Step, write_main_line};
use crate::proto;

/// How many calls are in flight at once. It is enough to keep a server busy.
pub(in crate::client) const CALLS_AT_ONCE: usize = 64;
/// The more imported games share a commit, the fewer pages are written for each.
const IMPORTS_AT_ONCE: usize = 256;
const PAGE_SIZE: i32 = 500;

#[derive(Default)]
struct Totals {
    imported: u64,
    known: u64,
    refused: u64,
    /// The games that are stored without their comments or variations.
    annotated: u64,
}

pub(in crate::client) async fn import(
    client: &Client,
    files: &[PathBuf],
    labels: BTreeMap<String, String>,
    encoding: Option<String>,
) -> Result {
    let reader = || encoding.as_deref().and_then(Reader::for_encoding).unwrap_or_default().with_clocks();
    let mut totals = Totals::default();
    let done =
        lines::for_each_file(files, async |file| import_file(client, file, reader(), &labels, &mut totals).await).await;
    let Totals { imported, known, refused, annotated } = totals;
    let games = counted(imported + known + refused, "game");
    client.out.text(&format!("{games}: {imported} imported, {known} already there, {refused} refused"))?;
    if annotated > 0 {
        client.out.text(&format!("{} had comments or variations, which are not stored", counted(annotated, "game")))?;
    }
    done?.all_read()?;
    if imported + known + refused == 0 {
        return Err(Failure::Input("there is no game to import".to_owned()));
    }
    Ok(if refused == 0 { Verdict::Yes } else { Verdict::No })
}

async fn import_file(
    client: &Client,
    file: &Path,
    reader: Reader,
    labels: &BTreeMap<String, String>,
    totals: &mut Totals,
) -> Result<()> {
    let name = lines::name(file);
    let source = lines::open(file)?;
    let progress = lines::progress_bar(file).with_message(name.clone());
    let (found, mut games) = mpsc::channel(IMPORTS_AT_ONCE);
    let tracked = progress.wrap_read(source);
    let reading = tokio::task::spawn_blocking(move || split(tracked, reader, &found));

    let mut identities = ImportIdentities::default();
    let start = |game: Report| {
        let identity = identities.next(&game);
        async move { (start(client, &game, identity, labels).await, game) }
    };
    let mut started = stream::poll_fn(move |cx| games.poll_recv(cx)).map(start).buffered(IMPORTS_AT_ONCE);
    while let Some((response, game)) = started.next().await {
        totals.annotated += u64::from(response.is_ok() && game.is_annotated);
        match response {
            Ok(None) => {
                totals.known += 1;
                let Report { line, column, .. } = game;
                let warning = "the game is there already with other clocks, tags or result, and is left as it is";
                progress.suspend(|| client.out.aside(&format!("{name}:{line}:{column}: warning: {warning}")));
            }
            Ok(Some(response)) => {
                if response.replayed {
                    totals.known += 1;
                } else {
                    totals.imported += 1;
                }
                for Fault { line, column, message, .. } in &game.warnings {
                    progress.suspend(|| client.out.aside(&format!("{name}:{line}:{column}: warning: {message}")));
                }
                client.out.response(&response, String::new)?;
            }
            Err(Failure::Input(cause)) => {
                totals.refused += 1;
                let (line, column) = game.error.map_or((game.line, game.column), |fault| (fault.line, fault.column));
                progress.suspend(|| client.out.text(&format!("{name}:{line}:{column}: {cause}")))?;
            }
            Err(failure) => return Err(failure),
        }
        progress.set_message(format!("{name}: {}", counted(game.index + 1, "game")));
    }
    reading.await.map_err(io::Error::other).flatten().map_err(|error| lines::unreadable(file, error))
}

/// Splits a file into its games. `Start` takes one game, and only the PGN reader can tell where one ends.
fn split(source: impl Read, mut reader: Reader, found: &mpsc::Sender<Report>) -> io::Result<()> {
    for step in reader.steps_through(BufReader::with_capacity(lines::CHUNK_BYTES, source)) {
        if let Step::Game(game) = step?
            && found.blocking_send(game).is_err()
        {
            break;
        }
    }
    Ok(())
}

/// `None` if the game is there already, but with other clocks, or as an earlier release read it.
async fn start(
    client: &Client,
    game: &Report,
    identity: Option<ImportIdentity>,
    labels: &BTreeMap<String, String>,
) -> Result<Option<proto::StartResponse>> {
    let invalid = || Failure::Input(game.error.as_ref().map(|fault| fault.message.clone()).unwrap_or_default());
    let (identity, pgn) = identity.zip(write_main_line(game)).filter(|_| game.error.is_none()).ok_or_else(invalid)?;
    let game_id = import_id(labels, &identity);
    let request = proto::StartRequest { game_id, pgn, labels: labels.clone(), ..Default::default() };
    match retrying_to_status(async || client.server.games().start(request.clone()).await).await {
        Err(status) if status.code() == Code::AlreadyExists => Ok(None),
        started => Ok(Some(started?)),
    }
}

/// The same game at the same place of a file gets the same id, which makes the call and the command safe to repeat.
fn import_id(labels: &BTreeMap<String, String>, game: &ImportIdentity) -> String {
    let mut identity = ring::digest::Context::new(&ring::digest::SHA256);
    let index = game.index.to_string();
    let labels = labels.iter().flat_map(|(key, value)| [key.as_str(), value]);
    for part in labels.chain([index.as_str(), &game.pgn]) {
        identity.update(part.as_bytes());
        identity.update(b"\0");
    }
    let digits: String = identity.finish().as_ref().iter().take(16).map(|byte| format!("{byte:02x}")).collect();
    format!("pgn-{digits}")
}

pub(in crate::client) async fn export(client: &Client, game_id: String) -> Result {
    let response = client.server.games().export_pgn(proto::ExportPgnRequest { game_id }).await?.into_inner();
    print(client, &response).map(|()| Verdict::Yes)
}

fn print(client: &Client, response: &proto::ExportPgnResponse) -> Result<()> {
    client.out.response(response, || response.pgn.strip_suffix('\n').unwrap_or(&response.pgn).to_owned())
}

pub(in crate::client) async fn export_all(client: &Client, filters: proto::ListGamesRequest) -> Result {
    let list = async |page_token: String| {
        let request = proto::ListGamesRequest { page_size: PAGE_SIZE, brief: true, page_token, ..filters.clone() };
        retrying(async || client.server.games().list_games(request.clone()).await).await
    };
    let mut verdict = Verdict::Yes;
    let mut next_page = Some(list(filters.page_token.clone()).await?);
    while let Some(page) = next_page {
        let ids = page.games.into_iter().map(|game| game.game_id).chain(page.damaged_game_ids);
        // The next page is listed while this one is exported.
        let listing = OptionFuture::from(Some(page.next_page_token).filter(|token| !token.is_empty()).map(list));
        let (listed, exported) = tokio::join!(listing, export_each(client, ids, &mut verdict));
        exported?;
        next_page = listed.transpose()?;
    }
    Ok(verdict)
}

async fn export_each(client: &Client, ids: impl Iterator<Item = String>, verdict: &mut Verdict) -> Result<()> {
    let export = |game_id: String| async move {
        let request = proto::ExportPgnRequest { game_id };
        retrying_to_status(async || client.server.games().export_pgn(request.clone()).await).await
    };
    let mut exports = stream::iter(ids).map(export).buffered(CALLS_AT_ONCE);
    while let Some(exported) = exports.next().await {
        // One game that is damaged, or was deleted since it was listed, must not end the export.
        match exported {
            Ok(response) => print(client, &response)?,
            Err(status) if status.code() == Code::NotFound => {}
            Err(damaged) if damaged.code() == Code::DataLoss => {
                Failure::from(damaged).report();
                *verdict = Verdict::No;
            }
            Err(status) => return Err(status.into()),
        }
    }
    Ok(())
}
