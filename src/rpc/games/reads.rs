use std::sync::Arc;

use prost::encoding::message;

use super::output::Detail;
use super::view::View;
use super::{CallLog, Shared, input, output, pgn};
use crate::engine::Color;
use crate::games::{MainLine, Page, Place};
use crate::proto;
use crate::rpc::output::{number, opening, score};
use crate::rpc::times::timestamp;
use crate::rpc::{CallError, MAX_MESSAGE_BYTES, Result};
use crate::text::printable;

/// Leaves room for the page token.
const MAX_PAGE_BYTES: usize = MAX_MESSAGE_BYTES - 1024;
/// Jobs on the pool must yield often, so that other callers get their share.
const GAMES_BETWEEN_YIELDS: usize = 16;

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
        let (game, (moves, opening)) = if request.include_moves || with_positions {
            let (game, line) = shared.games.status_with_moves(id, delay).await.map_err(of_game)?;
            let describe = move |line: MainLine| {
                (output::played_moves(&line, with_positions), opening(&line.initial, &line.moves))
            };
            let described =
                shared.pool.run(log.caller(), async move { line.play_through().await.map(describe) }).await?;
            (game, described.map_err(of_game)?)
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

pub(super) async fn export(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::ExportPgnRequest,
) -> Result<proto::ExportPgnResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let of_game = |error| CallError::of_game(id, error);
        let whole = shared.games.whole_game(id, log.view.delay()).await.map_err(of_game)?;
        log.stands_at(whole.game.revision);
        let view = log.view.clone();
        let writing = async move { pgn::export(&view, &whole, &whole.line.play_through().await?) };
        let pgn = shared.pool.run(log.caller(), writing).await?.map_err(of_game)?;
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
        let place = input::page_start(&request)?;
        let detail = Detail::WithoutLegalMoves.or_brief(request.brief);
        let size = input::page_size(request.page_size)?;
        let page = shared
            .games
            .list(input::conditions(request)?, place, size)
            .await
            .map_err(|error| CallError::of_game("", error))?;
        shared.pool.run(log.caller(), describe_page(page, place, detail)).await?
    };
    log.follow("", work).await
}

async fn describe_page(page: Page, start: Place, detail: Detail) -> Result<proto::ListGamesResponse> {
    let mut next = page.next;
    let mut reply = proto::ListGamesResponse::default();
    let mut bytes = 0;
    let mut last_key = start.after;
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
                next = Some(last_key);
                break;
            }
            Ok(game) => reply.games.push(game),
            Err(_) => {
                tracing::warn!(method = "ListGames", game_id, "left a damaged game out of a list");
                reply.damaged_game_ids.push(game_id);
            }
        }
        last_key = key;
    }
    reply.next_page_token = next.map(|after| input::page_token(Place { after, ..start })).unwrap_or_default();
    Ok(reply)
}
