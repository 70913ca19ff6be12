use std::sync::Arc;

use super::new_game::{new_game, new_id, relayed_game};
use super::{CallLog, Shared, input, output};
use crate::engine::Color;
use crate::games::{Applied, Arrival, MoveRequest, Request, Snapshot};
use crate::proto;
use crate::rpc::input::{color, move_text, not_negative, result};
use crate::rpc::output::{pgn_error, score};
use crate::rpc::times;
use crate::rpc::{CallError, Result};

/// A longer history or PGN is played through on the pool.
const SHORT_HISTORY: usize = 500;
const SHORT_PGN_BYTES: usize = 2 << 10;
/// A game's tree can take fifty times its text while it is read, so longer ones wait for room.
const LONG_PGN_BYTES: usize = 16 << 10;

pub(super) async fn start(
    shared: Arc<Shared>,
    log: CallLog,
    mut request: proto::StartRequest,
    arrival: Arrival,
) -> Result<proto::StartResponse> {
    if request.game_id.is_empty() {
        request.game_id = new_id();
    }
    let id = request.game_id.clone();
    let work = async |log: &mut CallLog| {
        let is_short = request.history.len() <= SHORT_HISTORY && request.pgn.len() <= SHORT_PGN_BYTES;
        let (new, warnings) = if is_short {
            new_game(request).await?
        } else {
            let is_long = request.pgn.len() > LONG_PGN_BYTES;
            let _room = if is_long { shared.room_for_long_games.acquire().await.ok() } else { None };
            Box::pin(shared.pool.run(log.caller(), new_game(request))).await??
        };
        let applied = shared
            .games
            .start(new, &log.author(), log.caller(), &arrival)
            .await
            .map_err(|error| CallError::of_game(&id, error))?;
        log.applied(&applied);
        Ok(proto::StartResponse {
            game: Some(output::game(&log.view, &applied.game)),
            replayed: applied.replayed,
            warnings,
        })
    };
    log.follow(&id, work).await
}

pub(super) async fn relay(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::RelayRequest,
    arrival: Arrival,
) -> Result<proto::RelayResponse> {
    let id = request.game_id.clone();
    let work = async |log: &mut CallLog| {
        let if_revision = request.if_revision.map(|revision| not_negative("if_revision", revision)).transpose()?;
        log.expected_revision = if_revision;
        let (version, bad_move) = if request.pgn.len() <= SHORT_PGN_BYTES {
            relayed_game(request).await?
        } else {
            Box::pin(shared.pool.run(log.caller(), relayed_game(request))).await??
        };
        let applied = shared.games.relay(&version, if_revision, &log.author(), &arrival).await;
        let applied = applied.map_err(|error| CallError::of_game(&id, error))?;
        log.applied(&applied);
        Ok(proto::RelayResponse {
            game: Some(output::game(&log.view, &applied.game)),
            changed: !applied.replayed,
            error: bad_move.as_ref().map(pgn_error),
        })
    };
    log.follow(&id, work).await
}

impl Shared {
    /// Makes a change and logs it. `log.expected_revision` must be set first.
    async fn change(
        &self,
        log: &mut CallLog,
        id: &str,
        request: Request,
        arrival: Arrival,
    ) -> Result<(Applied, Option<Box<Snapshot>>)> {
        let done = self.games.change(id, log.expected_revision, request, &log.author(), log.caller(), arrival).await;
        done.map_err(|error| CallError::of_game(id, error)).inspect(|(applied, _)| log.applied(applied))
    }
}

pub(super) async fn play(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::MoveRequest,
    arrival: Arrival,
) -> Result<proto::MoveResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        log.expected_revision = input::expected_revision(request.expected_revision)?;
        log.player = color("player", request.player)?;
        let text = move_text(request.r#move.as_ref())?;
        let lag = times::read_duration("lag", request.lag)?.unwrap_or_default();
        let text = text.map_err(CallError::refused)?;
        let proto::MoveRequest { claim_draw, offer_draw, .. } = &request;
        let change = MoveRequest { text, player: log.player, claim_draw: *claim_draw, offer_draw: *offer_draw, lag };
        let (applied, made) = shared.change(log, id, Request::Move(change), arrival).await?;
        let game = output::game(&log.view, &applied.game);
        // After a replay, the move may no longer be the last.
        let played = made.map_or_else(|| game.last_move.clone(), |made| output::last_move(&made));
        log.uci = played.as_ref().map(|played| played.uci.clone());
        Ok(proto::MoveResponse { game: Some(game), played, replayed: applied.replayed })
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn end(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::EndRequest,
    arrival: Arrival,
) -> Result<proto::EndResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        log.expected_revision = input::expected_revision(request.expected_revision)?;
        log.player = color("player", request.player)?;
        let (applied, _) = shared.change(log, id, Request::End(input::end_request(&request)?), arrival).await?;
        Ok(proto::EndResponse {
            game: Some(output::game(&log.view, &applied.game)),
            white_score: score(applied.game.position(), Color::White),
            black_score: score(applied.game.position(), Color::Black),
            replayed: applied.replayed,
        })
    };
    log.follow(&request.game_id, work).await
}

