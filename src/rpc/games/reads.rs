use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use prost::encoding::message::encoded_len;
use tokio::sync::SemaphorePermit;

use super::{CallLog, Shared, input, output};
use crate::engine::{Color, Move, Position};
use crate::games::{Page, Snapshot};
use crate::notation::pgn::write_game;
use crate::proto;
use crate::rpc::input::not_negative;
use crate::rpc::output::{number, played, score};
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Replies, Result};
use crate::telemetry::Limit;
use crate::text::printable;

const LARGE_READ_WAIT: Duration = Duration::from_secs(5);
/// Leaves room for the page token.
const MAX_PAGE_BYTES: usize = MAX_MESSAGE_BYTES - 1024;

impl Shared {
    async fn begin_large_read(&self) -> Result<SemaphorePermit<'_>> {
        let turn = tokio::time::timeout(LARGE_READ_WAIT, self.large_reads.acquire()).await;
        turn.ok().and_then(|turn| turn.ok()).ok_or_else(|| CallError::overloaded(Limit::RequestBytes))
    }

    /// Replays a game on the pool, and lets `describe` write it out there.
    async fn replay<T: Send + 'static>(
        &self,
        id: &str,
        describe: fn(&Snapshot, Position, &[Move]) -> T,
    ) -> Result<(Snapshot, T)> {
        let _turn = self.begin_large_read().await?;
        let (game, line) = self.games.latest_with_moves(id).await.map_err(|error| CallError::of_game(id, error))?;
        let work = async move {
            let moves = line.replay().map_err(|error| CallError::of_game(&game.header.id, error))?;
            let description = describe(&game, line.initial, &moves);
            Ok((game, description))
        };
        self.pool.run(work).await
    }
}

pub(super) async fn status(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::StatusRequest,
) -> Result<proto::StatusReply> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let (game, moves) = match request.include_moves {
            true => shared.replay(id, played_moves).await?,
            false => (shared.games.latest(id).await.map_err(|error| CallError::of_game(id, error))?, Vec::new()),
        };
        log.stands_at(game.revision);
        Ok(proto::StatusReply {
            game: Some(output::game(&game)),
            white_score: score(game.position(), Color::White),
            black_score: score(game.position(), Color::Black),
            leader: number(game.leader()),
            moves,
        })
    };
    log.follow(&request.game_id, work).await
}

fn played_moves(_: &Snapshot, mut position: Position, moves: &[Move]) -> Vec<proto::PlayedMove> {
    let describe = |next: &Move| {
        let described = played(&position, *next);
        position.play(*next);
        described
    };
    moves.iter().map(describe).collect()
}

pub(super) async fn export(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::ExportPgnRequest,
) -> Result<proto::ExportPgnResponse> {
    let work = async |log: &mut CallLog| {
        let (game, pgn) = shared.replay(input::game_id(&request.game_id)?, pgn).await?;
        log.stands_at(game.revision);
        Ok(proto::ExportPgnResponse { pgn })
    };
    log.follow(&request.game_id, work).await
}

fn pgn(game: &Snapshot, initial: Position, moves: &[Move]) -> String {
    let started = output::timestamp(game.header.created).to_string();
    let date = started.split('T').next().unwrap_or_default().replace('-', ".");
    let labels = game.header.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    write_game([("Date", date.as_str())].into_iter().chain(labels), &initial, moves, game.outcome)
}

pub(super) async fn watch(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::WatchRequest,
) -> Result<Replies<proto::WatchResponse>> {
    let work = async |log: &mut CallLog| {
        let (id, after) = (input::game_id(&request.game_id)?, not_negative("after_revision", request.after_revision)?);
        let opened = shared.games.clone().watch(id, after, request.until_current).await;
        let (watch, revision) = opened.map_err(|error| CallError::of_game(id, error))?;
        log.stands_at(revision);
        let revisions = stream::try_unfold((watch, id.to_owned()), |(mut watch, id)| async move {
            let next = watch.next().await.map_err(|error| CallError::of_game(&id, error))?;
            Ok(next.map(|game| (proto::WatchResponse { game: Some(output::game(&game)) }, (watch, id))))
        });
        Ok(revisions.boxed())
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn list(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::ListGamesRequest,
) -> Result<proto::ListGamesResponse> {
    let work = async |_: &mut CallLog| {
        let (state, labels) = (input::state(request.state)?, input::labels(request.labels)?);
        let (below, size) = (input::page_start(&request.page_token)?, input::page_size(request.page_size)?);
        let _turn = shared.begin_large_read().await?;
        let page =
            shared.games.list(state, labels, below, size).await.map_err(|error| CallError::of_game("", error))?;
        describe_page(page)
    };
    log.follow("", work).await
}

fn describe_page(Page { games, mut next }: Page) -> Result<proto::ListGamesResponse> {
    let (mut page, mut bytes) = (proto::ListGamesResponse::default(), 0);
    for found in games {
        let (key, game_id) = (found.key, printable(&found.id));
        let game = Snapshot::of(found).map(|game| output::listed_game(&game));
        bytes += game.as_ref().map_or(game_id.len() + 8, |game| encoded_len(1, game));
        match game {
            _ if bytes > MAX_PAGE_BYTES => {
                next = Some(key + 1);
                break;
            }
            Ok(game) => page.games.push(game),
            Err(_) => {
                tracing::warn!(method = "ListGames", game_id, "left a damaged game out of a list");
                page.damaged_game_ids.push(game_id);
            }
        }
    }
    page.next_page_token = next.map(input::page_token).unwrap_or_default();
    Ok(page)
}
