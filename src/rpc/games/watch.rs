//! `Watch`.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use prost::Message;

use super::output::{self, Detail};
use super::{CallLog, Shared, input};
use crate::games::{Audience, SentRevision};
use crate::proto::{self, WatchRequest};
use crate::rpc::input::not_negative;
use crate::rpc::times::timestamp;
use crate::rpc::{CallError, Reply, ReplySource, Result, Seat};

/// The numbers of `WatchResponse`'s fields.
const GAME_FIELD: u32 = 1;
const SERVER_TIME_FIELD: u32 = 2;
/// Room for the time and the end of an event, so that the buffer need not grow and copy the game again.
const JSON_BYTES_AROUND_GAME: usize = 80;

/// A `WatchResponse`. Its game is encoded once for all its watchers, and only `server_time` for each.
pub(crate) struct WatchReply {
    revision: Arc<SentRevision>,
    is_brief: bool,
    server_time: prost_types::Timestamp,
}

impl WatchReply {
    pub(crate) fn revision(&self) -> i32 {
        self.revision.game.revision
    }

    fn game(&self) -> proto::Game {
        output::game_in(Detail::Full.or_brief(self.is_brief), &self.revision.game)
    }

    fn game_in_protobuf(&self) -> &Bytes {
        let [full, brief, _, _] = &self.revision.encodings;
        if self.is_brief { brief } else { full }.get_or_init(|| self.game().encode_to_vec().into())
    }

    fn game_in_json(&self) -> Result<&Bytes> {
        let [_, _, full, brief] = &self.revision.encodings;
        let encoding = if self.is_brief { brief } else { full };
        if let Some(json) = encoding.get() {
            return Ok(json);
        }
        let json = serde_json::to_vec(&self.game()).map_err(CallError::bug)?;
        Ok(encoding.get_or_init(|| json.into()))
    }
}

impl Reply for WatchReply {
    fn protobuf_len(&self) -> usize {
        prost::encoding::bytes::encoded_len(GAME_FIELD, self.game_in_protobuf())
            + prost::encoding::message::encoded_len(SERVER_TIME_FIELD, &self.server_time)
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        prost::encoding::bytes::encode(GAME_FIELD, self.game_in_protobuf(), out);
        prost::encoding::message::encode(SERVER_TIME_FIELD, &self.server_time, out);
    }

    fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        let game = self.game_in_json()?;
        out.reserve(game.len() + JSON_BYTES_AROUND_GAME);
        out.extend_from_slice(br#"{"game":"#);
        out.extend_from_slice(game);
        write!(out, r#","serverTime":"{}"}}"#, self.server_time).map_err(CallError::bug)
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
        let is_brief = request.brief;
        let replies = stream::try_unfold(Box::new((watch, id.to_owned())), move |mut state| async move {
            let (watch, id) = &mut *state;
            let next = watch.next().await.map_err(|error| CallError::of_game(id, error))?;
            Ok(next.map(|(revision, now)| (WatchReply { revision, is_brief, server_time: timestamp(now) }, state)))
        });
        Ok(ReplySource { replies: replies.boxed(), loss: Some(Box::new(move || deletion.clone().wait().boxed())) })
    };
    log.follow(&request.game_id, work).await
}
