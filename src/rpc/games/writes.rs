use std::sync::Arc;

use super::{CallLog, Shared, input, output};
use crate::engine::Color;
use crate::games::MoveRequest;
use crate::proto;
use crate::rpc::input::{color, move_text};
use crate::rpc::output::{played, score};
use crate::rpc::{CallError, Result};
use crate::text::excerpt;

/// A longer history is played through on the pool.
const SHORT_HISTORY: usize = 500;

pub(super) async fn start(
    shared: Arc<Shared>,
    log: CallLog,
    mut request: proto::StartRequest,
) -> Result<proto::StartResponse> {
    if request.game_id.is_empty() {
        // Ordered by time, so that a group of new games touches one page of the index.
        request.game_id = uuid::Uuid::now_v7().to_string();
    }
    let id = request.game_id.clone();
    let work = async |log: &mut CallLog| {
        let (is_short, author) = (request.history.len() <= SHORT_HISTORY, log.author());
        let check = async move { input::new_game(request, author) };
        let new = if is_short { check.await? } else { shared.pool.run(log.caller(), check).await?? };
        let applied = shared.games.start(new).await.map_err(|error| CallError::of_game(&id, error))?;
        log.applied(&applied);
        Ok(proto::StartResponse { game: Some(output::game(&applied.game)), replayed: applied.replayed })
    };
    log.follow(&id, work).await
}

pub(super) async fn play(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::MoveRequest,
) -> Result<proto::MoveResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let (expected, player) =
            (input::expected_revision(request.expected_revision)?, color("player", request.player)?);
        (log.player, log.expected_revision) = (player, expected);
        let text = move_text(request.r#move.as_ref())?;
        log.attempt = request
            .r#move
            .as_ref()
            .map(|sent| [&sent.text, &sent.source, &sent.target].map(|part| excerpt(part)).concat());
        let change = MoveRequest { text: text.map_err(CallError::refused)?, player, claim_draw: request.claim_draw };
        let done = shared.games.play(id, expected, change, &log.author()).await;
        let (applied, (before, chosen)) = done.map_err(|error| CallError::of_game(id, error))?;
        let played = played(&before, chosen);
        log.uci = Some(played.uci.clone());
        log.applied(&applied);
        Ok(proto::MoveResponse {
            game: Some(output::game(&applied.game)),
            played: Some(played),
            replayed: applied.replayed,
        })
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn end(shared: Arc<Shared>, log: CallLog, request: proto::EndRequest) -> Result<proto::EndResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let (expected, change) = (input::expected_revision(request.expected_revision)?, input::end_request(&request)?);
        (log.player, log.expected_revision) = (color("player", request.player)?, expected);
        let applied = shared
            .games
            .end(id, expected, change, &log.author())
            .await
            .map_err(|error| CallError::of_game(id, error))?;
        log.applied(&applied);
        Ok(proto::EndResponse {
            game: Some(output::game(&applied.game)),
            white_score: score(applied.game.position(), Color::White),
            black_score: score(applied.game.position(), Color::Black),
            replayed: applied.replayed,
        })
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn delete(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::DeleteRequest,
) -> Result<proto::DeleteResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        log.deleted_at(shared.games.delete(id, log.author()).await.map_err(|error| CallError::of_game(id, error))?);
        Ok(proto::DeleteResponse {})
    };
    log.follow(&request.game_id, work).await
}