/// One of the calls that need `expected_revision`, and answer with the game alone.
pub(super) trait ChangeAtRevision {
    type Response;

    /// Its game's id, its `expected_revision`, and what it asks for.
    fn read(&self) -> (&str, i32, Result<Request>);

    fn response(game: Option<proto::Game>, replayed: bool) -> Self::Response;
}

macro_rules! change_at_revision {
    ($request:ident => $response:ident: $read:expr) => {
        impl ChangeAtRevision for proto::$request {
            type Response = proto::$response;

            fn read(&self) -> (&str, i32, Result<Request>) {
                let read: fn(&Self) -> Result<Request> = $read;
                (&self.game_id, self.expected_revision, read(self))
            }

            fn response(game: Option<proto::Game>, replayed: bool) -> Self::Response {
                proto::$response { game, replayed }
            }
        }
    };
}

change_at_revision!(OfferRequest => OfferResponse: |wire| {
    Ok(Request::Offer { player: input::player(wire.player)?, kind: input::offer_kind(wire.kind)?, may_repeat: true })
});
change_at_revision!(AnswerOfferRequest => AnswerOfferResponse: |wire| {
    Ok(Request::Answer { player: input::player(wire.player)?, kind: input::offer_kind(wire.kind)?, accept: wire.accept })
});
change_at_revision!(TakeBackRequest => TakeBackResponse: |wire| {
    Ok(Request::TakeBack { plies: not_negative("plies", wire.plies)?.max(1) })
});
change_at_revision!(AdjustClockRequest => AdjustClockResponse: input::adjustment);

pub(super) async fn at_revision<T: ChangeAtRevision>(
    shared: Arc<Shared>,
    log: CallLog,
    request: T,
    arrival: Arrival,
) -> Result<T::Response> {
    let (id, expected, change) = request.read();
    let work = async |log: &mut CallLog| {
        let id = input::game_id(id)?;
        log.expected_revision = Some(input::required_revision(expected)?);
        let mut change = change?;
        // A stranger must not be able to pester the opponent.
        if let Request::Offer { may_repeat, .. } = &mut change {
            *may_repeat = log.ticket().is_none();
        }
        log.player = match change {
            Request::Offer { player, .. } | Request::Answer { player, .. } => Some(player),
            Request::Adjust { player, .. } => player,
            _ => None,
        };
        let (applied, _) = shared.change(log, id, change, arrival).await?;
        Ok(T::response(Some(output::game(&log.view, &applied.game)), applied.replayed))
    };
    log.follow(id, work).await
}

pub(super) async fn set_labels(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::SetLabelsRequest,
    arrival: Arrival,
) -> Result<proto::SetLabelsResponse> {
    let game_id = request.game_id.clone();
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&game_id)?;
        let change = input::label_change(request)?;
        let applied = shared.games.set_labels(id, &change, &log.author(), arrival).await;
        let applied = applied.map_err(|error| CallError::of_game(id, error))?;
        log.applied(&applied);
        Ok(proto::SetLabelsResponse { game: Some(output::game(&log.view, &applied.game)), changed: !applied.replayed })
    };
    log.follow(&game_id, work).await
}

pub(super) async fn check_in(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::CheckInRequest,
    arrival: Arrival,
) -> Result<proto::CheckInResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let of_game = |error| CallError::of_game(id, error);
        let player = *log.player.insert(input::player(request.player)?);
        let game = shared.games.check_in(id, player, &log.author(), &arrival).await.map_err(of_game)?;
        log.stands_at(game.revision);
        Ok(proto::CheckInResponse {
            revision: game.revision,
            server_time: Some(times::timestamp(shared.games.now().await.map_err(of_game)?)),
            desertion_time: game.desertion_time().map(times::timestamp),
        })
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn overrule(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::OverruleRequest,
    arrival: Arrival,
) -> Result<proto::OverruleResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let expected = *log.expected_revision.insert(input::required_revision(request.expected_revision)?);
        let result = result("result", request.result)?.ok_or_else(|| CallError::invalid("result", "it is missing"))?;
        let applied = shared.games.overrule(id, expected, result, &log.author(), &arrival).await;
        let applied = applied.map_err(|error| CallError::of_game(id, error))?;
        log.applied(&applied);
        Ok(proto::OverruleResponse { game: Some(output::game(&log.view, &applied.game)), replayed: applied.replayed })
    };
    log.follow(&request.game_id, work).await
}

pub(super) async fn delete(
    shared: Arc<Shared>,
    log: CallLog,
    request: proto::DeleteRequest,
    arrival: Arrival,
) -> Result<proto::DeleteResponse> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let deleted = shared.games.delete(id, log.author(), &arrival).await;
        log.deleted_at(deleted.map_err(|error| CallError::of_game(id, error))?);
        Ok(proto::DeleteResponse {})
    };
    log.follow(&request.game_id, work).await
}
