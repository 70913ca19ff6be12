use std::sync::Arc;
use std::time::Duration;

use prost::encoding::message;

use super::output::Detail;
use super::view::View;
use super::{CallLog, Shared, input, output, pgn};
use crate::engine::{Color, Move};
use crate::games::{MainLine, Page, Snapshot, StoredLine};
use crate::limits::Caller;
use crate::notation::fen;
use crate::proto;
use crate::rpc::output::{number, opening, played, position_key, score};
use crate::rpc::times::{duration, timestamp};
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Result};
use crate::text::printable;

/// Leaves room for the page token.
const MAX_PAGE_BYTES: usize = MAX_MESSAGE_BYTES - 1024;
/// Jobs on the pool must yield often, so that other callers get their share.
const GAMES_BETWEEN_YIELDS: usize = 16;

impl Shared {
    /// Plays a game through on the pool, and lets `describe` write it out there.
    async fn with_main_line<T: Send + 'static>(
        &self,
        caller: &Caller,
        game: Snapshot,
        line: StoredLine,
        describe: impl FnOnce(&Snapshot, &MainLine) -> T + Send + 'static,
    ) -> Result<(Snapshot, T)> {
        let work = async move {
            let line = line.play_through().await.map_err(|error| CallError::of_game(&game.header.row.id, error))?;
            let description = describe(&game, &line);
            Ok((game, description))
        };
        self.pool.run(caller, work).await?
    }
}

pub(super) async fn status(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::StatusRequest,
) -> Result<proto::StatusReply> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let of_game = |error| CallError::of_game(id, error);
        let delay = log.view.delay();
        let with_positions = request.include_positions;
        let describe =
            move |_: &_, line: &MainLine| (played_moves(line, with_positions), opening(&line.initial, &line.moves));
        let (game, (moves, opening)) = if request.include_moves || with_positions {
            let (game, line) = shared.games.status_with_moves(id, delay).await.map_err(of_game)?;
            shared.with_main_line(log.caller(), game, line, describe).await?
        } else {
            (shared.games.status(id, delay).await.map_err(of_game)?, Default::default())
        };
        log.stands_at(game.revision);
        Ok(proto::StatusReply {
            game: Some(output::game(&log.view, &game)),
            white_score: score(game.position(), Color::White),
            black_score: score(game.position(), Color::Black),
            leader: number(game.leader()),
            moves,
            opening,
            server_time: Some(timestamp(shared.games.time_to_show(&game, delay).await.map_err(of_game)?)),
            desertion_time: game.desertion_time().filter(|_| delay.is_zero()).map(timestamp),
        })
    };
    log.follow(&request.game_id, work).await
}

fn played_moves(line: &MainLine, with_positions: bool) -> Vec<proto::PlayedMove> {
    let mut position = line.initial;
    let describe = |(next, clock): (&Move, &Option<Duration>)| {
        let mut described = played(&position, *next);
        position.play(*next);
        described.clock = clock.map(duration);
        if with_positions {
            described.fen = fen(&position);
            described.position_key = position_key(&position);
        }
        described
    };
    line.moves.iter().zip(&line.clocks).map(describe).collect()
}

pub(super) async fn export(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::ExportPgnRequest,
) -> Result<proto::ExportPgnResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let latest = shared.games.for_export(id, log.view.delay()).await;
        let (game, line, kept_tags) = latest.map_err(|error| CallError::of_game(id, error))?;
        let view = log.view.clone();
        let write = move |game: &_, line: &_| pgn::export(&view, game, line, &kept_tags);
        let (game, pgn) = shared.with_main_line(log.caller(), game, line, write).await?;
        log.stands_at(game.revision);
        Ok(proto::ExportPgnResponse { pgn })
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn refusals(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::ListRefusalsRequest,
) -> Result<proto::ListRefusalsResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let record = shared.games.refusals_of(id, log.caller()).await.map_err(|error| CallError::of_game(id, error))?;
        let refusals = record.calls.into_iter().map(output::refusal).collect();
        Ok(proto::ListRefusalsResponse { refusals, omitted: record.omitted })
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn list(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::ListGamesRequest,
) -> Result<proto::ListGamesResponse> {
    let work = async |log: &mut CallLog| {
        let below = input::page_start(&request.page_token)?;
        let detail = Detail::WithoutLegalMoves.or_brief(request.brief);
        let size = input::page_size(request.page_size)?;
        let page = shared
            .games
            .list(input::conditions(request)?, below, size)
            .await
            .map_err(|error| CallError::of_game("", error))?;
        shared.pool.run(log.caller(), describe_page(page, detail)).await?
    };
    log.follow("", work).await
}

async fn describe_page(page: Page, detail: Detail) -> Result<proto::ListGamesResponse> {
    let mut next = page.next;
    let mut reply = proto::ListGamesResponse::default();
    let mut bytes = 0;
    for (place, (key, id, game)) in (1..).zip(page.into_games()) {
        if place % GAMES_BETWEEN_YIELDS == 0 {
            tokio::task::yield_now().await;
        }
        let game_id = printable(&id);
        let game = game.map(|game| output::game_in(detail, &View::Backend, &game));
        // Any field number below 16 takes as much room.
        bytes += game.as_ref().map_or(game_id.len() + 8, |game| message::encoded_len(1, game));
        match game {
            _ if bytes > MAX_PAGE_BYTES => {
                next = Some(key + 1);
                break;
            }
            Ok(game) => reply.games.push(game),
            Err(_) => {
                tracing::warn!(method = "ListGames", game_id, "left a damaged game out of a list");
                reply.damaged_game_ids.push(game_id);
            }
        }
    }
    reply.next_page_token = next.map(input::page_token).unwrap_or_default();
    Ok(reply)
}
