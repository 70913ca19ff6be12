//! `export`: one stored game as PGN, or all that the filters match.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressFinish};

use crate::client::arguments::ExportArgs;
use crate::client::output::write_pgn;
use crate::client::retry::Retries;
use crate::client::wording::counted;
use crate::client::{Client, Failure, Result, Verdict};
use crate::proto::{
    ExportGamesRequest, ExportGamesResponse, ExportPgnRequest, ExportedGame, ListGamesRequest, StatusRequest,
};

pub(in crate::client) async fn export(client: &Client, options: ExportArgs) -> Result {
    let ExportArgs { id, filters, newest_first, positions, .. } = options;
    if positions && !client.out.is_json() {
        return Err(Failure::Input("--positions: it needs --json, since PGN has no place for them".to_owned()));
    }
    match id {
        Some(game_id) => export_one(client, game_id, positions).await.map(|()| Verdict::Yes),
        None => {
            export_all(
                client,
                ListGamesRequest { oldest_first: !newest_first, ..filters.request(client.ruleset)? },
                positions,
            )
            .await
        }
    }
}

async fn export_one(client: &Client, game_id: String, include_positions: bool) -> Result<()> {
    let response = client.server.games().export_pgn(ExportPgnRequest { game_id: game_id.clone() }).await?.into_inner();
    if !client.out.is_json() {
        return write_pgn(&mut io::stdout(), &response.pgn).map_err(Failure::Output);
    } else if !include_positions {
        return client.out.response(&response, String::new);
    }
    let request = StatusRequest { game_id: game_id.clone(), include_positions, include_moves: true };
    let moves = client.server.games().status(request).await?.into_inner().moves;
    client.out.response(&ExportedGame { game_id, pgn: response.pgn, moves }, String::new)
}

async fn export_all(client: &Client, mut filter: ListGamesRequest, include_positions: bool) -> Result {
    // A spinner would be drawn into the games.
    let progress = if io::stdout().is_terminal() { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    let progress = progress.with_finish(ProgressFinish::AndClear);
    let mut verdict = Verdict::Yes;
    let mut retries = Retries::default();
    loop {
        let request = ExportGamesRequest { filter: Some(filter.clone()), include_positions };
        let mut pages = client.server.games().export_games(request).await.map(tonic::Response::into_inner);
        let status = loop {
            let page = match &mut pages {
                Ok(pages) => pages.message().await,
                Err(status) => break status.clone(),
            };
            let page = match page {
                Ok(Some(page)) => page,
                Ok(None) => return Err(Failure::Server("the export ended before its last page".to_owned())),
                Err(status) => break status,
            };
            print(client, &page, &progress)?;
            if !page.damaged_game_ids.is_empty() {
                verdict = Verdict::No;
            }
            if page.next_page_token.is_empty() {
                // The server counts a call as cancelled unless its end is read.
                if let Ok(pages) = &mut pages {
                    let _ = pages.message().await;
                }
                return Ok(verdict);
            }
            filter.page_token = page.next_page_token;
            retries = Retries::default();
        };
        if !retries.wait_after(&status).await {
            return Err(status.into());
        }
    }
}

fn print(client: &Client, page: &ExportGamesResponse, progress: &ProgressBar) -> Result<()> {
    if client.out.is_json() {
        page.games.iter().try_for_each(|game| client.out.response(game, String::new))?;
    } else {
        let pgn: String = page.games.iter().map(|game| game.pgn.as_str()).collect();
        write_pgn(&mut io::stdout(), &pgn).map_err(Failure::Output)?;
    }
    for id in &page.damaged_game_ids {
        progress.suspend(|| client.out.aside(&format!("DATA_LOSS: the game \"{id}\" is damaged, and is left out.")));
    }
    for id in &page.too_large_game_ids {
        progress.suspend(|| client.out.aside(&format!("The game \"{id}\" is too large to come with its positions.")));
    }
    progress.inc(page.games.len() as u64);
    progress.set_message(counted(progress.position(), "game"));
    Ok(())
}
