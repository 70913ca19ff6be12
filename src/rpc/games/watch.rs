//! `Watch`.

use std::sync::Arc;

use futures_util::{FutureExt, StreamExt, stream};
use prost::Message;

use super::output::Detail;
use super::shared_game::SharedGame;
use super::{CallLog, Shared, input};
use crate::games::Audience;
use crate::proto::{WatchRequest, WatchResponse};
use crate::rpc::input::not_negative;
use crate::rpc::times::timestamp;
use crate::rpc::{CallError, Reply, ReplySource, Result, Seat};

/// A `WatchResponse`.
pub(crate) struct WatchReply {
    game: SharedGame,
    server_time: prost_types::Timestamp,
}

impl WatchReply {
    pub(crate) fn revision(&self) -> i32 {
        self.game.revision.game.revision
    }

    pub(super) fn message(&self) -> WatchResponse {
        WatchResponse { game: Some(self.game.message()), server_time: Some(self.server_time) }
    }
}

impl Reply for WatchReply {
    fn protobuf_len(&self) -> usize {
        self.game.rough_protobuf_len()
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        self.message().encode_raw(out);
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        self.game.write_json_within(&WatchResponse { game: None, server_time: Some(self.server_time) }, out)
    }
}

pub(super) async fn watch(shared: Arc<Shared>, log: CallLog, request: WatchRequest) -> Result<ReplySource<WatchReply>> {
    let work = async |log: &mut CallLog| {
        let id = input::game_id(&request.game_id)?;
        let after = not_negative("after_revision", request.after_revision)?;
        let audience = match log.ticket() {
            Some(ticket) if ticket.seat == Seat::Spectator => Audience::Spectators { delay: ticket.delay },
            _ => Audience::Participants,
        };
        let opened = shared.games.watch(id, after, request.until_current, audience, log.caller()).await;
        let (watch, revision) = opened.map_err(|error| CallError::of_game(id, error))?;
        log.stands_at(revision);

        let deletion = watch.deletion();
        let detail = Detail::Full.or_brief(request.brief);
        let replies =
            stream::try_unfold(Box::new((watch, id.to_owned(), log.view.clone())), move |mut state| async move {
                let (watch, id, view) = &mut *state;
                let next = watch.next().await.map_err(|error| CallError::of_game(id, error))?;
                let Some((revision, now)) = next else { return Ok(None) };
                let game = SharedGame { revision, detail, view: view.clone() };
                Ok(Some((WatchReply { game, server_time: timestamp(now) }, state)))
            });
        Ok(ReplySource { replies: replies.boxed(), loss: Some(Arc::new(move || deletion.clone().wait().boxed())) })
    };
    log.follow(&request.game_id, work).await
}
